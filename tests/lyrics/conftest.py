from dataclasses import replace

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import GPT2Config, GPT2LMHeadModel

from mmsong.encoder import EncoderConfig, MusicEncoder
from mmsong.languages import get
from mmsong.languages.english import English
from mmsong.languages.german import German
from mmsong.languages.spanish import Spanish
from mmsong.lyrics import LyricConfig, LyricModel, LyricWriter
from mmsong.lyrics.lexicon import LEXICON_FILE
from mmsong.song import Line, Meter, Note, Song, Syllable, Track
from mmsong.training.tasks.lexicon import Census

TEXT = [
    "The river keeps the silver moon",
    "And gives it back by day",
    "I wander, waiting for a tune",
    "To carry me away",
    "Tomorrow I remember you",
    "The lantern and the rain",
]


def _tune(*lines, gap=480, language="en"):
    """A song from lines of text, or from counts of notes. Each line starts a bar, or a beat before one."""
    song, tick = Song(meters=[Meter()], accompaniment=[Track([Note(0, 1920, 48), Note(1920, 1920, 43)])]), 1440
    for line in lines:
        slots = get(language).split(line) if isinstance(line, str) else [Syllable() for _ in range(line)]
        for slot in slots:
            slot.notes = [Note(tick, gap, 60 + tick // gap * 5 % 12)]
            tick += gap
        tick += (1440 - tick) % 1920
        song.lines.append(Line(slots))
    song.language = language if song.has_words else None
    return song


@pytest.fixture(scope="session")
def tune():
    return _tune


@pytest.fixture
def sung():
    return _tune(*TEXT)


@pytest.fixture(scope="package", autouse=True)
def _fewer_words():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(English, "common_words", 1300)
        patch.setattr(German, "common_words", 0)
        patch.setattr(Spanish, "common_words", 200)
        yield


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    """The folder of a random GPT-2, whose tokenizer spells most words in several pieces."""
    folder = tmp_path_factory.mktemp("gpt2")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(TEXT, trainers.BpeTrainer(vocab_size=320, initial_alphabet=alphabet))
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 512, "vocab_size": tokenizer.get_vocab_size()}
    GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=0.2)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def encoder():
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 1, "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    return MusicEncoder(EncoderConfig(**sizes, max_positions=130)).eval()


@pytest.fixture(scope="session")
def make_model(tiny_gpt2, encoder):
    """A model that has read some songs, and whose cues and LoRA weights are random, so that they matter."""

    def make(*songs, **settings):
        torch.manual_seed(0)
        styles = {"pop": "Song lyrics", "hymn": "Old hymn"}
        settings = {"headings": {"verse": "Verse", "chorus": "Chorus"}, **settings}
        config = LyricConfig(
            **{"language_model": tiny_gpt2, "context": 20, "deep_cues": 1, "styles": styles, **settings}
        )
        model = LyricModel.create(config, encoder)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(English, "common_words", 1300)
            model.assets[LEXICON_FILE] = Census(songs, config).lexicon(model.tokenizer, config.lm_shape[0]).to_bytes()
        for weight in model.parameters():
            if weight.ndim == 2 and not weight.any():
                torch.nn.init.normal_(weight, std=0.2)
        return model.eval()

    return make


@pytest.fixture(scope="session")
def writer(make_model):
    hymn = replace(_tune("My Saviour, I am near to thee"), style="hymn")
    return LyricWriter(make_model(_tune(*TEXT), hymn, hymn))


@pytest.fixture(scope="session")
def mandarin(make_model):
    song = _tune("月亮照在河上我想回家", "他妈妈的花开在山下", "春天的风吹过远方", "你的光很长又很香", language="zh")
    return LyricWriter(make_model(song, language="zh", styles={"pop": "歌词"}, longest_copy=5))


@pytest.fixture(scope="session")
def saved(writer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    writer.model.save_pretrained(folder)
    return folder
