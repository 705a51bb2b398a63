"""TeleMelody's Mandarin test songs: a song a row, in a file of words and a file of note tokens."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, Reject, matching
from mmsong.errors import MmsongError
from mmsong.formats.infer_missing import complete
from mmsong.song import Line, Note, Song, Syllable

_REST = 128
"""The pitch of a rest, and what is added to a duration in sixteenths."""
_SIXTEENTH = 120


def _read(root: Path, file: Path) -> Iterator[Entry | Reject]:
    melodies, lyrics = (path.read_text("utf-8").splitlines() for path in (file, file.with_suffix(".lyric")))
    if len(melodies) != len(lyrics):
        raise MmsongError(f"it has {len(melodies)} melodies for {len(lyrics)} lyrics.")
    for number, (melody, lyric) in enumerate(zip(melodies, lyrics, strict=True), 1):
        try:
            yield Entry(f"{number:03}", _song(melody, lyric))
        except MmsongError as error:
            yield Reject(f"{number:03}", str(error))


def _song(melody: str, lyric: str) -> Song:
    lines = [Line([Syllable(text) for text in line.split()]) for line in lyric.split("[sep]") if line.strip()]
    song, groups = Song(lines, language="zh"), _note_groups(melody)
    if len(groups) != len(song.syllables):
        raise MmsongError(f"it has {len(song.syllables)} syllables for {len(groups)} groups of notes.")
    for syllable, notes in zip(song.syllables, groups, strict=True):
        syllable.notes = notes
    return complete(song)


def _note_groups(melody: str) -> list[list[Note]]:
    """Return each syllable's notes. A sixteenth rest is a singer's release, so it joins the note before it."""
    groups: list[list[Note]] = []
    last: list[Note] = []
    tick = 0
    for tokens in filter(None, (group.split() for group in melody.split("[align]"))):
        groups.append([])
        for pitch, length in zip(map(int, tokens[::2]), map(int, tokens[1::2]), strict=True):
            duration = (length - _REST) * _SIXTEENTH
            if pitch != _REST:
                last = groups[-1]
                last.append(Note(tick, duration, pitch))
            elif duration == _SIXTEENTH and last and last[-1].end == tick:
                last[-1] = replace(last[-1], duration=last[-1].duration + duration)
            tick += duration
    return groups


CORPUS = Corpus(
    name="telemelody",
    description="Mandarin pop songs as performed, without bar lines",
    url="https://github.com/microsoft/muzic",
    commit="2b8739671ba06f819f31f568b8a79da581aaf6f9",
    credit="TeleMelody test set, Microsoft Muzic",
    licence="MIT",
    copyright="in copyright",
    open=True,
    style="pop",
    files=matching("telemelody/test/zh/test.melody"),
    read=_read,
    needs=("telemelody/test/zh/*",),
)
