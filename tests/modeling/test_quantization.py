import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from transformers import GPT2Config, GPT2Model

from mmsong import runtime
from mmsong.modeling import quantization
from mmsong.modeling.graph import Graph
from mmsong.modeling.quantization import Int8Linear, quantize_int8


@pytest.fixture
def untested_machine():
    quantization.weight_limit.cache_clear()
    yield
    quantization.weight_limit.cache_clear()


@pytest.mark.parametrize("threads", [1, 2])
@torch.no_grad()
def test_an_int8_layer_is_close_at_any_scale_and_each_row_stands_alone(threads):
    torch.manual_seed(0)
    plain = nn.Linear(520, 1030)
    plain.weight[7] = 0
    x = torch.randn(5, 13, 520) * torch.tensor([0, 1e-3, 1, 1, 1e3])[:, None, None]
    layer = quantize_int8(nn.Sequential(plain), threads=threads)[0]
    assert isinstance(layer, Int8Linear)
    assert ((layer(x) - plain(x)).norm(dim=-1) <= 0.02 * (plain(x) - plain.bias).norm(dim=-1) + 1e-9).all()
    assert torch.equal(layer(x)[2, 1], layer(x[2, 1]))
    assert torch.equal(layer(x)[:, 3], layer(x[:, 3]))


@torch.no_grad()
def test_rotation_keeps_the_small_features_beside_an_outlier():
    torch.manual_seed(0)
    weight, x = torch.randn(64, 96), torch.randn(20, 96)
    weight[:, 5], x[:, 5] = 0, 200
    plain, rotated = ((Int8Linear(weight, rotated=flag)(x) - x @ weight.T).norm() for flag in (False, True))
    assert rotated < plain * 0.7


@torch.no_grad()
def test_gpt2s_transposed_layers_are_quantised():
    torch.manual_seed(0)
    model = GPT2Model(GPT2Config(vocab_size=300, n_embd=200, n_layer=1, n_head=2)).eval()
    ids = torch.randint(300, (2, 9))
    expected = model(ids).last_hidden_state
    assert isinstance(quantize_int8(model, rotated=True).h[0].mlp.c_fc, Int8Linear)
    assert (model(ids).last_hidden_state - expected).norm() < 0.03 * expected.norm()


def test_small_layers_other_types_and_other_devices_are_left_alone():
    layers = [nn.Linear(16, 16), nn.Linear(256, 256, dtype=torch.bfloat16), nn.Linear(256, 256, device="meta")]
    assert list(quantize_int8(nn.Sequential(*layers))) == layers


@pytest.mark.parametrize(("largest", "limit"), [(64, 64), (10, 0)])
def test_a_kernel_that_saturates_gets_smaller_weights_or_is_not_used(largest, limit, monkeypatch, untested_machine):
    product = quantization.int8_product

    def saturating(graph, x, weight):
        return product(graph, x, weight._replace(integers=weight.integers.clip(-largest, largest)))

    monkeypatch.setattr(quantization, "int8_product", saturating)
    assert quantization.weight_limit() == limit
    if limit:
        assert abs(quantization.quantize_weight(torch.randn(9, 9)).integers).max() == limit


def test_without_a_kernel_the_layers_stay_in_fp32(monkeypatch, untested_machine, caplog):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert type(quantize_int8(nn.Sequential(nn.Linear(256, 256)))[0]) is nn.Linear
    assert "writing is slower" in caplog.text


def test_a_graph_is_what_the_onnx_package_would_encode():
    onnx, graph = pytest.importorskip("onnx"), Graph()
    x = graph.add("LeakyRelu", graph.add("Add", graph.input("x"), np.float32([1, 300])), alpha=0.5)
    data = graph.to_bytes([graph.add("ReduceMax", x, axes=[-1], keepdims=0)])
    model = onnx.load_from_string(data)
    attributes = {x.name: onnx.helper.get_attribute_value(x) for node in model.graph.node for x in node.attribute}
    assert attributes == {"alpha": 0.5, "axes": [-1], "keepdims": 0}
    assert onnx.numpy_helper.to_array(model.graph.initializer[0]).tolist() == [1, 300]
    assert runtime.session(data).run(None, {"x": np.float32([[-9, -304]])})[0].tolist() == [-2]


def test_telemetry_is_switched_off_before_onnx_runtime_is_imported():
    program = """
import os, sys
from mmsong import runtime
class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            sys.exit(os.environ.get("ORT_DISABLE_TELEMETRY") != "1")
sys.meta_path.insert(0, Watch())
runtime.session(b"")
"""
    plain = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.run([sys.executable, "-c", program], env=plain, check=False).returncode == 0
