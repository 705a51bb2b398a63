"""Trains the lyric head on words that are aligned with their notes, merely paired with music, or alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mmsong import corpora, languages
from mmsong.corpora import Record
from mmsong.errors import MmsongError
from mmsong.lyrics import LyricConfig, LyricModel, LyricWriter, base_lm
from mmsong.lyrics.inputs import Passage, Phrase
from mmsong.lyrics.lexicon import LEXICON_FILE
from mmsong.lyrics.marks import read_sheet
from mmsong.lyrics.ranker import RANKER_FILE
from mmsong.lyrics.tokenizer import is_unspaced, plain
from mmsong.settings import build
from mmsong.song import Line, Song
from mmsong.training.examples import sizes
from mmsong.training.packing import pack
from mmsong.training.recipe import Recipe
from mmsong.training.task import IGNORED, Example, Task, device_of
from mmsong.training.tasks.encoder import load_encoder
from mmsong.training.tasks.lexicon import Census
from mmsong.training.tasks.lyrics_marks import MarkLearner
from mmsong.training.tasks.lyrics_tunes import TuneLibrary

_HINTED, _WITH_KEYWORDS, _WITH_TOPIC, _WITH_HEADINGS = 0.4, 0.5, 0.9, 0.8
"""The shares of training lines that are told their last word, of passages without a topic that are told some of their
words, of those with a topic that are told it, and of those that keep their section headings."""
_LENDERS = 100
"""How many songs of each corpus in `task.tunes` lend their phrases."""
_COMMONEST_TOKENS = 1000
"""The first ids, such as punctuation, keep their logits in training even if no lyric has them."""


@dataclass(frozen=True)
class Settings:
    """The recipe's `task` keys, which docs/training-lyrics.md describes."""

    encoder: str | None = None
    start_from: str | None = None
    text_only: float = 0.1
    uncued: float = 0.0
    tunes: list[str] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    most_songs: dict[str, int] = field(default_factory=dict)
    marks: str | None = None
    marked_lines: int = 4
    preference: float = 0.0
    word_songs: int = 2
    opening_only: bool = False
    validation_tokens: int = 3000
    report_tokens: int = 6000

    def __post_init__(self) -> None:
        if not 0 <= self.text_only <= 1 - self.uncued <= 1 or min(self.validation_tokens, self.report_tokens) < 1:
            raise MmsongError("task.text_only and task.uncued must sum to 0 to 1, and the counts of tokens be above 0.")
        if self.marks and not (self.uncued > 0 and self.marked_lines > 0 and self.preference >= 0):
            raise MmsongError(
                "task.marks needs task.uncued and task.marked_lines above 0, and no task.preference below 0."
            )


@dataclass(frozen=True)
class Item:
    """A passage, with what its prompt is made of: the song's own topic if it has one, and some of its words."""

    passage: Passage
    style: str
    topic: str | None
    keywords: list[str]


class LyricTask(Task[Item]):
    """Passages of consecutive lines. A line that a split holds twice, as a chorus does, counts once."""

    head: LyricModel
    """`model`, or what it wraps."""
    settings_class = Settings

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.settings = build(self.settings_class, recipe.task, "task.")
        choices = read_sheet(self.settings.marks) if self.settings.marks else []
        self.census = self._prepare()
        self.library = TuneLibrary(self._lent_phrases(), self.head.config.language)
        self.used = {*range(_COMMONEST_TOKENS), *np.flatnonzero(self.head.lexicon.classes).tolist()}
        self.train = self.store(self._examples("train"))
        self.validation = self._draw("validation", self.settings.validation_tokens)
        if not self.train or not self.validation:
            raise MmsongError("the training and validation splits both need words that fit their notes. Add songs.")
        self.learner: MarkLearner | None = None
        if choices:
            self.model = self.learner = MarkLearner(self.model, self.head, choices, self.settings.preference)
            self.used |= self.learner.tokens()
        self.head.prepare_training(self.used, bf16=self.bf16)
        if self.bf16 and device_of(recipe).type == "cpu":
            self.head.lm.set_attn_implementation("eager")  # The fused kernel is slower there.

    def _prepare(self) -> Census:
        """Set `model` and `head`."""
        config = self._config()
        config.check()
        config.language = self._language()
        census = Census(self._songs("train"), config, self.settings.word_songs)
        earlier = LyricModel.from_pretrained(self.settings.start_from) if self.settings.start_from else None
        tokenizer = (earlier and earlier.assets.get(base_lm.TOKENIZER)) or b""
        if not tokenizer and not config.language_model:
            tokenizer = base_lm.character_tokenizer(census.characters())
        encoder = load_encoder(self.settings.encoder) if config.music != "none" else None
        self.model = self.head = LyricModel.create(config, encoder, tokenizer)
        lexicon = census.lexicon(self.head.tokenizer, config.lm_shape[0])
        if earlier:
            own, learnt = self.head.state_dict(), earlier.state_dict()
            if any(name not in own or own[name].shape != weight.shape for name, weight in learnt.items()):
                raise MmsongError(f"{self.settings.start_from}: its weights do not fit this recipe's `model` keys.")
            self.head.load_state_dict(learnt, strict=False)
            lexicon = replace(lexicon, classes=earlier.lexicon.classes)
        self.head.assets[LEXICON_FILE] = lexicon.to_bytes()
        return census

    def _config(self) -> LyricConfig:
        return self.config(LyricConfig)

    def _language(self) -> str:
        """Return the recipe's one language, or else that of all its songs."""
        found = self.recipe.data.languages or sorted({song.language for song in self._songs("train") if song.language})
        if len(found) != 1:
            raise MmsongError(
                f"a lyric model learns one language, and here are {', '.join(found) or 'none'}. "
                "Name it, as in data.languages=de."
            )
        return languages.get(found[0]).code

    def _records(self, split: str, *, accompaniment: bool = False) -> Iterator[Record]:
        counts, limits = Counter[str](), self.settings.most_songs
        for record in self.records(split, accompaniment=accompaniment, words_only=True):
            counts[record.corpus] += record.song.has_words
            if record.song.has_words and counts[record.corpus] <= limits.get(record.corpus, np.inf):
                yield record

    def _songs(self, split: str) -> Iterator[Song]:
        return (record.song for record in self._records(split))

    def _lent_phrases(self) -> Iterator[Phrase]:
        data = self.recipe.data
        for name in self.settings.tunes if self.head.config.music == "cues" else ():
            records = corpora.load(data.folder, corpora=[name], split="train", open_only=data.open_only)
            for record in islice((record for record in records if record.song.has_melody), _LENDERS):
                yield from self.head.phrases(record.song)

    def _examples(self, split: str) -> Iterator[Example[Item]]:
        seen: set[int] = set()
        for record in self._records(split, accompaniment=self.head.encoder is not None):
            name, items = f"{record.corpus}/{record.id}", self._items(record.song, seen)
            factor = next((x for pattern, x in self.settings.weights.items() if fnmatch(name, pattern)), 1)
            for item in islice(items, 1 if self.settings.opening_only else None):
                yield Example(item, len(item.passage), factor * self.recipe.data.corpora[record.corpus])

    def _items(self, song: Song, seen: set[int]) -> Iterator[Item]:
        model, config = self.head, self.head.config
        if not song.has_words or (config.music == "prefix" and not song.end):
            return
        style, prefix = config.style_of(song.style), model.prefix(song)
        tunes = model.phrases(song) if song.has_melody else list(map(self.library.lend, song.lines))
        prompt, kept = model.tokenizer.ids(config.prompt(style)), list[Line]()
        passage, room = Passage(prompt, [], [], prefix), model.lm.config.max_position_embeddings
        for line, tune, heading in zip(song.lines, tunes, config.headings_of(song), strict=True):
            key = hash(letters := "".join(filter(str.isalpha, plain(line.text).lower())))
            if not letters or (key in seen and not self.settings.opening_only) or len(tune) > config.context:
                continue
            seen.add(key)
            words = model.tokenizer.line(line.text, heading)
            foreign = is_unspaced(letters) != is_unspaced(letters[-1]) or is_unspaced(letters) != is_unspaced(
                min(letters)
            )
            if foreign or abs(words.sung[-1] - len(tune)) > 2:  # Its words are not really on its notes.
                continue
            spare = 3 * len(kept) + 32 if config.hints else 0  # For hints and a topic.
            if (
                sum(map(len, passage.phrases)) + len(tune) > config.context
                or len(passage) + len(words.ids) > room - spare
            ):
                if kept:
                    yield Item(passage, style, song.metadata.get("topic"), self.census.topics(kept))
                passage, kept = Passage(prompt, [], [], prefix), []
            if len(passage) + len(words.ids) <= room - spare:
                self.used.update(words.ids, [words.last])
                passage.lines.append(words)
                passage.phrases.append(tune)
                kept.append(line)
        if kept:
            yield Item(passage, style, song.metadata.get("topic"), self.census.topics(kept))

    def _draw(self, split: str, tokens: int) -> list[Example[Item]]:
        """Draw a fixed sample of about `tokens` of text, in which the corpora weigh as they do in training."""
        examples, drawn = self.store(self._examples(split)), []
        for index in np.argsort(np.random.default_rng(0).exponential(1 / sizes(examples)[1])):
            if tokens <= 0:
                break
            drawn.append(examples[index])
            tokens -= sum(len(line.ids) for line in drawn[-1].content.passage.lines)
        return drawn

    def collate(self, contents: Sequence[Item], rng: np.random.Generator | None) -> dict[str, Any]:
        """Build a batch. In training, a passage may gain hints, and may lose its topic, headings or music."""
        passages = [self._prompted(x, x.topic) if rng is None else self._augmented(x, rng) for x in contents]
        if self.learner and rng:
            return self.learner.collate(passages, self.learner.draw(self.settings.marked_lines, rng))
        return self.head.collate(passages)

    def _prompted(self, item: Item, topic: str | None) -> Passage:
        if not (topic and self.head.config.hints):
            return item.passage
        return replace(item.passage, prompt=self.head.tokenizer.ids(self.head.config.prompt(item.style, topic))[:32])

    def _augmented(self, item: Item, rng: np.random.Generator) -> Passage:
        topic = item.topic or " ".join(rng.permutation(item.keywords)[: rng.integers(1, 4)])
        passage = self._prompted(
            item, topic if rng.random() < (_WITH_TOPIC if item.topic else _WITH_KEYWORDS) else None
        )
        if rng.random() > _WITH_HEADINGS:
            passage = replace(passage, lines=[replace(line, heading=[]) for line in passage.lines])
        if (draw := rng.random()) < self.settings.uncued:
            return replace(_silent(passage), cued=False)
        if self.head.config.hints:
            passage = replace(passage, hinted=np.flatnonzero(rng.random(len(passage.lines)) < _HINTED).tolist())
        return _silent(passage) if draw < self.settings.uncued + self.settings.text_only else passage

    def export(self, folder: Path) -> None:
        """Save the model, with the ranker that it learnt from any marks."""
        self.head.assets |= self._take_ranker()
        super().export(folder)

    def _take_ranker(self) -> dict[str, bytes]:
        """Unwrap `model` if it has learnt from marks, and return the ranker's file."""
        if not self.learner:
            return {}
        self.model = self.learner.model
        return {RANKER_FILE: self.learner.ranker().to_bytes()}

    def report(self) -> dict[str, Any]:
        """Measure nats a token on the same passages with the music, without it, and before training."""
        report, before = {}, self._untrained()
        for split in ("validation", "test"):
            if drawn := self._draw(split, self.settings.report_tokens):
                heard = [Example(self._prompted(x.content, x.content.topic), x.tokens) for x in drawn]
                silent = [replace(x, content=_silent(x.content)) for x in heard]
                lines = [line for x in heard for line in x.content.lines]
                report[split] = {
                    "lines": len(lines),
                    "tokens": sum(len(line.ids) for line in lines),
                    "model": self._loss(self.head, heard),
                    "text_only": self._loss(self.head, silent),
                    "untrained": self._loss(before, silent),
                }
        return report | ({"marks": self.learner.report(self.settings.marked_lines)} if self.learner else {})

    def _untrained(self) -> LyricModel:
        return self.head.untrained()

    def _loss(self, model: LyricModel, examples: list[Example[Passage]]) -> float:
        batches = [model.collate(passages) for passages in pack(examples, self.recipe.train.batch_tokens)]
        counts = [int((batch["labels"] != IGNORED).sum()) for batch in batches]
        return round(float(np.average([float(model(**batch).loss) for batch in batches], weights=counts)), 4)

    def samples(self) -> dict[str, Song]:
        """Write new words for the first lines of two validation songs."""
        writer, songs = LyricWriter(self.head), islice((x for x in self._songs("validation") if x.has_melody), 2)
        return {f"sample-{n}": writer.write(replace(x, lines=x.lines[:4]), seed=0) for n, x in enumerate(songs, 1)}


def _silent(passage: Passage) -> Passage:
    return replace(passage, phrases=[Phrase.silent(len(phrase)) for phrase in passage.phrases], prefix=None)
