"""The lyric head's settings: `LyricConfig` for the model, and `LyricDecoding` for writing with it."""

from dataclasses import dataclass, field
from typing import Any

from mmsong.errors import MmsongError
from mmsong.generation import ModelConfig
from mmsong.song import Song


@dataclass(kw_only=True)
class LyricConfig(ModelConfig):
    """The model's settings, which docs/training-lyrics.md describes.

    The last four are filled in when a model is created: the shared encoder's config, the language model's (if its
    weights are saved with ours), its (tokens, width), and each LoRA layer's (outputs, inputs).
    """

    model_type = "mmsong-lyrics"

    language: str = "en"
    language_model: str | None = "openai-community/gpt2"
    size: dict[str, Any] = field(default_factory=dict)
    tuning: str = "lora"
    lora_rank: int = 8
    music: str = "cues"
    counts: bool = True
    deep_cues: int = 0
    hints: bool = True
    context: int = 80
    styles: dict[str, str] = field(default_factory=lambda: {"pop": "Song lyrics"})
    about: str = " about "
    headings: dict[str, str] = field(default_factory=dict)
    longest_copy: int = 3
    decoding: dict[str, Any] = field(default_factory=dict)

    encoder: dict[str, Any] | None = None
    lm_config: dict[str, Any] | None = None
    lm_shape: list[int] = field(default_factory=list)
    lora_shapes: dict[str, list[int]] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse values that no model can have."""
        for key, known in (("tuning", ("lora", "full", "none")), ("music", ("cues", "prefix", "none"))):
            if getattr(self, key) not in known:
                raise MmsongError(f"model.{key} is {getattr(self, key)!r}. Use one of {', '.join(known)}.")
        if self.language_model is None and self.tuning != "full":
            raise MmsongError("a new language model has everything to learn. Set model.tuning=full.")
        if self.music == "cues" and not self.counts:
            raise MmsongError("cues follow the count of syllables. Set model.counts=true, or change model.music.")
        if unknown := self.decoding.keys() - vars(LyricDecoding()).keys():
            raise MmsongError(f"model.decoding has {min(unknown)!r}. Use the fields of LyricDecoding.")
        if self.deep_cues < 0:
            raise MmsongError(f"model.deep_cues is {self.deep_cues}. Give a count of layers, or 0.")
        if not self.styles or min(self.context, self.lora_rank, self.longest_copy) < 1:
            raise MmsongError("model.styles needs a style, and context, lora_rank and longest_copy must be above 0.")

    @property
    def style(self) -> str:
        """The default style: the first in alphabetical order, unless there is `pop`."""
        return "pop" if "pop" in self.styles else min(self.styles)

    def style_of(self, name: str | None) -> str:
        """Return the named style if the model has it, and else the default."""
        return name if name in self.styles and name else self.style

    def prompt(self, style: str | None = None, topic: str | None = None) -> str:
        """Return the text that the language model reads before a lyric."""
        return f"{self.styles[self.style_of(style)]}{self.about + topic if topic else ''}:"

    def preset(self, name: str) -> "LyricDecoding":
        """Return one of `DECODINGS`, with this model's own `decoding` values in place of the defaults."""
        changed = {key: value for key, value in vars(DECODINGS[name]).items() if value != getattr(LyricDecoding, key)}
        return LyricDecoding(**self.decoding | changed)

    def headings_of(self, song: Song) -> list[str]:
        """Return the text that the language model reads before each line: a section's heading, or nothing."""
        return [
            "" if place else self.headings.get(line.section or "verse", "")
            for section in song.sections
            for place, line in enumerate(section)
        ]


@dataclass(frozen=True)
class LyricDecoding:
    """How lines are searched for and ranked. Costs and bonuses are in nats, and 0 turns one off.

    The values for sampling, ranking, stress and rhyme were chosen among a few sets, by the English ranker's marks and
    a judge's on validation tunes and topics. The others were set by reading what the models wrote.
    """

    temperature: float = 0.6
    top_p: float = 0.95
    top_k: int = 200
    """How many of the likeliest allowed tokens are sampled from."""
    candidates: int = 56
    """How many hypotheses grow at once."""
    rhyme_candidates: int = 112
    """The same for a line that closes a rhyme, since few hypotheses reach a place where a rhyme word is natural."""
    fluency: float = 0.55
    """The weight of a growing hypothesis's likelihood. The rest goes to the probability that the constraints allow."""
    max_lag: float = 6.0
    """How far a hypothesis may fall behind the leader before a copy of a better one replaces it."""
    nats_per_slot: float = 1.3
    """The usual loss of a syllable, which is added back so that hypotheses of different lengths compare."""

    reranked: int = 18
    """How many finished hypotheses are read again and ranked."""
    ranker: float = 16.0
    """The worth of one of the learned ranker's marks. At 0, or without a ranker, the next three rank the lines."""
    likelihood: float = 0.5
    """The weight of a line's log-likelihood."""
    ending: float = 0.6
    """The weight of its ending: the last word's log-likelihood, plus `pause` times that of a pause after it."""
    pause: float = 1.5
    next_line: float = 0.5
    """The weight of the log-likelihood of the line after, if that has its words already."""
    finalists: int = 4
    """How many of the best lines are read with that line after them."""
    rounds: int = 2
    """The most times that a line is sampled, while the best has under `poor_mark`, or under `poor_ending`.

    A rewritten line before a kept one is sampled once, unless the user gave the rhyme scheme.
    """
    poor_mark: float = 0.6
    poor_ending: float = -9.5
    last_resort: float = 40.0
    """The cost of what is done only if nothing else fits, such as missing a rhyme. It is finite, so a line ends."""

    stress: tuple[float, float, float] = (1.0, 0.25, -0.1)
    """The cost of a word whose main stress is not on its strongest beat, ties for it, and is on it."""
    weak_word_on_beat: float = 0.3
    """The cost of an article or a preposition on a strong beat."""
    rest_in_word: float = 0.7
    comma_without_rest: float = 0.7
    tag: float = 3.0
    """The cost of a comma before the last syllable, which mostly pads a finished line with a word such as "then"."""
    tones: tuple[float, float] = (-0.2, 1.2)
    """The cost of a tone that moves with the melody, and of one that moves against it."""
    line_endings: bool = True
    """Whether words such as "the" and "and" are forbidden at the end of a line."""

    recent_lines: int = 6
    """How many of the nearest written lines the next three costs look at. No rhyme sound returns within as many."""
    recent_word: float = 1.5
    recent_opening: float = 1.0
    recent_ending: float = 4.0
    repeated_pair: float = 2.0
    """The cost of two words in a row that the song has had."""
    stock_phrase: float = 0.6
    """The cost of a stock phrase of the model, for each nat by which its share of topics is above `rare_phrase`."""
    rare_phrase: float = 0.01
    word_twice: tuple[float, float, float] = (3.0, 0.75, 2.1)
    """The cost of a second use in one line: of a content word, of a function word, and of a function character."""

    topic_word: float = 1.2
    """The bonus of a word of the topic, and the most that any other word gets."""
    topic_lift: float = 0.5
    """Another word's bonus for each nat by which naming the topic makes it likelier."""
    topic_pair: float = 4.0
    """The bonus of two characters that make a word of the topic."""

    near_rhyme: float = 0.6
    """The cost of a near rhyme, such as "time" and "mine", over a perfect one."""
    poor_rhyme: float = 0.52
    """The mark under which a line that closes a rhyme is also tried without it."""
    runner_up: float = 3.5
    """How far behind the best a couplet's other opening lines may be."""
    other_opener: float = 1.0
    """The cost of rhyming with one of those, beside half of its distance from the best."""
    openers: int = 3
    """How many of those have the couplet read again."""
    missed_rhyme: float = 5.0
    """How much better an unrhymed line must be to replace a poor one. A scheme that the user gave is never traded."""
    few_rhymes: float = 0.7
    """The cost of opening a rhyme, for each nat by which the partners' appeal falls short of `enough_rhymes`."""
    enough_rhymes: float = 40.0
    unusual_rhyme: float = 1.0
    """The cost of rhyming on a word that ends no training line. It falls with the square root of the count."""
    function_rhyme: float = 0.4
    """The cost of rhyming on a function word."""
    identical_rhyme: float = 3.0
    """The cost of a rhyme whose last syllable is the same, as in "day" and "today"."""
    reused_rhyme: float = 1.5
    """The cost of a rhyme sound that an earlier stanza had."""


DECODINGS = {
    "default": LyricDecoding(),
    "no-stress": LyricDecoding(stress=(0, 0, 0), weak_word_on_beat=0),
    "no-tones": LyricDecoding(tones=(0, 0)),
    "no-line-endings": LyricDecoding(line_endings=False),
}
"""The presets. All but the default turn a rule off, to show what the model does without it."""
