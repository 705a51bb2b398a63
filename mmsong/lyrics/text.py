"""Lines of text as the language model reads them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from tokenizers import Tokenizer

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.english import English
from mmsong.languages.scripts import UNSPACED

_LETTERS = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])+"  # With accents and Indic vowel signs.
WORD = re.compile(rf"[{UNSPACED}]|'?{_LETTERS}(?:'{_LETTERS})*'?")
"""In scripts without spaces, each character is a word."""
_WORD_OR_PAUSE = re.compile(rf"{WORD.pattern}|[,;:.!?—]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ENGLISH = English()
_ANCHOR = "a"


@dataclass(frozen=True)
class Words:
    """A line's tokens, from the line break before it, and the syllables that are sung once each has been read.

    `last` is the first token of its last word, as that is spelt after a space.
    """

    ids: list[int]
    sung: list[int]
    last: int = 0


class LyricTokenizer:
    """Text in one language to a language model's tokens."""

    def __init__(self, tokenizer_file: bytes, language: str) -> None:
        try:
            self.tokenizer = Tokenizer.from_buffer(tokenizer_file)
        except ValueError as error:
            raise MmsongError("the language model's tokenizer.json is damaged. Fetch it again.") from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # A user's "<|endoftext|>" is only text.
        self.language = language
        self.line_break, self.comma, self.hint = (self.after(_ANCHOR, [mark])[0][-1] for mark in "\n,#")

    def ids(self, text: str) -> list[int]:
        """The tokens that open a text."""
        return list(self.tokenizer.encode(text).ids)

    def after(self, before: str, texts: list[str]) -> list[list[int]]:
        """Each text's tokens where it follows another. Some tokenizers would add a space to one that stood alone."""
        rows = self.tokenizer.encode_batch_fast([before, *(before + text for text in texts)], add_special_tokens=False)
        return [row.ids[len(rows[0]) :] or row.ids[-1:] for row in rows[1:]]

    def spell(self, words: list[str], *, first: bool) -> list[list[int]]:
        """Each word's tokens where it opens a line, or where it follows another."""
        if first:
            return self.after(f"{_ANCHOR}\n", [capital(word) for word in words])
        return self.after("1", [joined(word) for word in words])

    def line(self, text: str) -> Words:
        """A line, in its `plain` form."""
        if not (text := plain(text)):
            return Words([self.line_break], [0])
        ids = self.spell([text], first=True)[0]
        last = self.spell(WORD.findall(text)[-1:], first=False)[0][0]
        return Words([self.line_break, *ids], [0, *self.sung([ids[: stop + 1] for stop in range(len(ids))])], last)

    def sung(self, rows: list[list[int]]) -> list[int]:
        """The syllables in the start of each of some lines. A word that is cut short counts as it is spelt so far."""
        texts = self.tokenizer.decode_batch(rows)
        return [sum(_syllables(word, self.language) for word in WORD.findall(text)) for text in texts]


def capital(text: str) -> str:
    """The text as it opens a line."""
    return text[:1].upper() + text[1:]


def is_unspaced(text: str) -> bool:
    """Whether the text starts in a script that has no spaces."""
    return bool(_UNSPACED.match(text))


def joined(word: str) -> str:
    """The word as it follows another."""
    return word if is_unspaced(word) else f" {word}"


def plain(text: str) -> str:
    """A line as the model reads it: its words, a capital first, and a comma for any pause between spaced words."""
    line = ""
    for part in _WORD_OR_PAUSE.findall(unicodedata.normalize("NFC", text.replace("’", "'"))):
        if WORD.match(part):
            line += joined(part)
        elif line and line[-1] != "," and not is_unspaced(line[-1]):
            line += ","
    return capital(line.strip(", "))


@lru_cache(maxsize=200_000)
def _syllables(word: str, language: str) -> int:
    if is_unspaced(word):
        return 1
    if language != "en":
        try:
            return max(1, len(languages.get(language).split(word)))
        except MmsongError:
            return 1
    if found := _ENGLISH.lookup(word):
        return len(found[0])
    return max(1, len(re.findall("[aeiouy]+", re.sub(r"(?<=[^aeiouy])(?<![^aeiouyl]l)e$", "", word.lower()))))
