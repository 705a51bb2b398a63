"""What a chord sheet has beside its words: chord rows, chords in brackets, tablature and playing notes."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from mmsong.formats.text.headers import split_times
from mmsong.formats.text.rows import Chart
from mmsong.song.chords import is_chord

_SOLFEGE = dict(zip(("do", "re", "ré", "mi", "fa", "sol", "la", "si"), "CDDEFGAB", strict=True))
_SOLFEGE_ROOT = re.compile(r"(?:^|(?<=/))(?=[A-Z])(?i:do|r[eé]|mi|fa|sol|la|si)")
_WORDLIKE = re.compile(r"A[mb]?|Hm?|(?i:do|r[eé]|mi|fa|sol|la|si)m?")
_TOKEN = re.compile(r"(?:[^\s|:,()\[\]{}<>*~…–—→-]|-(?=[\d\s]|$)(?<=\w-)|\((?=[\w#+-][\w#+,-]*\))(?<=\w\()[^)]*\))+")
_FILLER = re.compile(r"[/.%_'^!]+|[x×]\d+|\d+[x×]|\d\.")
_REMARK = re.compile(r"\((?:[a-z]+[ ,-]?){1,4}\)")
_INLINE = re.compile(r"\[([^\[\]\s]{1,20})\]")
_INLINE_ROUND = re.compile(r"[\[(]([^\[\]()\s]{1,20})[\])]")

_STRING = r"[A-Za-z1-7][A-Za-z#]?\d? ?[|:\[]{1,2}|\|{1,2}|[A-Ga-g][#b]? ?(?=-)"
_TAB = re.compile(rf"(?:{_STRING})[-–—\d\sa-zA-Z/\\~()^*<>.=|:+\]]+")
_SHAPES = re.compile(r"(?:[A-G][^\s:=]{0,8} ?[:=-]? ?[\[(]?(?:[\dxX][- ]?){6}[\])]?[ ,]*)+")
_PLAYING = re.compile(
    r"(?i)(?:no )?(?:capo|kapo|cejilla|capotraste|capotasto)(?:[ :.-]+(?:on|at|the|in|en|na|fret|traste|casa|bund|none|"
    r"\d+(?:st|nd|rd|th|º|ª|\.)?|[ivx]+|first|second|third|fourth|fifth|one|two|three|four|five))*+(?: ?\(.*)?|"
    r"(?:standard|drop [a-g]|open [a-g]|dadgad) tuning.{0,30}|tuning[ :]+.*|standard \(?eadgbe\)?|eadgbe|drop d|"
    r"tuned? (?:down )?(?:a )?(?:half|1/2|whole) (?:a )?(?:step|tone)(?: down)?|"
    r"(?:strum(?:ming)?|picking)(?: pattern)? ?:.*|(?-i:(?=.*U)[DUX][DUX -]{3,})|(?:chords(?: used)?|difficulty) ?:.*|"
    r"(?:main )?(?:riff|lick|tab) ?\d? ?:|"
    r"[hpbrsx/\\~] ?[=:-] ?(?:hammer|pull|bend|release|slide|mute|vibrato).*"
)
_SETTINGS = {
    "key": r"(?i:(?:original )?key(?: of)?|(?:tono|tom|tonart|tonalità)(?= ?:))(?: ?[:=] ?| )"
    r"([A-G][#b♯♭]? ?(?:m|(?i:major|minor))?)|1 ?= ?([#b]?[A-G][#b]?)",
    "tempo": r"(?i:tempo|bpm|♩) ?[:=]? ?(\d{2,3})(?i: ?bpm)?|(\d{2,3}) ?(?i:bpm)",
    "time": r"(?i:time(?: signature)?|met(?:er|re)) ?: ?(\d{1,2}/[248])|([2-69]/[48]|12/8)(?: time)?",
}


class Certainty(IntEnum):
    """How sure it is that a row is chords: it may be `Am` or `B-A-D`, or letters such as `C G`, or `G  D7`."""

    WORDS = 0
    LETTERS = 1
    SURE = 2


class ChordRow(NamedTuple):
    """A row's chords with their columns, and whether they are in do-re-mi names."""

    marks: tuple[tuple[int, str], ...]
    certainty: Certainty
    solfege: bool


def symbol(token: str) -> str | None:
    """Return a chord symbol with an English root, so that `Lam` is `Am` and `H7` is `B7`. None if it is no chord."""
    if is_chord(token):
        return token
    english = re.sub(r"(?:^|(?<=/))H", "B", _SOLFEGE_ROOT.sub(lambda root: _SOLFEGE[root[0].lower()], token))
    english = re.sub("-$", "m", english) if english != token else english
    return english if english != token and is_chord(english) else None


@lru_cache(maxsize=4096)
def chord_row(line: str) -> ChordRow | None:
    """Read a row that has only chords, with any bar lines, dashes, brackets, counts and remarks between them."""
    line = _REMARK.sub(lambda remark: remark[0] if re.search(r"\d|maj|sus", remark[0]) else " " * len(remark[0]), line)
    tokens = [x for x in _TOKEN.finditer(split_times(line)[0]) if not _FILLER.fullmatch(x[0])]
    texts = [x[0] if x[0].startswith("N.") else x[0].rstrip("/.!") for x in tokens]
    symbols = [symbol(text) or symbol(text.rstrip("-")) for text in texts[:1]]
    symbols += [symbol(text) or symbol(text.rstrip("-")) for text in texts[1:]] if all(symbols) else []
    if not tokens or not all(symbols):
        return None
    joined, laid_out = "".join(texts), len(set(texts)) > 1 and re.search(r"\S {3,}\S|\|", line)
    spelt = len(texts) > 2 and (joined in "ABCDEFG" or re.fullmatch(r"[A-G](?:[-.,] ?[A-G])+\W*", line.strip()))
    if laid_out or line.endswith(" |") or any(len(text) > 1 and not _WORDLIKE.fullmatch(text) for text in texts):
        certainty = Certainty.SURE
    else:
        certainty = Certainty.WORDS if spelt or all(map(_WORDLIKE.fullmatch, texts)) else Certainty.LETTERS
    marks = tuple((token.start(), str(found)) for token, found in zip(tokens, symbols, strict=True))
    return ChordRow(marks, certainty, any(_SOLFEGE_ROOT.match(x) and not is_chord(x) for x in texts))


def inline_chords(line: str, *, round_too: bool = False) -> Chart:
    """Take the chords in square brackets, and perhaps in round ones, out of a line and note where each stood."""
    text, marks, done = "", [], 0
    for found in (_INLINE_ROUND if round_too else _INLINE).finditer(line):
        if (chord := symbol(found[1])) and (found[0][0] == "[" or is_chord(found[1])):
            text += line[done : found.start()]
            marks.append((len(text), chord))
            done = found.end()
    return Chart(text + line[done:], tuple(marks))


def is_tab(line: str) -> bool:
    """Tell whether a line is a string of tablature, or fingerings such as `G 320003`."""
    staff = re.sub(r"(?<=\|)\s+[^|]{1,30}$", "", line)  # A remark may follow the last bar line.
    dashes = sum(map(staff.count, "-–—"))
    frets = _TAB.fullmatch(staff) or re.fullmatch(r"-+\d[-\dhpbr/\\~|]+", staff)
    return bool(frets and dashes >= max(4, len(staff) / 4) and not re.search("[a-z]{4}|-[A-Za-z]{3}$", staff)) or bool(
        _SHAPES.fullmatch(line)
    )


def playing_notes(line: str) -> list[tuple[str, str]]:
    """Read a line of nothing but a key, a tempo, a metre and notes on capo, tuning or strumming, as facts."""
    facts = []
    parts = re.split(
        r"\s*[|,;·]\s*|\s{2,}| - |(?<=\w) (?=(?i:capo|tempo|time|bpm|key) ?:|\d/\d$)", line.strip("()[]*_ ")
    )
    for part in parts if len(line) < 200 else [""]:
        found = [(kind, x[1] or x[2]) for kind, pattern in _SETTINGS.items() if (x := re.fullmatch(pattern, part))]
        if not found and (not _PLAYING.fullmatch(part) or part.lower() in ("capo", "kapo")):
            return [("playing", line)] if re.match("(?i)(?:chords|tuning|strum)[a-z ]*:", line) else []
        facts += found or [("capo" if re.match("(?i)[ck]apo|cej", part) else "playing", part)]
    return facts
