"""Chord symbols such as `Am7b5/G`: parsing, recognition in text, spelling and transposition.

`Chord.symbol` stays as its author wrote it. `parse_chord` gives its meaning, with MusicXML's chord kinds as qualities.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from mmsong.song.song import Song
from mmsong.song.theory import Key

NO_CHORD = "N.C."

QUALITIES: dict[str, tuple[str, str]] = {
    "major": ("1 3 5", "|maj|M|Maj|major"),
    "minor": ("1 b3 5", "m|min|mi|-|minor"),
    "augmented": ("1 3 #5", "aug|+|+5"),
    "diminished": ("1 b3 b5", "dim|o|°|º"),
    "dominant": ("1 3 5 b7", "7|dom7"),
    "major-seventh": ("1 3 5 7", "maj7|M7|Maj7|ma7|Δ7|Δ|△7|△|7M"),
    "minor-seventh": ("1 b3 5 b7", "m7|min7|mi7|-7"),
    "diminished-seventh": ("1 b3 b5 bb7", "dim7|o7|°7|º7"),
    "augmented-seventh": ("1 3 #5 b7", "aug7|+7|7+|7aug"),
    "half-diminished": ("1 b3 b5 b7", "m7b5|ø|ø7|Ø|Ø7|m7-5|hdim7"),
    "major-minor": ("1 b3 5 7", "m(maj7)|mM7|mMaj7|mmaj7|m(M7)|minmaj7"),
    "major-sixth": ("1 3 5 6", "6|maj6|M6"),
    "minor-sixth": ("1 b3 5 6", "m6|min6|-6"),
    "dominant-ninth": ("1 3 5 b7 9", "9"),
    "major-ninth": ("1 3 5 7 9", "maj9|M9|Maj9|Δ9"),
    "minor-ninth": ("1 b3 5 b7 9", "m9|min9|-9"),
    "dominant-11th": ("1 3 5 b7 9 11", "11"),
    "major-11th": ("1 3 5 7 9 11", "maj11|M11"),
    "minor-11th": ("1 b3 5 b7 9 11", "m11|min11|-11"),
    "dominant-13th": ("1 3 5 b7 9 13", "13"),
    "major-13th": ("1 3 5 7 9 13", "maj13|M13"),
    "minor-13th": ("1 b3 5 b7 9 11 13", "m13|min13|-13"),
    "suspended-second": ("1 2 5", "sus2|2"),
    "suspended-fourth": ("1 4 5", "sus4|sus|4"),
    "power": ("1 5", "5|1"),
}
"""Each quality's scale degrees, and the suffixes that name it. The first suffix is the one that we write."""

_LETTERS = "FCGDAEB"
_SUFFIXES = {suffix: quality for quality, (_, suffixes) in QUALITIES.items() for suffix in suffixes.split("|")}
_SYMBOL = re.compile(r"([A-G](?:bb?|##?|))(.*?)(?:/([A-Ga-g](?:bb?|##?|)))?")
_DEGREE = re.compile(r"(add|no|omit|/|)([-+#b]?)(1[13]|[1-79])|(aug|alt|sus[24]?)")
_HARTE = re.compile(r"([A-G][#b]?)(?::([a-z0-9]*)(\([^()]*\))?)?(?:/([#b]?)([1-9]|1[0-3]))?")
_WORDLIKE = re.compile(r"[A-G][#b]?(?:[-oº1]|mi)")


@dataclass(frozen=True, slots=True)
class Degree:
    """A change to a chord: `kind` is add, alter or subtract, `step` a scale degree, and `alter` is in semitones."""

    kind: str
    step: int
    alter: int = 0


@dataclass(frozen=True, slots=True)
class Harmony:
    """A parsed chord symbol. `root` and `bass` are pitch classes (0 is C), and `quality` is a key of `QUALITIES`."""

    root: int
    quality: str
    bass: int
    degrees: tuple[Degree, ...] = ()

    @property
    def intervals(self) -> tuple[int, ...]:
        """The chord's tones in semitones above the root, ascending, without a foreign bass. A ninth is 14."""
        steps = {(int(name.lstrip("b#")), _alter(name)) for name in QUALITIES[self.quality][0].split()}
        for degree in self.degrees:
            if degree.kind != "add":
                steps = {(step, alter) for step, alter in steps if step != degree.step}
        steps |= {(degree.step, degree.alter) for degree in self.degrees if degree.kind != "subtract"}
        return tuple(sorted({(12 * (step - 1) + 5) // 7 + alter for step, alter in steps}))

    @property
    def pitch_classes(self) -> frozenset[int]:
        """Every pitch class that sounds, including the bass."""
        return frozenset((self.root + interval) % 12 for interval in self.intervals) | {self.bass}


def split_chord(symbol: str) -> tuple[str, str, str] | None:
    """Split a symbol into root, suffix and bass as they are written: `("A", "m7", "G")`. None if it has no root."""
    match = _SYMBOL.fullmatch(symbol.strip().replace("♯", "#").replace("♭", "b"))
    return (match[1], match[2], (match[3] or "").capitalize()) if match else None


@lru_cache(maxsize=4096)
def parse_chord(symbol: str) -> Harmony | None:
    """Parse a lead-sheet symbol. Return None for `N.C.` and for text that is not a chord."""
    parts = split_chord(symbol) if len(symbol) < 40 else None
    if not parts:
        return None
    root, suffix, bass = parts
    suffix = re.sub(r"^(?:aug|\+)(9|11|13)|^(9|11|13)\+$", r"\1\2#5", suffix)
    for base in sorted((base for base in _SUFFIXES if suffix.startswith(base)), key=len, reverse=True):
        degrees = _parse_degrees(suffix[len(base) :], _SUFFIXES[base])
        if degrees is not None:
            return Harmony(place_of(root) * 7 % 12, _SUFFIXES[base], place_of(bass or root) * 7 % 12, degrees)
    return None


def _parse_degrees(text: str, quality: str) -> tuple[Degree, ...] | None:
    """Parse what follows the quality, such as `sus4(b9)`. Return None if some of it is no chord degree."""
    steps = [name.lstrip("b#") for name in QUALITIES[quality][0].split()]
    matches = list(_DEGREE.finditer(text))
    if _DEGREE.sub("", text).strip("(), ") or text.count("(") != text.count(")") or (text and not matches):
        return None
    degrees = []
    for word, sign, step, colour in (match.groups("") for match in matches):
        alter = (sign in ("#", "+")) - (sign in ("b", "-"))
        if colour.startswith("sus"):
            degrees += [Degree("subtract", 3), Degree("add", int(colour[3:] or 4))]
        elif colour:
            degrees += [Degree("alter", 5, 1)] + [Degree("add", 9, -1)] * (colour == "alt")
        elif word in ("no", "omit"):
            degrees.append(Degree("subtract", int(step)))
        else:
            degrees.append(Degree("alter" if step in steps and word != "add" else "add", int(step), alter))
    return tuple(degrees)


def sheet_symbols(song: Song) -> list[str]:
    """Return the chords that a chord sheet puts on a song's words, in order."""
    return [x for line in song.lines for chords in (line.lead_in, *(s.chords for s in line.syllables)) for x in chords]


def is_chord(text: str) -> bool:
    """Tell whether a word in running text is a chord symbol or `N.C.`.

    `Go`, `Do` and `A-` parse as chords but are far more often lyrics, so they are refused. `A`, `Am` and `Em`
    are accepted, and the caller must judge them by their neighbours.
    """
    return bool(re.fullmatch(r"N\.?C\.?", text) or (parse_chord(text) and not _WORDLIKE.fullmatch(text)))


def spell_chord(root: int, quality: str = "major", key: Key | None = None, bass: int | None = None) -> str:
    """Write the symbol of a quality on a pitch class, with the sharps or flats that suit `key` (default C major)."""
    place = _place_in_key(root, key, minor=QUALITIES[quality][0].startswith("1 b3"))
    symbol = note_name(place) + quality_suffix(quality)
    if bass is None or (bass - root) % 12 == 0:
        return symbol
    return f"{symbol}/{note_name(_simple(place + ((bass - root) * 7 + 4) % 12 - 4))}"


def transpose_chord(symbol: str, semitones: int, key: Key | None = None) -> str:
    """Move a symbol, keeping its suffix as written. `key` is the key after the move, which decides the spelling.

    `N.C.` and text without a root are returned unchanged.
    """
    parts = split_chord(symbol)
    if not parts or semitones % 12 == 0:
        return symbol
    old = place_of(parts[0])
    minor = parts[1].startswith(("m", "dim", "-", "°")) and not parts[1].startswith("ma")
    return shift_chord(symbol, _place_in_key(old * 7 + semitones, key, minor) - old)


def shift_chord(symbol: str, fifths: int) -> str:
    """Move a symbol by a number of steps on the line of fifths, which fixes its spelling."""
    parts = split_chord(symbol)
    if not parts or not fifths:
        return symbol
    root, suffix, bass = parts
    suffix = f"({suffix})" if suffix[:1] in ("b", "#") else suffix  # Else it would pass for the root's accidental.
    return (
        note_name(place_of(root) + fifths)
        + suffix
        + (f"/{note_name(_simple(place_of(bass) + fifths))}" if bass else "")
    )


def from_harte(label: str) -> str | None:
    """Convert a label in Harte's syntax to a symbol: `F#:maj7/5` is `F#maj7/C#`. None if it is not such a label."""
    match = _HARTE.fullmatch(label)
    if not match:
        return NO_CHORD if label == "N" else None
    root, quality, added, sign, step = match.groups("")
    symbol = root + (quality_suffix(_SUFFIXES[quality]) if quality in _SUFFIXES else quality) + added
    if not step:
        return symbol
    return f"{symbol}/{note_name(place_of(root) + 7 * _alter(sign) + (2 * int(step) - 1) % 7 - 1)}"


def quality_suffix(quality: str) -> str:
    """Return the usual suffix of a quality: `m7` for `minor-seventh`."""
    return QUALITIES[quality][1].split("|")[0]


def note_name(place: int) -> str:
    """Name a place on the line of fifths: 0 is C, 1 is G and -2 is Bb."""
    sharps, letter = divmod(place + 1, 7)
    return _LETTERS[letter] + "#" * sharps + "b" * -sharps


def _alter(name: str) -> int:
    return name.count("#") - name.count("b")


def place_of(name: str) -> int:
    """Return the place of a note name on the line of fifths."""
    return _LETTERS.index(name[0]) - 1 + 7 * _alter(name[1:])


def _simple(place: int) -> int:
    """Replace a double sharp or double flat by its enharmonic note."""
    return place + 12 * (place < -8) - 12 * (place > 12)


def _place_in_key(pitch_class: int, key: Key | None, minor: bool) -> int:
    """Spell a root. Outside the key, major chords are flattened degrees (bVII) and minor ones sharpened (#iv)."""
    fifths, lowest = (key or Key()).fifths, -2 if minor else -6
    place = fifths + (pitch_class * 7 - fifths - lowest) % 12 + lowest
    return place if -1 <= place - fifths <= 5 else place + 12 * (place < -6) - 12 * (place > 10)
