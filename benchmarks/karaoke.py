"""How well real karaoke files are read, and how often the vocal line is found without their lyrics.

Usage: python benchmarks/karaoke.py FOLDER, where each subfolder has MIDI files and a SURVEY.tsv.
"""

import argparse
import csv
import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mmsong.errors import MmsongError
from mmsong.formats import midi
from mmsong.formats.midi.events import LYRIC, TEXT, Sequence, parse, serialise
from mmsong.formats.midi.parts import Part, choose, read_parts
from mmsong.formats.options import ReadOptions
from mmsong.song import ELISION, Song, validate
from mmsong.song.vocal import vocal_scores


@dataclass(frozen=True)
class Surveyed:
    """A file, the kind of event that holds its words, and the part whose onsets best match those."""

    path: Path
    status: int
    place: tuple[int, int] | None
    hit: float
    f1: float

    @property
    def half(self) -> str:
        """Fixed by the first six letters of the name, so that versions of one song tend to stay together."""
        return ("tuning", "test")[zlib.crc32(re.sub("[^a-z]", "", self.path.stem.lower())[:6].encode()) % 2]


def surveyed(folder: Path) -> Iterator[Surveyed]:
    """Every file that a survey lists."""
    for survey in sorted(folder.glob("*/SURVEY.tsv")):
        for row in csv.DictReader(survey.read_text(encoding="utf-8").splitlines(), delimiter="\t"):
            place = (int(row["track"]), int(row["chan"])) if row["track"].isdigit() else None
            status = TEXT if row["event"] == "text" else LYRIC
            yield Surveyed(survey.parent / row["path"], status, place, float(row["hit"] or 0), float(row["f1"] or 0))


def letters(text: str) -> str:
    """Its ASCII letters and digits, which every encoding of these files spells alike."""
    return re.sub("[^A-Za-z0-9]", "", text)


def has_whole_text(song: Song, sequence: Sequence, status: int) -> bool:
    """Whether the song has every letter of the fullest track of words, in order unless verses are stacked there.

    `@` headers and comments at tick 0 are not words. Notices and chord symbols may stand in their own fields.
    """
    tracks = [[event for event in track if event.status == status] for track in sequence.tracks]
    events = [e for e in max(tracks, key=len) if status == LYRIC or (e.tick and not e.data.startswith(b"@"))]
    wanted = letters(b"".join(event.data.partition(b"\0")[0] for event in events).decode("latin-1"))
    notice = song.metadata.get("notice", "")
    if song.source and song.source.where.options.verse:  # Stacked verses were written out.
        return not Counter(wanted) - Counter(letters(notice + song.text))
    found = iter(letters(notice + song.text + "".join(chord.symbol for chord in song.chords) + notice))
    return all(letter in found for letter in wanted)


def measure_reading(files: list[Surveyed]) -> None:
    """Print how many files give their text, and how many of those that match a track have it on notes."""
    count: Counter[str] = Counter()
    for file in files:
        data = file.path.read_bytes()
        try:
            song = midi.read(data, ReadOptions())
            validate(song)
        except MmsongError as error:
            count["refused"] += 1
            print(f"refused: {file.path.name}: {error}")
            continue
        aligned, whole = song.has_words and song.has_melody, has_whole_text(song, parse(data), file.status)
        count["whole text"] += whole
        count["hit >= 0.8, on notes" if file.hit >= 0.8 else "hit < 0.8, on notes"] += aligned
        if not whole or (file.hit >= 0.8 and not aligned):
            state = "on notes" if aligned else "not aligned" if song.has_words else "no words"
            print(f"{file.path.name}: {state}, {len(song.chords)} chord symbols, whole text: {whole}")
        if file.hit >= 0.8 and aligned:
            count["slots"] += len(song.syllables)
            count["shared slots"] += sum(ELISION in syllable.text for syllable in song.syllables)
    print(f"{len(files)} files, {sum(file.hit >= 0.8 for file in files)} with hit >= 0.8: {dict(count)}")


def guesses(path: Path) -> dict[str, Part]:
    """The vocal part by each method, in a copy of the file that has no lyric or text events."""
    sequence = parse(path.read_bytes())
    sequence.tracks = [[event for event in track if event.status not in (TEXT, LYRIC)] for track in sequence.tracks]
    source = midi.read(serialise(sequence), ReadOptions()).source
    parts = choose(read_parts(sequence, None), None, None)
    nameless = vocal_scores([replace(part.music, name="") for part in parts], sequence.ticks_per_quarter)
    found = {
        "finder without track names": parts[nameless.index(max(nameless))],
        "floor: most notes": max(parts, key=lambda part: len(part.music.notes)),
        "floor: loudest": max(parts, key=lambda p: sum(n.velocity for n in p.music.notes) / len(p.music.notes)),
        "floor: first part": parts[0],
    }
    return {"finder": source.where.parts[0], **found} if source else found


def measure_finder(files: list[Surveyed], half: str) -> None:
    """Print how often each method names the survey's own track and channel."""
    files = [file for file in files if file.f1 >= 0.8 and file.half == half]
    right: Counter[str] = Counter()
    for file in files:
        for method, part in guesses(file.path).items():
            right[method] += (part.track, part.channel) == file.place
    for method, count in right.items():
        print(f"{half} half, {method}: {count} of {len(files)} ({count / len(files):.0%})")


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    files = list(surveyed(parser.parse_args().folder))
    logging.disable(logging.WARNING)
    measure_reading(files)
    for half in ("tuning", "test"):
        measure_finder(files, half)


if __name__ == "__main__":
    main()
