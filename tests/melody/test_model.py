from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from transformers import AutoModel

from mmsong import MmsongError, languages
from mmsong.melody import MelodyConfig, MelodyModel, inputs
from mmsong.melody.conditions import ABSENT, COLUMN, TABLE
from mmsong.melody.inputs import ANY_TIME, Window, classify, fit_edges
from mmsong.melody.scoring import line_losses
from mmsong.melody.vqvae import Quantizer
from mmsong.song import Chord
from mmsong.tokenizers.remi_grammar import Kind
from mmsong.training.recipe import load_recipe


def encoded(song, model):
    pieces = [model.vocabulary().encode(line.text) for line in song.lines]
    return inputs.encode(
        song, languages.analyse(song), inputs.tokenize_melody(song, model.config), model.config, pieces
    )


def whole(song, model, hidden=()):
    return model.collate([Window(encoded(song, model), 0, len(song.lines), hidden)])


def test_a_token_has_the_tone_of_the_syllable_that_its_aligns_count_to():
    model = tiny.melody_model()
    batch = whole(tiny.walk("春风来\n雨落"), model)
    kinds = model.tokenizer.kinds[batch["input_ids"]]
    tones = batch["conditions"][:, COLUMN["tone"]] + 1
    assert tones[kinds == Kind.ALIGN].tolist() == [1, 1, 2, 3, 4]
    assert tones[kinds == Kind.SEQ].tolist() == [1, 3, 4]
    assert batch["lines"][kinds == Kind.SEQ].tolist() == [0, 1, 1]


@torch.no_grad()
def test_packed_windows_do_not_see_each_other():
    model = tiny.melody_model()
    first, second = (Window(encoded(tiny.walk(tiny.RIVER, seed, 3), model), 1, 3) for seed in (1, 2))
    alone = model(**model.collate([second])).logits
    torch.testing.assert_close(model(**model.collate([first, second])).logits[-len(alone) :], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", tiny.ALL)
@torch.no_grad()
def test_each_group_of_conditions_counts_and_can_be_switched_off(name):
    model, song = tiny.melody_model(), tiny.walk(tiny.LANTERN, lines=2)
    song.chords = [Chord("Am")]
    hidden = whole(song, model, [name])
    assert (hidden["conditions"][:, [row.group == name for row in TABLE]] == ABSENT).all()
    assert not torch.allclose(model(**hidden).logits, model(**whole(song, model)).logits, atol=1e-3)
    without = tiny.melody_model(conditions=[other for other in tiny.ALL if other != name])
    assert without.num_parameters() < model.num_parameters()
    assert without(**whole(song, without)).loss.isfinite()


def test_a_song_of_unknown_metre_teaches_no_bar_position():
    model = tiny.melody_model()
    labels = whole(replace(tiny.walk(tiny.RIVER, lines=2), meters=[]), model)["labels"]
    assert not np.isin(model.tokenizer.kinds[labels[labels >= 0]], (Kind.BAR, Kind.BEAT)).any()
    logits = torch.zeros(1, len(model.tokenizer.vocabulary), requires_grad=True)
    model.token_losses(logits, torch.tensor([ANY_TIME])).sum().backward()
    pulls = logits.grad[0, np.isin(model.tokenizer.kinds, (Kind.BAR, Kind.BEAT))]
    assert pulls.max() == pulls.min() < 0


@torch.no_grad()
def test_line_losses_add_up_to_the_models_loss():
    model, song = tiny.melody_model(), replace(tiny.walk(tiny.RIVER, lines=4), emotion="neutral")
    batch = whole(song, model)
    nats, tokens = line_losses(model, [song, song], hidden=())[1].sum(0)
    assert tokens == len(batch["labels"])
    assert nats / tokens == pytest.approx(float(model(**batch).loss), abs=1e-4)


def test_classes_count_the_edges_strictly_below():
    edges = fit_edges(np.tile(np.arange(128.0)[:, None], 12))
    assert edges["PM"] == list(range(2, 128, 2))
    values = np.tile(np.array([-5, 2, 2.1, 126, 500, np.nan])[:, None], 12)
    assert classify(values, edges)[:, 3].tolist() == [0, 0, 1, 62, 63, ABSENT]


@pytest.mark.parametrize(
    ("recipe", "count"),
    [
        ("paper", 78_705_518 + 768),
        ("paper-features", 78_771_054 + 768),
        ("paper-lyrics-only", 78_426_478 + 8448),
        ("paper-vqvae", 76_032_366),
    ],
)
def test_the_paper_recipes_have_the_papers_size(recipe, count):
    """Six Cantonese tones add 768 parameters, and our lyrics-only model keeps tone and tag."""
    with torch.device("meta"):
        model = MelodyModel(MelodyConfig(**load_recipe(recipe).model))
    frozen = model.feature_encoder.parameters() if recipe == "paper-features" else ()
    assert model.num_parameters() - sum(parameter.numel() for parameter in frozen) == count


def test_the_codebook_learns_by_moving_averages_and_passes_gradients_straight_through():
    torch.manual_seed(0)
    quantizer = Quantizer(MelodyConfig(codebook_size=4, commitment=1.0, commitment_start=10, commitment_cycle=8))
    corners = torch.tensor([[1.0, 1], [-1, -1]]).repeat(50, 1)
    losses = []
    for _ in range(30):
        losses.append(float(quantizer(corners + 0.1 * torch.randn(100, 2))[1]))
        quantizer.learn(quantizer.seen)
    assert [step for step, loss in enumerate(losses) if loss == 0] == [*range(11), 18, 26]
    vectors = torch.tensor([[0.9, 1.1, -1.1, -0.9]], requires_grad=True)
    snapped, _ = quantizer.eval()(vectors)
    assert all(any(torch.allclose(pair, code) for code in quantizer.codebook) for pair in snapped.view(2, 2))
    assert snapped.round().tolist() == [[1, 1, -1, -1]]
    snapped.sum().backward()
    assert vectors.grad.tolist() == [[1, 1, 1, 1]]


@torch.no_grad()
def test_a_saved_model_loads_through_the_auto_classes(tmp_path):
    model, song = tiny.melody_model(), tiny.walk(tiny.RIVER, lines=2)
    model.save_pretrained(tmp_path)
    again = AutoModel.from_pretrained(tmp_path)
    torch.testing.assert_close(again(**whole(song, again)).logits, model(**whole(song, model)).logits)


@torch.no_grad()
def test_a_model_with_more_conditions_starts_out_equal_to_the_one_that_it_grows_from():
    old, grown = tiny.melody_model(conditions=tiny.ALL[:-3]), tiny.melody_model(seed=1)
    batch = whole(tiny.walk(tiny.RIVER, lines=3), old)
    grown.take_weights(old)
    torch.testing.assert_close(grown(**batch).logits, old(**batch).logits, atol=1e-4, rtol=0)
    with pytest.raises(MmsongError, match="has the condition chord"):
        old.take_weights(grown)
