"""Where a benchmark's answers come from: our models, or a folder that any system wrote.

A `Question` is filed as SET/ROW/SONG. The models' answers are saved under those names, a folder of outputs is read by
them, and an export writes each question's inputs under them.
"""

import logging
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mmsong import formats
from mmsong.bench.options import Options, declared
from mmsong.bench.sets import TestSet
from mmsong.bench.songs import seed_of
from mmsong.bench.tables import Measures, Scores
from mmsong.errors import MmsongError
from mmsong.files import expanded, write_file
from mmsong.formats.charset import decode
from mmsong.generation import fingerprint
from mmsong.lyrics import LyricWriter
from mmsong.melody import MelodyWriter
from mmsong.plans import Plan
from mmsong.song import Song

logger = logging.getLogger(__name__)

Answers = dict[str, dict[str, dict[str, Any]]]
"""Each answer, or None for a failure, by set, row and song."""

_NUMBERS = ".csv"


@dataclass(frozen=True)
class Question:
    """One task for a system. `inputs` is all that it is given, keyed by the extension of its file in an export.

    `answer` takes the `Systems.writer` that `writer` names, and returns a song or, if `numbers` says how many, numbers.
    """

    writer: str
    inputs: Mapping[str, Song | Plan | str]
    answer: Callable[[Any], Any]
    language: str | None = None
    numbers: int = 0


@dataclass
class Systems:
    """Answers a benchmark's questions, and keeps what the result must say of that: models, failures and notes."""

    benchmark: str
    options: Options
    models: dict[str, dict[str, str]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    asked: int = 0
    _rivals: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def melody(self) -> MelodyWriter:
        """The melody head."""
        return self.load("melody", "melody", self.options.model, self.options.adapter)

    @cached_property
    def lyrics(self) -> LyricWriter:
        """The lyric head."""
        if declared(self.benchmark).head == "lyrics":
            return self.load("lyrics", "lyrics", self.options.model, self.options.adapter)
        return self.load("lyrics", "lyrics", self.options.lyric_model)

    def load(self, head: str, label: str, source: str | None, adapter: str | None = None) -> Any:
        """Load a writer of the `melody` or `lyrics` head, and record its weights in the result under `label`."""
        kind: Any = MelodyWriter if head == "melody" else LyricWriter
        writer = kind.from_pretrained(source, self.options.device, adapter=adapter)
        model = writer.model if head == "melody" else writer.model_for(self.options.language)
        getattr(model, "lm", None)  # A language model that cannot be fetched must stop the run, not fail each song.
        name = "shipped" if source is None else "a local folder" if expanded(source).is_dir() else source
        name = "an adapter's base" if adapter else name
        self.models[label] = {"name": name, "sha256": fingerprint(model.name_or_path), "device": str(model.device)}
        return writer

    def writer(self, key: str) -> Any:
        """Return the writer `melody` or `lyrics`, or that of the other model which an option such as `twin` names."""
        if key in ("melody", "lyrics"):
            return getattr(self, key)
        if key not in self._rivals:
            self._rivals[key] = self.load(declared(self.benchmark).head, key, getattr(self.options, key))
        return self._rivals[key]

    @property
    def generating(self) -> bool:
        """Whether our models give the answers."""
        return not (self.options.outputs or self.options.export)

    @property
    def songs_folder(self) -> Path:
        """Where the models' answers are saved."""
        return expanded(self.options.out) / "songs" / self.benchmark

    def seed(self, *parts: object) -> int:
        """Return a seed for one song, or for one use of it."""
        return seed_of(self.options.seed, *parts)

    def ask(self, test: TestSet, row: str, questions: Mapping[str, Question | None]) -> dict[str, Any]:
        """Put each song's question to its writer, or look it up in the outputs. Return the answers, None for a failure.

        A question is None if an earlier failure left it without input. The result is empty in an export, and for a
        row that is not in the set or not in the folder of outputs.
        """
        place = f"{test.name}/{row}"
        if row not in test.recipe.rows or not questions:
            return {}
        if self.options.export:
            self.export(f"inputs/{place}", {name: x.inputs for name, x in questions.items() if x})
            return {}
        if self.options.outputs and not (expanded(self.options.outputs) / place).is_dir():
            self.notes.append(f"The outputs have no folder `{place}`, so that row is left out.")
            return {}
        logger.info("%s: %d to do", place, len(questions))
        self.asked += len(questions)
        answers: dict[str, Any] = dict.fromkeys(questions)
        for name, question in questions.items():
            if question is None:
                self.fail(f"{place}/{name}", "no input", "it has no input")
            elif not self.generating:
                answers[name] = self.read(f"{place}/{name}", question, expanded(str(self.options.outputs)))
            else:
                answers[name] = self._generate(f"{place}/{name}", question, self.writer(question.writer))
        return answers

    def ask_rows(self, sets: Sequence[TestSet], question: Callable[[TestSet, str, str], Question | None]) -> Answers:
        """Ask `question(set, row, song)` for every row of every set. It returns None to leave a song out of a row."""
        answers: Answers = {test.name: {} for test in sets}
        for test, row in ((x, row) for x in sets for row in x.recipe.rows):
            questions = {name: x for name in test.references if (x := question(test, row, name))}
            if found := self.ask(test, row, questions):
                answers[test.name][row] = found
        return answers

    def score(self, place: str, answers: Mapping[str, Any], measure: Callable[[str, Any], Measures]) -> Scores:
        """Call `measure(name, answer)` on each answer. One that cannot be measured counts as a failure."""
        scores: dict[str, Measures | None] = dict.fromkeys(answers)
        for name, answer in answers.items():
            try:
                scores[name] = None if answer is None else measure(name, answer)
            except MmsongError as error:
                self.fail(f"{place}/{name}", "unusable", error)
        return scores

    def fail(self, name: str, kind: str, reason: object) -> None:
        """Count a failure. The result gets only its `kind`, because a reason can quote a song or a path."""
        self.failures[name] = kind
        logger.warning("%s failed: %s", name, reason)

    def _generate(self, name: str, question: Question, writer: Any) -> Any:
        path = self._emptied / name
        try:
            with hushed():
                answer = question.answer(writer)
        except Exception as error:  # A crash on one song is a result, and must not end a long run.
            self.fail(name, type(error).__name__, error)
            return None
        if question.numbers:
            write_file(Path(f"{path}{_NUMBERS}"), f"{','.join(str(float(x)) for x in answer)}\n".encode())
        else:
            answer.save(f"{path}.json")
        return answer

    @cached_property
    def _emptied(self) -> Path:
        """The songs' folder, without an earlier run's. It holds the corpora's words, so git is told to ignore it."""
        if self.songs_folder.exists():
            shutil.rmtree(self.songs_folder)
        write_file(self.songs_folder / ".gitignore", b"*\n")
        return self.songs_folder

    def read(self, name: str, question: Question, folder: Path) -> Any:
        """Read another system's answer from its folder of outputs. Return None, and count it, for a failure."""
        endings = [_NUMBERS] if question.numbers else [".json", *formats.READERS]
        paths = (folder / f"{name}{ending}" for ending in endings)
        path = next((path for path in paths if path.is_file()), None)
        if path is None:
            self.fail(name, "missing", "the outputs have no such file")
            return None
        try:
            if not question.numbers:
                return formats.read(path, language=question.language)
            numbers = [float(word) for word in decode(path.read_bytes(), None).replace(",", " ").split()]
            if len(numbers) != question.numbers or not all(map(math.isfinite, numbers)):
                raise MmsongError(f"{path}: it must hold {question.numbers} finite numbers.")
            return numbers
        except (OSError, ValueError) as error:
            self.fail(name, "unreadable", error)
            return None

    def export(self, place: str, files: Mapping[str, Mapping[str, Song | Plan | str]]) -> None:
        """Write each song's files, keyed by their extensions, into a folder of the export."""
        for name, items in files.items():
            for ending, item in items.items():
                path = expanded(f"{self.options.export}/{place}/{name}{ending}")
                if isinstance(item, Song):
                    item.save(path, force=self.options.force)
                else:
                    text = item.to_yaml() if isinstance(item, Plan) else item
                    write_file(path, text.encode(), force=self.options.force)


@contextmanager
def hushed() -> Iterator[None]:
    """Silence the notices that the writers give for every song."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
