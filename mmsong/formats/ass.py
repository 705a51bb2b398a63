"""Karaoke subtitles in Advanced SubStation Alpha: each syllable fills with colour while it is sung."""

from dataclasses import replace

import pysubs2

from mmsong.formats.credits import labelled_credits
from mmsong.formats.karaoke import Piece, timed_sections
from mmsong.formats.text.writer import one_line
from mmsong.song import Song

_LEAD, _LINGER = 200, 50  # Hundredths of a second that a line shows before and after it is sung.
_SUNG, _UNSUNG = pysubs2.Color(255, 200, 40), pysubs2.Color(255, 255, 255)
_ROWS = {"Upper": 190, "Lower": 60}
"""Lines take turns on two rows, so that the next can be read in time. These are their margins from the bottom."""
_LITERAL = str.maketrans({"{": "\\{", "}": "\\}", "\\": "\\\u2060"})
"""Braces would open a tag. A backslash has no escape, so a word joiner keeps it from the letter after it."""


def write(song: Song) -> bytes:
    """Return subtitles for a picture of 1280 by 720, in UTF-8. Players scale them to any other."""
    subtitles = pysubs2.SSAFile()
    subtitles.info.update(Title=one_line(song.title or ""), PlayResX="1280", PlayResY="720")
    subtitles.info.update(labelled_credits(song.metadata))
    style = pysubs2.SSAStyle(fontsize=54, primarycolor=_SUNG, secondarycolor=_UNSUNG)
    subtitles.styles = {row: replace(style, marginv=margin) for row, margin in _ROWS.items()}
    lines = [line for section in timed_sections(song) for line in section]
    cleared = [0] * len(_ROWS)
    for index, pieces in enumerate(lines):
        row = index % len(_ROWS)
        start = max(pieces[0].start - _LEAD, cleared[row])
        cleared[row] = min([pieces[-1].end + _LINGER, *(x[0].start for x in lines[index + len(_ROWS) :][:1])])
        event = pysubs2.SSAEvent(10 * start, 10 * cleared[row], _text(pieces, start), style=list(_ROWS)[row])
        subtitles.append(event)
    return subtitles.to_string("ass", header_notice="Written by mmsong").encode()


def _text(pieces: list[Piece], now: int) -> str:
    text = ""
    for piece in pieces:
        text += f"{{\\k{piece.start - now}}}" * (piece.start > now)
        text += f"{{\\kf{piece.end - piece.start}}}{piece.text.translate(_LITERAL)}"
        now = piece.end
    return text
