"""Describes possible line ends by named features such as `rest=3`. `phrases` gives each name a weight.

Lengths are relative to the syllables around them, so neither the tempo nor the notated values matter. A gap has the
index of the syllable after it, so gap 0 is the start.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import ClassVar, Protocol

from mmsong.song.song import Song, Syllable

_RATIOS = (0.4, 0.6, 0.85, 1.2, 1.7, 2.4, 3.4, 4.8, 7.5, 13)
_RESTS = (0.2, 0.45, 0.8, 1.5, 3, 6)
_PAUSES = (0.85, 1.3, 1.8, 2.6, 3.6)
_BARS = (0.45, 0.7, 0.97, 1.03, 1.4, 1.6, 1.85, 1.97, 2.03, 2.15, 2.6, 2.97, 3.03, 3.7, 3.97, 4.03, 4.3, 5.5, 8.1)
_MARKS = dict.fromkeys(".!?…。！？", "stop") | dict.fromkeys(";:—–；：", "pause") | dict.fromkeys(",，、", "comma")
_QUOTES = "\"'“”‘’«»()（）「」『』 "


class WordRules(Protocol):
    """The part of a `Language` that the line finder uses."""

    capitalises_nouns: ClassVar[bool]
    leaning_words: ClassVar[frozenset[str]]
    opening_words: ClassVar[frozenset[str]]


class BoundaryFeatures:
    """The features of a stretch of a song. `kind` is `words` on notes, `notes` alone or `text` alone."""

    def __init__(self, song: Song, syllables: Sequence[Syllable], language: WordRules | None) -> None:
        self.gaps: list[list[str]] = [[] for _ in range(len(syllables) + 1)]
        self._bars: list[float] = []
        worded, sung = any(syllable.text for syllable in syllables), bool(syllables[0].notes)
        self.kind = "text" if not sung else "words" if worded else "notes"
        self._style = "any"
        if worded:
            self._add_words(syllables, language)
        if sung and len(syllables) > 1:
            pauses = self._add_rhythm(syllables, song.ticks_per_quarter)
            self._add_tune(syllables, pauses)
            if song.meters:
                self._add_metre(song, syllables, pauses)

    def line(self, start: int, stop: int) -> tuple[str, str]:
        """Return the features of a line between two gaps: its syllables, and its bars up to the next line."""
        timed = self._bars and stop < len(self._bars)
        bars = bisect(_BARS, self._bars[stop] - self._bars[start]) if timed else "unknown"
        return f"syllables={stop - start} {self._style}", f"bars={bars} {self._style}"

    def _add_words(self, syllables: Sequence[Syllable], language: WordRules | None) -> None:
        texts = [syllable.text.strip(_QUOTES) for syllable in syllables]
        marks = [_MARKS.get(text[-1:], "none") for text in texts]
        capitals = [text[:1].isupper() and text.split("'")[0].split("’")[0] != "I" for text in texts]
        punctuated = sum(mark != "none" for mark in marks) > len(texts) / 40
        nouns = bool(language and language.capitalises_nouns)
        case = _case(texts, marks, capitals, nouns)
        for index, gap in pairwise(index for index, syllable in enumerate(syllables) if syllable.text):
            features, mark, last, following = self.gaps[gap], marks[index], texts[index], texts[gap]
            features.append(f"mark={mark if punctuated or mark != 'none' else 'unused'}")
            if case != "unused" and not (nouns and capitals[gap] and mark == "none"):
                letter = "capital" if capitals[gap] else "small" if following[:1].islower() else "other"
                features.append(f"letter={letter} {case} {'unmarked' if mark == 'none' else 'marked'}")
            if language:
                whole_before = not index or syllables[index - 1].word_end
                features += ["leaning"] * (whole_before and last.lower() in language.leaning_words)
                features += ["opening"] * (syllables[gap].word_end and following.lower() in language.opening_words)
        self._add_repeats("words", [text.lower() or index for index, text in enumerate(texts)], 3)

    def _add_rhythm(self, syllables: Sequence[Syllable], quarter: int) -> list[float]:
        """Add rhythm features, and return the pause at each gap: its syllable's time relative to those nearby."""
        onsets = [syllable.notes[0].onset for syllable in syllables]
        spans = [b - a for a, b in pairwise([*onsets, syllables[-1].notes[-1].end])]
        units = [median(spans[max(0, index - 12) : index + 12]) for index in range(len(spans))]
        silences = [0, *(b.notes[0].onset - a.notes[-1].end for a, b in pairwise(syllables)), 0]
        rests = [bisect(_RESTS, silence / unit) for silence, unit in zip(silences, [1, *units], strict=True)]
        share = sum(rest > 1 for rest in rests) / len(spans)
        self._style = style = "legato" if share < 0.03 else "breathing" if share < 0.3 else "detached"
        lengths = [bisect(_RATIOS, span / unit) for span, unit in zip(spans, units, strict=True)]
        for gap in range(1, len(spans)):
            span, rest = spans[gap - 1], rests[gap]
            before = bisect(_RATIOS, span / max(spans[max(0, gap - 4) : gap - 1], default=span))
            after = bisect(_RATIOS, span / max(spans[gap : gap + 3]))
            self.gaps[gap] += [
                f"gap {style}",
                f"rest={rest} {style}",
                f"quarters of rest={bisect(_RESTS, silences[gap] / quarter)}",
                f"length={lengths[gap - 1]}",
                f"length={lengths[gap - 1]} {style} {'rest' if rest > 1 else 'held'}",
                f"against before={before}",
                f"against after={after}",
                f"against both={min(before, after)} {style}",
                f"next length={lengths[gap]}",
                f"previous length={lengths[gap - 2] if gap > 1 else 'none'}",
                f"next rest={min(3, max(rests[gap + 1 : gap + 3]))}",
                f"notes={min(3, len(syllables[gap - 1].notes))}",
            ]
        return [4.0, *(min(4.0, span / unit) for span, unit in zip(spans[:-1], units, strict=False)), 4.0]

    def _add_tune(self, syllables: Sequence[Syllable], pauses: list[float]) -> None:
        pitches = [syllable.notes[0].pitch for syllable in syllables]
        for gap, (last, following) in enumerate(pairwise(syllables), 1):
            leap = following.notes[0].pitch - last.notes[-1].pitch
            approach = pitches[gap - 1] - pitches[max(0, gap - 2)]
            self.gaps[gap] += [
                f"leap={bisect((-7.5, -4.5, -2.5, -0.5, 0.5, 2.5, 4.5, 7.5), leap)}",
                f"approach={bisect((-2.5, -0.5, 0.5, 2.5), approach)}",
            ]
        self._add_repeats("tune", pitches, 5)
        gaps = range(len(pitches) + 1)
        self._add_echoes("same start", [tuple(pitches[gap : gap + 4]) for gap in gaps], pauses)
        self._add_echoes("same end", [tuple(pitches[max(0, gap - 4) : gap]) for gap in gaps], pauses)

    def _add_metre(self, song: Song, syllables: Sequence[Syllable], pauses: list[float]) -> None:
        quarter, bars, strengths = song.ticks_per_quarter, 0.0, []
        onsets = [round(4 * syllable.notes[0].onset / quarter) * quarter // 4 for syllable in syllables]
        for onset, following in pairwise([*onsets, onsets[-1]]):
            meter = song.meters[bisect(song.meters, onset, key=lambda meter: meter.onset) - 1]
            strengths.append(meter.strength((onset - meter.onset) % meter.bar_ticks(quarter), quarter))
            self._bars.append(bars)
            bars += (following - onset) / meter.bar_ticks(quarter)
        steps = [round(48 * bars) for bars in self._bars]
        pause_at = dict(zip(steps, pauses, strict=False))
        for gap, step in enumerate(steps[1:], 1):
            period = next((length for length in (192, 96, 48, 24) if step % length == 0), 0)
            self.gaps[gap] += [
                f"beats={strengths[gap - 1]} {strengths[gap]}",
                f"next beats={strengths[gap]} {strengths[gap + 1] if gap + 1 < len(steps) else 'none'}",
                f"from start={period} {self._style}",
            ]
            for bars in (1, 2, 4):
                around = [pause_at.get(step + 48 * bars * times, 0) for times in (-2, -1, 1, 2)]
                self.gaps[gap].append(f"pauses every {bars} bars={bisect(_PAUSES, fmean(sorted(around)[2:]))}")
        self._add_echoes("same place", [step % 48 for step in steps], pauses)

    def _add_repeats(self, name: str, items: Sequence[Hashable], length: int) -> None:
        """Mark the start and end of each repeated passage, where what precedes or follows its occurrences differs."""
        before, after = defaultdict(set), defaultdict(set)
        passages = [tuple(items[start : start + length]) for start in range(len(items) - length + 1)]
        for start, passage in enumerate(passages):
            before[passage].add(items[start - 1] if start else None)
            after[passage].add(items[start + length] if start + length < len(items) else None)
        for start, passage in enumerate(passages):
            self.gaps[start] += [f"{name} repeat starts"] * (len(before[passage]) > 1)
            self.gaps[start + length] += [f"{name} repeat ends"] * (len(after[passage]) > 1)

    def _add_echoes(self, name: str, keys: Sequence[Hashable], pauses: list[float]) -> None:
        """Add the mean pause at the other gaps that have the same key."""
        alike = defaultdict(list)
        for gap, key in enumerate(keys):
            alike[key].append(gap)
        for gaps in alike.values():
            total = sum(pauses[gap] for gap in gaps)
            for gap in gaps if len(gaps) > 1 else ():
                self.gaps[gap].append(f"{name}={bisect(_PAUSES, (total - pauses[gap]) / (len(gaps) - 1))}")


def _case(texts: list[str], marks: list[str], capitals: list[bool], capital_nouns: bool) -> str:
    """Tell how capitals are used: to open each line as in `verse`, as in `prose`, or `unused`."""
    if not 0 < sum(capitals[1:]) < 0.5 * len(texts):
        return "unused"
    after_commas = [capital for mark, capital in zip(marks, capitals[1:], strict=False) if mark == "comma"]
    if len(after_commas) >= 2:
        return "verse" if fmean(after_commas) >= 0.3 else "prose"
    unforced = sum(capital and mark != "stop" for mark, capital in zip(marks, capitals[1:], strict=False))
    return "verse" if not capital_nouns and unforced >= len(texts) / 16 else "prose"
