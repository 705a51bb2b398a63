"""Gives the twelve line attributes their musical names and units."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from mmsong.errors import MmsongError
from mmsong.metrics.attributes import STEPS_PER_QUARTER
from mmsong.song import Meter, parse_pitch, pitch_name

LEVELS = {"very low": 0.03, "low": 0.15, "medium": 0.5, "high": 0.85, "very high": 0.97}
"""Each level's quantile among the training lines. For `height`, it is a place in the singer's range."""


@dataclass(frozen=True)
class Term:
    """A control's attribute, its bounds, and its conversions to and from that attribute, given the steps in a beat."""

    attribute: str
    most: float
    least: float = 0.0
    to_raw: Callable[[float, int], float] = lambda value, _: value
    from_raw: Callable[[float, int], float] = lambda raw, _: raw


def _beats(attribute: str) -> Term:
    return Term(attribute, 1000, 0, lambda value, beat: value * beat, lambda raw, beat: raw / beat)


TERMS = {
    "height": Term("PM", 127),
    "spread": Term("PV", 127),
    "span": Term("PR", 127),
    "rising": Term("DMM", 1),
    "arpeggio": Term("AA", 1),
    "half_steps": Term("CM", 1),
    "note_length": _beats("DM"),
    "length_spread": _beats("DV"),
    "length_span": _beats("DR"),
    "eighths": Term("MCD", 1),
    "pace": Term("ND", 1000, 0, lambda value, beat: value / beat, lambda raw, beat: raw * beat),
    "notes_per_syllable": Term("Align", 1000, 1, lambda value, _: 1 / value, lambda raw, _: 1 / raw),
}
"""The controls, in the order of `attributes.NAMES`."""


def beat_steps(meter: Meter | None) -> int:
    """Return the length of a beat in the attributes' steps."""
    return (meter or Meter()).beat_ticks(STEPS_PER_QUARTER)


def parse_value(name: str, value: object, where: str) -> float | str:
    """Parse a control's value as a level or a number. A height is a pitch name with optional cents: `E4+30`."""
    if isinstance(value, str) and (level := " ".join(value.lower().replace("_", " ").split())) in LEVELS:
        return level
    term = TERMS[name]
    if name == "height" and (match := re.fullmatch(r"([A-Ga-g][#♯b♭]?-?\d)\s*([+-]\d\d?)?", str(value).strip())):
        return parse_pitch(match[1]) + int(match[2] or 0) / 100
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not term.least <= number <= term.most:
        wanted = "a pitch such as E4" if name == "height" else f"a number from {term.least:g} to {term.most:g}"
        raise MmsongError(f"{where}{name} is {value!r}. Give {wanted}, or one of {', '.join(LEVELS)}.")
    return number


def show_value(name: str, value: float | str) -> float | str:
    """Format a value as `parse_value` reads it, to four figures."""
    if isinstance(value, str):
        return value
    if name == "height":
        cents = round(100 * (value - round(value)))
        return pitch_name(round(value)) + (f"{cents:+d}" if cents else "")
    return int(value) if value == int(value) else float(f"{value:.4g}")
