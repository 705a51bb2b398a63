"""Bytes to text, for every format that does not state its encoding."""

import logging

import chardet

from mmsong.errors import MmsongError

logger = logging.getLogger(__name__)

ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "euc-jp", "cp949"),
)
"""The encodings that are found without being named. Each further one would take some short lyrics from these."""
_NO_MATCH = 0.0015
"""A confidence below this means that no language's statistics fit."""


def detect(data: bytes) -> str | None:
    """Return the name of the likeliest encoding, or None if the bytes are not text.

    Where nothing fits it is Shift-JIS. chardet rules that out for text that is nearly all hiragana, which is how
    singing synthesisers store lyrics.
    """
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, no_match_encoding="cp932")
    return "cp932" if found["confidence"] < _NO_MATCH and found["encoding"] != "utf-8" else found["encoding"]


def decode(data: bytes, encoding: str | None = None, *, notice: bool = True) -> str:
    """Return the text, without a byte order mark. Give all of a song's text at once, as detection needs length.

    With `notice`, a guess other than Unicode is logged as a warning.
    """
    unknown = MmsongError("it is not text in an encoding that can be found. Save it as UTF-8, or give `encoding=`.")
    if not (name := encoding or detect(data)):
        raise unknown
    try:
        text = data.decode(name).removeprefix("\ufeff")
    except UnicodeError:
        wrong = MmsongError(f"its text is not in {encoding}. Name another encoding, or leave `encoding=` out.")
        raise wrong if encoding else unknown from None
    except (LookupError, ValueError):
        raise MmsongError(f"{encoding!r} is not an encoding. Name one such as utf-8, gbk, big5 or cp1252.") from None
    if notice and not encoding and not text.isascii() and not name.lower().startswith("utf"):
        logger.warning(
            "Guessed the encoding %s. If the words look wrong, give `encoding=` or save it as UTF-8.",
            name,
        )
    return text
