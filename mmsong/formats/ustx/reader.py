"""An OpenUtau project to a song."""

from dataclasses import dataclass, replace
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.credits import read_credit_lines
from mmsong.formats.options import ReadOptions
from mmsong.formats.ustx import spelling
from mmsong.formats.ustx.project import RESOLUTION, Fields, load, number, rows, string, whole
from mmsong.song import Key, Line, Meter, Note, Song, Source, Tempo, Track
from mmsong.song.validation import MAX_NOTES, check_limit
from mmsong.song.vocal import top_line

UNTITLED = "New Project"


@dataclass(frozen=True, slots=True)
class Placed:
    """A note in song time, its lyric, and the indices of its part and of its place in that part."""

    note: Note
    lyric: str
    part: int
    index: int


@dataclass(frozen=True, slots=True)
class Where:
    """How a project was read.

    `tracks` has each track's name and count of notes by its number, and `track` is the melody's. `places` has
    each of the melody's notes as (part, index).
    """

    options: ReadOptions
    tracks: dict[int, tuple[str, int]]
    track: int
    places: tuple[tuple[int, int], ...]


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a project. The track with the most words is the melody, and the others are its accompaniment."""
    project = load(decode(data, options.encoding))
    tracks = _tracks(project)
    names = dict(enumerate((string(track, "track_name") for track in rows(project, "tracks")), 1))
    chosen = _choose(tracks, options.track)
    title = string(project, "name").strip()
    song = Song(ticks_per_quarter=whole(project, "resolution", RESOLUTION))
    song.title = None if title in ("", UNTITLED) else title
    song.metadata = read_credit_lines(string(project, "comment").splitlines())
    _read_timing(project, song)
    if tonic := whole(project, "key", 0) % 12:  # Every project starts with 0, so that says nothing.
        song.keys = [Key.from_tonic(tonic)]
        song.guessed.add("mode")
    if options.track is None and len(tracks) > 1:
        song.guessed.add("vocal")
    song.accompaniment = [
        Track([x.note for x in notes if not spelling.is_silent(x.lyric)], names.get(track, ""))
        for track, notes in tracks.items()
        if track != chosen
    ]
    places = {(x.note.onset, x.note.pitch): x for x in reversed(tracks[chosen])}
    top = top_line([x.note for x in tracks[chosen]], 1, {onset for onset, _ in places})
    melody = [replace(places[note.onset, note.pitch], note=note) for note in top]
    comment = string(rows(project, "voice_parts")[melody[0].part], "comment")
    if stated := spelling.from_comment(comment, [(x.note, x.lyric) for x in melody]):
        song.lines, song.language = stated.lines, stated.language
    else:
        melody = [x for x in melody if not spelling.is_silent(x.lyric)]
        if not melody:
            raise MmsongError(f"track {chosen} has only rests and breaths. Choose another with `track=`.")
        song.lines = [Line(spelling.from_lyrics([(x.note, x.lyric) for x in melody], options.language))]
        song.guessed.add("lines")
    sizes = {track: (names.get(track, ""), len(notes)) for track, notes in tracks.items()}
    song.source = Source("ustx", data, Where(options, sizes, chosen, tuple((x.part, x.index) for x in melody)))
    return song


def _tracks(project: Fields) -> dict[int, list[Placed]]:
    """Return the notes of each track that has any, by its number from 1, in order of time and from the top down."""
    tracks: dict[int, list[Placed]] = {}
    count = 0
    for place, part in enumerate(rows(project, "voice_parts")):
        start, track, notes = whole(part, "position", 0), whole(part, "track_no", 0) + 1, rows(part, "notes")
        count += len(notes)
        check_limit(count, MAX_NOTES, "notes")
        for index, row in enumerate(notes):
            note = Note(start + whole(row, "position"), whole(row, "duration"), whole(row, "tone"))
            tracks.setdefault(track, []).append(Placed(note, string(row, "lyric").strip(), place, index))
    return {track: sorted(tracks[track], key=lambda x: (x.note.onset, -x.note.pitch)) for track in sorted(tracks)}


def _choose(tracks: dict[int, list[Placed]], wanted: int | None) -> int:
    if not tracks:
        raise MmsongError("the project has no notes. Add some in OpenUtau.")
    if wanted is None:
        return max(tracks, key=lambda track: (len({x.lyric for x in tracks[track]}), len(tracks[track])))
    if wanted not in tracks:
        raise MmsongError(f"track {wanted} has no notes. Give `track=` one of {', '.join(map(str, tracks))}.")
    return wanted


def _read_timing(project: Fields, song: Song) -> None:
    """Read the tempos and metres. Projects before version 0.6 have one of each, at the top."""
    tempos = {
        max(0, whole(row, "position", 0)): number(row, "bpm", 120) for row in rows(project, "tempos") or [project]
    }
    song.tempos = [Tempo(bpm, onset) for onset, bpm in sorted(tempos.items())]
    meters = {0: Meter()}
    for row in rows(project, "time_signatures") or [project]:
        meter = Meter(whole(row, "beat_per_bar", 4), max(1, whole(row, "beat_unit", 4)))
        meters[max(0, whole(row, "bar_position", 0))] = meter
    song.meters = [meters[0]]
    for before, bar in pairwise(sorted(meters)):
        onset = song.meters[-1].onset + (bar - before) * meters[before].bar_ticks(song.ticks_per_quarter)
        song.meters.append(replace(meters[bar], onset=onset))
