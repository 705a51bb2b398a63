"""English: syllables as they are sung, stress, parts of speech and rhyme."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mmsong.languages import numbers
from mmsong.languages.alphabetic import Alphabetic, Word, fold
from mmsong.languages.base import Prosody, words_of
from mmsong.languages.english import sheets
from mmsong.languages.english import words as word_lists
from mmsong.languages.english.letters import NAMES, mark_letters
from mmsong.languages.english.lexicon import entries
from mmsong.languages.english.syllables import sing
from mmsong.languages.english.tagging import tag_line
from mmsong.languages.splitting import outside_bars
from mmsong.song import Syllable

_FUNCTION_WORDS = words_of(
    "a an the and but or nor as if than that though while till til "
    "at by for from in of on to with through o'er "
    "i me my you your ya he him his she her it its we us our they them their em thou thee thy ye who whom whose which "
    "am is are was were be been has have had do does did can could shall should will would may might must "
    "art hath hast doth dost shalt wilt tis twas "
    "i'm i'll i've i'd you're you'll you've you'd he's he'll he'd she's she'll she'd it's "
    "we're we'll we've we'd they're they'll they've they'd that's there's"
)
_TITLES = {"Mr": "Mister", "Mrs": "Missus", "Dr": "Doctor"}
_FAMILIES = str.maketrans("mnŋptkbdɡfvθðszʃʒ", "N" * 3 + "T" * 6 + "S" * 8, "\u0361")
"""Nasals, stops and fricatives. Within a family, one consonant passes for another in a sung rhyme."""
_MISSPELT = re.compile(
    r"\b(?:a (?!onc?e|eu|ewe)(?:[aeio]|u[mpg]|un[^ai])|an [^aeiouh\W]|"
    r"(?:any|every|some) (?:thing|body|where)\b|good bye)"
)
"""The wrong one of "a" and "an", or one word in two."""
_ALSO_NOUNS = words_of("can will may might art while")


class English(Alphabetic):
    """American English, as gruut-lang-en's lexicon has it, with the contractions of songs and hymns."""

    code = "en"
    name = "English"
    ampersand = "and"
    numerals = numbers.Numerals("st|nd|rd|th", ",", ".", "point", "percent", "")
    telltales = (
        "the|and|you|your|my|with|that|this|it|she|they|our|from|what|when|where|love|thy|thou|.+'(m|ll|re|ve)|.+n't"
    )
    section_names = sheets.SECTIONS
    marked_section_names = sheets.MARKED_SECTIONS
    credit_names = sheets.CREDITS
    sheet_words = sheets.WORDS
    leaning_words = words_of("a an the and or but of to from with as my your our thy i")
    opening_words = words_of("and but or for when while where till if that oh o")
    positive_words = (
        r"\b(?:joy\w*|happ(?:y|iness)|glad\w*|smil\w+|laugh\w*|sunshine|sunny|bright\w*|sweet\w*|danc\w+|merr\w+"
        r"|cheer\w*|delight\w*|rejoic\w+|prais\w+|glor\w+|bless\w*|hope|kiss\w*|wonderful|beautiful|together"
        r"|shin(?:e|es|ing))\b"
    )
    negative_words = (
        r"\b(?:sad\w*|sorrow\w*|tears?|weep\w*|wept|cr(?:y|ies|ied|ying)|pain\w*|grie[fv]\w*|lonel\w+|alone"
        r"|dea(?:d|th)|d(?:ie|ies|ied|ying)|dark\w*|cold|broken|lost|gone|goodbye|farewell|weary|fear\w*|mourn\w*"
        r"|hurts?|empty)\b"
    )
    bad_endings = word_lists.BAD_ENDINGS
    bad_endings_complete = True
    negations = word_lists.NEGATIONS
    contractions = word_lists.CONTRACTIONS
    synonyms = word_lists.SYNONYMS
    common_words = 14_000
    # Words that can also close a clause ("hold on", "love her") are left out.
    judged_endings = words_of(
        "a an the and or but nor if than because as of to at from into onto unto with my your our their its thy "
        "whose every i'm i'll i've you're we're they're it's"
    )

    def lookup(self, text: str) -> tuple[tuple[str, ...], tuple[int, ...]] | None:
        """Return the syllables of a word without punctuation, as `split` gives them, and their stresses.

        None if the lexicon lacks the word. A homograph has its commonest pronunciation.
        """
        key = fold(text)
        if key not in entries() or not key.replace("'", "").isalpha():
            return None
        word = self.word(key)
        return tuple(word.cut(text)), word.stresses

    def split(self, text: str) -> list[Syllable]:
        return super().split(outside_bars(text, mark_letters))

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        result = super().analyse(syllables)
        for token in self.tokens(syllables):
            # An initialism has a syllable for each letter. Each is stressed, and the last carries the main stress.
            slots, letter = token.slots, fold(token.text[-1])
            if len(set(slots)) == len(slots) > 1 and token.text.isupper():
                for slot in slots[:-1]:
                    result[slot] = replace(result[slot], stress=2)
                result[slots[-1]] = replace(result[slots[-1]], stress=1, rhyme=sing(NAMES.get(letter, letter)).rhyme)
        return result

    def split_word(self, text: str) -> list[Syllable]:
        return super().split_word(_TITLES.get(text.removesuffix("."), text))

    def word(self, text: str, tag: str | None = None) -> Word:
        word = sing(text, tag)
        if text in _FUNCTION_WORDS and not (text in _ALSO_NOUNS and tag == "NN"):
            return replace(word, stresses=(0,) * len(word.stresses))
        return word

    def tag(self, words: tuple[str, ...]) -> Sequence[tuple[str, str]]:
        return tag_line(words)

    def spell_numbers(self, text: str) -> str:
        text = re.sub(r"\$(\d+(?:,\d{3})*)", lambda x: f"{x[1]} dollar{'s' * (x[1] != '1')}", text)
        return super().spell_numbers(text)

    def is_word(self, text: str) -> bool:
        return text in entries()

    def count_syllables(self, word: str) -> int:
        if found := self.lookup(word):
            return len(found[0])
        return max(1, len(re.findall("[aeiouy]+", re.sub(r"(?<=[^aeiouy])(?<![^aeiouyl]l)e$", "", word.lower()))))

    def is_bad_ending(self, word: str) -> bool:
        return word in self.bad_endings or word.endswith("'s")

    def is_weak(self, word: str, prosody: Sequence[Prosody]) -> bool:
        return word in word_lists.WEAK

    def is_whole(self, word: str) -> bool:
        return word_lists.is_whole(word) and bool(self.lookup(word))

    def is_plain(self, word: str) -> bool:
        return word_lists.is_plain(word)

    def usual_spelling(self, word: str) -> str:
        return word.capitalize() if word.partition("'")[0] == "i" else word

    def reads_badly(self, text: str, prosody: Sequence[Prosody]) -> bool:
        return bool(_MISSPELT.search(text.lower()))

    def near_rhyme(self, rhyme: str) -> str:
        """Keep the vowels and each consonant's family: `time` goes with `mind`, and `night` with `side`."""
        return re.sub("(?<=[NTSl])[TS]+$", "", re.sub(r"([NTS])\1+", r"\1", rhyme.translate(_FAMILIES)))
