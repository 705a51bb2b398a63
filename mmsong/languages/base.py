"""The `Language` base class: every rule and word list that depends on the language."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from mmsong.errors import MmsongError
from mmsong.song import Syllable

Words = frozenset[str]


def words_of(text: str) -> Words:
    """Return the set of words that a text lists."""
    return frozenset(text.split())


@dataclass(frozen=True, slots=True)
class Prosody:
    """What a language knows about one syllable. None means that it does not know.

    `stress`: 0 none, 1 main, 2 secondary; a word of one syllable has 1, or 0 if it is a function word.
    `tone`: 1 to 5 in Mandarin (5 is neutral), 1 to 6 in Cantonese.
    `pos`: the word's Universal Dependencies part of speech (`NOUN`, `ADP`, `DET`).
    `tag`: the same in the tagger's own terms (jieba's `n`, Penn's `NN`).
    `rhyme`: on a word's last syllable (any syllable of Chinese), a key that rhyming words share.
    """

    stress: int | None = None
    tone: int | None = None
    pos: str | None = None
    tag: str | None = None
    rhyme: str | None = None


class Language(ABC):
    """A language. A subclass must give `code`, `name`, `split` and `analyse`; all the rest has a default.

    Word lists are in lower case. A pattern is the text of a regular expression, also in lower case.
    """

    code: str
    name: str

    # Reading files.
    spaced: ClassVar[bool] = True
    """Whether spaces separate its words."""
    telltales: ClassVar[str] = ""
    """A pattern for common words that are enough to identify a short lyric."""
    telltale_readings: ClassVar[str] = ""
    """A pattern for the readings, such as `{sik6}`, that a user would give in no other language."""
    section_names: ClassVar[Mapping[str, str]] = {}
    """For each section label, a pattern for its names. One alone on a line is a header."""
    marked_section_names: ClassVar[Mapping[str, str]] = {}
    """The same for names that are also sung, which are headers only in brackets or before a colon."""
    credit_names: ClassVar[Mapping[str, str]] = {}
    """For each kind of credit (`title`, `lyricist`, ...), a pattern for the words that introduce it."""
    sheet_words: ClassVar[Mapping[str, str]] = {}
    """Patterns for the other words of a lyric sheet, by their role.

    `again` (repeat), `ordinal` (second) and `number` (two) go with a section's name. `singer` is a part in a duet
    or choir (women), `direction` a note on performance (softly), and `ad_lib` an interjection (yeah).
    Words in square brackets are sung if one is `joining` (the) and none tells of `manner` (feeling). `sung_label`
    is a word that is sung although a colon follows it (listen).
    """
    capitalises_nouns: ClassVar[bool] = False
    """Whether every noun has a capital, so that a capital is no sign of a new line."""
    leaning_words: ClassVar[Words] = frozenset()
    """Words that the line finder seldom sees last in a line."""
    opening_words: ClassVar[Words] = frozenset()
    """Words that the line finder often sees first in a line."""

    # Writing melodies.
    positive_words: ClassVar[str] = ""
    """A pattern that finds the words of a happy lyric."""
    negative_words: ClassVar[str] = ""
    """A pattern that finds the words of a sad lyric."""
    tone_heights: ClassVar[Mapping[int, int]] = {}
    """The pitch that a melody should follow for each tone, on Chao's scale of 1 (low) to 5."""
    tone_intervals: ClassVar[Sequence[Sequence[Sequence[tuple[int, int]]]]] = ()
    """At `[a - 1][b - 1]`, the good, acceptable and poor ranges of semitones from tone a to tone b."""
    tone_weight: ClassVar[float] = 0.0
    """How much a melodic step against the tones harms the words, from 0 (not at all) to 1."""
    tone_offset: ClassVar[int] = -1
    """Added to a tone to give its class in the melody model. Languages with different tones do not share classes."""
    pop_idiom: ClassVar[str | None] = None
    """The harmoniser's idiom for pop in this language, if it has its own (see `arrange.model.IDIOMS`)."""

    # Writing lyrics.
    bad_endings: ClassVar[Words] = frozenset()
    """Words on which the lyric decoder does not end a line."""
    bad_endings_complete: ClassVar[bool] = False
    """Whether that list is enough. If not, the decoder adds the words that seldom end a training line."""
    blocked_pairs: ClassVar[Words] = frozenset()
    """Pairs of characters that are harmless apart and offensive together."""
    negations: ClassVar[str] = ""
    """A pattern for the words that negate, which mending a draft must not drop or add."""
    contractions: ClassVar[Mapping[str, str]] = {}
    """Phrases, each with a shorter form that means the same."""
    synonyms: ClassVar[Mapping[str, str]] = {}
    """A dozen words and phrases, each with one word that means the same. They show a language model what to do."""
    clause_end: ClassVar[str] = "."
    """The mark that closes a clause in the text that the language model reads."""
    common_words: ClassVar[int] = 0
    """How many of the commonest words in pyspellchecker's list join a lyric model's lexicon."""

    # Judging lyrics.
    judged_endings: ClassVar[Words] = frozenset()
    """Words that the metrics count as an unfinished line. The decoder must never read this list."""

    @abstractmethod
    def split(self, text: str) -> list[Syllable]:
        """Split one line of text into sung syllables, with word ends. Return none if nothing in it can be sung."""

    @abstractmethod
    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        """Return one `Prosody` for each syllable of a line, however its words were split."""

    def mark_words(self, syllables: Sequence[Syllable]) -> None:  # noqa: B027
        """Set `word_end` on a line read from a file. Only scripts without spaces have anything to do."""

    def recognises(self, words: Sequence[str]) -> bool:
        """Tell whether some lower-case words are this language in Latin letters, though it has its own script."""
        return False

    @property
    def written_name(self) -> str:
        """The name of the written language, which is `Chinese` for both Mandarin and Cantonese."""
        return self.name

    def count_syllables(self, word: str) -> int:
        """Count the syllables of a word or of the start of one. The result is at least 1."""
        try:
            return max(1, len(self.split(word)))
        except MmsongError:
            return 1

    def is_bad_ending(self, word: str) -> bool:
        """Tell whether the lyric decoder must not end a line on a word."""
        return word in self.bad_endings

    def is_blocked(self, word: str) -> bool:
        """Tell whether a word is profane or hateful. The default is the English list, as any lyric may borrow."""
        from mmsong.languages.english.words import is_blocked

        return is_blocked(word.lower())

    def is_weak(self, word: str, prosody: Sequence[Prosody]) -> bool:
        """Tell whether a word, with the prosody of its syllables, sounds wrong on a strong beat."""
        unstressed = not any(item.stress == 1 for item in prosody)
        return unstressed and prosody[0].pos in ("DET", "ADP", "CCONJ") and not prosody[-1].tone

    def is_whole(self, word: str) -> bool:
        """Tell whether an entry of a word list is a real word, and not a fragment or an abbreviation."""
        return True

    def is_plain(self, word: str) -> bool:
        """Tell whether a word suits a modern, secular song."""
        return True

    def usual_spelling(self, word: str) -> str | None:
        """Return a lower-case word with the capitals that it has inside a line, or None to follow the corpus."""
        return None

    def end_rhyme(self, prosody: Prosody) -> str:
        """Return the rhyme that a syllable gives when it ends a line, or an empty string if it cannot carry one."""
        return prosody.rhyme or ""

    def near_rhyme(self, rhyme: str) -> str:
        """Map a `Prosody.rhyme` to a coarser key that near rhymes share. The default knows no near rhymes."""
        return rhyme

    def reads_badly(self, text: str, prosody: Sequence[Prosody]) -> bool:
        """Tell whether a generated line has a fault that shows only once it is whole."""
        return False
