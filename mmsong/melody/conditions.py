"""The table of the model's conditions. To add one, add a row here and fill its column in `inputs` or `surroundings`.

A condition is a class number, or `ABSENT`. A token takes the conditions of its syllable. It takes those from
`meter` on, which change from token to token, from the cursor just after it. Training and writing read the same
table.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from mmsong.errors import MmsongError
from mmsong.metrics.attributes import NAMES
from mmsong.song.labels import EMOTIONS
from mmsong.tokenizers.remi_grammar import Cursor, Kind

ABSENT = -1
CLASSES = 64

KEYS = "A Ab Am B Bb Bbm Bm C C#m Cm D D#m Db Dm E Eb Em F F# F#m Fm G G#m Gm".split()
SECTIONS = ["verse", "chorus", "prechorus", "bridge", "outro"]
METERS = ["4/4", "3/4", "2/4", "6/8", "2/2", "3/8", "9/8", "12/8", "6/4", "3/2", "4/2", "4/8"]
TAGS = (
    "a ad ag an b c d df dg e eng f g h i j k l m mq n ng nr nrfg nrt ns nt nz o p q r rr rz s t tg "
    "u ud ug uj ul uv uz v vd vg vi vn vq x y yg z zg"
).split()
PARTS_OF_SPEECH = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN SCONJ VERB X".split()
TONES = 11  # five Mandarin, then six Cantonese
LABELS = 16  # room for languages, and for styles
BAR_STEPS = 144


@dataclass(frozen=True)
class Condition:
    """A row of the table. A `summed` embedding is added to the line's meaning, and the others are concatenated."""

    name: str
    group: str
    classes: int
    ordered: bool = False
    summed: bool = False


TABLE = (
    # The paper's conditions, in the order of its authors' weights.
    Condition("tag", "tag", len(TAGS), summed=True),
    Condition("tone", "tone", TONES, summed=True),
    Condition("key", "labels", len(KEYS)),
    Condition("emotion", "labels", len(EMOTIONS)),
    Condition("section", "labels", len(SECTIONS)),
    Condition("Align", "notes", CLASSES, ordered=True),
    Condition("ND", "rhythm", CLASSES, ordered=True),
    *(Condition(name, "pitch", CLASSES, ordered=True) for name in ("PM", "PV", "PR", "DMM", "AA", "CM")),
    *(Condition(name, "duration", CLASSES, ordered=True) for name in ("DM", "DV", "DR", "MCD")),
    # An onset is chosen before its syllable's own conditions are seen, so some of these look ahead.
    Condition("stress", "prosody", 3),
    Condition("next_stress", "prosody", 3),
    Condition("stress_after_next", "prosody", 3),
    Condition("previous_tone", "prosody", TONES),
    Condition("next_tone", "prosody", TONES),
    Condition("pos", "prosody", len(PARTS_OF_SPEECH)),
    Condition("word_place", "prosody", 4),
    Condition("next_word_place", "prosody", 4),
    Condition("punctuation", "prosody", 3),
    Condition("sung", "form", 16),
    Condition("left", "form", 20),
    Condition("lines_sung", "form", 8),
    Condition("lines_left", "form", 5),
    Condition("language", "song", LABELS),
    Condition("style", "song", LABELS),
    Condition("tempo", "song", 16, ordered=True),
    Condition("register", "song", 13, ordered=True),
    Condition("meter", "clock", len(METERS) + 2),
    Condition("position", "clock", BAR_STEPS),
    Condition("bars_ahead", "clock", 3),
    Condition("line_time", "clock", 64, ordered=True),
    Condition("last_pitch", "clock", 48),
    Condition("last_interval", "clock", 25),
    Condition("last_duration", "clock", 97),
    # These are filled by `surroundings`.
    *(Condition(f"chord_{tone}", "chord", 12) for tone in ("root", "third", "fifth", "seventh")),
    *(Condition(f"coming_{tone}", "chord", 12) for tone in ("root", "third")),
    Condition("span", "bars", 9),
    Condition("section_bar", "bars", 8),
    Condition("time_left", "bars", 56),
    Condition("time_a_syllable", "bars", 16, ordered=True),
    Condition("syncopation", "bars", 12, ordered=True),
    Condition("echo_relation", "echo", 6),
    Condition("echo_drift", "echo", 15),
    Condition("echo_pitch", "echo", 48),
    Condition("echo_interval", "echo", 25),
    Condition("echo_position", "echo", BAR_STEPS),
    Condition("echo_wait", "echo", 18),
    Condition("echo_duration", "echo", 97),
    Condition("echo_surplus", "echo", 9),
)
COLUMN = {condition.name: index for index, condition in enumerate(TABLE)}
CLOCK = slice(COLUMN["meter"], len(TABLE))
ATTRIBUTE_COLUMNS = [COLUMN[name] for name in NAMES]
HEIGHT, HALF_STEPS, PACE, MELISMA = (NAMES.index(name) for name in ("PM", "CM", "ND", "Align"))
"""Columns of an array of line attributes (lines, 12). The three lists below are columns too."""
PITCHES = [NAMES.index(row.name) for row in TABLE if row.group == "pitch"]
LENGTHS = [NAMES.index(row.name) for row in TABLE if row.group == "duration"]
MANNER = [NAMES.index(name) for name in ("AA", "MCD", "Align")]
CONTROL_GROUPS = ("pitch", "duration", "rhythm", "notes")
UNKNOWN_FROM_LYRICS = (*CONTROL_GROUPS, "register", "tempo", "features", "chord", "bars", "echo")
"""The conditions that can only be measured on a finished melody."""
VECTORS = ("meaning", "features")
"""The two conditions that are a vector for each line, not a class."""


def select(names: Collection[str]) -> list[Condition]:
    """Return the rows that have one of these names, or belong to one of these groups."""
    known = dict.fromkeys([*VECTORS, *(row.group for row in TABLE), *COLUMN])
    if unknown := [name for name in names if name not in known]:
        raise MmsongError(f"there is no condition {unknown[0]!r}. Choose among {', '.join(known)}.")
    return [row for row in TABLE if row.name in names or row.group in names]


def class_of(label: object, labels: Sequence[object]) -> int:
    """Return a label's class, or `ABSENT` if it is not listed."""
    return labels.index(label) if label in labels else ABSENT


def clip(value: int, classes: int) -> int:
    """Return the nearest of the classes from 0 up to, but not including, `classes`."""
    return 0 if value < 0 else classes - 1 if value >= classes else value


def class_of_pitch(pitch: int) -> int:
    """Return the class of a MIDI pitch. There is one for each semitone of four octaves."""
    return clip(pitch - 42, 48)


def time_of(cursor: Cursor) -> int:
    """Return the step that the tokens have reached: the onset of a note without its duration yet, or the last end."""
    return cursor.onset if cursor.kind in (Kind.BEAT, Kind.PITCH) else max(cursor.end, cursor.bar_start)


@cache
def _meter_class(numerator: int, denominator: int) -> int:
    return class_of(f"{numerator}/{denominator}", METERS) % (len(METERS) + 1)


def clock(cursor: Cursor, now: int, bar: int) -> tuple[int, ...]:
    """Return the `clock` conditions, which tell the decoder where it is in the bar and what the last note was.

    `now` is the cursor's `time_of`, and `bar` the length of its bar.
    """
    meter, (bars_ahead, position) = cursor.meter, divmod(now - cursor.bar_start, bar)
    return (
        _meter_class(meter.numerator, meter.denominator) if meter else len(METERS) + 1,
        position % BAR_STEPS,
        min(bars_ahead, 2),
        ABSENT if cursor.line_onset is None else min((now - cursor.line_onset) * 2 // cursor.grid, 63),
        class_of_pitch(cursor.pitch) if cursor.pitch else ABSENT,
        clip(cursor.pitch - cursor.previous_pitch + 12, 25) if cursor.previous_pitch else ABSENT,
        min(cursor.duration, 96),
    )
