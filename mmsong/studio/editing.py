"""Changes that are made to a song by hand. Each function returns a new song."""

from dataclasses import replace

from mmsong import languages
from mmsong.arrange import cycle, harmonise, parse_progression, with_chords
from mmsong.errors import MmsongError
from mmsong.formats.text.reader import guess_language
from mmsong.song import Chord, Key, Note, Song
from mmsong.song.transforms import map_notes
from mmsong.song.underlay import underlay


def with_language(song: Song, typed: dict[int, str], language: str | None = None) -> Song:
    """Name the language of a song in which some lines (from 1) are typed anew: the given one, its own, or a guess."""
    if language:
        return replace(song, language=languages.get(language).code, guessed=song.guessed - {"language"})
    if song.has_words and "language" not in song.guessed and languages.knows(song.language):
        return song
    code = guess_language([typed.get(number, line.text) for number, line in enumerate(song.lines, 1)])
    return replace(song, language=code if languages.knows(code) else "en", guessed=song.guessed | {"language"})


def set_words(song: Song, number: int, text: str, language: str | None = None) -> Song:
    """Put other words on the notes of a line, counted from 1."""
    song = with_language(song, {number: text}, language)
    rules = languages.rules(song.language)
    syllables = rules.split(text)
    return underlay(song, number, syllables, rules.analyse(syllables))


def move_note(song: Song, index: int, *, steps: int = 0, semitones: int = 0) -> Song:
    """Raise a note of `song.notes` by steps of its key's scale and by semitones. Negative numbers lower it."""
    note = _note(song, index)
    scale = next((key for key in reversed(song.keys) if key.onset <= note.onset), song.key or Key()).scale
    beyond = range(note.pitch + 1, 128) if steps > 0 else range(note.pitch - 1, -1, -1)
    reached = [note.pitch, *(pitch for pitch in beyond if pitch % 12 in scale)][: abs(steps) + 1]
    return _with_notes(song, {note: replace(note, pitch=min(max(reached[-1] + semitones, 0), 127))})


def stretch_note(song: Song, index: int, sixteenths: int) -> Song:
    """Lengthen a note of `song.notes`, or shorten it, so that the notes after the next stay where they are.

    It takes its time from a rest, and then from the next note. It gives time to a next note that it touches in its
    line. Neither becomes shorter than a sixteenth.
    """
    note, unit = _note(song, index), max(1, song.ticks_per_quarter // 4)
    end, changed = max(note.end + sixteenths * unit, min(note.end, note.onset + unit)), {}
    for after in song.notes[index + 1 : index + 2]:
        end = min(end, max(after.onset, after.end - unit))
        touches = after.onset == note.end and all(after != line.notes[0] for line in song.lines)
        if touches or end > after.onset:
            changed[after] = replace(after, onset=end, duration=after.end - end)
    if sixteenths and end == note.end:
        cause = "the next note has no time to give. Lengthen that first" if sixteenths > 0 else "it cannot be shorter"
        raise MmsongError(f"{cause}.")
    return _with_notes(song, changed | {note: replace(note, duration=end - note.onset)})


def set_chords(song: Song, text: str) -> Song:
    """Replace all the chords by a progression, or by `auto` or `none`."""
    match text.strip().lower():
        case "auto":
            return harmonise(song)
        case "none":
            return replace(song, chords=[])
    return with_chords(song, text)


def set_bar_chords(song: Song, index: int, text: str) -> Song:
    """Replace the chords of the bar in which a note starts. With none, the chord before goes on through that bar."""
    onset = _note(song, index).onset
    bar = next(bar for bar in song.bars() if onset < bar.onset + bar.duration)
    end = bar.onset + bar.duration
    symbols = [symbol for part in parse_progression(text) for symbol in part] if text.strip() else []
    chords = [chord for chord in song.chords if chord.onset < bar.onset]
    chords += cycle([symbols], [bar], song.ticks_per_quarter)
    later = [chord for chord in song.chords if chord.onset >= end]
    held = [chord.symbol for chord in song.chords if chord.onset < end][-1:]
    if end < song.end and not (later and later[0].onset == end) and held != [chord.symbol for chord in chords[-1:]]:
        chords += [Chord(symbol, end) for symbol in held]  # The next bar keeps the chord that it had.
    return replace(song, chords=chords + later)


def _note(song: Song, index: int) -> Note:
    if not 0 <= index < len(song.notes):
        raise MmsongError(f"there is no note {index}. The song has {len(song.notes)}, counted from 0.")
    return song.notes[index]


def _with_notes(song: Song, changed: dict[Note, Note]) -> Song:
    return replace(song, lines=[map_notes(line, lambda note: changed.get(note, note)) for line in song.lines])
