"""`mmsong bench lyrics marks=FILE`: the blind sheet, its key, and the scores of a marked one.

The sheet is plain text for a person or a model. The key says which system wrote each lyric, and stays with the songs of
the run that wrote the sheet, under `OUT/songs`.
"""

import hashlib
import json
import logging
import random
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from mmsong.bench.options import Benchmark
from mmsong.bench.sets import TestSet
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Measures, Table, difference, row
from mmsong.errors import MmsongError
from mmsong.files import expanded, write_file
from mmsong.formats.charset import decode
from mmsong.metrics.ratio import Ratio
from mmsong.song import Song

logger = logging.getLogger(__name__)

BENCHMARK = Benchmark((), keys=("marks",), head="lyrics")
HUMAN = "Human"

_INSTRUCTIONS = """\
Each lyric below has a song's topic and its lines. Mark each line 1 if it is grammatical, makes sense, and a songwriter
could keep it in this song as it stands; else 0. Song idiom and fragments that join the next line are fine. Then mark
the whole from 1 to 5 for staying on its topic without merely repeating it, and from 1 to 5 for holding together from
line to line. Punctuation and capitals have been removed.

Complete each line that begins with Marks: a digit for each line, then the topic mark, then the mark for holding
together, such as `1 1 0 1 0 1 1 1, 4, 3`. You may hand back just the first line of this sheet and the lines of marks.
"""
_MARKS = re.compile(r"^\W*marks\s+(\d+)\W*?:(.*)$", re.IGNORECASE | re.MULTILINE)
_COLUMNS = {"kept": "Lines kept", "topic": "On topic, of 5", "together": "Holds together, of 5"}


def write_sheet(systems: Systems, entries: Sequence[tuple[str, str, str, Song | None]], about: str) -> None:
    """Write the shuffled sheet and its key. An entry is a system, a tune's name, a topic and a lyric, or None."""
    lyrics = [(system, name, topic, _bare(song) if song else []) for system, name, topic, song in entries]
    random.Random(systems.seed("sheet")).shuffle(lyrics)
    lyrics.sort(key=lambda lyric: not lyric[3])  # A lyric that was not written is in the key only, after the others.
    body = "".join(
        "\n".join([f"\nLyric {number}. Topic: {topic}", *(f"{i}. {x}" for i, x in enumerate(lines, 1))])
        + f"\nMarks {number}:\n"
        for number, (_, _, topic, lines) in enumerate(lyrics, 1)
        if lines
    )
    code = hashlib.sha256(body.encode()).hexdigest()[:8]
    listed = [{"system": system, "tune": name, "lines": len(lines)} for system, name, _, lines in lyrics]
    order = list(dict.fromkeys(system for system, *_ in entries))
    key = {"sheet": code, "about": about, "models": systems.models, "systems": order, "lyrics": listed}
    sheet = expanded(str(systems.options.sheet))
    write_file(systems.songs_folder / "key.json", json.dumps(key, indent=1).encode(), force=True)
    write_file(sheet, f"Sheet {code}\n\n{_INSTRUCTIONS}{body}".encode(), force=systems.options.force)
    logger.info("wrote %s for the judge. Keep %s from them", sheet, systems.songs_folder)


def gather(systems: Systems, sets: Sequence[TestSet]) -> tuple[dict[str, Any], str]:
    """Read the key and the marked sheet, and check that they belong together."""
    if not systems.options.marks:
        raise MmsongError("there is no sheet to score. Give marks= a marked one, which sheet= writes.")
    marks, folder = expanded(systems.options.marks), systems.songs_folder.parent
    keys = {path: json.loads(path.read_bytes()) for path in sorted(folder.glob("*/key.json"))}
    if not keys:
        raise MmsongError(f"{folder}: there is no key. Give the same out= as the run that wrote the sheet.")
    try:
        text = unicodedata.normalize("NFKC", decode(marks.read_bytes(), None))
    except OSError as error:
        raise MmsongError(f"{marks}: cannot be read ({error.strerror}). Check the path.") from error
    path, key = max(keys.items(), key=lambda item: item[1]["sheet"] in text)
    if key["sheet"] not in text:
        raise MmsongError(f"{marks}: it lacks the line `Sheet {key['sheet']}`, so it is not the sheet of {path}.")
    systems.models = key["models"]
    return key, text


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: tuple[dict[str, Any], str]) -> list[Table]:
    """Tabulate each system's marks. A lyric that was not written gets the lowest marks."""
    key, text = answers
    marks = {int(number): found for number, rest in _MARKS.findall(text) if (found := re.findall("[0-9]", rest))}
    scores: dict[str, dict[str, Measures | None]] = {system: {} for system in key["systems"]}
    lines, lowest = max(lyric["lines"] for lyric in key["lyrics"]), dict[str, Measures]()
    for number, lyric in enumerate(key["lyrics"], 1):
        place = f"{systems.options.marks}: lyric {number}"
        scores[lyric["system"]][lyric["tune"]] = _measures(marks, number, lyric["lines"], place) or None
        lowest[lyric["tune"]] = {"kept": Ratio(0, lines), "topic": Ratio(1, 1), "together": Ratio(1, 1)}
    rows = [row(system, "human" if system == HUMAN else "system", x, lowest) for system, x in scores.items()]
    first, *others = (system for system in scores if system != HUMAN)
    rows += [difference(f"{first} less {system}", scores[first], scores[system], lowest) for system in others]
    note = f"{key['about']} The judge saw them shuffled, without the names of the systems. Intervals are over lyrics."
    return [Table("marks", "Lyrics on a topic: the judge's marks", note, _COLUMNS, rows)]


def _bare(song: Song) -> list[str]:
    """Return the lines in lower case, and with no punctuation but the apostrophes and hyphens inside words."""
    lines = (re.sub(r"[^\w'-]|_|(?<!\w)['-]|-(?!\w)", " ", line.text.replace("’", "'")) for line in song.lines)
    return [" ".join(line.lower().split()) for line in lines if line.strip()]


def _measures(marks: Mapping[int, list[str]], number: int, lines: int, place: str) -> Measures:
    if not lines:
        return {}
    digits = [int(digit) for digit in marks.get(number, ())]
    if len(digits) != lines + 2 or max(digits[:-2]) > 1 or not all(1 <= digit <= 5 for digit in digits[-2:]):
        raise MmsongError(f"{place} needs {lines} marks of 0 or 1, and then two from 1 to 5, after `Marks {number}:`.")
    return {"kept": Ratio.of(digits[:-2]), "topic": Ratio(digits[-2], 1), "together": Ratio(digits[-1], 1)}
