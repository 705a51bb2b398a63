"""`mmsong bench lyrics sheet=FILE`: lyrics for 24 fixed tunes and topics, measured, and shuffled on a blind sheet.

`topics.tsv` has the topics, none of which is a songbook song's. `human_topics.tsv` gives some held-out passages a true
topic of their own (model-labelled), so that human lyrics can stand on the sheet as a ceiling.
"""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

from mmsong.bench import judged, songs
from mmsong.bench.lyrics import lyric_question
from mmsong.bench.melody import Songs
from mmsong.bench.options import EXCHANGE, Benchmark, Options, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Question, Systems
from mmsong.bench.tables import Measures, Table, row
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.lyrics import rhyme
from mmsong.metrics import lyrics, stress, tones
from mmsong.metrics.ratio import Ratio
from mmsong.song import Song

_ROW = "written"
_POP = Recipe(("cocopops", "rockcorpus"), 24, 8, (_ROW,), ("en",), quick=(24, 8), passages=True)
_SETS = {
    "en": _POP,
    "zh": replace(_POP, corpora=("telemelody", "csl"), languages=("zh",)),
    "de": replace(_POP, writes="de"),
    "es": replace(_POP, writes="es"),
}
BENCHMARK = Benchmark((_ROW,), _SETS, ("sheet", "others", "language", *EXCHANGE), "lyrics")
_COLUMNS = {
    "exact": "Exact syllables",
    "stress": "Heard stress",
    "contrary": "Against the tones",
    "polysyllables": "Polysyllables",
    "rhymes": "Asked rhymes, perfect",
    "near_rhymes": "Perfect or near",
    "all_rhymes": "With those of short sections",
    "repeated": "Repeated lines",
    "shared": "Phrases shared with other songs",
}


def topics_of(test: TestSet, options: Options) -> dict[str, str]:
    """Return the topic of each of a set's tunes."""
    rows = [x for x in _read("topics.tsv") if x["split"] == options.split]
    if options.language not in rows[0]:
        raise MmsongError(f"there are no topics in {options.language}. Choose among {', '.join(_SETS)}.")
    return {name: x[options.language] for name, x in zip(test.references, cycle(rows))}


def gather(systems: Systems, sets: Sequence[TestSet]) -> dict[str, Songs]:
    """Write a lyric for each tune with the defaults, and read those of the other systems. The result is by system."""
    test, options = sets[0], systems.options
    questions: dict[str, Question] = {}
    for name, topic in topics_of(test, options).items():
        question = lyric_question(test.references[name], options.seed + 1, about=topic, language=options.language)
        questions[name] = replace(question, inputs={**question.inputs, ".topic.txt": f"{topic}\n"})
    ours, others = Path(options.outputs).resolve().name if options.outputs else "mmsong", dict[str, Songs]()
    for folder in (expanded(x) for x in options.others or ()):
        if not (folder / test.name / _ROW).is_dir():
            raise MmsongError(f"{folder}: it has no folder {test.name}/{_ROW}. Lay it out as export= does its inputs.")
        if (label := folder.resolve().name) in (*others, ours, judged.HUMAN):
            raise MmsongError(f"{folder}: two systems would be called {label!r}. Rename one folder.")
        others[label] = {name: systems.read(f"{test.name}/{_ROW}/{name}", x, folder) for name, x in questions.items()}
    return {ours: systems.ask(test, _ROW, questions), **others}


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Mapping[str, Songs]) -> list[Table]:
    """Write the sheet and its key, and tabulate how each system's lyrics fit their tunes."""
    test, options = sets[0], systems.options
    topics, rows = topics_of(test, options), []
    entries = [(label, name, topics[name], x) for label, each in answers.items() for name, x in each.items()]
    if not test.recipe.writes:
        true = {x["passage"]: x["topic"] for x in _read("human_topics.tsv")}
        entries += [(judged.HUMAN, name, true[name], x) for name, x in test.references.items() if name in true]
        answers = {**answers, judged.HUMAN: test.references}
    for label, each in answers.items():
        written = {name: song for name, song in each.items() if song}
        shared = dict(zip(written, lyrics.shared_phrases(list(written.values())), strict=True))
        scores = systems.score(f"{test.name}/{label}", each, partial(_measure, test))
        scores = {name: x and {**x, "shared": shared[name]} for name, x in scores.items()}
        rows.append(row(label, "human" if label == judged.HUMAN else "system", scores))
    about = f"{sources([test])} Each system was given the tune and a topic in `{options.language}`."
    if options.sheet:
        judged.write_sheet(systems, entries, about)
    note = (
        f"{about} The asked scheme is our default, {rhyme.DEFAULT}, which also rhymes the end of a section of another "
        "length. Our decoder enforces the syllables, and seeks the stress, tones and rhymes, so only the judge's "
        "marks tell whether a lyric is good."
    )
    return [Table("fit", "Lyrics on a topic: their fit to the tune", note, _COLUMNS, rows)]


def _measure(test: TestSet, name: str, song: Song) -> Measures:
    if not song.has_words:
        raise MmsongError("it has no words.")
    tune = test.references[name]
    sung = songs.on_tune(song, tune)
    sections = [replace(x, syllables=line.syllables) for x, line in zip(tune.lines, song.lines, strict=False)]
    asked = [pair for group in rhyme.groups(None, replace(song, lines=sections)) for pair in pairwise(group)]
    return {
        "exact": lyrics.exact_syllables(tune, song),
        **({"stress": stress.stress_fit(sung), "contrary": tones.contrary_motion(sung)} if sung.lines else {}),
        "polysyllables": stress.polysyllables(song),
        "rhymes": lyrics.rhyme_scheme(replace(song, lines=sections), rhyme.DEFAULT),
        "near_rhymes": lyrics.rhyme_scheme(replace(song, lines=sections), rhyme.DEFAULT, near=True),
        "all_rhymes": Ratio.of(rhyme.rhymes(sections[a], sections[b], song.language or "en") for a, b in asked),
        "repeated": lyrics.repeated_lines(song),
    }


def _read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text("utf-8").splitlines(), delimiter="\t"))
