"""The Anthology of Chinese Folk Songs: numbered notation read by machine, and mended here as far as it can be."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.scores import finish
from mmsong.errors import MmsongError
from mmsong.formats.musicxml.document import Element, add, number, parse_score, remove
from mmsong.formats.musicxml.reader import read_tree
from mmsong.formats.options import ReadOptions
from mmsong.song import ELISION
from mmsong.song.scripts import HAN

_UNRECOGNISED = re.compile(r"(\[未击中:)+[^\]]*\]+")
_FEWEST_SYLLABLES = 16


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read a song with the verses that were recognised well enough."""
    score = parse_score(file.read_bytes())
    for note in score.findall(".//note"):
        if _duration(note) <= 0:
            remove(note)
    _mend_words(score)
    _mend_ties(score)
    _mend_meter(score)
    song = read_tree(score, ReadOptions()).song
    song.language, song.title = "zh", file.stem.partition("_")[2] or None
    yield Entry(f"{file.parent.name}/{file.stem}", finish(song))


def _duration(note: Element) -> float:
    return number(note.findtext("duration"), "duration")


def _mend_words(score: Element) -> None:
    """Keep the recognised characters of the verses that most notes have and that are nine tenths clean."""
    depths = Counter(len(note.findall("lyric")) for note in score.iterfind(".//note[lyric]"))
    depth = max(depths, key=depths.__getitem__, default=0)
    good: Counter[str] = Counter()
    bad: Counter[str] = Counter()
    lyrics = score.findall(".//lyric[text]")
    for lyric in lyrics:
        row, printed = lyric.get("number", "1"), (lyric.findtext("text") or "").replace("nan", "")
        characters = re.findall(f"[{HAN}]", _UNRECOGNISED.sub("", printed))
        characters = characters if len(characters) <= 2 else []
        lyric.findall("text")[0].text = ELISION.join(characters)
        good[row] += bool(characters)
        bad[row] += bool(printed) and not characters
    rows = {row for row in good if number(row, "verse") <= depth and 9 * bad[row] <= good[row]}
    if sum(good[row] for row in rows) < _FEWEST_SYLLABLES:
        raise MmsongError(f"fewer than {_FEWEST_SYLLABLES} of its syllables are in verses that were recognised well.")
    for lyric in lyrics:
        if lyric.get("number", "1") not in rows:
            remove(lyric)


def _mend_ties(score: Element) -> None:
    """Keep only the ties between two equal notes. The corpus writes slurs as ties, often back to front."""
    notes = score.findall(".//note")
    tied = [second for first, second in pairwise(notes) if None not in (first.find("tie"), second.find("tie"))]
    for tie in list(score.iter("tie", "tied")):
        remove(tie)
    for note in tied:
        add(note, "tie", type="stop")


def _mend_meter(score: Element) -> None:
    """Replace the 4/4 that every bar claims by the length that four bars in five have, or by no metre."""
    divisions = number(score.findtext(".//divisions"), "divisions") or 1
    lengths = Counter(sum(map(_duration, bar.iter("note"))) / divisions for bar in score.iterfind(".//measure[note]"))
    quarters, count = lengths.most_common(1)[0]
    times = score.findall(".//time[beats]")
    if times and quarters in (2, 3, 4, 5, 6) and 5 * count >= 4 * lengths.total():
        times.pop(0).findall("beats")[0].text = str(int(quarters))
    for time in times:
        remove(time)


CORPUS = Corpus(
    name="anthology",
    description="Chinese folk songs from Jiangsu and Guangdong, by optical recognition",
    url="https://github.com/m-july/Anthology-of-Chinese-Folk-Songs-v251103",
    commit="6e41177295be9380dd447877da9aa517a9911c76",
    credit="Anthology of Chinese Folk Songs (中国民间歌曲集成), digitised by m-july (2025)",
    licence="none stated",
    copyright="mostly traditional, from an anthology that is in copyright",
    open=False,
    style="folk",
    files=matching("lyrics-included/*/*.musicxml"),
    read=_read,
)
