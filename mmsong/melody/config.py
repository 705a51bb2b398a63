"""The melody model's settings, and the weights and limits of its decoding."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mmsong.errors import MmsongError
from mmsong.generation import ModelConfig
from mmsong.generation.sampling import check_sampling


@dataclass(kw_only=True)
class MelodyConfig(ModelConfig):
    """The model's sizes and switches, and what was fitted on the training split.

    `conditions` names groups or rows of `conditions.TABLE`, and `meaning` and `features`. With `optional`, each was
    sometimes hidden in training, so any may be left out. `knots` makes the embedding of ordered classes piecewise
    linear, and 0 gives each class its own. With `normalize`, songs are transposed to C major or A minor and a common
    octave. `edges` holds the 63 class edges of each line attribute. `idioms` holds, for each style and for each
    style in each language (`pop zh`), its songs' median `tempo`, `pace` in syllables a quarter note and `syncopation`.
    With `shared_tokens`, as in the paper's
    VQ-VAE, the decoder shares its token embedding with the `tokens` reader.
    """

    model_type = "mmsong-melody"

    tokenizer: str = "default"
    max_tokens: int = 384
    normalize: bool = True

    hidden_size: int = 192
    num_hidden_layers: int = 4
    num_attention_heads: int = 4
    intermediate_size: int = 576
    pre_norm: bool = True
    rotary: bool = True
    dropout: float = 0.0
    inner_dropout: float = 0.0
    initializer_range: float = 0.02

    conditions: list[str] = field(default_factory=list)
    optional: bool = True
    condition_size: int = 24
    knots: int = 9

    meaning_size: int = 32
    lyric_vocab_size: int = 2000
    lyric_characters: str | None = None
    lyric_hidden_size: int = 64
    lyric_layers: int = 2

    feature_reader: str = "encoder"
    feature_size: int = 128
    feature_slots: int = 16
    shared_tokens: bool = False
    codebook_size: int = 256
    commitment: float = 0.1
    commitment_start: int = 0
    commitment_cycle: int = 0
    encoder: dict | None = None

    languages: list[str] = field(default_factory=list)
    styles: list[str] = field(default_factory=list)
    idioms: dict[str, dict[str, float]] = field(default_factory=dict)
    edges: dict[str, list[float]] = field(default_factory=dict)

    @property
    def has_features(self) -> bool:
        """Whether the model takes learned features."""
        return "features" in self.conditions

    @property
    def has_slots(self) -> bool:
        """Whether its learned features are a row of slots over the shared encoder."""
        return self.has_features and self.feature_reader == "encoder"


@dataclass(frozen=True, kw_only=True)
class MelodyDecoding:
    """How a melody is sampled and chosen. A cost of 1 stands for about one audible fault, and 0 turns a rule off.

    The sampling settings, `tolerance`, `stress_clash`, `weak_before_stress`, `wide_leap`, `free_repeats`, the heights'
    costs and `syncopation_lead` were chosen among a few values, to bring the figures of `mmsong bench idiom` near those
    of rockcorpus's validation songs. The rest were set by judgement, from the faults seen in engraved samples. The
    numbers of candidates trade time against how well controls are met.
    """

    temperature: float = 0.9
    top_p: float = 0.99
    candidates: int = 8  # rhythms sampled for a line, and then as many tunes in the best rhythm
    controlled_candidates: int = 32  # the same, for a line that the user gave controls
    musical: bool = True  # False drops the outline, form, cadence, breaths, scale and rhythmic grid

    # Hard limits.
    melisma: int = 4  # the most notes of a syllable
    controlled_melisma: int = 12  # the same, if the user gave `notes_per_syllable`
    unmusical_melisma: int = 16  # the same, without `musical`
    longest_rest: int = 2  # quarter notes between two words; a bar if the user gave `pace`

    blue_styles: tuple[str, ...] = ("rock",)  # the styles that may flatten the third and the seventh
    backing_velocity: int = 56  # of the words in brackets; other notes have 80

    # The balance between the model, the user's controls and the rules.
    tolerance: float = 0.5  # the first candidate within this of the best is taken, which keeps the model's own style
    mask_penalty: float = 0.15  # for each nat of probability that the constraints took from the model
    control_priority: float = 0.8  # the share of the other costs that is waived when every control is given
    classes_per_fault: tuple[int, ...] = (2, 8, 8, 10, 10, 10, 8, 10, 10, 8, 8, 8)  # by control, as in `plans.terms`

    # Costs of rhythm.
    stress_clash: float = 0.9  # a word whose stressed syllable is not on its strongest beat; half for a tie
    weak_word_on_downbeat: float = 0.4
    weak_before_stress: float = 0.1  # an unstressed syllable on a stronger beat than the stress after it
    long_function_word: float = 0.5  # an article, preposition or conjunction held over a quarter, or before a rest
    rest_in_line: float = 0.2
    idle_bar: float = 1.0  # each bar beyond the first between a line's last note and the next line
    crowded_line: float = 1.0  # a line that leaves under a quarter note of its bars for the last note and a breath
    offbeat_chord: float = 0.4  # a chord sheet's chord, for each level of metrical weight below a strong beat

    # Costs of pitch.
    contrary_tone: float = 1.0  # an interval against the tones, times the language's `tone_weight`
    wide_leap: float = 0.15  # each leap of a fourth or more within the line
    leap_over_octave: float = 1.5
    dissonant_leap: float = 0.5  # a tritone or a seventh
    repeated_pitch: float = 0.3  # each note of a run on one pitch, beyond `free_repeats`
    free_repeats: int = 7
    third_time: float = 3.0  # a third line in four with one tune and other words; less as their pitches differ
    unstable_line_end: float = 0.4  # the fourth or seventh degree in major, the second or sixth in minor
    unstable_section_end: float = 0.4  # any degree but the first, second, third or fifth
    off_height: float = 0.2  # each semitone between the mean pitch and the planned one, beyond `height_tolerance`
    height_tolerance: float = 1.5
    unlike_opening: float = 0.4  # in a continuation, each interval beyond the share that its size has in the opening
    offbeat_cadence: float = 0.6  # the song's last note starts off the beat
    cadence_leap: float = 0.5  # it is reached by a leap wider than a fourth
    non_chord_tone: float = 0.6  # each prominent note outside its chord, until `chord_tone_share` of them are inside
    chord_tone_share: float = 0.6
    next_line: float = 0.2  # each nat of the loss of the two syllables that follow a rewritten line

    # Reusing an earlier line's tune.
    max_edits: int = 3  # the most syllables by which the two lines may differ
    edit: float = 0.25  # the cost of each split or join of notes
    reuse_limit: float = 1.0  # a tune is reused unless the new words and chords add this much to its costs
    same_tune: float = 0.8  # the likeness from which two lines have one tune, which no third line is led to answer
    unlike_source: float = 2.0  # a line that is sampled instead, if it shares no onset and no pitch with that tune

    # Giving each line its bars.
    off_pace: float = 5.0  # times the squared logarithm of a line's bars over those that its syllables would fill
    section_rest: float = 0.4  # the share of that cost that a section's last line pays for having more
    odd_span: float = 1.0  # three, five or seven bars
    odd_start: float = 0.7  # two bars or more, after an odd number in the section
    changed_span: float = 2.0  # other bars than the line whose tune it takes
    broken_phrase: float = 5.0  # a section that does not fill phrases of four bars; half as much again if odd
    pace_noise: float = 0.12  # the standard deviation of a random factor on each kind of section's pace
    syncopation_lead: float = 1.25  # a factor on the style's syncopation, since the stress rules curb it
    syncopation_noise: float = 0.25  # as `pace_noise`, for each kind of section's syncopation
    section_paces: Mapping[str, float] = field(default_factory=lambda: {"chorus": 0.92, "bridge": 0.8})

    # The outline: each line's mean pitch above the middle of the range, as a share of the range.
    section_lifts: Mapping[str, float] = field(
        default_factory=lambda: {"verse": -0.1, "prechorus": 0.02, "chorus": 0.14, "bridge": 0.08}
    )
    section_arch: tuple[float, ...] = (-0.03, 0.0, 0.07, -0.04)  # from a section's first line to its last
    section_arches: Mapping[str, tuple[float, ...]] = field(  # the sections that have another shape
        default_factory=lambda: {"prechorus": (-0.08, -0.02, 0.04, 0.1), "bridge": (0.08, 0.0, -0.04, 0.06)}
    )
    opening_height: float = 0.7  # how far a continuation's outline moves towards the height of its opening
    height_noise: float = 0.035  # the standard deviation of a random offset
    outline_range: int = 22  # the most semitones that count as the range

    def __post_init__(self) -> None:
        check_sampling(self.temperature, self.top_p)
        for name in ("candidates", "controlled_candidates", "melisma", "controlled_melisma", "unmusical_melisma"):
            if not 1 <= getattr(self, name) <= 63:
                raise MmsongError(f"`{name}=` is {getattr(self, name)}. Give a whole number from 1 to 63.")


DECODINGS = {
    "default": MelodyDecoding(),
    "paper": MelodyDecoding(temperature=1.2, top_p=0.9, candidates=1, controlled_candidates=1, musical=False),
}
"""The presets. `paper` is CSL-L2M's plain sampling."""
