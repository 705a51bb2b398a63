"""English words to phonemes, from the lexicon and the letter-to-sound model of gruut-lang-en.

Phonemes are IPA. A vowel carries its stress in front: `ˈ` main, `ˌ` secondary.
"""

import re
import sqlite3
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from threading import Lock
from typing import Any

from gruut_lang_en import get_lang_dir

from mmsong.languages.alphabetic import unaccented

# Words of songs that the lexicon lacks, or has as an abbreviation, a name or a form that is not sung.
_SUNG = {
    "e'er": "ˈɛ ɹ",
    "e'en": "ˈi n",
    "ne'er": "n ˈɛ ɹ",
    "ta'en": "t ˈeɪ n",
    "doth": "d ˈʌ θ",
    "dost": "d ˈʌ s t",
    "saith": "s ˈɛ θ",
    "leant": "l ˈɛ n t",
    "tarry": "t ˈæ ɹ i",
    "tv": "t ˌi v ˈi",
    "dr": "d ˈɑ k t ɚ",
    "st": "s ˈeɪ n t",
    "th": "ð",
    "inside": "ˌɪ n s ˈaɪ d",
    "rewind": "ɹ ˌi w ˈaɪ n d",
    "does": "d ˈʌ z",
    "kinda": "k ˈaɪ n d ə",
}
# Homographs by Penn tag, where the lexicon lacks the sense that songs have, or puts another first.
_SUNG_BY_TAG = {
    ("tear", "NN"): "t ˈɪ ɹ",
    ("tears", "VB"): "t ˈɛ ɹ z",
    ("lead", "NN"): "l ˈi d",
    ("bow", "VB"): "b ˈaʊ",
}
_SUFFIXES = {
    "'ll": "l",
    "'ve": "v",
    "'re": "ɹ",
    "'st": "s t",
    "'d": "d",
    "'s": "z",
    "s": "z",
    "es": "z",
    "ed": "d",
    "ing": "ɪ ŋ",
    "eth": "ə θ",
    "est": "ə s t",
    "er": "ɚ",
    "ly": "l i",
    "less": "l ə s",
    "ness": "n ə s",
    "ful": "f ə l",
    "y": "i",
}
_PREFIXES = {"un": "ə n", "re": "ɹ i", "be": "b ɪ", "en": "ɛ n", "o'er": "ˌɔ ɹ", "a": "ə", "th'": "ð"}
_VOWEL = re.compile("[aeiouæɑɔəɚɛɪʊʌ]")
_LOCK = Lock()


def is_vowel(phoneme: str) -> bool:
    """Tell whether a phoneme makes a syllable."""
    return bool(_VOWEL.search(phoneme))


@cache
def _tables() -> tuple[dict[str, str], dict[tuple[str, str], str]]:
    uri = (get_lang_dir() / "lexicon.db").as_uri()
    with closing(sqlite3.connect(f"{uri}?immutable=1", uri=True)) as database:
        first = dict(database.execute("SELECT word, phonemes FROM word_phonemes WHERE pron_order = 0"))
        rows = database.execute("SELECT word, role, phonemes FROM word_phonemes WHERE role != '' ORDER BY id DESC")
        by_tag = {(word, role.removeprefix("gruut:")): phonemes for word, role, phonemes in rows}
        return first | _SUNG, by_tag | _SUNG_BY_TAG


def entries() -> dict[str, str]:
    """Return each word of the lexicon, with its usual phonemes."""
    return _tables()[0]


def label(model: str, features: list[dict[str, Any]]) -> list[str]:
    """Return the labels that one of gruut's models, `pos` or `g2p`, gives a sequence."""
    with _LOCK:  # A tagger holds the sequence that it is working on.
        return list(_tagger(model).tag(features))


@cache
def _tagger(model: str) -> Any:
    import pycrfsuite  # Compiled, and a training host need not have it.

    tagger = pycrfsuite.Tagger()
    tagger.open(str(get_lang_dir() / model / "model.crf"))
    return tagger


def encoded(text: str) -> str:
    """Text as gruut's models spell it in their features."""
    return b64encode(text.encode()).decode()


def pronounce(word: str, tag: str | None = None) -> list[str]:
    """Return the phonemes of any word in lower case. Its Penn tag picks among homographs."""
    by_role = _tables()[1]
    if tag and word not in _SUNG and (found := by_role.get((word, tag)) or by_role.get((word, tag[:2]))):
        return found.split()
    return (next(_derivations(word), None) or _guess(unaccented(word))).split()


def _derivations(word: str, depth: int = 2) -> Iterator[str]:
    """Return the ways to make a word from those in the lexicon, best first."""
    known = entries()
    if word in known:
        yield known[word]
    if word.endswith("in'"):
        yield from (re.sub("ŋ$", "n", found) for found in _derivations(word[:-1] + "g", depth))
        yield from _derivations(word[:-1], depth)
    if not word.isascii():
        plain = unaccented(word)
        if word.endswith(("èd", "éd", "ëd")):
            yield from (re.sub("( [əɪ])? [dt]$", " ɪ d", found) for found in _derivations(plain, depth))
        if plain.isascii():
            yield from _derivations(plain, depth)
    respelt = [re.sub(r"(.)\1\1+", keep, word) for keep in (r"\1", r"\1\1")]
    respelt += [word.replace("our", "or"), re.sub("re(s?)$", r"er\1", word), re.sub("is(e|ing)", r"iz\1", word)]
    respelt.append(re.sub("nt$", "n't", word))
    yield from (known[other] for other in respelt if other in known)
    if not depth:
        return
    for suffix, sound in _SUFFIXES.items():
        stem = word.removesuffix(suffix)
        if stem != word and len(stem) > 1 and re.search("[aeiouy].|[iy]$", stem):
            for other in _stems(stem, suffix):
                yield from (_inflect(found, sound) for found in _derivations(other, depth - 1))
    for prefix, sound in _PREFIXES.items():
        if word.startswith(prefix) and len(word) > len(prefix) + 3 and word[len(prefix) :] in known:
            yield f"{sound} {known[word[len(prefix) :]]}"
    if depth == 2 and not word.endswith(("ed", "ing")):
        for cut in sorted(range(3, len(word) - 3), key=lambda cut: cut == 3):
            if word[:cut] in known and word[cut:] in known:
                yield f"{known[word[:cut]]} {known[word[cut:]].replace('ˈ', 'ˌ')}"


def _stems(stem: str, suffix: str) -> list[str]:
    """Return how a stem may be spelt without its suffix: `lov` is `love`, `sinn` is `sin`, `happi` is `happy`."""
    stems = [stem]
    if suffix[0] in "eiy" or suffix in ("'d", "'st"):
        stems.insert(0 if re.search("[^aeiou][aeiou][^aeiouwy]$|[cuv]$", stem) else 1, stem + "e")
        stems += [stem[:-1]] * (stem[-1] == stem[-2])
    return [stem[:-1] + "y"] * stem.endswith("i") + stems


def _inflect(stem: str, ending: str) -> str:
    last = stem.split()[-1]
    if ending == "z":
        ending = "ɪ z" if last[-1] in "szʃʒ" else "s" if last in "ptkfθ" else "z"
    elif ending == "d":
        ending = "ɪ d" if last in "td" else "t" if last[-1] in "pkfθsʃ" else "d"
    return f"{stem} {ending}"


def _guess(word: str) -> str:
    # The model is unsure of endings that are quite regular.
    if (ending := re.fullmatch("(.*[aeiouy].*[^aeiou])(ed|eth|ing)", word)) and (stem := _guess(ending[1])):
        return _inflect(stem, _SUFFIXES[ending[2]])
    letters = [encoded(letter) for letter in word]
    features: list[dict[str, Any]] = [
        {"bias": 1.0}
        | {
            f"grapheme{j - i:+}" if j != i else "grapheme": letters[j]
            for j in range(max(0, i - 3), min(len(word), i + 4))
        }
        for i in range(len(word))
    ]
    features[0]["begin"] = features[-1]["end"] = True
    sounds = "|".join(b64decode(sound).decode() for sound in label("g2p", features))
    return " ".join(sound for sound in sounds.split("|") if sound != "_")
