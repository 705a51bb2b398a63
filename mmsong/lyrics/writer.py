"""`LyricWriter`: words for a tune, and the likelihood of given words."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self

import torch
from tqdm import tqdm

from mmsong.errors import MmsongError
from mmsong.lyrics import rhyme as rhymes
from mmsong.lyrics import scoring
from mmsong.lyrics.decoding import Decoder, Sampling
from mmsong.lyrics.inputs import Passage, context_starts
from mmsong.lyrics.model import LyricModel
from mmsong.lyrics.music import Phrase
from mmsong.lyrics.pipeline import LyricPipeline, LyricRequest
from mmsong.lyrics.shelf import Shelf
from mmsong.lyrics.tune import open_with, singable, with_melismas
from mmsong.modeling import check_sampling, pick_device, pick_seed
from mmsong.modeling.adapters import Source
from mmsong.song import Song, validate

logger = logging.getLogger(__name__)

TEMPERATURE = 0.9
TOP_P = 0.95
LONGEST_TOPIC = 200
"""In characters."""


class LyricWriter:
    """Writes words for a melody: a line a phrase, and a syllable a slot. `decoded` counts the tokens it has tried."""

    def __init__(self, model: LyricModel | Shelf) -> None:
        self.shelf = model if isinstance(model, Shelf) else Shelf(model)
        self.decoded = 0
        self._decoders: dict[str, Decoder] = {}

    @classmethod
    def from_pretrained(
        cls,
        path_or_hub_id: Source | None = None,
        device: str | None = None,
        *,
        adapter: Source | None = None,
        lm: Source | None = None,
    ) -> Self:
        """The shipped models, or that of a folder or a hub id. A language model is fetched when first needed.

        `lm` is any causal language model, to write under the same rules with no training.
        """
        return cls(Shelf.load(path_or_hub_id, adapter, lm, pick_device(device)))

    @property
    def model(self) -> LyricModel:
        """The model of its first language."""
        return self.shelf.model(self.shelf.languages[0])

    def styles(self, language: str | None = None) -> list[str]:
        """The styles that it can write in a language, the default first."""
        return self.shelf.styles(language or self.shelf.languages[0])

    def write(
        self,
        song: Song,
        *,
        language: str | None = None,
        about: str | None = None,
        start: str | None = None,
        rhyme: str | None = None,
        style: str | None = None,
        lines: Iterable[int] | None = None,
        melisma: bool = True,
        seed: int | None = None,
        temperature: float = TEMPERATURE,
        top_p: float = TOP_P,
        music: bool = True,
        progress: Callable[[int, int], None] | None = None,
    ) -> Song:
        """A copy of the song with new words, and the seed in `metadata["seed"]`. The options are the command's.

        Without `music`, only each line's syllable count is known. `progress(done, total)` is called after each line.
        """
        check_sampling(temperature, top_p)
        validate(song)
        language = self.shelf.code(language) if language else self._language_for(song)
        targets = _targets(song, lines, language)
        style, about = self._style(style, language), " ".join((about or "").split())
        if len(about) > LONGEST_TOPIC:
            raise MmsongError(f"--about has {len(about)} characters. Give a few words, {LONGEST_TOPIC} at most.")
        scheme = rhymes.letters(rhyme or rhymes.DEFAULT)
        song = with_melismas(singable(song)) if melisma else singable(song)
        targets = range(len(song.lines)) if targets is None else targets
        for slot in (slot for index in targets for slot in song.lines[index].syllables):
            slot.text, slot.word_end, slot.reading = "", True, None
        open_with([song.lines[index] for index in targets], start or "", language)

        if language not in self._decoders:
            self._decoders[language] = Decoder(self.shelf.model(language))
        decoder, seed = self._decoders[language], pick_seed(seed)
        if len(decoder.vocabulary.rhymes) == 1:
            if rhyme and set(scheme) != {"X"}:
                raise MmsongError(f"mmsong does not know what rhymes in {language}. Leave --rhyme out.")
            scheme = "X"
        sampling = Sampling(temperature, top_p, torch.Generator().manual_seed(seed))
        composer = LyricPipeline(decoder, song, LyricRequest(style, about, scheme, music, sampling))
        with tqdm(desc="writing", total=len(targets), unit="line", leave=False, disable=bool(progress) or None) as bar:
            composer.write(targets, progress or (lambda *_: bar.update()))
        self.decoded += composer.tree.decoded

        song.language, song.metadata["seed"] = language, str(seed)
        song.guessed.discard("language")
        if lines is None:
            song.metadata.pop("lyricist", None)
        return song

    def line_losses(self, song: Song, music: Song | None) -> list[tuple[float, int]]:
        """(nats, tokens) for each line of the song's words, its line break included, given the lines before it.

        `music` is the song itself, another tune with as many slots in each line, or None for the text-only mode,
        which knows the syllable counts and nothing else.
        """
        if not song.has_words:
            raise MmsongError("the song has no words to score. Give one with lyrics.")
        model, whole = self._passage(song, music)
        return scoring.line_losses(model, whole)

    def candidate_losses(
        self, song: Song, index: int, texts: Sequence[str], *, context: bool = True
    ) -> list[tuple[float, int]]:
        """(nats, tokens) for each text as line `index` (from 0) of the song, in batches.

        With `context`, the song's words before that line are read first. A song without a melody is scored text-only.
        """
        if not 0 <= index < len(song.lines):
            raise MmsongError(f"the index is {index}, and the song has {len(song.lines)} lines. Count them from 0.")
        model, whole = self._passage(song, song if song.has_melody else None)
        start = context_starts([len(tune) for tune in whole.phrases], model.config.context)[index] if context else index
        known = [i for i in range(start, index) if song.lines[i].text]
        before, tunes = [whole.lines[i] for i in known], [whole.phrases[i] for i in (*known, index)]
        passages = [
            replace(whole, lines=[*before, model.speller.line(x)], phrases=tunes, given=len(known)) for x in texts
        ]
        return scoring.passage_losses(model, passages)

    def _passage(self, song: Song, music: Song | None) -> tuple[LyricModel, Passage]:
        model = self.shelf.model(song.language or self.shelf.languages[0])
        slots = [len(line.syllables) for line in song.lines]
        if music is not None and (not music.has_melody or [len(line.syllables) for line in music.lines] != slots):
            raise MmsongError("the music must be a melody with as many lines as the words, and as many slots in each.")
        tunes = model.phrases(music) if music else [Phrase.silent(count) for count in slots]
        prompt, lines = (
            model.speller.ids(model.config.prompt(song.style)),
            [model.speller.line(x.text) for x in song.lines],
        )
        return model, Passage(prompt, lines, tunes, model.prefix(music) if music else None)

    def _language_for(self, song: Song) -> str:
        """An adapter's language, else that of the song's old words if it can be written, else the first."""
        first, old = self.shelf.languages[0], song.language if song.has_words else None
        if old in self.shelf.languages and not self.shelf.adapter:
            return str(old)
        if old not in (None, first):
            logger.info("the old words are in %s, and the new ones will be in %s; --language picks another", old, first)
        return first

    def _style(self, style: str | None, language: str) -> str:
        known = self.styles(language)
        if style and style.strip().lower() not in known:
            raise MmsongError(f"there is no style {style!r} for lyrics in {language}. Use one of {', '.join(known)}.")
        return style.strip().lower() if style else known[0]


def _targets(song: Song, lines: Iterable[int] | None, language: str) -> Sequence[int] | None:
    """The lines to rewrite, counted from 0."""
    if lines is None:
        return None
    if not (song.has_words and song.has_melody):
        raise MmsongError("--lines keeps the other lines' words, and the song has none on its notes. Leave it out.")
    if song.language not in (None, language):
        raise MmsongError(f"the lines that are kept are in {song.language}, not {language}. Leave --lines out.")
    numbers = sorted(set(lines))
    if not numbers or not 1 <= numbers[0] <= numbers[-1] <= len(song.lines):
        raise MmsongError(f"--lines needs numbers from 1 to {len(song.lines)}. `mmsong inspect` shows them.")
    return [number - 1 for number in numbers]
