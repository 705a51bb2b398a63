"""Playing a song's chords as accompaniment tracks: a piano, a guitar or a band."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from mmsong.arrange.form import Form, find_form
from mmsong.arrange.grooves import Groove, choose_groove
from mmsong.arrange.model import blend
from mmsong.arrange.voicing import alternate_bass, guitar_voicing, nearest_pitch, piano_voicing
from mmsong.song import Bar, Key, Note, Song, Track
from mmsong.song.chords import NO_CHORD, Harmony, parse_chord
from mmsong.song.key import parts

_PIANO, _STEEL_GUITAR, _CLEAN_GUITAR, _UPRIGHT_BASS, _FINGER_BASS = 0, 25, 27, 32, 33
_KICK, _CRASH, _TOMS = 36, 49, (38, 38, 48, 45)
_DRUMS = {"kick": {"x": _KICK}, "snare": {"x": 38, "s": 37}, "cymbal": {"x": 42, "r": 51}}
_LOUDNESS = {"chorus": 78, "prechorus": 68, "bridge": 64}
"""MIDI velocities by section. Any other has `_SOFT`."""
_SOFT = 58


@dataclass(frozen=True, slots=True)
class _Step:
    """One step of the grid. `place` indexes its groove's patterns, and `chord` is None where there is no chord.

    `fresh` marks a change of chord, and `since` counts the steps from that or from the pattern's start. `full` marks
    a chorus. `fill` counts the steps of the beat before a chorus from 1, and is otherwise 0.
    """

    onset: int
    end: int
    chord: Harmony | None
    groove: Groove
    place: int
    since: int
    velocity: int
    full: bool
    fresh: bool = False
    crash: bool = False
    fill: int = 0


_FINAL = Groove("x", "R", "x", "R", "x", ".", ".")


def play(song: Song, backing: str) -> list[Track]:
    """Return the tracks of a backing (`piano`, `guitar` or `band`) for a song that has chords."""
    melody = parts(song)[0]
    stop = max((note.end for note in melody), default=0)
    if len(song.chords) > 1 and song.chords[-1].symbol == NO_CHORD and song.chords[-1].onset >= stop:
        song = replace(song, chords=song.chords[:-1])  # It only marks where the chords stop, so the ending is played.
    last = max([song.chords[-1].onset, *(note.onset for note in melody)])
    form, idiom = (
        find_form(song, max(song.end, last + song.locate(last)[0].bar_ticks(song.ticks_per_quarter))),
        _idiom(song),
    )
    steps = list(_steps(song, form, idiom, last))
    top = min(max(round(median([note.pitch for note in form.melody] or [69])) - 2, 63), 69)
    strum = song.ticks_per_quarter // 80
    acoustic = idiom in ("folk", "standard", "hymn")
    if backing == "piano":
        tracks = [Track(_right_hand(steps, top) + _bass_line(steps, "left", 41, song.keys), "Piano", _PIANO)]
    elif backing == "guitar":
        tracks = [Track(_guitar(steps, strum), "Guitar", _STEEL_GUITAR)]
    else:
        # The piano sits back on held chords where the guitar has the rhythm.
        pads = [
            replace(step, groove=replace(step.groove, right="x".ljust(len(step.groove.right), "-"))) for step in steps
        ]
        tracks = [
            Track(_softer(_right_hand(pads, top), 8), "Piano", _PIANO),
            Track(_softer(_guitar(steps, strum), 8), "Guitar", _CLEAN_GUITAR if idiom == "rock" else _STEEL_GUITAR),
            Track(
                _softer(_bass_line(steps, "bass", 36, song.keys), -12),
                "Bass",
                _UPRIGHT_BASS if acoustic else _FINGER_BASS,
            ),
            Track(_drums(steps, song.ticks_per_quarter), "Drums", drums=True),
        ]
    return [replace(track, notes=_tidy(track.notes)) for track in tracks if track.notes]


def _idiom(song: Song) -> str:
    shares = blend(song.style)
    if {"ballad", "lullaby", "art"} & set((song.style or "").lower().split()):
        return "ballad"
    return "pop" if len(shares) > 1 or "mandopop" in shares else next(iter(shares))


def _steps(song: Song, form: Form, idiom: str, last: int) -> Iterator[_Step]:
    """Yield the steps up to the first bar line from tick `last` on, and then one long step for the final chord."""
    quarter, changes = song.ticks_per_quarter, [chord.onset for chord in song.chords]
    harmonies = [None, *(parse_chord(chord.symbol) for chord in song.chords)]
    final = next(index for index, bar in enumerate(form.bars) if bar.onset >= last)
    labels, swing, previous, changed = _labels(form), _swings(song, form.melody), None, 0
    for index, bar in enumerate(form.bars[:final]):
        label, opens = labels[index]
        bpm = 60 / (song.seconds(bar.onset + bar.meter.beat_ticks(quarter)) - song.seconds(bar.onset))
        groove = choose_groove(bar.meter, idiom, bpm, full=label in ("chorus", "prechorus"))
        grid, per_beat = _grid(bar, quarter, swing=swing)
        size, stop = len(groove.right), bar.onset + bar.duration
        start = (
            len(grid) * ((index - form.first) % 2) if 2 * len(grid) == size else 0
        )  # A pattern spans two bars of 2/4.
        # A single beat that the pattern leaves over, as in 5/4 or 9/8, repeats its last beat and not its downbeat.
        spare = len(grid) - per_beat if len(grid) > size and len(grid) % size == per_beat else len(grid)
        ticks = sorted({*grid, *changes[bisect(changes, bar.onset) : bisect(changes, stop - 1)]})
        for onset, end in pairwise([*ticks, stop]):
            chord, count = harmonies[bisect(changes, onset)], bisect(grid, onset) - 1
            place = (start + count - per_beat * (count >= spare)) % size
            changed = place if chord != previous or not place else min(changed, place)
            yield _Step(
                *(onset, end, chord, groove, place, place - changed),
                velocity=_LOUDNESS.get(label or "", _SOFT) + 3 * (song.strength(onset) - 3),
                full=label == "chorus",
                fresh=chord != previous,
                crash=label == "chorus" and opens and onset == bar.onset,
                fill=max(0, count + per_beat + 1 - len(grid)) if labels[index + 1] == ("chorus", True) else 0,
            )
            previous = chord
    bar = form.bars[final]
    end = max(bar.onset + bar.duration, song.end)
    yield _Step(bar.onset, end, harmonies[-1], _FINAL, 0, 0, _LOUDNESS["prechorus"], full=True, fresh=True, crash=True)


def _labels(form: Form) -> list[tuple[str | None, bool]]:
    """Return each bar's section, and whether it opens it. A song of several sections but no chorus ends as one."""
    labels: list[tuple[str | None, bool]] = [("intro", False)] * form.first
    plain = len(form.sections) > 1 and all(label != "chorus" for _, label in form.sections)
    for span, label in form.sections:
        label = "chorus" if plain and span == form.sections[-1][0] else label
        labels += [(label, index == span.start) for index in span]
    return labels


def _swings(song: Song, melody: list[Note]) -> bool:
    """Tell whether more of the melody's notes fall two thirds of the way through a quarter than half way."""
    places = [round(12 * song.locate(note.onset)[1] / song.ticks_per_quarter) % 12 for note in melody]
    return places.count(8) > max(places.count(6), 1.5 * places.count(4))


def _grid(bar: Bar, quarter: int, *, swing: bool) -> tuple[list[int], int]:
    """Return the ticks of a bar's steps, and the steps in a beat. 2/2 is played as 4/4, and 7/8 in eighths."""
    meter, beat = bar.meter, bar.meter.beat_ticks(quarter)
    if meter.compound:
        offsets = [0, beat // 3, 2 * beat // 3]
    else:
        beat = beat if meter.numerator == 3 else quarter
        offsets = [0, 2 * beat // 3 if swing and beat == quarter else beat // 2]
    end = bar.onset + bar.duration
    return sorted({x + offset for x in range(bar.onset, end, beat) for offset in offsets if x + offset < end}), len(
        offsets
    )


def _is_broken(pattern: str) -> bool:
    """Tell whether a pattern is a broken chord, whose notes ring together."""
    return "RF" in pattern or any(map(str.isdigit, pattern))


def _sign(step: _Step, part: str) -> str:
    """Return what a part plays at a step. A broken chord starts again at a change, and nothing is held across one."""
    pattern = getattr(step.groove, part)
    sign = str(pattern[step.since if _is_broken(pattern) else step.place])
    if step.fresh and (part in ("left", "bass") or sign == "F"):
        return "R"
    return "x" if step.fresh and sign == "-" else sign


def _strokes(steps: list[_Step], part: str) -> Iterator[tuple[_Step, Harmony, str, int, _Step | None]]:
    """Yield each stroke of a part: its step, its chord, its character, the tick where it ends, and the step there."""
    signs = [_sign(step, part) for step in steps]
    for index, (step, sign) in enumerate(zip(steps, signs, strict=True)):
        if step.chord and sign not in "-.":
            rings, stop = _is_broken(getattr(step.groove, part)), index + 1
            while stop < len(steps) and not steps[stop].fresh and (signs[stop] == "-" or (rings and steps[stop].place)):
                stop += 1
            yield step, step.chord, sign, steps[stop - 1].end, steps[stop] if stop < len(steps) else None


def _right_hand(steps: list[_Step], top: int) -> list[Note]:
    """Play the piano's chords. A chorus lies a little higher, and doubles the top note an octave below."""
    notes, voicing, held = [], tuple[int, ...](), None
    for step, chord, sign, end, _ in _strokes(steps, "right"):
        if held != (chord, step.full):
            held, voicing = (chord, step.full), piano_voicing(chord, voicing, top + 4 * step.full)
        pitches = [voicing[int(sign) - 1]] if sign.isdigit() else [*voicing, *[voicing[-1] - 12] * step.full]
        notes += [Note(step.onset, end - step.onset, pitch, step.velocity - 4 * (sign == "x")) for pitch in pitches]
    return notes


def _bass_line(steps: list[_Step], part: str, centre: int, keys: list[Key]) -> list[Note]:
    """Play a bass line around a pitch, moving to the nearest bass note. A pianist's chorus has it in octaves."""
    notes, low = [], centre
    for step, chord, sign, end, following in _strokes(steps, part):
        low = nearest_pitch(chord.bass, (low + 2 * centre) / 3) if step.fresh else low
        fifth = low + (alternate_bass(chord) - low) % 12
        third = low + (chord.root + chord.intervals[1 % len(chord.intervals)] - low) % 12
        broken = _is_broken(getattr(step.groove, part))
        pitch = {"R": low, "T": third}.get(sign, fifth - 12 * (fifth > centre + 6 and not broken))
        if sign == "A" and following and following.fresh and following.chord:
            goal = nearest_pitch(following.chord.bass, (low + 2 * centre) / 3)
            scale = next((key for key in reversed(keys) if key.onset <= step.onset), Key()).scale
            pitch = _approach(low, goal, chord, scale)
        pitches = [pitch, *[pitch + (12 if pitch < 42 else -12)] * (part == "left" and step.full)]
        notes += [Note(step.onset, end - step.onset, pitch, step.velocity) for pitch in pitches]
    return notes


def _approach(start: int, goal: int, chord: Harmony, scale: frozenset[int]) -> int:
    """Return the chord or scale tone that leads to `goal` by a step, from the side of `start`, or else `start`."""
    side = 1 if start > goal else -1
    near = [goal + side * distance for distance in (1, 2) if distance <= abs(start - goal)]
    return next((pitch for tones in (chord.pitch_classes, scale) for pitch in near if pitch % 12 in tones), start)


def _guitar(steps: list[_Step], strum: int) -> list[Note]:
    """Strum or pick the guitar. The strings of a strum sound `strum` ticks apart."""
    notes = []
    for step, chord, sign, end, _ in _strokes(steps, "guitar"):
        strings = guitar_voicing(chord)
        other = next((pitch for pitch in strings[1:3] if pitch % 12 == alternate_bass(chord)), strings[1])
        over_bass = "R" in step.groove.guitar
        played = {"R": strings[:1], "F": (other,), "u": strings[:-4:-1], "x": strings[-4:] if over_bass else strings}
        pitches = (strings[max(0, len(strings) - 5 + int(sign))],) if sign.isdigit() else played[sign]
        for order, pitch in enumerate(pitches):
            onset = min(step.onset + order * strum, end - 1)
            notes.append(Note(onset, end - onset, pitch, step.velocity - 2 * len(pitches) + 6))
    return notes


def _drums(steps: list[_Step], quarter: int) -> list[Note]:
    """Play the kit, with a fill in sixteenths into each chorus, and a crash on its downbeat and on the ending."""
    notes, length = [], max(1, quarter // 8)
    for step in (step for step in steps if step.chord):
        hits = {name: sounds.get(getattr(step.groove, name)[step.place]) for name, sounds in _DRUMS.items()}
        if step.crash:
            hits |= {"kick": _KICK, "cymbal": _CRASH}
        if step.fill:
            hits = {"kick": hits["kick"]}
            for half, onset in enumerate((step.onset, (step.onset + step.end) // 2)):
                notes.append(Note(onset, length, _TOMS[min(2 * step.fill - 2 + half, 3)], step.velocity + 12))
        for name, pitch in hits.items():
            if pitch:
                notes.append(Note(step.onset, length, pitch, step.velocity + (-4 if name == "cymbal" else 14)))
    return notes


def _softer(notes: list[Note], amount: int) -> list[Note]:
    return [replace(note, velocity=note.velocity - amount) for note in notes]


def _tidy(notes: list[Note]) -> list[Note]:
    """Sort the notes, and end each where its pitch is struck again."""
    kept, next_onset = [], dict[int, int]()
    for note in sorted(notes, key=lambda note: (note.onset, note.pitch), reverse=True):
        end = min(note.end, next_onset.get(note.pitch, note.end))
        if end > note.onset:
            kept.append(replace(note, duration=end - note.onset))
        next_onset[note.pitch] = note.onset
    return kept[::-1]
