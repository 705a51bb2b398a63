"""POP909's melodies on a grid of sixteenths, with chords and phrase labels (Dai, Zhang and Dannenberg).

A label such as `i4A8B8` gives each phrase a letter and its bars. Capitals are sung, and `X` comes only once.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.beats import QUARTER
from mmsong.corpora.harte import chord_changes
from mmsong.corpora.phrasing import phrased
from mmsong.errors import MmsongError
from mmsong.song import Chord, Key, Line, Meter, Note, Song, Syllable, Tempo

_STEP = QUARTER // 4
_BAR = 4 * QUARTER
_CHORUS_REACH = 1.5
"""Semitones. A phrase next to the chorus whose mean pitch is this near to it is part of it."""


@dataclass(frozen=True, slots=True)
class _Phrase:
    letter: str
    onset: int
    bars: int
    notes: list[Note]


def _read(root: Path, file: Path) -> Iterator[Entry]:
    steps = [tuple(map(int, row.split())) for row in file.read_text("ascii").splitlines() if row.strip()]
    onsets = accumulate((length * _STEP for _, length in steps), initial=0)
    notes = [Note(onset, n * _STEP, pitch) for onset, (pitch, n) in zip(onsets, steps, strict=False) if pitch and n]
    phrases = _phrases(file.with_name("human_label1.txt").read_text("ascii"), notes)
    names = file.with_name("analyzed_key.txt").read_text("ascii").replace(":", "").split()
    keys = _keys([Key.parse(name) for name in names], phrases)
    chords = chord_changes(_chord_labels(file.with_name("finalized_chord.txt")), keys)
    _check_grid(notes, chords)
    song = Song(
        [Line([Syllable(notes=[note]) for note in notes])],
        ticks_per_quarter=QUARTER,
        meters=[Meter()],
        keys=keys,
        tempos=[Tempo(float(file.with_name("tempo.txt").read_text("ascii")))],
        chords=chords,
    )
    yield Entry(file.parent.name, phrased(song, _headers(phrases)))


def _chord_labels(file: Path) -> Iterator[tuple[int, str]]:
    """Read rows of a label, its pitch classes, its root and its beats. A few labels end in a control character."""
    rows = [row.split() for row in re.sub(r"/?\x01", "", file.read_text("latin-1")).splitlines() if row.strip()]
    onsets = accumulate((round(float(row[-1]) * QUARTER) for row in rows), initial=0)
    return zip(onsets, (row[0] for row in rows), strict=False)


def _check_grid(notes: list[Note], chords: list[Chord]) -> None:
    """Refuse a song whose notes and chords do not fall as they would in bars of 4/4. The corpus gives no metre."""
    changes = Counter(chord.onset // QUARTER % 12 for chord in chords)
    in_four, in_three = ([sum(changes[x] for x in range(beat, 12, n)) for beat in range(n)] for n in (4, 3))
    if max(in_three) > in_four[0] + in_four[2]:
        raise MmsongError("it is in three, and its labels count bars of four.")
    if in_four[0] < max(in_four) * 0.9 or in_four[0] + in_four[2] < 0.7 * len(chords):
        raise MmsongError("its chords do not change on its bar lines.")
    places = Counter(note.onset // _STEP % 4 for note in notes)
    if places[0] + places[2] < 0.5 * len(notes) or places[0] < 0.15 * len(notes):
        raise MmsongError("its melody lies off the beat, so its grid is shifted.")


def _phrases(label: str, notes: list[Note]) -> list[_Phrase]:
    """Return the sung phrases."""
    phrases, onset = [], 0
    for letter, bars in re.findall(r"([A-Za-z])(\d+)", label):
        end = onset + int(bars) * _BAR
        if letter.isupper() and (own := [note for note in notes if onset <= note.onset < end]):
            phrases.append(_Phrase(letter, onset, int(bars), own))
        onset = end
    if not phrases or sum(len(phrase.notes) for phrase in phrases) < 0.8 * len(notes):
        raise MmsongError("its phrase labels do not cover its melody.")
    return phrases


def _keys(listed: list[Key], phrases: list[_Phrase]) -> list[Key]:
    """Place the keys, which the corpus lists without times, and add the changes of key that it misses.

    A phrase changes key if another scale holds clearly more of its notes: a listed key's, or the present one's
    transposed.
    """
    keys: list[Key] = []
    for phrase in phrases:
        present = keys[-1] if keys else listed[0]
        costs = {Key.from_tonic(tonic, present.minor): 0.2 for tonic in range(12)}
        costs |= dict.fromkeys(listed, 0.08) | {replace(present, onset=0): 0.0}
        fits = {key: fmean(x.pitch % 12 in key.scale for x in phrase.notes) - cost for key, cost in costs.items()}
        best = max(fits, key=fits.__getitem__)
        if not keys or (best.scale != present.scale and phrase.bars >= 4):
            keys.append(replace(best, onset=phrase.onset if keys else 0))
    return keys


def _headers(phrases: list[_Phrase]) -> list[tuple[int, str]]:
    """Return each section's first tick and label. Phrases of one kind join until they fill eight bars."""
    labels = _labels([phrase for phrase in phrases if phrase.letter != "X"] or phrases)
    headers: list[tuple[int, str]] = []
    for phrase in phrases:
        label = labels.get(phrase.letter)
        if label is None and headers and phrase.bars < 4:
            continue
        if label is None:
            label = "outro" if phrase is phrases[-1] else "bridge" if "chorus" in dict(headers).values() else "verse"
        if not headers or label != headers[-1][1] or phrase.onset - headers[-1][0] >= 8 * _BAR:
            headers.append((phrase.onset, label))
    return headers


def _labels(phrases: list[_Phrase]) -> dict[str, str]:
    """Name each letter by its height, its repeats and its neighbours.

    The chorus is the letter that lies highest and comes most, with a handicap for the one that opens the song. Its
    neighbours at about its height belong to it. Of the rest, one that first comes after a chorus is a bridge, one that
    leads from a verse into the chorus is a pre-chorus, and any other is a verse.
    """
    order = [phrase.letter for phrase in phrases]
    letters = list(dict.fromkeys(order))
    height = {x: fmean(note.pitch for p in phrases if p.letter == x for note in p.notes) for x in letters}
    bars = {x: sum(phrase.bars for phrase in phrases if phrase.letter == x) for x in letters}
    if len(letters) == 1:
        return {letters[0]: "verse"}
    top = max(letters, key=lambda x: height[x] + 8 * bars[x] / sum(bars.values()) - 2 * (x == letters[0]))
    moves = [(a, b) for a, b in pairwise(order) if a != b]
    chorus = {top} | {
        x
        for x in letters[1:]
        if height[x] > height[top] - _CHORUS_REACH and moves.count((x, top)) + moves.count((top, x)) >= 2
    }
    rest = [x for x in letters if x not in chorus] or letters[:1]
    labels = dict.fromkeys(chorus, "chorus") | {rest[0]: "verse"}
    for letter in rest[1:]:
        following = {b for a, b in moves if a == letter}
        if chorus & set(order[order.index(rest[0]) : order.index(letter)]):
            labels[letter] = "bridge"
        else:
            labels[letter] = "prechorus" if following and following <= chorus else "verse"
    return labels


CORPUS = Corpus(
    name="pop909-structure",
    description="POP909's melodies on a grid, with chords and sections, without words",
    url="https://github.com/Dsqvival/hierarchical-structure-analysis",
    commit="3a8d0d096e8dd2f62e38e48500bf0b230eeca585",
    credit="POP909 with phrase labels, Shuqi Dai, Huan Zhang and Roger Dannenberg (2020)",
    licence="MIT",
    copyright="in copyright",
    open=True,
    style="pop",
    files=matching("POP909/*/melody.txt"),
    read=_read,
)
