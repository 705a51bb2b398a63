"""The Rolling Stone corpus of rock songs, in CoCoPops' Humdrum translation.

Its rows are equal steps of a bar and its notes have no lengths, so the Humdrum reader cannot take it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from mmsong import languages
from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.beats import QUARTER
from mmsong.corpora.harte import chord_changes
from mmsong.corpora.phrasing import phrased
from mmsong.errors import MmsongError
from mmsong.formats.humdrum.tokens import parse_key, parse_sound
from mmsong.languages.english.lexicon import entries
from mmsong.song import Key, Line, Meter, Note, Song, Syllable, Tempo

_SECTIONS = {
    "intro": "Intro",
    "verse": r"Verse|V\d|VP\d?|A|St",
    "prechorus": r"PreChorus|P\d",
    "chorus": r"Chorus|Refrain|Ch[a-z]+",
    "bridge": r"Bridge\d?|B|C|Md",
    "outro": "Outro|Coda|Fadeout|Tag",
}
"""The corpus's labels for each section. Any other marks an instrumental passage."""
_CONTRACTION = re.compile(
    r"(i)(m|d|ll|ve)|(you|they)(re|d|ll|ve)|(we|would|could|should)(ve)|(he|she|it|that|there|what|who|here|let)(s)"
    r"|(he|it|that|what)(d)|(it|that|what)(ll)|(ain|can|won|(?:do|does|did|is|was|are|were|has|have|[a-z]+ould)n)(t)"
)
_HELD = "_"


@dataclass(slots=True)
class _Chart:
    """The spines of a file. Each mapping is from a tick to a token."""

    bars: list[int] = field(default_factory=list)
    meters: list[Meter] = field(default_factory=list)
    keys: dict[int, Key] = field(default_factory=dict)
    headers: dict[int, str] = field(default_factory=dict)
    spines: dict[str, dict[int, str]] = field(default_factory=dict)


def _read(root: Path, file: Path) -> Iterator[Entry]:
    text = file.read_text("utf-8")
    chart = _chart(text)
    pitches = {tick: max(parse_sound(f"4{token}")[1]) for tick, token in chart.spines["kern"].items()}
    if not pitches:
        raise MmsongError("it has no melody.")
    words, keys = chart.spines.get("silbe"), _keys(chart)
    seconds = pairwise((tick, float(token)) for tick, token in chart.spines["timestamp"].items())
    tempos = [60 * (end - start) / QUARTER / (b - a) for (start, a), (end, b) in seconds if b > a]
    title = re.search("^!!!OTL: *(.+)", text, re.MULTILINE)
    song = Song(
        [Line(_sung(pitches, words) if words else [Syllable(notes=[Note(t, 1, p)]) for t, p in pitches.items()])],
        language="en" if words else None,
        ticks_per_quarter=QUARTER,
        meters=chart.meters,
        keys=keys,
        tempos=[Tempo(round(median(tempos), 1))] if tempos else [],
        chords=chord_changes(chart.spines["harte"].items(), keys),
        title=title[1].strip() if title else None,
    )
    yield Entry(file.name.partition(".")[0], phrased(song, _headers(chart)))


def _chart(text: str) -> _Chart:
    """Read the rows. Of the two harmonic analyses, the first is kept."""
    names, *rows = (row.split("\t") for row in text.splitlines() if row and row[0] != "!")
    columns = {name[2:]: names.index(name) for name in names}
    chart = _Chart(spines={name: {} for name in columns})
    tick, meter = 0, Meter()
    steps: list[list[str]] = []
    for row in [*rows, ["="]]:
        if row[0][0] == "=" and steps:
            length = meter.bar_ticks(QUARTER)
            if not chart.meters or chart.meters[-1].name != meter.name:
                chart.meters.append(replace(meter, onset=tick))
            for number, step in enumerate(steps):
                for name, column in columns.items():
                    if step[column] != ".":
                        chart.spines[name][tick + round(length * number / len(steps))] = step[column]
            chart.bars.append(tick)
            tick, steps = tick + length, []
        elif row[0][0] == "*":
            for token in (row[0], row[columns["kern"]]):
                if key := parse_key(token.partition(":")[0] + ":"):
                    chart.keys[tick] = replace(key, onset=tick)
                elif token.startswith("*>"):
                    chart.headers[tick] = token[2:]
                elif re.fullmatch(r"\*M\d+/\d+", token):
                    meter = Meter.parse(token[2:])
        elif row[0][0] != "=":
            steps.append(row)
    chart.bars.append(tick)
    return chart


def _keys(chart: _Chart) -> list[Key]:
    """Return the keys. Their modes are marked unevenly, so the quality of the tonic chord decides."""
    harmony = list(pairwise([*chart.spines["harm"].items(), (chart.bars[-1], "")]))
    keys: list[Key] = []
    for (onset, key), (end, _) in pairwise([*chart.keys.items(), (chart.bars[-1], Key())]):
        time = Counter[str]()
        for (start, numeral), (stop, _) in harmony:
            time[re.sub("[^IViv#-]", "", numeral)] += max(0, min(stop, end) - max(start, onset))
        if time["i"] != time["I"] and key.minor != (time["i"] > time["I"]):
            key = Key.from_tonic(key.tonic, not key.minor, onset)
        if not keys or keys[-1].name != key.name:
            keys.append(key if keys else replace(key, onset=0))
    return keys


def _headers(chart: _Chart) -> list[tuple[int, str]]:
    """Return each sung section's first tick and label. Verses that the corpus runs together are parted."""
    headers: list[tuple[int, str]] = []
    numeral, harmony = "", {}
    for bar in chart.bars:
        harmony[bar] = numeral = chart.spines["harm"].get(bar, numeral)
    for (onset, name), (end, _) in pairwise([*chart.headers.items(), (chart.bars[-1], "")]):
        label = next((label for label, names in _SECTIONS.items() if re.fullmatch(names, name)), None)
        if label and (label != "intro" or not headers):
            bars = [bar for bar in chart.bars if onset <= bar < end]
            period = _period([harmony[bar] for bar in bars])
            headers += [(bar, label) for bar in bars[: max(1, len(bars) - period // 2) : period]]
        elif not headers:
            headers.append((onset, "intro"))
    return headers


def _period(chords: list[str]) -> int:
    """Return the bars after which a section of over 16 bars repeats its chords, or else its length."""

    def agreement(period: int) -> float:
        return fmean(a == b for a, b in zip(chords, chords[period:], strict=False))

    periods = range(8, 2 * len(chords) // 3) if len(chords) > 16 else ()
    best = max(periods, key=lambda period: agreement(period) + 0.02 * (period % 4 == 0) - period / 500, default=0)
    return best if best and agreement(best) >= 0.8 else max(1, len(chords))


def _sung(pitches: dict[int, int], tokens: dict[int, str]) -> list[Syllable]:
    """Set the words on the notes.

    The words were timed separately, so a few stand beside their note. Such a syllable takes a wordless note within
    a beat of it, or else repeats the nearest pitch.
    """
    pitches, texts = dict(pitches), dict.fromkeys(pitches, _HELD) | tokens
    ticks = sorted(texts)
    for index, tick in enumerate(ticks):
        if tick not in pitches:
            near = [x for x in ticks[max(0, index - 1) : index + 2] if x in pitches and abs(x - tick) <= QUARTER]
            if free := [x for x in near if texts[x] == _HELD]:
                texts[min(free, key=lambda x: abs(x - tick))] = texts[tick]
            elif texts[tick] != _HELD:
                pitches[tick] = pitches[min(pitches, key=lambda x: abs(x - tick))]
    syllables: list[Syllable] = []
    for tick in sorted(pitches):
        note, text = Note(tick, 1, pitches[tick]), texts[tick]
        if text != _HELD:
            syllables.append(Syllable(text.strip("-"), not text.endswith("-"), [note]))
        elif syllables and tick - syllables[-1].notes[-1].onset <= 4 * QUARTER:
            syllables[-1].notes.append(note)
    for [first, *rest], [second, *others] in pairwise(Line(syllables).words):
        if not rest and not others and first.text == second.text and len(languages.get("en").split(first.text)) > 1:
            first.word_end = False  # A word that the corpus failed to cut stands whole under each of its notes.
    for word in Line(syllables).words:
        for syllable, text in zip(word, _respelt([syllable.text for syllable in word]), strict=True):
            syllable.text = text
    return syllables


def _respelt(pieces: list[str]) -> list[str]:
    """Return a word's pieces with its apostrophe, cut where it is sung: `nob ody s` becomes `no bo dy's`.

    Where the corpus cut a word into too few pieces, it started again from the first: `ima gin ati on ima`.
    """
    spellings = ["".join(pieces[:n]) for n in range(len(pieces), 0, -1) if pieces[n:] == pieces[: len(pieces) - n]]
    word = next((x for x in spellings if x in entries()), spellings[-1])
    if match := _CONTRACTION.fullmatch(word):
        word = re.sub("^i'", "I'", "'".join(filter(None, match.groups())))
    elif len(pieces) > 1 and word.endswith("in") and f"{word}g" in entries():
        word += "'"
    elif word not in entries() and word.endswith("s") and f"{word[:-1]}'s" in entries():
        word = f"{word[:-1]}'s"
    texts = [syllable.text for syllable in languages.get("en").split(word)]
    if len(texts) >= len(pieces):
        return [*texts[: len(pieces) - 1], "".join(texts[len(pieces) - 1 :])]
    return pieces


CORPUS = Corpus(
    name="rockcorpus",
    description="Rock and pop melodies with chords and sections, many with English words",
    url="https://github.com/Computational-Cognitive-Musicology-Lab/CoCoPops",
    commit="6b04f4f99477dd97b6e98abd86a2448a481ddf7b",
    credit="A Corpus Study of Rock Music (Trevor de Clercq and David Temperley), translated by Nat Condit-Schultz",
    licence="the original is reported as CC BY 4.0, and this translation states none",
    copyright="in copyright; its words never train a lyric model",
    open=True,
    style="rock",
    files=matching("RollingStone/Data/*.hum"),
    read=_read,
    needs=("RollingStone/Data/*",),
    trains_lyrics=False,
)
