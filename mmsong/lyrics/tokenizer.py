"""Normalises and tokenizes lines of text for the language model, and counts their syllables."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from tokenizers import Tokenizer

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.song.scripts import UNSPACED

_LETTERS = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])+"  # With accents and Indic vowel signs.
WORD = re.compile(rf"[{UNSPACED}]|'?{_LETTERS}(?:'{_LETTERS})*'?")
"""In scripts without spaces, each character is a word."""
_WORD_OR_PAUSE = re.compile(rf"{WORD.pattern}|[,;:.!?—]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ANCHOR = "a"


@dataclass(frozen=True)
class EncodedLine:
    """A line's tokens, starting with a line break. `sung` counts the line's syllables up to each token.

    `last` is the first token of its last word, as that is spelt after a space.
    """

    ids: list[int]
    sung: list[int]
    last: int = 0


class LyricTokenizer:
    """Wraps a language model's tokenizer, which is `base`, for the lyrics of one language."""

    def __init__(self, tokenizer_file: bytes, language: str) -> None:
        try:
            self.base = Tokenizer.from_buffer(tokenizer_file)
        except ValueError as error:
            raise MmsongError("the language model's tokenizer.json is damaged. Fetch it again.") from error
        self.base.no_padding()
        self.base.no_truncation()
        self.base.encode_special_tokens = True  # A user's "<|endoftext|>" is only text.
        self.language = language
        self.line_break, self.comma, self.hint = (self.after(_ANCHOR, [mark])[0][-1] for mark in "\n,#")

    def ids(self, text: str) -> list[int]:
        """Encode the start of a text."""
        return list(self.base.encode(text).ids)

    def after(self, before: str, texts: list[str]) -> list[list[int]]:
        """Encode each text as it follows `before`. Some tokenizers would add a space to a text that stood alone."""
        rows = self.base.encode_batch_fast([before, *(before + text for text in texts)], add_special_tokens=False)
        return [row.ids[len(rows[0]) :] or row.ids[-1:] for row in rows[1:]]

    def spell(self, words: list[str], *, first: bool) -> list[list[int]]:
        """Encode each word as the first of a line, or as a later one."""
        if first:
            return self.after(f"{_ANCHOR}\n", [capital(word) for word in words])
        return self.after("1", [joined(word) for word in words])

    def line(self, text: str) -> EncodedLine:
        """Encode a line in its `plain` form."""
        if not (text := plain(text)):
            return EncodedLine([self.line_break], [0])
        ids = self.spell([text], first=True)[0]
        last = self.spell(WORD.findall(text)[-1:], first=False)[0][0]
        return EncodedLine(
            [self.line_break, *ids], [0, *self.sung([ids[: stop + 1] for stop in range(len(ids))])], last
        )

    def sung(self, rows: list[list[int]]) -> list[int]:
        """Count the syllables in each row of tokens. An unfinished word counts as it is spelt so far."""
        texts = self.base.decode_batch(rows)
        return [sum(_syllables(word, self.language) for word in WORD.findall(text)) for text in texts]


def capital(text: str) -> str:
    """Capitalise the first letter, and leave the rest."""
    return text[:1].upper() + text[1:]


def is_unspaced(text: str) -> bool:
    """Tell whether the text starts in a script that has no spaces."""
    return bool(_UNSPACED.match(text))


def joined(word: str) -> str:
    """Put a space before a word, unless its script has none."""
    return word if is_unspaced(word) else f" {word}"


def plain(text: str) -> str:
    """Normalise a line to its words, with a capital first and a comma for any pause between spaced words."""
    line = ""
    for part in _WORD_OR_PAUSE.findall(unicodedata.normalize("NFC", text.replace("’", "'"))):
        if WORD.match(part):
            line += joined(part)
        elif line and line[-1] != "," and not is_unspaced(line[-1]):
            line += ","
    return capital(line.strip(", "))


@lru_cache(maxsize=200_000)
def _syllables(word: str, language: str) -> int:
    return 1 if is_unspaced(word) else languages.get(language).count_syllables(word)
