import pytest
import torch
from torch import nn
from transformers import GPT2Config, GPT2LMHeadModel

from mmsong.modeling import quantization

needs_int8 = pytest.mark.skipif(not quantization.has_int8(), reason="the CPU has no VNNI")


@needs_int8
@torch.no_grad()
def test_an_int8_layer_is_close_at_any_scale_and_each_row_stands_alone():
    torch.manual_seed(0)
    plain = nn.Linear(256, 256)
    x = torch.randn(5, 3, 256) * torch.tensor([0, 1e-3, 1, 1, 1e3])[:, None, None]
    layer = quantization.quantize_int8(nn.Sequential(plain))[0]
    assert isinstance(layer, quantization.Int8Linear)
    assert ((layer(x) - plain(x)).norm(dim=-1) <= 0.02 * (plain(x) - plain.bias).norm(dim=-1) + 1e-9).all()
    assert torch.equal(layer(x)[2, 1], layer(x[2, 1]))


@needs_int8
@torch.no_grad()
def test_a_language_model_keeps_its_logits_though_its_last_state_has_outliers():
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=300, n_embd=192, n_layer=1, n_head=2)).eval()
    model.transformer.ln_f.bias[:3] = 200
    ids = torch.randint(300, (2, 9))
    expected = model(ids).logits
    quantization.quantize_int8(model)
    assert isinstance(model.transformer.h[0].mlp.c_fc, quantization.Int8Linear)
    assert not isinstance(model.lm_head, nn.Linear)
    torch.testing.assert_close(model(ids).logits, expected, atol=0.04, rtol=0)


def test_small_layers_other_types_and_other_devices_are_left_alone():
    layers = [nn.Linear(16, 16), nn.Linear(256, 256, dtype=torch.bfloat16), nn.Linear(256, 256, device="meta")]
    assert list(quantization.quantize_int8(nn.Sequential(*layers))) == layers


@needs_int8
@torch.no_grad()
def test_without_fbgemm_the_head_stays_in_fp32_and_without_onednn_everything_does(monkeypatch):
    def layers():
        return nn.ModuleDict({"body": nn.Linear(256, 256), "lm_head": nn.Linear(256, 256)})

    monkeypatch.setattr(torch.backends.quantized, "engine", "onednn")  # Here the fp16 kernel raises.
    model = quantization.quantize_int8(layers())
    assert [type(layer) for layer in model.values()] == [quantization.Int8Linear, nn.Linear]
    assert model["lm_head"](model["body"](torch.ones(256))).isfinite().all()
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    assert [type(layer) for layer in quantization.quantize_int8(layers()).values()] == [nn.Linear] * 2
