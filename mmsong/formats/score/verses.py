"""Rows of words under a part: which are verses, which are translations, and which is sung each time."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.options import ReadOptions
from mmsong.formats.score.model import Part
from mmsong.song import Line, Syllable

logger = logging.getLogger(__name__)

_TELLING = 20
"""The words that a row needs before we believe that it is in a language that we do not know."""
_VERSE = 8
"""The syllables that a row needs before a long passage is sung again for it."""


@dataclass(frozen=True, slots=True)
class Visit:
    """One singing of a written bar: its first tick, and the row to sing (None without words).

    `turn` counts the bar's earlier visits, and `passage` is the first bar of the passage that it is in. `time`
    counts the visits from 1, as they would be if every verse were sung.
    """

    bar: int
    onset: int
    row: int | None
    turn: int
    passage: int
    time: int


class Verses:
    """`kept` has the rows in the song's language, and `rows` those that are verses under each bar."""

    def __init__(
        self, part: Part, passages: Sequence[int], options: ReadOptions, translations: set[int] | None
    ) -> None:
        lines: dict[int, Line] = defaultdict(Line)
        for bar in part.bars:
            for note in bar:
                for row, lyric in note.lyrics.items():
                    if lyric.text is not None:
                        lines[row].syllables.append(Syllable(lyric.text, lyric.word_end))
        self.passages, self.printed = passages, sorted(lines)
        self.only = dict(enumerate(self.printed, 1)).get(options.verse or 0)
        self.kept = _one_language(lines, self.only, options.language) if len(lines) > 1 else set(lines)
        if translations is not None and options.language is None and self.only not in translations:
            self.kept = lines.keys() - translations
        stacks: dict[int, dict[tuple[int, int], set[int]]] = defaultdict(lambda: defaultdict(set))
        counts: dict[int, Counter[int]] = defaultdict(Counter)
        for index, bar in enumerate(part.bars):
            for note in bar:
                rows = {row for row, lyric in note.lyrics.items() if lyric.text is not None} & self.kept
                if rows and (note.times or note.replaced):  # Verses with tunes of their own need not line up.
                    counts[passages[index]].update(rows)
                elif rows:
                    stacks[passages[index]][index, note.onset] |= rows
        for first, stack in stacks.items():
            counts[first] += _stacked(list(stack.values()))
        most = max((max(count.values()) for count in counts.values()), default=0)
        sung = {first: _rows(count, 0, 10) for first, count in counts.items()}
        needed = {first: len(_rows(count, min(_VERSE, most / 4), 6)) for first, count in counts.items()}
        self.rows = [sung.get(first, []) for first in passages]
        self.needed = [needed.get(first, 0) for first in passages]

    def check(self, verse: int | None, *, quiet: bool) -> None:
        """Refuse a verse that is not there, and say which rows are left out as translations."""
        if verse is not None and self.only is None and (verse != 1 or self.printed):
            raise MmsongError(f"there is no verse {verse}: its verses end at {len(self.printed)}. Choose one of them.")
        others = [str(number) for number, row in enumerate(self.printed, 1) if row not in self.kept]
        if others and verse is None and not quiet:
            logger.info(
                "Left out the words in another language (row %s). Choose them with `language=`.", ", ".join(others)
            )

    def visits(self, rounds: Sequence[Sequence[int]], onsets: Sequence[int]) -> list[Visit]:
        """Give each singing of a bar its row: the next verse, or the round's own if there is one for each round."""
        seen: Counter[int] = Counter()
        visits: list[Visit] = []
        for round_, order in enumerate(rounds):
            for bar in order:
                rows = self.rows[bar]
                turn = round_ if len(rows) == len(rounds) > 1 else seen[bar]
                row = self.only if self.only in rows else rows[turn % len(rows)] if rows else None
                time = 1 + (rows.index(self.only) if self.only in rows and len(rows) > 1 else seen[bar])
                visits.append(Visit(bar, onsets[len(visits)], row, seen[bar], self.passages[bar], time))
                seen[bar] += 1
        return visits


def _one_language(lines: dict[int, Line], only: int | None, wanted: str | None) -> set[int]:
    """Return the rows in the wanted language, else in that of the chosen or first full row."""
    found = {row: languages.detect(line.text) for row, line in sorted(lines.items())}
    most = max(len(line.syllables) for line in lines.values())
    told = [row for row in found if len(lines[row].words) >= (5 if found[row] in languages.built_in() else _TELLING)]
    full = [row for row in told if 3 * len(lines[row].syllables) >= most]
    if not full:
        return set(lines)
    language = found[only] if only in told else wanted if wanted and wanted in found.values() else found[full[0]]
    name = languages.rules(language).written_name
    same = {
        row for row in found if found[row] == language or (name and languages.rules(found[row]).written_name == name)
    }
    return same | (found.keys() - told)


def _stacked(stacks: list[set[int]]) -> Counter[int]:
    """Count the syllables that each row has above or below the fullest row."""
    counts = Counter(row for stack in stacks for row in stack)
    fullest = min(counts, key=lambda row: (-counts[row], row))
    return Counter(row for stack in stacks if fullest in stack for row in stack)


def _rows(counts: Counter[int], least: float, ratio: int) -> list[int]:
    """Return the rows with at least `least` syllables, and at least one for every `ratio` of the fullest row."""
    most = max(counts.values())
    return sorted(row for row, count in counts.items() if count >= least and count * ratio >= most)
