"""What ten times a song costs in each format: `python benchmarks/scaling.py`."""

import time
import tracemalloc
from importlib import import_module
from pathlib import Path

import mmsong
from mmsong import formats
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions

LYRIC = Path(__file__).parents[1] / "examples" / "river.txt"


def song_of(copies: int) -> mmsong.Song:
    """The example lyric so many times over, on a plain tune."""
    song, tick = mmsong.read(LYRIC), 0
    song.lines = [line for _ in range(copies) for line in song.copy().lines]
    for line in song.lines:
        for index, syllable in enumerate(line.syllables):
            syllable.notes = [mmsong.Note(tick + 240 * index, 240, (60, 62, 64, 67, 69)[index % 5])]
        tick += 3840
    song.meters = [mmsong.Meter()]
    return song


def cost(song: mmsong.Song, path: Path) -> tuple[float, int]:
    """The least CPU seconds of three tries to write a song and read it back, and Python's peak bytes for it."""

    def once() -> float:
        start = time.process_time()
        data = formats.render(song, path, voice="tone" if path.suffix == ".wav" else None)
        if path.suffix in formats.READERS:  # From bytes: `read` reserves room for the largest file, and hides the rest.
            complete(import_module(formats.module_name(path, formats.READERS)).read(data, ReadOptions()))
        return time.process_time() - start

    seconds = min(once() for _ in range(3))
    tracemalloc.start()
    once()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def main() -> None:
    """Print a row a format."""
    usual, long = song_of(2), song_of(20)
    print(f"{len(long.notes)} notes against {len(usual.notes)}: CPU time, memory")
    for suffix in (".json", ".mid", ".kar", ".musicxml", ".ustx", ".lrc", ".txt", ".svg", ".wav"):
        small, large = (cost(song, Path(f"song{suffix}")) for song in (usual, long))
        print(f"{suffix:<10}{large[0] / small[0]:6.1f}{large[1] / small[1]:6.1f}")


if __name__ == "__main__":
    main()
