"""A song as the page draws it. Times are in seconds."""

from dataclasses import asdict
from typing import Any

from lxml import etree

from mmsong import languages
from mmsong.formats import svg, text
from mmsong.formats.tracks import list_tracks
from mmsong.metrics.clashes import find_clashes
from mmsong.metrics.views import has_tune
from mmsong.song import Note, Song, pitch_name
from mmsong.song.serial import to_dict
from mmsong.song.validation import check_limit
from mmsong.studio.requests import MAX_LINES

_SIGNS = str.maketrans("#b", "♯♭")


def view(song: Song) -> dict[str, Any]:
    """The song itself, to be sent back, with all that the page shows of it but the score."""
    check_limit(len(song.lines), MAX_LINES, "lines")
    clashes = find_clashes(song) if song.has_melody else []
    openers = {id(section[0]) for section in song.sections}

    def timed(note: Note) -> dict[str, float]:
        return {"start": song.seconds(note.onset), "end": song.seconds(note.end), "pitch": note.pitch}

    return {
        "song": to_dict(song),
        "facts": _facts(song),
        "lyric": text.write(song).decode() if song.has_words else "",
        "hasMelody": song.has_melody,
        "hasTune": has_tune(song),
        "tracks": [asdict(track) for track in list_tracks(song) if track.track and track.role != "drums"],
        "lines": [
            {
                "text": line.text,
                "heading": (line.section or "") if id(line) in openers else None,
                "syllables": [[timed(note) for note in syllable.notes] for syllable in line.syllables],
                "clashes": [asdict(clash) for clash in clashes if clash.line == number],
            }
            for number, line in enumerate(song.lines, 1)
        ],
    }


def score(song: Song, width: int) -> bytes:
    """The engraving without its style sheet: the page allows none but its own."""
    sheet = svg.engrave(song, width)
    etree.strip_elements(sheet, "{*}style", "{*}desc")
    return bytes(etree.tostring(sheet))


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
