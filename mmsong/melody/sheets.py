"""Chord sheets, whose chords stand on the words: moving them to a key, and completing the sections that have none."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle

from mmsong.languages.labels import labelled
from mmsong.melody.form import find_ad_libs
from mmsong.song import Key, Line, Song
from mmsong.song.chords import parse_chord, sheet_symbols, transpose_chord
from mmsong.song.sections import section_spans
from mmsong.song.transforms import map_sheet

logger = logging.getLogger(__name__)

OPEN = ""
"""The symbol that starts a passage whose chords are to be found for its tune."""


def without_sheet(line: Line) -> Line:
    """Return a line without a chord sheet's chords."""
    return replace(line, lead_in=(), syllables=[replace(syllable, chords=()) for syllable in line.syllables])


def foreign_share(symbols: Iterable[str], key: Key) -> float:
    """Return the share of the chords' tones that lie outside a key's scale, or 0 without chords."""
    tones = [tone for symbol in symbols if (chord := parse_chord(symbol)) for tone in chord.pitch_classes]
    return sum(tone not in key.scale for tone in tones) / max(1, len(tones))


def key_of_chords(symbols: Iterable[str]) -> Key | None:
    """Return the key whose scale holds most of the chord tones, preferring the first chord as its tonic."""
    chords = [chord for symbol in symbols if (chord := parse_chord(symbol))]

    def fit(key: Key) -> float:
        tonic = [chord.root == key.tonic and (3 in chord.intervals) == key.minor for chord in chords]
        scale = key.scale | {(key.tonic + 11) % 12} if key.minor and any(tonic) else key.scale
        foreign = sum(len(chord.pitch_classes - scale) for chord in chords) / len(chords)
        return 0.2 * tonic[0] + 0.1 * tonic[-1] + 0.1 * any(tonic) - 2 * foreign - 0.01 * key.minor

    return max((Key.from_tonic(x, minor) for minor in (False, True) for x in range(12)), key=fit) if chords else None


def in_key(sheet: Song, key: Key | None) -> Song:
    """Transpose a sheet's chords to the signature of `key`, or else to that of the key which the sheet states.

    With a capo, the chords are shapes, and may be in another key than the stated one. A sheet that states no key is
    taken to be in `key` already if it opens on that tonic, or has no note outside that scale.
    """
    symbols, key = [x for x in sheet_symbols(sheet) if parse_chord(x)], key or sheet.key
    if not (symbols and key):
        return sheet
    own = None if "capo" in sheet.metadata else sheet.key
    if not own:
        first = parse_chord(symbols[0])
        fits = (first and first.root == key.tonic) or not foreign_share(symbols, key)
        own = key if fits else key_of_chords(symbols) or key
    if shift := (key.fifths - own.fifths) * 7 % 12:
        logger.info("the sheet's chords are moved from %s to suit %s", own.name, key.name)
    lines = [map_sheet(line, lambda symbol: transpose_chord(symbol, shift, key)) for line in sheet.lines]
    return replace(sheet, lines=lines, keys=[key])


def completed(sheet: Song) -> Song:
    """Give each section without chords those of the first section of its kind that has some, line by line.

    Sheets often print them only once. If there is no such section, its chords are left `OPEN`.
    """
    if not sheet_symbols(sheet):
        return sheet
    song, lines = labelled(sheet), sheet.copy().lines
    ad_libs = find_ad_libs(song)

    def leads(span: range) -> list[int]:
        return [index for index in span if index not in ad_libs]

    for _, span, earlier in section_spans(song):
        if section_symbols(song, span):
            continue
        if not (source := next((other for other in earlier if section_symbols(song, other)), None)):
            lines[span.start].syllables[0].chords = (OPEN,)
            continue
        for index, other in zip(leads(span), cycle(leads(source))):
            ours, theirs = lines[index].syllables, song.lines[other].syllables
            for place, syllable in enumerate(theirs):
                ours[round(place * (len(ours) - 1) / max(1, len(theirs) - 1))].chords += syllable.chords
    return replace(sheet, lines=lines)


def section_symbols(sheet: Song, lines: Sequence[int]) -> list[str]:
    """Return the chords that stand on the words of some lines."""
    return [symbol for index in lines for x in sheet.lines[index].syllables for symbol in x.chords if symbol != OPEN]
