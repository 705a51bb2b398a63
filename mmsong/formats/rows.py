"""Rows of text under a melody that are not verses: chord symbols, and the pronunciation of another row."""

from collections.abc import Sequence

from mmsong import languages
from mmsong.song.chords import is_chord
from mmsong.song.scripts import CJK


def is_chord_row(texts: Sequence[str]) -> bool:
    """Tell whether nine tenths of a row are chord symbols, and not only ones that are words too, such as `A`."""
    chords = [text for text in texts if is_chord(text.strip("[]"))]
    return len(chords) >= max(2, 0.9 * len(texts)) and bool({*chords} - {"A", "Am", "Ab", "Em"} or len({*chords}) > 1)


def is_reading_row(pairs: Sequence[tuple[str, str]]) -> bool:
    """Tell whether the second texts of some pairs romanise the first, as pinyin does under Chinese characters."""
    under = [second for first, second in pairs if CJK.search(first) and not CJK.search(second)]
    return len(under) >= 0.8 * len(pairs) and languages.of_readings(under) is not None
