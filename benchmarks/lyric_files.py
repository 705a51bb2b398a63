"""How well lyric files are read: encodings of short lyrics, and sung lines that are mistaken for something else.

python benchmarks/lyric_files.py SONGBOOK [ULTRASTAR]

SONGBOOK has a folder of lyrics for each language, and ULTRASTAR is a folder of songs. Every prepared corpus is used.
"""

import logging
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from charset_normalizer import from_bytes
from opencc import OpenCC

import mmsong
from mmsong import corpora
from mmsong.formats.charset import decode
from mmsong.formats.text.outline import outline

SAMPLES = 100
READERS: dict[str, Callable[[bytes], str]] = {
    "mmsong": decode,
    "charset-normalizer": lambda data: str(from_bytes(data).best()),
    "always cp1252": lambda data: data.decode("cp1252"),
}


def songbook(folder: Path) -> list[str]:
    """Return the lyrics in a folder of the songbook, without their topics, styles and headers."""
    text = "\n\n".join(path.read_text("utf-8") for path in sorted(folder.glob("*.txt")))
    return [song.strip() for song in re.sub(r"(?m)^(?:\w+: |\[).*\n", "", text).split("\n\n") if song.strip()]


def report_encodings(lines: list[str], encoding: str, name: str) -> None:
    """Print how many runs of one and of four lines, not all ASCII, each reader gets exactly right."""
    for size in (1, 4):
        runs = ["\n".join(lines[start : start + size]) for start in range(len(lines) - size)]
        runs = [run for run in runs if not run.isascii() and run.encode(encoding, "replace").decode(encoding) == run]
        right: Counter[str] = Counter()
        for run in random.Random(0).sample(runs, SAMPLES):
            for reader, read in READERS.items():
                with suppress(ValueError):
                    right[reader] += read(run.encode(encoding)) == run
        print(f"{name} in {encoding}, {size} lines, of {SAMPLES}:", dict(right))


def lyrics(book: Path, ultrastar: Path | None) -> Iterator[tuple[str, str]]:
    """Yield a corpus's name and the text of each of its songs."""
    yield from ((record.corpus, record.song.text) for record in corpora.load() if record.song.has_words)
    yield from (("songbook", song) for folder in sorted(book.iterdir()) if folder.is_dir() for song in songbook(folder))
    for path in sorted(ultrastar.rglob("song.txt")) if ultrastar else ():
        yield "ultrastar", mmsong.read(path).text


def lost_lines(text: str) -> list[str]:
    """Return the lines of a lyric whose letters are not all sung when it is read as a file."""
    sung = "".join(filter(str.isalpha, "".join(row.words for x in outline(text).sections for row in x.rows)))
    return [line for line in normalize("NFC", text).splitlines() if "".join(filter(str.isalpha, line)) not in sung]


def main(book: Path, ultrastar: Path | None = None) -> None:
    """Print both reports."""
    logging.disable()
    lines = {code: "\n".join(songbook(book / code)).replace("'", "’").splitlines() for code in ("en", "de", "es", "zh")}
    kana = [line.text for record in corpora.load(corpora="pjs") for line in record.song.lines]
    for code in ("en", "de", "es"):
        report_encodings(lines[code], "cp1252", code)
    report_encodings(lines["zh"], "gbk", "zh")
    report_encodings(list(map(OpenCC("s2t").convert, lines["zh"])), "big5", "zh")
    report_encodings(kana, "cp932", "kana")
    read, lost = Counter[str](), Counter[str]()
    for name, text in lyrics(book, ultrastar):
        read[name] += len(list(filter(None, text.splitlines())))
        for line in lost_lines(text):
            lost[name] += 1
            print(f"  {name}: {line}")
    print({name: f"{lost[name]} of {count} lines" for name, count in read.items()})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
