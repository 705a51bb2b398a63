"""The tracks of the file that a song came from, with the numbers that `track` and `channel` take."""

from dataclasses import dataclass

from mmsong.song import Song, Source, Track


@dataclass(frozen=True, slots=True)
class Listed:
    """A track. `role` is `melody`, `second voice`, `accompaniment` or `drums`.

    A second voice sings lines that the melody's track leaves to it. The numbers count from 1, or are None.
    """

    role: str
    name: str
    notes: int
    track: int | None = None
    channel: int | None = None


def list_tracks(song: Song) -> list[Listed]:
    """List the tracks that have notes. Without a source file, they are the song's own, unnumbered."""
    listers = {"midi": _midi, "kar": _midi, "musicxml": _musicxml, "mxl": _musicxml, "ustx": _ustx}
    if song.source and song.source.format in listers:
        return listers[song.source.format](song.source)
    tracks = [Track(song.notes, vocal=True), *song.accompaniment]
    return [Listed(_role(x.vocal, x.drums), x.name, len(x.notes)) for x in tracks if x.notes]


def _role(melody: bool, drums: bool = False, sings: bool = False) -> str:
    return "melody" if melody else "second voice" if sings else "drums" if drums else "accompaniment"


def _midi(source: Source) -> list[Listed]:
    sung, listed = source.where.parts, []
    for part in source.where.all_parts:
        role = _role(part in sung[:1], part.music.drums, part in sung)
        listed.append(Listed(role, part.music.name, len(part.music.notes), part.track + 1, part.channel + 1))
    return listed


def _musicxml(source: Source) -> list[Listed]:
    from mmsong.formats.musicxml.document import parse_score
    from mmsong.formats.musicxml.parser import read_score
    from mmsong.formats.score.performance import singers_of

    score = read_score(parse_score(source.data, source.where.encoding))
    singers = singers_of(score.parts, source.where.track)
    return [
        Listed(_role(part is singers[0], part.drums, part in singers), part.name, notes, number)
        for number, part in enumerate(score.parts, 1)
        if (notes := sum(note.pitch is not None and not note.tie_stop for bar in part.bars for note in bar))
    ]


def _ustx(source: Source) -> list[Listed]:
    tracks = source.where.tracks.items()
    return [Listed(_role(number == source.where.track), name, notes, number) for number, (name, notes) in tracks]
