"""LRC: lyrics with a time on each line, as music players show them, or on each word in the `enhanced` dialect."""

from mmsong.formats.karaoke import Piece, timed_sections
from mmsong.formats.text import read
from mmsong.formats.text.writer import one_line, protect
from mmsong.song import Song
from mmsong.song.scripts import CJK

__all__ = ["read", "write"]


def write(song: Song, dialect: str = "standard") -> bytes:
    """Return each line at its first note, in UTF-8. An empty line at the end of each section clears the display."""
    credits = song.metadata
    tags = {"ti": song.title, "ar": credits.get("artist"), "au": credits.get("lyricist") or credits.get("writer")}
    rows = [f"[{tag}:{one_line(value)}]" for tag, value in tags.items() if value]
    for lines in timed_sections(song):
        for pieces in lines:
            plain = one_line("".join(piece.text for piece in pieces))
            escape = protect(plain).removesuffix(plain)
            rows.append(
                f"[{_time(pieces[0].start)}]{_by_word(pieces, escape) if dialect == 'enhanced' else escape + plain}"
            )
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
