"""A song as the page draws it. Times are in seconds."""

from bisect import bisect_left, bisect_right
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

from lxml import etree

from mmsong import languages
from mmsong.formats import svg, text
from mmsong.formats.tracks import list_tracks
from mmsong.lyrics.tune import singable
from mmsong.metrics.clashes import find_clashes
from mmsong.metrics.views import has_tune
from mmsong.song import Line, Song, pitch_name
from mmsong.song.serial import to_dict
from mmsong.song.validation import check_limit
from mmsong.studio.requests import MAX_LINES

_WRITTEN_LINES = 3
_SIGNS = str.maketrans("#b", "♯♭")


@dataclass(frozen=True)
class _Words:
    """A song, and a `key` that is the same for every tune of its words."""

    key: str
    song: Song = field(compare=False)


@lru_cache(8)
def _text_of(words: _Words) -> str:
    """Return the words as text. This is most of the time of a view, and few edits change the words."""
    return text.write(words.song).decode()


def view(song: Song) -> dict[str, Any]:
    """Return the song itself, to be sent back, with all that the page shows of it but the score."""
    check_limit(len(song.lines), MAX_LINES, "lines")
    clashes = find_clashes(song) if song.has_melody else []
    openers = {id(section[0]) for section in song.sections}

    return {
        "song": to_dict(song),
        "facts": _facts(song),
        "lyric": _lyric(song),
        "hasMelody": song.has_melody,
        "bars": _bars(song),
        "lines": [
            {
                "text": line.text,
                "heading": (line.section or "") if id(line) in openers else None,
                "syllables": _timed(song, line),
                "clashes": [asdict(clash) for clash in clashes if clash.line == number],
            }
            for number, line in enumerate(song.lines, 1)
        ],
    }


def written(song: Song, source: Song) -> list[dict[str, Any]]:
    """Return the last few lines of an unfinished take that its source does not have."""
    new = [(n, line) for n, line in enumerate(song.lines, 1) if line.text and [line] != source.lines[n - 1 : n]]
    return [{"number": n, "text": line.text, "syllables": _timed(song, line)} for n, line in new[-_WRITTEN_LINES:]]


def opened(song: Song) -> dict[str, Any]:
    """Return the view of a file's song, with its `tracks`. Words that are not on its tune are the `looseLyric`."""
    tune = with_tune(song)
    tracks = [asdict(track) for track in list_tracks(song) if track.track and track.role != "drums"]
    return view(tune) | {"tracks": tracks, "looseLyric": "" if tune is song else _lyric(song)}


def with_tune(song: Song) -> Song:
    """Return the song itself, or its wordless tune if the words are not on the notes."""
    return singable(song) if has_tune(song) and not song.has_melody else song


def score(song: Song, width: int) -> bytes:
    """Return the engraving without its style sheet: the page allows none but its own."""
    sheet = svg.engrave(song, width)
    etree.strip_elements(sheet, "{*}style", "{*}desc")
    return bytes(etree.tostring(sheet))


def _timed(song: Song, line: Line) -> list[list[dict[str, float]]]:
    return [
        [{"start": song.seconds(x.onset), "end": song.seconds(x.end), "pitch": x.pitch} for x in syllable.notes]
        for syllable in line.syllables
    ]


def _bars(song: Song) -> list[dict[str, Any]]:
    """Return the start of each bar, and the chords that sound in it."""
    onsets, bars = [chord.onset for chord in song.chords], []
    for bar in song.bars() if song.chords else ():
        own = song.chords[max(0, bisect_right(onsets, bar.onset) - 1) : bisect_left(onsets, bar.onset + bar.duration)]
        bars.append({"start": song.seconds(bar.onset), "chords": " ".join(chord.symbol for chord in own)})
    return bars


def _lyric(song: Song) -> str:
    """Return the words as text. A tune's chords are left out, or every new melody would be held to them."""
    if not song.has_words:
        return ""
    song = replace(song, chords=[], metadata={name: x for name, x in song.metadata.items() if name != "seed"})
    lines = [replace(line, syllables=[replace(x, notes=[]) for x in line.syllables]) for line in song.lines]
    return _text_of(_Words(repr((replace(song, lines=lines, accompaniment=[]), song.has_melody)), song))


def _facts(song: Song) -> list[str]:
    pitches = [note.pitch for note in song.notes]
    facts = [
        song.key and f"{song.key.name.removesuffix('m').translate(_SIGNS)} {'minor' if song.key.minor else 'major'}",
        song.meters and song.meters[0].name,
        song.tempos and f"{song.tempos[0].bpm:.0f} bpm",
        pitches and f"{pitch_name(min(pitches))} to {pitch_name(max(pitches))}".translate(_SIGNS),
        (languages.rules(song.language).name or song.language) if song.has_words else "no words",
        "seed" in song.metadata and f"seed {song.metadata['seed']}",
    ]
    return [str(fact) for fact in facts if fact]
