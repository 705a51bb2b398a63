"""Humdrum: `**kern` spines, with the words of the `**silbe` or `**text` spines to their right."""

import html
import logging
import re

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.humdrum.parser import Parser
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import perform
from mmsong.song import Song
from mmsong.song.validation import MAX_NOTES, check_limit

logger = logging.getLogger(__name__)

_REFERENCE = re.compile(r"!!!(OTL|COM|LYR)[0-9]*(?:@@?[A-Z]+)?:(.+)")


def read(data: bytes, options: ReadOptions) -> Song:
    """Read the first score in the file. Phrase marks give its lines."""
    rows = decode(data, options.encoding).splitlines()
    check_limit(len(rows), MAX_NOTES, "rows")
    parser, references = None, dict[str, str]()
    for number, row in enumerate(map(str.strip, rows), 1):
        if match := _REFERENCE.fullmatch(row):
            references.setdefault(match[1], " ".join(html.unescape(match[2]).split()))
        if not row or row[0] == "!" or not (parser.spines if parser else row.startswith("**")):
            if parser and row.startswith("**"):
                logger.warning("The file has several scores; the first was read. Save another by itself to read it.")
                break
            continue
        tokens = row.split() if row.startswith("**") else [*filter(None, map(str.strip, row.split("\t")))]
        parser = parser or Parser(len(tokens))
        try:
            parser.row(tokens)
        except MmsongError as error:
            raise MmsongError(f"line {number}: {error}") from error
    if parser is None:
        raise MmsongError("no row starts with **kern or another spine's name, so it is not Humdrum. Check the file.")
    performance = perform(parser.score(), options)
    song = performance.song
    if parser.spines:
        logger.warning("The score does not end with a row of *-, so the file may have been cut short.")
    if lost := sum(staff.lost for staff in parser.staves if staff.part is performance.lead):
        logger.warning("Syllables that stand beside no note were left out: %d.", lost)
    song.title = references.get("OTL") or None
    song.metadata = {
        name: references[key] for key, name in (("COM", "composer"), ("LYR", "lyricist")) if key in references
    }
    song.language = languages.of_readings([syllable.reading for syllable in song.syllables if syllable.reading])
    return song
