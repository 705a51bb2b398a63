"""LRC: lyrics with a time on each line, as music players show them, or on each word in the `enhanced` dialect."""

from dataclasses import replace

from mmsong.formats.karaoke import Piece, timed_sections
from mmsong.formats.text import read
from mmsong.formats.text.cleaning import JOINER
from mmsong.formats.text.writer import one_line, protect
from mmsong.song import Song
from mmsong.song.scripts import CJK

__all__ = ["read", "write"]

_LITERAL = str.maketrans({"[": f"[{JOINER}", "<": f"<{JOINER}"})
"""LRC has no escapes, so an invisible character keeps a bracket in the words from opening a tag."""


def write(song: Song, dialect: str = "standard") -> bytes:
    """Return each line at its first note, in UTF-8. An empty line at the end of each section clears the display."""
    credits = song.metadata
    tags = {"ti": song.title, "ar": credits.get("artist"), "au": credits.get("lyricist") or credits.get("writer")}
    rows = [f"[{tag}:{one_line(value).translate(_LITERAL)}]" for tag, value in tags.items() if value]
    for lines in timed_sections(song):
        for pieces in lines:
            plain = one_line("".join(piece.text for piece in pieces))
            escape = JOINER * (protect(plain) != plain)  # A player would show a backslash.
            literal = [replace(piece, text=piece.text.translate(_LITERAL)) for piece in pieces]
            words = _by_word(literal, escape) if dialect == "enhanced" else escape + plain.translate(_LITERAL)
            rows.append(f"[{_time(pieces[0].start)}]{words}")
        rows.append(f"[{_time(lines[-1][-1].end)}]")
    return "".join(f"{row}\n" for row in rows).encode()


def _by_word(pieces: list[Piece], escape: str) -> str:
    """Return a line with a time before each word, or each character of Chinese or Japanese, and one at its end."""
    row = f"<{_time(pieces[0].start)}>{escape}{pieces[0].text}"
    for piece in pieces[1:]:
        row += f"<{_time(piece.start)}>" * (row.endswith(" ") or bool(CJK.search(piece.text))) + piece.text
    return f"{row}<{_time(pieces[-1].end)}>"


def _time(hundredths: int) -> str:
    return f"{hundredths // 6000:02}:{hundredths // 100 % 60:02}.{hundredths % 100:02}"
