"""A perfect system, a random one and a copying one land where they should."""

from types import SimpleNamespace

import numpy as np
import pytest

import mmsong
from mmsong.bench import control, songs
from mmsong.bench.melody import faults
from mmsong.melody import MelodyConfig
from mmsong.melody.inputs import classify, fit_edges, shift_key, shift_line
from mmsong.melody.planner import make_brief
from mmsong.metrics.attributes import line_attributes
from mmsong.plans import Plan


def figures(result, table, label):
    (row,) = [row for row in result.table(table).rows if row.label.startswith(label) and "less human" not in row.label]
    return SimpleNamespace(row=row, **{key: cell.value for key, cell in row.cells.items()})


@pytest.fixture(scope="module")
def config(corpus):
    return MelodyConfig(edges=fit_edges(np.vstack([line_attributes(song) for song in corpus.test + corpus.train])))


def test_a_perfect_melody_scores_as_the_human_does(bench, melodist):
    result = bench("melody", "rows=lyrics", melody=melodist(lambda human, _: human))
    near = figures(result, "nearness-mine", "Lyrics only,")
    assert (near.pd, near.dd, near.md, near.stress_fit, near.row.songs, near.row.failed) == (100, 100, 0, 1, 10, 0)
    assert result.table("nearness-mine").rows[-1].cells["pd"].low > 20
    assert figures(result, "validity", "All").invalid == 0
    assert figures(result, "setting-en", "Floor").stress_fit < 0.7
    assert result.table("tunes").rows[-1].cells["copied"].value == 0


def test_a_random_melody_is_at_the_floor(bench, melodist, random_song):
    result = bench("melody", "rows=lyrics", melody=melodist(lambda _, seed: random_song(seed)))
    gain = result.table("nearness-mine").rows[-1]
    for key, noise in {"pd": 8, "dd": 8, "md": 0.5}.items():
        assert gain.cells[key].value == pytest.approx(0, abs=noise)
    assert figures(result, "setting-en", "Lyrics only").stress_fit == pytest.approx(0.5, abs=0.12)


def test_a_copied_melody_is_caught(bench, melodist, corpus):
    result = bench("melody", "rows=lyrics", melody=melodist(lambda _, seed: corpus.train[seed % 4]))
    assert figures(result, "tunes", "Lyrics only").copied == 32
    assert figures(result, "tunes", "Human").copied < 9


def test_a_system_that_gives_up_takes_the_floor_and_is_counted(bench, melodist, tmp_path):
    def give_up(human, _):
        raise RuntimeError(human.text)

    result = bench("melody", "rows=controls", melody=melodist(give_up))
    ours, floor = (figures(result, "nearness-mine", label) for label in ("All twelve", "Floor"))
    assert (ours.pd, ours.md, ours.row.songs, ours.row.failed) == (floor.pd, floor.md, 10, 10)
    assert figures(result, "validity", "All").invalid == 1
    assert set(result.failures.values()) == {"RuntimeError"}
    assert "river" not in (tmp_path / "out" / "melody.json").read_text()


def test_each_broken_rule_makes_a_song_invalid(corpus):
    human = corpus.test[0]
    plan = Plan(meter=mmsong.Meter(), range=(60, 76))
    high, short, waltz, overlapping = (human.copy() for _ in range(4))
    high.lines[0] = shift_line(high.lines[0], 24)
    short.lines[-1].syllables.pop()
    waltz.meters = [mmsong.Meter(3, 4)]
    overlapping.lines[1] = shift_line(overlapping.lines[1], ticks=-960)
    broken = [
        {k for k, x in faults(song, human, plan).items() if x.total} for song in (high, short, waltz, overlapping)
    ]
    assert broken == [{"invalid", rule} for rule in ("out_of_range", "unsung", "wrong_meter", "malformed")]


def test_a_request_reaches_the_model_as_the_classes_that_are_scored(corpus, config):
    song = corpus.test[0].copy()
    song.lines, song.keys = [shift_line(line, 2) for line in song.lines], [shift_key(song.keys[0], 2)]
    asked = control.request(song, config.edges, normalize=True, seed=1)
    brief = make_brief(songs.words_of(song), asked.plan, config, np.random.default_rng(0), shape=True)
    assert (asked.shift, brief.shift) == (-2, -2)
    assert (classify(brief.asked, config.edges) == asked.classes).all()
    assert (asked.classes != classify(line_attributes(corpus.test[0]), config.edges)).any()


def test_control_is_one_when_obeyed_and_near_nothing_when_ignored(bench, melodist, random_song, config, monkeypatch):
    monkeypatch.setattr(control, "_SHIFTS", (0, 0))
    monkeypatch.setattr(control, "_RESAMPLES", 20)
    obeyed = bench("control", melody=melodist(lambda human, _: human, config))
    assert min(figures(obeyed, "summary", "All").PM, figures(obeyed, "summary", "All").mean) > 0.99
    assert abs(figures(obeyed, "summary", "Floor").mean) < 0.2
    assert len(obeyed.table("matrix").rows) == 12
    ignored = bench("control", "force=true", melody=melodist(lambda _, seed: random_song(seed), config))
    assert abs(figures(ignored, "summary", "All").mean) < 0.2


@pytest.mark.parametrize("kind", ["perfect", "random", "copying"])
def test_lyrics_from_another_system(bench, corpus, random_song, tmp_path, kind):
    bench("lyrics", "rows=right", f"export={tmp_path / 'x'}")
    folder = tmp_path / "theirs" / "mine" / "right"
    folder.mkdir(parents=True)
    for number, path in enumerate(sorted((tmp_path / "x" / "references" / "mine").glob("*.json"))):
        assert not mmsong.read(tmp_path / "x" / "inputs" / "mine" / "right" / path.name).has_words
        song = {"perfect": mmsong.read(path), "random": random_song(100 + number), "copying": corpus.train[0]}[kind]
        (folder / f"{path.stem}.txt").write_text(song.text)
    result = bench("lyrics", "rows=right", "judges=false", f"outputs={tmp_path / 'theirs'}")
    ours, human = (figures(result, "fit-mine", label) for label in ("Right music", "Human"))
    assert ours.exact_syllables == 1
    assert ours.stress_fit == (1 if kind == "perfect" else pytest.approx(0.5, abs=0.15))
    assert ours.copied == 16 if kind == "copying" else ours.copied < human.copied + 1
    assert (ours.distinct_2_overall <= 0.1) == (kind == "copying")


@pytest.mark.parametrize(("kind", "first", "rank"), [("perfect", 1, 1), ("tied", 0.1, 5.5), ("contrary", 0, 6)])
def test_matching_from_another_system(bench, corpus, tmp_path, kind, first, rank):
    bench("cross", "rows=melody-head", "lines=2", f"export={tmp_path / 'x'}")
    folder = tmp_path / "theirs" / "mine" / "melody-head"
    folder.mkdir(parents=True)
    for path in (tmp_path / "x" / "inputs" / "mine" / "melody-head").glob("*.txt"):
        texts, given = path.read_text().splitlines(), mmsong.read(path.with_suffix(".json"))
        known = {line.text for line in given.lines}
        song = next(song for song in corpus.test if known & {line.text for line in song.lines})
        true = song.lines[int(path.stem.split("-")[-1]) - 1].text
        assert len(set(texts)) == 10 and true not in known
        losses = {"perfect": [x != true for x in texts], "tied": [1] * 10}
        losses["contrary"] = [x != next(other for other in texts if other != true) for x in texts]
        (folder / f"{path.stem}.csv").write_text(",".join(str(int(x)) for x in losses[kind]))
    result = bench("cross", "rows=melody-head", "lines=2", f"outputs={tmp_path / 'theirs'}")
    ours = figures(result, "matching-en", "Melody head")
    assert (ours.first, ours.rank, ours.row.cells["first"].count) == (pytest.approx(first), rank, 20)
    assert figures(result, "matching-en", "Floor").first == pytest.approx(0.1)


def test_round_trips_and_swaps_tell_a_head_that_listens_from_one_that_does_not(bench, melodist, corpus, random_song):
    def poet(tune, seed, **_):
        return next((song for song in corpus.test if song.notes == tune.notes), random_song(seed))

    rows = "rows=tune,tune-reseeded,tune-swapped,words,words-tune,tune-words"
    heads = {"lyrics": SimpleNamespace(write=poet)}
    heard = bench("cross", rows, melody=melodist(lambda human, seed: human or random_song(seed)), **heads)
    assert figures(heard, "trip-tune-mine", "Round trip less").rhythm > 0.5
    assert heard.table("trip-words-mine").rows[0].cells["stress"].value == 1
    assert figures(heard, "swap-tune-mine", "Floor").contour == 0
    assert figures(heard, "swap-tune-mine", "Swapped less").contour > 0.5
    deaf = bench("cross", rows, "force=true", melody=melodist(lambda _, seed: random_song(seed)), **heads)
    assert deaf.table("trip-words-mine").rows[0].cells["stress"].value == pytest.approx(0.5, abs=0.12)
    assert figures(deaf, "swap-tune-mine", "Swapped less").contour == 0
