"""Spell English syllables in the phonemes that the voice was trained on, which are those of British eSpeak.

The pronunciations are those of `mmsong.languages`, so the voice sings the syllables that the writers counted.
"""

import re
from dataclasses import replace
from itertools import groupby

from mmsong.audio.speaker import Phones
from mmsong.languages.alphabetic import Token, fold, unaccented
from mmsong.languages.english import English
from mmsong.languages.english.lexicon import is_vowel
from mmsong.languages.english.syllables import align_letters, sing, sung_phonemes
from mmsong.song import Line

_BRITISH = {"æ": "a", "ɑ": "ɑː", "ɔ": "ɔː", "oʊ": "əʊ", "i": "iː", "u": "uː", "t͡ʃ": "tʃ", "d͡ʒ": "dʒ"}
_BEFORE_R = {"ə": "ɜː", "ɛ": "eə", "ɪ": "iə", "i": "iə", "ʊ": "ʊə", "ɑ": "ɑː", "ɔ": "ɔː", "aɪ": "aɪə", "aʊ": "aʊə"}
"""How a vowel is spelt before the r that closes its syllable."""
_R_WRITTEN_AFTER = frozenset("ɑɔɛɪiʊ")  # The speaker is American: with its r, `lore` cannot be taken for `law`.
_FULL_FORMS = {
    "to": "t ˈu",
    "of": "ˈʌ v",
    "was": "w ˈʌ z",
    "for": "f ˈɔ ɹ",
    "or": "ˈɔ ɹ",
    "can": "k ˈæ n",
    "an": "ˈæ n",
    "than": "ð ˈæ n",
    "were": "w ˈə ɹ",
    "your": "j ˈɔ ɹ",
}
"""Words that speech reduces and a singer does not."""
_WORDLESS = ["l", "ˈɑː"]
_ONSET = re.compile("(s?[pk][lɹwj]|s?t[ɹw]|[bfɡ][lɹj]|[dθʃ]ɹ|s[ptk]|[tdsɡmnv][wj]|tʃ|dʒ|[^ŋ])?$")


def pronounce(line: Line) -> list[Phones]:
    """Return the sounds of a line's syllables. One that has no letters is sung on "la"."""
    english, syllables = English(), line.syllables
    tokens = english.tokens(syllables)
    sounds: list[list[str]] = [[] for _ in syllables]
    tags = english.tag(tuple(token.text for token in tokens))
    shares = [_share_out(token, tag) for token, (_, tag) in zip(tokens, tags, strict=True)]
    weak: set[int] = set()
    for token, (_, tag), share, following in zip(tokens, tags, shares, [*shares[1:], {}], strict=False):
        if len(share) == 1 and english.word(fold(token.text), tag).stresses == (0,):
            weak.update(share)
        if share and following and is_vowel(_bare("".join(following[min(following)][:1]))):
            _link(fold(token.text), share[max(share)])
        for slot, phonemes in share.items():
            sounds[slot] += phonemes
    result: list[Phones] = []
    for slot, (syllable, phonemes) in enumerate(zip(syllables, sounds, strict=True)):
        notes = tuple(syllable.notes)
        if not any(map(is_vowel, map(_bare, phonemes))) and result and (phonemes or not result[-1].word_end):
            last = result[-1]  # The score has more syllables than the word: the vowel before goes on.
            result[-1] = replace(
                last, coda=last.coda + "".join(phonemes), word_end=syllable.word_end, notes=last.notes + notes
            )
            continue
        if not any(map(is_vowel, map(_bare, phonemes))):
            phonemes = ["ˈʌ", *phonemes] if phonemes else _WORDLESS
        vowels = [index for index, phoneme in enumerate(phonemes) if is_vowel(_bare(phoneme))]
        held = max(vowels, key=lambda index: ("ˈ" in phonemes[index], "ˌ" in phonemes[index], index))
        onset, coda = "".join(phonemes[:held]), "".join(phonemes[held + 1 :])
        result.append(Phones(onset, phonemes[held], coda, syllable.word_end, notes, slot in weak))
    return result


def _link(word: str, ending: list[str]) -> None:
    """Change a word's last syllable for the vowel that follows it: `the end` has an i, and `far away` an r."""
    if word == "the":
        ending[-1] = "ɪ"
    elif word.endswith(("r", "re")) and ending and is_vowel(_bare(ending[-1])):
        ending.append("ɹ")


def _bare(phoneme: str) -> str:
    """Return a phoneme without its stress, and with the British vowels as ones that `is_vowel` knows."""
    return re.sub("[ɜɒɐ]", "ə", phoneme.lstrip("ˈˌ"))


def _share_out(token: Token, tag: str | None) -> dict[int, list[str]]:
    """Return a word's phonemes by the index of the syllable that sings them."""
    text = fold(token.text)
    letters, slots = unaccented(text), [slot for slot, _ in groupby(token.slots)]
    if not letters.isascii():
        return {}
    if token.text.isupper() and len(slots) == len(text) > 1:  # An initialism, with a syllable for each letter.
        names = (["ˈeɪ"] if letter == "a" else sung_phonemes(letter) for letter in letters)
        return {slot: _british("", name, [0] * len(name)) for slot, name in zip(slots, names, strict=True)}
    phonemes = _FULL_FORMS[text].split() if text in _FULL_FORMS else sung_phonemes(text, tag)
    phonemes = _lengthened(letters, phonemes, token.slots)
    nuclei = [index for index, phoneme in enumerate(phonemes) if is_vowel(phoneme)]
    places, spelt = align_letters(letters, phonemes), sing(text, tag).vowels
    if len(nuclei) > len(slots):
        places_of_vowels = spelt if len(spelt) == len(nuclei) else [places[index] for index in nuclei]
        slots = [token.slots[min(place, len(letters) - 1)] for place in places_of_vowels]
    british = _british(letters, phonemes, places)
    shares: dict[int, list[str]] = {}
    start = 0
    for number, nucleus in enumerate(nuclei or [0]):
        stop = len(phonemes)
        if number + 1 < len(nuclei):
            stop = nuclei[number + 1]
            onset = _ONSET.search("".join(british[nucleus + 1 : stop]))
            while onset and len("".join(british[stop : nuclei[number + 1]])) < len(onset[0]):
                stop -= 1
        shares.setdefault(slots[number], []).extend(filter(None, british[start:stop]))
        start = stop
    return shares


def _lengthened(letters: str, phonemes: list[str], slots: list[int]) -> list[str]:
    """Add the weak vowel that a score asks for with `bless-ed`, `fi-re` or `ev-er-y`."""
    if sum(map(is_vowel, phonemes)) >= len(set(slots)):
        return phonemes
    if letters.endswith("ed") and len(phonemes) > 2 and not is_vowel(phonemes[-2]) and slots[-1] != slots[-4:][0]:
        return [*phonemes[:-1], "ɪ", "d"]
    for index in range(len(phonemes) - 1, 0, -1):
        before = phonemes[index - 1]
        blurred = before.lstrip("ˈˌ") in ("aɪ", "aʊ", "ɔɪ", "i", "u") or not is_vowel(before)
        if phonemes[index] in ("ɹ", "l", "n") and blurred and any(map(is_vowel, phonemes[:index])):
            return [*phonemes[:index], "ə", *phonemes[index:]]
    return phonemes


def _british(letters: str, phonemes: list[str], places: list[int]) -> list[str]:
    """Respell American phonemes one for one. An r that has merged with its vowel becomes an empty string."""
    result: list[str] = []
    for index, phoneme in enumerate(phonemes):
        sound = phoneme.lstrip("ˈˌ")
        stress, following = phoneme.removesuffix(sound), phonemes[index + 1 : index + 3]
        spelling = letters[max(0, places[index] - 1) : places[index] + 3]
        closing_r = following[:1] == ["ɹ"] and not any(map(is_vowel, following[1:]))
        if sound == "ɹ" and index and is_vowel(phonemes[index - 1]) and not any(map(is_vowel, following[:1])):
            sound = "ɹ" * (phonemes[index - 1].lstrip("ˈˌ") in _R_WRITTEN_AFTER)
        elif sound == "ə" and following[:1] == ["ɹ"]:
            sound = "ɜː" if stress else "ə"
        elif sound == "ə" and letters != "the" and (not following or (not index and letters.startswith("a"))):
            sound = "ɐ"  # The voice takes a final ə for the end of `river`.
        elif closing_r and sound in _BEFORE_R:
            sound = _BEFORE_R[sound]
        elif sound in ("ɑ", "ɔ") and re.match(".?(o(?![urawy])|orr|wa[nst])", spelling):
            sound = "ɒ"
        elif sound != "i" or stress:
            sound = _BRITISH.get(sound, sound)
        result.append(stress + sound)
    return result
