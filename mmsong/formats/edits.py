"""Writing an edited song into a copy of the file that it was read from.

No writer reports what it changed. The song is compared with what its `source` reads as, and the format makes that
difference in the source and nothing else. If it cannot, a new file is written, with a warning that lists what the
source had and the new file lacks.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions
from mmsong.song import Chord, Line, Note, Song, Syllable, Track
from mmsong.song.transforms import shift_line

logger = logging.getLogger(__name__)


class NotInPlaceError(Exception):
    """An edit cannot be made in the source file. The message is a clause that says why."""


@dataclass(slots=True)
class Edit:
    """A song, and the song that its source holds. `read` is the latter before anything is guessed."""

    song: Song
    before: Song
    read: Song

    @classmethod
    def of(cls, song: Song, read: Song, options: ReadOptions) -> "Edit":
        """Compare a song with a reader's result, with or without the guesses that `formats.read` adds to it."""
        if song.ticks_per_quarter != read.ticks_per_quarter:
            raise NotInPlaceError("the song's ticks per quarter note have changed")
        with quietly():
            found = complete(read, options)
        closer = max(found, read, key=lambda x: (len(x.lines) == len(song.lines), -len(cls(song, x, x).lines)))
        return cls(song, replace(found, lines=closer.lines), read)

    @property
    def lines(self) -> list[int]:
        """The indices of the song's lines whose words or notes are not those of any line before."""
        old = {tuple(map(identity, line.syllables)) for line in self.before.lines}
        return [index for index, line in enumerate(self.song.lines) if tuple(map(identity, line.syllables)) not in old]

    @property
    def notes(self) -> tuple[list[Note], list[Note]]:
        """The melody's removed notes and its added ones."""
        return difference(self.before.notes, self.song.notes)

    @property
    def tracks(self) -> list[tuple[int | None, Track | None]]:
        """The changed accompaniment, as (index before, track now). A new track has no index, and a lost one is None."""
        old = dict(enumerate(self.before.accompaniment))
        new = []
        for track in self.song.accompaniment:
            same = next((index for index in old if old[index] == track), None)
            if same is None:
                new.append(track)
            else:
                del old[same]
        pairs: list[tuple[int | None, Track | None]] = []
        for track in new:
            like = next((i for i, x in old.items() if replace(x, notes=[]) == replace(track, notes=[])), None)
            pairs.append((like, track))
            old = {index: other for index, other in old.items() if index != like}
        return pairs + [(index, None) for index in old]

    @property
    def metadata(self) -> dict[str, str | None]:
        """The changed entries of the metadata. A removed one is None."""
        old, new = self.before.metadata, self.song.metadata
        return {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}

    @property
    def keys_changed(self) -> bool:
        """Whether the keys are neither those that were read nor those that were guessed."""
        guessed = self.song.guessed & {"key", "mode"} and self.song.keys == self.before.keys
        return self.song.keys != self.read.keys and not guessed

    @property
    def semitones(self) -> int:
        """How far the whole song has been transposed, or 0."""
        old, new = _pitched(self.before), _pitched(self.song)
        if not old or not new:
            return 0
        first, now = old[0][0], set(new)
        moves = sorted({pitch - old[0][1] for onset, pitch in new if onset == first}, key=abs)
        if self.before.key and self.song.key and len(old) == len(self.before.notes):  # Else it is just another tune.
            moves = [move for move in moves if (self.song.key.fifths - self.before.key.fifths - 7 * move) % 12 == 0]
        return next((move for move in moves if all((onset, pitch + move) in now for onset, pitch in old)), 0)

    @property
    def fifths(self) -> int:
        """The steps on the line of fifths that spell the transposition."""
        old, new, plain = self.before.key, self.song.key, (self.semitones * 7 + 5) % 12 - 5
        return new.fifths - old.fifths if old and new and (new.fifths - old.fifths - plain) % 12 == 0 else plain

    def transposed(self, semitones: int) -> "Edit":
        """Return the edit that is left once the source's notes have been transposed."""
        tracks = [
            track if track.drums else replace(track, notes=[replace(x, pitch=x.pitch + semitones) for x in track.notes])
            for track in self.before.accompaniment
        ]
        lines = [shift_line(line, semitones) for line in self.before.lines]
        return replace(self, before=replace(self.before, lines=lines, accompaniment=tracks))


def identity(syllable: Syllable) -> tuple[object, ...]:
    """Return all that a syllable holds, as a value that can be hashed."""
    return syllable.text, syllable.word_end, syllable.reading, *syllable.notes


def difference(old: Sequence[Note], new: Sequence[Note]) -> tuple[list[Note], list[Note]]:
    """Return the notes that only `old` has, and those that only `new` has."""
    before, after = set(old), set(new)
    return [note for note in old if note not in after], [note for note in new if note not in before]


def _pitched(song: Song) -> list[tuple[int, int]]:
    parts = [song.notes, *(track.notes for track in song.accompaniment if not track.drums)]
    return sorted((note.onset, note.pitch) for part in parts for note in part)


def same_setting(song: Song, again: Song) -> bool:
    """Tell whether two songs have the same melody, with the same syllables on the same notes."""
    worded = [[(x.text, x.notes) for x in each.syllables if x.text] for each in (song, again)]
    return song.notes == again.notes and worded[0] == worded[1]


def same_lines(lines: Sequence[Line], again: Sequence[Line]) -> bool:
    """Tell whether two songs' lines start on the same notes, and have the same section labels."""
    return [(x.notes[:1], x.section) for x in lines] == [(x.notes[:1], x.section) for x in again]


def chord_changes(chords: Sequence[Chord]) -> list[Chord]:
    """Return the chords that differ from the one before."""
    return [chord for last, chord in pairwise([Chord(""), *chords]) if chord.symbol != last.symbol]


def edited_or_new(edited: Callable[[], bytes], new: Callable[[], bytes], lost: Callable[[bytes], list[str]]) -> bytes:
    """Return the edited source. If it cannot be edited, return a new file and warn of what `lost` finds it lacks."""
    try:
        return edited()
    except NotInPlaceError as error:
        data = new()
        if names := lost(data):
            listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            logger.warning("A new file is written, because %s. It lacks the source's %s.", error, listed)
        return data


def read_back(read: Callable[[], Song], options: ReadOptions) -> Song | None:
    """Read an edited file as a user would, but without notices. Return None if it is refused."""
    try:
        with quietly():
            return complete(read(), options)
    except MmsongError:
        return None


@contextmanager
def quietly() -> Iterator[None]:
    """Drop this thread's notices, so that reading a file again does not repeat them."""
    thread = threading.get_ident()

    def others(record: logging.LogRecord) -> bool:
        return record.thread != thread

    loggers = [logging.getLogger(name) for name in [*logging.root.manager.loggerDict] if name.startswith("mmsong")]
    for each in loggers:
        each.addFilter(others)
    try:
        yield
    finally:
        for each in loggers:
            each.removeFilter(others)
