"""Changing the words under a score's melody. Only the changed syllables are touched, and only in their own rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from mmsong.formats.musicxml.document import Element, remove
from mmsong.formats.musicxml.editing.copy import Copy, RepeatsDifferError
from mmsong.formats.musicxml.editing.notes import Rewritten
from mmsong.formats.musicxml.editing.other_rows import rehome
from mmsong.formats.musicxml.lyrics import Slot, order_lyrics, slots, write_hold, write_lyric
from mmsong.formats.musicxml.staff import notate
from mmsong.formats.musicxml.voices import chord_of, is_small
from mmsong.formats.score.melody import Played
from mmsong.formats.score.model import MAX_ROWS
from mmsong.formats.score.verses import Visit
from mmsong.song import Song


@dataclass(frozen=True, slots=True)
class Manner:
    """How far an attempt goes to be read back exactly.

    With `holds`, the further notes of a syllable are marked. With `alternatives`, a note whose words now differ
    between the times that it is sung gets a row for each time. With `restack`, all the notes do, and all the syllables
    are written again.
    """

    holds: bool = False
    restack: bool = False
    alternatives: bool = False


@dataclass(frozen=True, slots=True)
class _Sung:
    """One singing of a written note. `slot` is None on a syllable's further notes, and on a note that is `tied` on."""

    slot: Slot | None
    tied: bool
    changed: bool
    visit: Visit

    @property
    def printed(self) -> tuple[object, ...] | None:
        return _printed(self.slot, marks=True) if self.slot else None


def rewrite_words(copy: Copy, song: Song, before: Song, rewritten: Rewritten, manner: Manner) -> None:
    """Put the song's changed syllables under their notes. `before` is the song that the score held."""
    verses, lead = copy.performance.verses, copy.performance.lead
    marked = any(item.lyric and item.lyric.end_line for item in copy.performance.sung)
    # Line ends are marked only if all can be: one alone would make the rest of the song a single line.
    all_new = copy.options.verse is None and not {x.text for x in song.lines} & {x.text for x in before.lines}
    marks = marked or (all_new and song.has_words)
    singings = _singings(song, before, rewritten, marked=marked, marks=marks, everything=manner.restack or all_new)
    heads = {(x.note.element, x.visit.onset): x for item in copy.performance.sung for tied in item.heads for x in tied}
    free = sorted(verses.kept) + sorted(set(range(1, 2 * MAX_ROWS)) - set(rewritten.rows.values()))
    old_words = {(x.notes[0].onset, x.text) for x in before.syllables}
    same_words = [x.text for x in song.syllables] == [x.text for x in copy.song.syllables]
    same = _rows_read(heads.values()) if verses.only and same_words else {}
    for element, sung in singings.items():
        if any(item.changed for item in sung):
            stack = _stack(copy, sung, [heads.get((element, item.visit.onset)) for item in sung], free, same, manner)
            reworded = any(
                x.slot and (x.slot.syllable.notes[0].onset, x.slot.syllable.text) not in old_words for x in sung
            )
            stale = {*stack, *(verses.kept if manner.restack else ()), *(lead.reading_rows if reworded else ())}
            _write_stack(element, stack, stale, rewritten.rows, manner, has_words=song.has_words, with_section=marks)
    _slur_melismas(song, rewritten, singings)

    def is_unsung(lyric: Element, tick: int) -> bool:
        visit = copy.visit_at(tick)
        own = same.get(visit, verses.only) if verses.only and not manner.alternatives else visit.row or free[0]
        return rewritten.rows[lyric] not in (verses.kept if copy.options.verse is None else {own})

    if orphans := {lyric: tick for lyric, tick in rewritten.orphans if is_unsung(lyric, tick)}:
        rehome(copy, song, rewritten, orphans, same_words=same_words)


def _rows_read(heads: Iterable[Played]) -> dict[Visit, int]:
    """Return the row that each visit's words come from, if they all come from one."""
    rows: dict[Visit, set[int]] = defaultdict(set)
    for head in heads:
        rows[head.visit] |= {row for row, lyric in head.note.lyrics.items() if lyric is head.lyric}
    return {visit: min(own) for visit, own in rows.items() if len(own) == 1}


def _singings(
    song: Song, before: Song, rewritten: Rewritten, *, marked: bool, marks: bool, everything: bool
) -> dict[Element, list[_Sung]]:
    """List what each written note sings on each visit. Line ends were `marked`, and now get `marks`."""

    def state(slot: Slot) -> tuple[object, ...]:
        return _printed(slot, marks=marked), *(note.onset for note in slot.syllable.notes)

    old = set(map(state, slots(before)))
    singings: dict[Element, list[_Sung]] = defaultdict(list)
    for slot in slots(song):
        tied = [rewritten.places[note.onset] for note in slot.syllable.notes]
        changed = everything or state(slot) not in old
        changed |= any(x in rewritten.new or visit in rewritten.merged for heads in tied for x, visit in heads)
        shown = slot if marks else replace(slot, ends_line=False, ends_section=False)
        for index, heads in enumerate(tied):
            for order, (element, visit) in enumerate(heads):
                singings[element].append(_Sung(None if index or order else shown, order > 0, changed, visit))
    return singings


def _stack(
    copy: Copy, sung: list[_Sung], heads: list[Played | None], free: list[int], same: dict[Visit, int], manner: Manner
) -> dict[int, _Sung]:
    """Choose the rows to write under one note. `heads` say what it sang before, and `free` are the rows to use.

    A picked verse that keeps its words writes them in the `same` rows, so that a refrain stays shared.
    """
    alike, only = len({item.printed for item in sung}) == 1, copy.performance.verses.only
    rows = [item.visit.row or free[0] for item in sung]
    read = {row for head in heads if head for row, lyric in head.note.lyrics.items() if lyric is head.lyric}
    if only and not manner.alternatives:  # The other verses keep the words that they shared with this one.
        rows = [same.get(item.visit, only) for item in sung]
    elif manner.restack or (manner.alternatives and not alike and len(set(rows)) < len(rows)):
        rows = [free[min(item.visit.turn, MAX_ROWS - 1)] for item in sung]
    elif alike and len(read) == 1:  # A refrain stays in the one row that all verses share.
        rows = [*read] * len(sung)
    stack: dict[int, _Sung] = {}
    for item, row in zip(sung, rows, strict=True):
        if stack.setdefault(row, item).printed != item.printed:
            raise RepeatsDifferError
        stack[row] = item if item.changed else stack[row]
    there = heads[0].note.lyrics if heads[0] else {}
    return {row: item for row, item in stack.items() if item.changed or row not in there}


def _printed(slot: Slot, *, marks: bool) -> tuple[object, ...]:
    """Return what a slot puts on the page, whenever it is sung. `marks` counts the ends of lines and sections too."""
    syllable = slot.syllable
    return syllable.text, syllable.word_end, syllable.reading, slot.continues, marks and slot.ends_line


def _write_stack(
    element: Element,
    stack: dict[int, _Sung],
    stale: set[int],
    rows: dict[Element, int],
    manner: Manner,
    *,
    has_words: bool,
    with_section: bool,
) -> None:
    """Replace some rows under a note's chord. A new lyric keeps the old one's row name and position."""
    chord = chord_of(element)
    note = chord[0]
    old = {rows[x]: x for member in chord for x in member.findall("lyric") if rows.get(x) in stale}
    for lyric in old.values():
        remove(lyric)
    for row, item in sorted(stack.items()):
        if item.slot and (item.slot.syllable.text or (has_words and (manner.holds or with_section))):
            lyric = write_lyric(
                note, row, item.slot, with_section=with_section, literal=manner.restack and manner.holds
            )
        elif manner.holds and has_words and not item.slot and not item.tied:
            lyric = write_hold(note, row)
        else:
            continue
        for name in ("number", "default-y", "relative-y", "placement"):
            if row in old and not is_small(note) and (value := old[row].get(name)):
                lyric.set(name, value)
        rows[lyric] = row
    order_lyrics(note, rows)


def _slur_melismas(song: Song, rewritten: Rewritten, singings: dict[Element, list[_Sung]]) -> None:
    """Slur each melisma of new notes that are sung only once. OpenUtau knows a melisma by its slur."""
    for syllable in (x for x in song.syllables if len(x.notes) > 1):
        first, last = rewritten.places[syllable.notes[0].onset][0][0], rewritten.places[syllable.notes[-1].onset][-1][0]
        if {first, last} <= rewritten.new and len(singings[first]) == 1:
            notate(first, "slur", "start").set("number", "6")
            notate(last, "slur", "stop").set("number", "6")
