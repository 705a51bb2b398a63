"""The syllables that a part sings, from its written notes and the rows of words under them."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from mmsong.formats.score.model import Lyric, Part, WrittenNote
from mmsong.formats.score.verses import Verses, Visit
from mmsong.song import Note, Syllable

_LONGEST_UNMARKED = 12
"""More notes than this after a whole word, with no slur or extender, are a passage without words."""
_LONGEST_SLUR = 4
"""In a score without words, a slur over more notes than this marks a phrase, not a syllable."""
_NEW_LINE = re.compile(r"[a-z,.;:!?] [A-Z]\S*$")
"""A capital after a small letter opens a word, whatever hyphen was left before it."""


@dataclass(slots=True)
class Played:
    """A written note on one visit to its bar, and the lyric that it has then."""

    note: WrittenNote
    visit: Visit
    lyric: Lyric | None

    @property
    def onset(self) -> int:
        """Its tick in the performance."""
        return self.visit.onset + self.note.onset


@dataclass(slots=True)
class Sung:
    """A syllable, its lyric (None without one), and for each of its notes the written notes tied into it."""

    syllable: Syllable
    lyric: Lyric | None
    heads: list[list[Played]] = field(default_factory=list)

    @property
    def onset(self) -> int:
        """The tick at which it starts."""
        return self.syllable.notes[0].onset

    @property
    def end(self) -> int:
        """The tick at which it stops."""
        return self.syllable.notes[-1].end


def sing(part: Part, verses: Verses, visits: Sequence[Visit], lines: Collection[int] = ()) -> list[Sung]:
    """Return a part's syllables in singing order. A chord's top note is sung. Lines start at the ticks in `lines`."""
    tops = [note for bar in part.bars for note in bar if note.top]
    if not tops:
        return []
    pitched = any(note.pitch is not None for note in tops)
    worded = Counter(note.voice for note in tops if note.lyrics)
    most = max(worded.values(), default=0)
    ranks = {note.voice: (2 * worded[note.voice] < most, len(note.voice), note.voice) for note in tops}
    played: list[Played] = []
    voice = main = min(ranks, key=ranks.__getitem__)
    for visit in visits:
        notes = [note for note in part.bars[visit.bar] if note.top and (note.pitch is not None or not pitched)]
        notes = [note for note in notes if note.sounds(visit.time)]
        voices = sorted({main, *(note.voice for note in notes)}, key=ranks.__getitem__)
        chosen, voice = _one_voice(notes, visit, verses, voices, voice)
        played += chosen
    _share_refrains(played, verses.kept)
    return _syllables(played, verses.kept, {after.onset for a, after in pairwise(visits) if after.bar <= a.bar}, lines)


def _one_voice(
    notes: list[WrittenNote], visit: Visit, verses: Verses, voices: list[str], voice: str
) -> tuple[list[Played], str]:
    """Return the bar's notes in the voice that has the words, and the voice that sings last.

    A second voice often holds another verse's rhythm. One that has words at the same time as the first
    is another singer, and is left out.
    """

    def lyric(note: WrittenNote) -> Lyric | None:
        if visit.row in note.lyrics:
            return note.lyrics[visit.row]
        rows = {row for row, other in note.lyrics.items() if row in verses.kept and not other.literal}
        return note.lyrics[min(rows)] if rows and rows.isdisjoint(verses.rows[visit.bar]) else None

    starts: dict[int, WrittenNote] = {}
    for name in voices:
        own = {note.onset: note for note in notes if note.voice == name and lyric(note)}
        if own.keys().isdisjoint(starts):
            starts |= own
    chosen: list[Played] = []
    end = 0
    for onset, together in groupby(sorted(notes, key=lambda note: note.onset), key=lambda note: note.onset):
        options = {note.voice: note for note in together if not note.cue or note.lyrics}
        note = starts.get(onset) or options.get(voice) or (options.get(voices[0]) if onset >= end else None)
        if note:
            chosen.append(Played(note, visit, lyric(note)))
            voice, end = note.voice, onset + note.duration
    return chosen, voice


def _other(played: Played, kept: set[int]) -> Lyric | None:
    """Return the first syllable that any row has under a note."""
    return next((x for row, x in sorted(played.note.lyrics.items()) if row in kept and x.text is not None), None)


def _share_refrains(played: list[Played], kept: set[int]) -> None:
    """Sing another row's words where a verse has none for a while, as in a refrain that is written once."""
    worded = [(item, lyric) for item in played if (lyric := item.lyric or _other(item, kept))]
    runs = [list(run) for _, run in groupby(worded, key=lambda pair: pair[0].lyric is None)]
    for index, run in enumerate(runs):
        if run[0][0].lyric is not None:
            continue
        before = runs[index - 1][-1][1] if index else Lyric("")
        after = runs[index + 1][0][1] if index + 1 < len(runs) else Lyric("")
        first = 0  # The rest of a word that the other row began earlier is not sung.
        while before.word_end and first < min(len(run), 3) and _inside_word(run[first][1]):
            first += 1
        whole = run[-1][1].word_end and not run[0][1].continues and not run[0][0].note.slur
        least = 6 if before.extend or (not before.word_end and after.continues) else 2 if whole else 3
        if len(run) - first >= least and not any(lyric.literal for _, lyric in run):
            for item, lyric in run[first:]:
                item.lyric = lyric


def _inside_word(lyric: Lyric) -> bool:
    return lyric.continues and not (lyric.text or "").istitle()


def _tied(played: list[Played]) -> Iterator[list[Played]]:
    """Group written notes into sounding ones. A new syllable breaks a tie, which was meant for another verse."""
    group: list[Played] = []
    for item in played:
        if group:
            last = group[-1]
            tied = (last.note.tie_start or item.note.tie_stop) and last.note.pitch == item.note.pitch
            new = item.lyric is not None and (item.lyric.text is not None or item.lyric.literal)
            if new or not tied or item.onset > last.onset + last.note.duration + 2:
                yield group
                group = []
        group.append(item)
    if group:
        yield group


def _syllables(played: list[Played], kept: set[int], jumps: set[int], lines: Collection[int]) -> list[Sung]:
    sung: list[Sung] = []
    groups = list(_tied(played))
    for heads, following in zip(groups, [*groups[1:], None], strict=False):
        head, end = heads[0], heads[-1].onset + heads[-1].note.duration
        end = min(end, following[0].onset) if following else end
        if end <= head.onset:
            continue
        note = Note(head.onset, end - head.onset, head.note.pitch or 0, head.note.velocity)
        if head.lyric and head.lyric.text is not None:
            sung.append(Sung(Syllable(head.lyric.text, head.lyric.word_end, [], head.lyric.reading), head.lyric))
        elif not sung or head.onset in lines or not _holds(sung[-1], head, bool(kept), head.onset in jumps):
            if _other(head, kept):
                continue  # An upbeat that only another verse has.
            sung.append(Sung(Syllable(), None))
        last = sung[-1]
        last.syllable.notes.append(note)
        last.heads.append(heads)
        for mark in (item.lyric for item in heads if item.lyric and item.lyric.end_line):
            last.lyric = last.lyric and replace(last.lyric, end_line=True, end_paragraph=mark.end_paragraph)
    for before, item in pairwise(sung):
        if item.lyric and item.lyric.hyphen_before and before.syllable.text[-1:].isalpha():
            before.syllable.word_end = False
        elif (
            item.lyric
            and not item.lyric.continues
            and _NEW_LINE.search(before.syllable.text + " " + item.syllable.text)
        ):
            before.syllable.word_end = True
    return [piece for item in sung for piece in _without_passage(item)]


def _holds(last: Sung, head: Played, has_words: bool, jumped: bool) -> bool:
    """Tell whether a note without a syllable belongs to the syllable before it."""
    if last.lyric is None or head.note.wordless:
        return not has_words and 0 < head.note.slur <= _LONGEST_SLUR
    if head.lyric or head.note.slur:
        return True
    return not jumped and (head.onset <= last.end + 2 or not last.syllable.word_end)


def _without_passage(item: Sung) -> list[Sung]:
    marked = item.lyric is None or item.lyric.extend or not item.syllable.word_end
    plain = [index for index, heads in enumerate(item.heads) if index and not (heads[0].note.slur or heads[0].lyric)]
    if marked or len(plain) <= _LONGEST_UNMARKED:
        return [item]
    notes, heads, cut = item.syllable.notes, item.heads, plain[0]
    rest = [Sung(Syllable(notes=[note]), None, [head]) for note, head in zip(notes[cut:], heads[cut:], strict=True)]
    return [Sung(replace(item.syllable, notes=notes[:cut]), item.lyric, heads[:cut]), *rest]


def take_turns(lead: list[Sung], other: list[Sung], rest: int) -> list[Sung]:
    """Add to `lead` the phrases that another singer has while it is silent. A gap of `rest` ticks ends a phrase."""
    phrases: list[list[Sung]] = []
    for item in (item for item in other if item.syllable.text):
        last = phrases[-1][-1] if phrases else None
        if not last or (last.syllable.word_end and (item.onset - last.end >= rest or last.syllable.text[-1] in ".!?")):
            phrases.append([])
        phrases[-1].append(item)
    ends = [item.end for item in lead]
    answers = []
    for phrase in phrases:
        index = bisect_right(ends, phrase[0].onset)
        if index == len(lead) or lead[index].onset >= phrase[-1].end:
            answers += phrase if index == 0 or lead[index - 1].syllable.word_end else []
    return sorted(lead + answers, key=lambda item: item.onset)
