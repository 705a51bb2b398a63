"""Converts a `Song` to and from plain lists and dictionaries, for `.json` files and prepared data.

Stored songs must keep opening. A key may be added if it has a default; any other change needs a new `FORMAT`.
"""

import json
import logging
from collections.abc import Callable
from typing import Any

from mmsong.errors import MmsongError
from mmsong.song.song import Chord, Line, Note, Song, Syllable, Tempo, Track
from mmsong.song.theory import Key, Meter

FORMAT = 1

_logger = logging.getLogger(__name__)


def to_dict(song: Song) -> dict[str, Any]:
    """Describe everything in a song but its `source`. The rarer keys are left out while they have their default."""
    return {
        "format": FORMAT,
        **_unless(None, title=song.title),
        "language": song.language,
        **_unless(None, emotion=song.emotion, style=song.style),
        "ticks_per_quarter": song.ticks_per_quarter,
        "meters": [{"onset": x.onset, "numerator": x.numerator, "denominator": x.denominator} for x in song.meters],
        "keys": [{"onset": x.onset, "fifths": x.fifths, "minor": x.minor} for x in song.keys],
        "tempos": [{"onset": x.onset, "bpm": x.bpm} for x in song.tempos],
        **_unless(0, program=song.program),
        **_unless({}, metadata=dict(song.metadata)),
        **_unless([], guessed=sorted(song.guessed)),
        "lines": [_line(line) for line in song.lines],
        **_unless([], chords=[{"onset": x.onset, "symbol": x.symbol} for x in song.chords]),
        **_unless([], accompaniment=[_track(track) for track in song.accompaniment]),
    }


def _unless(default: object, **values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value != default}


def _line(line: Line) -> dict[str, Any]:
    rare = _unless(False, section_start=line.section_start) | _unless([], lead_in=[*line.lead_in])
    return {"section": line.section, **rare, "syllables": [_syllable(syllable) for syllable in line.syllables]}


def _syllable(x: Syllable) -> dict[str, Any]:
    rare = (
        _unless(None, reading=x.reading) | _unless([], chords=[*x.chords]) | _unless(False, space_after=x.space_after)
    )
    return {"text": x.text, "word_end": x.word_end, **rare, "notes": _notes(x.notes)}


def _track(track: Track) -> dict[str, Any]:
    flags = _unless(False, drums=track.drums, vocal=track.vocal)
    return {"name": track.name, "program": track.program, **flags, "notes": _notes(track.notes)}


def _notes(notes: list[Note]) -> list[dict[str, object]]:
    return [
        {"onset": x.onset, "duration": x.duration, "pitch": x.pitch, **_unless(80, velocity=x.velocity)} for x in notes
    ]


def from_dict(data: object) -> Song:
    """Build the song that `to_dict` described. Types are checked here, and the music by `validate`.

    An unknown key is ignored with one warning, so that this release can open a later one's files.
    """
    if not isinstance(data, dict) or "format" not in data:
        raise MmsongError('this is not a song in mmsong\'s JSON format, which begins {"format": 1, ...}.')
    version = data["format"]
    if isinstance(version, bool) or not isinstance(version, int | float) or not version >= 1:
        raise MmsongError(f"format is {_show(version)}; it must be {FORMAT}.")
    if version > FORMAT:
        raise MmsongError(f"it is in format {version}, and this mmsong reads format {FORMAT}. Upgrade mmsong.")
    unknown: set[str] = set()
    try:
        song: Song = _SONG({key: value for key, value in data.items() if key != "format"}, unknown)
    except _Misfit as misfit:
        raise MmsongError(f"{misfit.place.lstrip('.') or 'the song'} {misfit}") from None
    if unknown:
        _logger.warning("Ignored keys that a song does not have: %s.", ", ".join(map(_show, sorted(unknown))))
    return song


_Reader = Callable[[Any, set[str]], Any]
"""Turns a JSON value into part of a song, and adds the keys that it does not know to the set."""


class _Misfit(Exception):
    """A value of the wrong type. Each enclosing container prefixes its key or index to `place`."""

    place = ""


def _show(value: object) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False, default=repr).encode(errors="backslashreplace").decode()
    return text if len(text) <= 40 else f"{text[:40]}..."


def _wrong(value: object, wanted: str) -> _Misfit:
    return _Misfit(f"is {_show(value)}; it must be {wanted}.")


def _integer(value: Any, _: set[str]) -> int:
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise _wrong(value, "a whole number")


def _number(value: Any, _: set[str]) -> float:
    if type(value) in (int, float) and abs(value) < 1e300:
        return value
    raise _wrong(value, "a number")


def _flag(value: Any, _: set[str]) -> bool:
    if isinstance(value, bool):
        return value
    raise _wrong(value, "true or false")


def _text(value: Any, _: set[str]) -> str:
    if not isinstance(value, str):
        raise _wrong(value, "text in quotes")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise _wrong(value, "whole characters, not half of a surrogate pair") from None
    return value


def _texts_by_name(value: Any, unknown: set[str]) -> dict[str, str]:
    if not isinstance(value, dict):
        raise _wrong(value, "an object in { }")
    return _object(dict, **{_text(name, unknown): _text for name in value})(value, unknown)


def _list(item: _Reader, build: Callable[[list[Any]], Any] = list) -> _Reader:
    def read(value: Any, unknown: set[str]) -> Any:
        if not isinstance(value, list):
            raise _wrong(value, "a list in [ ]")
        items: list[Any] = []
        try:
            for each in value:
                items.append(item(each, unknown))
        except _Misfit as misfit:
            misfit.place = f"[{len(items)}]{misfit.place}"
            raise
        return build(items)

    return read


def _object(build: Callable[..., Any], required: tuple[str, ...] = (), /, **fields: _Reader) -> _Reader:
    def read(value: Any, unknown: set[str]) -> Any:
        if not isinstance(value, dict):
            raise _wrong(value, "an object in { }")
        for key in required:
            if value.get(key) is None:
                raise _Misfit(f'has no "{key}". Add it.')
        arguments = {}
        try:
            for key, each in value.items():
                if key not in fields:
                    unknown.add(key)
                elif each is not None:
                    arguments[key] = fields[key](each, unknown)
        except _Misfit as misfit:
            misfit.place = f".{key}{misfit.place}"
            raise
        return build(**arguments)

    return read


_NOTES = _list(
    _object(Note, ("onset", "duration", "pitch"), onset=_integer, duration=_integer, pitch=_integer, velocity=_integer)
)
_SYMBOLS = _list(_text, tuple)
_SYLLABLE = _object(
    Syllable, text=_text, word_end=_flag, notes=_NOTES, reading=_text, chords=_SYMBOLS, space_after=_flag
)
_METER = _object(Meter, ("numerator", "denominator"), onset=_integer, numerator=_integer, denominator=_integer)
_SONG = _object(
    Song,
    ("lines",),
    lines=_list(
        _object(Line, ("syllables",), syllables=_list(_SYLLABLE), section=_text, section_start=_flag, lead_in=_SYMBOLS)
    ),
    language=_text,
    ticks_per_quarter=_integer,
    meters=_list(_METER),
    keys=_list(_object(Key, ("fifths",), onset=_integer, fifths=_integer, minor=_flag)),
    tempos=_list(_object(Tempo, ("bpm",), onset=_integer, bpm=_number)),
    chords=_list(_object(Chord, ("symbol",), onset=_integer, symbol=_text)),
    accompaniment=_list(_object(Track, notes=_NOTES, name=_text, program=_integer, drums=_flag, vocal=_flag)),
    program=_integer,
    title=_text,
    emotion=_text,
    style=_text,
    metadata=_texts_by_name,
    guessed=_list(_text, set),
)
