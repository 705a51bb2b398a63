"""Fills in what a plan leaves out, from the lyrics and their sections, and converts it to the model's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mmsong.arrange.progressions import Progression
from mmsong.errors import MmsongError
from mmsong.languages.labels import labelled
from mmsong.melody import form
from mmsong.melody.conditions import HEIGHT, LENGTHS, PACE
from mmsong.melody.config import MelodyConfig, MelodyDecoding
from mmsong.melody.inputs import normal_shift
from mmsong.melody.sheets import key_of_chords
from mmsong.plans import Plan
from mmsong.plans.terms import LEVELS, TERMS, beat_steps
from mmsong.song import Key, Line, Meter, Song, Tempo, pitch_name

DEFAULT_RANGE = (57, 76)
_KEYS = {False: ("C", "D", "Eb", "F", "G"), True: ("Am", "Bm", "Cm", "Dm", "Em")}
_TEMPOS = {"negative": 80, "neutral": 96, "positive": 108}


@dataclass(frozen=True)
class ResolvedPlan:
    """A complete plan. `song` has the words, with every label, the key, the metre and the tempo.

    Pitches are in the model's key, `shift` semitones above the song's. `asked` (lines, 12) has the attribute values
    that the user gave, and NaN elsewhere. `planned` adds the planner's own. `progressions` has the chords of the
    sections that were given some, by their first lines. `sources` names the line whose tune each should take. `spans`
    are each line's bars, or None where its rhythm decides them. Each kind of section has a pace in syllables a
    quarter note, and a share of syllables that anticipate a beat. `manner` has the lines of an opening whose intervals
    the song should share.
    """

    song: Song
    shift: int
    low: int
    high: int
    centre: float
    asked: np.ndarray
    planned: np.ndarray
    progressions: dict[int, Progression]
    paces: dict[str | None, float]
    syncopation: dict[str | None, float]
    ad_libs: set[int] = field(default_factory=set)
    sources: list[int | None] = field(default_factory=list)
    spans: list[int | None] = field(default_factory=list)
    manner: list[Line] = field(default_factory=list)


def resolve_plan(
    lyrics: Song,
    plan: Plan,
    progressions: dict[int, Progression],
    config: MelodyConfig,
    decoding: MelodyDecoding,
    rng: np.random.Generator,
) -> ResolvedPlan:
    """Complete a plan. With `decoding.musical`, lines without a height get one, so that a chorus lies higher."""
    song = _with_defaults(lyrics, plan, config, rng)
    _check_parts(song, plan)
    controls = [plan.of_line(number, line.section) for number, line in enumerate(song.lines, 1)]
    heights = [height for line in controls if isinstance(height := line.get("height"), int | float)]
    whole = len(heights) == len(controls)
    low, high = plan.range or _range_around(heights, whole=whole)
    usual = (low, high) if plan.range or whole else DEFAULT_RANGE  # One high line does not lift the others.
    if not any(pitch % 12 in song.keys[0].scale for pitch in range(low, high + 1)):
        raise MmsongError(
            f"no note of {song.keys[0].name} lies in {pitch_name(low)}:{pitch_name(high)}. Widen the range."
        )

    def raw(name: str, value: float | str | None) -> float:
        if value is None:
            return np.nan
        if name == "height":
            return (
                sum(usual) / 2 + 0.6 * (LEVELS[value] - 0.5) * (usual[1] - usual[0])
                if isinstance(value, str)
                else value
            )
        edges = np.array(config.edges[TERMS[name].attribute])
        if isinstance(value, str):
            return float(np.quantile(edges, 1 - LEVELS[value] if name == "notes_per_syllable" else LEVELS[value]))
        # A printed 0.6667 means 2/3, which may be an edge.
        value = TERMS[name].to_raw(value, beat_steps(song.meters[0]))
        nearest = edges[np.abs(edges - value).argmin()]
        return float(nearest) if abs(nearest - value) <= 1e-3 * value else value

    asked = np.array([[raw(name, line.get(name)) for name in TERMS] for line in controls])
    outline, shape = _outline(song, *usual, decoding, rng), decoding.musical
    if "height" in plan.controls:
        # A height for the whole song moves its outline rather than flattening it.
        general = replace(plan, controls={})
        moved = np.array(["height" not in general.of_line(n, x.section) for n, x in enumerate(song.lines, 1)])
        outline, shape = outline + raw("height", plan.controls["height"]) - outline.mean(), True
        asked[moved, HEIGHT] = np.nan
    outline = np.where(np.isnan(asked[:, HEIGHT]), outline, asked[:, HEIGHT])
    centre = float(np.clip(np.average(outline, weights=[len(line.syllables) for line in song.lines]), low, high))
    shift = normal_shift(song.keys[0], centre) if config.normalize else 0
    planned = asked.copy()
    if shape or not config.optional:
        planned[:, HEIGHT] = outline
    if not config.optional:
        typical = [np.median(config.edges[term.attribute]) for term in TERMS.values()]
        planned = np.where(np.isnan(planned), typical, planned)
    asked[:, HEIGHT] += shift
    planned[:, HEIGHT] += shift
    rhythms = _rhythms(song, config, decoding, rng) if decoding.musical and config.idioms else ({}, {})
    pitches = low + shift, high + shift, centre + shift
    return with_form(ResolvedPlan(song, shift, *pitches, asked, planned, progressions, *rhythms), decoding)


def with_form(
    plan: ResolvedPlan, decoding: MelodyDecoding, *, pace: float | None = None, given: Mapping[int, int] | None = None
) -> ResolvedPlan:
    """Plan which lines repeat which, and each line's bars. `pace` replaces the first section's, and scales the rest."""
    song, timed = plan.song, np.isfinite(plan.asked[:, [*LENGTHS, PACE]]).any(1) | (not plan.paces)
    ad_libs = {index for index in form.find_ad_libs(song) if not timed[index - 1 : index + 1].any()}
    ad_libs -= set(range(len(given) + 1) if given is not None else ())
    sources = form.lead_sources(song, ad_libs)
    spans: list[int | None] = [None] * len(song.lines)
    if not timed.all():
        scale = pace / plan.paces[song.lines[0].section] if pace else 1
        paces = [scale * plan.paces[line.section] for line in song.lines]
        planned = form.plan_spans(song, paces, sources, ad_libs, given or {}, decoding)
        spans = [None if free else span for free, span in zip(timed, planned, strict=True)]
    return replace(plan, ad_libs=ad_libs, sources=sources, spans=spans)


def _rhythms(
    song: Song, config: MelodyConfig, decoding: MelodyDecoding, rng: np.random.Generator
) -> tuple[dict[str | None, float], dict[str | None, float]]:
    """Draw each kind of section's pace and syncopation, around those of the style's training songs."""
    idiom = next(config.idioms[x] for x in (f"{song.style} {song.language}", song.style, "") if x in config.idioms)
    pace = idiom["pace"] * (idiom["tempo"] / song.tempos[0].bpm) ** 0.5  # A faster song has fewer syllables a beat.
    labels, share = dict.fromkeys(line.section for line in song.lines), idiom["syncopation"] * decoding.syncopation_lead
    return (
        {x: pace * decoding.section_paces.get(x or "", 1) * rng.lognormal(0, decoding.pace_noise) for x in labels},
        {x: share * rng.lognormal(0, decoding.syncopation_noise) for x in labels},
    )


def with_sheet_settings(plan: Plan, sheet: Song, symbols: Sequence[str]) -> Plan:
    """Fill a plan from the song or the chord sheet whose chords are used. Failing that, its chords give the key."""
    key = plan.key or (sheet.key and replace(sheet.key, onset=0)) or key_of_chords(symbols)
    meter = plan.meter or next((replace(meter, onset=0) for meter in sheet.meters), None)
    return replace(
        plan, key=key, meter=meter, tempo=plan.tempo or next((min(max(x.bpm, 10), 500) for x in sheet.tempos), None)
    )


def with_labels(lyrics: Song, plan: Plan) -> Song:
    """Return a copy of the words with an emotion, and with a section for every line."""
    song = labelled(replace(lyrics, emotion=plan.emotion or lyrics.emotion))
    for number, (given, line) in enumerate(zip(lyrics.lines, song.lines, strict=True), 1):
        line.section = given.section or plan.labels.get(number, line.section)
    return song


def _with_defaults(lyrics: Song, plan: Plan, config: MelodyConfig, rng: np.random.Generator) -> Song:
    if plan.style and plan.style not in config.styles:
        raise MmsongError(f"the style is {plan.style!r}. This model knows {', '.join(config.styles) or 'none'}.")
    song = with_labels(lyrics, plan)
    meter = plan.meter or Meter()
    tempo = _TEMPOS.get(song.emotion or "", _TEMPOS["neutral"]) * (1.25 if meter.compound else 1)
    return replace(
        song,
        keys=[plan.key or Key.parse(rng.choice(_KEYS[song.emotion == "negative"]))],
        meters=[meter],
        tempos=[Tempo(plan.tempo or tempo)],
        style=plan.style or ("pop" if "pop" in config.styles else None),
    )


def _check_parts(song: Song, plan: Plan) -> None:
    if beyond := [number for number in plan.lines if number > len(song.lines)]:
        raise MmsongError(
            f"the plan has a line {beyond[0]}, and the lyric has {len(song.lines)} lines. "
            "Remove it, or use `like=`, which fits one song's plan to other words."
        )
    sections = dict.fromkeys(str(line.section).lower() for line in song.lines)
    if missing := [name for name in (*plan.sections, *plan.chords) if name and name not in sections]:
        raise MmsongError(
            f"the plan has a section {missing[0]!r}, and the lyric has only {', '.join(sections)}. "
            f"Put a header such as [{missing[0].title()}] above its lines."
        )


def _range_around(heights: list[float], *, whole: bool) -> tuple[int, int]:
    """Stretch the default range to hold the given heights. If every line has one (`whole`), hold only those."""
    bounds = [round(height) + reach for height in heights for reach in (-7, 7)] + ([] if whole else [*DEFAULT_RANGE])
    return max(0, min(bounds)), min(127, max(bounds))


def _outline(song: Song, low: int, high: int, decoding: MelodyDecoding, rng: np.random.Generator) -> np.ndarray:
    """Plan a mean MIDI pitch for each line."""
    lifts = decoding.section_lifts if len({line.section for line in song.lines}) > 1 else {}
    span = min(high - low, decoding.outline_range)
    shares = [
        lifts.get(line.section or "", 0.0) + arch[round((len(arch) - 1) * index / max(1, len(section) - 1))]
        for section in song.sections
        for arch in [decoding.section_arches.get(section[0].section or "", decoding.section_arch)]
        for index, line in enumerate(section)
    ]
    return (low + high) / 2 + (np.array(shares) + rng.normal(0, decoding.height_noise, len(shares))) * span
