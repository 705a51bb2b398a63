r"""One line of text to syllables: what all languages share, which is punctuation and the user's marks.

`fi|re` splits a word exactly there, and `flower|` makes it one syllable. `重{chong2}` gives a reading.
`the‿old` puts two words on one note. A backslash makes the next mark, or space, plain text.
"""

import re
import unicodedata
from collections.abc import Callable

from mmsong.languages.detection import is_english
from mmsong.song import ELISION, Syllable
from mmsong.song.scripts import CJK, UNSPACED

Splitter = Callable[[str], list[Syllable]]
Cutter = Callable[[str], list[str] | None]
"""Cuts a romanised word into its syllables, or returns None if it is not one."""

_ESCAPED = r"\\[^0-9A-Za-z]"
_READING = r"\{[^{}|\\]{1,200}\}"
_RUN = re.compile(
    rf"(?P<space>\s*)(?:(?P<unspaced>(?:[{UNSPACED}](?:{_READING})?)+)|(?P<spaced>(?:{_ESCAPED}|[^\s{UNSPACED}])+))"
)
_PIECE = re.compile(rf"(?:{_ESCAPED}|[^|])+")
_WITH_READING = re.compile(rf"((?:{_ESCAPED}|[^{{])++)\{{((?:{_ESCAPED}|[^{{}}])++)\}}")
_LATIN_WORD = re.compile(rf"[^\W\d_{UNSPACED}](?:[^\W_{UNSPACED}]|['’](?=\w))*")
_BARRED = re.compile(rf"(?<![^\s{UNSPACED}])((?:{_ESCAPED}|[^\s|{UNSPACED}])*+\|(?:{_ESCAPED}|[^\s{UNSPACED}])*)")
_CLOSING = re.compile(r"[^\w\\(\[{<“‘«„¿¡（「『《〈【]*")
_OPENING = re.compile(r"[(\[{<“‘«„¿¡（「『《〈【]+")


def split_line(
    text: str, spaced: Splitter, unspaced: Splitter, elides: Callable[[str, str], bool] | None = None
) -> list[Syllable]:
    """Return the syllables of a line. Punctuation goes with the syllable beside it; a line of nothing else is empty.

    `spaced` splits a word with its punctuation, and `unspaced` a run of Chinese or Japanese with its readings.
    `elides` tells whether two words share a note. A word that the user split keeps its last syllable to itself.
    """
    syllables: list[Syllable] = []
    waiting = previous = ""
    runs = list(_RUN.finditer(unicodedata.normalize("NFC", text).strip()))
    phrased = any(len(re.sub(_READING, "", run["unspaced"] or "")) > 1 for run in runs)
    for before, run in zip([None, *runs], runs, strict=False):
        space, word = " " * bool(run["space"]), run["spaced"]
        if word is None:
            found = unspaced(run["unspaced"])
            if phrased and space and before and before["unspaced"]:
                syllables[-1].space_after = True
        elif "|" in re.sub(_ESCAPED, "", word):
            found = [_literal(piece) for piece in _PIECE.findall(word) if _unescape(piece).strip()]
            if found:
                found[-1].word_end = True
            word = ""
        else:
            if syllables and not space and not waiting and (closing := _CLOSING.match(word)):
                syllables[-1].text += closing[0]
                word = word[closing.end() :]
            word = _unescape(word).strip()
            found = _elided(word, spaced)
        if found:
            found[0].text = (waiting + space + found[0].text).strip()
            if elides and previous and elides(previous, "".join(x.text for x in found)):
                found[0].text = syllables.pop().text + ELISION + found[0].text
            syllables += found
            waiting, previous = "", word or ""
        elif word and (waiting or not syllables or _OPENING.fullmatch(word)):
            waiting += space + word
        elif word:
            syllables[-1].text += space + word
    if syllables:
        syllables[-1].text += waiting
    return syllables


def outside_bars(text: str, respell: Callable[[str], str]) -> str:
    """Respell a line, except for the words that the user split with bars."""
    return "".join(part if i % 2 else respell(part) for i, part in enumerate(_BARRED.split(text)))


def is_romanised(line: str, cut: Cutter) -> bool:
    """Tell whether a line is Chinese or Japanese in Latin letters: most words can be cut, and they are not English."""
    words = [] if CJK.search(line) else _LATIN_WORD.findall(line.lower().replace("’", "'"))
    return 2 * sum(bool(cut(word)) for word in words) > len(words) and not is_english(words)


def split_romanised(text: str, cut: Cutter) -> list[Syllable]:
    """Split what stands between two spaces, with its punctuation. Return nothing if a word of it cannot be cut."""
    syllables: list[Syllable] = []
    words = list(_LATIN_WORD.finditer(text))
    for word, stop in zip(words, [*(x.start() for x in words[1:]), len(text)], strict=False):
        if not (pieces := cut(word[0].replace("’", "'"))):
            return []
        pieces[0] = text[: word.start()] * (not syllables) + pieces[0]
        pieces[-1] += text[word.end() : stop]
        syllables += [Syllable(piece, False) for piece in pieces]
    if syllables:
        syllables[-1].word_end = True
    return syllables


def _unescape(text: str) -> str:
    return re.sub(_ESCAPED, lambda match: match[0][1], text)


def _literal(piece: str) -> Syllable:
    if match := _WITH_READING.fullmatch(piece):
        return Syllable(_unescape(match[1]).strip(), False, reading=_unescape(match[2]))
    return Syllable(_unescape(piece).strip(), False)


def _elided(word: str, spaced: Splitter) -> list[Syllable]:
    parts = [spaced(part) for part in word.split(ELISION)]
    if not all(parts):
        return spaced(word) if len(parts) > 1 else []
    syllables = parts[0]
    for part in parts[1:]:
        part[0].text = syllables.pop().text + ELISION + part[0].text
        syllables += part
    return syllables


def spell_out(syllables: list[Syllable]) -> str:
    """Return a word with the marks that make `split_line` give exactly these syllables."""

    def escape(text: str) -> str:
        return re.sub(rf"[\s\\|{{}}{UNSPACED}]", r"\\\g<0>", text)

    pieces = [escape(x.text) + (f"{{{escape(x.reading)}}}" if x.reading else "") for x in syllables]
    return "|".join(pieces) + "|" * (len(pieces) == 1 or bool(syllables[-1].reading))
