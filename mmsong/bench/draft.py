"""The `draft` benchmark: a song's own words put back on its bare tune, as they are and made to misfit."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mmsong import languages
from mmsong.bench import songs
from mmsong.bench.judged import HUMAN, write_sheet
from mmsong.bench.options import Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Systems, hushed
from mmsong.bench.tables import Measures, Scores, Table, row
from mmsong.errors import MmsongError
from mmsong.metrics import stress
from mmsong.metrics.ratio import Ratio
from mmsong.song import Line, Song, Syllable
from mmsong.song.labels import wording
from mmsong.song.phrases import find_lines
from mmsong.song.underlay import room

_OWN = {
    "own": "Draft, given only the notes",
    "own-lined": "Draft, given the notes in their lines",
    "left": "Rival: a syllable a note from the left",
    "left-lined": "Rival: the same in each line",
}
_MISFIT = {
    "misfit": "Draft",
    "misfit-notes": "Draft, keeping the notes",
    "sound": "Draft, given the true words on a tune that misfits",
    "cut": "Rival: a syllable a note in each true line, dropping the last words",
}
_ALL = (*_OWN, *_MISFIT)
_SETS = {
    "pop": Recipe(("cocopops", "rockcorpus"), 40, 16, _ALL, ("en",), quick=(4, 8)),
    "standards": Recipe(("openewld",), 20, 16, _ALL, ("en",)),
    "hymns": Recipe(("freehymns",), 20, 8, tuple(_OWN), ("en",)),
    "lieder": Recipe(("lieder",), 20, 16, tuple(_OWN), None),
    "chinese": Recipe(("telemelody", "cantopop"), 20, 16, tuple(_OWN)),
}
BENCHMARK = Benchmark(_ALL, _SETS, ("sheet",), head="lyrics")

_MISFIT_SONGS, _MISFIT_LINES = 10, 8
_CONTENT = ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM")
_PADDING = {
    None: ["and", "oh", "so", "well", "you know", "and now"],
    "VERB": ["just", "still", "really", "always", "simply"],
    "ADJ": ["so", "very", "truly"],
    "NOUN": ["old", "sweet", "little", "lonely", "beautiful"],
}
"""The words that lengthen a line: at its start, or before a word with this part of speech."""
_OWN_COLUMNS = {"right": "Syllables on their notes", "melismas": "Melismas among them", "same": "Lines unchanged"}
_MISFIT_COLUMNS = {
    "fits": "Lines that fit",
    "placed": "On their own phrase",
    "same": "Lines unchanged",
    "content": "Content words kept",
    "last": "Last words kept",
    "stress": "Stress fit",
}


def gather(systems: Systems, sets: Sequence[TestSet]) -> dict[str, dict[str, Scores]]:
    """Fit each song's own words and its misfit words. With `sheet`, write the latter out for a blind judge."""
    answers, lyrics = dict[str, dict[str, Scores]](), dict[tuple[str, str], Song]()
    for test in sets:
        answers[test.name] = {}
        for kind in test.recipe.rows:
            scores: dict[str, Measures | None] = {}
            for name, song in list(test.references.items())[: None if kind in _OWN else _MISFIT_SONGS]:
                song = song if kind in _OWN else replace(song, lines=song.lines[:_MISFIT_LINES])
                draft = songs.words_of(song) if kind in (*_OWN, "sound") else misfit(song, systems.seed(name))
                tune = misfit_tune(song, systems.seed(name)) if kind == "sound" else song
                try:
                    fitted = _fit(systems, kind, tune, draft)
                except MmsongError as error:
                    systems.fail(f"{test.name}/{kind}/{name}", "refused", str(error))
                    scores[name] = None
                    continue
                scores[name] = _measure_own(song, fitted) if kind in _OWN else _measure_misfit(tune, draft, fitted)
                if kind in _MISFIT:
                    given = {} if kind == "sound" else {("The misfit words", name): draft}
                    lyrics |= {(_MISFIT[kind], name): fitted, **given, (HUMAN, name): song}
            answers[test.name][kind] = scores
    if systems.options.sheet:
        entries = [(system, name, "any", song) for (system, name), song in lyrics.items()]
        write_sheet(systems, entries, "Each lyric is a song's words, made to misfit and then fitted to its tune.")
    return answers


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: dict[str, dict[str, Scores]]) -> list[Table]:
    """Make a table of own words for each set, with songs that have melismas apart, and one of misfit words."""
    tables, misfits = [], dict[str, dict[str, Measures | None]]()
    for test in sets:
        melismatic = {name for name, song in test.references.items() if len(song.notes) > len(song.syllables)}
        rows = []
        for part, names in (("all songs", set(test.references)), ("songs with melismas", melismatic)):
            for kind, scores in answers[test.name].items():
                if kind in _OWN and names:
                    some = {name: scores[name] for name in scores if name in names}
                    rows.append(row(f"{_OWN[kind]} ({part})", "floor" if "left" in kind else "system", some))
                elif kind in _MISFIT:
                    misfits.setdefault(kind, {}).update(scores)
        note = f"{sources([test])} A syllable is on its notes if it has just the notes that the songwriter gave it."
        tables += [Table(test.name, f"A song's own words: {test.name}", note, _OWN_COLUMNS, rows)] * bool(rows)
    note = (
        f"The first {_MISFIT_LINES} lines of up to {_MISFIT_SONGS} songs of each English set, with one to three "
        "syllables added to or removed from each line by rule. Our rows are given only the notes. One has as many "
        "notes added or removed instead, and shows how often sound words are changed."
    )
    rows = [row(_MISFIT[kind], "floor" if kind == "cut" else "system", scores) for kind, scores in misfits.items()]
    return tables + [Table("misfit", "Words that misfit", note, _MISFIT_COLUMNS, rows)] * bool(rows)


def misfit(song: Song, seed: int) -> Song:
    """Add or remove one to three syllables in each line, but keep its last word.

    Padding is put where its part of speech can stand. Modifiers and conjunctions are removed before other words.
    """
    rng, language, lines = random.Random(seed), languages.rules(song.language), []
    for line, prosody in zip(songs.words_of(song).lines, languages.analyse(song), strict=True):
        marks = iter(prosody)
        words = [(word, [next(marks).pos for _ in word][-1]) for word in line.words]
        change = rng.choice([-3, -2, -1, 1, 2, 3])
        left, order = max(-change, 0), rng.sample(words[:-1], len(words) - 1)
        for item in sorted(order, key=lambda item: item[1] not in ("ADJ", "ADV", "INTJ", "CCONJ")):
            if len(item[0]) <= left and len(words) > 2:
                words, left = [other for other in words if other is not item], left - len(item[0])
        left = abs(change) if len(words) == len(line.words) else 0
        gaps = [(0, None), *((index, pos) for index, (_, pos) in enumerate(words) if pos in _PADDING and pos and index)]
        padding = {}
        for index, pos in rng.sample(gaps, len(gaps)):
            if options := [x for x in map(language.split, _PADDING[pos]) if len(x) <= left]:
                padding[index] = rng.choice(options)
                left -= len(padding[index])
        lines.append(
            replace(line, syllables=[x for i, (word, _) in enumerate(words) for x in padding.get(i, []) + word])
        )
    return Song(lines, song.language)


def misfit_tune(song: Song, seed: int) -> Song:
    """Add or remove one to three notes in each line, by halving its longest inner notes or joining random ones."""
    rng, lines = random.Random(seed), []
    for line in song.lines:
        notes, change = line.notes, rng.choice([-3, -2, -1, 1, 2, 3])
        for _ in range(abs(change)):
            if change > 0:
                index = max(range(max(1, len(notes) - 1)), key=[note.duration for note in notes].__getitem__)
                note, half = notes[index], notes[index].duration // 2
                parts = replace(note, duration=half), replace(note, onset=note.end - half, duration=half)
                notes[index : index + 1] = parts if half else [note]
            elif len(notes) > 2:
                index = rng.randrange(len(notes) - 1)
                notes[index : index + 2] = [replace(notes[index], duration=notes[index + 1].end - notes[index].onset)]
        lines.append(replace(line, syllables=[Syllable(notes=[note]) for note in notes]))
    return replace(song, lines=lines)


def _fit(systems: Systems, kind: str, song: Song, draft: Song) -> Song:
    """Return a row's setting of the draft on the song's notes, without the lines that got no words."""

    def bare(part: Song | Line) -> Line:
        return Line([Syllable(notes=[note]) for note in part.notes])

    if kind == "left":
        return _from_the_left(replace(song, lines=[bare(song)]), Song([Line(draft.syllables)]))
    if kind in ("left-lined", "cut"):
        return _from_the_left(song, draft)
    tune = replace(songs.tune_of(song), lines=list(map(bare, song.lines)), guessed=set())
    if kind != "own-lined":
        tune = find_lines(replace(tune, lines=[bare(song)], guessed={"lines"}))
    with hushed():
        return songs.sung(systems.lyrics.write(tune, draft=draft, keep_notes=kind == "misfit-notes"))


def _from_the_left(tune: Song, draft: Song) -> Song:
    """Give each syllable of a line the next note, and the last syllable the rest. Words without room are dropped."""
    lines = []
    for line, words in zip(tune.lines, draft.lines, strict=True):
        notes, kept = line.notes, words.syllables[: len(line.notes)]
        while len(kept) > 1 and len(kept) < len(words.syllables) and not kept[-1].word_end:
            kept.pop()
        groups = [*([note] for note in notes[: len(kept) - 1]), notes[len(kept) - 1 :]]
        lines.append(Line([replace(x, notes=group) for x, group in zip(kept, groups, strict=True)]))
    return replace(tune, lines=lines)


def _measure_own(song: Song, fitted: Song) -> Measures:
    given = Counter((x.text, *x.notes) for x in fitted.syllables)
    right = [(len(x.notes) > 1, (x.text, *x.notes) in given) for x in song.syllables]
    measures = {"right": Ratio.of(ok for _, ok in right), "melismas": Ratio.of(ok for held, ok in right if held)}
    if len(fitted.lines) == 1 < len(song.lines):  # A rival that knows no lines.
        return measures
    texts = {line.text for line in fitted.lines}
    return measures | {"same": Ratio.of(line.text in texts for line in song.lines)}


def _measure_misfit(song: Song, draft: Song, fitted: Song) -> Measures:
    found = dict[str, list[bool]]((name, []) for name in _MISFIT_COLUMNS if name != "stress")
    for true, asked, line, prosody in zip(song.lines, draft.lines, fitted.lines, languages.analyse(draft), strict=True):
        notes = [note for note in song.notes if line.notes[0].onset <= note.onset < line.notes[-1].end]
        words, marks = [wording(Line(word)) for word in line.words], iter(prosody)
        tagged = [(wording(Line(word)), [next(marks).pos for _ in word][-1]) for word in asked.words]
        found["fits"].append(len(line.syllables) in room(song, notes))
        found["placed"].append(notes == true.notes)
        found["same"].append(line.text == asked.text)
        found["content"] += [word in words for word, pos in tagged if pos in _CONTENT]
        found["last"].append(words[-1] == tagged[-1][0])
    return {name: Ratio.of(values) for name, values in found.items()} | {"stress": stress.stress_fit(fitted)}
