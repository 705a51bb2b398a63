"""The figures of docs/formats/musicxml.md.

python benchmarks/musicxml.py stress FOLDER   prepared corpora
python benchmarks/musicxml.py writing DATA    DATA holds a clone of each corpus under its name; needs musescore3
python benchmarks/musicxml.py suite FOLDER    the xmlFiles folder of the public MusicXML test suite
python benchmarks/musicxml.py scaling DATA
"""

import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from copy import deepcopy
from pathlib import Path
from statistics import mean

from notated_corpora import stressed_is_stronger

import mmsong
from mmsong.corpora import lieder, load, openewld, pjs
from mmsong.errors import MmsongError
from mmsong.formats import musicxml, mxl
from mmsong.formats.musicxml.document import parse_score, serialise
from mmsong.formats.options import ReadOptions
from mmsong.song import Song


def stress(prepared: Path) -> None:
    """How often an English word's stress falls on the stronger beat, and the same with the words a syllable late."""
    for name in ("lieder", "openewld"):
        songs = [record.song for record in load(prepared, corpora=[name], split="test", languages=["en"])]
        agree, floor = ([x for song in songs for x in stressed_is_stronger(song, slip)] for slip in (0, 1))
        print(name, f"{len(songs)} songs, {len(agree)} pairs: {mean(agree):.2f}, floor {mean(floor):.2f}")


def underlay(song: Song) -> list[tuple[str, float, int]]:
    """Each syllable's letters, with its first note's time from the first syllable in quarters, and its pitch."""
    sung = [syllable for syllable in song.syllables if syllable.text]
    start, quarter = sung[0].notes[0].onset, song.ticks_per_quarter
    return [
        ("".join(filter(str.isalnum, x.text)), round((x.notes[0].onset - start) / quarter, 2), x.notes[0].pitch)
        for x in sung
    ]


def through_musescore(data: bytes) -> Song:
    """A score after MuseScore has opened and saved it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.musicxml").write_bytes(data)
        command, environment = ["musescore3", "-o", "out.musicxml", "in.musicxml"], {"QT_QPA_PLATFORM": "offscreen"}
        subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
        return musicxml.read(Path(folder, "out.musicxml").read_bytes(), ReadOptions())


def writing(data: Path) -> None:
    """A fixed sample as lead sheets, read back by us and through MuseScore, and with new words in its source."""
    rng, count = random.Random(0), Counter[str]()
    files = [rng.sample(list(x.files(data / x.name)), 3) for x in (lieder.CORPUS, openewld.CORPUS, pjs.CORPUS)]
    for file in (file for sample in files for file in sample):
        song = mmsong.read(file)
        if not song.has_words:
            continue
        sheet, words = musicxml.lead_sheet(song), underlay(song)
        results = {
            "read back": underlay(musicxml.read(sheet, ReadOptions())) == words,
            "through MuseScore": underlay(through_musescore(sheet)) == words,
        }
        for syllable in song.syllables:
            syllable.text, syllable.word_end = rng.choice(["the", "moon", "and", "you", "night"]), True
        song.language = "en"
        results["new words in the source"] = b">mmsong</software>" not in musicxml.write(song)
        count.update({"songs": 1, **results})
        print(file.name, results, flush=True)
    print(dict(count))


def suite(folder: Path) -> None:
    """The files that are read, and those that are refused, by cause."""
    count = Counter[str]()
    for file in folder.iterdir():
        try:
            mmsong.read(file)
            count["read"] += 1
        except MmsongError as error:
            count[str(error).removeprefix(f"{file}: ")[:25]] += 1
    print(dict(count))


def scaling(data: Path) -> None:
    """CPU time and Python's peak memory to read and write a lied ten times over, as multiples of once."""
    root = parse_score(mxl.unpack(lieder.CORPUS.files(data / "lieder")[1].read_bytes()))
    once = serialise(root)
    for part in root.iter("part"):
        part.extend([deepcopy(measure) for measure in list(part) * 9])

    def cost(score: bytes) -> tuple[float, int]:
        times = []
        for _ in range(3):
            start = time.process_time()
            musicxml.lead_sheet(musicxml.read(score, ReadOptions()))
            times.append(time.process_time() - start)
        tracemalloc.start()
        musicxml.lead_sheet(musicxml.read(score, ReadOptions()))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return min(times), peak

    small, large = cost(once), cost(serialise(root))
    print(f"time x{large[0] / small[0]:.1f}, memory x{large[1] / small[1]:.1f}")


if __name__ == "__main__":
    {"stress": stress, "writing": writing, "suite": suite, "scaling": scaling}[sys.argv[1]](Path(sys.argv[2]))
