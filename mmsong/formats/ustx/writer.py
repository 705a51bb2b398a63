"""A song to an OpenUtau project."""

import logging
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.credits import credit_lines, read_credit_lines
from mmsong.formats.edits import Edit, NotInPlaceError, difference, edited_or_new, quietly
from mmsong.formats.ustx import spelling
from mmsong.formats.ustx.project import RESOLUTION, Fields, dump, load, rows, string, whole
from mmsong.formats.ustx.reader import UNTITLED, Where, read
from mmsong.song import Note, Song, Source, Tempo

logger = logging.getLogger(__name__)

_ARTICULATION = RESOLUTION // 4 - 1
"""The longest gap inside a word that is closed: anything under a sixteenth."""


def write(song: Song) -> bytes:
    """Write the song's changes into the project that it came from, or else write a new project."""
    if not song.has_melody:
        raise MmsongError("there is no melody on the words to sing. Write .txt or .json, or run `mmsong melody`.")
    source = song.source
    if source is None or source.format != "ustx":
        return dump(_new_project(_legato(_rescaled(song))))
    return edited_or_new(
        lambda: _edit(song, source), lambda: dump(_new_project(_legato(_rescaled(song)))), lambda _: _extras(source)
    )


def _extras(source: Source) -> list[str]:
    """Name what a project has that a new one would lack."""
    project = load(decode(source.data, source.where.options.encoding, notice=False))
    parts = rows(project, "voice_parts")
    found = {
        "singers": any(track.get("singer") for track in rows(project, "tracks")),
        "other tracks": len(source.where.tracks) > 1,
        "audio": bool(rows(project, "wave_parts")),
        "curves": any(rows(part, "curves") for part in parts),
        "tuning of single notes": True,
    }
    return [name for name, there in found.items() if there]


def _edit(song: Song, source: Source) -> bytes:
    where: Where = source.where
    with quietly():
        edit = Edit.of(song, read(source.data, where.options), where.options)
    project = load(decode(source.data, where.options.encoding, notice=False))
    # The notes are copied, since YAML lets parts share one list.
    parts = [{**part, "notes": [{**x} for x in rows(part, "notes")]} for part in rows(project, "voice_parts")]
    project["voice_parts"] = parts
    if semitones := edit.semitones:
        edit = edit.transposed(semitones)
        for note in (note for part in parts for note in part["notes"]):
            note["tone"] = whole(note, "tone") + semitones
    if any(index is not None for index, _ in edit.tracks):
        raise NotInPlaceError("the notes of its other voices have changed")
    if edit.tracks:
        logger.warning("OpenUtau has no instruments, so the added accompaniment is left out. Write it as .wav too.")
    before, retuned = edit.before, {note.onset for note in edit.notes[1]}
    song = _legato(song, [index for index in edit.lines if retuned & {x.onset for x in song.lines[index].notes}])
    places = {
        note: (parts[part], parts[part]["notes"][index])
        for note, (part, index) in zip(before.notes, where.places, strict=True)
    }
    opening = parts[where.places[0][0]]
    removed, added = difference(before.notes, song.notes)
    _change_notes(parts, where.track - 1, places, removed, added)
    old = {tuple(run) for run in _timed_runs(before)}
    for run in (run for run in _timed_runs(song) if tuple(run) not in old):
        for note, lyric in run:
            _reword(places[note][1], lyric)
    if string(opening, "comment").startswith(spelling.COMMENT_HEADING):
        opening["comment"] = spelling.comment(song)
    if song.title != before.title:
        project["name"] = song.title or UNTITLED
    if credits := {name: text for name, text in edit.metadata.items() if credit_lines({name: "?"})}:
        kept = [x for x in string(project, "comment").splitlines() if read_credit_lines([x]).keys().isdisjoint(credits)]
        project["comment"] = "\n".join(kept + credit_lines(credits))
    if (song.tempos, song.meters) != (before.tempos, before.meters):
        project |= _timing(song)
    if song.key and edit.keys_changed:
        project["key"] = song.key.fifths * 7 % 12
    return dump(project)


def _change_notes(
    parts: list[Fields], track: int, places: dict[Note, tuple[Fields, Fields]], removed: list[Note], added: list[Note]
) -> None:
    """Remove and add notes of a track, and keep `places` up to date. One that stays at its onset keeps its settings."""
    gone = {note.onset: places[note] for note in removed}
    own = [part for part in parts if whole(part, "track_no", 0) == track]
    for note in added:
        if note.onset in gone:
            part, row = gone.pop(note.onset)
            row |= {"duration": note.duration, "tone": note.pitch}
        else:
            if not any(whole(part, "position", 0) <= note.onset for part in own):
                own.append({"name": "Melody", "comment": "", "track_no": track, "position": note.onset, "notes": []})
                parts.append(own[-1])
            part = max((x for x in own if whole(x, "position", 0) <= note.onset), key=lambda x: whole(x, "position", 0))
            row = _note(replace(note, onset=note.onset - whole(part, "position", 0)), "")
            part["notes"].append(row)
        start, end = whole(row, "position"), whole(row, "position") + note.duration
        rests = [x for x in part["notes"] if spelling.is_silent(string(x, "lyric")) and x is not row]
        covered = {
            id(x) for x in rests if whole(x, "position") < end and start < whole(x, "position") + whole(x, "duration")
        }
        part["notes"] = sorted((x for x in part["notes"] if id(x) not in covered), key=lambda x: whole(x, "position"))
        if end > whole(part, "duration", 0):
            part["duration"] = end
        places[note] = part, row
    for part, row in gone.values():
        part["notes"] = [other for other in part["notes"] if other is not row]


def _timed_runs(song: Song) -> list[list[tuple[Note, str]]]:
    notes = iter(song.notes)
    return [[(next(notes), lyric) for lyric in run] for run in spelling.spell(song)]


def _reword(note: Fields, lyric: str) -> None:
    """Give a note another lyric. A phoneme typed over the old word would still be sung, so it is removed."""
    if note.get("lyric") != lyric and (overrides := rows(note, "phoneme_overrides")):
        note["phoneme_overrides"] = [{k: v for k, v in row.items() if k != "phoneme"} for row in overrides]
    note["lyric"] = lyric


def _rescaled(song: Song) -> Song:
    """Copy the melody at OpenUtau's resolution."""
    song, scale, end = song.copy(), RESOLUTION / song.ticks_per_quarter, 0
    for syllable in song.syllables:
        for index, note in enumerate(syllable.notes):
            onset = max(end, round(note.onset * scale))
            end = max(onset + 1, round(note.end * scale))
            syllable.notes[index] = Note(onset, end - onset, note.pitch)
    song.meters = [replace(meter, onset=round(meter.onset * scale)) for meter in song.meters]
    song.tempos = [replace(tempo, onset=round(tempo.onset * scale)) for tempo in song.tempos]
    song.ticks_per_quarter, song.accompaniment = RESOLUTION, []
    return song


def _legato(song: Song, lines: Collection[int] | None = None) -> Song:
    """Copy a song with the small gaps inside words closed, since `+` needs that. `lines` limits it to some indices."""
    song, stranded = song.copy(), 0
    chosen = replace(song, lines=[line for index, line in enumerate(song.lines) if lines is None or index in lines])
    for run in list(spelling.runs(chosen, _ARTICULATION)):
        places = [(syllable.notes, index) for syllable in run for index in range(len(syllable.notes))]
        for (notes, index), (following, place) in pairwise(places):
            if following[place].onset - notes[index].end <= _ARTICULATION:
                notes[index] = replace(notes[index], duration=following[place].onset - notes[index].onset)
            else:
                stranded += 1
    if stranded:
        logger.warning("OpenUtau cannot hold a syllable over a rest. Give those +~ notes (%d) a vowel there.", stranded)
    return song


def _new_project(song: Song) -> Fields:
    lyrics = (lyric for run in spelling.spell(song) for lyric in run)
    part = {
        "name": "Melody",
        "comment": spelling.comment(song),
        "track_no": 0,
        "position": 0,
        "duration": song.end + RESOLUTION,
        "notes": [_note(note, lyric) for note, lyric in zip(song.notes, lyrics, strict=True)],
    }
    return {
        "name": song.title or UNTITLED,
        "comment": "\n".join(credit_lines(song.metadata)),
        "ustx_version": "0.6",
        "resolution": RESOLUTION,
        "key": song.key.fifths * 7 % 12 if song.key else 0,
        **_timing(song),
        "tracks": [{"phonemizer": "OpenUtau.Core.DefaultPhonemizer", "track_name": "Melody"}],
        "voice_parts": [part],
        "wave_parts": [],
    }


def _note(note: Note, lyric: str) -> Fields:
    """Make a note with OpenUtau's own defaults. OpenUtau cannot load a note that has no pitch points."""
    return {
        "position": note.onset,
        "duration": note.duration,
        "tone": note.pitch,
        "lyric": lyric,
        "pitch": {"data": [{"x": x, "y": 0, "shape": "io"} for x in (-40, 40)], "snap_first": True},
        "vibrato": {"length": 0, "period": 175, "depth": 25, "in": 10, "out": 10, "shift": 0, "drift": 0},
        "phoneme_expressions": [],
        "phoneme_overrides": [],
    }


def _timing(song: Song) -> Fields:
    """Write the tempos and metres. Metres change by bar number, so a cut bar gets a metre of its own."""
    tempos = {tempo.onset: tempo.bpm for tempo in (Tempo(120), *song.tempos)}
    signatures: list[Fields] = []
    last = None
    for position, bar in enumerate(song.bars()):
        meter = bar.meter.numerator, bar.meter.denominator
        if bar.duration != bar.meter.bar_ticks(song.ticks_per_quarter):
            length = Fraction(max(1, round(8 * bar.duration / song.ticks_per_quarter)), 32)
            unit = max(length.denominator, meter[1])
            meter = int(length * unit), unit
        if meter != last:
            signatures.append({"bar_position": position, "beat_per_bar": meter[0], "beat_unit": meter[1]})
        last = meter
    return {
        "bpm": tempos[0],
        "beat_per_bar": signatures[0]["beat_per_bar"],
        "beat_unit": signatures[0]["beat_unit"],
        "time_signatures": signatures,
        "tempos": [{"position": onset, "bpm": bpm} for onset, bpm in tempos.items()],
    }
