"""`MelodyWriter`: words in, a song out."""

import itertools
import logging
import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
import torch

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats import text
from mmsong.languages import Prosody
from mmsong.melody import backend, batching, rewriting
from mmsong.melody.adapting import Models
from mmsong.melody.backend import Job
from mmsong.melody.conditions import ABSENT, COLUMN, select
from mmsong.melody.decoding import Decoder
from mmsong.melody.inputs import SyllableConditions, make_script, shift_key
from mmsong.melody.model import Conditioning, MelodyModel
from mmsong.melody.pipeline import DECODINGS, MelodyPipeline
from mmsong.melody.planner import ResolvedPlan, make_brief, with_labels
from mmsong.metrics import similarity
from mmsong.metrics.copying import MelodyIndex
from mmsong.modeling import check_sampling, pick_device, pick_seed
from mmsong.plans import Plan, match_lines, plan_like
from mmsong.song import Line, Song, validate
from mmsong.tokenizers.remi_aligned import TICKS_PER_QUARTER

logger = logging.getLogger(__name__)

MAX_LINE_SYLLABLES = 100
_CREDITS_OF_WORDS = ("lyricist", "writer", "copyright", "rights")


class MelodyWriter:
    """Writes a melody for lyrics. It decodes with an int8 copy of the weights, taken when it first writes."""

    def __init__(self, model: MelodyModel | Models) -> None:
        self.models = model if isinstance(model, Models) else Models(model)
        self.model = self.models.base
        self._accelerated = cache(backend.accelerated)

    @classmethod
    def from_pretrained(
        cls,
        source: str | os.PathLike[str] | None = None,
        device: str | None = None,
        *,
        adapter: str | os.PathLike[str] | None = None,
    ) -> Self:
        """The writer of a model folder or a hub id; by default, of the shipped model and its adapters.

        `adapter` is the folder of an adapter, which brings its own base and serves songs in its language.
        """
        return cls(Models.load(source, adapter, pick_device(device)))

    def model_for(self, language: str | None) -> MelodyModel:
        """The model that sets this language: `model`, or a copy of it merged with an adapter."""
        return self.models.for_language(language)

    def write(self, lyrics: str | Song, **options: Any) -> Song:
        """A new song with a note or more for every syllable. The options are those of `takes`."""
        return self.takes(lyrics, 1, **options)[0]

    @torch.inference_mode()
    def takes(
        self,
        lyrics: str | Song,
        count: int,
        *,
        language: str | None = None,
        key: str | None = None,
        meter: str | None = None,
        tempo: float | None = None,
        range: str | None = None,
        emotion: str | None = None,
        style: str | None = None,
        plan: Plan | None = None,
        like: Song | None = None,
        features: Song | None = None,
        keep: Song | None = None,
        lines: Collection[int] | None = None,
        seed: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        decoding: str = "default",
        without: Collection[str] = (),
        progress: Callable[[int, int], object] | None = None,
    ) -> list[Song]:
        """`count` songs for the same words, written side by side. Any notes that `lyrics` has are ignored.

        `key` ("Em"), `meter` ("3/4"), `tempo`, `range` ("C4:E5"), `emotion` and `style` overrule `plan`, which
        overrules the plan of `like`. `features` is a song whose learned features, and plan, the lines take. With
        `keep`, only the `lines` of that song, counted from 1, get a new tune. `decoding` is `default` or `paper`.
        `without` names conditions or groups of them that the model is not told. Seeds count up from `seed`, and each
        song has its own in `metadata`. `progress(done, total)` is called after each line of each take.
        """
        if count < 1:
            raise MmsongError(f"the number of takes is {count}. Give 1 or more.")
        if decoding not in DECODINGS:
            raise MmsongError(f"the decoding is {decoding!r}. Use one of {', '.join(DECODINGS)}.")
        if (keep is None) != (lines is None):
            raise MmsongError("--keep and --lines go together: the song, and which of its lines to rewrite.")
        way = DECODINGS[decoding]
        way = replace(
            way,
            temperature=way.temperature if temperature is None else temperature,
            top_p=way.top_p if top_p is None else top_p,
        )
        check_sampling(way.temperature, way.top_p)
        words = self._words(lyrics, language)
        options = {"key": key, "meter": meter, "tempo": tempo, "range": range, "emotion": emotion, "style": style}
        wishes = Plan.parse(options).over(plan or Plan())
        if keep:
            words = rewriting.with_words(keep, words, lines or ())
            wishes = rewriting.kept_plan(keep, wishes, lines or ())
        if pattern := like or features:
            wishes = wishes.over(plan_like(pattern, words))
        model = self._accelerated(self.model_for(words.language))
        self._check(model, words, wishes, features)

        seeds = [pick_seed(seed)]
        while len(seeds) < count:
            seeds.append(pick_seed(seeds[-1] + 1))
        prosody, written = languages.analyse(words), itertools.count(1)

        def tell(total: int) -> None:
            if progress:
                progress(next(written), count * total)

        def take(seed: int) -> Job[Song]:
            rng = np.random.default_rng(seed)
            brief = make_brief(words, wishes, model.config, rng, shape=way.musical)
            if keep:
                brief = rewriting.guided(brief, keep)
            meters = model.tokenizer.quantize(keep).meters if keep and keep.meters else brief.song.meters
            decoder = Decoder(model, _script(model, brief, prosody, without), meters, rng)
            composer = MelodyPipeline(decoder, brief, prosody, way, copying=features is not None)
            if keep:
                song = yield from rewriting.rewrite(keep, words, composer, tell)
            else:
                tunes = yield from composer.compose(tell, breathe=like is not None)
                moved = [rewriting.in_ticks(x, TICKS_PER_QUARTER, composer.grid, -brief.shift) for x in tunes]
                song = replace(brief.song, lines=moved)
            song.metadata = {**song.metadata, "seed": str(seed)}
            validate(song)
            if features:
                _say_how_close(song, features)
            return song

        steering = _steering(model, with_labels(words, wishes), features, without)
        songs = backend.run(model, steering, map(take, seeds), way.temperature, way.top_p)
        if keep and keep.source:
            logger.warning(
                "the song is written anew: its notes, words and chords are kept, but not its file's dynamics, "
                "controllers, layout or singer settings"
            )
        return songs

    def _words(self, lyrics: str | Song, language: str | None) -> Song:
        song = text.parse(lyrics, language) if isinstance(lyrics, str) else lyrics
        lines = [
            Line(sung, line.section, line.section_start)
            for line in song.lines
            if (sung := [replace(syllable, notes=[]) for syllable in line.syllables if syllable.text])
        ]
        if not lines:
            raise MmsongError("there are no words to set. Give a lyric, a line a line.")
        for number, line in enumerate(lines, 1):
            if len(line.syllables) > MAX_LINE_SYLLABLES:
                raise MmsongError(
                    f"line {number} has {len(line.syllables)} syllables, and the limit is {MAX_LINE_SYLLABLES}. "
                    "Break it where a singer would breathe."
                )
        code = languages.get(language).code if language else song.language or languages.detect(song.text)
        credits = {name: text for name, text in song.metadata.items() if name in _CREDITS_OF_WORDS}
        return Song(lines, code, title=song.title, emotion=song.emotion, metadata=credits)

    def _check(self, model: MelodyModel, words: Song, plan: Plan, features: Song | None) -> None:
        config, tokenizer = model.config, model.tokenizer
        if features and not model.has_features:
            raise MmsongError("this model has no learned features. Use --like instead.")
        if model.has_features and not config.optional and not features:
            raise MmsongError("this model needs learned features. Give a song with --features.")
        if plan.meter and not tokenizer.true_bars and plan.meter.name != "4/4":
            raise MmsongError("this model knows only 4/4. Leave the metre out, or use the shipped model.")
        if plan.meter and plan.meter.denominator > 16:
            raise MmsongError(f"the metre is {plan.meter.name}. Use one whose beats are sixteenths or longer.")
        if words.language not in config.languages:
            known = ", ".join(config.languages)
            logger.warning("this model learnt from %s, not %s: the words may sit less well", known, words.language)


def _script(
    model: MelodyModel, brief: ResolvedPlan, prosody: list[list[Prosody]], without: Collection[str]
) -> SyllableConditions:
    keys = [shift_key(brief.song.keys[0], brief.shift)] * len(brief.song.lines)
    script = make_script(brief.song, prosody, model.config, keys=keys, controls=brief.planned, centre=brief.centre)
    script.rows[:, [COLUMN[row.name] for row in select(without)]] = ABSENT
    return script


def _steering(model: MelodyModel, words: Song, features: Song | None, without: Collection[str]) -> Conditioning:
    lyrics = melodies = None
    if "meaning" in model.config.conditions and "meaning" not in without:
        vocabulary = model.vocabulary()
        lyrics = batching.lyric_inputs([vocabulary.encode(line.text) for line in words.lines])
    if features:
        tune = batching.make_tune(features, model.config)
        melodies = batching.melody_inputs([(tune, index) for index in match_lines(words, features)], model)
    return model.steering(len(words.lines), lyrics, melodies)


def _say_how_close(song: Song, source: Song) -> None:
    scores, run = similarity.scores(source, song), MelodyIndex([source]).longest_run(song)
    logger.warning(
        "learned features come close to copying: against their source this tune scores PD %.0f%%, DD %.0f%%, MD %.2f, "
        "and shares a run of %d notes",
        *(scores["pd"], scores["dd"], scores["md"], run.length),
    )
