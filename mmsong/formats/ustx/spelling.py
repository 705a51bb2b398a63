"""Syllables as OpenUtau's lyrics, a string a note, and back.

Its phonemizers look a word up exactly as typed, so punctuation stays off the notes. The full lyric goes
in the part's comment, which is believed for as long as it agrees with the notes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from mmsong import languages
from mmsong.formats.singers import PROLONGATION, SILENCES, as_sung, without_aliases
from mmsong.song import ELISION, Line, Note, Song, Syllable
from mmsong.song.scripts import UNSPACED

COMMENT_HEADING = "Lines and syllables:\n"

_LANGUAGE = "language: "
_NEXT_SYLLABLE, _NEXT_NOTE, _DEFAULT = "+", "+~", "a"
_PLACEHOLDERS = {_DEFAULT, "la", "あ", "ら", "啦"}
_JOIN, _WORDLESS, _SPACE, _INDENT, _HELD = "·", "♪", "␣", "  ", "→"
_READING = re.compile(r"(.*)⟨(.+)⟩")
_PUNCTUATED = re.compile(r"[^\w'+]*('?\w(?:.*\w)?'?)\W*")
_ONE_A_NOTE = re.compile(f"[{UNSPACED}]")


def runs(song: Song, reach: int = 0) -> Iterator[list[Syllable]]:
    """Group the syllables that share one lyric: a word, or one syllable of a script without spaces.

    OpenUtau cannot carry a word over a rest, so one longer than `reach` ticks starts a new run. A word that
    starts on the last note of another, as in `chan-te‿a-vec`, starts a run there, since a lyric is one word.
    """
    for word in (word for line in song.lines for word in line.words):
        run = [word[0]]
        for last, syllable in pairwise(word):
            rest = syllable.notes[0].onset - last.notes[-1].end
            ending, elided, opening = syllable.text.partition(ELISION)
            apart = _ONE_A_NOTE.search(last.text + syllable.text) and not (reach and _is_prolonged(syllable))
            if rest > reach or not (last.text and syllable.text) or apart:
                yield run
                run = []
            elif elided and ending and opening and not syllable.reading:
                yield [*run[:-1], replace(run[-1], text=run[-1].text + ending)]
                run, syllable = [], replace(syllable, text=opening)
            run.append(syllable)
        yield run


def spell(song: Song) -> list[list[str]]:
    """Return the lyric of each note, by run. A leading `?` tells OpenUtau to take the rest literally."""
    spelt: list[list[str]] = []
    for run in runs(song):
        words = "".join(map(as_sung, run)).replace("’", "'").split(ELISION)
        word = " ".join(match[1] if (match := _PUNCTUATED.fullmatch(x)) else x for x in words)
        word = word[1:-1] if len(word) > 2 and word[0] == word[-1] == "'" else word
        marks = [_NEXT_NOTE if index else _NEXT_SYLLABLE for syllable in run for index in range(len(syllable.notes))]
        first = _NEXT_NOTE if spelt and word == PROLONGATION else "?" * word.startswith("+") + word
        spelt.append([first or _DEFAULT, *marks[1:]])
    return spelt


def comment(song: Song) -> str:
    """Write out the lyric with its language, sections, lines, syllables and punctuation."""
    rows = [_LANGUAGE + song.language] if song.language else []
    held = {id(a) for a, b in pairwise(song.syllables) if _is_prolonged(b)}
    for section in song.sections:
        if section[0].section or section[0].section_start:
            rows.append(f"[{section[0].section or ''}]")
        for line in section:
            words = (_JOIN.join(_commented(syllable, id(syllable) in held) for syllable in word) for word in line.words)
            rows.append(_INDENT + " ".join(word.replace(" ", _SPACE) for word in words))
    return COMMENT_HEADING + "\n".join(rows)


def _is_prolonged(syllable: Syllable) -> bool:
    return re.sub(r"\W", "", as_sung(syllable)) == PROLONGATION


def _commented(syllable: Syllable, counted: bool) -> str:
    """Spell a syllable with its reading. Before a prolongation, whose notes look like its own, they are `counted`."""
    reading = f"⟨{syllable.reading}⟩" if syllable.reading else ""
    return (syllable.text or _WORDLESS) + reading + _HELD * (len(syllable.notes) - 1) * counted


def from_comment(text: str, sung: list[tuple[Note, str]]) -> Song | None:
    """Read what `comment` wrote onto these notes. Return None if it no longer spells the notes' lyrics."""
    if not text.startswith(COMMENT_HEADING):
        return None
    song, section, starts = Song(), None, False
    for row in text.removeprefix(COMMENT_HEADING).splitlines():
        if row.startswith(_LANGUAGE):
            song.language = row.removeprefix(_LANGUAGE)
        elif row.startswith("["):
            section, starts = row[1:-1] or None, True
        elif words := [word.replace(_SPACE, " ").split(_JOIN) for word in row.split()]:
            parts = [(part, index == len(word)) for word in words for index, part in enumerate(word, 1)]
            song.lines.append(Line([Syllable(part * (part != _WORDLESS), end) for part, end in parts], section, starts))
            starts = False
    position = 0
    for syllable, following in zip(song.syllables, [*song.syllables[1:], Syllable()], strict=False):
        text = syllable.text.rstrip(_HELD) or syllable.text
        count, read = 1 + len(syllable.text) - len(text), _READING.fullmatch(text)
        syllable.text, syllable.reading = (read[1], read[2]) if read else (text, None)
        ahead = _READING.sub(r"\2", following.text.rstrip(_HELD))
        while not _is_prolonged(Syllable(ahead)) and [x for _, x in sung[position + count : position + count + 1]] == [
            _NEXT_NOTE
        ]:
            count += 1
        syllable.notes = [note for note, _ in sung[position : position + count]]
        position += count
    if position != len(sung):
        return None
    return song if [lyric for run in spell(song) for lyric in run] == [lyric for _, lyric in sung] else None


def is_silent(lyric: str) -> bool:
    """Tell whether a note is a rest or a breath."""
    return lyric in SILENCES


def from_lyrics(sung: list[tuple[Note, str]], language: str | None) -> list[Syllable]:
    """Read the syllables of notes as people type them. Notes that all hold the default lyric have no words."""
    words: list[tuple[str, list[list[Note]]]] = []
    for (note, _), lyric in zip(sung, without_aliases([lyric for _, lyric in sung]), strict=True):
        if words and (lyric.startswith((_NEXT_NOTE, "+*")) or lyric == "-"):
            words[-1][1][-1].append(note)
        elif words and lyric.startswith(_NEXT_SYLLABLE):
            words[-1][1].append([note])
        else:
            words.append((_text(lyric), [[note]]))
    texts = {text for text, _ in words}
    if len(texts) == 1 and texts <= _PLACEHOLDERS:
        words = [("", slots) for _, slots in words]
    code = language or languages.detect(" ".join(text for text, _ in words))
    return [syllable for text, slots in words for syllable in _share(text, slots, code)]


def _text(lyric: str) -> str:
    """Strip a phonetic hint, as in `read[r eh d]`, and a mark that has no word to carry on."""
    if lyric.startswith(_NEXT_SYLLABLE) or lyric == "-":
        return ""
    return " ".join(re.sub(r"^\?(?=.)|\[[^][]*\]$", "", lyric).split())


def _share(word: str, slots: list[list[Note]], language: str | None) -> list[Syllable]:
    """Divide a word over its `+` notes as OpenUtau does: the last syllable takes the spare notes or letters."""
    parts = [word]
    if word and language and len(slots) > 1:
        split = [syllable.text for syllable in languages.get(language).split(word)]
        parts = split if "".join(split) == word else parts
    last = min(len(parts), len(slots)) - 1
    syllables = [Syllable(part, False, notes) for part, notes in zip(parts[:last], slots, strict=False)]
    return [*syllables, Syllable("".join(parts[last:]), True, [note for notes in slots[last:] for note in notes])]
