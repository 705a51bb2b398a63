"""The `cross` benchmark: do the words shape the melody, and the melody the words? Matching, round trips and swaps.

The rows `tune` and `words` are what the heads write for a human lyric and a human tune. `tune-words` and `words-tune`
are the ways back. The `reseeded` and `swapped` rows share a second seed, and differ only in their input.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from mmsong.bench import matching, songs
from mmsong.bench.lyrics import lyric_question
from mmsong.bench.melody import Songs, melody_question, plan_for
from mmsong.bench.options import EXCHANGE, Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Question, Systems
from mmsong.bench.tables import Measures, Scores, Table, difference, row
from mmsong.metrics import patterns
from mmsong.metrics.ratio import Ratio
from mmsong.song import Line, Song
from mmsong.song.labels import wording

_TUNES = ("tune", "tune-reseeded", "tune-swapped")
_TRIPS = (*_TUNES, "tune-words", "words", "words-reseeded", "words-swapped", "words-tune")
_SETS = {
    "openewld": Recipe(("openewld",), 40, 3, matching.HEADS, ("en",), quick=(15, 3)),
    "cocopops": Recipe(("cocopops",), 30, 3, matching.HEADS, ("en",)),
    "hymns": Recipe(("freehymns", "openhymnal"), 20, 3, matching.HEADS, ("en",)),
    "lieder": Recipe(("lieder",), 10, 3, matching.HEADS, ("en",)),
    "cantopop": Recipe(("cantopop",), 20, 3, matching.HEADS[:1]),
    "telemelody": Recipe(("telemelody",), 20, 3, matching.HEADS[:1]),
    "trips": Recipe(("openewld", "cocopops"), 50, 2, _TRIPS, ("en",), quick=(2, 2)),
}
BENCHMARK = Benchmark((*matching.HEADS, *_TRIPS), _SETS, ("lyric_model", "decoding", *EXCHANGE))

Answers = tuple[matching.Answers, dict[str, dict[str, Songs]]]


@dataclass(frozen=True)
class _Side:
    """What one head writes, how two such outputs are compared, and what its input is in a line."""

    output: str
    back: str
    trip: str
    head: str
    measures: Mapping[str, Callable[[Song, Song], Ratio]]
    given: Callable[[Line], Hashable]
    human: str


_TUNE = _Side(
    "tune",
    "words-tune",
    "melody, lyrics, melody",
    "melody head",
    {"rhythm": patterns.rhythm_similarity, "contour": patterns.contour_similarity},
    wording,
    "Human: the same words set again",
)
_WORDS = _Side(
    "words",
    "tune-words",
    "lyrics, melody, lyrics",
    "lyric head",
    {"stress": patterns.stress_similarity},
    songs.intervals,
    "Human: other words to the same tune",
)


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Collect the matching losses, and each set's songs by row."""
    return matching.gather(systems, sets), {test.name: _write(systems, test) for test in sets if test.runs(_TRIPS)}


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """Tabulate the matching, and then each set's round trips and swaps."""
    tables, seed = matching.tabulate(answers[0]), systems.options.seed
    for test in sets:
        if written := answers[1].get(test.name):
            for side, unrelated in ((_WORDS, test.other_words(seed)), (_TUNE, test.other_tunes(seed))):
                if written[side.back]:
                    tables.append(_trip(systems, test, side, written, unrelated))
                if all(written[f"{side.output}{kind}"] for kind in ("", "-reseeded", "-swapped")):
                    tables.append(_swap(systems, test, side, written, unrelated))
    return tables


def _write(systems: Systems, test: TestSet) -> dict[str, Songs]:
    """Write every row of the round trips and swaps. The lyric head's rows take only the English songs."""

    def tunes(kind: str, inputs: Songs, take: int) -> Songs:
        def question(name: str, song: Song) -> Question:
            plan = plan_for("lyrics", test.references[name])
            return melody_question(systems, songs.words_of(song), plan, systems.seed(name, take))

        return systems.ask(test, kind, {name: question(name, x) if x else None for name, x in inputs.items()})

    def words(kind: str, inputs: Songs, take: int) -> Songs:
        english = {name: song for name, song in inputs.items() if test.references[name].language == "en"}
        questions = {name: lyric_question(x, systems.seed(name, take)) if x else None for name, x in english.items()}
        return systems.ask(test, kind, questions)

    seed, human = systems.options.seed, test.references
    written = {"tune": tunes("tune", human, 1), "words": words("words", human, 1)}
    return written | {
        "tune-reseeded": tunes("tune-reseeded", human, 2),
        "tune-swapped": tunes("tune-swapped", test.other_words(seed), 2),
        "words-tune": tunes("words-tune", written["words"], 3),
        "words-reseeded": words("words-reseeded", human, 2),
        "words-swapped": words("words-swapped", test.other_tunes(seed), 2),
        "tune-words": words("tune-words", written["tune"], 3),
    }


def _compared(systems: Systems, place: str, side: _Side, first: Songs, second: Songs) -> Scores:
    """Measure how like each second song is to its first. A pair fails if either song failed."""
    pairs = {name: (start, x) if x and (start := first.get(name)) else None for name, x in second.items()}
    return systems.score(place, pairs, lambda _, pair: {key: alike(*pair) for key, alike in side.measures.items()})


def _trip(systems: Systems, test: TestSet, side: _Side, written: Mapping[str, Songs], unrelated: Songs) -> Table:
    def kept(kind: str, outputs: Songs) -> Scores:
        return _compared(systems, f"{test.name}/{kind}", side, test.references, outputs)

    names, swapped = written[side.back], f"{side.output}-swapped"
    floor = kept("unrelated", {name: unrelated[name] for name in names if name in unrelated})
    trip, blind = kept(side.back, names), kept(swapped, written[swapped])
    rows = [
        row("Round trip", "system", trip, floor),
        row(f"Rival: the {side.head} on a swapped input", "floor", blind),
        row("Floor: unrelated lines", "floor", floor),
        row(side.human, "human", {name: _again(test.pool[name], side) for name in names}),
        difference("Round trip less swapped input", trip, blind, floor),
    ]
    note = f"{sources([test])} The share of the pattern that survives. The human row is from the whole songs."
    columns = {key: f"{key.title()} kept" for key in side.measures}
    title = f"Round trip ({side.trip}): {test.name}"
    return Table(f"trip-{side.output}-{test.name}", title, note, columns, [x for x in rows if x.songs])


def _swap(systems: Systems, test: TestSet, side: _Side, written: Mapping[str, Songs], unrelated: Songs) -> Table:
    def moved(kind: str, first: Songs, second: Songs) -> Scores:
        alike = _compared(systems, f"{test.name}/{side.output}-{kind}", side, first, second)
        return {
            name: x and {key: Ratio(r.count - r.total, r.count) for key, r in x.items()} for name, x in alike.items()
        }

    first = written[side.output]
    swapped, reseeded = (moved(kind, first, written[f"{side.output}-{kind}"]) for kind in ("swapped", "reseeded"))
    rows = [
        row("Input and seed changed", "system", swapped, reseeded),
        row("Floor: only the seed changed", "floor", reseeded),
        row("Human: unrelated lines", "human", moved("unrelated", test.references, unrelated)),
        difference("Swapped less reseeded", swapped, reseeded),
    ]
    note = f"{sources([test])} The share of the pattern that changes. A head that ignores its input has no difference."
    columns = {key: f"{key.title()} moved" for key in side.measures}
    return Table(f"swap-{side.output}-{test.name}", f"Swap test ({side.head}): {test.name}", note, columns, rows)


def _again(song: Song, side: _Side) -> Measures:
    """Measure the likeness of lines that have the same input: the same words, or the same tune under other words."""
    firsts: dict[Hashable, Line] = {}
    pairs = []
    for line in song.lines:
        first = firsts.setdefault((len(line.syllables), side.given(line)), line)
        if first is not line and (side is _TUNE or wording(first) != wording(line)):
            pairs.append((first, line))
    if not pairs:
        return {}
    earlier, later = (replace(song, lines=list(lines)) for lines in zip(*pairs, strict=True))
    return {key: alike(earlier, later) for key, alike in side.measures.items()}
