"""UltraStar karaoke songs: `.txt` files with `#TAG:value` headers and a row for each note.

`#BPM` sets a fine grid and not the tempo, so the tempo is that value halved until it is one that people sing at. The
format has no bars and no key. Times are kept exactly, from the start of the recording.
"""

import logging
import re
from dataclasses import replace

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.options import ReadOptions
from mmsong.song import Line, Note, Song, Syllable, Tempo
from mmsong.song.validation import MAX_NOTES, check_limit

logger = logging.getLogger(__name__)

_NOTE = re.compile(r"(?m)^[ \t]*([:*FRG])[ \t]+(-?\d{1,9})[ \t]+(\d{1,9})[ \t]+(-?\d{1,3})(?:[ \t](.*))?$")
_BREAK = re.compile(r"\s*-\s*(-?\d{1,9})(?:\s+(-?\d{1,9}))?\s*")
_HEADER = re.compile(r"(?m)^[ \t]*#(\w+) ?:(.*)$")
_MIDDLE_C, _QUARTER, _FASTEST = 60, 480, 160


def is_ultrastar(text: str) -> bool:
    """Tell whether a text has UltraStar's headers and note rows."""
    text = text[:20_000].replace("\r", "\n")
    return bool(_HEADER.search(text) and _NOTE.search(text))


def parse(text: str, options: ReadOptions) -> Song:
    """Read a song with its notes. `options.track` picks a duet's singer. `~` continues a syllable."""
    rows = text.splitlines()
    check_limit(len(rows), MAX_NOTES, "notes")
    tags = {tag[1].upper(): tag[2].strip() for row in rows if (tag := _HEADER.match(row))}
    bpm, gap = _number(tags, "BPM", 1, 10_000), _number({"GAP": "0"} | tags, "GAP", -1e7, 1e7)
    tempo, step = bpm, _QUARTER / 4
    while tempo > _FASTEST:
        tempo, step = tempo / 2, step / 2
    lines = _lines(_part(rows, options.track or 1), step, gap * tempo * _QUARTER / 60_000, tags)
    metadata = {"artist": tags["ARTIST"]} if tags.get("ARTIST") else {}
    language = tags.get("LANGUAGE", "").split(",")[0]
    code = languages.get(language).code if languages.knows(language) else None
    return Song(lines, code, _QUARTER, tempos=[Tempo(tempo)], title=tags.get("TITLE") or None, metadata=metadata)


def _number(tags: dict[str, str], name: str, low: float, high: float) -> float:
    value = tags.get(name, "").replace(",", ".") or "0"
    if not re.fullmatch(r"-?\d+(?:\.\d*)?", value) or not low <= float(value) <= high:
        raise MmsongError(f"this UltraStar song has no usable #{name}. Give it a line such as #{name}:240.")
    return float(value)


def _part(rows: list[str], wanted: int) -> list[tuple[int, str]]:
    """Return the numbered rows of one singer. `P3` is both singers in older files."""
    part, singer, singers = [], 1, {1}
    for number, row in enumerate(rows, 1):
        if row.strip() == "E":
            break
        if found := re.fullmatch(r"P ?([1-9])", row.strip()):
            singers.add(singer := int(found[1]))
        elif singer in (wanted, 3) and row.strip() and not row.lstrip().startswith("#"):
            part.append((number, row))
    if wanted not in singers:
        raise MmsongError(f"`track=` is {wanted}, but this song has no such singer. Give 1 to {max(singers)}.")
    if len(singers) > 1:
        logger.info("This is a duet. Read singer %d; `track=` picks another.", wanted)
    return part


def _lines(rows: list[tuple[int, str]], step: float, offset: float, tags: dict[str, str]) -> list[Line]:
    """Build the lines. `step` is the ticks in one beat of the grid, and `offset` is the tick of beat 0."""
    lines, origin, last = [Line()], 0, None
    notes = [found.groups("") for _, row in rows if (found := _NOTE.match(row))]
    offset = max(offset, -step * min((int(note[1]) for note in notes), default=0))
    # A file has the space either before a word or after it. Spaces at the end of every row are only padding.
    padded = any(note[4][:1] == " " and note[4].strip() for note in notes) and all(x[4][-1:].isspace() for x in notes)
    for number, row in rows:
        if pause := _BREAK.fullmatch(row):
            origin += int(pause[2] or pause[1]) * (tags.get("RELATIVE", "").lower() == "yes")
            lines.append(Line())
            continue
        if not (found := _NOTE.match(row)):
            raise MmsongError(f"line {number} is not an UltraStar note, line break or header. Mend or remove it.")
        kind, start, length, pitch, text = found.groups("")
        onset = round(offset + step * (origin + int(start)))
        if last and onset < last.notes[-1].end:
            onset = max(onset, last.notes[-1].onset + 1)
            last.notes[-1] = replace(last.notes[-1], duration=onset - last.notes[-1].onset)
        # Freestyle and rap notes have no pitch, so they stay on the one before.
        height = last.notes[-1].pitch if last and kind in "FRG" else int(pitch) + _MIDDLE_C * (int(pitch) < 48)
        note = Note(onset, max(1, round(step * max(1, int(length)))), min(127, max(0, height)))
        word = text.replace("~", "").strip()
        if last and (text[:1].isspace() or not lines[-1].syllables) and re.search(r"\w", word):
            last.word_end = True
        if last and not re.search(r"\w", word):
            last.text += word
            last.notes.append(note)
        else:
            last = Syllable(word, False, [note])
            lines[-1].syllables.append(last)
        last.word_end |= text[-1:].isspace() and not padded
    if last is None:
        raise MmsongError("this singer has no notes. Give another with `track=`.")
    last.word_end = True
    return [line for line in lines if line.syllables]
