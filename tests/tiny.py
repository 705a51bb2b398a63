"""Small melody models with random weights, and small prepared corpora."""

import random
from pathlib import Path

import numpy as np
import torch

from mmsong import Key, Meter, Note, Tempo, languages
from mmsong.corpora import Record, store
from mmsong.formats import text
from mmsong.melody import MelodyConfig, MelodyModel, vocabulary
from mmsong.melody.inputs import fit_edges
from mmsong.metrics.attributes import line_attributes

EXAMPLES = Path(__file__).parents[1] / "examples"
RIVER, LANTERN = ((EXAMPLES / name).read_text("utf-8") for name in ("river.txt", "lantern.txt"))
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "lyric_hidden_size": 8,
    "lyric_layers": 1,
    "lyric_vocab_size": 400,
    "meaning_size": 8,
    "condition_size": 4,
    "codebook_size": 16,
}
_WORDS = {
    "es": "viento canta río luna camino mañana corazón noche agua lejos sueño mar cielo niña verde ventana sol piedra",
    "ko": "바람이 노래해 강물 달빛 길을 아침 마음 밤에 하늘 멀리 꿈을 바다 구름 아이 푸른 창문 햇살 그리워",
}
ENCODER = {"num_hidden_layers": 1, "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
ALL = "meaning tag tone labels notes rhythm pitch duration prosody form song clock features chord bars echo".split()
PAPER = {
    "tokenizer": "paper",
    "normalize": False,
    "optional": False,
    "pre_norm": False,
    "rotary": False,
    "knots": 0,
    "conditions": ALL[:8],
}


def verse(language, seed):
    """Four lines of Spanish or Korean words, drawn at random."""
    rng = random.Random(seed)
    return "\n".join(" ".join(rng.sample(_WORDS[language].split(), 4)) for _ in range(4))


def walk(lyrics, seed=0, lines=None, language=None):
    """A lyric set to a random walk over the scale of C."""
    rng, song = random.Random(seed), text.parse(lyrics, language)
    song.lines = song.lines[:lines]
    tick, degree = 0, 4
    for line in song.lines:
        for syllable in line.syllables:
            for _ in range(rng.choice([1, 1, 1, 1, 2])):
                degree, duration = min(max(degree + rng.randint(-2, 2), 0), 9), rng.choice([240, 240, 480, 720])
                syllable.notes.append(Note(tick, duration, [60, 62, 64, 65, 67, 69, 71, 72, 74, 76][degree]))
                tick += duration
        tick += 480
    song.meters, song.keys, song.tempos, song.style = [Meter()], [Key()], [Tempo(96)], "pop"
    return song


def melody_model(seed=0, **changes):
    """Its large weights make it prefer tokens that no song would have, which is what the mask is for."""
    torch.manual_seed(seed)
    edges = fit_edges(np.vstack([line_attributes(walk(RIVER, seed)) for seed in range(5)]))
    known = {"languages": ["en", "zh"], "styles": ["hymn", "pop"], "edges": edges, "encoder": ENCODER}
    known["idioms"] = {} if "conditions" in changes else {"": {"tempo": 100, "pace": 1, "syncopation": 0.2}}
    model = MelodyModel(MelodyConfig(**{**SIZES, **known, "conditions": ALL, "initializer_range": 0.3, **changes}))
    model.assets = {vocabulary.FILE: vocabulary.train_vocabulary(RIVER.splitlines(), 300)}
    return model.eval()


def prepare(folder):
    """A corpus named `walks`, with songs in every split."""
    splits = ["train"] * 8 + ["validation", "test"]
    songs = [walk(RIVER, seed, lines=8) for seed in range(len(splits))]
    records = [Record("walks", str(i), splits[i], True, s, languages.analyse(s)) for i, s in enumerate(songs)]
    folder.mkdir(parents=True, exist_ok=True)
    store.write_rows(folder / "walks.parquet", map(store.to_row, records))
    return folder
