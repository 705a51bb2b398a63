"""Puts a songwriter's own words on their tune, and changes a line's words only if its notes cannot carry them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.summary import escape_controls
from mmsong.lyrics.tune import singable
from mmsong.metrics.clashes import find_clashes
from mmsong.song import Line, Song, Syllable
from mmsong.song.labels import wording
from mmsong.song.placement import Placer
from mmsong.song.underlay import lay, room
from mmsong.song.underlay_model import Features, syllable_features

logger = logging.getLogger(__name__)

MAX_NOTES, MAX_LINE_SYLLABLES = 5000, 60
_MAX_SYLLABLES_A_NOTE = 1.7
"""A draft with more is taken for the words of more verses than the tune has."""
_ROUGH, _SURELY_ROUGH = 4.0, 7.0
"""The evidence, in nats, above which a draft counts as rough, and not as written to this tune's syllable counts."""
_FEWEST_LINES = 4
"""Fewer lines cannot show that they were written for the tune."""
_NO_SURPLUS = 1000.0
_DIVIDED_NOTE, _NEW_MELISMA, _CLASH = 1.5, 2.0, 1.0
"""The costs, in nats, by which new wordings of a line are ranked on its notes. They were set by judgement."""


@dataclass(frozen=True)
class Misfit:
    """A line of words for the notes `tune` of `song`, after the lines `before`.

    The notes can carry `counts` syllables, and suggest `expected`. `following` is the draft's next line. `doubt` is the
    evidence, in nats, that is lacking for the draft to be surely rough.
    """

    song: Song
    before: Sequence[Line]
    line: Line
    tune: Line
    counts: range
    expected: float
    following: str = ""
    doubt: float = 0.0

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
        if (line := _laid(self.song, self.tune, words)) is None:
            return float("inf")
        divided, joined = len(line.notes) - len(self.tune.notes), len(self.tune.syllables) - len(line.syllables)
        clashes = find_clashes(replace(self.song, lines=[line]))
        return _DIVIDED_NOTE * divided + _NEW_MELISMA * max(0, joined) + _CLASH * len(clashes)


Repair = Callable[[Misfit], Line | None]
"""Returns a new wording that fits, or None if it finds none that it should."""


@dataclass(frozen=True)
class Change:
    """What fitting did to a line of the song, counted from 1. `divided` counts the notes that it gained."""

    line: int
    before: str
    after: str
    divided: int

    def __str__(self) -> str:
        parts = [f"“{self.before}” became “{self.after}”"] * (self.before != self.after)
        parts += [f"{self.divided} note{'s' * (self.divided > 1)} added by dividing"] * (self.divided > 0)
        return escape_controls(f"line {self.line}: {'; '.join(parts)}")


def fit_draft(
    tune: Song,
    draft: Song,
    repair: Repair | None = None,
    *,
    lines: Sequence[int] | None = None,
    keep_words: bool = False,
    keep_notes: bool = False,
) -> tuple[Song, list[Change]]:
    """Return the tune with the draft's words on it, and the changes, which are also logged.

    With `keep_words`, or without `repair`, no word changes. With `keep_notes`, no note is divided. `lines`, counted
    from 0, are the only lines of the tune that the draft is for.
    """
    tune, rows = singable(tune), _rows(draft)
    song, setting = replace(tune, lines=[], language=draft.language), replace(tune, language=draft.language)
    repair = None if keep_words else repair
    places, roughness = _places(setting, rows, lines, rewording=bool(repair), dividing=not keep_notes)
    changes, repaired = [], dict[str, Line]()
    following = {id(row): after.text for row, after in pairwise([*rows, Line()])}
    for number, (place, row, expected) in enumerate(places, 1):
        if row is None:
            song.lines.append(place)
            continue
        words, size, counts = row, len(row.syllables), room(tune, place.notes, divide=not keep_notes)
        # In words that were written for the tune, a line of few syllables has melismas that were meant.
        meant = roughness <= _ROUGH and len(rows) >= _FEWEST_LINES
        allowed = range(min(size, counts.start), counts.stop) if meant else counts
        if repair and size != len(place.syllables) and (roughness > 0 or size not in allowed):
            earlier = repaired.get(row.text)  # A chorus returns with the same words, if they fit again.
            if not earlier or len(earlier.syllables) not in allowed:
                around = following[id(row)], max(0, _SURELY_ROUGH - roughness)
                expected = min(max(expected, counts.start), counts[-1])
                earlier = repair(Misfit(setting, [*song.lines], row, place, allowed, expected, *around))
            words = repaired[row.text] = earlier or row
        sung = None if keep_notes and len(words.syllables) > len(place.notes) else _laid(setting, place, words)
        if sung is None:
            flags = " or ".join(["`keep_words=`"] * keep_words + ["`keep_notes=`"] * keep_notes)
            raise MmsongError(
                f"“{row.text}” has {size} syllables, and its tune, in line {number}, has {len(place.notes)} notes. "
                f"Shorten it{f', or leave {flags} out' * bool(flags)}."
            )
        if len(words.syllables) not in counts and size != len(place.syllables):
            room_for = f"{counts.start} to {counts[-1]}"
            logger.warning("line %d has %d syllables, and its tune sings well with %s", number, size, room_for)
        label = row if any(x.section for x in rows) or not place.section else place
        song.lines.append(Line(sung.syllables, label.section, label.section_start))
        if words.text != row.text or len(sung.notes) > len(place.notes):
            changes.append(Change(number, row.text, words.text, len(sung.notes) - len(place.notes)))

    _report(song, changes, [number for number, (_, row, _) in enumerate(places, 1) if row is None and lines is None])
    if not (set(map(wording, tune.lines)) - {""}) & set(map(wording, song.lines)):
        song.metadata.pop("lyricist", None)
    song.metadata |= {name: draft.metadata[name] for name in ("lyricist",) if name in draft.metadata}
    song.title = tune.title or draft.title
    song.guessed = tune.guessed - {"language", "lines"} | draft.guessed & {"language"}
    return song, changes


def _rows(draft: Song) -> list[Line]:
    """Return the draft's lines, without any notes or chords."""
    rows = [
        Line(sung, line.section, line.section_start)
        for line in draft.lines
        if (sung := [replace(x, notes=[], chords=()) for x in line.syllables if x.text])
    ]
    if not rows:
        raise MmsongError("the draft has no words. Give a lyric with one sung line on each line.")
    if long := next((row for row in rows if len(row.syllables) > MAX_LINE_SYLLABLES), None):
        raise MmsongError(
            f"the draft's line “{long.text[:30]}…” has over {MAX_LINE_SYLLABLES} syllables. Break it where a singer "
            "would breathe."
        )
    return rows


def _places(
    tune: Song, rows: list[Line], lines: Sequence[int] | None, *, rewording: bool, dividing: bool
) -> tuple[list[tuple[Line, Line | None, float]], float]:
    """Cut the tune into lines, and also return the draft's `Placer.roughness`.

    Each line has the row that it sings, or None, and the syllables that its notes suggest. Lines that the file marks
    are kept if they are as many as the rows.
    """
    if lines is not None and len(lines) != len(rows):
        raise MmsongError(f"`lines=` names {len(lines)} lines, and the draft has {len(rows)}. Give one for each.")
    if lines is None and "lines" not in tune.guessed:
        worded = [index for index, line in enumerate(tune.lines) if line.text]
        lines = next((x for x in (worded, range(len(tune.lines))) if len(x) == len(rows)), None)
    if lines is None:
        _check_size(tune, rows)
    placer = Placer(tune, [_features(row, tune.language) for row in rows])
    if lines is None:
        cut, roughness = _found(tune, rows, placer, rewording=rewording, dividing=dividing)
    else:
        chosen = dict(zip(lines, rows, strict=True))
        cut = [(line, chosen.get(index)) for index, line in enumerate(tune.lines)]
    spans = [range(*ends) for ends in pairwise(accumulate((len(line.notes) for line, _ in cut), initial=0))]
    if lines is not None:
        given = [spans[index] for index in lines]
        roughness = placer.roughness(given, given)
    return [(line, row, placer.expected(span)) for (line, row), span in zip(cut, spans, strict=True)], roughness


def _found(
    tune: Song, rows: list[Line], placer: Placer, *, rewording: bool, dividing: bool
) -> tuple[list[tuple[Line, Line | None]], float]:
    """Place the rows by their syllables or, if the draft is rough, by their lengths. Also return its roughness."""

    def fits(spans: list[range]) -> bool:
        pairs = zip(rows, spans, strict=True)
        return all(len(row.syllables) in room(tune, notes[x.start : x.stop], divide=dividing) for row, x in pairs)

    notes, exact, loose = tune.notes, placer.by_syllables(), placer.by_lengths()
    roughness = placer.roughness(exact, loose)
    # Chinese sings melismas so freely that its words often look rough when they are not.
    sure = roughness > _SURELY_ROUGH and languages.rules(tune.language).spaced
    if roughness > _ROUGH and (rewording or fits(loose)) and (sure or not fits(exact)):
        spans = loose
    else:
        spans = exact if rewording or dividing or fits(exact) else placer.by_syllables(_NO_SURPLUS)
    return list(_cut(tune, spans, rows)), roughness


def _check_size(tune: Song, rows: list[Line]) -> None:
    notes, syllables = len(tune.notes), sum(len(row.syllables) for row in rows)
    if notes > MAX_NOTES:
        raise MmsongError(f"the tune has {notes:,} notes, and the limit for a draft is {MAX_NOTES:,}. Split the song.")
    if syllables > _MAX_SYLLABLES_A_NOTE * notes + 2 or len(rows) > notes:
        raise MmsongError(
            f"the draft has {syllables} syllables, and the tune has {notes} notes. "
            "Give the words of one verse at a time, or a tune with its repeats written out."
        )


def _cut(tune: Song, spans: list[range], rows: list[Line]) -> Iterator[tuple[Line, Line | None]]:
    """Regroup the tune's notes into a line for each span. Outside the spans, only whole old lines keep their words."""
    owners = {index: number for number, span in enumerate(spans) for index in span}
    notes = [(line, slot, note) for line in tune.lines for slot in line.syllables for note in slot.notes]
    for (number, _), run in groupby(
        enumerate(notes), lambda item: (owners.get(item[0]), item[0] in owners or id(item[1][0]))
    ):
        own = [item for _, item in run]
        old, slots = own[0][0], groupby(own, lambda item: id(item[1]))
        opens = old.section_start and own[0][2] is old.notes[0]
        line = Line([Syllable(notes=[note for *_, note in slot]) for _, slot in slots], old.section, opens)
        yield (old if line.notes == old.notes else line), None if number is None else rows[number]


def _features(words: Line, language: str | None) -> Features:
    return syllable_features(words, languages.rules(language).analyse(words.syllables), language)


def _laid(song: Song, tune: Line, words: Line) -> Line | None:
    """Put words on a line's notes, or return None if the notes cannot be divided far enough."""
    groups = lay(song, tuple(tuple(x.notes) for x in tune.syllables), _features(words, song.language))
    if len(groups) < len(words.syllables):
        return None
    return Line([replace(x, notes=[*notes]) for x, notes in zip(words.syllables, groups, strict=True)])


def _report(song: Song, changes: list[Change], spare: list[int]) -> None:
    for change in changes:
        logger.log(logging.INFO if change.before == change.after else logging.WARNING, "%s", change)
    if spare:
        logger.warning("the draft has no words for the tune's line%s %s", "s" * (len(spare) > 1), _listed(spare))
    reworded, melismas = sum(x.before != x.after for x in changes), sum(len(x.notes) > 1 for x in song.syllables)
    logger.info(
        "lines reworded: %d; notes divided: %d; melismas: %d", reworded, sum(x.divided for x in changes), melismas
    )


def _listed(numbers: list[int]) -> str:
    runs = ([x for _, x in run] for _, run in groupby(enumerate(numbers), lambda item: item[1] - item[0]))
    return ", ".join(f"{run[0]}" + f" to {run[-1]}" * (len(run) > 1) for run in runs)
