"""The forward passes of Llama, Granite and BERT as int8 ONNX graphs. `int8_lm` loads and runs them.

To add an architecture, subclass `Architecture` and list it in `read_architecture`. Tensors have their names in the
model's own files.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from mmsong.modeling import quantization
from mmsong.modeling.graph import Graph
from mmsong.modeling.quantization import Int8Weight, int8_product


@dataclass(frozen=True, kw_only=True)
class Architecture(ABC):
    """The keys of a `config.json` that a forward pass needs, and that pass. `rope_theta` may be 0, for none."""

    embeddings: ClassVar[str]
    output_weight: ClassVar[str]
    output_bias: ClassVar[str | None] = None

    model_type: str
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    max_position_embeddings: int
    rope_theta: float
    tie_word_embeddings: bool

    @classmethod
    @abstractmethod
    def values(cls, settings: dict[str, Any]) -> dict[str, Any] | None:
        """Return the values of a config by this class's keys, or None if the config asks for what `forward` lacks."""

    @abstractmethod
    def forward(self, graph: "LayerGraph", x: str) -> str:
        """Add the nodes that take embeddings to the states that the output layer reads."""

    @property
    def cache_names(self) -> list[str]:
        """The names of the inputs that hold the KV cache. Each is also an output, with `new` before it."""
        return [f"{kind} {layer}" for layer in range(self.num_hidden_layers) for kind in ("keys", "values")]


class LayerGraph(Graph):
    """A language model's graph, with the parts that every architecture has. `states` names each layer's input.

    `stored` gives a tensor by name, and `matrix` the int8 weights of some linear layers that share their input.
    """

    def __init__(
        self,
        config: Architecture,
        stored: Callable[[str], Tensor],
        matrix: Callable[[Sequence[str]], Int8Weight],
        cued_layers: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.config, self._stored, self._matrix, self._cued_layers = config, stored, matrix, cued_layers
        self._lengths = self.input("last", np.int32), self.input("length", np.int32)
        self.positions, self._mask = self.input("positions", np.int64), self.input("mask")
        self._turns = (self.input("cos"), self.input("sin"), self.positions) if config.rope_theta else ("", "", "")
        self.states: list[str] = []
        self.states.append(config.forward(self, self.input("x")))

    def tensor(self, name: str) -> np.ndarray:
        """Return a small tensor in fp32."""
        return self._stored(name).float().numpy()

    def linear(self, x: str, *names: str, bias: bool = False, gain: float = 1) -> str:
        """Apply linear layers to one input, and join their outputs."""
        integers, scales = self._matrix(names)
        y = int8_product(self, x, Int8Weight(integers, scales * np.float32(gain)), rotated=True)
        return self.add("Add", y, np.hstack([self.tensor(f"{name}.bias") for name in names])) if bias else y

    def enter(self, layer: int, x: str) -> str:
        """Note a layer's input, and add any deep cue to it, as `base_lm.read` describes."""
        self.states.append(x)
        for number in (number for number, cued in enumerate(self._cued_layers) if cued == layer):
            size = self.add("ReduceMean", self.add("Abs", x), axes=[-1])
            x = self.add("Add", x, self.add("Mul", self.input(f"cue {number}"), size))
        return x

    def attend(self, layer: int, qkv: str, scale: float | None = None) -> str:
        """Attend with joined queries, keys and values. The last two are written into the layer's cache."""
        config = self.config
        past = [self.input(name) for name in config.cache_names[2 * layer : 2 * layer + 2]]
        return self.add(
            "com.microsoft.GroupQueryAttention",
            *(qkv, "", "", *past, *self._lengths, *self._turns, self._mask),
            also=[f"new {name}" for name in past],
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            do_rotary=int(bool(config.rope_theta)),
            scale=float(scale or config.head_dim**-0.5),
        )


@dataclass(frozen=True, kw_only=True)
class Llama(Architecture):
    """Llama, and Granite without experts or Mamba layers. The keys with defaults are Granite's."""

    embeddings, output_weight = "model.embed_tokens.weight", "lm_head.weight"

    rms_norm_eps: float
    attention_multiplier: float | None = None
    embedding_multiplier: float = 1
    residual_multiplier: float = 1
    logits_scaling: float = 1

    @classmethod
    def values(cls, settings: dict[str, Any]) -> dict[str, Any] | None:
        rope = settings.get("rope_scaling") or settings.get("rope_parameters") or {"rope_type": "default"}
        plain = (
            (rope.get("rope_type"), settings.get("hidden_act")) == ("default", "silu")
            and not any(map(settings.get, ("attention_bias", "mlp_bias", "num_local_experts")))
            and set(settings.get("layer_types") or ()) <= {"attention", "full_attention"}
            and (settings["model_type"] != "granitemoehybrid" or settings.get("position_embedding_type") == "rope")
        )
        defaults = {field.name: field.default for field in fields(cls) if field.default is not MISSING}
        return settings | rope | (defaults if settings["model_type"] == "llama" else {}) if plain else None

    def forward(self, graph: LayerGraph, x: str) -> str:
        add, gain = graph.add, self.residual_multiplier
        *gate_and_up, down = (
            ("shared_mlp.input_linear", "shared_mlp.output_linear")
            if self.model_type == "granitemoehybrid"
            else ("mlp.gate_proj", "mlp.up_proj", "mlp.down_proj")
        )

        def norm(x: str, name: str) -> str:
            weight = graph.tensor(f"{name}.weight")
            return add("SimplifiedLayerNormalization", x, weight, epsilon=float(self.rms_norm_eps))

        x = add("Mul", x, np.float32(self.embedding_multiplier))
        for layer in range(self.num_hidden_layers):
            x, own = graph.enter(layer, x), f"model.layers.{layer}."
            qkv = graph.linear(norm(x, own + "input_layernorm"), *(f"{own}self_attn.{kind}_proj" for kind in "qkv"))
            mixed = graph.attend(layer, qkv, self.attention_multiplier)
            x = add("Add", x, graph.linear(mixed, own + "self_attn.o_proj", gain=gain))
            both = graph.linear(norm(x, own + "post_attention_layernorm"), *(own + name for name in gate_and_up))
            gate = add("Split", both, also=[up := f"up {layer}"], axis=-1)
            inner = add("Mul", add("com.microsoft.QuickGelu", gate, alpha=1.0), up)  # With an alpha of 1 it is SiLU.
            x = add("Add", x, graph.linear(inner, own + down, gain=gain))
        return norm(x, "model.norm")


@dataclass(frozen=True, kw_only=True)
class Bert(Architecture):
    """BERT with its head for masked tokens, as `masked_lm` runs it."""

    embeddings, output_weight = "bert.embeddings.word_embeddings.weight", "cls.predictions.decoder.weight"
    output_bias = "cls.predictions.bias"

    layer_norm_eps: float
    mask_token_id: int

    @classmethod
    def values(cls, settings: dict[str, Any]) -> dict[str, Any] | None:
        kinds = settings.get("hidden_act"), settings.get("position_embedding_type", "absolute")
        own = {"num_key_value_heads": settings["num_attention_heads"], "rope_theta": 0}
        return {"tie_word_embeddings": True} | settings | own if kinds == ("gelu", "absolute") else None

    def forward(self, graph: LayerGraph, x: str) -> str:
        add = graph.add

        def norm(x: str, part: str) -> str:
            weight, bias = (graph.tensor(f"{part}.LayerNorm.{kind}") for kind in ("weight", "bias"))
            return add("LayerNormalization", x, weight, bias, epsilon=float(self.layer_norm_eps))

        def dense(x: str, part: str) -> str:
            return graph.linear(x, f"{part}.dense", bias=True)

        places, kinds = (graph.tensor(f"bert.embeddings.{x}_embeddings.weight") for x in ("position", "token_type"))
        x = norm(add("Add", x, add("Gather", places + kinds[0], graph.positions)), "bert.embeddings")
        for layer in range(self.num_hidden_layers):
            x, own = graph.enter(layer, x), f"bert.encoder.layer.{layer}."
            qkv = graph.linear(x, *(f"{own}attention.self.{kind}" for kind in ("query", "key", "value")), bias=True)
            x = norm(add("Add", x, dense(graph.attend(layer, qkv), own + "attention.output")), own + "attention.output")
            inner = add("com.microsoft.Gelu", dense(x, own + "intermediate"))
            x = norm(add("Add", x, dense(inner, own + "output")), own + "output")
        return norm(add("com.microsoft.Gelu", dense(x, "cls.predictions.transform")), "cls.predictions.transform")


def read_architecture(settings: dict[str, Any]) -> Architecture | None:
    """Read a config, unless it has no graph here, leaves a key to transformers' default, or is too small for int8."""
    kinds: dict[str, type[Architecture]] = {"llama": Llama, "granite": Llama, "granitemoehybrid": Llama, "bert": Bert}
    kind = kinds.get(settings["model_type"])
    if not kind or settings.get("quantization_config") or not (values := kind.values(settings)):
        return None
    values["head_dim"] = values.get("head_dim") or values["hidden_size"] // values["num_attention_heads"]
    names = {field.name for field in fields(kind)}
    suited = values["head_dim"] % 16 == 0 and values["hidden_size"] ** 2 >= quantization.SMALLEST
    return kind(**{name: values[name] for name in names}) if suited and names <= values.keys() else None
