"""Where a benchmark's answers come from: our models, or a folder that any system wrote.

A `Question` is filed as SET/ROW/SONG. The models' answers are saved under those names, a folder of outputs is read by
them, and an export writes each question's inputs under them.
"""

import logging
import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmsong import formats
from mmsong.bench.options import Options
from mmsong.bench.sets import TestSet
from mmsong.bench.songs import seed_of
from mmsong.bench.tables import Measures, Scores
from mmsong.errors import MmsongError
from mmsong.files import write_file
from mmsong.formats.charset import decode
from mmsong.plans import Plan
from mmsong.song import Song

if TYPE_CHECKING:
    from mmsong.lyrics import LyricWriter
    from mmsong.melody import MelodyWriter

logger = logging.getLogger(__name__)

_NUMBERS = ".csv"
_CHATTY = ("mmsong.modeling.sampling", "mmsong.melody.writer")


@dataclass(frozen=True)
class Question:
    """`inputs` is all that a system is given, by the ending of the file that an export puts it in.

    `answer` takes our writer and gives a song or, if `numbers` says how many, a list of numbers.
    """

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

    @cached_property
    def melody(self) -> "MelodyWriter":
        """The melody head."""
        from mmsong.melody import MelodyWriter

        writer = MelodyWriter.from_pretrained(self.options.model, self.options.device)
        self._record("melody", self.options.model, writer.model)
        return writer

    @cached_property
    def lyrics(self) -> "LyricWriter":
        """The lyric head."""
        return self._lyric_writer(
            "lyrics", self.options.model if self.benchmark == "lyrics" else self.options.lyric_model
        )

    @cached_property
    def twin(self) -> "LyricWriter":
        """The lyric head's text-only twin."""
        return self._lyric_writer("twin", self.options.twin)

    @cached_property
    def paper(self) -> "LyricWriter":
        """A model of the MLG report's recipe."""
        return self._lyric_writer("paper", self.options.paper)

    @cached_property
    def paper_twin(self) -> "LyricWriter":
        """That model's text-only twin."""
        return self._lyric_writer("paper twin", self.options.paper_twin)

    def _lyric_writer(self, name: str, source: str | None) -> "LyricWriter":
        """A writer with its language model loaded: a missing one is the user's to mend, not a failed song."""
        from mmsong.lyrics import LyricWriter

        writer = LyricWriter.from_pretrained(source, self.options.device)
        model = writer.shelf.model(self.options.language)
        _ = model.lm
        self._record(name, source, model)
        return writer

    @property
    def generating(self) -> bool:
        """Whether our models give the answers."""
        return not (self.options.outputs or self.options.export)

    @property
    def songs_folder(self) -> Path:
        """Where the models' answers are saved."""
        return Path(self.options.out).expanduser() / "songs" / self.benchmark

    def seed(self, *parts: object) -> int:
        """A seed for one song, or for one use of it."""
        return seed_of(self.options.seed, *parts)

    def ask(self, head: str, test: TestSet, row: str, questions: Mapping[str, Question | None]) -> dict[str, Any]:
        """The answers by song, with None for a failure, as for a question of None: one that could not be put.

        It is empty in an export, and for a row that is not in the set, or that the folder of outputs lacks.
        """
        place = f"{test.name}/{row}"
        if row not in test.recipe.rows or not questions:
            return {}
        if self.options.export:
            self._export(Path(self.options.export).expanduser() / "inputs" / place, questions)
            return {}
        if self.options.outputs and not (Path(self.options.outputs).expanduser() / place).is_dir():
            self.notes.append(f"The outputs have no folder `{place}`, so that row is left out.")
            return {}
        writer = getattr(self, head) if self.generating else None
        logger.info("%s: %d to do", place, len(questions))
        self.asked += len(questions)
        answers: dict[str, Any] = dict.fromkeys(questions)
        for name, question in questions.items():
            if question is None:
                self.fail(f"{place}/{name}", "no input", "it has no input")
            elif writer is None:
                answers[name] = self._read(f"{place}/{name}", question)
            else:
                answers[name] = self._generate(f"{place}/{name}", question, writer)
        return answers

    def score(self, place: str, answers: Mapping[str, Any], measure: Callable[[str, Any], Measures]) -> Scores:
        """Each answer's measures, from its song's name and itself. One that cannot be measured has failed."""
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
        path.parent.mkdir(parents=True, exist_ok=True)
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

    def _read(self, name: str, question: Question) -> Any:
        endings = [_NUMBERS] if question.numbers else [".json", *formats.READERS]
        paths = (Path(f"{self.options.outputs}/{name}{ending}").expanduser() for ending in endings)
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

    def _export(self, folder: Path, questions: Mapping[str, Question | None]) -> None:
        for name, question in questions.items():
            for ending, item in (question.inputs if question else {}).items():
                path = folder / f"{name}{ending}"
                if isinstance(item, Song):
                    item.save(path, force=self.options.force)
                else:
                    text = item.to_yaml() if isinstance(item, Plan) else item
                    write_file(path, text.encode(), force=self.options.force)

    def _record(self, head: str, source: str | None, model: Any) -> None:
        from mmsong.modeling.adapters import fingerprint

        name = "shipped" if source is None else "a local folder" if Path(source).expanduser().is_dir() else source
        self.models[head] = {"name": name, "sha256": fingerprint(model), "device": str(model.device)}


def words_inputs(words: Song) -> dict[str, Song]:
    """A lyric as a text file, and as JSON, which fixes its syllables."""
    return {".txt": words, ".json": words}


def tune_inputs(tune: Song) -> dict[str, Song]:
    """A melody as MIDI, and as JSON, which fixes its lines and slots."""
    return {".mid": tune, ".json": tune}


@contextmanager
def hushed() -> Iterator[None]:
    """Without the notices that the writers give for every song."""
    levels = {name: logging.getLogger(name).level for name in _CHATTY}
    for name in levels:
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
