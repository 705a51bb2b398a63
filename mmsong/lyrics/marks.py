"""Sheets of candidate lines for a reader to mark, and fitting a model's ranker to the marks.

about: leaving home             starts a song, with its topic
[verse]                         starts a section
? I packed my bags at dawn      a candidate for the next line; the reader puts 0, 1 or 2 in place of the ?
> I left the porch light on     the line that the song went on with
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import linalg

from mmsong.errors import MmsongError
from mmsong.files import check_writable, write_file
from mmsong.generation import Source, adapter, pick_seed
from mmsong.lyrics import stock
from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.inputs import Passage, Phrase, context_starts
from mmsong.lyrics.ranker import RANKER_FILE, Ranker, features
from mmsong.lyrics.tokenizer import plain
from mmsong.lyrics.writer import LyricWriter
from mmsong.song import Song

FOLDS = 5
_PENALTIES = (3e3, 1.5e4, 7e4)
_FIGURES, _FIGURE_GAIN = 8, 10.0
"""The first features are figures of likelihood. Scaling them up spares them most of the ridge penalty."""
_BETWEEN_LINES = 0.5
"""How much differences between the sets of candidates count in the fit, against those within a set."""


@dataclass(frozen=True)
class Choice:
    """The marked candidates for one line. `context` has each line before it, with the section that it opens, if any."""

    topic: str
    context: list[tuple[str, str | None]]
    section: str | None
    marks: dict[str, int]


def sheet(
    writer: LyricWriter, songs: Sequence[Song], topics: Sequence[str], language: str | None, seed: int | None
) -> str:
    """Write a lyric on each topic, for the tunes in turn, and list the candidates that the writer weighed."""
    rows, seed = [], pick_seed(seed)
    for number, topic in enumerate(topics):
        heard: dict[int, list[str]] = {}
        tune = songs[number % len(songs)]
        song = writer.write(tune, language=language, about=topic, seed=seed + number, candidates=heard.__setitem__)
        opens = {id(section[0]) for section in song.sections}
        rows.append(f"\nabout: {topic}")
        for index, line in enumerate(song.lines):
            rows += [f"[{line.section or 'verse'}]"] * (id(line) in opens)
            rows += [*(f"? {text}" for text in sorted(heard.get(index, ()))), f"> {line.text}"]
    return "\n".join(rows).lstrip() + "\n"


def read_sheet(path: Source) -> list[Choice]:
    """Read the sets of candidates in which at least two are marked. A row that starts with # is a comment."""
    try:
        rows = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise MmsongError(f"{path}: the sheet cannot be read. Give a UTF-8 text file.") from error
    choices = [Choice("", [], None, {})]
    for number, row in enumerate(map(str.strip, rows), 1):
        last = choices[-1]
        if row.startswith("about:"):
            choices.append(Choice(row.removeprefix("about:").strip(), [], None, {}))
        elif match := re.fullmatch(r"\[(.+)\]", row):
            choices[-1] = replace(last, section=match[1].lower())
        elif row.startswith(">"):
            choices.append(Choice(last.topic, [*last.context, (row[1:], last.section)], None, {}))
        elif re.match(r"[012]\s", row) and plain(row[1:]):
            last.marks[row[1:].strip()] = int(row[0])
        elif row and row[0] not in "?#":
            raise MmsongError(f"{path}, row {number}: {row[:40]!r} has no mark. Start it with 0, 1, 2 or ?.")
    return [choice for choice in choices if len(choice.marks) > 1]


def fit_ranker(marked: Source, folder: Source, device: str | None = None, *, force: bool = False) -> dict[str, float]:
    """Fit a ranker to a marked sheet, and save it in the folder of a model or an adapter.

    Return how its first picks fare on topics that were held out, beside likelihood's and a blind pick.
    """
    folder, choices = Path(folder).expanduser(), read_sheet(marked)
    if len({choice.topic for choice in choices}) < FOLDS:
        raise MmsongError(f"{marked}: marks on at least {FOLDS} topics are needed. Put 0, 1 or 2 in place of each ?.")
    if not folder.is_dir():
        raise MmsongError(f"{folder}: there is no such folder. Give the `model` folder of a training run.")
    check_writable(folder / RANKER_FILE, force=force)
    listing = folder / adapter.FILE
    source, adapted = (None, folder) if listing.exists() else (folder, None)
    writer = LyricWriter.from_pretrained(source, device, adapter=adapted)
    weights, bias, report = regress(list(describe(writer, choices)), choices)
    phrases = stock.find((choice.topic, line) for choice in choices for line in choice.marks)
    write_file(folder / RANKER_FILE, Ranker(writer.languages[0], weights, bias, phrases).to_bytes(), force=True)
    if listing.exists():
        stored = json.loads(listing.read_bytes())
        stored["assets"] = sorted({*stored["assets"], RANKER_FILE})
        write_file(listing, json.dumps(stored, indent=2).encode() + b"\n", force=True)
    return report


def describe(writer: LyricWriter, choices: Sequence[Choice], language: str | None = None) -> Iterator[np.ndarray]:
    """Yield the ranker's features for each set of candidates, read just as they are when the model writes."""
    reader = TreeKVCache(writer.backend_for(language))
    config, tokenizer = reader.model.config, reader.model.tokenizer
    for choice in choices:
        rows = [tokenizer.line(text) for text in choice.marks]
        texts = [*choice.context, ("", choice.section)]
        lines = [tokenizer.line(text, config.headings.get(section or "", "")) for text, section in texts]
        lines = lines[context_starts([x.sung[-1] for x in (*lines[:-1], rows[0])], config.context)[-1] :]
        prompt = tokenizer.ids(config.prompt(None, choice.topic))
        passage = Passage(prompt, lines, [Phrase.silent(1)] * len(lines))
        readings = reader.read_plainly(passage, [[*row.ids[1:], row.ids[0]] for row in rows])
        yield np.stack([features(reading) for reading in readings])


def regress(described: Sequence[np.ndarray], choices: Sequence[Choice]) -> tuple[np.ndarray, float, dict[str, float]]:
    """Return the weights, the bias and the report of a ridge regression. Cross-validation picks its penalty."""
    x, y = (
        np.vstack(described).astype(float),
        np.array([mark for each in choices for mark in each.marks.values()], float),
    )
    sets = np.repeat(np.arange(len(choices)), [len(rows) for rows in described])
    folds = (np.unique([choice.topic for choice in choices], return_inverse=True)[1] % FOLDS)[sets]
    centre, scale = x.mean(0), x.std(0) + 1e-6
    scale[:_FIGURES] /= _FIGURE_GAIN
    x = (x - centre) / scale
    table = np.column_stack([x, y - y.mean()]).astype(np.float32)
    table -= (1 - _BETWEEN_LINES) * np.array([table[sets == number].mean(0) for number in range(len(choices))])[sets]
    products = [table[folds == fold].T @ table[folds == fold] for fold in range(FOLDS)]
    total = np.sum(products, axis=0)

    def solve(product: np.ndarray, penalty: float) -> np.ndarray:
        return linalg.solve(
            product[:-1, :-1] + penalty * np.eye(x.shape[1], dtype=np.float32), product[:-1, -1], assume_a="pos"
        )

    held_out = {}
    for penalty in _PENALTIES:
        by_fold = np.array([solve(total - product, penalty) for product in products])
        held_out[penalty] = (x @ by_fold.T)[range(len(x)), folds]
    penalty = min(held_out, key=lambda key: np.square(held_out[key] + y.mean() - y).mean())
    report = {"candidates": len(y), "lines": len(choices), "penalty": penalty}
    for name, scores in (("ranker", held_out[penalty]), ("likelihood", x[:, 0]), ("best", y)):
        picks = np.array([y[sets == number][scores[sets == number].argmax()] for number in range(len(choices))])
        report |= {f"{name}_keepable": (picks > 0).mean(), f"{name}_good": (picks > 1).mean()}
    report |= {"any_keepable": (y > 0).mean(), "any_good": (y > 1).mean()}
    weights = solve(total, penalty) / scale
    return weights, float(y.mean() - centre @ weights), {key: round(float(value), 3) for key, value in report.items()}
