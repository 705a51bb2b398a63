"""What each row of a lyric file is: words, a header, a gap, or a fact about the song."""

import re
import unicodedata
from dataclasses import dataclass, replace

from mmsong.errors import MmsongError
from mmsong.formats.text.headers import Header, names_in, parse_header, section_label, split_times
from mmsong.song.chords import is_chord
from mmsong.song.validation import MAX_LINES, check_limit

LONGEST_ROW = 10_000
"""In characters."""

_MOST_ROWS = 3 * MAX_LINES
_INVISIBLE = re.compile("[\xad\x1a\u200b\u200c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]|(?<=[\\w\\s])\u200d")
_CLOCK = r"(?:(\d{1,2}):(?=\d\d:\d\d\.))?(\d{1,3}):(\d{1,2})(?:[.:,](\d{1,3}))?"
_TIME = re.compile(rf"\s*\[{_CLOCK}\]")
_WORD_TIME = re.compile(rf"[\[<]{_CLOCK}[\]>]")
_TAGS = {
    "title": "ti",
    "language": "la|lang|language",
    "syllables": "syllables",
    "section": "section",
    "artist": "ar",
    "lyricist": "au",
    "translation": "translation",
    "album": "al",
}
_SHORT_TAGS = ("ti", "la", "ar", "au", "al", "section", "syllables")


@dataclass(frozen=True, slots=True)
class Row:
    """One thing that a file says. `number` is its line in the file. With no other field set, it is a gap.

    `literal` words had a backslash in front, so they are sung whatever they look like.
    """

    number: int
    words: str = ""
    header: Header | None = None
    fact: tuple[str, str] | None = None
    times: int = 1
    literal: bool = False

    @property
    def gap(self) -> bool:
        """Whether it only parts two sections."""
        return not self.words and not self.header and not self.fact and self.times == 1


def find_rows(text: str) -> list[Row]:
    """Return the rows of a text in singing order, which time tags decide where there are any."""
    if re.search("[\0-\x08\x0e-\x19\x1b\ud800-\udfff]", text):
        raise MmsongError("it holds binary data, not lyrics. Give plain text, or name its encoding with `encoding=`.")
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\r\r\n", "\n")
    text = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    lines = text.splitlines()
    check_limit(len(lines), _MOST_ROWS, "lines, counting headers and blank ones")
    for number, line in enumerate(lines, 1):
        if len(line) > LONGEST_ROW:
            raise MmsongError(f"line {number} has over {LONGEST_ROW:,} characters. Put each sung line on its own.")
    ordered = _in_time_order([(number, " ".join(line.split())) for number, line in enumerate(lines, 1)])
    return [row for number, line in ordered for row in classify(line, number)]


def _in_time_order(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """LRC lines without their time tags, each once for every tag. A line with none stays before the next."""
    timed: list[tuple[float, int, str]] = []
    sharing: dict[float, list[int]] = {}
    following = float("inf")
    for number, line in reversed(lines):
        times, start = [], 0
        while tag := _TIME.match(line, start):
            hours, minutes, seconds, fraction = tag.groups("0")
            times.append(3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}"))
            start = tag.end()
        if times and line[start:].strip():
            sharing.setdefault(times[0], []).append(number)
        following = min(times, default=following)
        timed += [(time, number, line[start:].strip()) for time in times or [following]]
        check_limit(len(timed), _MOST_ROWS, "lines, counting headers and blank ones")
    # In a file with a translation, most times come twice, and the original comes first.
    twice = [numbers for numbers in sharing.values() if len(numbers) > 1]
    translated = (
        {number for numbers in twice for number in numbers[:-1]} if 2 * len(twice) > len(sharing) > 1 else set()
    )
    return [(number, "[translation:]" if number in translated else line) for _, number, line in sorted(timed)]


def classify(line: str, number: int = 0) -> list[Row]:
    """Return what one line says: one row, or a header and the words after it, or nothing."""
    if line.startswith("\\"):
        return [Row(number, line[1:], literal=True)]
    if fact := _fact(line):
        return [Row(number, header=Header(fact[1]))] if fact[0] == "section" else [Row(number, fact=fact)]
    line = _WORD_TIME.sub("", line).strip()
    words, times = split_times(line)
    if times > 1 and not re.search(r"\w", words):
        return [Row(number, times=times)]
    if header := parse_header(line):
        return [Row(number, header=header)]
    if verse := re.fullmatch(r"[(（]?([1-9]\d?)[.):、）]?|([IVX]{1,4})[.)]|(I{2,3}|IV)", line):
        return [Row(number, header=Header("verse", verse[1] or verse[2] or verse[3]))]
    if not re.search(r"[^\W_]|\S\||\|\S", line):
        return [Row(number)] if not line or re.fullmatch(r"[-=*_~—–#·• ]{3,}", line) else []
    tokens = line.replace("|", " ").split()
    if all(is_chord(token.strip("[]")) for token in tokens) and set(tokens) - {"A", "Am", "Ab"}:
        return [Row(number, fact=("chords", line))]
    lead = re.match(r"[\[(【（][^\[\]()【】（）]{1,40}[\])】）]:?|[^:：]{1,20}[:：]", words)
    if lead and section_label(lead[0]) and (lead[0][0] in "[(【（" or section_label(lead[0][:-1])):
        return [
            Row(number, header=parse_header(lead[0])),
            *(replace(x, times=times) for x in _words(words[lead.end() :], number)),
        ]
    return [replace(row, times=times) for row in _words(words, number)]


def _words(line: str, number: int) -> list[Row]:
    """Return the row of a line's words, without chords in brackets or the singer's part in a duet."""
    line = re.sub(r"\[([^][]+)\]", lambda tag: "" if is_chord(tag[1]) else tag[0], line)
    line = re.sub(r"^\s*(?:[男女合][:：]|[(（][男女合][)）])", "", line).strip()
    return [Row(number, line)] if line else []


def _fact(line: str) -> tuple[str, str] | None:
    """Return a tag (`[ar:Name]`), or a credit as people write one (`Words: Name`, `Music by Name`)."""
    if re.match(r"[©℗]|(?i:copyright|\(c\)) ?[©(\d]|(?i:all rights reserved)|https?://\S+$", line):
        return "copyright", line
    if re.fullmatch(r"(?i)\[(?:by|re|ve|tool|length|offset|id|hash|total|sign|encoding|#) ?:.*\]", line):
        return "tool", line
    if tag := re.fullmatch(r"\[([^:\[\]]{1,20}):(.*)\]", line):
        name, value = tag[1].strip().lower(), tag[2]
    elif credit := re.fullmatch(r"[(（]?(.{1,20}?)(?:(?: [Bb]y)? ?[:：]|( [Bb]y ))(.+?)[)）]?", line[:200]):
        name, value = credit[1].lower().split("/")[0], credit[3]
        sentence = re.match(r" ?(?!trad|anon|unknown)[a-z]+ [a-z]", value) and name != "title"
        if name in _SHORT_TAGS or sentence or (credit[2] and not is_name(value)):
            return None
    else:
        return None
    known = (*_TAGS.items(), *names_in("credit_names").items())
    kind = next((kind for kind, names in known if re.fullmatch(names, name)), None)
    return (kind, value.strip()) if kind else None


def is_name(text: str) -> bool:
    """Tell whether words are capitalised as a name or a title is, and not as a sentence."""
    words = re.findall(r"[^\W\d_][\w'’]*", text)
    return (
        bool(words)
        and words[0][0].isupper()
        and words[-1][0].isupper()
        and all(x[0].isupper() or len(x) < 5 for x in words)
    )
