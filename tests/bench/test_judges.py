import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from mmsong import MmsongError
from mmsong.bench import judges
from mmsong.metrics.ratio import Ratio

WORDS = ["<s>", "?", "the", "river", "keeps", "moon"]
TEXTS = ["moon", "the river keeps the moon", "the river"]


def saved(model, folder):
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>").save_pretrained(folder)
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def encoder(tmp_path):
    torch.manual_seed(0)
    config = BertConfig(vocab_size=6, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    return saved(BertModel(config), tmp_path / "encoder")


@pytest.fixture
def fluency(tmp_path):
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=6, n_positions=16, n_embd=8, n_layer=1, n_head=1, initializer_range=0.5)
    return judges.FluencyJudge(saved(GPT2LMHeadModel(config), tmp_path / "decoder"), device="cpu")


def test_fluency_equals_the_model_s_own_loss_in_any_batch(fluency, monkeypatch):
    monkeypatch.setattr(judges, "_BATCH_TOKENS", 12)
    for text, score in zip(TEXTS, fluency(TEXTS), strict=True):
        ids = torch.tensor([[0, *map(WORDS.index, text.split())]])
        assert score.count == len(text.split())
        assert score.value == pytest.approx(fluency.model(ids, labels=ids).loss.item(), abs=1e-5)
    assert (fluency([]), fluency([""])) == ([], [Ratio()])


def test_a_line_too_long_is_refused(fluency):
    with pytest.raises(MmsongError, match="15 tokens"):
        fluency(["moon " * 16])


def test_topic_vectors_ignore_the_batch_and_read_to_the_end(encoder):
    judge = judges.TopicJudge(encoder, device="cpu")
    assert judge(TEXTS) == pytest.approx(np.concatenate([judge([text]) for text in TEXTS]), abs=1e-5)
    short, long = judge(["the " * 300, "the " * 300 + "moon " * 300])
    assert short @ short == pytest.approx(1)
    assert short @ long < 0.99
    assert judge([]).shape == (0, 8)


def test_a_missing_or_wrong_model_gets_a_message(encoder, tmp_path):
    with pytest.raises(MmsongError, match="no such model folder"):
        judges.TopicJudge(tmp_path / "nowhere")
    with pytest.raises(MmsongError, match="right kind"):
        judges.FluencyJudge(encoder)
