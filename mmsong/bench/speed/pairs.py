"""The pairs of the speed benchmark. Each function times our way and the plain way of one kind of work."""

import tempfile
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from mmsong import formats, languages
from mmsong.bench.speed import baselines, inputs
from mmsong.bench.speed.studio import Studio
from mmsong.bench.speed.timing import bandwidth, busy_neighbour, in_turn, process, seconds
from mmsong.bench.systems import Systems
from mmsong.formats import text
from mmsong.lyrics.base_lm import fetch
from mmsong.melody import MelodyModel, MelodyWriter
from mmsong.melody.inputs import examples
from mmsong.modeling.folder import quiet
from mmsong.song import Song
from mmsong.song.serial import to_dict
from mmsong.tokenizers import octuple


@dataclass(frozen=True)
class Size:
    """The lines of each input, the number of takes, the tokens that training pads to, and the rounds of timing.

    `song` has about 1,000 tokens and `lyric` is a usual one. `short` is a tenth of the long lyric. Every call is timed
    on a `small` and a `large` song.
    """

    song: int
    lyric: int
    short: int
    small: int
    large: int
    takes: int
    padded: int
    rounds: int


SIZES = {"quick": Size(6, 4, 4, 4, 8, 4, 512, 1), "full": Size(26, 16, 20, 4, 32, 16, 2048, 3)}
_MOST_MEMORY = 2e9
_MMSONG = ("-m", "mmsong")


@dataclass(frozen=True)
class Pair:
    """Two figures in seconds or bytes, shown in `unit`. `limit` is the seconds that our work must spend reading memory.

    `aim` is how many times faster ours should be; with `cost`, how many times the baseline it may be.
    """

    work: str
    baseline: str
    ours: float
    against: float
    aim: float | None
    unit: str = "s"
    cost: bool = False
    limit: float = 0
    note: str = ""


def song(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time a whole song at the paper's size, against reading the prefix anew for every token."""
    writer, words, rate = _paper_writer(systems), inputs.verse(size.song), bandwidth()
    for decoding, aim in (("paper", 60), ("default", 30)):
        time, [written] = _timed_songs(partial(writer.takes, words, 1, seed=systems.options.seed, decoding=decoding))
        tokens = len(writer.model.tokenizer.encode(written))
        work = f"a song of {tokens:,} tokens, {decoding} decoding"
        pair = Pair(work, "one sample with no cache", time, baselines.uncached(writer.model, tokens), aim)
        if decoding == "paper":
            note = f"Memory is read at {rate / 1e9:.1f} GB/s."
            pair = replace(pair, limit=_traffic(writer.model, tokens) / rate, note=note)
        yield pair


def takes(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time takes written side by side, against the same takes one after another."""
    words, seed = inputs.lyric(size.lyric), systems.options.seed
    systems.melody.write(words, seed=seed)
    cases = (("shipped", systems.melody, "default"), ("paper-size", _paper_writer(systems), "paper"))
    for name, writer, decoding in cases:
        write = partial(writer.takes, words, decoding=decoding)
        together, songs = _timed_songs(partial(write, size.takes, seed=seed))
        apart = [_timed_songs(partial(write, 1, seed=seed + take)) for take in range(size.takes)]
        same = sum(alone == [take] for (_, alone), take in zip(apart, songs, strict=True))
        note = f"With the {name} model, {same} of {size.takes} takes are what their seeds give alone."
        work = f"{size.takes} takes of {size.lyric} lines at once, {name} model, {decoding} decoding"
        yield Pair(work, "one after another", together, sum(time for time, _ in apart), 4, note=note)


def commands(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time whole processes, against importing transformers."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs.sung(inputs.lyric(size.lyric), tracks=4).save(band := folder / "band.mid")
        (melody, melody_line), (words, words_line) = _writing_commands(size, folder).items()
        cases: dict[str, tuple[list[object], float]] = {
            melody: (melody_line, 0.8),
            words: (words_line, 3),
            "`mmsong convert`, MIDI to MusicXML": ([*_MMSONG, "convert", band, folder / "a.xml", "--force"], 0.25),
            "`mmsong --help`": ([*_MMSONG, "--help"], 0.1),
        }
        lines: list[list[object]] = [
            ["-c", "from transformers import PreTrainedModel"],
            *(line for line, _ in cases.values()),
        ]
        process(*words_line)  # The first run on a machine also quantises the language model.
        runs = list(zip(*([process(*line) for line in lines] for _ in range(size.rounds)), strict=True))
    against, *times = (median(run.seconds for run in each) for each in runs)
    for (work, (_, aim)), time in zip(cases.items(), times, strict=True):
        yield Pair(work, "importing `PreTrainedModel`", time, against, aim, cost=True)
    yield Pair(f"memory for {words}", "2 GB", max(run.peak for run in runs[2]), _MOST_MEMORY, 1, "MB", cost=True)


def rewrite(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time a line's new tune or new words in the studio, against writing them for the whole song."""
    studio, words = Studio(systems), to_dict(text.parse(inputs.lyric(size.lyric)))
    write = partial(studio.write, seed=systems.options.seed)
    tune = write("melody", words)
    write("words", tune, 1)
    lines = range(1, size.lyric + 1)
    for name, kind, whole, rounds in (("tune", "melody", words, size.rounds), ("words", "words", tune, 1)):
        calls = [partial(write, kind, whole), *(partial(write, kind, tune, line) for line in lines)]
        against, *times = in_turn(rounds, *(partial(seconds, call) for call in calls))
        yield Pair(f"a line's {name}", f"all {size.lyric} lines", fmean(times), against, 1 / 6, cost=True)


def busy(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time writing beside one busy process, against the same on the idle machine."""
    words, seed, paper = inputs.lyric(size.lyric), systems.options.seed, _paper_writer(systems)
    write = partial(Studio(systems).write, seed=seed)
    tune = write("melody", to_dict(text.parse(words)))
    write("words", tune, 1)
    with tempfile.TemporaryDirectory() as folder:
        work: dict[str, Callable[[], object]] = {
            f"{size.lyric} lines, paper-size model": partial(paper.write, words, seed=seed, decoding="paper"),
            f"{size.takes} takes": partial(systems.melody.takes, words, size.takes, seed=seed),
            **{name: partial(process, *line) for name, line in _writing_commands(size, Path(folder)).items()},
            "a melody in the studio": partial(write, "melody", tune),
            "a line's words in the studio": partial(write, "words", tune, 2),
        }
        for name, call in work.items():
            idle = seconds(call)
            with busy_neighbour():
                time = seconds(call)
            yield Pair(name, "the idle machine", time, idle, 2, cost=True)


def length(systems: Systems, size: Size) -> Iterator[Pair]:
    """Measure what ten times the lines cost: in time for the writing, and in peak memory for the whole command."""
    texts, write = [inputs.verse(size.short * times) for times in (10, 1)], systems.melody.write
    write(texts[1], seed=0)
    times = in_turn(1, *(partial(seconds, partial(write, x, seed=systems.options.seed)) for x in texts))
    with tempfile.TemporaryDirectory() as folder:
        peaks = [process(*_melody_command(words, Path(folder))).peak for words in texts]
    work, baseline = f"a lyric of {10 * size.short} lines", f"one of {size.short}"
    yield Pair(f"time for {work}", baseline, times[0], times[1], 12, cost=True)
    yield Pair(f"memory for {work}", baseline, peaks[0], peaks[1], 1.5, "MB", cost=True)


def lyrics(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time lyrics with a topic and a rhyme scheme, against plain sampling from the language model as published."""
    writer, tune = systems.lyrics, inputs.sung(inputs.verse(4))
    write = partial(writer.write, tune, language="en", about="the sea", rhyme="ABAB", seed=systems.options.seed)
    with quiet():
        plain = AutoModelForCausalLM.from_pretrained(
            fetch(str(writer.model.config.language_model)), dtype=torch.float32
        )

    def ours() -> float:
        before = writer.decoded
        return seconds(write) / (writer.decoded - before)

    write()
    count = writer.model.config.preset("default").candidates
    baselines.generate(plain, count, 2)
    time, against = in_turn(size.rounds, ours, partial(baselines.generate, plain, count, 12))
    yield Pair(f"a token of {count} candidates", "transformers' `generate`", time, against, 1, "ms")


def training(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time a step of the whole model on packed windows, against a step of a bare decoder on padded songs."""
    tune, shipped = inputs.sung(inputs.verse(size.song + size.song // 8)), systems.melody.model
    cases = (("shipped", deepcopy(shipped), 3, size.rounds), ("paper-size", inputs.paper_model(shipped.config), 1, 1))
    for name, model, songs, rounds in cases:
        batch = model.collate(examples(tune, model.config, model.vocabulary()) * songs)
        plain, ids = baselines.Padded(model), batch["input_ids"].view(songs, -1)
        timers = (
            baselines.stepper(model, partial(lambda model, batch: model(**batch).loss, model, batch)),
            baselines.stepper(plain, partial(plain, ids, size.padded)),
        )
        in_turn(1, *timers)
        time, against = (total / ids.numel() for total in in_turn(rounds, *timers))
        work = f"training on songs of {ids.shape[1]:,} tokens, a token, {name} model"
        yield Pair(work, f"torch's layers padded to {size.padded:,}", time, against, 2, "ms")


def octuple_ids(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time the encoding of notes as ids. Each side has read the same MIDI file into its own objects first."""
    try:
        import miditok
        import symusic
    except ImportError:
        systems.notes.append('Octuple is left out. Install MidiTok with `pip install ".[speed]"` in a clone.')
        return
    with tempfile.TemporaryDirectory() as folder:
        inputs.sung(inputs.verse(size.song), tracks=6).save(path := Path(folder, "band.mid"))
        ours = formats.read(path)
        score: Any = symusic.Score(path)
    theirs = miditok.Octuple(miditok.TokenizerConfig(use_programs=True, use_tempos=True, use_time_signatures=True))
    calls = (lambda: list(octuple.windows(octuple.encode(ours).values)), lambda: theirs.encode(score))
    time, against = in_turn(5 * size.rounds, *(partial(seconds, call) for call in calls))
    yield Pair(f"Octuple ids of {score.note_num():,} notes", "MidiTok", time, against, 10, "ms")


def _paper_writer(systems: Systems) -> MelodyWriter:
    """Make a paper-size writer, and warm it up: its int8 weights and the dictionaries are loaded."""
    languages.analyse(text.parse(inputs.verse(20)))
    writer = MelodyWriter(inputs.paper_model(systems.melody.model.config))
    writer.write(inputs.verse(1), seed=0, decoding="paper")
    return writer


def _timed_songs(write: Callable[[], list[Song]]) -> tuple[float, list[Song]]:
    songs: list[Song] = []
    return seconds(lambda: songs.extend(write())), songs


def _traffic(model: MelodyModel, tokens: int) -> float:
    """Count the bytes that decoding must read: for each token, the int8 weights and the fp16 KV cache so far."""
    weights = sum(x.numel() for part in (model.decoder, model.head) for x in part.parameters())
    return tokens * (weights + tokens / 2 * model.config.num_hidden_layers * 2 * model.config.hidden_size * 2)


def _writing_commands(size: Size, folder: Path) -> dict[str, list[object]]:
    """Return the arguments that write a usual lyric's melody, and words for a tune half as long."""
    inputs.sung(inputs.verse(size.lyric // 2)).save(tune := folder / "tune.mid")
    return {
        f"`mmsong melody`, {size.lyric} lines, with chords": _melody_command(inputs.lyric(size.lyric), folder),
        f"`mmsong lyrics`, {size.lyric // 2} lines": _command("lyrics", tune, "--about", "the sea"),
    }


def _melody_command(words: str, folder: Path) -> list[object]:
    (path := folder / "words.txt").write_text(words, "utf-8")
    return _command("melody", path)


def _command(name: str, source: Path, *options: str) -> list[object]:
    out = source.with_name("song.mid")
    return [*_MMSONG, name, source, *options, "-o", out, "--force", "--seed", 0, "--device", "cpu"]
