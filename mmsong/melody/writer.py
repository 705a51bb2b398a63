"""`MelodyWriter`, which writes a melody for lyrics and scores a given one."""

import logging
import os
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.generation import ModelRegistry, Progress, Writer, checked, load_once
from mmsong.melody import backend, continuing, rewriting, scoring
from mmsong.melody.cache import KVCache
from mmsong.melody.conditions import UNKNOWN_FROM_LYRICS, select
from mmsong.melody.config import DECODINGS, MelodyDecoding
from mmsong.melody.decoding import Decoder, Job
from mmsong.melody.inputs import syllable_conditions
from mmsong.melody.network import MelodyNetwork
from mmsong.melody.pipeline import MelodyPipeline
from mmsong.melody.planner import resolve_plan, with_labels
from mmsong.melody.request import make_request
from mmsong.metrics import similarity
from mmsong.metrics.copying import MelodyIndex
from mmsong.modeling.threads import one_torch_thread
from mmsong.plans import Plan
from mmsong.song import Line, Song, validate
from mmsong.song.transforms import shift_key, shift_line

if TYPE_CHECKING:
    from mmsong.melody.model import MelodyModel

logger = logging.getLogger(__name__)


class MelodyWriter(Writer[MelodyNetwork]):
    """Writes a melody for lyrics. It decodes with an int8 copy of the weights, made when it first writes."""

    head, model_class = "melody", MelodyNetwork

    def __init__(self, model: MelodyNetwork | ModelRegistry[MelodyNetwork]) -> None:
        super().__init__(model)
        self._backend, self._as_model = load_once(backend.Backend), load_once(lambda network: network.as_model())

    @property
    def model(self) -> "MelodyModel":
        """The base model. Asking for it imports transformers, which writing does not."""
        return self._as_model(self.registry.base)

    def model_for(self, language: str | None) -> "MelodyModel":
        """Return the model that sets a language: `model`, or a copy of it merged with an adapter."""
        return self._as_model(self._network_for(language))

    def _network_for(self, language: str | None) -> MelodyNetwork:
        if (adapter := self.registry.adapter) and language != adapter.language:
            logger.warning(
                '%s is not used: it is for %s, and the words are in %s. If they are not, give `language="%s"`',
                *(adapter.folder, adapter.language, language, adapter.language),
            )
        return self.registry.get(language)

    @checked
    def write(
        self,
        lyrics: str | os.PathLike | Song,
        *,
        language: str | None = None,
        key: str | None = None,
        meter: str | None = None,
        tempo: float | None = None,
        range: str | None = None,
        emotion: str | None = None,
        style: str | None = None,
        chords: str | Song | None = None,
        plan: Plan | None = None,
        like: Song | None = None,
        features: Song | None = None,
        keep: Song | None = None,
        lines: Collection[int] | None = None,
        continue_from: Song | None = None,
        seed: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        decoding: str | MelodyDecoding = "default",
        without: Collection[str] = (),
        progress: Progress | None = None,
        preview: Callable[[Song], object] | None = None,
    ) -> Song:
        """Return a new song with one or more notes for every syllable. The arguments are those of `takes`."""
        return self.takes(count=1, **{name: value for name, value in locals().items() if name != "self"})[0]

    @checked
    @one_torch_thread()
    def takes(
        self,
        lyrics: str | os.PathLike | Song,
        count: int,
        *,
        language: str | None = None,
        key: str | None = None,
        meter: str | None = None,
        tempo: float | None = None,
        range: str | None = None,
        emotion: str | None = None,
        style: str | None = None,
        chords: str | Song | None = None,
        plan: Plan | None = None,
        like: Song | None = None,
        features: Song | None = None,
        keep: Song | None = None,
        lines: Collection[int] | None = None,
        continue_from: Song | None = None,
        seed: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        decoding: str | MelodyDecoding = "default",
        without: Collection[str] = (),
        progress: Progress | None = None,
        preview: Callable[[Song], object] | None = None,
    ) -> list[Song]:
        """Write `count` songs for the same words, in one batch. `lyrics` is text, a file's `Path` or a song.

        `key` ("Em"), `meter` ("3/4"), `tempo`, `range` ("C4:E5"), `emotion` and `style` override `plan`, which
        overrides the plan of `like`. `features` is a song whose learned features and plan the lines take. With `keep`,
        only the `lines` of that song, counted from 1, get a new tune. `continue_from` is an opening that the song
        starts with.

        `chords` is a progression to write over ("G D Em C") or a song whose chords to take. With `auto`, the default,
        the tune follows a chord sheet's own chords, or is harmonised afterwards. With `none` the song has no chords.

        `decoding` is `default`, `paper` or a `MelodyDecoding`, and `temperature` and `top_p` override it. `without`
        names conditions, or groups of them, to hide from the model. Seeds count up from `seed`, and each song has its
        own in `metadata`.
        `progress(done, total)` is called after each line of each take, and `preview(song)` with the first take so far.
        """
        if isinstance(decoding, str) and decoding not in DECODINGS:
            raise MmsongError(f"the decoding is {decoding!r}. Use one of {', '.join(DECODINGS)}.")
        if (keep is None) != (lines is None):
            raise MmsongError("`keep=` and `lines=` go together: the song, and which of its lines to rewrite.")
        if keep and continue_from:
            raise MmsongError(
                "`keep=` and `continue_from=` do not go together. Continue first, and then rewrite lines."
            )
        preset = DECODINGS[decoding] if isinstance(decoding, str) else decoding
        settings = replace(
            preset,
            temperature=preset.temperature if temperature is None else temperature,
            top_p=preset.top_p if top_p is None else top_p,
        )
        given, over = self.read_lyrics(lyrics, language), chords if isinstance(chords, Song) else None
        options = {"key": key, "meter": meter, "tempo": tempo, "range": range, "emotion": emotion, "style": style}
        asked = Plan.parse(options | {"chords": "auto" if over else chords}).over(plan or Plan())
        request = make_request(
            given, asked, over=over, pattern=like or features, keep=keep, lines=lines or (), start=continue_from
        )
        words, asked, opening, base = request.words, request.plan, request.opening, keep or request.opening
        runner = self._backend(self._network_for(words.language))
        model = runner.model
        _check_supported(model, words, asked, features)
        config, seeds, prosody = model.config, self.seeds(seed, count), languages.analyse(words)
        if opening and not asked.style and config.optional:
            asked = replace(asked, style=scoring.likeliest_style(self._network_for(words.language), opening))
        # A default tempo says nothing of the idiom, and the planned bars already give the pace.
        hidden = [*without, "tempo"] if config.idioms and config.optional and not asked.tempo else without

        def take(seed: int, line_done: Callable[[int], None]) -> Job[Song]:
            rng = np.random.default_rng(seed)
            plan = resolve_plan(words, asked, request.progressions, config, settings, rng)
            if keep:
                plan = rewriting.with_old_outline(plan, keep, asked)
            elif opening:
                plan = continuing.in_manner(plan, opening, settings)
            keys = [shift_key(plan.song.keys[0], plan.shift)] * len(words.lines)
            classes = syllable_conditions(
                plan.song, prosody, config, keys=keys, controls=plan.planned, centre=plan.centre
            )
            meters = model.tokenizer.quantize(base).meters if base and base.meters else plan.song.meters
            decoder = Decoder(config, KVCache(model), classes, meters, rng, hidden)
            pipeline = MelodyPipeline(decoder, plan, prosody, settings, copying=features is not None, base=base)
            harmonise = asked.chords.get("") != "none"
            shown: list[Line] = []

            def report(total: int) -> None:
                if preview and seed == seeds[0]:
                    new = [shift_line(line, -plan.shift) for line in pipeline.lines[len(shown) :]]
                    shown.extend(pipeline.in_ticks(line, plan.song.ticks_per_quarter) for line in new)
                    preview(replace(plan.song, lines=[*shown]))
                line_done(total)

            if keep:
                song = yield from rewriting.rewrite(keep, words, pipeline, report)
            elif opening:
                song = yield from continuing.carry_on(opening, pipeline, report, harmonise=harmonise)
            else:
                song = pipeline.new_song(
                    (yield from pipeline.write_song(report, breathe=like is not None)), harmonise=harmonise
                )
            song.metadata = {**song.metadata, "seed": str(seed)}
            validate(song)
            if features:
                _log_similarity(song, features)
            return song

        conditioning = runner.condition(with_labels(words, asked), features, without)
        with self.reporting(progress, count) as report:
            jobs = (take(seed, report) for seed in seeds)
            songs = runner.run(conditioning, jobs, settings.temperature, settings.top_p)
        return songs

    @checked
    def line_losses(self, song: Song, *, without: Collection[str] = UNKNOWN_FROM_LYRICS) -> list[tuple[float, int]]:
        """Return (nats, tokens) for each line of the song's melody, given its words and the lines before it.

        `without` names the conditions to hide from the model. By default, those are all that are measured on the tune.
        """
        if not song.has_melody:
            raise MmsongError("the song has no melody to score. Give one with notes.")
        select(without)
        [losses] = scoring.line_losses(self._network_for(song.language), [song], without)
        return [(float(nats), int(tokens)) for nats, tokens in losses]


def _check_supported(model: MelodyNetwork, words: Song, plan: Plan, features: Song | None) -> None:
    config, tokenizer = model.config, model.tokenizer
    if features and not config.has_features:
        raise MmsongError("this model has no learned features. Use `like=` instead.")
    if config.has_features and not config.optional and not features:
        raise MmsongError("this model needs learned features. Give a song as `features=`.")
    if plan.meter and not tokenizer.true_bars and plan.meter.name != "4/4":
        raise MmsongError("this model knows only 4/4. Leave the metre out, or use the shipped model.")
    if plan.meter and plan.meter.denominator > 16:
        raise MmsongError(f"the metre is {plan.meter.name}. Use one whose beats are sixteenths or longer.")
    if words.language not in config.languages:
        known = ", ".join(config.languages)
        logger.warning("this model learnt from %s, not %s: the words may sit less well", known, words.language)


def _log_similarity(song: Song, source: Song) -> None:
    scores, run = similarity.scores(source, song), MelodyIndex([source]).longest_run(song)
    logger.warning(
        "learned features come close to copying: against their source this tune scores PD %.0f%%, DD %.0f%%, MD %.2f, "
        "and shares a run of %d notes",
        *(scores["pd"], scores["dd"], scores["md"], run.length),
    )
