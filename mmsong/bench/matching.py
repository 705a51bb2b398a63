"""Matching: which of ten lines was written for this tune?

The other nine have as many syllables, and come from other held-out songs of the same set and language, so that
neither length nor style tells them apart. A system gives each a loss, and the lowest is its choice.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mmsong import languages
from mmsong.bench import songs
from mmsong.bench.sets import TestSet
from mmsong.bench.systems import Question, Systems
from mmsong.bench.tables import Measures, Row, Table, row
from mmsong.lyrics import LyricWriter
from mmsong.melody import MelodyWriter
from mmsong.melody.conditions import UNKNOWN_FROM_LYRICS
from mmsong.melody.scoring import line_losses
from mmsong.metrics import stress, tones
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.summary import pooled
from mmsong.song import Line, Song
from mmsong.song.labels import wording

HEADS = ("melody-head", "lyric-head")
CANDIDATES = 10
_BEFORE, _AFTER = 2, 1
"""Lines of context. Without one after it, the candidate would be read as the song's end."""
_LYRIC_HEAD_TAKES = 3
"""The lyric head is slow, and ranks one in this many of a song's lines."""
_TIE = 1e-4
_HIDDEN = (*UNKNOWN_FROM_LYRICS, "emotion", "section")


@dataclass(frozen=True)
class Match:
    """Line `index` of a `passage` of a song, and the candidates for its words, of which number `true` is right."""

    test: str
    song: str
    passage: Song
    index: int
    candidates: list[Line]
    true: int

    def sung(self, words: Line) -> Song:
        """Return the passage with some words in the line's place."""
        lines = [*self.passage.lines]
        lines[self.index] = songs.with_words(lines[self.index], words)
        return replace(self.passage, lines=lines)


Answers = dict[str, list[tuple[Match, list[float] | None]]]
"""By head."""


def matches(test: TestSet, name: str, seed: int) -> dict[str, Match]:
    """Draw some of a song's different lines that have enough candidates, keyed by `SONG-LINE`."""
    song, generator = test.pool[name], random.Random(songs.seed_of(seed, name, "matching"))
    others, found = [line for other in test.others(name, seed) for line in other.lines], dict[str, Match]()
    places = list({wording(line): index for index, line in reversed(list(enumerate(song.lines)))}.values())
    for index in generator.sample(places, len(places)):
        line = song.lines[index]
        rivals = {wording(other): other for other in others if len(other.syllables) == len(line.syllables)}
        rivals.pop(wording(line), None)
        if len(rivals) >= CANDIDATES - 1:
            candidates, true = generator.sample(list(rivals.values()), CANDIDATES - 1), generator.randrange(CANDIDATES)
            candidates.insert(true, line)
            passage = songs.passage(song, max(0, index - _BEFORE), index + _AFTER + 1)
            # Sections are fixed, or the model's rule for them would see which candidate repeats a line.
            passage.lines = [Line(x.syllables, "verse") for x in passage.lines]
            found[f"{name}-{index + 1}"] = Match(test.name, name, passage, min(index, _BEFORE), candidates, true)
            if len(found) == test.recipe.lines:
                break
    return found


def ranked(losses: Sequence[float], true: int) -> Measures:
    """Score the true line's rank. Tied candidates share their places, as a random order would."""
    better = sum(loss < losses[true] - _TIE for loss in losses)
    tied = sum(abs(loss - losses[true]) <= _TIE for loss in losses)
    return {"first": Ratio(0 if better else 1 / tied, 1), "rank": Ratio(better + (tied + 1) / 2, 1)}


def melody_losses(writer: MelodyWriter, match: Match) -> list[float]:
    """Return the nats of the line's tune under each candidate."""
    losses = line_losses(writer.model, [match.sung(words) for words in match.candidates], _HIDDEN)
    return [float(song[match.index, 0]) for song in losses]


def lyric_losses(writer: LyricWriter, match: Match) -> list[float]:
    """Return each candidate's nats with the tune less its nats without, so that fluency counts for nothing."""
    texts, silent = [line.text for line in match.candidates], songs.words_of(match.passage)
    with_tune, without = (
        writer.candidate_losses(song, match.index, texts, context=False)
        for song in (match.passage, replace(silent, style=match.passage.style))
    )
    return [a - b for (a, _), (b, _) in zip(with_tune, without, strict=True)]


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Collect each head's losses. The lyric head reads English only."""
    answers: Answers = {head: [] for head in HEADS}
    for test in sets:
        if not test.runs(HEADS):
            continue
        drawn = [list(matches(test, name, systems.options.seed).items()) for name in test.references]
        if lacking := sum(not song for song in drawn):
            systems.notes.append(f"In `{test.name}`, {lacking} songs have no line with enough candidates to match.")
        every = dict(pair for song in drawn for pair in song)
        some = {key: x for song in drawn for key, x in song[::_LYRIC_HEAD_TAKES] if x.passage.language == "en"}
        for head, writer, chosen in zip(HEADS, ("melody", "lyrics"), (every, some), strict=True):
            found = systems.ask(test, head, {key: _question(x, writer) for key, x in chosen.items()})
            answers[head] += [(chosen[key], losses) for key, losses in found.items()]
    return answers


def tabulate(answers: Answers) -> list[Table]:
    """Make a table for each language."""
    tables = []
    for language in dict.fromkeys(match.passage.language for found in answers.values() for match, _ in found):
        heads = {
            head: [pair for pair in found if pair[0].passage.language == language] for head, found in answers.items()
        }
        rows = []
        for head, found in heads.items():
            label, names = head.replace("-", " ").capitalize(), dict.fromkeys(match.test for match, _ in found)
            rows += [_row(label, "system", found)] if found else []
            rows += [
                _row(f"{label}: {x}", "system", [p for p in found if p[0].test == x]) for x in names if len(names) > 1
            ]
        lines = [match for match, _ in max(heads.values(), key=len)]
        rows.append(
            _row(
                "Rival: a stress and tone rule",
                "floor",
                [(match, _rule_losses(match)) for match in lines],
            )
        )
        rows.append(_row("Floor: chance", "floor", [(match, [0.0] * CANDIDATES) for match in lines]))
        counts = " and ".join(
            f"{len(found)} lines for the {head.replace('-', ' ')}" for head, found in heads.items() if found
        )
        note = f"Each system is given a tune and {CANDIDATES} lines of its length, and picks the true one; {counts}."
        columns = {"first": "Ranked first", "rank": "Mean rank"}
        title = f"Matching: {languages.rules(language).name}"
        tables.append(Table(f"matching-{language}", title, note, columns, rows, "bars" if language == "en" else None))
    return tables


def _question(match: Match, writer: str) -> Question:
    blank = match.sung(songs.tune_of(match.passage).lines[match.index])
    inputs: Mapping[str, Song | str] = {
        ".json": replace(blank, title=None),
        ".txt": "".join(f"{line.text}\n" for line in match.candidates),
    }
    losses = melody_losses if writer == "melody" else lyric_losses
    return Question(writer, inputs, lambda head: losses(head, match), numbers=CANDIDATES)


def _rule_losses(match: Match) -> list[float]:
    """Count each candidate's stresses off the beat, weak words on downbeats, and moves against its tones."""
    losses = []
    for words in match.candidates:
        song = replace(match.passage, lines=[songs.with_words(match.passage.lines[match.index], words)])
        prosody = languages.analyse(song)
        fit, weak = stress.stress_fit(song, prosody), stress.weak_words_on_downbeats(song, prosody)
        losses.append(fit.count - fit.total + weak.total + tones.contrary_motion(song, prosody).total)
    return losses


def _row(label: str, kind: str, found: Sequence[tuple[Match, list[float] | None]]) -> Row:
    """Pool the lines by song. A line that failed is a tie of all ten, and its song counts as failed."""
    by_song: dict[str, list[Measures]] = {}
    for match, losses in found:
        by_song.setdefault(match.song, []).append(ranked(losses or [0.0] * CANDIDATES, match.true))
    failed = {match.song for match, losses in found if losses is None}
    return replace(row(label, kind, {name: pooled(lines) for name, lines in by_song.items()}), failed=len(failed))
