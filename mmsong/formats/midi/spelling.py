"""Spelling a song's words as events, in each dialect."""

from mmsong.formats.midi.dialects import HOLDS, LITERAL, Spelling
from mmsong.formats.midi.streams import Timed
from mmsong.formats.singers import PROLONGATION, as_sung
from mmsong.song import Line, Song, Syllable
from mmsong.song.scripts import CJK

_Texts = list[str | None]
"""A line's events, one for each note; None where a note has no event."""


def spell(song: Song, dialect: str, ticks: list[int]) -> Timed:
    """Spell a song's words as timed texts. `ticks` has the time at which each syllable starts."""
    spell_line = {"standard": _standard, "singer": _singer, "csl": _csl, "kar": _karaoke}[dialect]
    starts = iter(ticks)
    timed: Timed = []
    for section in song.sections if song.has_words else ():
        opening = True
        for line in section:
            times = [tick for s in line.syllables for tick in (next(starts), *(note.onset for note in s.notes[1:]))]
            if not line.text and dialect != "csl":
                continue
            events = [(tick, text) for tick, text in zip(times, spell_line(line), strict=True) if text is not None]
            if dialect == "standard":
                timed += [(timed[-1][0], "\n")] if opening and timed else []
                events.append((times[-1] + bool(line.notes), "\r"))
            elif dialect == "kar":
                events[0] = events[0][0], ("\\" if opening else "/") + events[0][1]
            timed += events
            opening = False
    return timed


def spell_like(line: Line, spelling: Spelling, texts: list[str]) -> Timed:
    """Spell one line as a file's other events, `texts`, are spelt. It gets no marks for the line's start or end."""
    if spelling.spaces:
        leading = sum(text.startswith(" ") for text in texts) > sum(text.endswith(" ") for text in texts)
        spelt = _karaoke(line) if leading else [text or (text if "" in texts else None) for text in _standard(line)]
    elif spelling.full_stops and any(text.endswith(".") for text in texts):
        spelt = _csl(line)
    else:
        spelt = _singer(line) if "+" in texts else _hyphens(line, next((x for x in HOLDS if x in texts), None))
    return [(note.onset, text) for note, text in zip(line.notes, spelt, strict=True) if text is not None]


def _hyphens(line: Line, hold: str | None) -> _Texts:
    texts: _Texts = []
    for syllable in line.syllables:
        hyphen = "-" * (not syllable.word_end and not CJK.search(syllable.text))
        texts += [_guard(syllable.text) + hyphen if syllable.text else None, *_further(syllable, hold)]
    return texts


def _further(syllable: Syllable, mark: str | None) -> _Texts:
    return [mark] * (len(syllable.notes) - 1)


def _guard(text: str) -> str:
    """Protect text that a dialect without spaces would take for a mark."""
    before = text in HOLDS or text.startswith(("+", "-", "/", "\\", "{"))
    return LITERAL * before + text + LITERAL * text.endswith(("-", "/", "\\"))


def _standard(line: Line) -> _Texts:
    texts: _Texts = []
    for syllable in line.syllables:
        text = syllable.text and syllable.text + " " * (syllable.word_end or syllable is line.syllables[-1])
        texts += [text or None, *_further(syllable, "" if text else None)]
    return texts


def _karaoke(line: Line) -> _Texts:
    texts: _Texts = []
    space = ""
    for syllable in line.syllables:
        guard = LITERAL * (syllable.text.startswith(("/", "\\")) or (syllable.text.startswith("@") and not space))
        text = space + guard + syllable.text + LITERAL * syllable.text.endswith(("/", "\\"))
        texts += [text if syllable.text else None, *_further(syllable, None)]
        if syllable.text:
            space = " " * syllable.word_end
    return texts


def _singer(line: Line) -> _Texts:
    """Put each word whole on its first note, or a syllable on each note in a script without spaces."""
    texts: _Texts = []
    for word in line.words:
        whole = all(syllable.text and not CJK.search(syllable.text) for syllable in word)
        for index, syllable in enumerate(word):
            text = "+" if whole and index else _guard("".join(map(as_sung, word if whole else [syllable])))
            text = "-" if text == PROLONGATION and texts else text
            texts += [text or None, *_further(syllable, "-" if text else None)]
    return texts


def _csl(line: Line) -> _Texts:
    """Write one event for every note, as CSL-L2M's reader pairs them by index."""
    texts: _Texts = []
    for syllable in line.syllables:
        texts += [_guard(syllable.text) + LITERAL * syllable.text.endswith(".") or "*", *_further(syllable, "*")]
    return [*texts[:-1], f"{texts[-1]}."]
