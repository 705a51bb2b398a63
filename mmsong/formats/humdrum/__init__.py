"""Humdrum: `**kern` spines, with the words of the `**silbe` or `**text` spines to their right."""

import html
import logging
import re

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.humdrum.score import Score
from mmsong.formats.options import ReadOptions
from mmsong.formats.sheet import sing
from mmsong.song import Song
from mmsong.song.validation import MAX_NOTES, check_limit

logger = logging.getLogger(__name__)

_REFERENCE = re.compile(r"!!!(OTL|COM|LYR)[0-9]*(?:@@?[A-Z]+)?:(.+)")


def read(data: bytes, options: ReadOptions) -> Song:
    """The first score in the file. Phrase marks give its lines."""
    rows = decode(data, options.encoding).splitlines()
    check_limit(len(rows), MAX_NOTES, "rows")
    score, references = None, dict[str, str]()
    for number, row in enumerate(map(str.strip, rows), 1):
        if match := _REFERENCE.fullmatch(row):
            references.setdefault(match[1], " ".join(html.unescape(match[2]).split()))
        if not row or row[0] == "!" or not (score.spines if score else row.startswith("**")):
            if score and row.startswith("**"):
                logger.warning("The file has several scores; the first was read. Save another by itself to read it.")
                break
            continue
        tokens = row.split() if row.startswith("**") else [*filter(None, map(str.strip, row.split("\t")))]
        score = score or Score(len(tokens))
        try:
            score.row(tokens)
        except MmsongError as error:
            raise MmsongError(f"line {number}: {error}") from error
    if score is None:
        raise MmsongError("no row starts with **kern or another spine's name, so it is not Humdrum. Check the file.")
    song = sing(score.sheet(options.track), options.verse)
    if score.spines:
        logger.warning("The score does not end with a row of *-, so the file may have been cut short.")
    if score.lost:
        logger.warning("Syllables that stand beside no note were left out: %d.", score.lost)
    song.title = references.get("OTL") or None
    song.metadata = {
        name: references[key] for key, name in (("COM", "composer"), ("LYR", "lyricist")) if key in references
    }
    if any(syllable.reading and syllable.reading.endswith("6") for syllable in song.syllables):
        song.language = "yue"  # Only Jyutping has a sixth tone.
    return song
