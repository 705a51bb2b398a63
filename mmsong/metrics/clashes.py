"""Where words fight their tune, syllable by syllable.

Conventions
-----------
These are the places that `stress` and `tones` count against a song: a main stress heard on a weaker place than
another syllable of its word, an article or preposition on a downbeat, and a step against the tones. Mandarin songs
often move against the tones, so there a step clashes only if ReLyMe's table also grades it poor or worse. Words without
notes are an error.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from mmsong.languages.base import Prosody
from mmsong.metrics import stress, tones
from mmsong.metrics.views import analysed, require_notes
from mmsong.song import Line, Song, Syllable


@dataclass(frozen=True, slots=True)
class Clash:
    """`kind` is `stress`, `weak word` or `tone`. `line`, and `syllable` within it, count from 1."""

    line: int
    syllable: int
    kind: str
    reason: str


def find_clashes(song: Song) -> list[Clash]:
    """Return the clashes in singing order, each with its reason as a sentence."""
    require_notes(song)
    clashes = []
    for number, (line, pairs) in enumerate(zip(song.lines, analysed(song, None), strict=True), 1):
        prosody = [marks for _, marks in pairs]
        found = [*_of_stress(song, line, prosody), *_of_tone(song, line, prosody)]
        clashes += [Clash(number, index + 1, kind, reason) for index, kind, reason in sorted(found)]
    return clashes


def _of_stress(song: Song, line: Line, prosody: list[Prosody]) -> Iterator[tuple[int, str, str]]:
    start = 0
    for word in chain(*stress.placed_words(replace(song, lines=[line]), [prosody])):
        text = _quoted(*(x.syllable for x in word))
        if stress.stress_of(word) == 0:
            main, loud = [x.prosody.stress for x in word].index(1), max(word, key=lambda x: x.weight).syllable
            reason = f"{text} is stressed on {_quoted(word[main].syllable)}, but the beat favours {_quoted(loud)}."
            yield start + main, "stress", reason
        if stress.is_weak(word) and word[0].weight == stress.DOWNBEAT:
            yield start, "weak word", f"{text} is a small word on the bar's strongest beat."
        start += len(word)


def _of_tone(song: Song, line: Line, prosody: list[Prosody]) -> Iterator[tuple[int, str, str]]:
    for index in range(1, len(prosody)):
        (first, second), marks = line.syllables[index - 1 : index + 1], prosody[index - 1 : index + 1]
        alone = replace(song, lines=[Line([first, second])])
        if tones.contrary_motion(alone, [marks]).total and tones.tone_fit(alone, [marks]).total < 0.5:
            tune, speech = ("rises", "falls") if second.notes[0].pitch > first.notes[-1].pitch else ("falls", "rises")
            step = f"From {_quoted(first)} (tone {marks[0].tone}) to {_quoted(second)} (tone {marks[1].tone})"
            yield index, "tone", f"{step} speech {speech}, but the tune {tune}."


def _quoted(*syllables: Syllable) -> str:
    return "“" + "".join(syllable.text for syllable in syllables).strip('.,;:!?"“”，。、；：！？') + "”"
