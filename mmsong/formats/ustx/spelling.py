"""Syllables as OpenUtau's lyrics, a string a note, and back.

Its phonemizers look a word up exactly as typed, so punctuation stays off the notes. The full lyric goes
in the part's comment, which is believed for as long as it agrees with the notes.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from mmsong import languages
from mmsong.song import ELISION, Line, Note, Song, Syllable
from mmsong.song.scripts import UNSPACED

COMMENT_HEADING = "Lines and syllables:\n"

_LANGUAGE = "language: "
_NEXT_SYLLABLE, _NEXT_NOTE, _DEFAULT = "+", "+~", "a"
_PLACEHOLDERS = {_DEFAULT, "la", "あ", "ら", "啦"}
_SILENCES = {"R", "AP", "SP", "br", "息"}
_JOIN, _WORDLESS, _SPACE, _INDENT = "·", "♪", "␣", "  "
_PUNCTUATED = re.compile('["“‘«„¿¡(（「『《]*(\\w(?:.*\\w)?)["”»,.;:!?…—)，。、；：！？）」』》]*')
_ONE_A_NOTE = re.compile(f"[{UNSPACED}]")


def runs(song: Song, reach: int = 0) -> Iterator[list[Syllable]]:
    """Group the syllables that share one lyric: a word, or one syllable of a script without spaces.

    OpenUtau cannot carry a word over a rest, so one longer than `reach` ticks starts a new run.
    """
    for word in (word for line in song.lines for word in line.words):
        run = [word[0]]
        for last, syllable in pairwise(word):
            rest = syllable.notes[0].onset - last.notes[-1].end
            if rest > reach or not (last.text and syllable.text) or _ONE_A_NOTE.search(last.text + syllable.text):
                yield run
                run = []
            run.append(syllable)
        yield run


def spell(song: Song) -> list[list[str]]:
    """Return the lyric of each note, by run. A leading `?` tells OpenUtau to take the rest literally."""
    spelt, wordless = [], "" if song.has_words else _DEFAULT
    for run in runs(song):
        word = "".join(syllable.text for syllable in run).replace(ELISION, " ")
        word = match[1] if (match := _PUNCTUATED.fullmatch(word)) else word
        marks = [_NEXT_NOTE if index else _NEXT_SYLLABLE for syllable in run for index in range(len(syllable.notes))]
        spelt.append(["?" * word.startswith("+") + word or wordless, *marks[1:]])
    return spelt


def comment(song: Song) -> str:
    """Write out the lyric with its language, sections, lines, syllables and punctuation."""
    rows = [_LANGUAGE + song.language] if song.language else []
    for section in song.sections:
        if section[0].section or section[0].section_start:
            rows.append(f"[{section[0].section or ''}]")
        for line in section:
            words = (_JOIN.join(syllable.text or _WORDLESS for syllable in word) for word in line.words)
            rows.append(_INDENT + " ".join(word.replace(" ", _SPACE) for word in words))
    return COMMENT_HEADING + "\n".join(rows)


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
    slots: list[list[Note]] = []
    for note, lyric in sung:
        if lyric != _NEXT_NOTE or not slots:
            slots.append([])
        slots[-1].append(note)
    if len(slots) != len(song.syllables):
        return None
    for syllable, notes in zip(song.syllables, slots, strict=True):
        syllable.notes = notes
    return song if [lyric for run in spell(song) for lyric in run] == [lyric for _, lyric in sung] else None


def is_silent(lyric: str) -> bool:
    """Tell whether a note is a rest or a breath."""
    return lyric in _SILENCES


def from_lyrics(sung: list[tuple[Note, str]], language: str | None) -> list[Syllable]:
    """Read the syllables of notes as people type them. Notes that all hold the default lyric have no words."""
    words: list[tuple[str, list[list[Note]]]] = []
    for note, lyric in sung:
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
