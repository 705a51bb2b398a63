"""Writes as the MLG report does: the language model continues the music, with no constraints."""

from contextlib import suppress

import numpy as np

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.generation.sampling import sample
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.inputs import Passage, Phrase
from mmsong.lyrics.model import LyricModel
from mmsong.lyrics.tokenizer import plain
from mmsong.song import Line, Song

_TOKENS_A_LINE = 30


def write_freely(model: LyricModel, song: Song, seed: int, temperature: float = 0.9, top_p: float = 0.95) -> Song:
    """Write words without notes: as many lines as the song has, or as fit in the language model's positions."""
    tokenizer, tree, generator = model.tokenizer, TreeKVCache(Backend(model)), np.random.default_rng(seed).random
    prompt = tokenizer.ids(model.config.prompt())
    log_probs = tree.start(Passage(prompt, [tokenizer.line("")], [Phrase.silent(0)], model.prefix(song)))
    ids: list[int] = []
    for _ in range(min(_TOKENS_A_LINE * len(song.lines), model.lm.config.max_position_embeddings - tree.position)):
        ids.append(int(sample(log_probs, temperature, top_p, generator)[0]))
        if ids.count(tokenizer.line_break) == len(song.lines):
            break
        log_probs = tree.grow([0], ids[-1:])
    song = Song(language=model.config.language)
    for text in filter(None, map(plain, tokenizer.base.decode(ids).splitlines())):
        with suppress(MmsongError):  # A line in another script is left out.
            song.lines.append(Line(languages.get(model.config.language).split(text)))
    return song
