"""`Song`, the data model that every other part of mmsong uses.

Time is whole ticks from the start of the first bar, which a pickup fills only in part. A syllable
owns its notes; word ends, melisma and line ends are structure, never marks in the text.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from mmsong.song.scripts import WIDE
from mmsong.song.theory import Key, Meter

ELISION = "‿"
"""Joins two texts that share one syllable slot: `che‿a`."""

SECTIONS = ("intro", "verse", "prechorus", "chorus", "bridge", "outro")
"""The section labels that readers map headers onto. Any other label is kept as it is."""


@dataclass(frozen=True, slots=True)
class Note:
    """One note: ticks, ticks, MIDI pitch and MIDI velocity. Tied notes are one note."""

    onset: int
    duration: int
    pitch: int
    velocity: int = 80

    @property
    def end(self) -> int:
        """The tick at which it stops."""
        return self.onset + self.duration


@dataclass(slots=True)
class Syllable:
    """One sung syllable, with its punctuation, and its notes (several for a melisma).

    `text` is empty in a melody without words, and `notes` in words without a melody. `reading` is
    a pronunciation that the user or the corpus gave (pinyin, Jyutping, kana); it overrules ours.

    `chords` places a chord sheet's symbols in a song that has no notes yet. The first starts with this syllable, and
    any others follow before the next one. `space_after` marks a space between two phrases of Chinese or Japanese.
    """

    text: str = ""
    word_end: bool = True
    notes: list[Note] = field(default_factory=list)
    reading: str | None = None
    chords: tuple[str, ...] = ()
    space_after: bool = False


@dataclass(slots=True)
class Line:
    """A line of the lyric, or a phrase of the tune.

    `section_start` marks a line that opens a section, which tells verse 2 from verse 1. In a song that has no notes
    yet, `lead_in` has the chords that are played without words just before the line.
    """

    syllables: list[Syllable] = field(default_factory=list)
    section: str | None = None
    section_start: bool = False
    lead_in: tuple[str, ...] = ()

    @property
    def notes(self) -> list[Note]:
        """Its notes in order."""
        return [note for syllable in self.syllables for note in syllable.notes]

    @property
    def text(self) -> str:
        """The line as one would write it. Chinese and Japanese have spaces only between phrases."""
        text, last = "", Syllable(word_end=False)
        for syllable in self.syllables:
            if syllable.text:
                unspaced = WIDE.search(text[-2:]) and WIDE.search(syllable.text[:2])
                text += " " * (last.space_after or (last.word_end and not unspaced))
                text, last = text + syllable.text.replace(ELISION, " "), syllable
        return text

    @property
    def words(self) -> list[list[Syllable]]:
        """Its syllables, grouped by word. The line's end also ends a word."""
        words: list[list[Syllable]] = []
        for syllable in self.syllables:
            if not words or words[-1][-1].word_end:
                words.append([])
            words[-1].append(syllable)
        return words


@dataclass(frozen=True, slots=True)
class Tempo:
    """Quarter notes a minute, from tick `onset` on."""

    bpm: float
    onset: int = 0


@dataclass(frozen=True, slots=True)
class Chord:
    """A chord symbol as on a lead sheet (`Am7/G`, `N.C.`), from tick `onset` on."""

    symbol: str
    onset: int = 0


@dataclass(slots=True)
class Track:
    """An instrument's notes, which may overlap. `program` is General MIDI's, from 0.

    `vocal` marks the tune of a song whose words are paired with its music but not aligned.
    """

    notes: list[Note] = field(default_factory=list)
    name: str = ""
    program: int = 0
    drums: bool = False
    vocal: bool = False


@dataclass(frozen=True, slots=True)
class Source:
    """The file that a song was read from, so that new words can go into an otherwise untouched copy.

    `where` is the reader's own record of where the vocal line lies in `data`.
    """

    format: str
    data: bytes
    where: Any = None


@dataclass(frozen=True, slots=True)
class Bar:
    """A bar's first tick, its length in ticks, and the metre in force."""

    onset: int
    duration: int
    meter: Meter


@dataclass(slots=True)
class Song:
    """Words, a melody, or both, with what surrounds them. Verses and repeats are unrolled in singing order.

    Either every syllable has notes or none has. The melody's notes are in order and never overlap.
    Words that are paired with music but not aligned are `lines` without notes, with all the music in
    `accompaniment`. Empty `meters`, `keys` or `tempos` mean unknown. `program` is the melody's General
    MIDI instrument. `guessed` names what the file did not say: `key`, `mode`, `language`, `lines`, `vocal`.
    """

    lines: list[Line] = field(default_factory=list)
    language: str | None = None
    ticks_per_quarter: int = 480
    meters: list[Meter] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    tempos: list[Tempo] = field(default_factory=list)
    chords: list[Chord] = field(default_factory=list)
    accompaniment: list[Track] = field(default_factory=list)
    program: int = 0
    title: str | None = None
    emotion: str | None = None
    style: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)
    source: Source | None = field(default=None, compare=False, repr=False)

    @property
    def syllables(self) -> list[Syllable]:
        """Every syllable in singing order."""
        return [syllable for line in self.lines for syllable in line.syllables]

    @property
    def notes(self) -> list[Note]:
        """The melody's notes in order; empty for words alone."""
        return [note for line in self.lines for note in line.notes]

    @property
    def has_words(self) -> bool:
        """Whether any syllable has text."""
        return any(syllable.text for line in self.lines for syllable in line.syllables)

    @property
    def has_melody(self) -> bool:
        """Whether the syllables have notes."""
        return any(syllable.notes for line in self.lines for syllable in line.syllables)

    @property
    def key(self) -> Key | None:
        """The opening key, if known."""
        return self.keys[0] if self.keys else None

    @property
    def end(self) -> int:
        """The tick at which the last note of any part stops; 0 without notes."""
        parts = [self.notes, *(track.notes for track in self.accompaniment)]
        return max((note.end for part in parts for note in part), default=0)

    @property
    def sections(self) -> list[list[Line]]:
        """The lines by section. One opens at a `section_start`, and wherever the label changes."""
        sections: list[list[Line]] = []
        for line in self.lines:
            if not sections or line.section_start or line.section != sections[-1][-1].section:
                sections.append([])
            sections[-1].append(line)
        return sections

    @property
    def text(self) -> str:
        """The words: a line a line, and a blank line between sections. Empty without words."""
        blocks = ("\n".join(filter(None, (line.text for line in lines))) for lines in self.sections)
        return "\n\n".join(filter(None, blocks))

    def bars(self, end: int | None = None) -> Iterator[Bar]:
        """Return the bars that start before tick `end` (default: the song's end). An unknown metre counts as 4/4."""
        end = self.end if end is None else end
        meters = self.meters or [Meter()]
        for meter, following in zip(meters, [*meters[1:], None], strict=True):
            length = meter.bar_ticks(self.ticks_per_quarter)
            for onset in range(meter.onset, min(end, following.onset) if following else end, length):
                yield Bar(onset, min(length, following.onset - onset) if following else length, meter)

    def locate(self, tick: int) -> tuple[Meter, int]:
        """Return the metre at a tick, and the ticks since the last bar line. An unknown metre counts as 4/4."""
        for meter in reversed(self.meters):
            if meter.onset <= tick:
                break
        else:
            meter = Meter()
        return meter, (tick - meter.onset) % meter.bar_ticks(self.ticks_per_quarter)

    def strength(self, tick: int) -> int:
        """Return the metrical weight of a tick, from 0 to 5 (see `Meter.strength`)."""
        meter, position = self.locate(tick)
        return meter.strength(position, self.ticks_per_quarter)

    def seconds(self, tick: int) -> float:
        """Return the time of a tick. Before the first tempo, or without one, the tempo is 120."""
        seconds, last = 0.0, Tempo(120)
        for tempo in self.tempos:
            if tempo.onset >= tick:
                break
            seconds += (tempo.onset - last.onset) / last.bpm
            last = tempo
        return (seconds + (tick - last.onset) / last.bpm) * 60 / self.ticks_per_quarter

    def copy(self) -> "Song":
        """Return a copy that can be changed without changing this song."""
        return replace(
            self,
            lines=[replace(x, syllables=[replace(s, notes=[*s.notes]) for s in x.syllables]) for x in self.lines],
            meters=[*self.meters],
            keys=[*self.keys],
            tempos=[*self.tempos],
            chords=[*self.chords],
            accompaniment=[replace(track, notes=[*track.notes]) for track in self.accompaniment],
            metadata={**self.metadata},
            guessed={*self.guessed},
        )

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        dialect: str | None = None,
        voice: str | None = None,
        backing: str | None = None,
        soundfont: str | os.PathLike[str] | None = None,
        force: bool = False,
    ) -> None:
        """Write the song in the format that the extension names. An existing file needs `force`.

        `backing` (piano, guitar, band or none) replaces the accompaniment. `voice` (sung or tone) and `soundfont` are
        for audio, and `dialect` is for `.mid` and `.lrc`.
        """
        from mmsong.formats import write

        write(self, path, dialect=dialect, voice=voice, backing=backing, soundfont=soundfont, force=force)

    def _repr_html_(self) -> str:
        """Return what a notebook shows: the score, with a player."""
        from mmsong.formats.notebook import html

        return html(self)
