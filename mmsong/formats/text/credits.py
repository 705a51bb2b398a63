"""Lines about a song: tags, credits, and the scraps that come with a lyric copied from a web page."""

import re

from mmsong.formats.text.rows import Numbered, is_all, is_name, names_in
from mmsong.song.scripts import CJK

Fact = tuple[str, str]

_TAGS = {
    "title": "ti",
    "language": "la|lang|language",
    "syllables": "syllables",
    "section": "section",
    "artist": "ar",
    "lyricist": "au",
    "translation": "translation",
    "direction": "direction",
    "album": "al",
    "copyright": "copyright",
    "tool": "by|re|ve|tool|length|offset|id|hash|total|sign|encoding|kana|qq|#",
}
_NOTICE = re.compile(
    r".*[©℗]|(?i:(?:copyright|\([cp]\)) ?[©(\d]|all rights reserved|(?:https?://|www\.)\S+$|public domain\.?$|"
    r"used by permission\b|ccli\b)|.{0,20}未[经經].{0,20}(?:[许許]可|授[权權])"
)
_SCRAP = re.compile(
    r"(?i)\d+ contributors?\b.*|\d+ contributors?(?-i:[A-Z]).*|you might also like|[\d.]*k? ?embed|.*… ?read more|"
    r"read more|(?:az|metro|genius )lyrics(?:\.com)?|"
    r"see .{1,60} live ?get tickets.*|get tickets as low as \$\d+|submit corrections?|advertisement|"
    r"thanks to .{1,200} for (?:adding|correcting|sending) (?:these|the) lyrics\.?|"
    r"lyrics (?:powered|provided|licensed|taken|courtesy|©) .*|\W*this lyrics is not for commercial use\W*|"
    r"\(\d{13}\)|page \d+ (?:of|/) ?\d+|(?:print|share|edit|copy|report) (?:these |this )?lyrics|"
    r".{0,20}(?:mojim\.com|[纯純]音[乐樂]\W?[请請]欣[赏賞]).{0,20}|\{\"t\":\d+,\"c\":.*"
)
# Text that a page sets apart, and that a copy joins to the words beside it.
_GLUED = re.compile(
    r"(?<=Lyrics)(?=\[)|(?<=Read More)(?=\s*\[)|(?<=You might also like)(?=\S)|(?<=\S)(?=You might also like)|"
    r"(?<=[^\d\s.])(?<!\dK)\.?(?=(?:\d[\d.]{0,5}K? ?)?Embed$)|(?<=Contributors)(?=[A-Z])"
)
_LABELLED = re.compile(r"[(（]?([^:：]{1,50}?) ?[:：](.+?)[)）]?")
_BY = re.compile(r"[(（]?(.{1,40}?) (?:[Bb]y|BY|at|von|par|por) (.+?)[)）]?")


def tag(line: str) -> Fact | None:
    """Read a tag in square brackets, such as `[ar:Name]` or `[Title: Moon]`, or a line such as `Language: fr`."""
    found = re.fullmatch(r"\[([^:\[\]]{1,20}):(.*)\]|(?i:(lang|language) ?: ?(\S+))", line)
    if not found:
        return None
    name, value = (found[1] or found[3]).strip().lower(), found[2] or found[4] or ""
    kind = next((kind for kind, names in _TAGS.items() if re.fullmatch(names, name)), None) or _role(name)
    return (kind, value.strip()) if kind else None


def credit(line: str) -> Fact | None:
    """Read a copyright line, or a credit with a known role before a colon: `Mixed by: Name`, `作词 Lyricist：某`."""
    if _NOTICE.match(line):
        return "copyright", line
    found = _LABELLED.fullmatch(line[:300])
    kind = found and _role(found[1])
    if not found or not kind:
        return None
    value = found[2].strip()
    sentence = re.match(r"(?!trad|anon|unknown)[a-z]+ [a-z]", value) or (kind == "credit" and _is_sentence(value))
    return None if sentence and kind != "title" else (kind, value)


def byline(line: str) -> Fact | None:
    """Read a credit without a colon: `Music by Name`, `Recorded at Some Studio`."""
    found = _BY.fullmatch(line[:300])
    kind = found and is_name(found[2]) and _role(found[1])
    return ("artist" if kind == "title" else kind, found[2].strip()) if found and kind else None


def is_other_credit(line: str) -> bool:
    """Tell whether a line has the shape of a credit, `Role: Name`, with a role that is not known."""
    found = _LABELLED.fullmatch(line[:300])
    if not found or is_all("singer", found[1]):
        return False
    if _role(found[2][-3:]) or _role(found[2][-2:]):  # The name of a studio or a company ends in a role's word.
        return True
    names = re.split(r"[\s/、,，&]+", re.sub(r"[(（@].*", "", found[2]).strip())
    return all(len(CJK.findall(name)) <= 3 for name in names) if CJK.search(found[2]) else is_name(found[2])


def _is_sentence(text: str) -> bool:
    return bool(re.match(r"[A-Z][a-z']*(?: [a-z']+){3}", text))


def _role(label: str) -> str | None:
    """Return the kind of credit that a label names. It may name several roles, or one in two languages."""
    label = re.sub(r"\(s\)| by$|\.$", "", label.lower().strip("*_ "))
    roles = names_in("credit_names")

    def kind_of(name: str) -> str | None:
        return next((kind for kind, names in roles.items() if re.fullmatch(names, name)), None)

    if CJK.search(label):
        label = re.sub(r"[a-z\s()（）]", "", label).strip("/&")
    kinds = (
        [kind_of(label)] if kind_of(label) else [kind_of(x) for x in re.split(r" ?[/&,、] ?| and | und | [ye] ", label)]
    )
    return kinds[0] if all(kinds) else None


def is_scrap(line: str) -> bool:
    """Tell whether a line is a lyric site's own text."""
    return bool(_SCRAP.fullmatch(line))


def is_button(line: str) -> bool:
    """Tell whether a line is a word from a page's menus. It could be sung, so it counts only beside other scraps."""
    return bool(re.fullmatch("(?i)lyrics|overview|listen|videos?|share|cancel|print|edit|translations?|about", line))


def unglued(lines: Numbered) -> Numbered:
    """Put a site's text on lines of its own where a copy joined it to the words: `the end3Embed`."""
    marked = re.compile("Lyrics\\[|Read More|You might|Embed$|Contributors")
    return [
        (number, part)
        for number, line in lines
        for part in (_GLUED.split(line) if marked.search(line) and line[0] != "\\" else [line])
    ]


def scrap_blocks(lines: list[str]) -> set[int]:
    """Find the lines that are scraps by their place: a page's menu above the title, and its list of other songs."""
    found: set[int] = set()
    for index, line in enumerate(lines):
        if index < 3 and re.match(r"\d+ Contributors?", line):
            title = next((i for i, x in enumerate(lines[:30]) if x.endswith(" Lyrics")), index)
            found.update(range(index, title))
        elif line == "You might also like":
            listed, after = lines[index + 1 : index + 7], lines[index + 7 : index + 8]
            plain = len(listed) == 6 and all(x and x[0] != "[" for x in listed) and after[:1] and after[0][:1] in "["
            if (
                plain
                and sum(map(is_name, listed)) >= 4
                and not is_name(next(filter(None, reversed(lines[:index])), ""))
            ):
                found.update(range(index + 1, index + 7))
    return found
