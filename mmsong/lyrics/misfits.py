"""Decides which lines of a draft are reworded.

Words that melismas and divided notes can carry are the songwriter's, and stay. The exception is a draft that both keeps
missing its phrases and reads as broken: small edits make many of its lines far likelier. Any one line proves little,
since good lyrics are often unlikely, so the evidence is added up over the draft.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mmsong import languages
from mmsong.metrics.clashes import find_clashes
from mmsong.song import Line, Song
from mmsong.song.underlay import lay, room
from mmsong.song.underlay_model import Features, syllable_features

SURELY_ROUGH, PLAINLY_ROUGH = 7.0, 20.0
"""The `Placer.roughness`, in nats, that a song's own words hardly ever pass, and that they do not pass even if a fifth
of their lines end in a long run of notes."""
PLAINLY_BROKEN = 6.0
"""The most nats that one line's gain counts for."""
_USUAL_GAIN, _BROKEN, _DOUBT = 1.2, 2.5, 0.2
"""A draft reads as broken if its lines' gains, each less the first figure, add up to the second. The third is added for
each nat that it lacks to be plainly rough. They were tuned on validation songs."""
_REVIEWED = 12
"""The most lines that are searched to tell that."""
_FEWEST_LINES = 4
"""Fewer lines cannot show that they were written for the tune."""
_MORE_MELISMAS = 2
"""The syllables by which a sound line may fall short of its `room`, in a draft that was not written for the tune."""
_DIVIDED_NOTE, _NEW_MELISMA, _CLASH = 1.5, 2.0, 1.0
"""The costs, in nats, by which new wordings of a line are ranked on its notes. They were set by judgement."""


class Place(NamedTuple):
    """A line of the tune, the draft's line for it or None, and the number of syllables that its notes suggest."""

    tune: Line
    words: Line | None
    expected: float


@dataclass(frozen=True)
class Misfit:
    """A line of words for the notes `tune` of `song`, after the lines `before`.

    The notes can carry `counts` syllables, and suggest `expected`. `following` is the draft's next line.
    """

    song: Song
    before: Sequence[Line]
    line: Line
    tune: Line
    counts: range
    expected: float
    following: str = ""

    @property
    def forced(self) -> bool:
        """Whether the line must change. If not, it should change only if that also mends its sense."""
        return len(self.line.syllables) not in self.counts

    def wants(self, gain: int) -> bool:
        """Tell whether gaining some syllables means fewer melismas, or losing some is nearer to what is expected."""
        size = len(self.line.syllables)
        return size < max(len(self.tune.syllables), self.expected) if gain > 0 else gain < 0 and size > self.expected

    def cost(self, words: Line) -> float:
        """Return the cost of a wording, for its clashes and for the notes that it divides or joins."""
        if (line := laid(self.song, self.tune, words)) is None:
            return float("inf")
        divided, joined = len(line.notes) - len(self.tune.notes), len(self.tune.syllables) - len(line.syllables)
        clashes = find_clashes(replace(self.song, lines=[line]))
        return _DIVIDED_NOTE * divided + _NEW_MELISMA * max(0, joined) + _CLASH * len(clashes)


class Rewording(NamedTuple):
    """The best wording of a misfit, which may be its own, and the nats by which changing the line mends its sense.

    The gain is negative if the line had to change, and now reads as broken.
    """

    line: Line
    gain: float = 0.0


Repair = Callable[[Misfit], Rewording | None]
"""Returns a wording that fits, or None if it finds none."""


def choose_words(song: Song, places: Sequence[Place], roughness: float, repair: Repair, *, divide: bool) -> list[Line]:
    """Return the words for each place: the draft's, a rewording of them or, where it has none, the tune's own."""
    rows = [place.words for place in places if place.words]
    misfits = _misfits(song, places, divide=divide)
    offers = _review(song, places, repair) if roughness > SURELY_ROUGH else {}
    evidence = sum(min(max(0, offer.gain), PLAINLY_BROKEN) - _USUAL_GAIN for offer in offers.values())
    broken = evidence > _BROKEN + _DOUBT * max(0, PLAINLY_ROUGH - roughness)
    melismas_meant = roughness <= PLAINLY_ROUGH and len(rows) >= _FEWEST_LINES
    chosen = list[Line]()
    for index, place in enumerate(places):
        words = place.words or place.tune
        if misfit := misfits.get(index):
            size, counts = len(words.syllables), misfit.counts
            if broken or size > counts[-1] or (size < counts.start - _MORE_MELISMAS and not melismas_meant):
                offer = offers.get(words.text)  # A chorus returns with the same words, if they fit again.
                if not offer or len(offer.line.syllables) not in counts:
                    offer = offers[words.text] = repair(replace(misfit, before=[*chosen])) or Rewording(words)
                divisible = divide and size in room(song, place.tune.notes, most_divided=size)
                words = words if offer.gain < 0 and divisible and not broken else offer.line
        chosen.append(words)
    return chosen


def features(words: Line, language: str | None) -> Features:
    """Return the `syllable_features` of a line, with its stresses, tones and word classes."""
    return syllable_features(words, languages.rules(language).analyse(words.syllables), language)


def laid(song: Song, tune: Line, words: Line) -> Line | None:
    """Put words on a line's notes, or return None if the notes cannot be divided far enough."""
    groups = lay(song, tuple(tuple(x.notes) for x in tune.syllables), features(words, song.language))
    if len(groups) < len(words.syllables):
        return None
    return Line([replace(x, notes=[*notes]) for x, notes in zip(words.syllables, groups, strict=True)])


def _misfits(song: Song, places: Sequence[Place], *, divide: bool) -> dict[int, Misfit]:
    """Describe, by its place's index, each line that has more or fewer syllables than its tune."""
    misfits, following = {}, ""
    for index, (tune, words, expected) in reversed(list(enumerate(places))):
        if words and len(words.syllables) != len(tune.syllables):
            counts = room(song, tune.notes, divide=divide)
            misfits[index] = Misfit(song, [], words, tune, counts, min(max(expected, counts[0]), counts[-1]), following)
        following = words.text if words else following
    return misfits


def _review(song: Song, places: Sequence[Place], repair: Repair) -> dict[str, Rewording]:
    """Try to mend the first few lines that melismas or divided notes could carry. Return the results by their texts."""
    misfits, offers, before = _misfits(song, places, divide=True), dict[str, Rewording](), list[Line]()
    for index, place in enumerate(places):
        words, misfit = place.words or place.tune, misfits.get(index)
        size = len(words.syllables)
        if misfit and size <= misfit.counts[-1] and words.text not in offers and len(offers) < _REVIEWED:
            counts = range(min(size, misfit.counts.start), misfit.counts.stop)
            offers[words.text] = repair(replace(misfit, before=[*before], counts=counts)) or Rewording(words)
        before.append(offers[words.text].line if words.text in offers else words)
    return offers
