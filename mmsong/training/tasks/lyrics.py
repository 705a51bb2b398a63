"""Trains the lyric head on words that are aligned with their notes, merely paired with music, or alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics import LyricConfig, LyricModel, LyricWriter, base_lm
from mmsong.lyrics.inputs import Passage, Phrase
from mmsong.lyrics.lexicon import LEXICON_FILE
from mmsong.lyrics.tokenizer import is_unspaced, plain
from mmsong.settings import build
from mmsong.song import Line, Song
from mmsong.training.examples import sizes
from mmsong.training.packing import pack
from mmsong.training.recipe import Recipe
from mmsong.training.task import IGNORED, Example, Task, device_of
from mmsong.training.tasks.encoder import load_encoder
from mmsong.training.tasks.lexicon import Census

_HINTED, _WITH_TOPIC = 0.3, 0.5
"""The shares of training lines that are told their last word, and of passages that are told some of their words."""


@dataclass(frozen=True)
class Settings:
    """The recipe's `task` keys, which docs/training-lyrics.md describes."""

    encoder: str | None = None
    start_from: str | None = None
    text_only: float = 0.1
    opening_only: bool = False
    validation_tokens: int = 3000
    report_tokens: int = 6000

    def __post_init__(self) -> None:
        if not 0 <= self.text_only <= 1 or min(self.validation_tokens, self.report_tokens) < 1:
            raise MmsongError("task.text_only must be from 0 to 1, and the counts of tokens from 1.")


@dataclass(frozen=True)
class Item:
    """A passage, with what its prompt is made of."""

    passage: Passage
    style: str
    topics: list[str]


class LyricTask(Task[Item]):
    """Passages of consecutive lines. A line that a split holds twice, as a chorus does, counts once."""

    head: LyricModel
    """`model`, or what it wraps."""
    settings_class = Settings

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.settings = build(self.settings_class, recipe.task, "task.")
        self.census = self._prepare()
        if self.bf16 and device_of(recipe).type == "cpu":
            self.head.lm.set_attn_implementation("eager")  # The fused kernel is slower there.
        self.train = self.store(self._examples("train"))
        self.validation = self._draw("validation", self.settings.validation_tokens)
        if not self.train or not self.validation:
            raise MmsongError("the training and validation splits both need words that fit their notes. Add songs.")

    def _prepare(self) -> Census:
        """Set `model` and `head`."""
        config = self.config(LyricConfig)
        config.check()
        config.language = self._language()
        census = Census(self._songs("train"), config)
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

    def _language(self) -> str:
        """Return the recipe's one language, or else that of all its songs."""
        found = self.recipe.data.languages or sorted({song.language for song in self._songs("train") if song.language})
        if len(found) != 1:
            raise MmsongError(
                f"a lyric model learns one language, and here are {', '.join(found) or 'none'}. "
                "Name it, as in data.languages=de."
            )
        return languages.get(found[0]).code

    def _songs(self, split: str) -> Iterator[Song]:
        records = self.records(split, accompaniment=False, words_only=True)
        return (record.song for record in records if record.song.has_words)

    def _examples(self, split: str) -> Iterator[Example[Item]]:
        seen: set[int] = set()
        for record in self.records(split, accompaniment=self.head.encoder is not None, words_only=True):
            items = self._items(record.song, set() if self.settings.opening_only else seen)
            for item in islice(items, 1 if self.settings.opening_only else None):
                yield Example(item, len(item.passage), self.recipe.data.corpora[record.corpus])

    def _items(self, song: Song, seen: set[int]) -> Iterator[Item]:
        model, config = self.head, self.head.config
        if not song.has_words or (config.music == "prefix" and not song.end):
            return
        style, prefix = config.style_of(song.style), model.prefix(song)
        tunes = model.phrases(song) if song.has_melody else [Phrase.silent(len(x.syllables)) for x in song.lines]
        prompt, kept = model.tokenizer.ids(config.prompt(style)), list[Line]()
        passage, room = Passage(prompt, [], [], prefix), model.lm.config.max_position_embeddings
        for line, tune in zip(song.lines, tunes, strict=True):
            key = hash(letters := "".join(filter(str.isalpha, plain(line.text).lower())))
            if not letters or (key in seen and not self.settings.opening_only) or len(tune) > config.context:
                continue
            seen.add(key)
            words = model.tokenizer.line(line.text)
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
                    yield Item(passage, style, self.census.topics(kept))
                passage, kept = Passage(prompt, [], [], prefix), []
            if len(passage) + len(words.ids) <= room - spare:
                passage.lines.append(words)
                passage.phrases.append(tune)
                kept.append(line)
        if kept:
            yield Item(passage, style, self.census.topics(kept))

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
        """Build a batch. In training, a passage may gain a topic and hints, and may lose its music."""
        passages = [item.passage if rng is None else self._augmented(item, rng) for item in contents]
        return self.head.collate(passages)

    def _augmented(self, item: Item, rng: np.random.Generator) -> Passage:
        config, passage = self.head.config, item.passage
        if config.hints:
            passage = replace(passage, hinted=np.flatnonzero(rng.random(len(passage.lines)) < _HINTED).tolist())
            if item.topics and rng.random() < _WITH_TOPIC:
                topic = " ".join(rng.permutation(item.topics)[: rng.integers(1, 4)])
                passage = replace(passage, prompt=self.head.tokenizer.ids(config.prompt(item.style, topic))[:32])
        return _silent(passage) if rng.random() < self.settings.text_only else passage

    def report(self) -> dict[str, Any]:
        """Measure nats a token on the same passages with the music, without it, and before training."""
        report, before = {}, self._untrained()
        for split in ("validation", "test"):
            if drawn := self._draw(split, self.settings.report_tokens):
                heard = [Example(x.content.passage, x.tokens) for x in drawn]
                silent = [replace(x, content=_silent(x.content)) for x in heard]
                lines = [line for x in heard for line in x.content.lines]
                report[split] = {
                    "lines": len(lines),
                    "tokens": sum(len(line.ids) for line in lines),
                    "model": self._loss(self.head, heard),
                    "text_only": self._loss(self.head, silent),
                    "untrained": self._loss(before, silent),
                }
        return report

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
