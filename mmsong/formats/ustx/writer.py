"""A song to an OpenUtau project."""

import logging
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.ustx import spelling
from mmsong.formats.ustx.project import RESOLUTION, Fields, dump, load, rows, string
from mmsong.formats.ustx.reader import UNTITLED, Where, read
from mmsong.song import Note, Song, Source, Tempo

logger = logging.getLogger(__name__)

_ARTICULATION = RESOLUTION // 4 - 1
"""The longest gap inside a word that is closed: anything under a sixteenth."""


def write(song: Song) -> bytes:
    """Return the project that the song came from with its new words, if the music is unchanged; else a new one."""
    if not song.has_melody:
        raise MmsongError("there is no melody on the words to sing. Write .txt or .json, or run `mmsong melody`.")
    if song.source and song.source.format == "ustx":
        before = read(song.source.data, song.source.where.options)
        if _music(song) == _music(before):
            return _edit(song, before, song.source)
        logger.warning("The music has changed, so the project is written anew, without its singers and curves.")
    return dump(_new_project(_legato(song)))


def _music(song: Song) -> object:
    return song.notes, song.accompaniment, song.meters, song.ticks_per_quarter


def _edit(song: Song, before: Song, source: Source) -> bytes:
    where: Where = source.where
    project = load(decode(source.data, where.options.encoding))
    parts = project["voice_parts"] = [
        {**part, "notes": [*rows(part, "notes")]} for part in rows(project, "voice_parts")
    ]  # Copied, since YAML lets parts share one list.
    old = _by_first_note(spelling.spell(before))
    for first, lyrics in _by_first_note(spelling.spell(song)).items():
        if old.get(first) != lyrics:
            for (part, index), lyric in zip(where.places[first : first + len(lyrics)], lyrics, strict=True):
                parts[part]["notes"][index] = _reworded(parts[part]["notes"][index], lyric)
    opening = parts[where.places[0][0]]
    if string(opening, "comment").startswith(spelling.COMMENT_HEADING):
        opening["comment"] = spelling.comment(song)
    if song.title != before.title:
        project["name"] = song.title or UNTITLED
    if song.tempos != before.tempos:
        project |= _timing(song)
    if song.key and "key" not in song.guessed:
        project["key"] = song.key.fifths * 7 % 12
    return dump(project)


def _by_first_note(runs: list[list[str]]) -> dict[int, list[str]]:
    return dict(zip(accumulate(map(len, runs), initial=0), runs, strict=False))


def _reworded(note: Fields, lyric: str) -> Fields:
    """Give a note another lyric. A phoneme typed over the old word would still be sung, so it is removed."""
    note = {**note, "lyric": lyric}
    if overrides := rows(note, "phoneme_overrides"):
        note["phoneme_overrides"] = [{k: v for k, v in row.items() if k != "phoneme"} for row in overrides]
    return note


def _legato(song: Song) -> Song:
    """Copy the melody at OpenUtau's resolution, closing the small gaps inside words, since `+` needs that."""
    song, scale, end = song.copy(), RESOLUTION / song.ticks_per_quarter, 0
    for syllable in song.syllables:
        for index, note in enumerate(syllable.notes):
            onset = max(end, round(note.onset * scale))
            end = max(onset + 1, round(note.end * scale))
            syllable.notes[index] = Note(onset, end - onset, note.pitch)
    song.meters = [replace(meter, onset=round(meter.onset * scale)) for meter in song.meters]
    song.tempos = [replace(tempo, onset=round(tempo.onset * scale)) for tempo in song.tempos]
    song.ticks_per_quarter, song.accompaniment, stranded = RESOLUTION, [], 0
    for run in list(spelling.runs(song, _ARTICULATION)):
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
