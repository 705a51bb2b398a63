"""The cached, branching decoder against one plain pass over the finished tokens."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from mmsong import languages
from mmsong.melody import backend, batching
from mmsong.melody.choosing import choose
from mmsong.melody.constraints import Limits, Mask
from mmsong.melody.decoding import Decoder
from mmsong.modeling import sample
from mmsong.tokenizers.remi_grammar import Kind


def plain_strain(model, script, lyrics, lines, limits, ids, rhythm):
    """What training would be told about the lines, and from that the strain of the last one's drawn `ids`."""
    tokenizer = model.tokenizer
    song = tiny.walk("la")
    song.lines, song.ticks_per_quarter = lines, tokenizer.grid
    tune = batching.make_tune(song, model.config, shift=0)
    pieces = [model.vocabulary().encode(line.text) for line in lyrics.lines]
    encoded = replace(batching.encode(song, languages.analyse(song), tune, model, pieces), script=script)
    batch = batching.collate([batching.Window(encoded, 0, len(lines), ["features"])], model)
    scores, tokens = model(**batch).logits.log_softmax(-1), tune.tokens[:-3].tolist()
    assert tokens[-len(ids) :] == ids
    cursor, strain = tokenizer.cursor(song.meters[0]), 0.0
    mask = Mask(tokenizer, limits, sum(len(line.syllables) for line in lines[:-1]))
    for index, token in enumerate(tokens):
        if index >= len(tokens) - len(ids):
            allowed = [token] if rhythm and cursor.kind is not Kind.BEAT else mask.allowed(cursor)
            assert token in allowed
            strain -= float(scores[index - 1, allowed].logsumexp(0))
        tokenizer.advance(cursor, token)
    return strain


@pytest.mark.parametrize("changes", [{}, tiny.PAPER], ids=["ours", "paper"])
@pytest.mark.parametrize("text", [tiny.RIVER, tiny.LANTERN], ids=["en", "zh"])
@torch.no_grad()
def test_every_candidate_of_every_take_gets_its_training_conditions_and_its_uncached_logits(changes, text):
    model, song = tiny.melody_model(**changes), tiny.walk(text, lines=3)
    pieces = [model.vocabulary().encode(line.text) for line in song.lines]
    script = batching.encode(
        song, languages.analyse(song), batching.make_tune(song, model.config), model, pieces
    ).script

    def take(seed):
        decoder = Decoder(model, script, song.meters, np.random.default_rng(seed))
        lines, found = [], []
        for words in song.lines:
            end = decoder.cursor.end
            limits = Limits(range(60, 63), end, end + 8, [4] * len(words.syllables), 2, deadline=end + 60)
            rhythms = yield from decoder.sample(words, limits, 4)
            tunes = yield from decoder.sample(words, limits, 4, rhythms[0])
            found += [([*lines, x.line], limits, x, x in tunes) for x in rhythms + tunes if x not in rhythms[:1]]
            lines.append(tunes[-1].line)
            decoder.accept(lines[-1])
        return found

    takes = backend.run(model, model.steering(3, batching.lyric_inputs(pieces)), map(take, range(2)), 2, 1)
    for found in takes:
        assert len(found) > 12
        for lines, limits, candidate, in_rhythm in found:
            expected = plain_strain(model, script, song, lines, limits, candidate.ids, in_rhythm)
            assert candidate.strain == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("temperature", "top_p"), [(1, 1), (0.7, 0.8), (3, 0.5), (0, 1), (1e30, 1), (1, 1e-9)])
def test_tokens_are_drawn_as_the_shared_sampler_draws_them(temperature, top_p):
    scores = np.tile(np.log([0.1, 0.5, 1, 0.25, 0.15]) - [0, 0, np.inf, 0, 0], (20_000, 1))
    points = np.linspace(0, 1, len(scores), endpoint=False)
    [(strain, ours)] = choose(
        np.log([[0.1, 0.5, 1, 0.25, 0.15]]) - np.log(2), [(0, [0, 1, 3, 4], len(scores))], points, temperature, top_p
    )
    shared = sample(torch.tensor(scores), temperature, top_p, torch.Generator().manual_seed(0))
    shares = [np.bincount(ids, minlength=5) / len(scores) for ids in (ours, shared)]
    assert strain == pytest.approx(np.log(2))
    assert shares[0] == pytest.approx(shares[1], abs=0.02)
    assert ((shares[0] > 0) == (shares[1] > 0)).all()
