"""Converts a `Song` to and from plain lists and dictionaries, for `.json` files and prepared data.

Stored songs must keep opening. A key may be added if it has a default; any other change needs a new `FORMAT`.
"""

import json
import logging
import re
from collections.abc import Callable
from functools import cache, partial
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from mmsong.errors import MmsongError
from mmsong.song.song import Chord, Line, Note, Song, Syllable, Tempo, Track
from mmsong.song.theory import Key, Meter

FORMAT = 1

_REQUIRED: dict[type, tuple[str, ...]] = {Song: ("lines",), Line: ("syllables",), Note: ("onset", "duration", "pitch")}
_REQUIRED |= {Meter: ("numerator", "denominator"), Key: ("fifths",), Tempo: ("bpm",), Chord: ("symbol",)}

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
        song: Song = _reader(Song)({key: value for key, value in data.items() if key != "format"}, unknown)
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


def _scalar(kind: type, value: Any, _: set[str]) -> Any:
    if kind is str and type(value) is str and re.search("[\ud800-\udfff]", value):
        raise _wrong(value, "whole characters, not half of a surrogate pair")
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if (type(value) in (int, float) and abs(value) < 1e300) if kind is float else type(value) is kind:
        return value
    raise _wrong(value, {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}[kind])


def _list(build: type, item: _Reader, value: Any, unknown: set[str]) -> Any:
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


def _object(build: type, readers: dict[str, _Reader], value: Any, unknown: set[str]) -> Any:
    if not isinstance(value, dict):
        raise _wrong(value, "an object in { }")
    for key in _REQUIRED.get(build, ()):
        if value.get(key) is None:
            raise _Misfit(f'has no "{key}". Add it.')
    readers, arguments = readers or {_scalar(str, key, unknown): _reader(str) for key in value}, {}
    try:
        for key, each in value.items():
            if key not in readers:
                unknown.add(key)
            elif each is not None:
                arguments[key] = readers[key](each, unknown)
    except _Misfit as misfit:
        misfit.place = f".{key}{misfit.place}"
        raise
    return build(**arguments)


@cache
def _reader(hint: Any) -> _Reader:
    """Build the reader of a type from its annotations. A `dict` maps any names to text."""
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind is UnionType:
        return _reader(inner[0])
    if kind in (list, set, tuple):
        return partial(_list, kind, _reader(inner[0]))
    if kind in (int, float, bool, str):
        return partial(_scalar, kind)
    return partial(_object, kind, {x: _reader(own) for x, own in get_type_hints(kind).items() if x != "source"})
