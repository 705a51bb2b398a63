"""The `lyrics` benchmark: how likely the lyric head finds held-out words, and what it writes for held-out tunes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from mmsong import languages
from mmsong.bench import songs
from mmsong.bench.judges import FluencyJudge, TopicJudge
from mmsong.bench.melody import FIT
from mmsong.bench.options import EXCHANGE, Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources, training_songs
from mmsong.bench.systems import Answers, Question, Systems
from mmsong.bench.tables import Cell, Measures, Row, Scores, Table, difference, row
from mmsong.errors import MmsongError
from mmsong.lyrics import LyricWriter, rhyme
from mmsong.lyrics.paper import write_freely
from mmsong.metrics import floors, lyrics, meaning, stress, summary
from mmsong.metrics.copying import WordIndex
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import tokens
from mmsong.song import Song

_LABELS = {
    "right": "Right music",
    "rhymed": "Right music, rhyme ABAB",
    "no-stress": "Right music, stress rule off",
    "no-tones": "Right music, tone rule off",
    "no-line-endings": "Right music, line-ending rule off",
    "no-rhyme": "Right music, rhyme rule off",
    "wrong": "Wrong music",
    "text": "Text only",
    "twin": "Text-only twin",
    "paper": "The report's recipe",
    "paper_wrong": "The report's recipe, wrong music",
    "paper_twin": "The report's text-only twin",
    "plain": "The language model alone",
    "shuffled": "Floor: shuffled words",
}
_RIVALS = ("twin", "paper", "paper_twin")
_LOSSES = tuple(f"loss-{x}" for x in ("right", "wrong", "text", "plain", "shuffled", *_RIVALS, "paper_wrong"))
_RULES_OFF = ("no-stress", "no-tones", "no-line-endings")
_WRITING = ("right", "rhymed", *_RULES_OFF, "no-rhyme", "wrong", "text", "paper")
_STRESSED, _TONAL = (tuple(x for x in _WRITING if x != unused) for unused in ("no-tones", "no-stress"))
_SETS = {
    "openewld": Recipe(("openewld",), 24, 4, _LOSSES, ("en",), quick=(10, 4)),
    "cocopops": Recipe(("cocopops",), 24, 4, _LOSSES, ("en",)),
    "hymns": Recipe(("freehymns", "openhymnal"), 12, 4, _LOSSES, ("en",)),
    "pop": Recipe(("cocopops",), 8, 4, _STRESSED, ("en",), quick=(2, 4)),
    "telemelody": Recipe(("telemelody",), 0, 8, _LOSSES, ("zh",), quick=(6, 4)),
    "mandopop": Recipe(("telemelody",), 8, 4, _TONAL, ("zh",), quick=(2, 4)),
    "lieder": Recipe(("lieder",), 6, 4, (*_LOSSES, "right", "no-stress"), ("de",), quick=(2, 4)),
}
BENCHMARK = Benchmark((*_LOSSES, *_WRITING), _SETS, ("language", "judges", *_RIVALS, *EXCHANGE), "lyrics")

_FIT = {"exact_syllables": "Exact syllables", "polysyllables": "Polysyllables", **FIT}
_TEXT = {
    "rhyme": "Rhyme",
    "scheme": "Requested rhymes",
    "repeated_lines": "Repeated lines",
    "repeated_verse": "The same, outside a chorus",
    "distinct_1": "Distinct words",
    "distinct_2": "Distinct pairs",
    "distinct_2_overall": "Distinct pairs, all songs",
    "dangling_ends": "Dangling ends",
    "unusual_ends": "Unusual ends",
    "copied": "Longest copied run",
    "copied_lines": "Copied lines",
    "topic": "Topic",
    "surprisal": "Judge's nats a token",
}
_SCHEMES = {"rhymed": "ABAB"}


def lyric_question(song: Song, seed: int, **options: Any) -> Question:
    """Ask for words for a song's tune and its slots, by default in the language of the song."""
    tune, language = songs.tune_of(song), options.get("language", song.language)
    options |= {"language": language, "seed": seed, "melisma": False}
    return Question("lyrics", {".mid": tune, ".json": tune}, lambda writer: writer.write(tune, **options), language)


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Collect every row's losses or songs. A row of another model is run only if its option names one."""
    plain = cache(lambda writer: LyricWriter(writer.model_for(systems.options.language).untrained()))
    wrong = {test.name: test.other_tunes(systems.options.seed) for test in sets}

    def question(test: TestSet, kind: str, name: str) -> Question | None:
        row, seed = kind.removeprefix("loss-"), systems.seed(name)
        song, rival = test.references[name], row.removesuffix("_wrong")
        music = wrong[test.name].get(name) if row.endswith("wrong") else song
        if music is None or (rival in _RIVALS and not getattr(systems.options, rival)):
            return None
        if row == "plain" and systems.generating and not systems.lyrics.model_for(song.language).config.language_model:
            return None  # Without a pretrained language model, the untrained one is random weights.
        if kind in _WRITING:
            return _writing(row, music, seed)
        if row == "shuffled":
            song = music = floors.shuffle_words(song, seed)
        heard = None if row in ("text", "plain", "twin", "paper_twin") else music

        def answer(writer: LyricWriter) -> list[float]:
            losses = (plain(writer) if row == "plain" else writer).line_losses(song, heard)
            return [sum(column) for column in zip(*losses, strict=True)]

        inputs = dict.fromkeys((".txt", ".json"), heard or songs.words_of(song))
        return Question(rival if rival in _RIVALS else "lyrics", inputs, answer, numbers=2)

    return systems.ask_rows(sets, question)


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """Tabulate the losses of all sets together, and then each set's written lyrics."""
    tables = [_losses(systems, [test for test in sets if answers[test.name].keys() & _LOSSES], answers)]
    if writing := [test for test in sets if answers[test.name].keys() & _WRITING]:
        options = systems.options
        training = list(training_songs(options, [options.language]))
        lines = {tuple(tokens(line.text)) for song in training for line in song.lines}
        index = (WordIndex(training), lines) if training else None
        judged = options.judges and options.language == "en"
        judges = (TopicJudge(device=options.device), FluencyJudge(device=options.device)) if judged else None
        for test in writing:
            tables += _written(systems, test, answers[test.name], index, judges)
    return tables


def _writing(row: str, song: Song, seed: int) -> Question:
    decoding = row if row in _RULES_OFF else "default"
    scheme = "none" if row == "no-rhyme" else _SCHEMES.get(row)
    asked = lyric_question(song, seed, rhyme=scheme, decoding=decoding, music=row != "text")
    if row == "paper":
        return replace(asked, writer="paper", answer=lambda writer: write_freely(writer.model, song, seed))
    counts = "".join(f"{len(line.syllables)}\n" for line in song.lines)
    return replace(asked, inputs={".txt": counts}) if row == "text" else asked


def _losses(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> Table:
    def scores(test: TestSet, kind: str) -> Scores:
        def measure(name: str, numbers: list[float]) -> Measures:
            nats, tokens = numbers
            if nats < 0 or tokens < 1:
                raise MmsongError("it must hold the song's nats and then its tokens, neither of them negative.")
            return {"token": Ratio(nats, round(tokens)), "syllable": Ratio(nats, len(test.references[name].syllables))}

        return systems.score(f"{test.name}/loss-{kind}", answers[test.name].get(f"loss-{kind}", {}), measure)

    by_set = {test.name: {kind: scores(test, kind) for kind in _LABELS} for test in sets}
    every = {kind: {name: x for own in by_set.values() for name, x in own[kind].items()} for kind in _LABELS}
    rows = [
        row(label, "floor" if kind == "shuffled" else "system", every[kind], every["shuffled"])
        for kind, label in _LABELS.items()
    ]
    rows += [
        difference(f"Right less {_LABELS[x].lower()}", every["right"], every[x]) for x in ("wrong", "text", "twin")
    ]
    rows += [
        difference(f"The report's recipe less {label}", every["paper"], every[kind])
        for kind, label in (("paper_wrong", "wrong music"), ("paper_twin", "its twin"))
    ]
    if len(by_set) > 1:
        rows += [difference(f"Right less wrong music: {name}", x["right"], x["wrong"]) for name, x in by_set.items()]
    note = (
        f"{sources(sets)} The words are the human ones. Lower is better; compare two tokenizers by the syllable. "
        "Text only is the same model without its music. A twin is trained without any, on the same texts for as long."
    )
    columns = {"token": "Nats a token", "syllable": "Nats a syllable"}
    return Table("loss", "Held-out loss", note, columns, [x for x in rows if x.songs], "bars")


def _written(
    systems: Systems,
    test: TestSet,
    answers: Mapping[str, Mapping[str, Song | None]],
    index: tuple[WordIndex, set[tuple[str, ...]]] | None,
    judges: tuple[TopicJudge, FluencyJudge] | None,
) -> list[Table]:
    def measure(scheme: str, name: str, song: Song) -> Measures:
        reference, whole = test.references[name], test.pool[name]
        if not song.has_words:
            raise MmsongError("it has no words.")
        sung = songs.on_tune(song, reference)
        measures = (summary.of_setting(sung) if sung.lines else {}) | summary.of_lyrics(song)
        measures["exact_syllables"] = lyrics.exact_syllables(reference, song)
        measures["polysyllables"] = stress.polysyllables(song)
        measures["scheme"] = lyrics.rhyme_scheme(song, scheme)
        measures["repeated_verse"] = lyrics.repeated_lines(song, chorus=False)
        measures["unusual_ends"] = endings.unusual(song, without=whole)
        if index:
            written = [tuple(tokens(x.text)) for x in song.lines]
            stock = 3 if languages.rules(song.language).spaced else 5  # Anyone might write a line this short.
            measures["copied"] = Ratio.of([index[0].longest_run(song).length])
            measures["copied_lines"] = Ratio.of(line in index[1] for line in written if len(line) > stock)
        if judges:
            measures["surprisal"] = meaning.surprisal([song], judges[1])[0]
            said = {line.text for line in reference.lines}
            if rest := "\n".join(dict.fromkeys(line.text for line in whole.lines if line.text not in said)):
                measures["topic"] = Ratio.of(meaning.topic_similarity([rest], [song], judges[0]))
        return measures

    endings = lyrics.LineEndings(test.pool.values())
    texts = {kind: answers[kind] for kind in _WRITING if kind in answers}
    texts["shuffled"] = {name: floors.shuffle_words(x, systems.seed(name)) for name, x in test.references.items()}
    texts["unrelated"] = test.other_words(systems.options.seed)
    texts["human"] = test.references
    scores = {
        kind: systems.score(f"{test.name}/{kind}", written, partial(measure, _SCHEMES.get(kind, rhyme.DEFAULT)))
        for kind, written in texts.items()
    }

    def whole_row(label: str, kind: str, key: str) -> Row:
        made = row(label, kind, scores[key], scores["shuffled"])
        pairs = lyrics.distinct_ngrams(*filter(None, texts[key].values()))
        return replace(made, cells=made.cells | ({"distinct_2_overall": Cell(pairs.value)} if pairs.count else {}))

    rows = [whole_row(_LABELS[kind], "system", kind) for kind in _WRITING if kind in scores]
    floor = {"shuffled": _LABELS["shuffled"], "unrelated": "Floor: unrelated lines"}
    rows += [*(whole_row(label, "floor", key) for key, label in floor.items()), whole_row("Human", "human", "human")]
    rows += [
        difference(f"Right less {_LABELS[kind].lower()}", scores["right"], scores[kind], scores["shuffled"])
        for kind in ("wrong", "text")
        if kind in scores and "right" in scores
    ]
    fit = f"{sources([test])} Every row is measured on the right tune, whatever it was written for."
    text = (
        f"{sources([test])} The scheme is {rhyme.DEFAULT} unless the row names another; only our writer is told it. "
        "Dangling ends are words that the decoder also avoids. Unusual ends are judged apart from it: words that the "
        "set's other human songs use but never end a line on. The copied run is in words. Topic is the cosine with "
        "the rest of the human lyric, which no system is told. Fewer nats are more fluent."
    )
    return [
        Table(f"fit-{test.name}", f"Written words on the tune: {test.name}", fit, _FIT, rows, "bars"),
        Table(f"text-{test.name}", f"Written words as text: {test.name}", text, _TEXT, rows),
    ]
