"""Lays lines out in bars: how many each gets, when it may start, and how its last note is held.

A line's anchor is the bar line nearest to its first note, and its span is the bars from there to the next anchor.
Times are in tokenizer steps. A quarter note has `grid` steps, and a bar has `bar` steps.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from mmsong.melody.config import MelodyDecoding
from mmsong.song import Line, Note, Song
from mmsong.song.sections import section_spans, tune_sources

_USUAL_SYLLABLES, _GROWTH = 8, 0.8
"""A line of n syllables lasts (n / 8) ** 0.8 times as long as one of 8, since long lines are sung faster."""
_PHRASE, _LONGEST_SECTION = 4, 16
_AD_LIB_SYLLABLES = 6
_BRACKETED = re.compile(r"\W*[(（][^()（）]*[)）]\W*")


def find_ad_libs(song: Song) -> set[int]:
    """Return the short lines in brackets, such as "(oh yeah)", that answer the lead line before them."""
    bracketed = [bool(_BRACKETED.fullmatch(line.text)) for line in song.lines]
    return {
        index
        for index, line in enumerate(song.lines)
        if bracketed[index] and index and not (line.section_start or bracketed[index - 1])
        if len(line.syllables) <= _AD_LIB_SYLLABLES
    }


def lead_sources(song: Song, ad_libs: Collection[int]) -> list[int | None]:
    """Return `tune_sources` for a song whose ad-libs take no part in its form."""
    leads = [index for index in range(len(song.lines)) if index not in ad_libs]
    sources = dict(zip(leads, tune_sources(replace(song, lines=[song.lines[i] for i in leads])), strict=True))
    return [None if (source := sources.get(index)) is None else leads[source] for index in range(len(song.lines))]


def plan_spans(
    song: Song,
    paces: Sequence[float],
    sources: Sequence[int | None],
    ad_libs: Collection[int],
    given: Mapping[int, int],
    weights: MelodyDecoding,
) -> list[int]:
    """Give each line a number of bars, so that each section fills whole phrases of four.

    `paces` are each line's syllables a quarter note. A line keeps the span that is `given` for it, and should keep that
    of its source. An ad-lib has no bars, and shares those of the line before.
    """
    quarters = 4 * song.meters[-1].numerator / song.meters[-1].denominator
    spans = [0] * len(song.lines)

    def choices(index: int, *, last: bool) -> Iterator[tuple[int, float]]:
        if index in given or index in ad_libs:
            yield given.get(index, 0), 0.0
            return
        count = len(song.lines[index].syllables)
        count += len(song.lines[index + 1].syllables) + 2 if index + 1 in ad_libs else 0
        natural = _USUAL_SYLLABLES * (count / _USUAL_SYLLABLES) ** _GROWTH / paces[index] / quarters
        fewest = math.ceil((0.35 * count + 1) / quarters)  # Mostly sixteenths, a held note and a breath.
        kept = spans[source] if (source := sources[index]) is not None else 0
        for span in range(max(fewest, int(natural / 2)), max(fewest, int(2 * natural)) + _PHRASE):
            stretch = math.log(span / natural)
            cost = weights.off_pace * stretch**2 * (weights.section_rest if last and stretch > 0 else 1)
            yield span, cost + weights.odd_span * (span > 1 and span % 2) + weights.changed_span * (0 < kept != span)

    for _, lines, _ in section_spans(song):
        final = max(index for index in lines if index not in ad_libs)
        best: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, ())}  # by the bars so far
        for index in lines:
            grown = [
                (cost + own + weights.odd_start * (span > 1 and bars % 2), (*chosen, span), bars + span)
                for span, own in choices(index, last=index == final)
                for bars, (cost, chosen) in best.items()
            ]
            best = {_folded(bars): (cost, chosen) for cost, chosen, bars in sorted(grown, reverse=True)}
        totals = {bars: cost + weights.broken_phrase * _irregularity(bars) for bars, (cost, _) in best.items()}
        spans[lines.start : lines.stop] = best[min(totals, key=totals.__getitem__)][1]
    return spans


def _folded(bars: int) -> int:
    """Count a long section's bars only within the phrase, which keeps the search linear."""
    return bars if bars <= _LONGEST_SECTION else _LONGEST_SECTION + (bars - 1) % _PHRASE + 1


def _irregularity(bars: int) -> float:
    return 1.5 if bars % 2 else 1 if bars % _PHRASE else 0.2 * (bars > _LONGEST_SECTION)


def after_breath(line: Line, grid: int) -> int:
    """Return the first sixteenth at which another line may start. A long last note will be cut for the breath."""
    last, sixteenth = line.notes[-1], grid // 4
    return round_up(last.end + (0 if last.duration >= grid else 2 * sixteenth), sixteenth)


def free_span(line: Line, anchor: int, bar: int, grid: int) -> int:
    """Return the span of a line that was given none: an even number of bars, or one if the line is very short."""
    free = max(after_breath(line, grid), line.syllables[-1].notes[0].onset + 3 * grid // 2)
    return 1 if free <= anchor + bar // 2 else round_up(max(free - anchor - bar // 4, 1), 2 * bar) // bar


def answer(lead: Line, words: Line, start: int, grid: int) -> Line:
    """Set an ad-lib in eighths from step `start`, on the last pitches of its lead line."""
    count = len(words.syllables)
    pitches = [syllable.notes[-1].pitch for syllable in lead.syllables[:1] * count + lead.syllables][-count:]
    notes = [Note(start + place * grid // 2, grid // 2, pitch) for place, pitch in enumerate(pitches)]
    return replace(words, syllables=[replace(x, notes=[note]) for x, note in zip(words.syllables, notes, strict=True)])


def hold_last_note(last: Note, following: Line | None, bar: int, grid: int, bar_line: int) -> Note:
    """Hold a line's last note for half a bar, or up to a breath before the next line. The song ends on a bar line."""
    end = max(last.end, last.onset + bar // 2)
    if following is None:
        return replace(last, duration=bar_line + round_up(end - bar_line, bar) - last.onset)
    return replace(last, duration=min(round_up(end, grid // 2), following.notes[0].onset - grid // 2) - last.onset)


def soften_brackets(line: Line, velocity: int) -> Line:
    """Return the line with its words in brackets at this velocity, as backing vocals are sung."""
    syllables, inside = [], False
    for syllable in line.syllables:
        inside = inside or bool(re.search("[(（]", syllable.text))
        syllables.append(
            replace(syllable, notes=[replace(x, velocity=velocity) if inside else x for x in syllable.notes])
        )
        inside = inside and not re.search("[)）]", syllable.text)
    return replace(line, syllables=syllables)


def round_up(step: int, unit: int) -> int:
    """Round a step up to a multiple of `unit`."""
    return -(-step // unit) * unit
