"""A song's syllable-by-syllable conditions: all that is known before a note is written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmsong.languages.base import Prosody
from mmsong.melody import conditions
from mmsong.melody.conditions import ABSENT, ATTRIBUTE_COLUMNS, CLASSES, CLOCK, COLUMN, TABLE, class_of
from mmsong.melody.config import MelodyConfig
from mmsong.metrics.attributes import NAMES
from mmsong.song import Key, Line, Song
from mmsong.song.labels import EMOTIONS
from mmsong.tokenizers.remi_grammar import Cursor, Kind

CENTRE = 66
"""The mean pitch that normalised songs lie around."""


def normal_shift(key: Key, centre: float) -> int:
    """The semitones that take a key to C major or A minor, and a mean pitch to within a tritone of `CENTRE`."""
    to_c = -key.fifths * 7 % 12
    return to_c + 12 * round((CENTRE - centre - to_c) / 12)


def shift_key(key: Key, semitones: int) -> Key:
    """A key moved by semitones."""
    return Key.from_tonic((key.tonic + semitones) % 12, key.minor, key.onset)


def shift_line(line: Line, semitones: int = 0, ticks: int = 0) -> Line:
    """A copy of a line, moved in pitch and in time. A pitch that would leave MIDI's range stops at its edge."""
    syllables = [
        replace(
            s, notes=[replace(n, onset=n.onset + ticks, pitch=min(max(n.pitch + semitones, 0), 127)) for n in s.notes]
        )
        for s in line.syllables
    ]
    return replace(line, syllables=syllables)


def fit_edges(values: np.ndarray) -> dict[str, list[float]]:
    """The 63 edges that cut each attribute's values (lines, 12) into classes as equal as ties allow."""
    edges = np.sort(values, axis=0)[np.arange(1, CLASSES) * len(values) // CLASSES]
    return dict(zip(NAMES, edges.T.tolist(), strict=True))


def classify(values: np.ndarray, edges: dict[str, list[float]]) -> np.ndarray:
    """Attribute values (lines, 12) as classes: the number of edges strictly below each. NaN is `ABSENT`."""
    classes = np.stack([np.searchsorted(edges[name], values[:, i] - 1e-9) for i, name in enumerate(NAMES)], 1)
    return np.where(np.isnan(values), ABSENT, classes)


@dataclass(frozen=True)
class SyllableConditions:
    """`rows` has a row a syllable and a column a condition; `lines` and `slots` place each syllable.

    `slots` (syllables, 2) names the parts of the line's feature vector that describe this syllable and the next.
    """

    rows: np.ndarray
    lines: np.ndarray
    slots: np.ndarray

    def place(self, cursor: Cursor) -> int:
        """The syllable of the token that the cursor has just passed. The closing tokens take the last."""
        return min(cursor.syllable - (cursor.kind is Kind.ALIGN), len(self.rows) - 1)

    def conditions(
        self, places: Sequence[int] | np.ndarray, clocks: Sequence[tuple[int, ...]] | np.ndarray
    ) -> np.ndarray:
        """The conditions (tokens, table) of tokens, given each one's `place` and `conditions.clock`."""
        rows = self.rows[places]
        rows[:, CLOCK] = clocks
        return rows


def make_script(
    song: Song,
    prosody: Sequence[Sequence[Prosody]],
    config: MelodyConfig,
    *,
    keys: Sequence[Key | None],
    controls: np.ndarray,
    centre: float,
) -> SyllableConditions:
    """The script of a song's words. `keys`, `controls` (lines, 12) and `centre` are in the model's own pitch."""
    counts = np.array([len(line.syllables) for line in song.lines])
    lines = np.repeat(np.arange(len(counts)), counts)
    sung = np.concatenate([np.arange(count) for count in counts])
    left = counts[lines] - sung - 1
    place = [(index, len(section) - index - 1) for section in song.sections for index in range(len(section))]
    by_line = {
        "key": [_key_class(key) for key in keys],
        "section": [class_of(line.section, conditions.SECTIONS) for line in song.lines],
        "lines_sung": [index % 8 for index, _ in place],
        "lines_left": [min(remaining + 1, 4) for _, remaining in place[:-1]] + [0],
    }
    columns = {
        **{name: np.array(values)[lines] for name, values in by_line.items()},
        **_words(song, [item for line in prosody for item in line], sung, left),
        "sung": np.minimum(sung, 15),
        "left": np.minimum(left, 19),
        "emotion": class_of(song.emotion, EMOTIONS),
        "language": class_of(song.language, config.languages),
        "style": class_of(song.style, config.styles),
        "tempo": np.clip(round(7 * math.log2(song.tempos[0].bpm / 44)), 0, 15) if song.tempos else ABSENT,
        "register": np.clip(round(centre) - CENTRE + 6, 0, 12),
    }
    rows = np.full((len(lines), len(TABLE)), ABSENT, dtype=np.int16)
    for name, values in columns.items():
        rows[:, COLUMN[name]] = values
    if config.edges:
        rows[:, ATTRIBUTE_COLUMNS] = classify(controls, config.edges)[lines]
    slots = np.stack([(2 * (sung + ahead) + 1) * config.feature_slots // (2 * counts[lines]) for ahead in (0, 1)], 1)
    return SyllableConditions(rows, lines, np.minimum(slots, config.feature_slots))


def _key_class(key: Key | None) -> int:
    spellings = [(other.tonic, other.minor) for other in map(Key.parse, conditions.KEYS)]
    return class_of((key.tonic, key.minor), spellings) if key else ABSENT


def _words(song: Song, prosody: Sequence[Prosody], sung: np.ndarray, left: np.ndarray) -> dict[str, np.ndarray]:
    def neighbour(values: np.ndarray, offset: int) -> np.ndarray:
        return np.where((left >= offset) & (sung >= -offset), np.roll(values, -offset), ABSENT)

    syllables, first_tone = song.syllables, 4 if song.language == "yue" else -1
    worded = np.array([bool(syllable.text) for syllable in syllables])
    ends = np.array([syllable.word_end for syllable in syllables]) | (left == 0)
    word_place = np.where(worded, 2 * np.roll(ends, 1) + ends, ABSENT)
    stress = np.array([ABSENT if item.stress is None else item.stress for item in prosody])
    tone = np.array([first_tone + item.tone if item.tone else ABSENT for item in prosody])
    marks = np.array([_punctuation(syllable.text) for syllable in syllables])
    return {
        "stress": stress,
        "next_stress": neighbour(stress, 1),
        "stress_after_next": neighbour(stress, 2),
        "tone": tone,
        "previous_tone": neighbour(tone, -1),
        "next_tone": neighbour(tone, 1),
        "tag": np.array([class_of(item.tag, conditions.TAGS) for item in prosody]),
        "pos": np.array([class_of(item.pos, conditions.PARTS_OF_SPEECH) for item in prosody]),
        "word_place": word_place,
        "next_word_place": neighbour(word_place, 1),
        "punctuation": marks,
    }


def _punctuation(text: str) -> int:
    last = text.rstrip("\"'”’»)」』")[-1:]
    return next((i for i, marks in enumerate((",;:—，、；：", ".!。！…", "?？")) if last and last in marks), ABSENT)
