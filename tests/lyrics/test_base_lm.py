import json
import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from mmsong import MmsongError
from mmsong.lyrics import LyricWriter, base_lm
from mmsong.lyrics.backend import Backend, TreeKVCache

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "head_dim": 8}
SIZES |= {"num_key_value_heads": 1, "vocab_size": 320, "initializer_range": 0.5, "pad_token_id": 0}


@pytest.fixture
def folder_of(tiny_gpt2, tmp_path):
    def make(kind, **settings):
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SIZES | settings)).save_pretrained(
            tmp_path / kind
        )
        shutil.copy(f"{tiny_gpt2}/tokenizer.json", tmp_path / kind)
        return tmp_path / kind

    return make


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("granite", {"logits_scaling": 4.0, "embedding_multiplier": 12.0}),
        ("cohere", {"logit_scale": 0.25}),
        ("gemma2", {"final_logit_softcapping": 2.0, "sliding_window": 4}),
        ("mistral", {"sliding_window": 4}),
        ("qwen3", {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
    ],
)
@torch.no_grad()
def test_scoring_and_decoding_give_the_models_own_probabilities(kind, settings, folder_of, saved, sung):
    folder = folder_of(kind, **settings)
    writer = LyricWriter.from_pretrained(saved, lm=folder)
    sung.lines = sung.lines[:1]
    [passage] = writer.model.examples(sung)
    ids = torch.tensor([*passage.prompt, *passage.lines[0].ids])
    own = AutoModelForCausalLM.from_pretrained(folder)
    expected = own(ids[None]).logits[0, len(passage.prompt) :].log_softmax(-1)
    labels = [*passage.lines[0].ids[1:], writer.model.tokenizer.line_break]
    assert writer.line_losses(sung, None)[0][0] == pytest.approx(
        -float(expected[range(len(labels)), labels].sum()), 1e-4
    )

    tree = TreeKVCache(Backend(writer.model, torch.arange(320).numpy()))
    tree.start(passage)
    tree.grow([0, 0], [30, 31])
    expected = own(torch.cat([ids, torch.tensor([31, 40])])[None]).logits[0, -1].log_softmax(-1)
    torch.testing.assert_close(torch.tensor(tree.grow([1], [40])[0]), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bloom", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("mamba", {}),
        ("gpt_neo", {"attention_types": [[["global", "local"], 1]]}),
    ],
)
def test_a_model_that_cannot_take_a_tree_mask_is_refused(kind, settings, folder_of, saved, tune):
    with pytest.raises(MmsongError, match="Use a plain transformer"):
        LyricWriter.from_pretrained(saved, lm=folder_of(kind, **settings)).write(tune(3))


def test_a_change_to_the_logits_that_we_do_not_know_is_refused(tiny_gpt2):
    model = base_lm.load_model(tiny_gpt2)
    model.register_forward_hook(lambda _, __, output: output.logits.mul_(1.05) is None or None)
    with pytest.raises(MmsongError, match="cannot reproduce"):
        base_lm.check(model, "odd")


def test_a_chat_model_is_asked_in_its_own_template(folder_of, saved, tune):
    folder = folder_of("llama")
    template = "{% for x in messages %}[{{ x.role }}]{{ x.content }}{% endfor %}[assistant]"
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    writer = LyricWriter.from_pretrained(saved, lm=folder)
    tokenizer = writer.model.tokenizer
    text = tokenizer.base.decode(tokenizer.ids(writer.model.config.prompt(None, "rain")))
    assert text.startswith("[user]Write these")
    assert text.endswith("Song lyrics about rain[assistant]Verse 1:")
    assert len(writer.write(tune(3), seed=0).syllables) == 3
