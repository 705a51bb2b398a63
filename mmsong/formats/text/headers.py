"""Section headers, however they are spelt."""

import re
import unicodedata
from functools import lru_cache

from mmsong.formats.text.rows import Header, names_in

_NUMBER = "[0-9]{1,2}[a-c]?|[一二三四五六七八九十]|(?<![a-z])(?:[ivx]{1,4}|[a-d]|%s)"
_ORDINAL = r"[0-9]{1,2}(?:st|nd|rd|th|er|e|\.|[ao])?|%s"
_TIMES = re.compile(
    r"[(\[]? ?(?:repeat )?(?:(?:(?<![a-z])x|[×*]) ?([1-9][0-9]?)|"
    r"(?<![\w:])([1-9][0-9]?) ?(?:[x×]|times)|\b(twice|(?<=[(\[])(?:bis|repeat)(?=[)\]]))) ?[)\]]?"
)
_BRACKETS = {"[": "]", "(": ")", "{": "}", "<": ">", "【": "】", "〔": "〕", "〖": "〗", "〈": "〉"}


def section_label(header: str) -> str | None:
    """Return the label that a header such as `Verse 2:` or `【副歌】` stands for, or None if it is no header."""
    found = _named(header)
    return found.label if found else None


def parse_header(row: str) -> Header | None:
    """Parse a row as a header. Anything alone in square brackets is one, with its own words as the label."""
    if found := _named(row):
        return found
    if own := re.fullmatch(r"\[([^\[\]]{0,100})\]|【([^【】]{0,100})】", row):
        label, times = split_times((own[1] or own[2] or "").strip())
        return Header(label or None, times=times, named=not label)
    return None


def split_times(text: str) -> tuple[str, int]:
    """Return the text without a closing `x2` or `(3 times)`, and that count; 1 if there is none."""
    tail = max(0, len(text) - 24)
    ending = text[tail:].translate(str.maketrans("（）X\xa0", "()x "))
    for match in _TIMES.finditer(ending):
        worded = match[3] or "times" in match[0]
        if match.end() == len(ending) and (not worded or match[0].endswith((")", "]"))):
            return text[: tail + match.start()].rstrip(), int(match[1] or match[2] or 2)
    return text, 1


@lru_cache(maxsize=4096)
def _named(row: str) -> Header | None:
    if len(row) > 100:
        return None
    text = unicodedata.normalize("NFKC", row).lower().strip()
    times = 1
    if counted := _TIMES.search(text):
        text, times = (
            text.replace(counted[0], " " + counted[0][-1] * _unopened(counted[0])),
            int(counted[1] or counted[2] or 2),
        )
    marked = bool(re.match(r"[*_#=]", text)) or text.rstrip("*_ ").endswith(":")
    text = text.strip("*_#=~-–—:.・ \t")
    words, described = names_in("sheet_words"), ""
    again = rf"(?<![a-z]){words['again']}(?![a-z])"
    if text[:1] in _BRACKETS and text.endswith(_BRACKETS[text[0]]):
        # `[Verse 1: Singer]`, `[Chorus - softly]`, and in square brackets `[Big Final Chorus]`
        described = r"(?:[^\W\d]+ ){0,3}?" * (text[0] == "[" and "]" not in text[:-1])
        text, marked = re.split(r":| [-–—] |[(,/|]", text[1:-1])[0], True
    else:
        text = re.sub(r"(?<=\w) ?\([^()]*\)$", lambda note: " again" * bool(re.search(again, note[0])), text)
    text, repeats = re.subn(again, " ", text)
    text = " ".join(re.sub(r"[-‐‑–_#:]|\b(?:the|el|il|le|o)\b(?= \w)" if repeats else "[-‐‑–_#:]", " ", text).split())
    ordinal, number = _ORDINAL % words["ordinal"], _NUMBER % words["number"]
    tables = [("", "section_names"), ("", "marked_section_names")][: 1 + marked]
    for before, table in tables + [(described, "section_names")] * bool(described):
        # The longest name wins, so that `Soft Pre Chorus` is not a chorus.
        found = [
            (match.start(2), Header(label, match[1] or match[3] or "", times, bool(repeats)))
            for label, name in names_in(table).items()
            if (match := re.fullmatch(f"{before}(?:({ordinal}) )?({name}) ?({number})?", text))
        ]
        if found:
            return min(found, key=lambda item: item[0])[1]
    return None


def _unopened(count: str) -> bool:
    """Tell whether a count took the bracket that closes its header, as in `[Chorus x2]`."""
    return count[-1] in ")]" and count[0] not in "(["
