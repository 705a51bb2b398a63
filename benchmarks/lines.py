"""How well line ends are found in songs whose line and section marks are removed.

    python benchmarks/lines.py PREPARED

It scores the held-out half of each corpus. F1 is over all line ends but each song's last. The floors are
a line every eight syllables, and a line end at every punctuation mark, rest or long note.
"""

import argparse
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median

from mmsong import Line, Song, Syllable, corpora
from mmsong.formats.infer_missing import complete

CORPORA = ("freehymns", "cantopop", "telemelody")


def held_out(record: corpora.Record) -> bool:
    """Half of the songs, by a hash of the tune's name. No finder is fitted or tuned on them."""
    return hashlib.sha256(record.song.metadata.get("tune", record.id).encode()).digest()[0] % 2 == 1


def has_marked_lines(song: Song) -> bool:
    return song.has_words and song.has_melody and len(song.lines) > 1 and "lines" not in song.guessed


def line_ends(song: Song) -> set[int]:
    """The syllables before each line end but the last."""
    return set(accumulate(len(line.syllables) for line in song.lines[:-1]))


def notes_alone(song: Song) -> Song:
    """The tune as a MIDI file without words gives it: a syllable a note."""
    lines = [Line([Syllable(notes=[note]) for note in line.notes]) for line in song.lines]
    return replace(song, lines=lines, language=None)


def unmarked(song: Song) -> Song:
    """One line, and in Chinese no word ends either, since those were found within the true lines."""
    syllables = song.copy().syllables
    for syllable in syllables:
        syllable.word_end |= song.language in ("zh", "yue")
    return replace(song, lines=[Line(syllables)], guessed={"lines"})


def found(song: Song) -> set[int]:
    return line_ends(complete(song))


def every_eighth(song: Song) -> set[int]:
    return set(range(8, len(song.syllables), 8))


def every_pause(song: Song) -> set[int]:
    """Punctuation if there is any; else a rest of an eighth or more, or a note twice as long as most."""
    pairs = list(enumerate(pairwise(song.syllables), 1))
    marks = {gap for gap, (last, _) in pairs if last.text.endswith(tuple(",.;:!?，。"))}
    usual = median(note.duration for note in song.notes)
    return marks or {
        gap
        for gap, (last, following) in pairs
        if last.notes[-1].duration >= 2 * usual
        or following.notes[0].onset - last.notes[-1].end >= song.ticks_per_quarter / 2
    }


def f1(songs: list[Song], finder: Callable[[Song], set[int]]) -> float:
    pairs = [(line_ends(song), finder(unmarked(song))) for song in songs]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def report(name: str, songs: Iterable[Song]) -> None:
    worded = list(filter(has_marked_lines, songs))
    for given, group in (("words and notes", worded), ("notes alone", list(map(notes_alone, worded)))):
        scores = " | ".join(f"{f1(group, finder):.2f}" for finder in (found, every_eighth, every_pause))
        lines = [line for song in group for line in complete(unmarked(song)).lines]
        short = sum(len(line.notes) <= 2 for line in lines) / len(lines)
        print(f"| {name} | {len(group)} | {given} | {scores} | {short:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    args = parser.parse_args()
    print("| corpus | songs | given | F1 | every 8 | every pause | lines of 1 or 2 notes |")
    print("|---|---|---|---|---|---|---|")
    for name in CORPORA:
        report(name, (record.song for record in corpora.load(args.prepared, corpora=[name]) if held_out(record)))


if __name__ == "__main__":
    main()
