"""The `melody` benchmark: tunes for held-out lyrics, with more and more of the human tune given away."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from mmsong import languages
from mmsong.bench import songs
from mmsong.bench.options import EXCHANGE, Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources, training_songs
from mmsong.bench.systems import Answers, Question, Systems
from mmsong.bench.tables import Measures, Scores, Table, difference, published, row
from mmsong.errors import MmsongError
from mmsong.melody import MelodyDecoding
from mmsong.melody.conditions import select
from mmsong.metrics import floors, patterns, similarity, summary
from mmsong.metrics.attributes import line_attributes
from mmsong.metrics.copying import MelodyIndex
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import tokens
from mmsong.plans import Plan, plan_of
from mmsong.plans.terms import TERMS
from mmsong.song import Meter, Song, validate

Songs = Mapping[str, Song | None]

LABELS = {
    "features": "Given the twelve controls and learned features",
    "controls": "Given the twelve controls",
    "paper": "The paper's recipe, given the twelve controls",
    "no-duration": "Given the controls less the duration group",
    "no-duration-pitch": "Given the controls less the duration and pitch groups",
    "tags": "Given the tempo, emotion and sections",
    "no-tags": "The same, with the tags hidden from the model",
    "lyrics": "Given the key, metre and range",
    "no-rules": "The same, with the stress and tone rules off",
    "words": "Given only the words",
}
_SETTING, _HEADLINE = ("lyrics", "no-rules"), ("controls", "paper")
_SETS = {
    "cocopops": Recipe(("cocopops",), 30, 0, _HEADLINE),
    "telemelody": Recipe(("telemelody",), 30, 0, _HEADLINE),
    "cantopop": Recipe(("cantopop",), 30, 0, _HEADLINE),
    "csl": Recipe(("csl",), 0, 0, (*_HEADLINE, "features", *_SETTING, "words"), quick=(0, 4)),
    "pop": Recipe(("telemelody", "cantopop"), 12, 6, tuple(LABELS), quick=(4, 4)),
    "english": Recipe(("cocopops",), 20, 8, (*_SETTING, "words")),
    "openewld": Recipe(("openewld",), 12, 6, _SETTING, quick=(12, 4)),
    "hymns": Recipe(("freehymns", "openhymnal"), 12, 4, _SETTING),
}
BENCHMARK = Benchmark(tuple(LABELS), _SETS, ("decoding", "paper", *EXCHANGE))

NO_RULES = MelodyDecoding(
    stress_clash=0, weak_word_on_downbeat=0, weak_before_stress=0, long_function_word=0, contrary_tone=0
)
_REMOVED = {"no-duration": ["duration"], "no-duration-pitch": ["duration", "pitch"]}
_UNRELATED, _SEARCHED = 4, 20
"""How many other songs the floor averages, and how many the retrieval rival searches."""
_NEARNESS = {"pd": "PD %", "dd": "DD %", "md": "MD"}
FIT = {
    "stress_fit": "Stress fit",
    "weak_words_on_downbeats": "Weak words on downbeats",
    "contrary_motion": "Contrary motion",
    "parallel_motion": "Parallel motion",
    "tone_fit": "Tone fit",
    "rests_inside_words": "Rests inside words",
}
_PROFILE = {
    "copied": "Longest copied run",
    "pitch_range": "Range",
    "leaps": "Leaps",
    "scale_consistency": "Scale",
    "pitch_class_entropy": "Entropy",
    "groove_consistency": "Groove",
    "pitch_repetition": "Repeats keep pitch",
    "rhythm_repetition": "Repeats keep rhythm",
}
_PUBLISHED = {
    "CSL-L2M with learned features": (97.98, 98.62, 0.25),
    "CSL-L2M, all controls": (86.35, 93.50, 1.27),
    "CSL-L2M less the duration group": (85.82, 86.41, 1.37),
    "CSL-L2M less the pitch group too": (66.07, 85.65, 1.78),
    "CSL-L2M, tags": (63.18, 63.59, 2.03),
    "CSL-L2M, no musical controls": (49.20, 59.13, 2.26),
    "TeleMelody": (40.02, 49.82, 2.93),
    "SongComposer": (33.37, 44.98, 3.12),
}


def plan_for(rung: str, reference: Song) -> Plan:
    """Return what a row is told of the human tune. The paper's recipe knows only 4/4."""
    reference = replace(reference, chords=[])
    plan = plan_of(reference)
    if rung in (*_SETTING, "words"):
        return Plan() if rung == "words" else Plan(key=plan.key, meter=plan.meter, range=plan.range)
    if rung == "paper":
        return plan_of(replace(reference, meters=[Meter()]))
    removed = {condition.name for condition in select(_REMOVED.get(rung, ()))}
    kept = [name for name, term in TERMS.items() if term.attribute not in removed and not rung.endswith("tags")]
    return replace(plan, lines={number: {name: line[name] for name in kept} for number, line in plan.lines.items()})


def melody_question(systems: Systems, words: Song, plan: Plan, seed: int, **options: Any) -> Question:
    """Ask for a tune for some words. The options are those of `MelodyWriter.write`, but chords default to none."""
    inputs: dict[str, Song | Plan] = {".txt": words, ".json": words, ".yaml": plan}
    if "features" in options:
        inputs[".features.mid"] = options["features"]
    options = {"plan": plan, "seed": seed, "chords": "none", "decoding": systems.options.decoding, **options}
    return Question("melody", inputs, lambda writer: writer.write(words, **options), words.language)


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Write every row's songs."""

    def question(test: TestSet, rung: str, name: str) -> Question | None:
        reference = test.references[name]
        if rung == "paper" and not systems.options.paper:
            return None
        if rung == "features" and systems.generating and not systems.melody.model.config.has_features:
            systems.notes.append("The model has no learned features, so that row is left out.")
            return None
        options: dict[str, dict[str, Any]] = {
            "features": {"features": reference},
            "paper": {"decoding": "paper"},
            "no-tags": {"without": ["labels"]},
            "no-rules": {"decoding": NO_RULES},
        }
        words, plan = songs.words_of(reference, headers=rung != "words"), plan_for(rung, reference)
        asked = melody_question(systems, words, plan, systems.seed(name), **options.get(rung, {}))
        return replace(asked, writer="paper") if rung == "paper" else asked

    return systems.ask_rows(sets, question)


def faults(song: Song | None, reference: Song, plan: Plan) -> Measures:
    """Say which rules a song breaks. It is `invalid` if it breaks any, or is missing."""
    broken = {"absent": song is None}
    if song is not None:
        pitches, (low, high) = [note.pitch for note in song.notes], plan.range or (0, 127)
        broken |= {
            "unsung": "".join(tokens(song.text)) != "".join(tokens(reference.text)) or not song.has_melody,
            "malformed": not _valid(song),
            "out_of_range": not all(low <= pitch <= high for pitch in pitches),
            "wrong_meter": bool(plan.meter and {x.name for x in song.meters or [Meter()]} != {plan.meter.name}),
        }
    return {name: Ratio.of([fault]) for name, fault in {"invalid": any(broken.values()), **broken}.items()}


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """Tabulate validity, the word setting of each language, the tunes by themselves, and each set's nearness."""
    sets = [test for test in sets if answers[test.name]]
    tables, ladders = [_validity(sets, answers)], [_ladder(systems, test, answers[test.name]) for test in sets]
    if sets := [test for test in sets if "lyrics" in answers[test.name]]:
        human = {name: song for test in sets for name, song in test.references.items()}
        written: dict[str, dict[str, Song | None]] = {rung: {} for rung in _SETTING}
        for test, rung in product(sets, _SETTING):
            written[rung] |= {k: x if x and x.has_melody else None for k, x in answers[test.name].get(rung, {}).items()}
        for language in dict.fromkeys(song.language for song in human.values()):
            spoken = {name: song for name, song in human.items() if song.language == language}
            note = sources(test for test in sets if test.references.keys() & spoken)
            tables.append(_setting(systems, str(language), note, spoken, written))
        tables.append(_profile(systems, sources(sets), human, written["lyrics"]))
    note = (
        "Measured by Chai and Wang (AAAI 2025, Tables 1 and 2) on other data: about 500 Mandarin songs of their own. "
        "They give no floor, and do not say how their time grid maps to these measures."
    )
    rows = [published(label, pd=pd, dd=dd, md=md) for label, (pd, dd, md) in _PUBLISHED.items()]
    return [*tables, *ladders, Table("published", "Published figures", note, _NEARNESS, rows)]


def _valid(song: Song) -> bool:
    try:
        validate(song)
    except MmsongError:
        return False
    return True


def _nearness(reference: Song, *estimates: Song) -> Measures:
    scores = [similarity.scores(reference, estimate) for estimate in estimates]
    return {key: Ratio.of([Ratio.of(score[key] for score in scores).value]) for key in _NEARNESS}


def _retrieved(reference: Song, others: Sequence[Song]) -> Song:
    """Replace each line by the line of the other songs whose twelve attributes are nearest to its own."""
    donors = [(other, line) for other in others for line in other.lines]
    found = np.vstack([line_attributes(other) for other in others])
    distances = np.abs(line_attributes(reference)[:, None] - found) / (found.std(0) + 1e-9)
    return songs.joined(reference, [donors[index] for index in distances.sum(2).argmin(1)])


def _ladder(systems: Systems, test: TestSet, answers: Mapping[str, Songs]) -> Table:
    nearest, floor, blind = dict[str, Measures](), dict[str, Measures](), dict[str, Measures]()
    for name, reference in test.references.items():
        if others := test.others(name, systems.options.seed, same_language=False)[:_SEARCHED]:
            moved = [floors.in_key_of(reference, other) for other in others]
            nearest[name] = _nearness(reference, _retrieved(reference, moved))
            floor[name] = _nearness(reference, *map(test.excerpt, moved[:_UNRELATED]))
            blind[name] = _nearness(reference, *map(test.excerpt, others[:_UNRELATED]))
    scores = {
        rung: systems.score(f"{test.name}/{rung}", written, lambda name, x: _nearness(test.references[name], x))
        for rung, written in answers.items()
    }
    rows = [row(LABELS[x], "system", scores[x], blind if x == "words" else floor) for x in LABELS if x in scores]
    rivals = {
        "controls": ("given the controls: the nearest lines of other songs", nearest),
        "lyrics": ("given the key and octave: unrelated songs", floor),
        "words": ("given nothing: unrelated songs", blind),
    }
    rows += [row(f"Rival {label}", "floor", rival) for label, rival in rivals.values()]
    rows += [difference(f"`{x}` less its rival", scores[x], rivals[x][1], floor) for x in rivals if x in scores]
    note = f"{sources([test])} Rows with controls or tags also have the key, metre and range."
    return Table(f"nearness-{test.name}", f"Nearness to the human tune: {test.name}", note, _NEARNESS, rows, "bars")


def _validity(sets: Sequence[TestSet], answers: Answers) -> Table:
    ours, human = dict[str, Measures](), dict[str, Measures]()
    for test in sets:
        for rung, written in answers[test.name].items():
            for name, song in written.items():
                reference = test.references[name]
                ours[f"{test.name}/{rung}/{name}"] = faults(song, reference, plan_for(rung, reference))
                human.setdefault(name, faults(reference, reference, plan_for("lyrics", reference)))
    invalid = sum(int(song["invalid"].total) for song in ours.values())
    absent = sum(int(song["absent"].total) for song in ours.values())
    note = (
        f"**{invalid} of the {len(ours)} songs of all rows and sets are invalid.** The cells are shares of songs. "
        "A human song breaks the last rule if it changes metre."
    )
    columns = {
        "invalid": "Invalid",
        "absent": "Not written",
        "unsung": "Words not all sung",
        "malformed": "Overlaps or bad notes",
        "out_of_range": "Out of range",
        "wrong_meter": "Metre not kept",
    }
    rows = [replace(row("All rows", "system", ours), failed=absent), row("Human", "human", human)]
    return Table("validity", "Valid songs", note, columns, rows)


def _setting(systems: Systems, code: str, note: str, human: Mapping[str, Song], written: Mapping[str, Songs]) -> Table:
    def scores(each: Songs) -> Scores:
        return {name: summary.of_setting(x) if x else None for name, x in each.items() if name in human}

    floor = scores({name: songs.shifted_words(song, systems.seed(name)) for name, song in human.items()})
    rows = [row(LABELS[rung], "system", scores(each), floor) for rung, each in written.items() if each.keys() & human]
    rows += [row("Floor: shifted words", "floor", floor), row("Human", "human", scores(human))]
    note += " The decoder aims at these measures, so the row with its rules off shows what the model has learnt."
    return Table(f"setting-{code}", f"Words on the tune: {languages.rules(code).name}", note, FIT, rows)


def _profile(systems: Systems, note: str, human: Mapping[str, Song], written: Songs) -> Table:
    training = [song for song in training_songs(systems.options) if song.has_melody]
    index = MelodyIndex(training)

    def measure(song: Song) -> Measures:
        return summary.of_melody(song) | {
            "copied": Ratio.of([index.longest_run(song).length] if training else []),
            "pitch_repetition": patterns.pitch_repetition(song),
            "rhythm_repetition": patterns.rhythm_repetition(song),
        }

    ours, theirs = ({name: measure(x) if x else None for name, x in each.items()} for each in (written, human))
    floor = {name: measure(songs.shuffled_pitches(song, systems.seed(name))) for name, song in human.items()}
    rows = [row(LABELS["lyrics"], "system", ours), row("Floor: shuffled pitches", "floor", floor)]
    rows += [row("Human", "human", theirs), difference("Ours less human", ours, theirs)]
    note += (
        " The copied run is the mean over songs of the most notes in a row whose intervals are in any of "
        f"{len(training):,} training songs. Nearer the human row is better."
    )
    return Table("tunes", "The tunes by themselves", note, _PROFILE, rows)
