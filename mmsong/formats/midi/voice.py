"""Choosing the notes that a file's words are sung to."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import groupby

from mmsong.formats.midi.alignment import Fit, fit, nearest, pair
from mmsong.formats.midi.dialects import Sung, by_line
from mmsong.formats.midi.parts import Part
from mmsong.song import Note
from mmsong.song.vocal import top_line, vocal_scores

_LEAST_SCORE = 0.55
_LEAST_COVER = 0.5
_LEAST_PAIRED = 0.75
_SURE = 0.8
_LOOSE_SCORE, _LOOSE_PAIRED = 0.5, 0.85
_TIE = 0.03


@dataclass(slots=True)
class Voice:
    """A melody, the parts that it comes from (the main one first), and the ticks from a lyric to its note.

    `stated` says that the words are in the main part's own track.
    """

    parts: list[Part]
    melody: list[Note]
    lag: int
    stated: bool


def likeliest(candidates: list[Part], quarter: int) -> Part:
    """Return the part that is most like a vocal line, from the music alone."""
    if len(candidates) == 1:
        return candidates[0]
    scores = vocal_scores([part.music for part in candidates], quarter)
    return candidates[scores.index(max(scores))]


def match(sung: list[Sung], candidates: list[Part], quarter: int, track: int) -> Voice | None:
    """Find the notes for the words in `track`. Return None if over a quarter of the words get no note."""
    ticks = sorted({tick for item in sung for tick in (item.tick, *item.later, *item.holds)})
    exact = set(ticks)
    melodies = [top_line(part.music.notes, quarter, exact) for part in candidates]
    fits = [fit(ticks, _onsets(melody), quarter) for melody in melodies]
    own = [index for index, part in enumerate(candidates) if part.track == track]
    stated = len(own) == 1 and max(fits[own[0]].hit, fits[own[0]].cover) >= _SURE
    best = own[0] if stated else _best(candidates, fits, quarter)
    if best is None:
        return _loose_match(sung, candidates, melodies, quarter)
    voice = Voice([candidates[best]], melodies[best], fits[best].lag, stated)
    others = [(part, melodies[index]) for index, part in enumerate(candidates) if index != best]
    _borrow(voice, by_line(sung) if sung[0].opens else [[item] for item in sung], others, quarter)
    notes = pair([item.tick + voice.lag for item in sung], _onsets(voice.melody), quarter)
    return (
        voice
        if notes.count(None) <= (1 - _LEAST_PAIRED) * len(sung)
        else _loose_match(sung, candidates, melodies, quarter)
    )


def _loose_match(sung: list[Sung], candidates: list[Part], melodies: list[list[Note]], quarter: int) -> Voice | None:
    """Match words that were tapped in loosely, or up to a beat early, if the music alone points to the same part."""
    if not candidates:
        return None
    ticks, lags = sorted({item.tick for item in sung}), range(-quarter // 4, quarter + 1, max(1, quarter // 8))
    fits = [
        max((fit(ticks, onsets, quarter, lag) for lag in lags), key=lambda x: x.score)
        for onsets in map(_onsets, melodies)
    ]
    best = candidates.index(likeliest(candidates, quarter))
    if fits[best].score < max(_LOOSE_SCORE, *(found.score - _TIE for found in fits)):
        return None
    notes = pair([item.tick + fits[best].lag for item in sung], _onsets(melodies[best]), quarter)
    paired = 1 - notes.count(None) / len(sung)
    return Voice([candidates[best]], melodies[best], fits[best].lag, False) if paired >= _LOOSE_PAIRED else None


def _best(candidates: list[Part], fits: list[Fit], quarter: int) -> int | None:
    """Choose the part whose onsets match the lyrics. Of several that match alike, take the most voice-like.

    A busy accompaniment has a note near any lyric. So the match must be close, and if most of the part's
    notes have no lyric, the music alone must point to it too.
    """
    if len(candidates) < 2:
        return 0 if candidates else None
    top = max(found.score for found in fits)
    if top < _LEAST_SCORE:
        return None
    part = likeliest([part for part, found in zip(candidates, fits, strict=True) if found.score >= top - _TIE], quarter)
    best = candidates.index(part)
    return best if fits[best].cover >= _LEAST_COVER or likeliest(candidates, quarter) is part else None


def _onsets(notes: list[Note]) -> list[int]:
    return [note.onset for note in notes]


def _between(notes: list[Note], start: int, stop: int) -> list[Note]:
    return notes[bisect_left(notes, start, key=lambda n: n.onset) : bisect_left(notes, stop, key=lambda n: n.onset)]


def _borrow(voice: Voice, lines: list[list[Sung]], others: list[tuple[Part, list[Note]]], quarter: int) -> None:
    """Add another part's notes for whole lines during which the voice rests, as in a duet."""
    onsets = _onsets(voice.melody)

    def rests(ticks: list[int]) -> bool:
        return sum(abs(onsets[nearest(onsets, tick)] - tick) <= quarter / 4 for tick in ticks) <= len(ticks) / 4

    borrowed: list[Note] = []
    for silent, run in groupby(([item.tick + voice.lag for item in line] for line in lines), rests):
        ticks = [tick for line in run for tick in line]
        if not silent or not others or len(ticks) < 3:
            continue
        start, stop = ticks[0] - quarter // 4, ticks[-1] + quarter // 4 + 1
        offers = [(part, _between(melody, start, stop)) for part, melody in others]
        part, notes = max(offers, key=lambda offer: fit(ticks, _onsets(offer[1]), quarter, 0).score)
        if fit(ticks, _onsets(notes), quarter, 0).score >= _SURE:
            borrowed += notes
            voice.parts += [part] * all(part is not known for known in voice.parts)
    voice.melody = top_line(voice.melody + borrowed, quarter, set(_onsets(voice.melody + borrowed)))
