"""The `voice` benchmark: whether held-out lines are sung intelligibly, in tune and in time, and how fast."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count, cycle
from pathlib import Path

import numpy as np
from scipy import signal

from mmsong import audio, formats
from mmsong.audio.singing import octave_shift
from mmsong.audio.speaker import RATE, Speaker
from mmsong.bench import acoustics, songs
from mmsong.bench.options import Benchmark, Recipe
from mmsong.bench.sets import TestSet
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Cell, Measures, Row, Scores, Table, row
from mmsong.errors import MmsongError
from mmsong.formats.sound import encode
from mmsong.metrics.ratio import Ratio
from mmsong.song import Line, Song
from mmsong.song.transforms import shift_line

_LABELS = {"sung": "Sung", "spoken": "Ceiling: the same voice, speaking", "stretched": "Floor: speech, stretched"}
_ROWS = (*_LABELS, "files")
_SETS = {
    "pop": Recipe(("cocopops",), 45, 0, _ROWS, ("en",), quick=(2, 0)),
    "standards": Recipe(("openewld",), 35, 0, _ROWS, ("en",), quick=(2, 0)),
    "hymns": Recipe(("freehymns", "openhymnal"), 20, 0, _ROWS, ("en",), quick=(1, 0)),
}
BENCHMARK = Benchmark(_ROWS, _SETS)
_COLUMNS = {
    "errors": "Word error rate",
    "tuned": "Held notes within 30 cents",
    "timed": "Vowels within 40 ms: after a stop or fricative",
    "soft": "Vowels within 40 ms: after m, n, h or a rest",
}
_FEWEST_WORDS = 4
_LONGEST_LINE = 25  # Seconds, since Whisper hears 30 at a time.
_SONG_SECONDS = 180

Answers = tuple[dict[str, dict[str, Scores]], list[Table]]


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Render a random line of each song in each way and listen to it, and time a whole song."""
    try:
        from mmsong.audio import piper
        from mmsong.bench.recogniser import Recogniser
    except ImportError as error:
        raise MmsongError(f'this needs {error.name}. Run `pip install ".[voice,evaluate]"` in the clone.') from error
    speaker, recogniser = piper.load(), cache(Recogniser)
    scores: dict[str, dict[str, Scores]] = {}
    for test in sets:
        lines = {name: line for name, song in test.references.items() if (line := _line(song, systems.seed(name)))}
        scores[test.name] = {
            kind: {name: _listen(kind, line, speaker, recogniser) for name, line in lines.items()}
            for kind in test.recipe.rows
            if kind in _LABELS
        }
    whole = [song for test in sets if test.runs(["files"]) for song in test.references.values()]
    return scores, [_files(_three_minutes(whole[0]), systems)] if whole else []


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """Make a table of all the lines, with the sung ones by set beneath."""
    scores, tables = answers
    rows = []
    for kind, label in _LABELS.items():
        if pooled := {name: x for by_kind in scores.values() for name, x in by_kind.get(kind, {}).items()}:
            rows.append(row(label, "system" if kind == "sung" else "floor", pooled))
    rows += [row(f"Sung: {name}", "system", by_kind["sung"]) for name, by_kind in scores.items() if "sung" in by_kind]
    note = (
        f"One random line of {_FEWEST_WORDS} words or more from each song, as the corpus spells it, with no backing. "
        "openai/whisper-small hears each line by itself. The floor is the speech resampled to the line's length."
    )
    return [Table("lines", "Words, pitch and timing", note, _COLUMNS, rows), *tables]


def _line(song: Song, seed: int) -> Song | None:
    """Return a random line of a song, after a rest that leaves room for its first consonants."""
    lines = [songs.passage(song, x, x + 1) for x, line in enumerate(song.lines) if len(line.words) >= _FEWEST_WORDS]
    lines = [line for line in lines if line.seconds(line.end) <= _LONGEST_LINE]
    if not lines:
        return None
    line, rest = lines[seed % len(lines)], song.ticks_per_quarter
    tempos = [replace(tempo, onset=tempo.onset + rest * bool(tempo.onset)) for tempo in line.tempos]
    return replace(line, lines=[shift_line(line.lines[0], ticks=rest)], tempos=tempos)


def _listen(kind: str, line: Song, speaker: Speaker, recogniser: Callable) -> Measures:
    if kind == "sung":
        samples = audio.render(line, voice="sung", backing="none").samples.astype(np.float32)
        samples /= 2**15
    else:
        phrase = speaker.pronounce(line.lines[0])
        samples = speaker.speak(phrase, [0] * len(phrase)).samples
    if kind == "stretched":
        start, end = (round(RATE * line.seconds(tick)) for tick in (line.notes[0].onset, line.end))
        samples = np.pad(signal.resample(samples, end - start), (start, RATE))
    measures = {}
    if kind != "stretched":
        measures["errors"] = recogniser().word_errors(line.text, recogniser().transcribe(samples, RATE))
    if kind != "spoken":
        cents = acoustics.cents_off(line, samples, RATE, octave_shift(line, speaker))
        measures["tuned"] = Ratio.of(abs(off) <= 30 for off in cents)
        for key in ("timed", "soft"):
            delays = acoustics.vowel_delays(line, samples, RATE, soft=key == "soft")
            measures[key] = Ratio.of(abs(delay) <= 0.04 for delay in delays)
    return measures


def _three_minutes(song: Song) -> Song:
    """Return a song's lines, over and over at its first tempo and metre, for three minutes."""
    song = songs.passage(song, 0, len(song.lines))
    period = sum(bar.duration for bar in song.bars())
    long = replace(song, lines=list[Line](), meters=song.meters[:1], keys=song.keys[:1], tempos=song.tempos[:1])
    for number, line in zip(count(), cycle(song.lines), strict=False):
        long.lines.append(shift_line(line, ticks=period * (number // len(song.lines))))
        if long.seconds(long.lines[-1].notes[-1].end) >= _SONG_SECONDS:
            break
    return long


def _files(song: Song, systems: Systems) -> Table:
    """Write a song in each format, with a band, and have ffmpeg decode the file."""
    from mmsong.audio import piper

    piper.load.cache_clear()
    start = time.process_time()
    sound = audio.render(song, backing="band")
    rendering, length = time.process_time() - start, song.seconds(song.end)
    rows = []
    for extension in (*formats.AUDIO, ".ass", ".lrc"):
        start, sounds = time.process_time(), extension in formats.AUDIO
        dialect = "enhanced" if extension == ".lrc" else None
        data = encode(sound, extension) if sounds else formats.render(song, f"song{extension}", dialect=dialect)
        spent = time.process_time() - start + rendering * sounds
        cells = {"seconds": Cell(spent), "share": Cell(spent / length)}
        if shutil.which("ffmpeg"):
            cells["opens"] = Cell(float(_decodes(data, extension)))
        else:
            systems.notes.append("ffmpeg is not installed, so the files were not opened.")
        rows.append(Row(extension, "system", cells))
    note = (
        f"A song of {length:.0f} seconds and {len(song.syllables)} syllables, harmonised and sung over a band. The "
        "time is the CPU time of all threads, and includes loading the voice."
    )
    columns = {"seconds": "CPU seconds", "share": "Share of its length", "opens": "ffmpeg decodes it"}
    return Table("files", "Writing a three-minute song", note, columns, rows)


def _decodes(data: bytes, extension: str) -> bool:
    """Say whether ffmpeg turns a whole file into samples or subtitles without complaint."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / f"song{extension}").write_bytes(data)
        command = ["ffmpeg", "-v", "error", "-i", str(path), "-f", "u8" if extension in formats.AUDIO else "srt", "-"]
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    return bool(result.stdout) and not (result.returncode or result.stderr)
