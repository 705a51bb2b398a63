"""What a chat model is told about a tune, and how its reply is read."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from mmsong import languages
from mmsong.song import Line, Song
from mmsong.song.beats import heard_weights

SYSTEM = (
    "You are a skilled lyricist who writes new words to existing tunes. You write natural, concrete lines that a "
    "singer would be glad to sing: one voice, one situation, with no filler and no word order bent for a rhyme."
)
ALTERNATIVES = 4
"""How many new versions of a line that does not fit are asked for in one round."""

_PATTERN = (
    "Each line must have exactly its number of syllables. Its pattern has a mark for each syllable: DUM is a strong "
    "beat, da a weak one, ~ a long note, and / a rest. A word of several syllables needs its stress on its strongest "
    "beat, and no word may cross a rest. Words of one syllable can go anywhere, but keep small ones such as 'the' off "
    "the strong beats. Do use longer words where they fit."
)
_REVIEW = (
    "The lyric now fits the tune. Read it again as a strict editor. A line is weak if it has a word that is there only "
    "for the rhyme or the count, lacks a word that speech would have, or is not what anyone would say. Give "
    f"{ALTERNATIVES} different new versions of each weak line, the best first. Sense comes before rhyme: if no rhyme "
    "is natural, give some versions without one, or give new versions of both lines. Leave the good lines out. "
    "Put each version on a row of its own, as its line's number, a full stop and its words, and add nothing else. "
    "If no line is weak, reply NONE."
)
_NUMBERED = re.compile(r"[\s>*_#-]*(?:line\s*)?(\d+)[a-z]?[*_]*\s*[.):：、]\s*(.+)", re.IGNORECASE)
_REMARK = re.compile(r"\s*[(\[（][^()\[\]]*[)\]）]\s*$")
_ECHO = re.compile(r"\bDUM\b|\bda[- ]da\b|\bsyllables?\b")


@dataclass(frozen=True)
class Sheet:
    """A song to be written, and what is asked of it. Lines are counted from 0, and shown counted from 1.

    A line that has some syllables' text already must begin with it. `repeats` maps a line to the line whose words it
    takes, and `rhymes` holds the groups of lines that must rhyme. Without `music`, only the syllable counts matter.
    """

    song: Song
    about: str | None
    style: str | None
    rhymes: Sequence[Sequence[int]]
    repeats: Mapping[int, int]
    music: bool = True

    def prompt(self, words: Mapping[int, str], wanted: Sequence[int], tried: Mapping[int, Sequence[str]]) -> str:
        """Return the request for the `wanted` lines, given the `words` so far and the attempts that were `tried`."""
        parts = [*self._task(), self._form(words, wanted)]
        if tried:
            failures = (f"{index + 1}. {reason}" for index in wanted for reason in tried.get(index, ()))
            parts += ["These attempts do not fit the tune:\n" + "\n".join(failures)]
            parts += [
                f"Give {ALTERNATIVES} different new versions of each line marked WRITE, the best first. Keep the "
                "meaning, so that any version joins the lines around it. Repeat the line's number before each version."
            ]
        numbers = ", ".join(str(index + 1) for index in wanted)
        parts += [
            f"Reply with lines {numbers} only, each on a row of its own as its number, a full stop and its words. "
            "Use ordinary spelling, with no marks for stress or syllables, and add nothing else."
        ]
        return "\n\n".join(parts)

    def review(self, words: Mapping[int, str], open_lines: Sequence[int]) -> str:
        """Return the request for better versions of whichever of the `open_lines` the model finds weak."""
        return "\n\n".join([*self._task(), self._form(words, open_lines), _REVIEW])

    def _task(self) -> list[str]:
        language = languages.get(self.song.language or "en").name
        topic = f" about: {self.about}" if self.about else ", on a subject of your choice"
        kind = f"{self.style} song" if self.style else "song"
        return [
            f"Write lyrics in {language} for a {kind}{topic}.",
            "Stay on the subject without merely naming it. Each line follows from the one before, and ends where a "
            "phrase can end. A chorus has a hook, and each verse moves the story on.",
            _PATTERN if self._has_beats else "Each line must have exactly its number of syllables.",
        ]

    @property
    def _has_beats(self) -> bool:
        return self.music and bool(self.song.meters) and languages.get(self.song.language or "en").spaced

    def _form(self, words: Mapping[int, str], wanted: Sequence[int]) -> str:
        """List the sections and lines, as far as the last wanted line and any later one that has words."""
        rows, index, last = [], 0, max([*wanted, *words])
        for section in self.song.sections:
            if index <= last:
                rows.append(f"[{section[0].section or 'section'}]")
            for line in section:
                if index in wanted:
                    wish = self._describe(index, line)
                    rows.append(f"{index + 1}. " + (f"{words[index]} ({wish})" if index in words else f"WRITE {wish}"))
                elif index in self.repeats and index <= last:
                    rows.append(f"{index + 1}. (repeats line {self.repeats[index] + 1})")
                elif index in words:
                    rows.append(f"{index + 1}. {words[index]}")
                index += 1
        return "\n".join(rows)

    def _describe(self, index: int, line: Line) -> str:
        unit = "syllables" if languages.get(self.song.language or "en").spaced else "syllables (one character each)"
        parts = [f"{len(line.syllables)} {unit}" + (f": {pattern(self.song, line)}" if self._has_beats else "")]
        if line.text:
            parts.append(f"begins with “{line.text}”")
        if partners := [str(other + 1) for group in self.rhymes if index in group for other in group if other != index]:
            parts.append(f"rhymes with line {' and '.join(partners)}")
        return "; ".join(parts)


def pattern(song: Song, line: Line) -> str:
    """Spell a line's rhythm, as in `da DUM da DUM~ / da DUM~`. A strong beat is a peak among its neighbours."""
    weights, notes = heard_weights(song, line), [syllable.notes for syllable in line.syllables]
    rests = [*(2 * (b[0].onset - a[-1].end) >= song.ticks_per_quarter for a, b in pairwise(notes)), False]
    lengths = [own[-1].end - own[0].onset for own in notes]
    marks = []
    for index, weight in enumerate(weights):
        around = weights[max(0, index - 1) : index + 2]
        long = lengths[index] >= max(song.ticks_per_quarter, 2 * sorted(lengths)[len(lengths) // 2])
        marks.append(("DUM" if weight == max(around) > min(around) else "da") + "~" * long + " /" * rests[index])
    return " ".join(marks)


def read_reply(reply: str) -> dict[int, list[str]]:
    """Return the versions that a reply gives for each line, counted from 0. Rows without a number are ignored.

    Markdown's marks and a closing remark in brackets are dropped, and so is a row that is not plain words.
    """
    versions = defaultdict(list)
    for match in filter(None, map(_NUMBERED.fullmatch, reply.splitlines())):
        text = " ".join(_REMARK.sub("", re.sub(r'[*_`"“”„«»]', "", match[2])).split()).strip("- ")
        plain = all(unicodedata.category(x)[0] in "LM" or x in " '’-–—,.;:!?¿¡…，。、！？；：" for x in text)
        if plain and any(map(str.isalpha, text)) and not _ECHO.search(text) and len(match[1]) < 6:
            versions[int(match[1]) - 1].append(text)
    return dict(versions)
