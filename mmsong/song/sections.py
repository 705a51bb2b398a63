"""Matches the lines of a section with those of other sections of its kind. Lines are counted from 0."""

from collections.abc import Iterator

from mmsong.song.labels import wording
from mmsong.song.song import Song


def section_spans(song: Song) -> Iterator[tuple[str | None, range, list[range]]]:
    """Yield each section's label, its lines, and the lines of each earlier section with that label."""
    start, seen = 0, dict[str | None, list[range]]()
    for section in song.sections:
        label, span = section[0].section, range(start, start + len(section))
        yield label, span, seen.get(label, [])
        start, seen[label] = span.stop, [*seen.get(label, []), span]


def tune_sources(song: Song) -> list[int | None]:
    """Return, for each line, the earlier line whose tune it should take, or None.

    That is the first line with the same words, for choice in an earlier section of its kind, or else the line at the
    same place in the first such section.
    """
    words, sources = [wording(line) for line in song.lines], list[int | None]()
    firsts = {text: index for index, text in reversed(list(enumerate(words))) if text}
    for _, span, earlier in section_spans(song):
        for place, index in enumerate(span):
            counterpart = [*earlier[0][place : place + 1]] if earlier else []
            others = (other for lines in (counterpart, *earlier, [firsts.get(words[index], index)]) for other in lines)
            sources.append(
                next((x for x in others if words[x] == words[index] and x < index), min(counterpart, default=None))
            )
    return sources


def word_sources(song: Song) -> dict[int, int]:
    """Map each line of a later chorus to the line of an earlier one whose words it should repeat.

    That is the line at the same place, if it has as many syllables. A chorus of twice the length goes round twice.
    """
    sizes, sources = [len(line.syllables) for line in song.lines], dict[int, int]()
    for label, span, earlier in section_spans(song):
        for place, index in enumerate(span if label == "chorus" else ()):
            others = [x[place % len(x)] for x in earlier if place < len(x) or len(span) % len(x) == 0]
            if fits := [other for other in others if sizes[other] == sizes[index]]:
                sources[index] = sources.get(fits[0], fits[0])
    return sources


def match_lines(song: Song, other: Song) -> list[int]:
    """Return, for each line of `song`, its counterpart in `other`. The lines of both must have section labels.

    Songs with as many lines match line by line. Otherwise the second chorus takes the second chorus, or the last if
    there are fewer, and a section that `other` lacks takes its verse. The first and last lines of a section match.
    """
    if len(song.lines) == len(other.lines):
        return list(range(len(other.lines)))
    theirs = {label: [*earlier, span] for label, span, earlier in section_spans(other)}
    matches = []
    for label, span, earlier in section_spans(song):
        choices = theirs.get(label) or theirs.get("verse") or next(iter(theirs.values()))
        match = choices[min(len(earlier), len(choices) - 1)]
        matches += [match[round(i * (len(match) - 1) / max(1, len(span) - 1))] for i in range(len(span))]
    return matches
