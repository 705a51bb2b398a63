"""POP909: piano arrangements of Chinese pop songs, without words.

The MIDI files' own metre is wrong. Notes are taken in seconds and set on the annotated beats.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.beats import QUARTER, Beats, quantise
from mmsong.corpora.harte import chord_changes
from mmsong.errors import MmsongError
from mmsong.formats.infer_missing import complete
from mmsong.formats.midi import events
from mmsong.formats.midi.parts import read_parts
from mmsong.song import Key, Line, Meter, Note, Song, Syllable, Tempo, Track, parse_pitch
from mmsong.song.vocal import top_line

_RELEASE = 0.4
"""A silence of fewer beats than this between melody notes is the player's touch, not a rest."""

_Played = tuple[float, float, int, int]
"""A note's start, end, pitch and velocity."""


def _read(root: Path, file: Path) -> Iterator[Entry]:
    rows = np.loadtxt(file.with_name("beat_midi.txt"))
    beats = Beats(rows[:, 0].tolist())
    tracks = _played(file, beats)
    if not tracks.get("MELODY"):
        raise MmsongError("it has no MELODY track.")
    lines = _bar_lines(rows, min(note[0] for notes in tracks.values() for note in notes))
    melody = top_line(_notes(_legato(tracks.pop("MELODY")), lines[0]), QUARTER)
    keys = _keys(_labels(file.with_name("key_audio.txt"), beats, lines[0]), lines)
    chords = dict(_labels(file.with_name("chord_midi.txt"), beats, lines[0]))
    song = Song(
        [Line([Syllable(notes=[note]) for note in melody])],
        ticks_per_quarter=QUARTER,
        meters=_meters(lines),
        tempos=[Tempo(round(60 / beats.period, 1))],
        keys=keys,
        chords=chord_changes(((beat * QUARTER, label) for beat, label in chords.items()), keys),
        accompaniment=[Track(_notes(notes, lines[0]), name.title()) for name, notes in tracks.items()],
        guessed={"lines"},
    )
    yield Entry(file.stem, complete(song))


def _played(file: Path, beats: Beats) -> dict[str, list[_Played]]:
    """Read each track's notes in order, timed in annotated beats."""
    midi = events.parse(file.read_bytes())
    changes = sorted(event for track in midi.tracks for event in track if event.status == events.TEMPO)
    tempos = [Tempo(6e7 / int.from_bytes(event.data), event.tick) for event in changes]
    clock = Song(ticks_per_quarter=midi.ticks_per_quarter, tempos=tempos)
    ticks = [0, *(tempo.onset for tempo in tempos), 2**40]
    seconds = [clock.seconds(tick) for tick in ticks]
    played = {}
    for part in read_parts(midi, "latin-1"):
        notes = sorted((x.onset, x.end, x.pitch, x.velocity) for x in part.music.notes)
        starts, ends, pitches, velocities = zip(*notes, strict=True)
        start_beats, end_beats = (beats.at(np.interp(x, ticks, seconds).tolist()) for x in (starts, ends))
        played[part.music.name] = list(zip(start_beats, end_beats, pitches, velocities, strict=True))
    return played


def _bar_lines(rows: np.ndarray, first_note: float) -> list[int]:
    """Return the beats on which bars start, from the last one that is not after the first note.

    The second column marks strong beats and the third downbeats. A waltz is annotated in sixes, so its bars
    start on the strong beats. A stretch with a downbeat missing is cut into bars of the usual length.
    """
    lines = np.flatnonzero(rows[:, 2]).tolist()
    if len(lines) < 2:
        raise MmsongError("beat_midi.txt marks no bars.")
    usual = Counter(np.diff(lines).tolist()).most_common(1)[0][0]
    if usual == 6:
        lines, usual = np.flatnonzero(rows[:, 1]).tolist(), 3
    lead_in = max(0, math.ceil((lines[0] - first_note - 1 / 16) / usual))
    lines = [lines[0] - lead_in * usual, *lines, lines[-1] + usual]
    return [line for a, b in pairwise(lines) for line in range(a, b, usual) if line == a or b - line > 1] + lines[-1:]


def _meters(lines: list[int]) -> list[Meter]:
    meters: list[Meter] = []
    for start, end in pairwise(lines):
        if not meters or meters[-1].numerator != end - start:
            meters.append(Meter(end - start, 4, (start - lines[0]) * QUARTER))
    return meters


def _legato(notes: list[_Played]) -> list[_Played]:
    following = [*(note[0] for note in notes[1:]), math.inf]
    return [
        (start, until if 0 < until - end < _RELEASE else end, pitch, velocity)
        for (start, end, pitch, velocity), until in zip(notes, following, strict=True)
    ]


def _notes(played: list[_Played], origin: int) -> list[Note]:
    spans = quantise([max(0, note[0] - origin) for note in played], [note[1] - origin for note in played])
    notes = {(start, x[2]): Note(start, end - start, *x[2:]) for (start, end), x in zip(spans, played, strict=True)}
    return [notes[place] for place in sorted(notes)]


def _labels(file: Path, beats: Beats, origin: int) -> list[tuple[int, str]]:
    """Read rows of `start end label` as (first beat, label). Return nothing if the file is missing."""
    rows = [row.split() for row in file.read_text("utf-8").splitlines() if row.strip()] if file.exists() else []
    starts = beats.at([float(row[0]) for row in rows])
    return [(max(0, round(start) - origin), row[2]) for start, row in zip(starts, rows, strict=True)]


def _keys(labels: list[tuple[int, str]], lines: list[int]) -> list[Key]:
    """Start each key at the nearest bar line."""
    keys: dict[int, Key] = {}
    for beat, label in labels:
        onset = min((abs(line - lines[0] - beat), line - lines[0]) for line in lines)[1] * QUARTER if keys else 0
        tonic, mode = label.split(":")
        keys[onset] = Key.from_tonic(parse_pitch(f"{tonic}4") % 12, mode == "min", onset)
    return list(keys.values())


CORPUS = Corpus(
    name="pop909",
    description="Chinese pop melodies with piano, without words",
    url="https://github.com/music-x-lab/POP909-Dataset",
    commit="d83e6edba6872a704f5d3b8b32f5cb540088dae6",
    credit="POP909, Wang, Chen, Jiang, Zhang, Xu, Dai, Bin and Xia (ISMIR 2020)",
    licence="MIT",
    copyright="in copyright",
    open=True,
    style="pop",
    files=matching("POP909/*/[0-9][0-9][0-9].mid"),
    read=_read,
)
