"""Changing one verse of a file whose verses are stacked, so that each other verse keeps its words and its row."""

from bisect import bisect_right

from mmsong.formats.edits import Edit
from mmsong.formats.midi.dialects import LITERAL, Spelling
from mmsong.formats.midi.events import LYRIC, Event, Sequence
from mmsong.formats.midi.record import Where
from mmsong.formats.midi.spelling import spell_like
from mmsong.formats.midi.streams import CHARSET_TAG, decode_events, is_sung


def restack(sequence: Sequence, edit: Edit, where: Where) -> None:
    """Write the changed lines into the row of the verse that was read. Stacks that stay the same are not touched.

    If it has the same words on a new tune, the other verses move with them.
    """
    assert where.stream and where.options.verse
    verses = [[event for event in verse if is_sung(event)] for verse in where.verses]
    old = [dict(decode_events(verse, where.encoding)) for verse in verses]
    own = old[where.options.verse - 1]
    new = _reworded(own, edit, where.lag)
    same_words = len(own) == len(new) and [x.text for x in edit.song.syllables] == [
        x.text for x in edit.before.syllables
    ]
    rows = [new if row is own else _moved(row, sorted(own), sorted(new)) if same_words else row for row in old]
    ticks = {tick for was, now in zip(old, rows, strict=True) for tick in was | now if was.get(tick) != now.get(tick)}
    in_last = set(map(id, verses[-1]))
    # A refrain that is written once must stay a whole run, or else be written for each verse.
    shared = {first.tick for first in verses[0] if id(first) in in_last}
    ticks |= shared if ticks & shared else set()
    # A row is known by its place in the stack, so one that has no syllable there needs a stand-in.
    blank, encoding = LITERAL if Spelling.of([*own.values()]).spaces else "_", where.encoding or "utf-8"
    try:
        "".join([blank, *new.values()]).encode(encoding)
    except UnicodeError:
        ticks, encoding = {tick for row in (*old, new) for tick in row}, "utf-8"
        sequence.tracks = [[x for x in track if not CHARSET_TAG.fullmatch(x.data)] for track in sequence.tracks]
    gone = {event for verse in verses for event in verse if event.tick in ticks}
    sung = sorted(tick for tick in ticks if any(tick in row for row in rows))
    stacks = {tick: [Event(tick, LYRIC, row.get(tick, blank).encode(encoding)) for row in rows] for tick in sung}
    for number in (where.stream.track, *where.stream.joined):
        # A stack takes the old one's place, before or after any chord symbol on its tick.
        events = sequence.tracks[number]
        sequence.tracks[number] = [y for x in events for y in (stacks.pop(x.tick, []) if x in gone else [x])]
    sequence.tracks[where.stream.track] += [event for stack in stacks.values() for event in stack]


def _moved(row: dict[int, str], old: list[int], new: list[int]) -> dict[int, str]:
    """Move a verse's texts as the `old` ticks have moved to the `new` ones, and keep their order."""
    moved, last = {}, -1
    for tick, text in sorted(row.items()):
        index = max(0, bisect_right(old, tick) - 1)
        wanted = new[index] + tick - old[index]
        if tick > old[index] and index + 1 < len(old):
            wanted = new[index] + (tick - old[index]) * (new[index + 1] - new[index]) // (old[index + 1] - old[index])
        moved[last := max(wanted, last + 1)] = text
    return moved


def _reworded(own: dict[int, str], edit: Edit, lag: int) -> dict[int, str]:
    """Return a verse's texts by tick. Lines that have not changed keep theirs."""
    texts, changed, lines = [*own.values()], set(edit.lines), edit.song.lines
    starts = [line.notes[0].onset - lag - edit.song.ticks_per_quarter // 8 for line in lines]
    row = {tick: text for tick, text in own.items() if max(0, bisect_right(starts, tick) - 1) not in changed}
    spelling, closing = Spelling.of(texts), "\r" * any(text.endswith(("\r", "\n")) for text in texts)
    for index in changed:
        timed = [(max(0, tick - lag), text) for tick, text in spell_like(lines[index], spelling, texts) if text]
        row |= dict(timed) | {tick: text + closing for tick, text in timed[-1:]}
    return row
