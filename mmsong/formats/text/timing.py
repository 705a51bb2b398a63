"""Timed lyrics: LRC, subtitles and transcripts. The times give only the order and the section breaks."""

import logging
import re
from itertools import pairwise

from mmsong.formats.text.cleaning import check_rows
from mmsong.formats.text.headers import section_label
from mmsong.formats.text.rows import Numbered

logger = logging.getLogger(__name__)

_CLOCK = r"(?:(\d{1,2}):(?=\d\d:\d\d[.,]))?(\d{1,3}):(\d{1,2})(?:[.:,](\d{1,3}))?"
_TIME = re.compile(rf"\s*\[{_CLOCK}\]")
WORD_TIME = re.compile(rf"[\[<]{_CLOCK}[\]>]|[\[<(]\d+,\d+(?:,\d+)?[\]>)](?<!,000\))")
"""A time inside a line: enhanced LRC and WebVTT, or the milliseconds of QRC and KRC."""
_CUE = re.compile(rf"\s*\[?{_CLOCK}\s*(?:-+>|→|,(?=\d+:\d\d:))\s*{_CLOCK}(?:\]|\s+[a-z]+:\S+)*\s*(.*)")
_ASS = re.compile(rf"Dialogue:[^,]*,{_CLOCK},{_CLOCK},(?:[^,]*,){{6}}(.*)")
_STAMP = re.compile(r"\s*\(?((?:\d{1,2}:)?\d{1,2}:\d\d)(?:\.\d+)?\)?(?:\s*[-–]?\s+|$)")
_SECTION_GAP = 4.0
"""The seconds without a subtitle that end a section."""


def untimed(lines: Numbered) -> Numbered:
    """Return the lines in singing order and without their times."""
    for read in (_subtitles, _transcript):
        if found := read(lines):
            logger.info("Read the text as subtitles, and left out their times, numbers and settings.")
            sounds = {line for _, line in found if re.fullmatch(r"\[[^][]*\]", line) and not section_label(line)}
            return [(number, "[direction:]" if line in sounds else line) for number, line in found]
    return _in_time_order(lines)


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _subtitles(lines: Numbered) -> Numbered:
    """Read SubRip, WebVTT, SubViewer or SubStation Alpha. Return nothing if the text has no cue."""
    starts = {i: cue for i, (_, line) in enumerate(lines) if (cue := _CUE.fullmatch(line) or _ASS.fullmatch(line))}
    sung: Numbered = []
    end, shown = 0.0, list[str]()
    for start, stop in pairwise([*starts, len(lines)]):
        *clocks, rest = starts[start].groups("0")
        body = [(lines[start][0], part) for part in re.split(r"\\[Nn]", rest)] if rest else lines[start + 1 : stop]
        if stop < len(lines) and len(body) > 1 and (body[-1][1].isdigit() or not body[-2][1]):
            body = body[:-1]  # The next cue's number or name.
        notes = next((i for i, (_, line) in enumerate(body) if re.match(r"NOTE\b", line) and i), len(body))
        body = [
            (n, re.sub(r"^\s*(?:- ?|>> ?)", "", WORD_TIME.sub("", line)).strip()) for n, line in body[:notes] if line
        ]
        begin, close = _seconds(*clocks[:4]), _seconds(*clocks[4:])
        # Rolling captions show the last line again above the next, and for an instant by itself.
        rolls = shown[-1:] == [line for _, line in body[:1]] and begin <= end
        rolls &= close - begin < 0.1 or (len(body) > 1 and len(shown) == 1 and body[1][1] != shown[0])
        sung += [(lines[start][0], "")] * (bool(sung) and begin - end > _SECTION_GAP) + body[rolls:]
        end, shown = close, [line for _, line in body]
    return sung


def _transcript(lines: Numbered) -> Numbered:
    """Read lines that each follow a bare time, such as `0:12`. Return nothing unless most do, in rising order."""
    stamps = [_STAMP.match(line) for _, line in lines]
    times = [tuple(map(int, f"0:{stamp[1]}".split(":")[-3:])) for stamp in stamps if stamp]
    rest = [(n, line[stamp.end() :] if stamp else line) for (n, line), stamp in zip(lines, stamps, strict=True)]
    rest = [(number, line) for number, line in rest if line]
    # Times of day rise too, but a song starts within its first minutes.
    rising = len(times) > 1 and times == sorted(times) and times[0] < (0, 2, 0)
    return rest if rising and 2 * len(times) >= len(rest) else []


def _in_time_order(lines: Numbered) -> Numbered:
    """Put each LRC line once at each of its time tags. A line with none stays before the next."""
    timed: list[tuple[float, int, int, str]] = []
    sharing: dict[float, list[int]] = {}
    following = float("inf")
    for index, (number, line) in reversed(list(enumerate(lines))):
        times, start = [], 0
        while tag := _TIME.match(line, start):
            times.append(_seconds(*tag.groups("0")))
            start = tag.end()
        if times and line[start:].strip() and not re.match(".{1,30}[:：]", line[start:]):
            sharing.setdefault(times[0], []).append(index)
        following = min(times, default=following)
        timed += [(time, index, number, line[start:]) for time in times or [following]]
        check_rows(len(timed))
    # In a file with a translation, most times come twice, and the original comes first.
    twice = [indexes for indexes in sharing.values() if len(indexes) > 1]
    translated = {i for indexes in twice for i in indexes[:-1]} if 2 * len(twice) > len(sharing) > 1 else set()
    return [(number, "[translation:]" if i in translated else line) for _, i, number, line in sorted(timed)]
