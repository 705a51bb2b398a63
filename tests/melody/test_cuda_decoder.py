"""The GPU's decoder against the model's own forward pass. It runs on a CPU here, and on a GPU in `test_cuda`."""

import numpy as np
import pytest
import tiny
import torch

from mmsong import MelodyWriter
from mmsong.melody import cuda_decoder
from mmsong.melody.cache import EVERYONE, KVCache
from mmsong.melody.cuda_decoder import CudaDecoder
from mmsong.melody.network import packed

LAYOUTS = pytest.mark.parametrize("changes", [{}, tiny.PAPER], ids=["ours", "paper"])


@pytest.fixture
def small_blocks(monkeypatch):
    """Few tokens fill a block, so that it grows, and few make a pass run in parts."""
    for name, value in {"_WIDTHS": (8, 16), "_SHORTEST": 16, "_SPARE": 0}.items():
        monkeypatch.setattr(cuda_decoder, name, value)


def model_on(device, **changes):
    model = tiny.melody_model(**{"hidden_size": 32, "max_tokens": 32, **changes})
    with torch.no_grad():
        for weight in model.parameters():  # Biases start at 0 and gains at 1, which would hide a mix-up.
            weight += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    return model.to(device)


class Take:
    """Random tokens in a tree of three candidates, with the plain forward pass over any token's own path."""

    def __init__(self, model, rng):
        self.model, self.rng, self.cache, self.paths = model, rng, KVCache(model), []
        self.ids = rng.integers(model.head.out_features, size=400)
        self.added = torch.tensor(rng.normal(size=(400, model.config.hidden_size)), dtype=torch.float32)

    def extend(self, owners):
        mask, first = self.cache.extend(owners), len(self.paths)
        self.paths += [np.flatnonzero(row[: first + index + 1] == 0) for index, row in enumerate(mask)]
        return self.ids[first : len(self.paths)], self.added[first : len(self.paths)], mask

    def cut(self, length):
        self.cache.cut(length)
        del self.paths[length:]
        self.ids[length:] = self.rng.permutation(self.ids[length:])

    def move_up(self, place):
        """Drop the token before the last, which does not see it."""
        self.cache.store[:, :, :, place] = self.cache.store[:, :, :, place + 1]
        self.cache.cut(place + 1)
        self.ids[place], self.added[place] = self.ids[place + 1], self.added[place + 1]
        self.paths[place:] = [np.arange(place + 1)]

    def expected(self, path):
        parts = torch.from_numpy(self.ids[path])[None], self.added[path][None], torch.arange(len(path))
        logits = self.model.logits(*(x.to(self.model.device) for x in parts), packed([len(path)]))
        return logits[0, -1].log_softmax(-1).cpu().numpy()


@torch.inference_mode()
def error(model, decoder, seed=0):
    """The relative error of the worst row, over takes that join, branch, are cut, sit out a pass and leave."""
    rng, step, errors = np.random.default_rng(seed), decoder.step(3), []
    a, b, c, d, e = (Take(model, rng) for _ in range(5))

    def read(owners):
        ids, added, masks = zip(*(take.extend(own) for take, own in owners.items()), strict=True)
        paths = [(take, path) for take, own in owners.items() for path in take.paths[-len(own) :]]
        positions, takes = np.array([len(x) - 1 for _, x in paths]), [x.cache for x in owners]
        scores = step(np.concatenate(ids), positions, torch.cat(added), list(zip(takes, masks, strict=True)))()
        for row, (take, path) in zip(scores, paths, strict=True):
            errors.append(np.linalg.norm(row - (plain := take.expected(path))) / np.linalg.norm(plain - plain.mean()))

    read({a: [EVERYONE] * 5, b: [EVERYONE], c: [EVERYONE] * 3})
    read({a: [3, 4, 3], b: [7], c: [1, 2, 4]})
    read({c: [4, 1], a: [1, 2, 4]})
    a.cut(4)
    read({a: [EVERYONE] * 37 + [1, 6], b: [1, 6], c: [2] * 17})
    a.move_up(41)
    read({d: [EVERYONE] * 2, e: [EVERYONE] * 9, a: [2, 4, 1]})
    a.cut(0)
    read({a: [EVERYONE] * 2, e: [5, 2], d: [1]})
    return np.max(errors)


@LAYOUTS
@pytest.mark.usefixtures("small_blocks")
def test_padded_passes_equal_the_forward_pass_and_a_second_call_has_the_same_block(changes):
    model = model_on("cpu", **changes)
    decoder = CudaDecoder(model, torch.float32)
    assert error(model, decoder) < 1e-4
    block = decoder.idle[4]
    assert block.store.shape[4] == 64
    assert error(model, decoder, seed=1) < 1e-4
    assert decoder.idle == {4: block}


def test_bfloat16_is_close_and_leaves_the_model_as_it_was():
    model = model_on("cpu")
    assert 1e-4 < error(model, CudaDecoder(model, torch.bfloat16)) < 0.1
    assert {(x.dtype, x.requires_grad) for x in model.decoder.parameters()} == {(torch.float32, True)}


def test_two_calls_at_once_have_a_block_each():
    decoder = CudaDecoder(model_on("cpu"))
    decoder.step(1)
    first, second = decoder.step(1), decoder.step(1)
    assert first._block is not second._block


def test_it_writes_the_songs_of_the_plain_step():
    ours, plain = (MelodyWriter(model_on("cpu", max_tokens=96)) for _ in range(2))
    ours._backend(ours.registry.base).cuda = CudaDecoder(ours.registry.base, torch.float32)
    song = tiny.walk(tiny.RIVER, lines=2)
    assert ours.takes(song, 2, seed=0, decoding="paper") == plain.takes(song, 2, seed=0, decoding="paper")
