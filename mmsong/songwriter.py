"""`SongWriter`, which starts from a topic alone: it writes a whole lyric, and then sets it to a tune."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from mmsong.errors import MmsongError
from mmsong.generation import Progress, Source, checked, pick_seed
from mmsong.lyrics.server import ChatServer
from mmsong.lyrics.writer import LyricWriter
from mmsong.melody.writer import MelodyWriter
from mmsong.plans import Plan
from mmsong.song import Line, Meter, Note, Song, Syllable, Tempo

DEFAULT_FORM = "VCVCBC"
_SECTIONS = {"V": "verse", "P": "prechorus", "C": "chorus", "B": "bridge"}
_SYLLABLES: dict[str, list[tuple[int, ...]]] = {
    "verse": [(8, 6, 8, 6), (8, 8, 8, 8), (8, 7, 8, 7), (10, 8, 10, 8)],
    "prechorus": [(6, 8), (7, 7)],
    "chorus": [(7, 7, 7, 7), (6, 8, 6, 8), (8, 6, 8, 6), (7, 8, 7, 8)],
    "bridge": [(8, 8), (10, 10)],
}
"""Usual syllable counts for each section's lines. The seed picks one set, which every such section then has."""
_LONGEST_FORM = 16
_EIGHTH = 240


class SongWriter:
    """Writes the words with `lyricist`, and their melody with `melodist`."""

    @checked
    def __init__(self, lyricist: LyricWriter, melodist: MelodyWriter) -> None:
        self.lyricist, self.melodist = lyricist, melodist

    @classmethod
    @checked
    def from_pretrained(
        cls, *, device: str | None = None, lm: Source | ChatServer | None = None, lm_model: str | None = None
    ) -> Self:
        """Load the shipped models. `lm` and `lm_model` name a language model or a server, as for `LyricWriter`."""
        lyricist = LyricWriter.from_pretrained(device=device, lm=lm, lm_model=lm_model)
        return cls(lyricist, MelodyWriter.from_pretrained(device=device))

    @checked
    def write(
        self,
        about: str,
        *,
        language: str | None = None,
        form: str = DEFAULT_FORM,
        rhyme: str | None = None,
        key: str | None = None,
        meter: str | None = None,
        tempo: float | None = None,
        range: str | None = None,
        emotion: str | None = None,
        style: str | None = None,
        plan: Plan | None = None,
        seed: int | None = None,
        progress: Progress | None = None,
        preview: Callable[[Song], object] | None = None,
    ) -> Song:
        """Return a new song on a topic, titled by its chorus's first line.

        `form` has a letter for each section: verse, prechorus, chorus or bridge. `language` and `rhyme` are those of
        `LyricWriter.write`, and the musical keywords those of `MelodyWriter.write`. `progress(done, total)` is called
        twice for each line: for its words, and later for its tune. So is `preview(song)`, with the song so far.
        """
        if not about.strip():
            raise MmsongError("`about=` is empty. Give a topic in a few words.")
        options = {"key": key, "meter": meter, "tempo": tempo, "range": range, "emotion": emotion, "style": style}
        plan, seed = Plan.parse(options).over(plan or Plan()), pick_seed(seed)
        outline = outline_of(form, np.random.default_rng(seed))

        def stage(number: int) -> Progress | None:
            return progress and (lambda done, total: progress(number * total + done, 2 * total))

        def show_words(song: Song) -> None:
            if preview:  # The outline's notes are not the song's.
                preview(
                    replace(
                        song,
                        lines=[replace(x, syllables=[replace(s, notes=[]) for s in x.syllables]) for x in song.lines],
                    )
                )

        words = self.lyricist.write(
            outline,
            about=about,
            language=language,
            rhyme=rhyme,
            melisma=False,
            seed=seed,
            progress=stage(0),
            preview=show_words,
        )
        hook = next((line for line in words.lines if line.section == "chorus"), words.lines[0])
        words.title = hook.text.rstrip(",.;:，。")
        return self.melodist.write(words, plan=plan, seed=seed, progress=stage(1), preview=preview)


def outline_of(form: str, rng: np.random.Generator) -> Song:
    """Return wordless lines in a form, on a plain rhythm of strong and weak beats that ends each line on a downbeat.

    The lyric is written to this rhythm, so that its verses scan alike and can share a tune. A chorus's third line has
    the notes of its first, which makes that line the hook.
    """
    letters = "".join(filter(str.isalnum, form)).upper()
    if not 0 < len(letters) <= _LONGEST_FORM or set(letters) - set(_SECTIONS):
        raise MmsongError(
            f"`form=` is {form!r}. Give up to {_LONGEST_FORM} of the letters V (verse), P (prechorus), C (chorus) "
            f"and B (bridge), as in {DEFAULT_FORM}."
        )
    counts = {name: choices[rng.integers(len(choices))] for name, choices in _SYLLABLES.items()}
    song = Song(meters=[Meter()], tempos=[Tempo(90)])
    for name in map(_SECTIONS.__getitem__, letters):
        for place, count in enumerate(counts[name]):
            last, pitch = 16 * _EIGHTH * (len(song.lines) + 1), 64 + 3 * (place % 2)
            notes = [
                Note(last - left * _EIGHTH, _EIGHTH, pitch - 2 * (left // 2 % 3)) for left in range(count - 1, 0, -1)
            ]
            notes.append(Note(last, 4 * _EIGHTH, pitch))
            song.lines.append(Line([Syllable(notes=[note]) for note in notes], name, section_start=not place))
    return song
