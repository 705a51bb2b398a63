"""The joints of English words: in a compound (`out-side`), after a prefix (`mis-take`), before an ending (`prais-es`).

Letters alone would find `her` in `hero`, so a part counts only if it sounds in the word as it does alone.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mmsong.languages.base import words_of
from mmsong.languages.english.lexicon import entries, is_vowel

_PREFIXES = words_of("a an be by com con de dis en for im in it mis no non out re sub to trans un up with")
_NEGATING = words_of("un dis mis non")
"""Prefixes that keep their last letter even before a weak vowel (`dis-ap-pear`)."""
_PARTICLE = re.compile("(up|with|where|there|here)(?=(in|on|of|as|at)$)")
_ENDING = re.compile("(ings?|in'|ed|es|eth|ish|ly|ness|less|ful|ments?|lets?|wards?|able)$")
"""Endings such as -er and -en are left out, since most words that have them have no stem (`wa-ter`)."""
_WEAK = ("ə", "ɪ", "i")


@dataclass(frozen=True, slots=True)
class Joint:
    """A word's second part starts at index `letter`, after so many `syllables`.

    `head` and `tail` are the parts as words, or empty for a prefix or an ending.
    """

    letter: int
    syllables: int
    head: str
    tail: str


def find_joint(letters: str, phonemes: list[str]) -> Joint | None:
    """Return the first joint of a word in lower case, if it has one."""
    if particle := _PARTICLE.match(letters):
        return Joint(particle.end(), 1, "", "")
    return next(_before_words(letters, phonemes), None) or next(_before_endings(letters, phonemes), None)


def _before_words(letters: str, phonemes: list[str]) -> Iterator[Joint]:
    sounds = _bare(" ".join(phonemes))
    for cut in range(1, len(letters) - 2):
        head, tail = letters[:cut], letters[cut:]
        if tail not in entries() or not (head in _PREFIXES or (cut > 2 and head in entries())):
            continue
        own = _bare(entries()[tail])
        at = len(sounds) - len(own)
        vowel = next(filter(is_vowel, phonemes[at:]), None)
        if at < 1 or not vowel or not _alike(sounds[at:], own):
            continue
        strong = vowel not in _WEAK or (head in _NEGATING and sum(map(is_vowel, own)) > 1)
        if strong and head in _PREFIXES:
            yield Joint(cut, sum(map(is_vowel, sounds[:at])), "", tail)
        elif strong and _alike(sounds[:at], _bare(entries()[head])) and not _is_chance(head, tail, phonemes):
            yield Joint(cut, sum(map(is_vowel, sounds[:at])), head, tail)


def _is_chance(head: str, tail: str, phonemes: list[str]) -> bool:
    """Tell whether two entries of the lexicon, which has many names, only happen to make a word (`imp` and `lore`)."""
    weak_head = len(head) < 4 and not next(filter(is_vowel, phonemes)).startswith("ˈ")
    return weak_head or (head[-1] == head[-2] and tail[0] in "aeiou") or tail in ("ers", "ate", "ates")


def _before_endings(letters: str, phonemes: list[str]) -> Iterator[Joint]:
    if ending := _ENDING.search(letters, 2):
        stem, sounds = letters[: ending.start()], _bare(" ".join(phonemes))
        if re.search(r"([^aeoulsfz])\1$|[^aeiouylrw']l$|'", stem):  # run-ning, tum-bling
            return
        for word in (stem, stem + "e", re.sub("i$", "y", stem)):
            own = _bare(entries().get(word, ""))
            count = sum(map(is_vowel, own))
            if count and _alike(sounds[: len(own)], own) and any(map(is_vowel, sounds[len(own) :])):
                yield Joint(ending.start(), count, word, "")


def _bare(phonemes: str) -> list[str]:
    return re.sub("[ˈˌ]", "", phonemes).replace("ɚ ɹ", "ɚ").replace("ɚ", "ə ɹ").replace("ɔ", "ɑ").split()


def _alike(sounds: list[str], others: list[str]) -> bool:
    """Tell whether two rows of phonemes are the same, but for one weak vowel in place of another."""
    return len(sounds) == len(others) and all(
        a == b or (a in _WEAK and b in _WEAK) for a, b in zip(sounds, others, strict=True)
    )
