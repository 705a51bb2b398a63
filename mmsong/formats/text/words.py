"""Cleaning a sung line: singers' names, directions in brackets, slashes between lines and typed hyphens."""

import re
from dataclasses import replace

from mmsong.errors import MmsongError
from mmsong.formats.text.headers import section_label
from mmsong.formats.text.rows import Row, count_words, is_all, is_name
from mmsong.languages import Language
from mmsong.languages.alphabetic import fold
from mmsong.languages.frequencies import frequencies
from mmsong.song.scripts import CJK, UNSPACED

_SPEAKER = re.compile(
    r"[*_]*([^\W\d_][^:：()（）\[\]!?]{0,29}?)[*_]* ?[:：](?!\d|//)[*_]* ?|"
    r"[(（]([^()（）]{1,30})[)）][:：]? ?"
)
_ASIDE = re.compile(
    rf"(?<![^\W_{UNSPACED}])\[([^\[\]]{{1,100}})\]:?|"
    r"【([^【】]{1,100})】|[(（]([^()（）]{1,80})[)）]|\*([^*]{1,40})\*"
)
_PIECE = rf"[^\W\d_{UNSPACED}]+(?:['’][^\W\d_]+)?"
_HYPHEN = re.compile(" ?[-‐‑–]{1,2} ?")
_HYPHENATED = re.compile(rf"(?<![\w|\\]){_PIECE}(?:{_HYPHEN.pattern}{_PIECE})*(?![\w|])")


def is_part(label: str) -> bool:
    """Tell whether a label names a part or several: `Women`, `Singer 2`, `Soprano & Alto`. `V1` is a verse."""
    return not re.fullmatch(r"V ?\d", label) and is_all("singer", re.sub(r"(?<=[^\d])\d$|\d(?= )", "", label))


def speaker(line: str) -> str | None:
    """Return the label before a line's colon, if it could name who sings the line."""
    found = _SPEAKER.match(line)
    label = found and found[1]
    if not found or not label:
        return None
    if is_part(label):
        return label
    rest = line[found.end() :]
    named = len(label) <= 4 if CJK.search(label) else is_name(label) and len(label.split()) <= 4
    sung = is_all("sung_label", label) or is_all("ad_lib", label) or (rest[:1].islower() and not label.isupper())
    return label if named and not sung and not section_label(f"{label}:") else None


def trim(line: str, singers: frozenset[str], before: str) -> tuple[str, tuple[str, ...]]:
    """Take the singer and the directions out of a line, and return what is left and the kinds that were taken.

    `singers` are the names on this page. `before` is the line above: an aside that echoes it is sung.
    """
    trimmed = []
    if found := _SPEAKER.match(line):
        label = found[1] or found[2]
        echo = found[2] and (_echoes(label, before) or (not line[found.end() :] and not label[0].isupper()))
        pronoun = found[2] and len(label) < 4 and label.isascii() and label.lower() not in ("all", "men", "m", "f")
        if label in singers or (is_part(label) and not echo and not pronoun):
            line = line[found.end() :]
            trimmed.append("singer")

    def aside(match: re.Match[str]) -> str:
        text = next(filter(None, match.groups()))
        square = match[0][0] in "[【" and not re.match(r"[a-z]", line[match.end() : match.end() + 1])
        sung = is_all("ad_lib", text) or _echoes(text, f"{before} {line[: match.start()]}")
        if (square and not _is_sung(text)) or (is_all("direction", text) and not sung):
            trimmed.append("direction")
            return " "
        return match[0]

    line = re.sub(r"(?<=[^\W_])__+(?!\w)", "", line) if line[:1] != "_" else line  # A score's mark for a held note.
    return " ".join(_ASIDE.sub(aside, line).strip("♪♫♬🎵🎶 ").split()), tuple(trimmed)


def _is_sung(aside: str) -> bool:
    """Tell whether words in square brackets are an ad lib, or supplied by an editor: `[her]`, `[Be sure to]`."""
    words = aside.split()
    joining = any(is_all("joining", word) for word in words)
    return is_all("ad_lib", aside) or (
        joining and not any(is_all("direction", x) or is_all("manner", x) for x in words)
    )


def _echoes(text: str, earlier: str) -> bool:
    return text.lower() in re.sub(r"[(（].*?[)）]", "", earlier.lower())


def split_at_slashes(line: str) -> list[str]:
    """Split lyrics that are quoted on one line. Two slashes end a section; `and/or` and `24/7` stay as they are."""
    for slash, least in ((r"\s+[/／]|[/／]\s+|／", 2), (r"(?<!\d)/|/(?!\d)", 3), (r" \| ", 4)):
        parts = [part.strip() for part in re.split(slash, re.sub(r"\s*//\s*", " /  / ", line).rstrip("/／ "))]
        counts = [count_words(part) for part in parts if part]
        opens = least == 2 or len(counts) > 2 or not parts[-1][:1].islower()
        if len(counts) > 1 and opens and sum(counts) >= least * len(counts) and min(counts) >= least - 1:
            return parts
    return [line.removesuffix(" /")]


def without_hyphens(line: str) -> str:
    """Join whatever a hyphen parts, so that words typed in syllables can be recognised."""
    return _HYPHENATED.sub(lambda word: _HYPHEN.sub("", word[0]), line)


def hyphens_as_bars(rows: list[Row], language: Language) -> list[Row]:
    """Where a lyric is typed with a hyphen between syllables, as in a score, turn those hyphens into bars.

    That is so if the hyphenated words that are in the dictionary outnumber the longer words without a hyphen.
    """
    words = [word for row in rows if not row.literal for word in _HYPHENATED.findall(row.words)]
    typed = {word: pieces for word in words if len(set(pieces := _HYPHEN.split(fold(word)))) > 1}
    if not typed:
        return rows

    def count(word: str) -> int:
        try:
            return len(language.split(word))
        except MmsongError:
            return 0

    whole = sum(count(word) > 1 for word in set(words) if not _HYPHEN.search(word))
    typed = {word: pieces for word, pieces in typed.items() if 0 <= len(pieces) - count("".join(pieces)) <= 1}
    listed = frequencies(language.code) if len(typed) > whole else {}
    real = {word for word, pieces in typed.items() if not listed or "".join(pieces) in listed}
    if len(real) <= whole or 2 * len(real) < len(typed):
        return rows
    marked = real | {word for word, pieces in typed.items() if any(listed.get(x, 0) < 1e-6 for x in pieces)}

    def bars(word: re.Match[str]) -> str:
        return _HYPHEN.sub("|", word[0]) if word[0] in marked else word[0]

    return [row if row.literal else replace(row, words=_HYPHENATED.sub(bars, row.words)) for row in rows]
