"""From pasted text to clean, numbered lines: invisible characters, garbled UTF-8 and web markup are dealt with."""

import html
import logging
import re
import unicodedata

from mmsong.errors import MmsongError
from mmsong.formats.text.rows import Numbered
from mmsong.song.validation import MAX_LINES, check_limit

logger = logging.getLogger(__name__)

LONGEST_ROW = 10_000
"""In characters."""

_INVISIBLE = re.compile("[\xad\x1a\u200b\u200c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]|(?<=[\\w\\s])\u200d")
_ENTITY = re.compile(r"&(?:amp;)*(?:#\d{2,6}|#[xX][\da-fA-F]{2,5}|[A-Za-z]{2,8}\d?);")
_BREAK = re.compile(r"(?i)</?br\b[^<>]{0,100}>|</(?:div|li|h[1-6]|tr)>|(</p>)")
_TAGS = "p|div|span|a|[biuc]|em|strong|font|pre|h[1-6]|[ou]l|li|t[rd]|table|center|small|blockquote|html|body|ruby|v"
_MARKUP = re.compile(
    rf"(?i)<rt>.{{0,50}}?</rt>|</?(?:{_TAGS})(?:[ .][^<>]{{0,500}})?/?>|<!.{{0,500}}?>|"
    r"\[/?(?:ch|tab)\]|\{\\[^{}]*\}"
)
VERBATIM = re.compile(r"(?:\s|\[[\d:.]+\])*\\|\[(?:Title|Section|Words|Music|Words and music|Artist|Copyright|ti):")
"""Matches a line that is taken exactly as it is typed: one with a backslash in front, or a tag that holds a name."""
JOINER = "\u2060"
"""The word joiner, which is invisible. Straight after an LRC line's time, it stands for that backslash."""
_JOINED = re.compile(rf"(?m)^((?:\[[\d:.]+\])+)(?:<[\d:.]+>)?{JOINER}([^\r\n]*)")
_HIDDEN = re.compile(r"(?is)<(head|script|style)\b.*?(?:</\1>|\Z)")


def check_rows(count: int) -> None:
    """Refuse a text that has too many lines."""
    check_limit(count, 3 * MAX_LINES, "lines, counting headers and blank ones")


def clean_lines(text: str) -> Numbered:
    """Split a text into lines. The spacing inside each is kept, because it places chords."""
    if re.search("[\0-\x08\x0e-\x19\x1b\ud800-\udfff]", text):
        raise MmsongError("it holds binary data, not lyrics. Give plain text, or name its encoding with `encoding=`.")
    if re.match(r"(?i)\s*<(?:!doctype|html)", text):
        text = _HIDDEN.sub(lambda hidden: "\n" * hidden[0].count("\n"), text)
    if text.count("\\n") > 1 and "\n" not in text.strip():  # A string from a program or a JSON file.
        text = re.sub(r"(?:\\r)?\\n", "\n", text)
    text = _JOINED.sub(lambda line: line[1] + "\\" + re.sub(r"<\d+:[\d:.]+>", "", line[2]), text)
    rows = _without_mojibake(text).replace("\r\r\n", "\n").splitlines()
    check_rows(len(rows))
    lines: Numbered = []
    broken = False
    for number, row in enumerate(rows, 1):
        if len(row) > LONGEST_ROW:
            raise MmsongError(f"line {number} has over {LONGEST_ROW:,} characters. Put each sung line on its own.")
        parts, broken = ([row], False) if VERBATIM.match(row) else _without_markup(row, broken)
        lines += [(number, _normalised(part)) for part in parts]
    check_rows(len(lines))
    return lines


def _without_mojibake(text: str) -> str:
    """Repair UTF-8 that was once read as Windows-1252, which turns ’ into â€™."""
    if not re.search("[Â-ô][\x80-\xbf\u0152-\u2122]", text):
        return text
    from ftfy import fix_encoding

    repaired = "\n".join(line if VERBATIM.match(line) else fix_encoding(line) for line in text.split("\n"))
    if repaired != text:
        logger.info("Repaired letters that a wrong encoding had garbled.")
    return repaired


def _without_markup(row: str, broken: bool) -> tuple[list[str], bool]:
    """Split a row at its HTML line breaks, and say if it ends in one. `broken` says so of the row before."""
    if not re.search(r"[<&\[{]", row):
        return [row], False
    parts = [_MARKUP.sub("", part) for part in _BREAK.sub(lambda tag: "\n\n" if tag[1] else "\n", row).split("\n")]
    ends = len(parts) > 1 and not parts[-1].strip()
    parts = parts[: len(parts) - ends]
    if row.strip() and not parts[0].strip() and not (broken and re.match(r"(?i)\s*<br", row)):
        parts = parts[1:]  # A tag on a row of its own is no blank line, unless it is a second break.
    return [_ENTITY.sub(lambda x: html.unescape(re.sub("(?:amp;)+(?=.)", "", x[0])), part) for part in parts], ends


def _normalised(line: str) -> str:
    line = unicodedata.normalize("NFC", _INVISIBLE.sub("", line))
    line = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), line)
    return re.sub(r"[^\S\u3000]", " ", line.expandtabs()).rstrip()
