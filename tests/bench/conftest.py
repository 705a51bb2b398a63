import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mmsong import Key, Line, Meter, Note, Song, Syllable
from mmsong.bench import plots, runner
from mmsong.bench.systems import Systems
from mmsong.corpora import Record, store

TROCHEES = "riv-er sil-ver morn-ing lan-tern win-dow gar-den".split()
IAMBS = "a-way to-day be-gin a-lone be-low re-turn".split()


def make_song(seed):
    """Four lines of four words. Every stress is on a beat, and the other syllable off it."""
    rng, lines, degree = random.Random(seed), [], 4
    for number in range(4):
        syllables = []
        for place in range(4):
            word, off = rng.choice(TROCHEES + IAMBS), rng.choice([120, 240, 360])
            start = number * 3840 + place * 960
            times = [(0, off), (off, 960 - off)] if word in TROCHEES else [(off, 480 - off), (480, 480)]
            for text, (onset, duration), last in zip(word.split("-"), times, (False, True), strict=True):
                degree = min(max(degree + rng.randint(-2, 2), 0), 9)
                pitch = [60, 62, 64, 65, 67, 69, 71, 72, 74, 76][degree]
                syllables.append(Syllable(text, last, [Note(start + onset, duration, pitch)]))
        lines.append(Line(syllables))
    return Song(lines, "en", meters=[Meter()], keys=[Key()])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A prepared corpus, `mine`, with its songs by split."""
    folder = tmp_path_factory.mktemp("prepared")
    splits = ["test"] * 10 + ["train"] * 4 + ["validation"] * 2
    records = [Record("mine", str(i), x, True, make_song(i), []) for i, x in enumerate(splits)]
    store.write_rows(folder / "mine.parquet", map(store.to_row, records))
    return SimpleNamespace(folder=folder, **{x: [r.song for r in records if r.split == x] for x in set(splits)})


@pytest.fixture
def bench(corpus, tmp_path, monkeypatch):
    """Run a benchmark on every test song, without the cost of drawing. `melody` and `lyrics` stand in for heads."""
    monkeypatch.setattr(plots, "draw", lambda table: b"")

    def run(name, *words, **heads):
        for head, writer in heads.items():
            monkeypatch.setattr(Systems, head, writer)
        return runner.run(name, [f"data={corpus.folder}", f"out={tmp_path / 'out'}", "songs=0", *words])

    return run


@pytest.fixture
def melodist(corpus):
    """A melody head that sings the words to the tune that `pick(human song, seed)` gives."""

    def make(pick):
        def write(words, *, seed, **_):
            human = next((song for song in corpus.test if song.text == words.text), None)
            tune = pick(human, seed)
            pairs = zip(tune.syllables, words.syllables, strict=True)
            slots = [replace(syllable, notes=slot.notes) for slot, syllable in pairs]
            return replace(tune, lines=[Line(slots[start : start + 8]) for start in range(0, 32, 8)])

        return SimpleNamespace(write=write, model=SimpleNamespace(config=SimpleNamespace(has_features=True)))

    return make


@pytest.fixture(scope="session")
def random_song():
    return make_song
