"""Puts a songwriter's own words on their tune, and changes a line's words only if its notes cannot carry them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.summary import escape_controls
from mmsong.lyrics.misfits import PLAINLY_ROUGH, SURELY_ROUGH, Place, Repair, choose_words, features, laid
from mmsong.lyrics.tune import singable
from mmsong.song import Line, Song, Syllable
from mmsong.song.authors import credits_after
from mmsong.song.placement import Placer
from mmsong.song.underlay import room

logger = logging.getLogger(__name__)

MAX_NOTES, MAX_LINE_SYLLABLES = 5000, 60
_MAX_SYLLABLES_A_NOTE = 1.7
"""A draft with more is taken for the words of more verses than the tune has."""
_ROUGH = 4.0
"""The evidence, in nats, above which a draft counts as rough, and not as written to this tune's syllable counts."""
_NO_SURPLUS = 1000.0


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
    chosen = [row or place for place, row, _ in places]
    if repair:
        chosen = choose_words(setting, places, roughness, repair, divide=not keep_notes)
    changes = list[Change]()
    for number, ((place, row, _), words) in enumerate(zip(places, chosen, strict=True), 1):
        if row is None:
            song.lines.append(place)
            continue
        size, counts = len(row.syllables), room(tune, place.notes, divide=not keep_notes)
        sung = None if keep_notes and len(words.syllables) > len(place.notes) else laid(setting, place, words)
        if sung is None:
            _show_rewordings(places, chosen)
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
    song.metadata = credits_after(tune, replace(song, metadata=draft.metadata))
    song.title = draft.title or tune.title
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
) -> tuple[list[Place], float]:
    """Cut the tune into lines, and also return the draft's `Placer.roughness`.

    Lines that the file marks are kept if they are as many as the rows.
    """
    if lines is not None and len(lines) != len(rows):
        raise MmsongError(f"`lines=` names {len(lines)} lines, and the draft has {len(rows)}. Give one for each.")
    if lines is None and "lines" not in tune.guessed:
        worded = [index for index, line in enumerate(tune.lines) if line.text]
        lines = next((x for x in (worded, range(len(tune.lines))) if len(x) == len(rows)), None)
    if lines is None:
        _check_size(tune, rows)
    placer = Placer(tune, [features(row, tune.language) for row in rows])
    if lines is None:
        cut, roughness = _found(tune, rows, placer, rewording=rewording, dividing=dividing)
    else:
        chosen = dict(zip(lines, rows, strict=True))
        cut = [(line, chosen.get(index)) for index, line in enumerate(tune.lines)]
    spans = [range(*ends) for ends in pairwise(accumulate((len(line.notes) for line, _ in cut), initial=0))]
    if lines is not None:
        given = [spans[index] for index in lines]
        roughness = placer.roughness(given, given)
    return [Place(*pair, placer.expected(span)) for pair, span in zip(cut, spans, strict=True)], roughness


def _found(
    tune: Song, rows: list[Line], placer: Placer, *, rewording: bool, dividing: bool
) -> tuple[list[tuple[Line, Line | None]], float]:
    """Place the rows by their syllables or, if the draft is rough, by their lengths. Also return its roughness."""

    def fits(spans: list[range]) -> bool:
        pairs = zip(rows, spans, strict=True)
        return all(len(row.syllables) < room(tune, notes[x.start : x.stop], divide=dividing).stop for row, x in pairs)

    notes, exact, loose = tune.notes, placer.by_syllables(), placer.by_lengths()
    roughness = placer.roughness(exact, loose)
    # Chinese sings melismas so freely that its words often look rough when they are not.
    spaced = languages.rules(tune.language).spaced
    sure = spaced and roughness > (SURELY_ROUGH if fits(loose) else PLAINLY_ROUGH)  # More, if it would cost words.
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


def _show_rewordings(places: list[Place], chosen: list[Line]) -> None:
    """Log the new wordings of a fit that fails, so that they are not lost."""
    for number, ((_, row, _), words) in enumerate(zip(places, chosen, strict=True), 1):
        if row and row.text != words.text:
            logger.warning("%s", Change(number, row.text, words.text, 0))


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
