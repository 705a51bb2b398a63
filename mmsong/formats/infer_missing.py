"""Finding what a file did not say: the language, word ends, the key and the lines."""

import logging
from itertools import pairwise

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.options import ReadOptions
from mmsong.song import Line, Song, Syllable, validate
from mmsong.song.key import find_keys
from mmsong.song.phrases import find_lines
from mmsong.song.scripts import CJK

logger = logging.getLogger(__name__)

_NO_OPTIONS = ReadOptions()


def complete(song: Song, options: ReadOptions = _NO_OPTIONS, *, guess: bool = True) -> Song:
    """Return a valid copy of a song as read, with the options applied and the unknowns found and named in `guessed`.

    A reader asks for lines by putting `lines` in `guessed`, and for major or minor with `mode`. Without
    `guess`, only the options apply, and words that have no language get one.
    """
    validate(song)
    song = song.copy()
    needs_words = guess and not _states_word_ends(song)
    _set_language(song, options.language)
    language = languages.rules(song.language)
    needs_words &= not language.spaced
    if needs_words:
        _open_word_ends(song)
    if options.breaks is not None:
        song.lines = _break_lines(song, options.breaks)
        song.guessed.discard("lines")
    elif guess and "lines" in song.guessed:
        song = find_lines(song, language)
    if needs_words:
        for line in song.lines:
            language.mark_words(line.syllables)
    if guess:
        _set_key(song)
    validate(song)
    return song


def _set_language(song: Song, code: str | None) -> None:
    if code is not None:
        song.language = languages.get(code).code
        song.guessed.discard("language")
    elif song.language is None and song.has_words:
        song.language = languages.detect(song.text, notice=True)
        if song.language:
            song.guessed.add("language")


def _set_key(song: Song) -> None:
    if song.keys:
        if "mode" in song.guessed:
            song.keys = find_keys(song)
    elif song.has_melody or any(track.notes and not track.drums for track in song.accompaniment):
        song.keys = find_keys(song)
        song.guessed = song.guessed - {"mode"} | {"key"}


def _before_unspaced(song: Song) -> list[Syllable]:
    """Return the Chinese or Japanese syllables that another follows in the same line."""
    pairs = (pair for line in song.lines for pair in pairwise(line.syllables))
    return [first for first, second in pairs if CJK.search(first.text) and CJK.search(second.text)]


def _states_word_ends(song: Song) -> bool:
    """Tell whether a file marks real word ends in Chinese or Japanese.

    Most end a word at every character, at none, or only between clauses, which says nothing of words.
    A file that names its language and marks its lines is one of ours, and means what it says.
    """
    if song.source and song.language and "lines" not in song.guessed:
        return True
    ends = [syllable.word_end for syllable in _before_unspaced(song)]
    return not ends or len(ends) / 4 <= sum(ends) < len(ends)


def _open_word_ends(song: Song) -> None:
    """Let a line end after any character, unless the file has spaces between its clauses.

    Words are then found within the lines, so none spans two.
    """
    syllables = _before_unspaced(song)
    if sum(syllable.word_end for syllable in syllables) < len(syllables) / 12:
        for syllable in syllables:
            syllable.word_end = True


def _break_lines(song: Song, breaks: tuple[int, ...]) -> list[Line]:
    """Return lines that end after exactly these notes, and after the last. Each is in the section where it starts."""
    _check_breaks(breaks, len(song.notes))
    ends, count, opened_in = {0, *breaks}, 0, None
    lines: list[Line] = []
    for section in song.sections:
        for syllable in (syllable for line in section for syllable in line.syllables):
            if count in ends:
                if lines and not lines[-1].syllables[-1].word_end:
                    logger.warning("The break after note %d falls inside a word.", count)
                starts = section is not opened_in and section[0].section_start
                lines.append(Line([], section[0].section, starts))
                opened_in = section
            for number in range(count + 1, count + len(syllable.notes)):
                if number in ends:
                    raise MmsongError(
                        f"`breaks=` has {number}, but notes {count + 1} to {count + len(syllable.notes)} are "
                        "sung to one syllable. Break before or after them."
                    )
            lines[-1].syllables.append(syllable)
            count += len(syllable.notes)
    return lines


def _check_breaks(breaks: tuple[int, ...], notes: int) -> None:
    if not notes:
        raise MmsongError("`breaks=` counts the notes that the words are sung to, and there are none. Leave it out.")
    if not breaks:
        raise MmsongError("`breaks=` is empty. Give the notes that end lines, such as 8,14,22.")
    for number in breaks:
        if not 1 <= number <= notes:
            raise MmsongError(
                f"`breaks=` has {number}, but the melody has notes 1 to {notes}. `mmsong inspect` shows their numbers."
            )
    for first, second in pairwise(breaks):
        if first >= second:
            raise MmsongError(
                f"`breaks=` has {second} after {first}. Count notes from the start of the song, such as 8,14,22."
            )
