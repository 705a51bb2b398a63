"""Test sets: which held-out songs a benchmark runs on. The choice does not depend on the seed."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path

from mmsong import corpora, formats
from mmsong.bench import songs
from mmsong.bench.options import Benchmark, Options, Recipe
from mmsong.corpora.splits import id_hash
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.metrics.comparison import song_files
from mmsong.song import Line, Song
from mmsong.song.key import find_key
from mmsong.song.labels import wording

logger = logging.getLogger(__name__)

_OWN_SIZES = (20, 8), (4, 4)
"""The songs and lines, at the full size and the quick one, of a set that does not give its own."""
_OPENING = 16
"""Songs that open with the same intervals over this many notes have one tune."""
_SINGABLE = range(4, 15)
"""The syllables in a line of a passage. Other counts are mostly ad-libs, or lines that were not broken."""
_WORDS_ONLY = ("songbook", "songci", "muchin")


@dataclass(frozen=True)
class TestSet:
    """A set's songs. `pool` has every held-out song of its corpora, whole; floors and swaps are drawn from it."""

    name: str
    recipe: Recipe
    pool: dict[str, Song]

    @cached_property
    def references(self) -> dict[str, Song]:
        """The songs that are run, each cut to its excerpt."""
        if self.recipe.passages and self.recipe.lines:
            found = (_passages(name, song, self.recipe.lines) for name, song in self.pool.items())
            return dict(islice(filter(None, chain(*zip_longest(*found))), self.recipe.songs or None))
        return {name: self.excerpt(self.pool[name]) for name in list(self.pool)[: self.recipe.songs or None]}

    @property
    def source(self) -> str:
        """The set's corpora and size, in words."""
        extent = f"the first {self.recipe.lines} lines of each" if self.recipe.lines else "whole"
        extent = f"{self.recipe.lines} lines of each" if self.recipe.passages and self.recipe.lines else extent
        kind = f"{self.recipe.split} songs" if self.recipe.split else "songs"
        used = [x for x in self.recipe.corpora if any(name.startswith(f"{x}-") for name in self.references)]
        return f"{len(self.references)} {kind} of {' and '.join(used or self.recipe.corpora)} ({extent})"

    def runs(self, rows: Sequence[str]) -> bool:
        """Say whether the set has any of some rows."""
        return any(row in self.recipe.rows for row in rows)

    def excerpt(self, song: Song) -> Song:
        """Return as many of a song's first lines as the set takes."""
        return songs.passage(song, 0, self.recipe.lines or len(song.lines))

    def others(self, name: str, seed: int, *, same_language: bool = True) -> list[Song]:
        """Return the pool's other songs, whole, in a random order."""
        language = self.pool[name].language
        names = [x for x, song in self.pool.items() if x != name and (song.language == language or not same_language)]
        return [self.pool[x] for x in sorted(names, key=lambda other: songs.seed_of(seed, name, other))]

    def other_tunes(self, seed: int) -> dict[str, Song]:
        """Put each reference's words on unrelated lines' tunes. A song for which the pool has none is left out."""
        found = {name: songs.other_tune(x, self.others(name, seed), seed) for name, x in self.references.items()}
        return {name: song for name, song in found.items() if song}

    def other_words(self, seed: int) -> dict[str, Song]:
        """Put unrelated lines' words on each reference's tune. A song for which the pool has none is left out."""
        found = {name: songs.other_words(x, self.others(name, seed), seed) for name, x in self.references.items()}
        return {name: song for name, song in found.items() if song}


def sources(sets: Iterable[TestSet]) -> str:
    """Return a sentence that names the songs of some sets."""
    return f"Measured on {'; '.join(test.source for test in sets)}."


def load_sets(benchmark: Benchmark, options: Options, notes: list[str]) -> list[TestSet]:
    """Return the benchmark's sets that have songs, and add a note on each thing that had to be left out."""
    if not benchmark.sets:
        return []
    folder = expanded(options.data) if options.data else None
    if folder and not folder.is_dir():
        raise MmsongError(f"{folder}: there is no such folder. Give prepared data, or a folder of songs.")
    languages = (options.language,) if "language" in benchmark.keys else None
    own = Recipe((), *_OWN_SIZES[0], benchmark.rows, languages)
    if folder and not corpora.prepared(folder):
        recipes, held_out = {"own": replace(own, corpora=("own",))}, {"own": _read_folder(folder, notes)}
    else:
        recipes = _recipes(benchmark, options, own)
        splits = {corpus: recipe.split or options.split for recipe in recipes.values() for corpus in recipe.corpora}
        held_out = {x: _held_out(options.data, x, splits[x]) for x in corpora.prepared(folder) if x in splits}
    sets = []
    for name, recipe in recipes.items():
        rows = tuple(row for row in recipe.rows if options.rows is None or row in options.rows)
        count, lines = (recipe.songs, recipe.lines) if options.size == "full" else recipe.quick or _OWN_SIZES[1]
        count = count if options.songs is None else options.songs
        lines = lines if options.lines is None else options.lines
        pool = _pool([held_out.get(corpus, {}) for corpus in recipe.corpora], recipe, whole=benchmark.whole)
        if rows and pool:
            sets.append(TestSet(name, replace(recipe, rows=rows, songs=count, lines=lines), pool))
        elif rows:
            notes.append(f"The set `{name}` is left out: the data has no {options.split} songs for it.")
    if not sets:
        spoken = f" in {options.language}" if languages else ""
        raise MmsongError(
            f"there is nothing to run: no {options.split} song{spoken} with words and a "
            f"melody is in the sets {', '.join(recipes)}{', with those rows' if options.rows else ''}. "
            "Prepare their corpora, or give data= a folder of songs."
        )
    return sets


def training_songs(options: Options, languages: Sequence[str] | None = None) -> Iterator[Song]:
    """Yield the open training songs that a system could copy, from `data` if it is prepared, or the data home.

    Corpora without melodies are included only when `languages` is given.
    """
    folder = options.data if corpora.prepared(options.data) else None
    names = [name for name in corpora.prepared(folder) if languages or name not in _WORDS_ONLY]
    filters = {"open_only": True, "accompaniment": False}
    return (x.song for x in corpora.load(folder, corpora=names, split="train", languages=languages, **filters))


def _recipes(benchmark: Benchmark, options: Options, own: Recipe) -> dict[str, Recipe]:
    """Return the named sets; by default the size's sets, or every prepared corpus if the data has none of theirs."""
    there = corpora.prepared(options.data)
    known = {
        name: x
        for name, x in benchmark.sets.items()
        if own.languages in (None, (x.writes,) if x.writes else x.languages)
    }
    if not there:
        raise MmsongError("there is no prepared data. Run `mmsong data prepare all`, or give data= a folder of songs.")
    usual = [name for name, recipe in known.items() if options.size == "full" or recipe.quick]
    names = options.sets or (usual if any(x in there for name in usual for x in known[name].corpora) else there)
    if unknown := [name for name in names if name not in known and name not in there]:
        raise MmsongError(f"there is no set {unknown[0]!r}. Choose among {', '.join(dict.fromkeys([*known, *there]))}.")
    return {name: known.get(name) or replace(own, corpora=(name,)) for name in names}


def _passages(name: str, song: Song, size: int) -> Iterator[tuple[str, Song]]:
    """Yield the runs of `size` different lines of a singable length, named `SONG-LINE` by their first line.

    A run starts the song, starts a section, or follows the last run that was tried.
    """
    start = 0
    while len(lines := song.lines[start : start + size]) == size:
        if len({wording(x) for x in lines}) == size and all(len(x.syllables) in _SINGABLE for x in lines):
            yield f"{name}-{start + 1}", songs.passage(song, start, start + size)
            start += size
        else:
            start += next((index for index, line in enumerate(lines) if index and line.section_start), size)


def _held_out(data: str | None, corpus: str, split: str) -> dict[str, Song]:
    records = corpora.load(data, corpora=[corpus], split=split, accompaniment=False)
    return dict(sorted(((f"{corpus}-{id_hash(x.id)}", x.song) for x in records), key=lambda item: item[0]))


def _read_folder(folder: Path, notes: list[str]) -> dict[str, Song]:
    files, found = song_files(folder), {}
    for name in sorted(files, key=id_hash):
        try:
            song = formats.read(files[name])
            if not (song.has_words and song.has_melody):
                raise MmsongError(f"{files[name]}: it lacks words that are aligned with a melody.")
            found[name] = song
        except MmsongError as error:
            logger.warning("%s", error)
    if len(found) < len(files):
        notes.append(f"{len(files) - len(found)} of the folder's {len(files)} files hold no usable song.")
    return found


def _pool(held_out: Sequence[dict[str, Song]], recipe: Recipe, *, whole: bool) -> dict[str, Song]:
    """Interleave the corpora and keep one song for each tune, since hymns share tunes and a floor must not."""
    by_tune: dict[tuple[int, ...], tuple[str, Song]] = {}
    for name, given in filter(None, chain(*zip_longest(*(corpus.items() for corpus in held_out)))):
        song = given if whole else songs.sung(given)
        if song.has_melody and (recipe.languages is None or song.language in recipe.languages):
            song.keys = song.keys or [find_key(song)]
            by_tune.setdefault(songs.intervals(Line(song.syllables))[:_OPENING], (name, song))
    return dict(by_tune.values())
