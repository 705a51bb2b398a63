"""The speed benchmark's part on a GPU: songs a second, and what bfloat16 changes."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mmsong.bench.speed import baselines, inputs
from mmsong.bench.speed.pairs import Size
from mmsong.bench.speed.timing import seconds
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Cell, Row, Table
from mmsong.errors import MmsongError
from mmsong.generation import load_once
from mmsong.melody import MelodyModel, MelodyWriter
from mmsong.melody.backend import Backend
from mmsong.melody.cache import EVERYONE, KVCache
from mmsong.melody.conditions import UNKNOWN_FROM_LYRICS
from mmsong.melody.cuda_decoder import CudaDecoder
from mmsong.melody.inputs import Window, examples
from mmsong.melody.network import MelodyNetwork
from mmsong.song import Song

_RATES = {
    "ours": "ours",
    "first": "ours, first call",
    "eager": "fp32, no graphs",
    "uncached": "fp32, no cache",
    "cpu": "this machine's CPU",
    "over eager": "times no graphs",
    "over uncached": "times no cache",
}
_ERRORS = {"loss": "loss in fp32 (nats a token)", "change": "change in loss (%)", "kl": "KL divergence (% of the loss)"}


class _EagerWriter(MelodyWriter):
    """A writer whose passes are batched as ours are, but in fp32 and with each kernel launched from Python."""

    def __init__(self, model: MelodyNetwork) -> None:
        super().__init__(model)
        backend = Backend(model)
        backend.cuda = CudaDecoder(model, torch.float32, graphs=False)
        self._backend = load_once(lambda _: backend)  # type: ignore[assignment]


def find() -> tuple[torch.device, str]:
    """Return the GPU and its name."""
    if not torch.cuda.is_available():
        raise MmsongError("torch finds no CUDA GPU here. Leave `gpu` out of rows=.")
    return torch.device("cuda"), torch.cuda.get_device_name()


def tables(systems: Systems, size: Size) -> list[Table]:
    """Time one take and many with both models. Then measure the shipped model's precision on the songs it wrote."""
    (device, name), seed, cpu = find(), systems.options.seed, systems.melody
    shipped, paper = deepcopy(cpu.model).to(device), inputs.paper_model(cpu.model.config).to(device)
    rows, songs = _rates("shipped model", shipped, inputs.lyric(size.lyric), "default", size.takes, seed, cpu)
    rows += _rates("paper-size model", paper, inputs.verse(size.song), "paper", size.takes, seed)[0]
    decoder = CudaDecoder(shipped)
    key, hardware = f"gpu: {systems.options.size}, {name}", f"{name}, {str(decoder.dtype).removeprefix('torch.')}"
    timed = "Each figure is from one whole call of `takes`. A first call also captures the graphs."
    compared = "The decoder's passes against the model's own in fp32, on the takes above, given their lyrics."
    return [
        Table(key, f"Songs a second on a GPU: {hardware}", timed, _RATES, rows),
        Table(f"{key}, precision", f"Precision: {hardware}", compared, _ERRORS, [_precision(shipped, decoder, songs)]),
    ]


def _rates(
    name: str, model: MelodyModel, words: str, decoding: str, takes: int, seed: int, cpu: MelodyWriter | None = None
) -> tuple[list[Row], list[Song]]:
    """Return the rows for one take and for `takes`, and the last songs that the GPU wrote."""
    ours, rows = MelodyWriter(model), []
    # The first call has other seeds, so that the second finds no more worked out than a user's would.
    calls = {"first": (ours, seed + takes), "eager": (_EagerWriter(model), seed), "ours": (ours, seed)}
    calls = {"cpu": (cpu, seed), **calls} if cpu else calls
    for key in calls.keys() - {"first", "ours"}:
        calls[key][0].write(inputs.verse(2), seed=seed, decoding=decoding)
    for count in (1, takes):
        rates, songs = dict[str, float](), list[Song]()
        for key, (writer, first) in calls.items():
            rates[key] = count / seconds(partial(_write, songs, writer, words, count, first, decoding))
        tokens = round(np.mean([len(model.tokenizer.encode(song)) for song in songs]))
        rates["uncached"] = 1 / baselines.uncached(model, tokens)
        rates |= {f"over {key}": rates["ours"] / rates[key] for key in ("eager", "uncached")}
        label = f"{name}, {decoding} decoding, {count} at once, {tokens:,} tokens a song"
        rows.append(Row(label, "system", {key: Cell(value) for key, value in rates.items()}))
    return rows, songs


def _write(songs: list[Song], writer: MelodyWriter, words: str, count: int, seed: int, decoding: str) -> None:
    songs[:] = writer.takes(words, count, seed=seed, decoding=decoding)


@torch.inference_mode()
def _precision(model: MelodyModel, decoder: CudaDecoder, songs: Sequence[Song]) -> Row:
    windows = [x for song in songs for x in examples(song, model.config, model.vocabulary(), UNKNOWN_FROM_LYRICS)]
    plain, ours, labels = map(torch.cat, zip(*(_both_ways(model, decoder, x) for x in windows), strict=True))
    loss, changed = (float(model.token_losses(x, labels).mean()) for x in (plain, ours))
    divergence = float((plain.exp() * (plain - ours)).sum(1).mean())
    values = {"loss": loss, "change": 100 * (changed / loss - 1), "kl": 100 * divergence / loss}
    return Row(f"shipped model, {len(labels):,} tokens", "system", {key: Cell(x) for key, x in values.items()})


def _both_ways(model: MelodyModel, decoder: CudaDecoder, window: Window) -> tuple[Tensor, Tensor, Tensor]:
    """Return a window's log-probabilities from the model and from the decoder, and its labels."""
    batch = model.collate([window])
    batch |= {key: x.to(model.device) for key, x in batch.items() if torch.is_tensor(x)}
    conditioning = model.condition(int(batch["lines"].max()) + 1, batch.get("lyrics"), batch.get("melodies"))
    added = model.embed_conditions(conditioning, batch["conditions"], batch["lines"], batch["slots"]).cpu()
    ids, cache = batch["input_ids"].cpu().numpy(), KVCache(model)
    scores = decoder.step(1)(ids, np.arange(len(ids)), added, [(cache, cache.extend([EVERYONE] * len(ids)))])()
    return model(**batch).logits.log_softmax(-1), torch.from_numpy(scores).to(model.device), batch["labels"]
