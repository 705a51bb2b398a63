"""The vocal track of a Rock Band or Clone Hero chart, whose lyrics and notes also carry marks for the game."""

import re

from mmsong.formats.midi.parts import Part
from mmsong.formats.midi.streams import Timed

_TRACK = re.compile(r"PART (?:VOCALS|HARM\d)|HARM\d")
_MARKED = re.compile(r"[^\W\d_]\w[-=]?[#^]\$?$|[a-z][#^]$")
_SUNG_PITCHES = range(36, 85)
_PHRASE_PITCHES = (105, 106)


def take_phrases(parts: list[Part]) -> dict[int, list[int]]:
    """Remove the notes that are not sung from a chart's vocal parts. Return each one's phrase starts, by track."""
    phrases = {}
    for part in (part for part in parts if _TRACK.fullmatch(part.music.name)):
        phrases[part.track] = sorted({note.onset for note in part.music.notes if note.pitch in _PHRASE_PITCHES})
        part.music.notes = [note for note in part.music.notes if note.pitch in _SUNG_PITCHES] or part.music.notes
    return phrases


def is_chart(timed: Timed) -> bool:
    """Tell whether lyrics have a chart's marks for spoken notes, whatever their track is called."""
    return sum(bool(_MARKED.search(text)) for _, text in timed) >= 2 and not any(" " in text for _, text in timed)


def without_marks(timed: Timed, phrases: list[int]) -> Timed:
    """Respell a chart's lyrics with plain hyphens and holds, and open a line at each phrase."""
    plain, waiting = [], phrases[::-1]
    for tick, text in timed:
        text = re.sub(r"[#^*%$/]|^\[.*\]$|<[^>]*>", "", text.strip()).replace("§", "‿").replace("_", " ")
        text = "-" if text.startswith("+") else re.sub("=$", "-", text).replace("=", "-")
        opens = False
        while waiting and waiting[-1] <= tick:
            opens = waiting.pop() >= 0
        plain.append((tick, "\r" * opens + text))
    return plain
