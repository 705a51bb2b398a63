"""What the shipped weights must do with words that they never saw."""

import numpy as np
import pytest
import tiny
import torch

from mmsong import MelodyWriter
from mmsong.melody.backend import Backend
from mmsong.melody.cache import EVERYONE, KVCache
from mmsong.melody.inputs import examples
from mmsong.metrics import stress
from mmsong.modeling.quantization import has_int8
from mmsong.plans import Plan, plan_of


@pytest.fixture(scope="module")
def writer():
    return MelodyWriter.from_pretrained()


def height(lines):
    return np.mean([note.pitch for line in lines for note in line.notes])


@pytest.mark.parametrize("lyrics", [tiny.RIVER, tiny.LANTERN], ids=["en", "zh"])
def test_sixteen_lines_are_set_and_the_chorus_lifts(writer, lyrics):
    song = writer.write(lyrics, seed=1)
    assert len(song.lines) == 16
    assert all(syllable.notes for syllable in song.syllables)
    assert height(song.sections[1]) > height(song.sections[0]) + 2
    assert [note.pitch for note in song.lines[4].notes] == [note.pitch for note in song.lines[12].notes]
    if song.language == "en":
        assert stress.stress_fit(song).value > 0.8


@pytest.mark.parametrize("term", ["height", "span", "pace", "note_length", "notes_per_syllable"])
def test_a_control_moves_what_it_names(writer, term):
    def measured(level):
        song = writer.write("Carry me over the water", plan=Plan.parse({term: level}), key="C", seed=0)
        return plan_of(song).lines[1][term]

    assert measured("very high") > measured("low")


@torch.inference_mode()
def losses(model, song):
    """Return a short song's loss by the model's own forward pass, and by the step that decodes."""
    batch = model.collate(examples(song, model.config, model.vocabulary()))
    ids, labels, cache = batch["input_ids"].numpy(), batch.pop("labels"), KVCache(model)
    conditioning = model.condition(len(song.lines), batch.get("lyrics"), batch.get("melodies"))
    added = model.embed_conditions(conditioning, batch["conditions"], batch["lines"], batch["slots"])
    scores = Backend(model).step(1)(ids, np.arange(len(ids)), added, [(cache, cache.extend([EVERYONE] * len(ids)))])()
    return [float(model.token_losses(x, labels).sum()) for x in (model(**batch).logits, torch.from_numpy(scores))]


@pytest.mark.skipif(not has_int8(), reason="int8 does not work here")
def test_a_take_is_what_its_seed_gives_alone_and_int8_costs_little_loss(writer):
    words = "\n".join(tiny.RIVER.splitlines()[:3])
    songs = writer.takes(words, 4, seed=0)
    assert songs == [writer.write(words, seed=seed) for seed in range(4)]
    plain, fast = np.sum([losses(writer.model, song) for song in songs], 0)
    assert fast != plain
    assert fast == pytest.approx(plain, rel=0.01)
