"""The pairs of the speed benchmark. Each function times our way and the plain way of one kind of work."""

import tempfile
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from mmsong import formats, languages
from mmsong.bench.speed import baselines, inputs
from mmsong.bench.speed.timing import in_turn, process, seconds
from mmsong.bench.systems import Systems
from mmsong.formats import text
from mmsong.lyrics.base_lm import fetch
from mmsong.lyrics.config import LyricDecoding
from mmsong.melody import MelodyModel, MelodyWriter
from mmsong.melody.inputs import examples
from mmsong.modeling.folder import quiet
from mmsong.song import Song
from mmsong.tokenizers import octuple


@dataclass(frozen=True)
class Size:
    """The lines of a whole song, of a usual lyric and of a short one; the takes; the padding; the rounds of timing."""

    song: int
    lyric: int
    short: int
    takes: int
    padded: int
    rounds: int


SIZES = {"quick": Size(6, 4, 4, 4, 512, 1), "full": Size(26, 16, 20, 16, 2048, 3)}


@dataclass(frozen=True)
class Pair:
    """Two figures in seconds or bytes, shown in `unit`. `traffic` is the bytes that our work must read, if known.

    `aim` is how many times faster ours should be; with `cost`, how many times the baseline it may be.
    """

    work: str
    baseline: str
    ours: float
    against: float
    aim: float | None
    unit: str = "s"
    cost: bool = False
    traffic: float = 0


def song(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time a whole song at the paper's size, against reading the prefix anew for every token."""
    writer, words = _paper_writer(systems), inputs.verse(size.song)
    for decoding, aim in (("paper", 40), ("default", None)):
        time, [written] = _timed_songs(partial(writer.takes, words, 1, seed=systems.options.seed, decoding=decoding))
        tokens = len(writer.model.tokenizer.encode(written))
        work = f"a song of {tokens:,} tokens, paper-size model, {decoding} decoding"
        traffic = _traffic(writer.model, [written]) * (decoding == "paper")
        yield Pair(
            work, "one sample with no cache", time, baselines.uncached(writer.model, tokens), aim, traffic=traffic
        )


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
        systems.notes.append(f"With the {name} model, {same} of {size.takes} takes are what their seeds give alone.")
        work = f"{size.takes} takes of {size.lyric} lines at once, {name} model, {decoding} decoding"
        traffic = _traffic(writer.model, songs) * (decoding == "paper")
        yield Pair(work, "one after another", together, sum(time for time, _ in apart), 4, traffic=traffic)


def length(systems: Systems, size: Size) -> Iterator[Pair]:
    """Measure what ten times the lines cost: in time for the writing, and in peak memory for the whole command."""
    texts, write = [inputs.verse(size.short * times) for times in (10, 1)], systems.melody.write
    write(texts[1], seed=0)
    times = in_turn(size.rounds, *(partial(seconds, partial(write, x, seed=systems.options.seed)) for x in texts))
    with tempfile.TemporaryDirectory() as folder:
        peaks = [process(*_melody_command(words, Path(folder)))[1] for words in texts]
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
    count = LyricDecoding().candidates
    baselines.generate(plain, count, 2)
    time, against = in_turn(size.rounds, ours, partial(baselines.generate, plain, count, 12))
    work, traffic = f"lyrics, a token of {count} candidates", plain.num_parameters() / count
    yield Pair(work, "transformers' `generate`", time, against, 1, "ms", traffic=traffic)


def commands(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time whole processes, against importing transformers."""
    with tempfile.TemporaryDirectory() as name:
        folder, words = Path(name), inputs.lyric(size.lyric)
        inputs.sung(words, tracks=4).save(band := folder / "band.mid")
        cases = {
            f"`mmsong melody`, {size.lyric} lines": (_melody_command(words, folder), 2),
            "`mmsong convert`, MIDI to MusicXML": (
                ["-m", "mmsong", "convert", band, folder / "a.xml", "--force"],
                0.25,
            ),
            "`mmsong --help`": (["-m", "mmsong", "--help"], 0.1),
        }
        lines = [["-c", "from transformers import PreTrainedModel"], *(line for line, _ in cases.values())]
        against, *times = in_turn(size.rounds, *(partial(lambda line: process(*line)[0], line) for line in lines))
    for (work, (_, aim)), time in zip(cases.items(), times, strict=True):
        yield Pair(work, "importing `PreTrainedModel`", time, against, aim, cost=True)


def training(systems: Systems, size: Size) -> Iterator[Pair]:
    """Time a step of the whole model on packed windows, against a step of a bare decoder on padded songs."""
    tune, shipped = inputs.sung(inputs.verse(size.song + size.song // 8)), systems.melody.model
    cases = (("shipped", deepcopy(shipped), 3), ("paper-size", inputs.paper_model(shipped.config), 1))
    for name, model, songs in cases:
        batch = model.collate(examples(tune, model.config, model.vocabulary()) * songs)
        plain, ids = baselines.Padded(model), batch["input_ids"].view(songs, -1)
        timers = (
            baselines.stepper(model, partial(lambda model, batch: model(**batch).loss, model, batch)),
            baselines.stepper(plain, partial(plain, ids, size.padded)),
        )
        in_turn(1, *timers)
        time, against = (total / ids.numel() for total in in_turn(size.rounds, *timers))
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


def _traffic(model: MelodyModel, songs: list[Song]) -> float:
    """Count the bytes that decoding must read: the int8 weights at each step, and each token's fp32 KV cache."""
    config, counts = model.config, [len(model.tokenizer.encode(song)) for song in songs]
    weights = sum(x.numel() for part in (model.decoder, model.head) for x in part.parameters())
    return (
        weights * max(counts) + sum(n * n / 2 for n in counts) * config.num_hidden_layers * 2 * config.hidden_size * 4
    )


def _melody_command(words: str, folder: Path) -> list[object]:
    (path := folder / "words.txt").write_text(words, "utf-8")
    return ["-m", "mmsong", "melody", path, "-o", folder / "song.mid", "--force", "--seed", 0, "--device", "cpu"]
