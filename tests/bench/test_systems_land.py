"""A perfect system, a random one and a copying one land where they should."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import mmsong
from mmsong.bench import control
from mmsong.bench.melody import faults
from mmsong.plans import Plan
from mmsong.song.transforms import shift_line


def figures(result, table, label):
    (row,) = [row for row in result.table(table).rows if row.label.startswith(label)]
    return SimpleNamespace(row=row, **{key: cell.value for key, cell in row.cells.items()})


def test_a_perfect_melody_scores_as_the_human_does(bench, melodist):
    result = bench("melody", "rows=lyrics", melody=melodist(lambda human, _: human))
    near = figures(result, "nearness-mine", "Given")
    assert (near.pd, near.dd, near.md, near.row.songs, near.row.failed) == (100, 100, 0, 10, 0)
    assert figures(result, "setting-en", "Given").stress_fit == 1
    assert (
        figures(result, "nearness-mine", "Rival given the controls").dd
        > figures(result, "nearness-mine", "Rival given the key").dd
    )
    assert result.table("nearness-mine").rows[-1].cells["pd"].low > 20
    assert figures(result, "validity", "All").invalid == 0
    assert figures(result, "setting-en", "Floor").stress_fit < 0.7
    assert result.table("tunes").rows[-1].cells["copied"].value == 0


def test_a_random_melody_is_at_the_floor(bench, melodist, random_song):
    result = bench("melody", "rows=lyrics", melody=melodist(lambda _, seed: random_song(seed)))
    gain = result.table("nearness-mine").rows[-1]
    for key, noise in {"pd": 8, "dd": 8, "md": 0.5}.items():
        assert gain.cells[key].value == pytest.approx(0, abs=noise)
    assert figures(result, "setting-en", "Given").stress_fit == pytest.approx(0.5, abs=0.12)


def test_a_copied_melody_is_caught(bench, melodist, corpus):
    result = bench("melody", "rows=lyrics", melody=melodist(lambda _, seed: corpus.train[seed % 4]))
    assert figures(result, "tunes", "Given").copied == 32
    assert figures(result, "tunes", "Human").copied < 9


@pytest.mark.parametrize("tries", [0, 1])
def test_failed_songs_take_the_floor_unless_all_fail(bench, melodist, corpus, tmp_path, tries):
    def give_up(human, _):
        if human in corpus.test[:tries]:
            return human
        raise RuntimeError(human.text)

    result = bench("melody", "rows=controls", melody=melodist(give_up))
    ours, floor = (figures(result, "nearness-mine", label) for label in ("Given", "Rival given the key"))
    assert (ours.row.songs, ours.row.failed) == (10, 10 - tries)
    assert floor.pd < ours.pd < floor.pd + 10 if tries else ours.row.cells == {}
    assert figures(result, "validity", "All").invalid == 1 - tries / 10
    assert set(result.failures.values()) == {"RuntimeError"}
    assert "river" not in (tmp_path / "out" / "melody.json").read_text()


def test_the_idiom_of_the_human_tunes_is_the_human_row(bench, melodist, corpus):
    def late(human, _):
        return replace(human, lines=[shift_line(line, ticks=240) for line in human.lines])

    same = bench("idiom", "rows=default,chords", melody=melodist(lambda human, _: human))
    ours, human, low, high = same.table("mine").rows
    assert {**human.cells, "told_apart": ours.cells["told_apart"]} == ours.cells
    assert ours.cells["told_apart"].value == 0.5
    assert low.cells["leaps"].value <= human.cells["leaps"].value <= high.cells["leaps"].value
    moved = figures(bench("idiom", "rows=default", "force=true", melody=melodist(late)), "mine", "Given")
    assert moved.on_beat < human.cells["on_beat"].value - 0.2 and moved.told_apart > 0.9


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


def test_control_is_one_when_obeyed_and_near_nothing_when_ignored(bench, melodist, monkeypatch):
    monkeypatch.setattr(control, "_RESAMPLES", 20)
    targets, other_tune = {}, control.songs.other_tune
    monkeypatch.setattr(control.songs, "other_tune", lambda x, *rest: targets.setdefault(x.text, other_tune(x, *rest)))
    obeyed = bench("control", melody=melodist(lambda human, _: targets[human.text]))
    assert figures(obeyed, "summary", "Given").mean == pytest.approx(1)
    assert abs(figures(obeyed, "summary", "Rival: the human").mean) < 0.2
    assert len(obeyed.table("matrix").rows) == 12
    ignored = bench("control", "force=true", melody=melodist(lambda human, _: human))
    assert abs(figures(ignored, "summary", "Given").mean) < 0.2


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
