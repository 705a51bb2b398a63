"""The causal language model under the lyric head: loading or building one, running it, and finding its LoRA layers.

transformers takes seconds to import, and `int8_lm` writes without it, so each function imports what it needs.
"""

import inspect
import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from torch import Tensor, nn

from mmsong.errors import MmsongError
from mmsong.generation.hub import find
from mmsong.lyrics.masked_lm import is_masked, masked_settings, with_masks
from mmsong.modeling.quantization import is_transposed

TOKENIZER = "tokenizer.json"
LORA_SCALE = 2
"""LoRA's alpha over its rank."""
_UNKNOWN = "\ufffd"
_RUNNING = threading.Lock()
"""Held during a forward pass, whose hooks another thread must not meet."""


def load_model(name: str) -> Any:
    """Load the causal model of a folder or a hub id, in fp32 and without dropout. See `check` for a new one."""
    from transformers import AutoModelForCausalLM

    folder = fetch(name)
    try:
        with _quiet():
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                **masked_settings(folder),
            )
        model, faults = loaded
        if faults["missing_keys"]:
            raise ValueError(f"it has no weights for {min(faults['missing_keys'])}")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise MmsongError(
            f"{name}: the language model cannot be loaded: {str(error).splitlines()[0].rstrip('.')}. "
            "Give a causal language model, and if its files are damaged, fetch them again."
        ) from error
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.0
    return _fused(model).eval()


def build_model(settings: dict[str, Any]) -> Any:
    """Build a causal model with random weights, from the keys of a config that transformers knows."""
    from transformers import AutoConfig, AutoModelForCausalLM

    # An `*_implementation` key can name a kernel on the hub, which is remote code.
    config = AutoConfig.for_model(**{key: value for key, value in settings.items() if "_implementation" not in key})
    return _fused(AutoModelForCausalLM.from_config(config, trust_remote_code=False))


def _fused(model: Any) -> Any:
    """Replace GPT-2's activation, which takes eight operations, by torch's fused one."""
    from transformers.activations import NewGELUActivation

    for name in [name for name, layer in model.named_modules() if isinstance(layer, NewGELUActivation)]:
        model.set_submodule(name, nn.GELU("tanh"))
    return model


def character_tokenizer(characters: Iterable[str]) -> bytes:
    """Build a tokenizer file with a token for each of these characters, and one for all others."""
    ids = {character: number for number, character in enumerate([_UNKNOWN, *sorted(set(characters) - {_UNKNOWN})])}
    tokenizer = Tokenizer(models.WordLevel(ids, _UNKNOWN))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated"), decoders.Fuse()
    return str(tokenizer.to_str()).encode()


def lora_shapes(model: Any) -> dict[str, list[int]]:
    """Return the (outputs, inputs) of each layer that takes LoRA, which is every linear layer but the output."""
    return {
        name: list(layer.weight.shape[:: -1 if is_transposed(layer) else 1])
        for name, layer in model.named_modules()
        if (isinstance(layer, nn.Linear) or is_transposed(layer)) and layer is not model.get_output_embeddings()
    }


def lora_config(model: Any, rank: int, under: str = "", **more: Any) -> Any:
    """Return peft's config for LoRA on those layers. `under` is the language model's name inside a larger model."""
    from peft import LoraConfig

    transposed = any(map(is_transposed, model.modules()))
    targets = [under + name for name in lora_shapes(model)]
    return LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=targets, fan_in_fan_out=transposed, **more)


def new_cache() -> Any:
    """Return an empty KV cache for `read`."""
    from transformers import DynamicCache

    return DynamicCache()


def read(
    model: Any,
    inputs: Tensor,
    cues: Tensor,
    positions: Tensor,
    seen: Tensor,
    past: Any = None,
    depths: Sequence[float] = (),
) -> list[Tensor]:
    """Run embeddings (B, T, width) and their cues (B, T, n * width) under the attention mask `seen` (B, T, keys).

    The first part of a cue is added to the embedding, and the others to the inputs of evenly spaced layers, from which
    a short run learns sooner. Return the states that the output layer takes, and those at `depths`, from 0 to 1.
    """
    first, *deeper = cues.split(inputs.shape[-1], -1)
    inputs = inputs + first
    run = getattr(model, "run_layers", partial(_run_layers, model))  # An `Int8LM` has its own.
    if not is_masked(model):
        return run(inputs, deeper, positions, seen, past, depths)
    inputs, positions, seen = with_masks(model, inputs, first, positions, seen)
    last, *inner = run(inputs, [cue.repeat_interleave(2, 1) for cue in deeper], positions, seen, past, depths)
    return [last[:, 1::2], *(x[:, ::2] for x in inner)]


def _run_layers(
    model: Any,
    inputs: Tensor,
    cues: Sequence[Tensor],
    positions: Tensor,
    seen: Tensor,
    past: Any,
    depths: Sequence[float],
) -> list[Tensor]:
    with _RUNNING, ExitStack() as hooks:
        for number, cue in enumerate(cues):
            layers = next(x for x in model.base_model.modules() if isinstance(x, nn.ModuleList))
            layer = layers[cued_layers(len(layers), len(cues))[number]]
            hooks.enter_context(layer.register_forward_pre_hook(partial(_add_cue, cue)))
        output = model.base_model(
            inputs_embeds=inputs,
            position_ids=positions,
            attention_mask=_mask(model.config, seen, inputs.dtype),
            output_hidden_states=bool(depths),
            **{_cache_argument(model.base_model.__class__): past, "use_cache": past is not None},
        )
    inner = [output.hidden_states[layer_at(len(output.hidden_states) - 1, depth)] for depth in depths]
    last = output.last_hidden_state
    return [model.cls.predictions.transform(last) if is_masked(model) else last, *inner]


def cued_layers(layers: int, cues: int) -> list[int]:
    """Return the evenly spaced layers whose inputs take the deep cues."""
    return [number * layers // (cues + 1) for number in range(1, cues + 1)]


def layer_at(layers: int, depth: float) -> int:
    """Return how many layers come before the state at a depth from 0 to 1."""
    return round(depth * layers)


def _add_cue(cue: Tensor, _: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Add a cue to a layer's input, in proportion to that input's size, which grows with depth."""
    states = arguments[0]
    return states + cue * states.detach().abs().mean(-1, keepdim=True), *arguments[1:]


def logits(model: Any, raw: Tensor) -> Tensor:
    """Turn the output layer's values into logits, with the model's own scale (Granite, Cohere) and cap (Gemma 2)."""
    config = model.config
    scale = (getattr(config, "logit_scale", None) or 1) / (getattr(config, "logits_scaling", None) or 1)
    scaled = raw if scale == 1 else raw * scale
    return torch.tanh(scaled / cap) * cap if (cap := getattr(config, "final_logit_softcapping", None)) else scaled


def centred(model: Any, weight: Tensor) -> Tensor:
    """Subtract the mean row of output weights, so that logits round better. Only under a cap would that change them."""
    return weight if getattr(model.config, "final_logit_softcapping", None) else weight - weight.mean(0)


@torch.no_grad()
def check(model: Any, name: str) -> None:
    """Refuse a model unless `read` and `logits`, on two branches of one cached text, match its own forward pass."""
    if is_masked(model):  # It has no pass from left to right of its own.
        return
    ids = torch.arange(11, 23, device=model.device)  # Six tokens of the trunk, then the branches' in turn.
    owners = torch.tensor([0] * 6 + [1, 2] * 3, device=model.device)
    seen, past = ((owners[:, None] == owners) | (owners == 0)).tril()[None], new_cache()
    cure = "Use a plain transformer, such as a Llama, Qwen 3, Gemma or Granite model, or serve it and give its URL."
    try:
        with _quiet():
            own = model(input_ids=torch.stack([ids[seen[0, -2]], ids[seen[0, -1]]])).logits[:, -1]
            vectors, positions = model.get_input_embeddings()(ids[None]), seen.sum(-1) - 1
            for part in (slice(0, 6), slice(6, 10), slice(10, 12)):
                some = vectors[:, part]
                (states,) = read(model, some, 0 * some, positions[:, part], seen[:, part, : part.stop], past)
        ours = logits(model, model.get_output_embeddings()(states[0]))
    except Exception as error:  # Each architecture fails in its own way.
        raise MmsongError(f"{name}: this model cannot write several lines at once in one cache. {cure}") from error
    own, ours = (x - x.mean(-1, keepdim=True) for x in (own, ours))
    # GPT-Neo's window counts places in the cache, not positions, which shows only in a long text.
    if not (ours - own).norm() <= 1e-3 * own.norm() or "local" in getattr(model.config, "attention_layers", ()):
        raise MmsongError(f"{name}: mmsong cannot reproduce this model's own predictions. {cure}")


def chat_frame(name: str) -> tuple[list[int], list[int]] | None:
    """Return the ids that a chat model's template puts before and after a user's message, or None if it has none."""
    from transformers import PreTrainedTokenizerFast

    folder = find(name, ["config.json", TOKENIZER], ["tokenizer_config.json", "chat_template.jinja"])
    try:
        with _quiet():
            tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(folder)
        if not tokenizer.chat_template:
            return None
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        before, after = tokenizer.apply_chat_template([{"role": "user", "content": _UNKNOWN}], **options).split(
            _UNKNOWN
        )
    except Exception as error:  # A template can raise anything.
        raise MmsongError(
            f"{name}: its chat template cannot be applied. Fetch it again, or use its base model."
        ) from error
    return tokenizer.encode(before, add_special_tokens=False), tokenizer.encode(after, add_special_tokens=False)


def _quiet() -> AbstractContextManager[None]:
    from mmsong.modeling.folder import quiet

    return quiet()


def _mask(config: Any, seen: Tensor, dtype: torch.dtype) -> Tensor | dict[str, Tensor]:
    """Return the additive attention mask. A model with sliding windows in some layers takes one for each kind."""

    def additive(allowed: Tensor) -> Tensor:
        return torch.zeros_like(allowed, dtype=dtype).masked_fill(~allowed, torch.finfo(dtype).min)[:, None]

    window, kinds = getattr(config, "sliding_window", None), getattr(config, "layer_types", None)
    if not window or seen.shape[-1] <= window or (kinds and "sliding_attention" not in kinds):
        return additive(seen)
    # A token sees exactly its own text, so counting the keys that it sees gives their distances.
    near = additive(seen & (seen.sum(-1, keepdim=True) - seen.cumsum(-1) < window))
    return {"full_attention": additive(seen), "sliding_attention": near} if kinds else near


@cache
def _cache_argument(kind: Any) -> str:
    """Return the keyword by which a model takes its KV cache, which differs among transformers' releases."""
    return "cache" if "cache" in inspect.signature(kind.forward).parameters else "past_key_values"


def fetch(name: str) -> Path:
    """Return the folder of a language model, which is downloaded if the cache lacks it."""
    needed = ("config.json", TOKENIZER, "model*.safetensors")
    folder = find(name, needed, ["model*.safetensors*"])
    if missing := [file.replace("*", "") for file in needed if not any(folder.glob(file))]:
        raise MmsongError(
            f"{name}: the language model has no {missing[0]}. Give one with a config, a {TOKENIZER} and safetensors "
            "weights; if its download was cut short, go online and try again."
        )
    return folder
