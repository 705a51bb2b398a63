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

import numpy as np
from scipy import linalg

from mmsong.errors import MmsongError
from mmsong.files import check_writable, expanded, write_file
from mmsong.generation import Source, adapter, pick_seed
from mmsong.lyrics import stock
from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.inputs import Passage, Phrase, context_starts
from mmsong.lyrics.network import LyricNetwork
from mmsong.lyrics.ranker import FIGURES, RANKER_FILE, Ranker, features
from mmsong.lyrics.tokenizer import plain
from mmsong.lyrics.writer import LyricWriter
from mmsong.song import Song

FOLDS = 5
_PENALTIES = (3e3, 1.5e4, 7e4)
_FIGURE_GAIN = 10.0
"""Scaling up the figures of likelihood spares them most of the ridge penalty."""
BETWEEN_LINES = 0.5
"""How much differences between the sets of candidates count in the fit, against those within a set."""


@dataclass(frozen=True)
class Choice:
    """The marked candidates for one line. `context` has each line before it, with the section that it opens, if any."""

    topic: str
    context: list[tuple[str, str | None]]
    section: str | None
    marks: dict[str, int]

    def passage(self, model: LyricNetwork) -> Passage:
        """Return what a model reads before the candidates, with no music. It ends with an empty line."""
        config, tokenizer, texts = model.config, model.tokenizer, [*self.context, ("", self.section)]
        lines = [tokenizer.line(text, config.headings.get(section or "", "")) for text, section in texts]
        counts = [max(1, x.sung[-1]) for x in (*lines[:-1], tokenizer.line(next(iter(self.marks))))]
        start, prompt = context_starts(counts, config.context)[-1], tokenizer.ids(config.prompt(None, self.topic))
        return Passage(prompt, lines[start:], [Phrase.silent(count) for count in counts[start:]])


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
        rows = expanded(path).read_text("utf-8-sig").splitlines()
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
    choices = [choice for choice in choices if len(choice.marks) > 1]
    if len({choice.topic for choice in choices}) < FOLDS:
        raise MmsongError(f"{path}: marks on at least {FOLDS} topics are needed. Put 0, 1 or 2 in place of each ?.")
    return choices


def fit_ranker(marked: Source, folder: Source, device: str | None = None, *, force: bool = False) -> dict[str, float]:
    """Fit a ranker to a marked sheet, and save it in the folder of a model or an adapter.

    Return how its first picks fare on topics that were held out, beside likelihood's and a blind pick.
    """
    folder, choices = expanded(folder), read_sheet(marked)
    if not folder.is_dir():
        raise MmsongError(f"{folder}: there is no such folder. Give the `model` folder of a training run.")
    check_writable(folder / RANKER_FILE, force=force)
    listing = folder / adapter.FILE
    source, adapted = (None, folder) if listing.exists() else (folder, None)
    writer = LyricWriter.from_pretrained(source, device, adapter=adapted)
    weights, bias, report = regress(list(describe(writer, choices)), choices)
    ranker = Ranker(writer.languages[0], weights, bias, stock_phrases(choices))
    write_file(folder / RANKER_FILE, ranker.to_bytes(), force=True)
    if listing.exists():
        stored = json.loads(listing.read_bytes())
        stored["assets"] = sorted({*stored["assets"], RANKER_FILE})
        write_file(listing, json.dumps(stored, indent=2).encode() + b"\n", force=True)
    return report


def describe(writer: LyricWriter, choices: Sequence[Choice], language: str | None = None) -> Iterator[np.ndarray]:
    """Yield the ranker's features for each set of candidates, read just as they are when the model writes."""
    reader = TreeKVCache(writer.backend_for(language))
    for choice in choices:
        rows = [[*line.ids[1:], line.ids[0]] for line in map(reader.model.tokenizer.line, choice.marks)]
        yield features(reader.read_plainly(choice.passage(reader.model), rows)).numpy()


def stock_phrases(choices: Sequence[Choice]) -> dict[str, float]:
    """Return the stock phrases among a sheet's candidates, as `stock.find` gives them."""
    return stock.find((choice.topic, line) for choice in choices for line in choice.marks)


def first_picks(choices: Sequence[Choice], predicted: np.ndarray, likelihoods: np.ndarray) -> dict[str, float]:
    """Return how often a line's first pick is keepable and good: by each kind of score, by the marks, and blindly."""
    marks = np.array([mark for choice in choices for mark in choice.marks.values()])
    sets = np.split(np.arange(len(marks)), np.cumsum([len(choice.marks) for choice in choices[:-1]], dtype=int))
    scores = {"ranker": predicted, "likelihood": likelihoods, "best": marks}
    picks = {name: marks[[rows[x[rows].argmax()] for rows in sets]] for name, x in scores.items()} | {"any": marks}
    return {"candidates": len(marks), "lines": len(choices)} | {
        f"{name}_{kind}": round(float(np.mean(picked >= least)), 3)
        for name, picked in picks.items()
        for least, kind in enumerate(("keepable", "good"), 1)
    }


def regress(described: Sequence[np.ndarray], choices: Sequence[Choice]) -> tuple[np.ndarray, float, dict[str, float]]:
    """Return the weights, the bias and the report of a ridge regression. Cross-validation picks its penalty."""
    x, y = (
        np.vstack(described).astype(float),
        np.array([mark for each in choices for mark in each.marks.values()], float),
    )
    sets = np.repeat(np.arange(len(choices)), [len(rows) for rows in described])
    folds = (np.unique([choice.topic for choice in choices], return_inverse=True)[1] % FOLDS)[sets]
    centre, scale = x.mean(0), x.std(0) + 1e-6
    scale[:FIGURES] /= _FIGURE_GAIN
    x = (x - centre) / scale
    table = np.column_stack([x, y - y.mean()]).astype(np.float32)
    table -= (1 - BETWEEN_LINES) * np.array([table[sets == number].mean(0) for number in range(len(choices))])[sets]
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
    report = first_picks(choices, held_out[penalty], x[:, 0]) | {"penalty": penalty}
    weights = solve(total, penalty) / scale
    return weights, float(y.mean() - centre @ weights), report
