"""ChordPro: words with their chords in square brackets, as guitarists' and worship bands' programs keep songs."""

from mmsong.formats.credits import rights_of
from mmsong.formats.text import read
from mmsong.formats.text.chords import chords_on_syllables, plain_symbol
from mmsong.formats.text.writer import one_line, sung_sections
from mmsong.song import ELISION, Line, Song

__all__ = ["read", "write"]

_PLAIN = str.maketrans("[]{}", "()()")
"""ChordPro has no escape that every program knows, so brackets in the words become round ones."""


def write(song: Song) -> bytes:
    """Write the words with each chord before the syllable on which it falls, in UTF-8."""
    facts = {
        "title": song.title,
        "artist": song.metadata.get("artist"),
        **{name: song.metadata.get(name) or song.metadata.get("writer") for name in ("composer", "lyricist")},
        "copyright": " ".join(rights_of(song.metadata)),
        "key": song.key and song.key.name,
        "time": song.meters and song.meters[0].name,
        "tempo": round(song.tempos[0].bpm) if song.tempos else None,
    }
    blocks = [[f"{{{name}: {one_line(str(value)).translate(_PLAIN)}}}" for name, value in facts.items() if value]]
    sections = sung_sections(song)
    lines = iter(chords_on_syllables([line for section in sections for line in section], song))
    for section in sections:
        rows = [row for _ in section for row in _rows(next(lines))]
        if label := one_line(section[0].section or "").translate(_PLAIN):
            kind = label if label in ("chorus", "bridge") else "verse"
            rows = [f"{{start_of_{kind}{f': {label.title()}' * (kind != label)}}}", *rows, f"{{end_of_{kind}}}"]
        blocks.append(rows)
    return ("\n\n".join("\n".join(block) for block in blocks if block) + "\n").encode()


def _rows(line: Line) -> list[str]:
    """Write a line, under a row of the chords that lead into it."""
    text, row, done = line.text, "", 0
    for syllable in line.syllables:
        start = text.index(piece := syllable.text.replace(ELISION, " "), done)
        row += text[done:start] + "".join(map(_bracketed, syllable.chords)) + piece.translate(_PLAIN)
        done = start + len(piece)
    return [" ".join(map(_bracketed, line.lead_in))] * bool(line.lead_in) + ["\\" * (row[0] in "#\\") + row]


def _bracketed(symbol: str) -> str:
    return f"[{plain_symbol(symbol)}]"
