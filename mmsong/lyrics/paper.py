"""Writing as the MLG report does: the language model continues the music, under no rules."""

from contextlib import suppress

import torch

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.inputs import Passage
from mmsong.lyrics.model import LyricModel
from mmsong.lyrics.music import Phrase
from mmsong.lyrics.text import plain
from mmsong.modeling import sample
from mmsong.song import Line, Song

_TOKENS_A_LINE = 30


@torch.no_grad()
def write_freely(model: LyricModel, song: Song, seed: int, temperature: float = 0.9, top_p: float = 0.95) -> Song:
    """Words without notes: as many lines as the song has, or as fit in the language model's positions."""
    speller, tree, generator = model.speller, TreeKVCache(model, model.lm), torch.Generator().manual_seed(seed)
    prompt = speller.ids(model.config.prompt())
    states = tree.start(Passage(prompt, [speller.line("")], [Phrase.silent(0)], model.prefix(song)))
    ids: list[int] = []
    for _ in range(min(_TOKENS_A_LINE * len(song.lines), model.lm.config.max_position_embeddings - tree.position)):
        ids.append(int(sample(model.lm.get_output_embeddings()(states), temperature, top_p, generator)))
        if ids.count(speller.line_break) == len(song.lines):
            break
        states = tree.grow([0], ids[-1:])
    song = Song(language=model.config.language)
    for text in filter(None, map(plain, speller.tokenizer.decode(ids).splitlines())):
        with suppress(MmsongError):  # A line in another script is left out.
            song.lines.append(Line(languages.get(model.config.language).split(text)))
    return song
