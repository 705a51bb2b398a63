"""Performing a `Score`: its repeats and verses are unrolled into a `Song`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import lines
from mmsong.formats.score.melody import Sung, sing, take_turns
from mmsong.formats.score.model import Part, Score, WrittenNote
from mmsong.formats.score.repeats import passages, playing_order
from mmsong.formats.score.rows import sort_rows
from mmsong.formats.score.timeline import changes, place_bars
from mmsong.formats.score.verses import Verses, Visit
from mmsong.song import Chord, Line, Note, Song, Tempo, Track
from mmsong.song.validation import MAX_NOTES, check_limit
from mmsong.song.vocal import names_a_voice


@dataclass(slots=True)
class Performance:
    """A song, with where each of its syllables and bars is written.

    `lead` is the part that has the melody, and `players` has the part of each track of the accompaniment.
    """

    song: Song
    sung: list[Sung]
    visits: list[Visit]
    lead: Part
    verses: Verses
    players: list[Part] = field(default_factory=list)


def perform(score: Score, options: ReadOptions, *, quiet: bool = False) -> Performance:
    """Sing a score through. `quiet` leaves out the notices about rows that are not sung."""
    for part in score.parts:
        sort_rows(score, part, quiet=quiet)
    lead, *others = singers_of(score.parts, options.track, bottom_up=score.bottom_up)
    firsts = passages(score)
    verses = Verses(lead, firsts, options, score.translations)
    verses.check(options.verse, quiet=quiet)
    rounds = playing_order(score, verses.needed, options.verse)
    order = [bar for bars in rounds for bar in bars]
    sizes = [sum(len(part.bars[bar]) for part in score.parts) + len(m.sections) for bar, m in enumerate(score.measures)]
    check_limit(sum(sizes[bar] for bar in order), MAX_NOTES, "notes once its repeats are unrolled")
    check_limit(len(order) * len(score.parts), MAX_NOTES, "bars in all its parts")
    onsets, meters = place_bars(score, order)
    visits = verses.visits(rounds, onsets)
    sung = sing(lead, verses, visits, score.lines)
    for part in others:
        theirs = Verses(part, firsts, options, score.translations)
        sung = take_turns(sung, sing(part, theirs, theirs.visits(rounds, onsets)), score.ticks_per_quarter // 2)
    if not sung:
        raise MmsongError("its melody has no notes. Give a score that has some, or choose a part with `track=`.")

    song = Song(ticks_per_quarter=score.ticks_per_quarter, meters=meters, program=lead.program, title=score.title)
    song.metadata = dict(score.metadata)
    performance = Performance(song, sung, visits, lead, verses)
    _set_lines(performance, score, strophic=len(rounds) > 1, once=options.verse is not None)
    if options.track is None and not verses.printed and not lead.main and len(score.parts) > 1:
        song.guessed.add("vocal")
    taken = {(head.onset, head.note) for item in sung for heads in item.heads for head in heads}
    tracks = {part: track for part in score.parts if (track := _track(part, visits, taken, part is lead)).notes}
    song.accompaniment, performance.players = [*tracks.values()], [*tracks]
    if all(note.pitch is None for _, note in taken):
        for syllable in song.syllables:
            syllable.notes = []
    _set_changes(song, score, lead, order, onsets)
    return performance


def singers_of(parts: Sequence[Part], track: int | None, *, bottom_up: bool = False) -> list[Part]:
    """Return the part with the melody, then any other parts that have words. `track` counts parts from 1."""
    if track is not None:
        if not 1 <= track <= len(parts):
            names = ", ".join(f"{number} {part.name}".strip() for number, part in enumerate(parts, 1))
            raise MmsongError(f"there is no part {track}. Choose one of: {names}.")
        return [parts[track - 1]]
    parts = sorted(parts[::-1] if bottom_up else parts, key=lambda part: not part.main)
    counts = [sum(bool(note.lyrics) for bar in part.bars for note in bar) for part in parts]
    if most := max(counts):
        ranked = sorted(zip(counts, parts, strict=True), key=lambda pair: 2 * pair[0] < most)
        return [part for count, part in ranked[: 1 if ranked[0][1].main else None] if count]
    return [min(parts, key=lambda part: (not any(part.bars), not part.main, part.drums, not names_a_voice(part.name)))]


def _set_lines(performance: Performance, score: Score, *, strophic: bool, once: bool) -> None:
    song, sung, rows = performance.song, performance.sung, performance.verses.kept
    stored = {index: score.lines[item.onset] for index, item in enumerate(sung) if item.onset in score.lines}
    if 0 in stored and len(stored) == len(score.lines) and not once:
        song.lines = [Line([x.syllable for x in sung[a:b]], *stored[a]) for a, b in pairwise([*stored, len(sung)])]
        return
    if any(item.lyric and item.lyric.end_line for item in sung):
        song.lines = lines.marked_lines(sung, score, performance.visits)
        return
    starts, phrases = lines.section_starts(sung, score, performance.visits), lines.phrase_starts(sung)
    if len(rows) > 1 and not any(starts.values()) and (lines.label_refrains(sung, starts, rows, once=once) or strophic):
        starts = {index: label or "verse" for index, label in starts.items()}
    song.lines = lines.split_lines(sung, starts, phrases)
    if not phrases:
        song.guessed.add("lines")


def _track(part: Part, visits: Sequence[Visit], taken: set[tuple[int, WrittenNote]], is_lead: bool) -> Track:
    """Gather a part's notes that are not in the melody. In the lead part, other verses' rhythms are left out."""
    notes: list[Note] = []
    tied: dict[tuple[int, int], dict[str, int]] = {}
    for visit in visits:
        for note in sorted(part.bars[visit.bar], key=lambda note: note.onset):
            onset = visit.onset + note.onset
            if note.pitch is None or note.cue or (onset, note) in taken or not note.sounds(visit.time):
                continue
            if is_lead and note.lyrics and visit.row not in note.lyrics:
                continue
            waiting = tied.get((note.pitch, onset)) if note.tie_stop else None
            if waiting:
                index = waiting.pop(note.voice if note.voice in waiting else next(iter(waiting)))
                notes[index] = replace(notes[index], duration=notes[index].duration + note.duration)
            else:
                index = len(notes)
                notes.append(Note(onset, note.duration, note.pitch, note.velocity))
            if note.tie_start:
                tied.setdefault((note.pitch, onset + note.duration), {})[note.voice] = index
    notes.sort(key=lambda note: (note.onset, note.pitch, note.duration))
    return Track(notes, part.name, part.program, part.drums, part.vocal)


def _set_changes(song: Song, score: Score, lead: Part, order: list[int], onsets: list[int]) -> None:
    chords = changes([measure.chords for measure in score.measures], order, onsets)
    song.chords = [Chord(symbol, tick) for tick, symbol in chords.items()]
    for tick, bpm in changes([measure.tempos for measure in score.measures], order, onsets).items():
        if not song.tempos or song.tempos[-1].bpm != bpm:
            song.tempos.append(Tempo(bpm, tick if tick > onsets[0] else 0))
    for tick, key in changes(lead.keys, order, onsets).items():
        if not song.keys or song.keys[-1].name != key.name:
            song.keys.append(replace(key, onset=tick if tick > onsets[0] else 0))
    if song.keys and not score.mode_known:
        song.guessed.add("mode")
