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
from mmsong.song.transforms import shift_line
from mmsong.tokenizers.remi_grammar import Kind

CHORDS = [Chord("C"), Chord("G7", 30), Chord("N.C.", 70), Chord("F#dim", 100)]


def plain_scores(model, conditions, lyrics, lines):
    """The log-probabilities after each token of the lines, given what training would be told, and those tokens."""
    tokenizer = model.tokenizer
    song = tiny.walk("la")
    song.lines, song.ticks_per_quarter, song.chords = lines, tokenizer.grid, CHORDS
    tune = inputs.tokenize_melody(song, model.config, shift=0)
    pieces = [model.vocabulary().encode(line.text) for line in lyrics.lines]
    encoded = replace(inputs.encode(song, languages.analyse(song), tune, model.config, pieces), syllables=conditions)
    batch = model.collate([inputs.Window(encoded, 0, len(lines), ["features", "bars", "echo"])])
    return model(**batch).logits.log_softmax(-1), tune.tokens[:-3].tolist()


def plain_mask_penalty(model, conditions, lyrics, lines, limits, ids, rhythm):
    """The mask_penalty of the last line's drawn `ids`."""
    tokenizer, (scores, tokens) = model.tokenizer, plain_scores(model, conditions, lyrics, lines)
    assert tokens[-len(ids) :] == ids
    cursor, mask_penalty = tokenizer.cursor(lyrics.meters[0]), 0.0
    mask = TokenMask(tokenizer, limits, sum(len(line.syllables) for line in lines[:-1]))
    for index, token in enumerate(tokens):
        if index >= len(tokens) - len(ids):
            allowed = [token] if rhythm and cursor.kind is not Kind.BEAT else mask.allowed(cursor)
            assert token in allowed
            mask_penalty -= float(scores[index - 1, allowed].logsumexp(0))
        tokenizer.advance(cursor, token)
    return mask_penalty


@pytest.mark.parametrize("changes", [{}, tiny.PAPER], ids=["ours", "paper"])
@pytest.mark.parametrize(
    ("text", "graph"),
    [(tiny.RIVER, None), (tiny.LANTERN, "fp32"), (tiny.LANTERN, "fp16")],
    ids=["en torch", "zh graph", "zh graph, fp16"],
)
@torch.no_grad()
def test_every_candidate_of_every_take_gets_its_training_conditions_and_its_uncached_logits(
    monkeypatch, changes, text, graph
):
    if graph:  # Its products are left in fp32, so that it must agree with the model as closely as torch's step does.
        changes = {**changes, "hidden_size": 32, "num_attention_heads": 2}
        monkeypatch.setattr(int8_decoder, "_LARGE_CACHE", 0 if graph == "fp16" else np.inf)
        monkeypatch.setattr(backend, "suits", lambda _: True)
        monkeypatch.setattr(int8_decoder, "quantize_weight", lambda weight: weight.detach().numpy().T)
        monkeypatch.setattr(int8_decoder, "int8_product", lambda graph, x, weight: graph.add("MatMul", x, weight))
    model, song = tiny.melody_model(**changes), tiny.walk(text, lines=3)
    for weight in model.parameters():  # Biases start at 0 and gains at 1, which would hide a mix-up.
        weight += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    runner = backend.Backend(model)
    assert bool(runner.decoder) == bool(graph)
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
            assert len(decoder.cache) == sum(map(len, decoder.context)) - 1  # Only its last ALIGN is still to be read.
        assert decoder.cache.store.dtype == (torch.float16 if graph == "fp16" else torch.float32)
        return found

    takes = runner.run(model.condition(3, inputs.lyric_inputs(pieces)), map(take, range(3)), 2, 1)
    for found in takes:
        assert len(found) > 12
        for lines, limits, candidate, in_rhythm in found:
            expected = plain_mask_penalty(model, conditions, song, lines, limits, candidate.ids, in_rhythm)
            assert candidate.mask_penalty == pytest.approx(expected, abs=0.1 if graph == "fp16" else 2e-3)


@torch.no_grad()
def test_each_candidate_is_scored_by_the_uncached_loss_of_the_line_after_it():
    model, song = tiny.melody_model(), tiny.walk(tiny.RIVER, lines=3)
    pieces = [model.vocabulary().encode(line.text) for line in song.lines]
    tune = inputs.tokenize_melody(song, model.config)
    conditions = inputs.encode(song, languages.analyse(song), tune, model.config, pieces).syllables
    around = Surroundings(0, Changes.of(replace(song, chords=CHORDS), song.ticks_per_quarter, 0))
    first, words, last = tune.song.lines
    end, last = first.notes[-1].end, shift_line(last, ticks=96)
    limits = LineConstraints(range(60, 63), TimeWindow(end, end + 8, end + 60), [4] * len(words.syllables), 2)

    def take():
        decoder = Decoder(model.config, KVCache(model), conditions, song.meters, np.random.default_rng(0), ["echo"])
        decoder.accept(first, around)
        [rhythm] = yield from decoder.sample(words, limits, around, 1)
        tunes = yield from decoder.sample(words, limits, around, 4, rhythm=rhythm)
        return tunes, (yield from decoder.score_next(tunes, around, last, around))

    [(tunes, losses)] = backend.Backend(model).run(model.condition(3, inputs.lyric_inputs(pieces)), [take()], 2, 1)
    assert len(set(losses)) == 4
    for candidate, loss in zip(tunes, losses, strict=True):
        scores, tokens = plain_scores(model, conditions, song, [first, candidate.line, last])
        start = np.flatnonzero(model.tokenizer.kinds[tokens] == Kind.SEQ)[-1]
        expected = -sum(float(scores[i, tokens[i + 1]]) for i in range(start, len(tokens) - 1))
        assert loss == pytest.approx(expected, abs=2e-3)
