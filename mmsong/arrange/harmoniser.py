"""Finding chords for a tune."""

from dataclasses import dataclass

import numpy as np

from mmsong.arrange.features import MINOR, ROOTS, STATES, TRIADS, Slots, accompaniment_fit, extract, find_slots
from mmsong.arrange.form import Form, find_form, find_repeats
from mmsong.arrange.model import blend, learnt, posteriors, potentials, viterbi, weights_for
from mmsong.song import Chord, Key, Song
from mmsong.song.chords import spell_chord


@dataclass(frozen=True, slots=True)
class DecodingSettings:
    """How chords are chosen from the model's probabilities.

    The decoder maximises the expected number of right chords, plus `smoothness` times the model's scores for the
    moves, plus `change` for each change of chord at a bar line. Without that reward, the safest guess in doubt is to
    stay on the tonic, far longer than people do. Both were chosen on rockcorpus songs that the fit had left out.
    """

    smoothness: float = 0.02
    change: float = 0.2
    accompaniment: float = 12.0
    """The weight of the song's own accompaniment, which is high enough to overrule the melody."""


SETTINGS = DecodingSettings()


def find_chords(song: Song, settings: DecodingSettings = SETTINGS) -> list[Chord]:
    """Return chords for the song's melody, in its style. They agree with its accompaniment, if it has one."""
    form = find_form(song)
    slots = find_slots(song, form)
    features, shares = extract(song, form, slots), blend(song.style, song.language)
    chords, moves, stay = potentials(weights_for(shares), features)
    steps = moves[features.minor] + stay[:, None, None] * np.eye(STATES)
    heard = accompaniment_fit(song, slots)
    accompanied = heard.any(axis=1).mean() > 0.5 or not form.melody
    sources = np.arange(len(chords)) if accompanied else _slot_sources(form, slots)
    gains = posteriors(_pooled(chords, sources) + settings.accompaniment * heard, steps)
    # The other triad on the same root is half right.
    gains = _pooled(gains + 0.5 * gains[:, (np.arange(STATES) + 12) % STATES], sources)
    bar_line = np.diff(slots.bars, prepend=-1) * (not accompanied)
    rewards = settings.smoothness * steps + settings.change * bar_line[:, None, None] * (ROOTS[:, None] != ROOTS)
    ending = len(chords) if accompanied else _ending(song, form, slots)
    gains[ending:, 12 * features.minor[-1]] += STATES
    sources[ending:] = np.arange(ending, len(sources))
    states = viterbi(gains, rewards)[sources]

    first = 0 if heard[0].any() else int(np.searchsorted(slots.bars, form.opening))
    idiom, found = max(shares, key=shares.__getitem__), list[Chord]()
    for slot in range(first, len(states)):
        symbol = _chord_symbol(states[slot], slots.keys[slot], idiom)
        if not found or found[-1].symbol != symbol:
            found.append(Chord(symbol, slots.edges[slot]))
    return found


def _chord_symbol(state: int, key: Key, idiom: str) -> str:
    """Spell a state, with the seventh that it most often has in the idiom, such as the dominant's in folk songs."""
    quality = learnt()["qualities"][idiom][key.minor].get(str(state), "minor" if MINOR[state] else "major")
    return spell_chord((key.tonic + int(state)) % 12, quality, key)


def _slot_sources(form: Form, slots: Slots) -> np.ndarray:
    """Return the slot whose chord each slot takes: that of the tune's first hearing. An intro takes the opening's."""
    bars = np.array(find_repeats(form))
    intro = np.minimum(form.first + np.arange(form.first) % 4, len(bars) - 1)
    bars[: form.first] = bars[intro] if form.first > 1 else 0
    firsts = np.searchsorted(slots.bars, np.arange(len(bars) + 1))
    source = bars[slots.bars]
    return np.minimum(firsts[source] + np.arange(len(source)) - firsts[slots.bars], firsts[source + 1] - 1)


def _pooled(rows: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Give all the slots with one source the mean of their rows."""
    totals = np.zeros_like(rows)
    np.add.at(totals, sources, rows)
    return np.asarray(totals[sources] / np.bincount(sources)[sources, None])


def _ending(song: Song, form: Form, slots: Slots) -> int:
    """Return the slot from which the tonic must sound: the last note's, if it is in that chord, and else none."""
    last, key = form.melody[-1], slots.keys[-1]
    if not TRIADS[12 * key.minor, (last.pitch - key.tonic) % 12]:
        return len(slots.bars)
    heard = min(last.onset + song.ticks_per_quarter // 2, last.end - 1)
    return int(np.searchsorted(slots.edges, heard, "right")) - 1
