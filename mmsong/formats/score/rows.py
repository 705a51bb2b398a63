"""Taking out the rows under a part that are not verses: chord symbols, romanisations and copies."""

import logging
import re
from collections import defaultdict
from dataclasses import replace

from mmsong.formats.rows import is_chord_row, is_reading_row
from mmsong.formats.score.model import Part, Score, WrittenNote
from mmsong.song.scripts import HAN

logger = logging.getLogger(__name__)


def sort_rows(score: Score, part: Part, *, quiet: bool) -> None:
    """Turn a row of chord symbols into chords, and a row of pinyin or the like into readings of the row above."""
    rows: dict[int, dict[WrittenNote, str]] = defaultdict(dict)
    bars = {note: index for index, bar in enumerate(part.bars) for note in bar if note.top}
    for note in bars:
        for row, lyric in note.lyrics.items():
            if lyric.text and not lyric.literal:
                rows[row][note] = lyric.text
    for row, texts in sorted(rows.items(), reverse=True):
        note_names = len(texts) > 0.6 * len(bars) and all(len(text) < 3 for text in texts.values())
        others = [other for other in sorted(rows, key=lambda other: (other > row, abs(other - row))) if other != row]
        spelt = next((x for x in others if is_reading_row([(rows[x].get(n, ""), t) for n, t in texts.items()])), None)
        if is_chord_row([*texts.values()]) and not note_names:
            for note, text in texts.items():
                score.measures[bars[note]].chords.setdefault(note.onset, text.strip("[]"))
        elif spelt is not None:
            _set_readings(texts, spelt)
            part.reading_rows.add(row)
            if not quiet:
                logger.info("Row %d spells the words of row %d in Latin letters, so it is not a verse.", row, spelt)
        else:
            continue
        for note in bars:
            note.lyrics.pop(row, None)
        del rows[row]


def _set_readings(texts: dict[WrittenNote, str], row: int) -> None:
    """Keep a romanisation as the characters' readings if it has tones. Without them it would hide the dictionary's."""
    if sum(bool(re.search(r"\d|[^\x00-\x7fü]", text)) for text in texts.values()) > len(texts) / 2:
        for note, text in texts.items():
            if (lyric := note.lyrics.get(row)) and re.search(f"[{HAN}]", lyric.text or ""):
                note.lyrics[row] = replace(lyric, reading=re.sub(r"\W", "", text.lower()))
