import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import mmsong
from mmsong import MmsongError
from mmsong.corpora import Record
from mmsong.corpora.preparation import prepare
from mmsong.corpora.store import to_row, write_rows
from mmsong.generation import SHIPPED
from mmsong.languages import get
from mmsong.lyrics import LyricWriter, marks, scoring
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.inputs import Phrase
from mmsong.lyrics.ranker import features
from mmsong.metrics import lyrics
from mmsong.song import Line, Song
from mmsong.training.recipe import load_recipe
from mmsong.training.run import train
from mmsong.training.tasks.lyrics import LyricTask
from mmsong.training.tasks.lyrics_adapter import LyricAdapterTask
from mmsong.training.tasks.lyrics_tunes import TuneLibrary

GERMAN = [
    "Der Mond steht über dem Fluss",
    "Die Nacht ist still und klar",
    "Ich gab dir einen Kuss",
    "Es war so wunderbar",
]
MANDARIN = ["月亮照在河上", "我想回到远方", "春天开满了花", "风吹过我的家"]


@pytest.fixture
def recipe(tiny_gpt2, sung, tune, tmp_path):
    hymn = replace(tune("To carry me away!", "A light upon the hill", "A light upon the hill"), style="hymn")
    songs = (sung, tune(*GERMAN, language="de"), tune(*MANDARIN, language="zh"))
    by_corpus = {
        "mine": [(song, split) for song in songs for split in ("train", "validation", "test")],
        "then": [(hymn, "train")],
    }
    for name, pairs in by_corpus.items():
        records = [Record(name, str(i), split, True, song, []) for i, (song, split) in enumerate(pairs)]
        write_rows(tmp_path / f"{name}.parquet", map(to_row, records))

    def load(name, *more):
        short = ("train.learning_rate=0.02", "train.steps=8", "train.warmup_steps=1", "train.evaluations=1")
        base = [f"model.language_model={tiny_gpt2}"] if name in ("lyrics", "lyrics-paper", "lyrics-zh-hub") else []
        base += ["task.tunes=[mine]"] * (name == "lyrics")
        places = (f"data.folder={tmp_path}", "data.corpora=mine", f"output={tmp_path / name}")
        return load_recipe(name, [*places, *base, *short, *more])

    return load


def test_a_repeated_line_is_learnt_once_and_a_hymn_under_its_own_prompt(recipe, sung):
    task = LyricTask(
        recipe("lyrics", "data.corpora={mine: 2, then: 0.5}", "model.context=30", "task.text_only=1", "task.uncued=0")
    )
    decode, passages = task.model.tokenizer.base.decode, [(x.content.passage, x.weight) for x in task.train]
    texts = [(decode(x.prompt), decode(line.ids[1:]), weight) for x, weight in passages for line in x.lines]
    assert texts == [*(("Song lyrics:", x.text, 2) for x in sung.lines), ("Old hymn:", "A light upon the hill", 0.5)]
    whole, silent = (task.collate([task.train[0].content], rng) for rng in (None, np.random.default_rng(0)))
    assert whole["around"].any()
    assert not silent["around"].any()
    assert torch.equal(silent["left"], whole["left"])


@pytest.mark.parametrize(
    ("name", "more"),
    [("lyrics", []), ("lyrics-paper", []), ("lyrics-paper", ["model.tuning=full"]), ("lyrics-zh-hub", [])],
)
def test_a_run_learns_with_the_encoder_frozen_and_saves_a_writer(recipe, tune, tmp_path, name, more):
    losses = train(recipe(name, *more))["test"]
    assert losses["model"] < losses["untrained"] - 0.1
    weights, shared = (load_file(x / "model.safetensors") for x in (tmp_path / name / "model", SHIPPED / "encoder"))
    assert {tensor.dtype for tensor in weights.values()} == {torch.float16}
    assert torch.equal(weights["encoder.downsampling.weight"], shared["encoder.downsampling.weight"])
    song = LyricWriter.from_pretrained(tmp_path / name / "model").write(tune(3, 4), seed=0)
    assert lyrics.exact_syllables(tune(3, 4), song).value == 1


def test_mandarin_is_learnt_from_nothing_and_then_cued(recipe, tune, tmp_path):
    size = "model.size={n_layer: 1, n_embd: 16, n_head: 2, n_positions: 128}"
    first = train(recipe("lyrics-zh-text", size))["test"]
    second = train(recipe("lyrics-zh-small", size, f"task.start_from={tmp_path / 'lyrics-zh-text' / 'model'}"))["test"]
    assert second["model"] < first["model"] < first["untrained"]
    assert "language_model.lm_head.weight" not in load_file(
        tmp_path / "lyrics-zh-small" / "model" / "model.safetensors"
    )
    song = LyricWriter.from_pretrained(tmp_path / "lyrics-zh-small" / "model").write(tune(5), seed=0)
    assert set(song.text) <= set("".join(MANDARIN))


def test_the_reports_recipe_learns_from_midi_files_and_plain_lyric_files(recipe, tune, tmp_path):
    (folder := tmp_path / "pairs").mkdir()
    for number, word in enumerate(["moon", "rain", "river", "lantern", "window", "garden"]):
        tune(3 + number, 4).save(folder / f"{word}.mid")
        (folder / f"{word}.txt").write_text(f"The {word} and the {word}\nWhere is the {word} now\n")
    prepare(folder, output=tmp_path, language="en", jobs=1)
    task = LyricTask(recipe("lyrics-paper", "data.corpora=pairs"))
    for example in task.train:
        assert len(example.content.passage.lines) == 2
        assert 9 <= len(example.content.passage.prefix) <= 14


def test_an_adapter_teaches_a_language_and_leaves_the_base_as_it_was(recipe, saved, writer, tune, tmp_path, cli):
    losses = train(recipe("lora-lyrics", "data.languages=de", f"task.base={saved}"))["test"]
    assert losses["model"] < losses["untrained"] - 0.1
    folder = tmp_path / "lora-lyrics" / "model"
    assert json.loads((folder / "adapter_config.json").read_text())["peft_type"] == "LORA"
    adapted = LyricWriter.from_pretrained(adapter=folder)
    song = adapted.write(tune(4, 4), rhyme="AA", seed=0)
    assert song.language == "de"
    assert set(song.text.lower().replace(",", "").split()) <= set(" ".join(GERMAN).lower().split())
    assert adapted.write(tune(4), language="en", seed=0) == writer.write(tune(4), seed=0)
    assert cli("merge", folder, "-o", tmp_path / "merged").code == 0
    tune(4, 4).save(tmp_path / "tune.json")
    options = ["--model", tmp_path / "merged", "--rhyme", "AA", "--seed", 0]
    assert cli("lyrics", tmp_path / "tune.json", "-o", tmp_path / "new.json", *options).code == 0
    assert mmsong.read(tmp_path / "new.json").text == song.text


def test_a_language_is_learnt_on_a_plain_language_model(recipe, saved, tune, tmp_path, cli):
    base = json.loads((saved / "config.json").read_text())["language_model"]
    losses = train(recipe("lora-lyrics", "data.languages=de", f"task.base={base}", "task.rank=2"))["test"]
    assert losses["model"] < losses["untrained"] - 0.1
    writer = LyricWriter.from_pretrained(adapter=tmp_path / "lora-lyrics" / "model")
    assert (writer.model.config.language_model, writer.model.config.lora_rank, writer.model.encoder) == (base, 2, None)
    song = writer.write(tune(4, 4), seed=0)
    assert (song.language, lyrics.exact_syllables(tune(4, 4), song).value) == ("de", 1)
    assert "needs no merging" in cli("merge", tmp_path / "lora-lyrics" / "model", "-o", tmp_path / "merged").err
    with pytest.raises(MmsongError, match=r"Set task\.base, task\.rank"):
        LyricAdapterTask(recipe("lora-lyrics", "data.languages=de", f"task.base={base}", "model.lora_rank=2"))


def test_another_architecture_writes_untrained_and_serves_as_a_base(recipe, saved, tune):
    name = "HuggingFaceTB/SmolLM2-135M"
    task = LyricTask(recipe("lyrics", f"model.language_model={name}", "train.precision=fp32"))
    batch, optimizer = task.collate([task.train[0].content], None), torch.optim.Adam(task.model.parameters(), 1e-3)
    before = task.model(**batch).loss
    before.backward()
    optimizer.step()
    assert task.model(**batch).loss < before - 0.1
    song = LyricWriter.from_pretrained(saved, lm=name).write(tune(3, 3), rhyme="AA", seed=0)
    assert lyrics.exact_syllables(tune(3, 3), song).value == lyrics.rhyme_scheme(song, "AA").value == 1


def test_a_lyric_without_a_tune_is_learnt_under_its_topic_and_on_a_lent_tune(recipe, tmp_path):
    words = Song([Line(get("en").split("The night is long and cold"), "chorus")], "en", metadata={"topic": "winter"})
    write_rows(tmp_path / "book.parquet", [to_row(Record("book", "plain/1", "train", True, words, []))])
    task = LyricTask(recipe("lyrics", "data.corpora={book: 2, mine: 1}", "task.weights={book/plain*: 3}"))
    (example,) = (x for x in task.train if x.content.topic)
    batch = task.collate([example.content], None)
    text = task.model.tokenizer.base.decode(batch["input_ids"][0].tolist())
    assert (text, example.weight) == ("Song lyrics about winter:\nChorus\nThe night is long and cold", 6)
    assert len(batch["slots"]) == 6


def test_a_lent_tune_suits_the_words():
    falling, rising = (Phrase(beats, [0] * 4, [False] * 4) for beats in ([4, 1, 3, 1], [1, 4, 1, 3]))
    library = TuneLibrary([falling, rising], "en")
    lent = [library.lend(Line(get("en").split(text))) for text in ("Silver water", "Away today", "Away")]
    assert lent == [falling, rising, Phrase.silent(2)]


@pytest.fixture
def sheet(tmp_path):
    """Marks that favour the river, whatever the topic and the line before."""
    rows = "[verse]\n2 The river\n0 The rain\n> I wander\n[chorus]\n0 For a tune\n1 By the river\n0 Carry me, moon\n"
    (path := tmp_path / "sheet.txt").write_text("".join(f"about: {topic}\n{rows}" for topic in "abcdef"))
    return path


def test_marked_candidates_are_read_in_training_as_they_are_in_writing(recipe, sheet):
    task = LyricTask(recipe("lyrics", f"task.marks={sheet}", "task.preference=1", "train.precision=fp32"))
    for weight in (x for x in task.model.eval().parameters() if not x.any()):
        torch.nn.init.normal_(weight, std=0.2)
    passage, forks = task.train[0].content.passage, task.learner.learnt[:2]
    batch = task.learner.collate([passage], forks)
    assert batch.pop("marks").tolist() == [[0, 2], [0, 0], [1, 0], [1, 1], [1, 0]]
    with torch.no_grad():
        loss, readings = task.learner.read(**batch)
        assert float(loss) == pytest.approx(float(task.head(**task.head.collate([passage])).loss), abs=1e-4)
    tree, line = TreeKVCache(Backend(task.head)), task.head.tokenizer.line
    written, losses = [], []
    for choice in (fork.choice for fork in forks):
        before = choice.passage(task.head)
        written += tree.read_plainly(before, [[*line(x).ids[1:], line(x).ids[0]] for x in choice.marks])
        for text in choice.marks:
            phrases = [*before.phrases[:-1], Phrase.silent(line(text).sung[-1])]
            losses += scoring.candidate_losses(tree, replace(before, phrases=phrases), [line(text)])
    torch.testing.assert_close(features(readings[:5]), features(written), atol=1e-3, rtol=1e-3)
    assert [-float(x.log_probs.sum()) for x in readings[5:]] == pytest.approx([x for x, _ in losses], abs=1e-3)


@pytest.mark.parametrize("adapter", [False, True])
def test_a_run_with_marks_saves_the_ranker_that_it_learnt(recipe, sheet, saved, tmp_path, adapter):
    name, more = ("lora-lyrics", ["data.languages=de", f"task.base={saved}"]) if adapter else ("lyrics", [])
    report = train(recipe(name, f"task.marks={sheet}", "task.preference=0.2", "train.steps=20", *more))["marks"]
    assert (report["lines"], report["ranker_keepable"], report["any_keepable"]) == (2, 1, 0.4)
    writer = LyricWriter.from_pretrained(adapter=tmp_path / name / "model")
    described = marks.describe(writer, marks.read_sheet(sheet)[:2])
    assert [(x @ writer.model.ranker.weights).argmax() for x in described] == [0, 1]


def test_mistaken_recipes_are_refused(recipe):
    for key, message in [
        ("data.languages=en,de", "one language"),
        ("model.music=all", "cues, prefix, none"),
        ("model.language_model=null", "tuning=full"),
        ("task={marks: sheet.txt, uncued: 0}", "task.uncued"),
        ("task.marks=missing.txt", "cannot be read"),
    ]:
        with pytest.raises(MmsongError, match=message):
            LyricTask(recipe("lyrics", key))
