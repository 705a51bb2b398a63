"""Writing, scoring and training on a CUDA GPU, with tiny models. Without one, all are skipped."""

import gc
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
import tiny
import torch
from lyrics.conftest import TEXT, _fewer_words, encoder, make_model, tiny_gpt2, tune  # noqa: F401
from melody.test_cuda_decoder import LAYOUTS, error, model_on, small_blocks  # noqa: F401
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM

from mmsong import LyricWriter, MelodyWriter
from mmsong.corpora import Record, store
from mmsong.lyrics.paper import write_freely
from mmsong.melody.cuda_decoder import CudaDecoder
from mmsong.metrics import lyrics
from mmsong.song import validate
from mmsong.training import results
from mmsong.training.recipe import load_recipe
from mmsong.training.run import train

# ruff: noqa: F811
DEVICE = "cuda"
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")

WORDS = "\n".join(TEXT[:4])
MANDARIN = ["月亮照在河上", "我想回到远方", "春天开满了花", "风吹过我的家"]
KINDS = pytest.mark.parametrize(("kind", "language"), [("llama", "en"), ("bert", "zh")])


@LAYOUTS
@pytest.mark.parametrize(("dtype", "limit"), [(torch.float32, 1e-3), (torch.bfloat16, 0.15)], ids=["fp32", "bf16"])
@pytest.mark.parametrize("graphs", [True, False], ids=["graphs", "eager"])
def test_the_decoder_equals_the_forward_pass_while_it_grows_and_again(small_blocks, changes, dtype, limit, graphs):
    model = model_on(DEVICE, **changes)
    decoder = CudaDecoder(model, dtype, graphs=graphs)
    assert max(error(model, decoder, seed) for seed in range(2)) < limit
    assert {shape.graph is not None for shape in decoder.idle[4].shapes.values()} == {graphs}


def test_graphs_outlive_another_decoders_and_the_models_own_weights():
    model = model_on(DEVICE)
    plain, (first, second) = deepcopy(model), (CudaDecoder(model, torch.float32) for _ in range(2))
    assert max(error(plain, first), error(plain, second)) < 1e-3
    del first
    model.cpu()
    gc.collect()
    torch.cuda.empty_cache()
    assert error(plain, second, seed=1) < 1e-3


@pytest.fixture(scope="module")
def melody():
    return MelodyWriter.from_pretrained(device=DEVICE)


@pytest.mark.parametrize("words", [WORDS, "\n".join(MANDARIN)], ids=["en", "zh"])
def test_takes_differ_and_their_seed_repeats_them(melody, words):
    songs = melody.takes(words, 3, seed=0)
    assert {song.text for song in songs} == {words}
    assert songs[0].notes != songs[1].notes
    assert melody.takes(words, 3, seed=0) == songs


def test_more_takes_than_a_batch_holds(melody):
    assert [song.text for song in melody.takes(TEXT[0], 18, seed=0, decoding="paper")] == [TEXT[0]] * 18


def test_one_line_gets_a_new_tune(melody):
    old = tiny.walk(WORDS)
    new = melody.write(old, keep=old, lines=[2], seed=0)
    assert [a.notes == b.notes for a, b in zip(old.lines, new.lines, strict=True)] == [True, False, True, True]


def test_an_opening_is_continued(melody):
    start = tiny.walk(WORDS, lines=1)
    song = melody.write(WORDS, continue_from=start, seed=0)
    assert (song.text, song.lines[0].notes) == (WORDS, start.notes)


def test_a_tune_follows_learned_features(melody):
    assert melody.write(WORDS, features=tiny.walk(WORDS), seed=0).text == WORDS


def test_a_melodys_losses_are_the_cpus(melody):
    cpu, song = MelodyWriter.from_pretrained(device="cpu"), tiny.walk(WORDS)
    np.testing.assert_allclose(melody.line_losses(song), cpu.line_losses(song), rtol=1e-3)


@pytest.fixture
def language_model(tiny_gpt2, tmp_path):
    def make(kind):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
        config = AutoConfig.for_model(kind, **sizes, vocab_size=321, initializer_range=0.1, pad_token_id=0)
        AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path / kind)
        tokenizer = Tokenizer.from_file(f"{tiny_gpt2}/tokenizer.json")
        tokenizer.add_special_tokens(["[MASK]"])
        tokenizer.save(str(tmp_path / kind / "tokenizer.json"))
        return str(tmp_path / kind)

    return make


@pytest.fixture
def lyricist(language_model, make_model, tune, tmp_path):
    """A function that gives a writer loaded onto the GPU, and the song that it has read."""

    def make(kind, language):
        song = tune(*(TEXT if language == "en" else MANDARIN), language=language)
        make_model(song, language_model=language_model(kind), language=language).save_pretrained(tmp_path / "model")
        return LyricWriter.from_pretrained(tmp_path / "model", DEVICE), song

    return make


@KINDS
def test_words_fit_their_tune(lyricist, tune, kind, language):
    song = lyricist(kind, language)[0].write(tune(4, 4), about="river" if language == "en" else "月亮", seed=0)
    assert (song.language, lyrics.exact_syllables(tune(4, 4), song).value) == (language, 1)


@KINDS
def test_the_losses_of_words_are_the_cpus(lyricist, tmp_path, kind, language):
    (writer, song), cpu = lyricist(kind, language), LyricWriter.from_pretrained(tmp_path / "model", "cpu")
    expected = cpu.line_losses(song, song)
    np.testing.assert_allclose(writer.line_losses(song, song), expected, rtol=1e-3)
    np.testing.assert_allclose(writer.candidate_losses(song, 0, [song.lines[0].text]), expected[:1], rtol=1e-2)


def test_a_draft_is_reworded(lyricist, tune):
    song = lyricist("llama", "en")[0].write(tune(6), draft="The river keeps the silver moon", keep_notes=True)
    validate(song)
    assert (song.has_words, song.notes) == (True, tune(6).notes)


def test_words_are_written_without_constraints(lyricist):
    writer, song = lyricist("llama", "en")
    assert write_freely(writer.model, song, seed=0).language == "en"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A function that trains a recipe for a few steps, in the GPU's own precision, and gives its report."""
    monkeypatch.setattr(results, "_plot", lambda *_: None)

    def run(name, *more):
        short = ["train.steps=8", "train.evaluations=1", "train.warmup_steps=1", "train.batch_tokens=400"]
        places = [f"data.folder={tiny.prepare(tmp_path / 'data')}", "data.corpora=walks", f"output={tmp_path / 'run'}"]
        torch.cuda.reset_peak_memory_stats()
        report = train(load_recipe(name, [*places, *short, *more]))
        assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
        assert report["best_step"] == 8
        return report

    return run


@pytest.mark.parametrize("recipe", ["melody", "paper-vqvae"])
def test_a_melody_model_trains_and_writes_its_samples(run, tmp_path, recipe):
    losses = run(recipe, *(f"model.{key}={value}" for key, value in tiny.SIZES.items()))["test"]["loss"]
    assert np.isfinite(list(losses.values())).all()
    assert (tmp_path / "run" / "samples" / "melody-1.json").exists()


def test_a_melody_adapter_trains_and_writes(run, tmp_path):
    tiny.melody_model().save_pretrained(tmp_path / "base")
    losses = run("lora-melody", f"task.base={tmp_path / 'base'}")["test"]["loss"]
    assert losses["adapter"] < losses["no adapter"]
    writer = MelodyWriter.from_pretrained(device=DEVICE, adapter=tmp_path / "run" / "model")
    assert writer.write(TEXT[0], seed=0).text == TEXT[0]


def test_the_encoder_trains(run):
    assert run("encoder")["test"]["masked ids"] > 0


@pytest.fixture
def run_lyrics(run, tune, tmp_path):
    def run_lyrics(name, language, *more):
        song = tune(*(TEXT if language == "en" else MANDARIN), language=language)
        records = [Record("mine", split, split, True, song, []) for split in ("train", "validation", "test")]
        (tmp_path / "data").mkdir()
        store.write_rows(tmp_path / "data" / "mine.parquet", map(store.to_row, records))
        settings = "data.corpora=mine", f"data.languages={language}", "train.learning_rate=0.01"
        losses = run(name, *settings, *more)["test"]
        assert losses["model"] < losses["untrained"]
        assert (tmp_path / "run" / "samples" / "sample-1.json").exists()

    return run_lyrics


@KINDS
def test_a_lyric_model_trains_and_writes_its_samples(run_lyrics, language_model, kind, language):
    recipe = {"en": "lyrics", "zh": "lyrics-zh"}[language]
    run_lyrics(recipe, language, f"model.language_model={language_model(kind)}", "task.tunes=[walks]")


def test_a_lyric_adapter_trains_and_writes_its_samples(run_lyrics, lyricist, tmp_path):
    lyricist("llama", "en")
    run_lyrics("lora-lyrics", "en", f"task.base={tmp_path / 'model'}")


def test_threads_share_a_decoder():
    model = model_on(DEVICE)
    decoder = CudaDecoder(model, torch.float32)
    with ThreadPoolExecutor(3) as threads:
        assert max(threads.map(lambda seed: error(model, decoder, seed), range(6))) < 1e-3
