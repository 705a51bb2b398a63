"""`LyricWriter`: writes words for a melody, and scores given words."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self, Unpack

from numpy.random import default_rng

from mmsong import formats, languages
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.generation import HubOptions, ModelRegistry, Progress, Source, Writer, checked, load_once, pick_seed
from mmsong.generation.sampling import check_sampling
from mmsong.lyrics import form, scoring, topic
from mmsong.lyrics import rhyme as rhymes
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.chat import ChatPipeline
from mmsong.lyrics.chat_repair import ChatRepair
from mmsong.lyrics.config import DECODINGS, LyricDecoding
from mmsong.lyrics.decoding import Decoder
from mmsong.lyrics.draft import fit_draft
from mmsong.lyrics.inputs import context_starts
from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.misfits import Repair
from mmsong.lyrics.network import LyricNetwork
from mmsong.lyrics.pipeline import LyricPipeline, LyricRequest
from mmsong.lyrics.repair import WordRepair
from mmsong.lyrics.server import ChatServer, server_of
from mmsong.lyrics.tune import open_with, singable, with_melismas
from mmsong.song import Song, validate
from mmsong.song.authors import credits_after

if TYPE_CHECKING:
    from mmsong.lyrics.model import LyricModel

logger = logging.getLogger(__name__)

LONGEST_TOPIC = 200
"""In characters."""


class LyricWriter(Writer[LyricNetwork]):
    """Writes words for a melody: a line a phrase, and a syllable a slot. `decoded` counts the tokens it has tried."""

    head, model_class = "lyrics", LyricNetwork

    def __init__(self, model: LyricNetwork | ModelRegistry[LyricNetwork]) -> None:
        super().__init__(model)
        self.lm: str | None = None
        self.server: ChatServer | None = None
        self.decoded = 0
        self._model, self._backend = load_once(self._load_model), load_once(self._load_backend)
        self._topic_backend = lru_cache(maxsize=1)(self._with_topic_words)
        self._as_model = load_once(lambda network: network.as_model())

    @classmethod
    @checked
    def from_pretrained(
        cls,
        source: Source | None = None,
        device: str | None = None,
        *,
        adapter: Source | None = None,
        lm: Source | ChatServer | None = None,
        lm_model: str | None = None,
        **hub: Unpack[HubOptions],
    ) -> Self:
        """Load the shipped models, or that of a folder or a hub id. A language model is fetched when first needed.

        `lm` is any causal language model, which then writes under the same constraints with no training. Or it is the
        URL of an OpenAI-compatible server, whose model `lm_model` writes instead, in any language that mmsong reads.
        """
        server = server_of(lm, lm_model)
        if adapter and not source and (expanded(adapter) / "config.json").exists():
            source, adapter = adapter, None  # On a plain language model, `lora-lyrics` gives a whole lyric model.
        writer = super().from_pretrained(source, device, adapter=adapter, **hub)
        writer.server, writer.lm = server, str(lm) if lm and not server else None
        return writer

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages that it writes, the default first."""
        return self.registry.languages

    @property
    def model(self) -> "LyricModel":
        """The model of its default language."""
        return self.model_for(None)

    def model_for(self, language: str | None) -> "LyricModel":
        """Return the model that writes a language. Asking for it imports transformers, which writing may not."""
        return self._as_model(self._model(self._code(language)))

    def backend_for(self, language: str | None) -> Backend:
        """Return the int8 copy with which it writes a language."""
        return self._backend(self._code(language))[0]

    def styles(self, language: str | None = None) -> list[str]:
        """Return the styles that it can write in a language, the default first."""
        config = self.registry.get(self._code(language), merge=False).config
        return sorted(config.styles, key=lambda style: style != config.style)

    @checked
    def write(
        self,
        song: Song | os.PathLike,
        *,
        language: str | None = None,
        about: str | None = None,
        start: str | None = None,
        rhyme: str | None = None,
        style: str | None = None,
        lines: Iterable[int] | None = None,
        draft: str | os.PathLike | Song | None = None,
        keep_words: bool = False,
        keep_notes: bool = False,
        melisma: bool = True,
        seed: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        decoding: str | LyricDecoding = "default",
        music: bool = True,
        progress: Progress | None = None,
        preview: Callable[[Song], object] | None = None,
        candidates: Callable[[int, list[str]], object] | None = None,
    ) -> Song:
        """Return a copy of the song with new words. The arguments are those of `takes`."""
        return self.takes(count=1, **{name: value for name, value in locals().items() if name != "self"})[0]

    @checked
    def takes(
        self,
        song: Song | os.PathLike,
        count: int,
        *,
        language: str | None = None,
        about: str | None = None,
        start: str | None = None,
        rhyme: str | None = None,
        style: str | None = None,
        lines: Iterable[int] | None = None,
        draft: str | os.PathLike | Song | None = None,
        keep_words: bool = False,
        keep_notes: bool = False,
        melisma: bool = True,
        seed: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        decoding: str | LyricDecoding = "default",
        music: bool = True,
        progress: Progress | None = None,
        preview: Callable[[Song], object] | None = None,
        candidates: Callable[[int, list[str]], object] | None = None,
    ) -> list[Song]:
        """Return `count` copies of a song, or of a file's song, each with new words.

        docs/writing-lyrics.md describes the keywords. Seeds count up from `seed`, and each song has its own in
        `metadata`. Without `music`, only each line's syllable count is known. `progress(done, total)` is called after
        each line of each take, and `candidates(index, texts)` with the ways to write a line (from 0), best first.
        `preview(song)` gets the take so far after each line. A later rhyme may still change that line.
        """
        if isinstance(decoding, str) and decoding not in DECODINGS:
            raise MmsongError(f"the decoding is {decoding!r}. Use one of {', '.join(DECODINGS)}.")
        overrides: dict[str, Any] = {"temperature": temperature, "top_p": top_p}
        sampling = {key: value for key, value in overrides.items() if value is not None}
        song = song if isinstance(song, Song) else formats.read(song)
        validate(song)
        if draft is not None:
            others = {"about": about, "start": start, "rhyme": rhyme, "style": style, "takes": count != 1}
            if given := next((name for name, value in others.items() if value), None):
                raise MmsongError(f"`{given}=` does not go with `draft=`, which gives the words. Leave it out.")
            targets, words = _targets(song, lines, None), self.read_lyrics(draft, language)
            repair = self._repair(words.language) if words.language in self.languages else None
            if self.server:
                check_sampling(sampling.get("temperature", 1), sampling.get("top_p", 1))
                repair = ChatRepair(self.server, pick_seed(seed), sampling, repair).reword
            return [fit_draft(song, words, repair, lines=targets, keep_words=keep_words, keep_notes=keep_notes)[0]]
        if keep_words or keep_notes:
            raise MmsongError("`keep_words=` and `keep_notes=` go with `draft=`. Give a draft, or leave them out.")
        language = languages.get(language).code if language else self._language_for(song)
        if isinstance(decoding, str):
            decoding = self.registry.get(language, merge=False).config.preset(decoding)
        settings = replace(decoding, **sampling)
        check_sampling(settings.temperature, settings.top_p)
        if not self.server:
            style = self._style(style, language)
        targets = _targets(song, lines, language)
        about = " ".join((about or "").split())
        if len(about) > LONGEST_TOPIC:
            raise MmsongError(f"`about=` has {len(about)} characters. Give a few words, {LONGEST_TOPIC} at most.")
        scheme = rhymes.letters(rhyme) if rhyme else None
        song = with_melismas(singable(song)) if melisma else singable(song)
        repeats = form.echoes(song, targets or ())
        targets = sorted({*targets, *repeats, *repeats.values()}) if targets else range(len(song.lines))
        if lines is None:
            song.metadata = credits_after(song, Song())
        for slot in (slot for index in targets for slot in song.lines[index].syllables):
            slot.text, slot.word_end, slot.reading, slot.space_after = "", True, None, False
        song.language = language
        song.guessed.discard("language")
        shaped = form.with_refrain(song)
        repeats = repeats if lines else form.repeats(shaped)
        open_with([song.lines[index] for index in targets], start or "", language)
        repeats = {index: source for index, source in repeats.items() if not song.lines[index].text}

        request, songs = LyricRequest(style or "", about, scheme, music, repeats), []
        with self.reporting(progress, count) as report:

            def line_done(_: int) -> None:
                if preview:
                    preview(take.copy())
                report(len(targets))

            for own_seed in self.seeds(seed, count):
                take, left = shaped.copy(), targets
                if self.server:
                    chat = ChatPipeline(self.server, take, request, own_seed, sampling)
                    left = chat.write(targets, line_done, refit=language not in self.languages)
                if left:
                    self._fill(take, left, request, settings, own_seed, line_done, candidates)
                take.lines = [replace(a, syllables=b.syllables) for a, b in zip(song.lines, take.lines, strict=True)]
                take.metadata["seed"] = str(own_seed)
                songs.append(take)
        return songs

    @checked
    def line_losses(self, song: Song, music: Song | None) -> list[tuple[float, int]]:
        """Return (nats, tokens) for each line of the song's words, with its line break, given the lines before it.

        `music` is the song itself, another tune with as many slots in each line, or None for the text-only mode,
        which knows the syllable counts and nothing else.
        """
        if not song.has_words:
            raise MmsongError("the song has no words to score. Give one with lyrics.")
        model = self.model_for(song.language)
        return scoring.line_losses(model, model.passage(song, music))

    @checked
    def candidate_losses(
        self, song: Song, index: int, texts: Sequence[str], *, context: bool = True
    ) -> list[tuple[float, int]]:
        """Return (nats, tokens) for each text as line `index` (from 0) of the song, from the int8 model.

        With `context`, the song's words before that line are read first. A song without a melody is scored text-only.
        """
        if not 0 <= index < len(song.lines):
            raise MmsongError(f"the index is {index}, and the song has {len(song.lines)} lines. Count them from 0.")
        model = self._model(self._code(song.language))
        whole = model.passage(song, song if song.has_melody else None)
        start = context_starts([len(tune) for tune in whole.phrases], model.config.context)[index] if context else index
        known = [i for i in range(start, index) if song.lines[i].text]
        before, tunes = [whole.lines[i] for i in known], [whole.phrases[i] for i in (*known, index)]
        empty = replace(model.tokenizer.line(""), heading=whole.lines[index].heading)
        passage = replace(whole, lines=[*before, empty], phrases=tunes)
        tree = TreeKVCache(Backend(model, lm=self.backend_for(song.language).lm))
        return scoring.candidate_losses(tree, passage, [model.tokenizer.line(text) for text in texts])

    def _fill(
        self,
        song: Song,
        targets: Sequence[int],
        request: LyricRequest,
        settings: LyricDecoding,
        seed: int,
        line_done: Callable[[int], None],
        candidates: Callable[[int, list[str]], object] | None,
    ) -> None:
        """Write the target lines in place with the embedded model."""
        backend, vocabulary = self._topic_backend(self._code(song.language), request.about)
        request = replace(request, style=backend.model.config.style_of(request.style))
        if len(vocabulary.rhymes) == 1:
            if request.scheme and set(request.scheme) != {"X"}:
                raise MmsongError(f"mmsong does not know what rhymes in {song.language}. Leave `rhyme=` out.")
            request = replace(request, scheme="X")
        decoder = Decoder(backend, vocabulary, settings, default_rng(seed).random)
        pipeline = LyricPipeline(decoder, song, request)
        pipeline.write(targets, line_done)
        self.decoded += decoder.tree.decoded
        if candidates:
            for index, found in pipeline.candidates.items():
                candidates(index, [candidate.line.text for candidate in found])

    def _repair(self, language: str | None) -> Repair:
        """Return what rewords one draft's lines. The language model is loaded only when a line first needs it."""
        repair = load_once(lambda code: WordRepair(*self._backend(code)))
        return lambda misfit: repair(self._code(language)).reword(misfit)

    def _code(self, language: str | None) -> str:
        code = languages.get(language or self.languages[0]).code
        if code not in self.languages:
            raise MmsongError(
                f"this lyric model writes {', '.join(self.languages)}, and not {code}. "
                "Choose one of those, or train an adapter with `mmsong train lora-lyrics`."
            )
        return code

    def _load_model(self, code: str) -> LyricNetwork:
        model = self.registry.get(code, merge=not self.lm)
        return self._as_model(model).untrained(self.lm) if self.lm else model

    def _load_backend(self, code: str) -> tuple[Backend, Vocabulary]:
        model = self._model(code)
        vocabulary = Vocabulary(model.lexicon, model.tokenizer)
        return Backend(model, vocabulary.tokens), vocabulary

    def _with_topic_words(self, code: str, about: str | None) -> tuple[Backend, Vocabulary]:
        """Return a language's backend and vocabulary, with any words of the topic that they lack."""
        backend, vocabulary = self._backend(code)
        if not (words := topic.new_words(vocabulary, about)):
            return backend, vocabulary
        model = backend.model
        vocabulary = Vocabulary(replace(model.lexicon, entries=model.lexicon.entries + words), model.tokenizer)
        return Backend(model, vocabulary.tokens, backend.lm), vocabulary

    def _language_for(self, song: Song) -> str:
        """Choose the adapter's language, else that of the song's old words if it can be written, else the default."""
        first, old = self.languages[0], song.language if song.has_words else None
        if old and (self.server or old in self.languages) and not self.registry.adapter:
            return str(old)
        if old not in (None, first):
            logger.info(
                "the old words are in %s, and the new ones will be in %s; `language=` picks another", old, first
            )
        return first

    def _style(self, style: str | None, language: str) -> str:
        known = self.styles(language)
        if style and style.strip().lower() not in known:
            raise MmsongError(f"there is no style {style!r} for lyrics in {language}. Use one of {', '.join(known)}.")
        return style.strip().lower() if style else known[0]


def _targets(song: Song, lines: Iterable[int] | None, language: str | None) -> Sequence[int] | None:
    """Check the lines to rewrite, and return them counted from 0. A draft gives no `language`."""
    if lines is None:
        return None
    if not (song.has_melody and (song.has_words or language is None)):
        raise MmsongError("`lines=` keeps the other lines' words, and the song has none on its notes. Leave it out.")
    if language and song.language not in (None, language):
        raise MmsongError(f"the lines that are kept are in {song.language}, not {language}. Leave `lines=` out.")
    numbers = sorted(set(lines))
    if not numbers or not 1 <= numbers[0] <= numbers[-1] <= len(song.lines):
        raise MmsongError(f"`lines=` needs numbers from 1 to {len(song.lines)}. `mmsong inspect` shows them.")
    return [number - 1 for number in numbers]
