"""The cached, branching decoder against one plain pass over the finished tokens."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from mmsong import languages
from mmsong.melody import backend, inputs, int8_decoder
from mmsong.melody.cache import KVCache
from mmsong.melody.constraints import LineConstraints, TimeWindow, TokenMask
from mmsong.melody.decoding import Decoder
from mmsong.melody.surroundings import Changes, Surroundings
from mmsong.song import Chord
from mmsong.tokenizers.remi_grammar import Kind

CHORDS = [Chord("C"), Chord("G7", 30), Chord("N.C.", 70), Chord("F#dim", 100)]


def plain_mask_penalty(model, conditions, lyrics, lines, limits, ids, rhythm):
    """What training would be told about the lines, and from that the mask_penalty of the last one's drawn `ids`."""
    tokenizer = model.tokenizer
    song = tiny.walk("la")
    song.lines, song.ticks_per_quarter, song.chords = lines, tokenizer.grid, CHORDS
    tune = inputs.tokenize_melody(song, model.config, shift=0)
    pieces = [model.vocabulary().encode(line.text) for line in lyrics.lines]
    encoded = replace(inputs.encode(song, languages.analyse(song), tune, model.config, pieces), syllables=conditions)
    batch = model.collate([inputs.Window(encoded, 0, len(lines), ["features", "bars", "echo"])])
    scores, tokens = model(**batch).logits.log_softmax(-1), tune.tokens[:-3].tolist()
    assert tokens[-len(ids) :] == ids
    cursor, mask_penalty = tokenizer.cursor(song.meters[0]), 0.0
    mask = TokenMask(tokenizer, limits, sum(len(line.syllables) for line in lines[:-1]))
    for index, token in enumerate(tokens):
        if index >= len(tokens) - len(ids):
            allowed = [token] if rhythm and cursor.kind is not Kind.BEAT else mask.allowed(cursor)
            assert token in allowed
            mask_penalty -= float(scores[index - 1, allowed].logsumexp(0))
        tokenizer.advance(cursor, token)
    return mask_penalty


@pytest.mark.parametrize("changes", [{}, tiny.PAPER], ids=["ours", "paper"])
@pytest.mark.parametrize(("text", "graph"), [(tiny.RIVER, False), (tiny.LANTERN, True)], ids=["en torch", "zh graph"])
@torch.no_grad()
def test_every_candidate_of_every_take_gets_its_training_conditions_and_its_uncached_logits(
    monkeypatch, changes, text, graph
):
    if graph:  # Its products are left in fp32, so that it must agree with the model as closely as torch's step does.
        changes = {**changes, "hidden_size": 32, "num_attention_heads": 2}
        monkeypatch.setattr(backend, "suits", lambda _: True)
        monkeypatch.setattr(int8_decoder, "quantize_weight", lambda weight: weight.detach().numpy().T)
        monkeypatch.setattr(int8_decoder, "int8_product", lambda graph, x, weight: graph.add("MatMul", x, weight))
    model, song = tiny.melody_model(**changes), tiny.walk(text, lines=3)
    for weight in model.parameters():  # Biases start at 0 and gains at 1, which would hide a mix-up.
        weight += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    runner = backend.Backend(model)
    assert bool(runner.decoder) == graph
    pieces = [model.vocabulary().encode(line.text) for line in song.lines]
    conditions = inputs.encode(
        song, languages.analyse(song), inputs.tokenize_melody(song, model.config), model.config, pieces
    ).syllables

    around = Surroundings(0, Changes.of(replace(song, chords=CHORDS), song.ticks_per_quarter, 0))

    def take(seed):
        decoder = Decoder(model.config, KVCache(model), conditions, song.meters, np.random.default_rng(seed))
        lines, found = [], []
        for words in song.lines:
            end = decoder.cursor.end
            limits = LineConstraints(range(60, 63), TimeWindow(end, end + 8, end + 60), [4] * len(words.syllables), 2)
            rhythms = yield from decoder.sample(words, limits, around, 4)
            tunes = yield from decoder.sample(words, limits, around, 4, rhythm=rhythms[0])
            found += [([*lines, x.line], limits, x, x in tunes) for x in rhythms + tunes if x not in rhythms[:1]]
            lines.append(tunes[-1].line)
            decoder.accept(lines[-1], around)
        return found

    takes = runner.run(model.condition(3, inputs.lyric_inputs(pieces)), map(take, range(3)), 2, 1)
    for found in takes:
        assert len(found) > 12
        for lines, limits, candidate, in_rhythm in found:
            expected = plain_mask_penalty(model, conditions, song, lines, limits, candidate.ids, in_rhythm)
            assert candidate.mask_penalty == pytest.approx(expected, abs=2e-3)
