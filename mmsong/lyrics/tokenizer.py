"""Normalises and tokenizes lines of text for the language model, and counts their syllables."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, starmap

from tokenizers import Tokenizer, normalizers

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.alphabetic import Alphabetic
from mmsong.song.scripts import UNSPACED

_LETTERS = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])+"  # With accents and Indic vowel signs.
WORD = re.compile(rf"[{UNSPACED}]|'?{_LETTERS}(?:'{_LETTERS})*'?")
"""In scripts without spaces, each character is a word."""
_WORD_OR_PAUSE = re.compile(rf"{WORD.pattern}|[,;:.!?—]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ANCHOR = "a"
_REQUEST, _OPENING = "Write these. Give only the lines that are sung. ", "Verse 1:"


@dataclass(frozen=True)
class EncodedLine:
    """A line's tokens, starting with a line break. `sung` counts the line's syllables up to each token.

    `last` is the first token of its last word, as that is spelt after a space. `heading` has the tokens of a
    section's heading that stands before it, with a line break of its own.
    """

    ids: list[int]
    sung: list[int]
    last: int = 0
    heading: list[int] = field(default_factory=list)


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
        if self.base.normalizer and "\n" not in self.base.normalizer.normalize_str("a\na"):  # As in BERT's.
            mark = "." if self.base.token_to_id("，") is None or languages.get(language).spaced else "，"
            self.base.normalizer = normalizers.Sequence([normalizers.Replace("\n", mark), self.base.normalizer])
        self.language = language
        self.chat: tuple[list[int], list[int]] | None = None
        """The ids before and after a user's message, for an untrained chat model."""
        self.line_break, self.comma, self.hint = (self.after(_ANCHOR, [mark])[0][-1] for mark in "\n,#")

    def ids(self, text: str) -> list[int]:
        """Encode a prompt. A chat model is asked for it in its own template, and its answer opens with a heading."""
        if self.chat:
            parts = (_REQUEST + text.rstrip(":"), _OPENING)
            request, opening = (self.base.encode(part, add_special_tokens=False).ids for part in parts)
            return [*self.chat[0], *request, *self.chat[1], *opening]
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

    def line(self, text: str, heading: str = "") -> EncodedLine:
        """Encode a line in its `plain` form."""
        above = [self.line_break, *self.spell([heading], first=True)[0]] if heading else []
        if not (text := plain(text)):
            return EncodedLine([self.line_break], [0], heading=above)
        ids = self.spell([text], first=True)[0]
        last = self.spell(WORD.findall(text)[-1:], first=False)[0][0]
        sung = self.sung([ids[: stop + 1] for stop in range(len(ids))])
        return EncodedLine([self.line_break, *ids], [0, *sung], last, above)

    def sung(self, rows: list[list[int]]) -> list[int]:
        """Count the syllables in each row of tokens. An unfinished word counts as it is spelt so far."""
        lines, elides = map(WORD.findall, self.base.decode_batch(rows)), elision_rule(self.language)
        return [
            sum(_syllables(word, self.language) for word in words)
            - sum(starmap(elides, pairwise(words)) if elides else ())
            for words in lines
        ]


def elision_rule(language: str) -> Callable[[str, str], bool] | None:
    """Return the test of whether two words share a note, or None in a language where they never do."""
    rules = languages.get(language)
    return rules.elides if isinstance(rules, Alphabetic) and type(rules).elides is not Alphabetic.elides else None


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
