"""What the speed benchmark works on. It needs no corpus."""

import random
import string

import torch

from mmsong.corpora.songbook import FOLDER
from mmsong.formats import text
from mmsong.melody import MelodyConfig, MelodyModel
from mmsong.song import Key, Meter, Note, Song, Tempo, Track
from mmsong.tokenizers.remi_grammar import Kind
from mmsong.training.recipe import load_recipe

_OPENINGS = (
    "The morning train,A paper boat,My father's coat,The winter sun,An open door,The harbour light,A silver key,"
    "Your yellow kite,The garden wall,A quiet song,The northern wind,My little room,The empty road"
).split(",")
_ENDINGS = (
    "is far away,was here before,will wait for me,has lost its way,is all I own,goes drifting by,remembers you,"
    "begins to fade,is calling home,was never mine,will soon return,lies in the rain,belongs to us,is out of sight,"
    "has turned to gold,can keep me warm,is gone again"
).split(",")


def verse(count: int) -> str:
    """Make `count` lines of eight syllables. None of the first 221 repeats, so each needs a tune of its own."""
    return "\n".join(f"{_OPENINGS[i % len(_OPENINGS)]} {_ENDINGS[i % len(_ENDINGS)]}" for i in range(count))


def lyric(count: int) -> str:
    """Make a lyric of `count` lines: a verse, a chorus, another verse, and the chorus again."""
    lines, size = verse(count).splitlines(), count // 4
    first, chorus, second = ("\n".join(lines[start : start + size]) for start in (0, size, 2 * size))
    return f"[Verse 1]\n{first}\n\n[Chorus]\n{chorus}\n\n[Verse 2]\n{second}\n\n[Chorus]\n{chorus}\n"


def songbook(language: str, count: int) -> str:
    """Return the first `count` different lines of a songbook file, in sections of four: verse and chorus by turns."""
    rows = (FOLDER / language / "a03.txt").read_text("utf-8").splitlines()
    lines = list(dict.fromkeys(row for row in rows if row and not row.startswith(("about:", "style:", "["))))
    sections = ("\n".join(lines[start : min(start + 4, count)]) for start in range(0, count, 4))
    return "\n\n".join(f"[{('Verse', 'Chorus')[number % 2]}]\n{x}" for number, x in enumerate(sections))


def sung(words: str, tracks: int = 0) -> Song:
    """Put words on a plain tune of two bars a line, over `tracks` instruments that play sixteenths."""
    song, rng = text.parse(words, "en"), random.Random(0)
    for number, line in enumerate(song.lines):
        for index, syllable in enumerate(line.syllables):
            syllable.notes = [Note(3840 * number + 360 * index, 360, rng.choice((60, 62, 64, 65, 67, 69)))]
    song.meters, song.keys, song.tempos = [Meter()], [Key()], [Tempo(96)]
    for program in range(tracks):
        notes = [Note(x, 120, rng.randrange(36, 84), rng.randrange(40, 100)) for x in range(0, song.end, 120)]
        song.accompaniment.append(Track(notes, program=8 * program + 1))
    return song


def paper_model(shipped: MelodyConfig) -> MelodyModel:
    """Build the `paper` recipe's model with random weights, which take as long as trained ones.

    It is made to prefer one note a syllable, as singers do, so that its lines have the usual number of tokens.
    """
    fitted = {"edges": shipped.edges, "languages": shipped.languages, "lyric_characters": string.ascii_letters}
    model = MelodyModel(MelodyConfig(**{**load_recipe("paper").model, **fitted}))
    with torch.no_grad():
        model.head.bias[model.tokenizer.id(Kind.ALIGN)] = 10
    return model
