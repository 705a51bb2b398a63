"""Turns songs into the model's input arrays. Training, scoring and writing all build their inputs here."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mmsong import languages
from mmsong.languages.base import Prosody
from mmsong.languages.labels import labelled
from mmsong.melody import conditions
from mmsong.melody.conditions import ABSENT, ATTRIBUTE_COLUMNS, CLASSES, CLOCK, COLUMN, TABLE, class_of
from mmsong.melody.config import MelodyConfig
from mmsong.melody.surroundings import Changes, measure_surroundings
from mmsong.melody.vocabulary import Vocabulary
from mmsong.metrics.attributes import NAMES, line_attributes
from mmsong.song import Key, Song, Syllable
from mmsong.song.labels import EMOTIONS, wording
from mmsong.song.transforms import shift_key, shift_line
from mmsong.tokenizers import octuple
from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import Cursor, Kind

ANY_TIME = -1
"""A label that any `Bar` or `Beat` token satisfies, so that a song of unknown metre does not teach bar positions."""
_MAX_FEATURE_TOKENS = 128
_KEYS = [(key.tonic, key.minor) for key in map(Key.parse, conditions.KEYS)]
CENTRE = 66
"""The MIDI pitch that the mean pitch of a normalised song is moved towards."""


def normal_shift(key: Key, centre: float) -> int:
    """Return the semitones that move a key to C major or A minor, and a mean pitch to within a tritone of `CENTRE`."""
    to_c = -key.fifths * 7 % 12
    return to_c + 12 * round((CENTRE - centre - to_c) / 12)


def fit_edges(values: np.ndarray) -> dict[str, list[float]]:
    """Return the 63 edges that cut each attribute's values (lines, 12) into classes of about equal size."""
    edges = np.sort(values, axis=0)[np.arange(1, CLASSES) * len(values) // CLASSES]
    return dict(zip(NAMES, edges.T.tolist(), strict=True))


def classify(values: np.ndarray, edges: dict[str, list[float]]) -> np.ndarray:
    """Turn attribute values (lines, 12) into classes, by counting the edges below each. NaN becomes `ABSENT`."""
    classes = np.stack([np.searchsorted(edges[name], values[:, i] - 1e-9) for i, name in enumerate(NAMES)], 1)
    return np.where(np.isnan(values), ABSENT, classes)


@dataclass(frozen=True)
class SyllableConditions:
    """The conditions that are known before a note is written. `rows` is (syllables, conditions).

    `lines` gives each syllable's line. `slots` (syllables, 2) indexes the parts of the line's learned features that
    describe this syllable and the next.
    """

    rows: np.ndarray
    lines: np.ndarray
    slots: np.ndarray

    def syllable_at(self, cursor: Cursor) -> int:
        """Return the syllable of the token that the cursor has just passed. The closing tokens take the last."""
        return min(cursor.syllable - (cursor.kind is Kind.ALIGN), len(self.rows) - 1)

    def of_tokens(
        self, token_syllables: Sequence[int] | np.ndarray, clocks: Sequence[tuple[int, ...]] | np.ndarray
    ) -> np.ndarray:
        """Return the conditions (tokens, conditions), given each token's syllable and the output of `Surroundings`."""
        rows = self.rows[token_syllables]
        rows[:, CLOCK] = clocks
        return rows


def syllable_conditions(
    song: Song,
    prosody: Sequence[Sequence[Prosody]],
    config: MelodyConfig,
    *,
    keys: Sequence[Key | None],
    controls: np.ndarray,
    centre: float,
) -> SyllableConditions:
    """Build the conditions of a song's words. `keys`, `controls` (lines, 12) and `centre` are in the model's key."""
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
    return class_of((key.tonic, key.minor), _KEYS) if key else ABSENT


def _words(song: Song, prosody: Sequence[Prosody], sung: np.ndarray, left: np.ndarray) -> dict[str, np.ndarray]:
    def neighbour(values: np.ndarray, offset: int) -> np.ndarray:
        return np.where((left >= offset) & (sung >= -offset), np.roll(values, -offset), ABSENT)

    syllables, first_tone = song.syllables, languages.rules(song.language).tone_offset
    worded = np.array([bool(syllable.text) for syllable in syllables])
    ends = np.array([syllable.word_end for syllable in syllables]) | (left == 0)
    word_place = np.where(worded, 2 * np.roll(ends, 1) + ends, ABSENT)
    stress = np.array([ABSENT if item.stress is None else item.stress for item in prosody])
    tone = np.array([first_tone + item.tone if item.tone else ABSENT for item in prosody])
    marks = np.array([_punctuation(syllable) for syllable in syllables])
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


def _punctuation(syllable: Syllable) -> int:
    last = "," if syllable.space_after else syllable.text.rstrip("\"'”’»)」』")[-1:]
    return next((i for i, marks in enumerate((",;:—，、；：", ".!。！…", "?？")) if last and last in marks), ABSENT)


@dataclass(frozen=True)
class TokenizedMelody:
    """A melody, quantised and transposed by `shift` semitones, and its tokens. Line i starts at token `starts[i]`."""

    song: Song
    shift: int
    tokens: np.ndarray
    starts: np.ndarray


@dataclass(frozen=True)
class EncodedSong:
    """A tokenized melody with its conditions, each token's syllable and clock, and each line's lyric ids."""

    tune: TokenizedMelody
    syllables: SyllableConditions
    token_syllables: np.ndarray
    clocks: np.ndarray
    pieces: list[list[int]]


@dataclass(frozen=True)
class Window:
    """Lines `first` up to `stop` of a song, as one sequence. The `hidden` conditions or groups are left out."""

    encoded: EncodedSong
    first: int
    stop: int
    hidden: Collection[str] = ()


def centre_of(song: Song) -> float:
    """Return the melody's mean MIDI pitch."""
    return float(np.mean([note.pitch for note in song.notes]))


def tokenize_melody(song: Song, config: MelodyConfig, shift: int | None = None) -> TokenizedMelody:
    """Tokenize a song's melody. `shift`, in semitones, overrides the transposition of `config.normalize`."""
    tokenizer = RemiAligned.preset(config.tokenizer)
    if shift is None:
        shift = normal_shift(song.key or Key(), centre_of(song)) if config.normalize else 0
    moved = replace(song, lines=[shift_line(line, shift) for line in song.lines])
    tokens = np.array(tokenizer.encode(moved))
    starts = np.flatnonzero(tokenizer.kinds[tokens] == Kind.SEQ)
    starts[-1] = len(tokens)
    return TokenizedMelody(tokenizer.quantize(moved), shift, tokens, starts)


def line_keys(song: Song, shift: int) -> list[Key | None]:
    """Return the key at each line's last note, transposed by `shift` semitones."""
    keys = [[key for key in song.keys if key.onset <= line.notes[-1].onset] or song.keys[:1] for line in song.lines]
    return [shift_key(earlier[-1], shift) if earlier else None for earlier in keys]


def shifted(controls: np.ndarray, shift: int) -> np.ndarray:
    """Transpose line attributes (lines, 12). Only the mean pitch changes."""
    return controls + shift * (np.arange(controls.shape[1]) == conditions.HEIGHT)


def encode(
    song: Song,
    prosody: Sequence[Sequence[Prosody]],
    tune: TokenizedMelody,
    config: MelodyConfig,
    pieces: list[list[int]],
) -> EncodedSong:
    """Build every condition of a finished song. The controls are measured on its own melody."""
    controls, centre = shifted(line_attributes(song), tune.shift), centre_of(song) + tune.shift
    syllables = syllable_conditions(
        song, prosody, config, keys=line_keys(song, tune.shift), controls=controls, centre=centre
    )
    tokenizer = RemiAligned.preset(config.tokenizer)
    cursor = tokenizer.cursor(song.meters[0] if song.meters else None)
    changes, words = Changes.of(song, tokenizer.grid, tune.shift), [wording(line) for line in song.lines]
    surroundings = measure_surroundings(tune.song, changes, words)
    token_syllables, clocks = [], []
    for token in tune.tokens.tolist():
        tokenizer.advance(cursor, token)
        token_syllables.append(syllables.syllable_at(cursor))
        clocks.append(surroundings[syllables.lines[token_syllables[-1]]].conditions(cursor))
    return EncodedSong(tune, syllables, np.array(token_syllables), np.array(clocks, dtype=np.int16), pieces)


def windows(encoded: EncodedSong, max_tokens: int) -> list[Window]:
    """Cut a song between lines into windows of about equal length. A line over `max_tokens` is a window by itself."""
    starts = encoded.tune.starts
    target = starts[-1] / np.ceil(starts[-1] / (0.9 * max_tokens))
    cuts = [0]
    for line in range(1, len(starts) - 1):
        if starts[line] - starts[cuts[-1]] >= target or starts[line + 1] - starts[cuts[-1]] > max_tokens:
            cuts.append(line)
    return [Window(encoded, first, stop) for first, stop in zip(cuts, [*cuts[1:], len(starts) - 1], strict=True)]


def examples(song: Song, config: MelodyConfig, vocabulary: Vocabulary, hidden: Collection[str] = ()) -> list[Window]:
    """Turn a song into windows for `MelodyModel.collate`, without the `hidden` conditions or groups."""
    song = labelled(song)
    melody, pieces = tokenize_melody(song, config), [vocabulary.encode(line.text) for line in song.lines]
    encoded = encode(song, languages.analyse(song), melody, config, pieces)
    return [replace(window, hidden=hidden) for window in windows(encoded, config.max_tokens)]


def lyric_inputs(pieces: Sequence[Sequence[int]]) -> dict[str, np.ndarray] | None:
    """Pad lines of lyric ids into the model's `lyrics` input. Lines without ids are left out."""
    rows = [row for row, ids in enumerate(pieces) if ids]
    if not rows:
        return None
    return {"ids": _padded([pieces[row] for row in rows], -1), "rows": np.array(rows)}


def melody_inputs(
    lines: Sequence[tuple[TokenizedMelody, int] | None], config: MelodyConfig
) -> dict[str, np.ndarray] | None:
    """Build the model's `melodies` input. Each item is the melody and line to take features from, or None."""
    read = {row: _read(*line, config) for row, line in enumerate(lines) if line}
    if not read:
        return None
    pad = octuple.PAD if config.has_slots else RemiAligned.preset(config.tokenizer).id(Kind.PAD)
    return {
        "ids": _padded([ids for ids, _ in read.values()], pad),
        "picks": np.stack([picks for _, picks in read.values()]),
        "rows": np.array(list(read)),
    }


def _padded(rows: Sequence[Any], pad: int) -> np.ndarray:
    padded = np.full((len(rows), max(map(len, rows)), *np.shape(rows[0])[1:]), pad)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def _read(tune: TokenizedMelody, index: int, config: MelodyConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return a line's ids for the VQ-VAE, and for each slot the positions of its syllable's first and last note."""
    if not config.has_slots:
        stop = min(tune.starts[index + 1], len(tune.tokens) - 2)
        return tune.tokens[tune.starts[index] : stop][:_MAX_FEATURE_TOKENS], np.zeros(0, dtype=int)
    line, slots = tune.song.lines[index], config.feature_slots
    meter, position = tune.song.locate(line.notes[0].onset)
    alone = replace(tune.song, lines=[shift_line(line, ticks=position - line.notes[0].onset)])
    tuples = octuple.encode(replace(alone, meters=[replace(meter, onset=0)]))
    window = next(octuple.windows(tuples.values, _MAX_FEATURE_TOKENS))
    bounds = np.cumsum([0, *(len(syllable.notes) for syllable in line.syllables)])
    syllables = (2 * np.arange(slots) + 1) * len(line.syllables) // (2 * slots)
    rows = tuples.melody[np.stack([bounds[syllables], bounds[syllables + 1] - 1], 1)]
    return window.ids, np.minimum(rows, window.stop - 1) + 1


def collate(batch: Sequence[Window], config: MelodyConfig) -> dict[str, Any]:
    """Pack windows end to end, as arrays named like the arguments of `MelodyModel.forward`."""
    columns: list[tuple[np.ndarray, ...]] = []
    pieces: list[list[int]] = []
    melodies: list[tuple[TokenizedMelody, int] | None] = []
    kinds = RemiAligned.preset(config.tokenizer).kinds
    for window in batch:
        encoded, tune, lines = window.encoded, window.encoded.tune, range(window.first, window.stop)
        span = slice(tune.starts[window.first], min(tune.starts[window.stop], len(tune.tokens) - 1))
        labels = tune.tokens[span.start + 1 : span.stop + 1]
        if not tune.song.meters:
            labels = np.where(np.isin(kinds[labels], (Kind.BAR, Kind.BEAT)), ANY_TIME, labels)
        token_syllables = encoded.token_syllables[span]
        classes = encoded.syllables.of_tokens(token_syllables, encoded.clocks[span])
        classes[:, [row.name in window.hidden or row.group in window.hidden for row in TABLE]] = ABSENT
        numbers = encoded.syllables.lines[token_syllables] - window.first + len(pieces)
        columns.append((tune.tokens[span], classes, numbers, encoded.syllables.slots[token_syllables], labels))
        shown = [name for name in config.conditions if name not in window.hidden]
        pieces += [encoded.pieces[line] if "meaning" in shown else [] for line in lines]
        melodies += [(tune, line) if "features" in shown else None for line in lines]
    names = ("input_ids", "conditions", "lines", "slots", "labels")
    return {
        **{name: np.concatenate(parts) for name, *parts in zip(names, *columns, strict=True)},
        "lengths": [len(tokens) for tokens, *_ in columns],
        "lyrics": lyric_inputs(pieces),
        "melodies": melody_inputs(melodies, config),
    }
