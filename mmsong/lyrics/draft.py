"""Puts a songwriter's own words on their tune, and changes a line's words only if its notes cannot carry them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.summary import escape_controls
from mmsong.lyrics.tune import singable
from mmsong.metrics.clashes import find_clashes
from mmsong.song import Line, Song, Syllable
from mmsong.song.alignment import PlacementCosts, place_lines, syllable_features
from mmsong.song.labels import wording
from mmsong.song.underlay import Groups, lay, room

logger = logging.getLogger(__name__)

MAX_NOTES, MAX_LINE_SYLLABLES = 5000, 60
_MAX_SYLLABLES_A_NOTE = 1.7
"""A draft with more is taken for the words of more verses than the tune has."""
_SURPLUS_COSTS = PlacementCosts.surplus_syllable, 3 * PlacementCosts.surplus_syllable
"""If the usual cost leaves a line that does not fit, the higher one may find line ends with which they all do."""
_DIVIDED_NOTE, _NEW_MELISMA, _CLASH = 1.5, 2.0, 1.0
"""The costs, in nats, by which new wordings of a line are ranked on its notes. They were set by judgement."""

Repair = Callable[[Song, Line, range, Callable[[Line], float]], Line | None]
"""Given the song so far, a line, the syllable counts that fit and a cost of wordings, returns one that fits."""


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
    song = replace(tune, lines=[], language=draft.language)
    places = _places(tune, rows, song.language, lines, fixed=keep_notes and (keep_words or not repair))
    changes, repaired = [], dict[str, Line]()
    for place, row in places:
        if row is None:
            song.lines.append(place)
            continue
        setting, number = replace(tune, language=song.language), len(song.lines) + 1
        groups, counts = tuple(tuple(x.notes) for x in place.syllables), room(tune, place.notes, divide=not keep_notes)
        words, size = row, len(row.syllables)
        fits = size in counts or size == len(groups)
        if repair and not keep_words and not fits:
            earlier = repaired.get(row.text, row)  # A chorus returns with the same words, if they fit again.
            found = earlier if len(earlier.syllables) in counts else repair(song, row, counts, _misfit(setting, groups))
            words = repaired[row.text] = found or row
        sung = None if keep_notes and len(words.syllables) > len(place.notes) else _laid(setting, groups, words)
        if sung is None:
            flags = " or ".join(["`keep_words=`"] * keep_words + ["`keep_notes=`"] * keep_notes)
            raise MmsongError(
                f"“{row.text}” has {size} syllables, and its tune, in line {number}, has {len(place.notes)} notes. "
                f"Shorten it{f', or leave {flags} out' * bool(flags)}."
            )
        if words is row and not fits:
            room_for = f"{counts.start} to {counts[-1]}"
            logger.warning("line %d has %d syllables, and its tune sings well with %s", number, size, room_for)
        label = row if any(x.section for x in rows) or not place.section else place
        song.lines.append(Line(sung.syllables, label.section, label.section_start))
        if words.text != row.text or len(sung.notes) > len(place.notes):
            changes.append(Change(number, row.text, words.text, len(sung.notes) - len(place.notes)))

    _report(song, changes, [number for number, (_, row) in enumerate(places, 1) if row is None and lines is None])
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
    tune: Song, rows: list[Line], language: str | None, lines: Sequence[int] | None, *, fixed: bool
) -> list[tuple[Line, Line | None]]:
    """Cut the tune into lines, each with the row of the draft that it sings, or None.

    Lines that the file marks are kept if they are as many as the rows. With `fixed`, no row may lack notes.
    """
    if lines is not None and len(lines) != len(rows):
        raise MmsongError(f"`lines=` names {len(lines)} lines, and the draft has {len(rows)}. Give one for each.")
    if lines is None and "lines" not in tune.guessed:
        worded = [index for index, line in enumerate(tune.lines) if line.text]
        lines = next((x for x in (worded, range(len(tune.lines))) if len(x) == len(rows)), None)
    if lines is not None:
        chosen = dict(zip(lines, rows, strict=True))
        return [(line, chosen.get(index)) for index, line in enumerate(tune.lines)]

    notes, syllables = len(tune.notes), sum(len(row.syllables) for row in rows)
    if notes > MAX_NOTES:
        raise MmsongError(f"the tune has {notes:,} notes, and the limit for a draft is {MAX_NOTES:,}. Split the song.")
    if syllables > _MAX_SYLLABLES_A_NOTE * notes + 2 or len(rows) > notes:
        raise MmsongError(
            f"the draft has {syllables} syllables, and the tune has {notes} notes. "
            "Give the words of one verse at a time, or a tune with its repeats written out."
        )
    features, tried = [_features(row, language) for row in rows], []
    for cost in (1000.0,) if fixed and syllables <= notes else _SURPLUS_COSTS:
        places = list(_cut(tune, place_lines(tune, features, PlacementCosts(surplus_syllable=cost)), rows))
        if all(len(row.syllables) in room(tune, line.notes) for line, row in places if row):
            return places
        tried.append(places)
    return tried[0]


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


def _features(words: Line, language: str | None) -> list[list[str]]:
    return syllable_features(words, languages.rules(language).analyse(words.syllables))


def _laid(song: Song, groups: Groups, words: Line) -> Line | None:
    """Put words on a line's notes, or return None if the notes cannot be divided far enough."""
    groups = lay(song, groups, _features(words, song.language))
    if len(groups) < len(words.syllables):
        return None
    return Line([replace(x, notes=[*notes]) for x, notes in zip(words.syllables, groups, strict=True)])


def _misfit(song: Song, groups: Groups) -> Callable[[Line], float]:
    """Return the cost of a wording on some notes, for its clashes and for the notes that it divides or joins."""

    def cost(words: Line) -> float:
        if (line := _laid(song, groups, words)) is None:
            return float("inf")
        divided = len(line.notes) - sum(map(len, groups))
        joined, clashes = max(0, len(groups) - len(line.syllables)), find_clashes(replace(song, lines=[line]))
        return _DIVIDED_NOTE * divided + _NEW_MELISMA * joined + _CLASH * len(clashes)

    return cost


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
