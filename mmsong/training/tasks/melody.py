"""Trains the melody model, its VQ-VAE, or both at once."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np

from mmsong import corpora
from mmsong.corpora.base import Record
from mmsong.errors import MmsongError
from mmsong.languages.labels import labelled
from mmsong.melody import inputs, vocabulary
from mmsong.melody.conditions import CONTROL_GROUPS, LABELS, UNKNOWN_FROM_LYRICS, select
from mmsong.melody.config import MelodyConfig
from mmsong.melody.inputs import EncodedSong, SyllableConditions, TokenizedMelody, Window, fit_edges, normal_shift
from mmsong.melody.model import MelodyModel
from mmsong.melody.surroundings import anchor, syncopation
from mmsong.melody.writer import MelodyWriter
from mmsong.metrics.attributes import NAMES, line_attributes
from mmsong.settings import build
from mmsong.song import Key, Song
from mmsong.training.examples import Stored
from mmsong.training.packing import evaluation_batches
from mmsong.training.recipe import Recipe
from mmsong.training.task import Example, Task, rank
from mmsong.training.tasks.encoder import load_encoder
from mmsong.training.tasks.melody_augmentation import LineBank, join_lines
from mmsong.training.trigram import Trigram

_FITTED_SONGS, _HELD_OUT_SONGS = 4000, 400
"""The most songs that fit the vocabulary and the class edges, and the most of a held-out split that are scored."""
_USUAL_TEMPO = 110
_WORDED = 0.8
"""The share of wordless tunes that are given words, if `task.words` names their corpus."""
_SAMPLES, _SAMPLE_LINES = 3, 4
_SOMETIMES_HIDDEN = {
    **{"meaning": 0.4, "emotion": 0.3, "section": 0.15, "style": 0.1, "tempo": 0.4, "register": 0.3},
    **{"language": 0.08, "chord": 0.5, "bars": 0.3, "echo": 0.2},
}
_HIDDEN_BY_ROW = {"lyrics only": UNKNOWN_FROM_LYRICS, "with controls": ("features",), "with features": ()}


@dataclass(frozen=True)
class Settings:
    """The recipe's `task` keys.

    `encoder` is the shared encoder's folder (default: the shipped one). `features_from` is a VQ-VAE, whose encoder is
    taken and frozen; without it the features are learnt along with the decoder. `feature_share` is how often an
    optional model is shown them. A line that occurs n times in training weighs n to the power of minus `repeats`.
    `start_from` is a model whose sizes, vocabulary and weights are taken. The recipe may add conditions to it.

    The rest augment the training songs. `joined` is the share of short lines that are joined to the line before.
    `also_as` maps a style to a second one that its songs teach too. `words` maps a corpus to the language of the
    songbook lines that are laid on its wordless tunes.
    """

    encoder: str | None = None
    features_from: str | None = None
    start_from: str | None = None
    feature_share: float = 0.2
    repeats: float = 0.0
    joined: float = 0.0
    also_as: dict[str, str] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)


class MelodyTask(Task[Window]):
    """Fits the vocabulary, the labels and the class edges on the training split, then learns from windows of lines."""

    model: MelodyModel

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.settings = build(Settings, recipe.task, "task.")
        config = self.config(MelodyConfig)
        select(config.conditions)
        self.model = self.new_model(config)
        self.trigram, self.songs = Trigram(len(self.model.tokenizer.vocabulary)), 0
        self.train = self._training_examples()
        rows = list(_HIDDEN_BY_ROW.values())[:2] if self.model.config.optional else [()]
        windows = (window for song in self._held_out("validation") for window in self._windows(*song))
        self.validation = self.store(
            _example(replace(window, hidden=rows[index % len(rows)])) for index, window in enumerate(windows)
        )

    def _tunes(self, records: Iterable[Record], split: str) -> Iterator[tuple[Record, TokenizedMelody]]:
        read, skipped = 0, Counter[str]()
        for record in records:
            try:
                tune = inputs.tokenize_melody(record.song, self.model.config)
            except MmsongError as error:
                skipped[str(error).split(". ")[0]] += 1
                continue
            read += 1
            yield replace(record, song=labelled(record.song)), tune
        for reason, count in skipped.items():
            self.warn(f"{split}: left out {count} songs: {reason}")
        if not read and split != "test":
            raise MmsongError(f"the tokenizer can read no song of the {split} split. Use model.tokenizer=default.")

    def _held_out(self, split: str) -> Iterator[tuple[Record, TokenizedMelody]]:
        return self._tunes(heapq.nsmallest(_HELD_OUT_SONGS, self.records(split, accompaniment=False), rank), split)

    def _fit(self, config: MelodyConfig) -> dict[str, bytes]:
        """Fit the config's labels and class edges on the training split, and return the vocabulary as an asset."""
        languages, styles, characters = set[str](), set[str](), set[str]()

        def noted(record: Record) -> Record:
            song = record.song
            languages.update([song.language] if song.has_words and song.language else [])
            styles.update([song.style] if song.style else [])
            characters.update(*(line.text for line in song.lines))
            return record

        records = heapq.nsmallest(_FITTED_SONGS, map(noted, self.records("train", accompaniment=False)), rank)
        songs, assets = [record.song for record in records], {}
        languages.update(self._laid_words().values())
        styles.update([self.settings.also_as[style] for style in styles if style in self.settings.also_as])
        config.languages, config.styles = sorted(languages)[:LABELS], sorted(styles)[:LABELS]
        shifts = [config.normalize * normal_shift(song.key or Key(), inputs.centre_of(song)) for song in songs]
        config.edges = fit_edges(np.vstack(list(map(inputs.shifted, map(line_attributes, songs), shifts))))
        if "meaning" in config.conditions:
            if config.lyric_characters is None:
                texts = [line.text for song in songs for line in song.lines]
                assets[vocabulary.FILE] = vocabulary.train_vocabulary(texts, config.lyric_vocab_size)
            elif not config.lyric_characters:
                config.lyric_characters = "".join(sorted(characters))
            size = len(vocabulary.Vocabulary(assets.get(vocabulary.FILE), config.lyric_characters))
            config.lyric_vocab_size = max(config.lyric_vocab_size, size)
        return assets

    def new_model(self, config: MelodyConfig) -> MelodyModel:
        """Build the model to train, with its vocabulary, labels and class edges."""
        if self.settings.start_from:
            return self._grown(MelodyModel.from_pretrained(self.settings.start_from), config)
        source = self.settings.features_from and MelodyModel.from_pretrained(self.settings.features_from)
        encoder = None
        if source:
            config.encoder = source.config.encoder
        elif "features" in config.conditions and config.feature_reader == "encoder":
            encoder = load_encoder(self.settings.encoder)
            config.encoder = encoder.config.own_settings()
        assets = self._fit(config)
        model = MelodyModel(config)
        model.assets = assets
        if source:
            model.take_features(source)
        elif encoder:
            model.feature_encoder.reader.get_submodule("encoder").load_state_dict(encoder.state_dict())
        return model

    def _grown(self, old: MelodyModel, config: MelodyConfig) -> MelodyModel:
        """Copy a model, with the conditions of `config` and the training songs' new languages and styles."""
        config.conditions, conditions = [], config.conditions
        self._fit(config)
        labels = {
            name: list(dict.fromkeys([*getattr(old.config, name), *getattr(config, name)]))[:LABELS]
            for name in ("languages", "styles")
        }
        settings: dict[str, Any] = {**old.config.own_settings(), **labels, "conditions": conditions}
        model = MelodyModel(MelodyConfig(**settings))
        model.take_weights(old)
        return model

    @cached_property
    def _pieces(self) -> vocabulary.Vocabulary:
        return self.model.vocabulary()

    def _windows(self, record: Record, tune: TokenizedMelody) -> list[Window]:
        lines = [self._pieces.encode(line.text) for line in record.song.lines]
        encoded = inputs.encode(record.song, record.prosody, tune, self.model.config, lines)
        return list(map(_cut_out, inputs.windows(encoded, self.model.config.max_tokens)))

    def _laid_words(self) -> dict[str, str]:
        return {name: code for name, code in self.settings.words.items() if name in self.recipe.data.names}

    def _augmented(self) -> Iterator[Record]:
        """Stream the training songs, once in each style that they teach."""
        settings, rng, banks = self.settings, np.random.default_rng(self.recipe.train.seed), {}
        for language in set(self._laid_words().values()):
            lyrics = corpora.load(self.recipe.data.folder, corpora=["songbook"], split="train")
            banks[language] = LineBank((record.song for record in lyrics), language)
        for record in self.records("train", accompaniment=False):
            song, self.songs = labelled(record.song), self.songs + 1
            for style in dict.fromkeys([song.style, settings.also_as.get(song.style or "", song.style)]):
                copy = join_lines(replace(record, song=replace(song, style=style)), settings.joined, rng)
                wordless = not song.has_words and record.corpus in settings.words and rng.random() < _WORDED
                yield banks[settings.words[record.corpus]].lay(copy, rng) if wordless else copy

    def _training_examples(self) -> Stored[Window]:
        marks, lengths, idioms = array("q"), array("q"), _Idioms()

        def examples() -> Iterator[Example[Window]]:
            for record, tune in self._tunes(self._augmented(), "train"):
                idioms.add(record.song)
                if tune.song.meters:
                    self.trigram.add(tune.tokens.tolist())
                marks.extend(hash(tuple((n.pitch, n.duration) for n in line.notes)) for line in tune.song.lines)
                for window in self._windows(record, tune):
                    lengths.append(window.stop - window.first)
                    yield _example(window, self.recipe.data.corpora[record.corpus])

        stored = self.store(examples())
        self.model.config.idioms |= idioms.medians() if "bars" in self.model.config.conditions else {}
        _, kinds, counts = np.unique(marks, return_inverse=True, return_counts=True)
        novelty = counts[kinds] ** -float(self.settings.repeats)
        stored.weights *= np.add.reduceat(novelty, np.cumsum(lengths) - lengths) / lengths
        return stored

    def collate(self, contents: Sequence[Window], rng: np.random.Generator | None) -> dict[str, Any]:
        """Pack windows into a batch. With `optional`, each training window has some of its conditions hidden."""
        if rng is not None and self.model.config.optional:
            contents = [replace(window, hidden=self._hidden(rng)) for window in contents]
        return self.model.collate(contents)

    def _hidden(self, rng: np.random.Generator) -> list[str]:
        """Draw conditions to hide, so that the model learns with no controls, only mean pitch, all, or a mix."""
        hidden = [name for name, share in _SOMETIMES_HIDDEN.items() if rng.random() < share]
        hidden += ["features"] * (rng.random() >= self.settings.feature_share)
        some = [name for name in (*CONTROL_GROUPS, *NAMES) if rng.random() < 0.3]
        return [*hidden, *[NAMES, NAMES[1:], (), some][rng.choice(4, p=[0.2, 0.2, 0.4, 0.2])]]

    def report(self) -> dict[str, Any]:
        """Measure nats a token on held-out songs with words and a known metre, beside a trigram model."""
        config = self.model.config
        rows = list(_HIDDEN_BY_ROW.items())[: 2 + config.has_features] if config.optional else [("model", ())]
        report: dict[str, Any] = {"training songs": self.songs}
        for split in ("validation", "test"):
            songs = [(r, tune) for r, tune in self._held_out(split) if r.song.has_words and r.song.meters]
            if tokens := sum(len(tune.tokens) - 1 for _, tune in songs):
                nats = {"trigram": sum(self.trigram.nats(tune.tokens.tolist()) for _, tune in songs)}
                windows = [window for song in songs for window in self._windows(*song)]
                for name, hidden in rows:
                    batches = evaluation_batches(self, [_example(replace(w, hidden=hidden)) for w in windows])
                    nats[name] = sum(float(self.model(**self.on_device(b)).loss) * len(b["labels"]) for b in batches)
                losses = {name: round(total / tokens, 4) for name, total in nats.items()}
                report[split] = {"songs": len(songs), "tokens": tokens, "loss": losses}
        return report

    def samples(self) -> dict[str, Song]:
        """Write new tunes for the first lines of some validation songs. A VQ-VAE reconstructs their own."""
        writer, songs = MelodyWriter(self.model), (record.song for record, _ in self._held_out("validation"))
        copies = self.model.config.has_features and not self.model.config.optional
        starts = (replace(song, lines=song.lines[:_SAMPLE_LINES]) for song in songs if song.has_words)
        return {
            f"melody-{seed}": writer.write(song, seed=seed, features=song if copies else None)
            for seed, song in enumerate(islice(starts, _SAMPLES), 1)
        }


class _Idioms:
    """Measures the training songs of each style and language, for `MelodyConfig.idioms`."""

    def __init__(self) -> None:
        self.songs = defaultdict[str, list[tuple[float, float, float]]](list)

    def add(self, song: Song) -> None:
        spans = zip(song.lines, pairwise(anchor(song, line) for line in song.lines), strict=False)
        paces = [len(line.syllables) * song.ticks_per_quarter / (b - a) for line, (a, b) in spans if b > a]
        if paces and song.meters:
            tempo = song.tempos[0].bpm if song.tempos else _USUAL_TEMPO
            measured = tempo, float(np.median(paces)), syncopation(song, song.lines)
            for name in {"", song.style or "", f"{song.style} {song.language}" if song.style and song.language else ""}:
                self.songs[name] += [measured] * (len(self.songs[name]) < _FITTED_SONGS)

    def medians(self) -> dict[str, dict[str, float]]:
        medians = {name: np.median(rows, 0).round(3).tolist() for name, rows in sorted(self.songs.items())}
        return {name: dict(zip(("tempo", "pace", "syncopation"), x, strict=True)) for name, x in medians.items()}


def _cut_out(window: Window) -> Window:
    """Copy a window without the song's other lines, so that it is small to store."""
    encoded, tune, syllables = window.encoded, window.encoded.tune, window.encoded.syllables
    lines, starts = slice(window.first, window.stop), tune.starts[window.first : window.stop + 1]
    span = slice(starts[0], starts[-1] + 2)  # The model takes a song's last two tokens for its closing ones.
    places = encoded.token_syllables[span]
    rows = slice(places.min(), places.max() + 1)
    part = EncodedSong(
        TokenizedMelody(
            replace(tune.song, lines=tune.song.lines[lines]), tune.shift, tune.tokens[span], starts - starts[0]
        ),
        SyllableConditions(syllables.rows[rows], syllables.lines[rows] - window.first, syllables.slots[rows]),
        places - rows.start,
        encoded.clocks[span],
        encoded.pieces[lines],
    )
    return Window(part, 0, window.stop - window.first)


def _example(window: Window, weight: float = 1.0) -> Example[Window]:
    starts = window.encoded.tune.starts
    return Example(window, int(starts[window.stop] - starts[window.first]), weight)
