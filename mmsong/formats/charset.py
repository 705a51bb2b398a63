"""Bytes to text, for every format that does not state its encoding."""

from charset_normalizer import from_bytes

from mmsong.errors import MmsongError

_WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")
"""Any short bytes pass for these, so they are tried only with a zero byte or a byte order mark."""
ENCODINGS = ("utf_8", "cp1252", "gb18030", "big5hkscs", "cp950", "cp932")
"""The encodings that are found without being named."""


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return the text, without a byte order mark. Give all of a song's text at once: detection needs length."""
    # Text that is valid UTF-8 is UTF-8: left to its statistics, the library reads a lone © as two katakana.
    if encoding is None and b"\0" not in data and data.decode(errors="ignore").encode() == data:
        encoding = "utf-8"
    if encoding is None:
        wide = b"\0" in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))
        candidates = [*ENCODINGS, *(_WIDE if wide else ())]
        # One long sample: the default five short ones miss the few accents of an English text, and it reads as Chinese.
        best = from_bytes(data, steps=1, chunk_size=2**16, cp_isolation=candidates, preemptive_behaviour=False).best()
        if best is None:
            raise MmsongError("it is not text in an encoding that can be found. Save it as UTF-8, or give `encoding=`.")
        return str(best).removeprefix("\ufeff")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise MmsongError(f"its text is not in {encoding}. Name another encoding, or leave `encoding=` out.") from None
    except (LookupError, ValueError):
        raise MmsongError(f"{encoding!r} is not an encoding. Name one such as utf-8, gbk, big5 or cp1252.") from None
