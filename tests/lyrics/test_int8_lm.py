import subprocess
import sys

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM

from mmsong import MmsongError
from mmsong.lyrics import int8_lm
from mmsong.lyrics.backend import Backend, TreeKVCache

SIZES = {"hidden_size": 192, "intermediate_size": 80, "num_hidden_layers": 3, "num_attention_heads": 6}
SIZES |= {"num_key_value_heads": 2, "vocab_size": 321, "initializer_range": 0.06, "pad_token_id": 0}
GRANITE = {"logits_scaling": 2.0, "embedding_multiplier": 3.0, "residual_multiplier": 0.4, "attention_multiplier": 0.3}
HYBRID = {"layer_types": ["attention"] * 3, "num_local_experts": 0, "shared_intermediate_size": 64}
HYBRID |= {"position_embedding_type": "rope", "tie_word_embeddings": True}
TOKENS = np.arange(321)


@pytest.fixture
def model_of(tiny_gpt2, make_model, tmp_path, tune):
    def make(kind="llama", **settings):
        torch.manual_seed(0)
        lm = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SIZES | settings))
        for weight in (x for x in lm.parameters() if x.ndim == 1):
            torch.nn.init.normal_(weight, float(weight.detach().mean()), 0.2)
        lm.bfloat16().save_pretrained(tmp_path / kind, max_shard_size="500KB")
        tokenizer = Tokenizer.from_file(f"{tiny_gpt2}/tokenizer.json")
        tokenizer.add_special_tokens(["[MASK]"])
        tokenizer.save(str(tmp_path / kind / "tokenizer.json"))
        model = make_model(tune("The river keeps the moon"), language_model=str(tmp_path / kind), deep_cues=2)
        for _, up in model.lora.values():
            up.weight.data /= 8
        return model

    return make


def results(backend, sung):
    """Read two passages that share their start, with branches that fork and with whole lines."""
    tree, found = TreeKVCache(backend), []
    for passage in backend.model.examples(sung)[:1] * 2:
        found += [tree.start(passage), tree.grow([0, 0], [30, 31], [1, 2]), tree.grow([1, 0, 1], [40, 41, 42])]
    readings = tree.read_plainly(passage, [[50, 51, 52], [50, 53]])
    return [*(x - x.mean(1, keepdims=True) for x in found), *(reading.states for reading in readings)]


def assert_close(ours, theirs):
    assert max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours, theirs, strict=True)) < 0.06


@pytest.mark.parametrize(
    ("kind", "settings"), [("llama", {}), ("granite", GRANITE), ("granitemoehybrid", GRANITE | HYBRID), ("bert", {})]
)
def test_the_graph_computes_what_transformers_does(kind, settings, model_of, sung, monkeypatch):
    monkeypatch.setattr(int8_lm, "_FIRST_ROOM", 1)
    model = model_of(kind, **settings)
    expected, backend = results(Backend(model), sung), Backend(model, TOKENS)
    assert isinstance(backend.lm, int8_lm.Int8LM)
    for each in (backend, Backend(model, lm=backend.lm), Backend(model.adaptable(), TOKENS)):
        assert_close(results(each, sung), expected)


@pytest.mark.parametrize(
    "settings", [{"attention_bias": True}, {"rope_parameters": {"rope_type": "linear", "factor": 4, "rope_theta": 1e4}}]
)
def test_transformers_runs_what_the_graph_lacks(settings, model_of, sung):
    model = model_of(**settings)
    backend = Backend(model, TOKENS)
    assert not isinstance(backend.lm, int8_lm.Int8LM)
    assert_close(results(backend, sung), results(Backend(model), sung))


def test_the_cached_weights_follow_the_lora_and_the_files(model_of, sung, tmp_path, monkeypatch):
    model, calls, quantized = model_of(), [], int8_lm._quantized
    monkeypatch.setattr(int8_lm, "_quantized", lambda *given: calls.append(1) or quantized(*given))
    np.testing.assert_equal(results(Backend(model, TOKENS), sung), results(Backend(model, TOKENS), sung))
    assert len(calls) == 1
    next(model.lora.parameters()).data += 1
    Backend(model, TOKENS)
    assert len(calls) == 2
    shard = max((tmp_path / "llama").glob("*.safetensors"))
    shard.write_bytes(shard.read_bytes()[:-8])
    with pytest.raises(MmsongError, match="fetch them again"):
        Backend(model, TOKENS)
    for other in ({"intermediate_size": 96}, {"num_hidden_layers": 2}):
        model_of(**other)
        with pytest.raises(MmsongError, match="is not the language model"):
            Backend(model, TOKENS)


def test_torch_has_one_thread_while_int8_layers_work(model_of, sung, monkeypatch):
    model, counts = model_of(), []
    plain, fast = Backend(model), Backend(model, TOKENS)
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    results(plain, sung)
    assert not counts
    results(fast, sung)
    assert (counts[0], counts[-1]) == (1, 3)


def test_writing_with_a_llama_imports_neither_transformers_nor_peft(model_of, tmp_path, tune):
    model_of().save_pretrained(tmp_path / "model")
    tune(3).save(tmp_path / "tune.json")
    program = """
import pathlib, sys
from mmsong.lyrics import LyricWriter
assert LyricWriter.from_pretrained("./model").write(pathlib.Path("tune.json"), about="rain").has_words
assert not {"transformers", "peft", "openai", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
