"""Chord labels in Harte's syntax (`F#:maj7/5`), as several corpora have them."""

import re
from collections.abc import Iterable, Sequence

from mmsong.song import Chord, Key, parse_pitch, pitch_name
from mmsong.song.chords import from_harte, parse_chord, spell_chord


def chord_changes(labels: Iterable[tuple[int, str]], keys: Sequence[Key]) -> list[Chord]:
    """Convert (tick, label) pairs to lead-sheet chords, spelt for their key, without added degrees or repeats."""
    chords: list[Chord] = []
    for tick, label in labels:
        label = re.sub("^([A-G])--", lambda match: pitch_name(parse_pitch(f"{match[1]}4") - 2)[:-1], label)
        symbol = from_harte(re.sub(r"\([^/]*|/bb7", "", label.replace("-", "b")))
        if harmony := parse_chord(symbol or ""):
            key = next((key for key in reversed(keys) if key.onset <= tick), None)
            symbol = spell_chord(harmony.root, harmony.quality, key, harmony.bass)
        if symbol and (not chords or chords[-1].symbol != symbol):
            chords.append(Chord(symbol, tick))
    return chords
