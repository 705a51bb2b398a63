"""Language identification for lyrics, which are often too short for letter statistics alone."""

import logging
import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, NamedTuple

from mmsong import languages
from mmsong.languages.frequencies import frequencies
from mmsong.song.scripts import HAN, KANA, UNSPACED

logger = logging.getLogger(__name__)

_SAMPLE = 4000
_WORD = re.compile(f"[^\\W\\d_{UNSPACED}]+(?:'[^\\W\\d_]+)?")
_SPOKEN_CANTONESE = re.compile("[嘅咗喺哋佢唔冇啲嚟嘢咁噉嗰睇諗谂搵揾攞嘥啱㗎喎嚿乜咩瞓嬲]|[點点]解|[鍾钟]意|而家")
# Cantopop is in standard Chinese and traditional characters, but it favours other words than Mandarin songs do.
_TRADITIONAL = re.compile("[這個愛為來說時沒會無與過]")
_WRITTEN_CANTONESE = re.compile("[令亦仍講即但共若未需似怕便竟縱]|沒法|[這那]刻|怎麼?[可會]")
_WRITTEN_MANDARIN = re.compile("[的了們把讓還就嗎吧才]")
_LATIN_MASS = "kyrie|eleison|christe|domin(e|us)|sanctus|agnus|nobis|excelsis"
_VOCABLE = re.compile("(?:[bdfhlmnswy]{0,2}|tr)(?:a+|o+|u+)[hmnp]*|h*m+h*m*|ye+a*h*|he+y+|w(?:ho+a+|o+a+)h*|a+y+|e+h+")
# Creoles and close dialects are left out: they would take short English, German and French lyrics.
_CANDIDATES = (
    "en de fr it es pt ca la nl sv da no fi is pl cs sk sl hr hu ro et lv lt tr id tl vi sw cy ga eu sq "
    "ru uk bg sr el he ar fa hi bn ta th ko ka hy"
)
_PRIOR = {"en": 8, "de": 3, "fr": 3, "it": 2, "es": 2, "pt": 2, "la": 2, "ru": 3}
_SHORT = 25
"""The number of different words below which word frequencies are consulted too."""
_UNLISTED = 1e-9
"""The probability of a word that a language's list lacks."""
_SURE = 20
"""How many times likelier than the runner-up a language must be for the guess to count as sure."""


class Guess(NamedTuple):
    """A language's ISO 639 code, or None for a text without letters, and a close runner-up if there is one."""

    code: str | None
    rival: str | None = None


def detect(text: str, *, notice: bool = False) -> str | None:
    """Return the code of a text's language, which `get` may not know, or None if the text has no letters.

    With `notice`, an unsure guess is logged as a warning.
    """
    code, rival = guess(text)
    if notice and rival:
        logger.warning("The language may be %s or %s. Took it as %s; `language=` overrules that.", code, rival, code)
    return code


def guess(text: str) -> Guess:
    """Identify a text's language by its script, then by telltale words, letter statistics and word frequencies."""
    text = unicodedata.normalize("NFKC", text[:_SAMPLE]).replace("’", "'")
    words = _WORD.findall(text.lower())
    han, kana = len(re.findall(f"[{HAN}]", text)), len(re.findall(f"[{KANA}]", text))
    other_script = [word for word in words if "LATIN" not in unicodedata.name(word[0], "")]
    # Songs in other scripts borrow whole English lines; the reverse is rare.
    if 2 * (han + kana) > len(words) and han + kana >= len(other_script):
        return Guess("ja" if 8 * kana > han else "yue" if _is_cantonese(text, han) else "zh")
    if not words:
        return Guess(None)
    if all(map(_VOCABLE.fullmatch, words)):
        return Guess("en")
    if 6 * len(other_script) > len(words):
        words = other_script
    telltales = {code: language.telltales for code, language in languages.built_in().items()} | {"la": _LATIN_MASS}
    counts = {code: sum(bool(re.fullmatch(pattern, word)) for word in words) for code, pattern in telltales.items()}
    leader = max(counts, key=counts.__getitem__)
    if 4 * counts[leader] >= len(words) and 4 * counts[leader] > 3 * sum(counts.values()):
        return Guess(leader)
    if leader == "en" and 12 * counts[leader] >= len(words) and _plainly_english(set(words)):
        return Guess(leader)
    if (romanised := languages.of_readings([text])) and not is_english(words):
        return Guess(romanised)
    return _by_statistics(tuple(words))


def is_english(words: list[str]) -> bool:
    """Tell whether every word, in lower case, is everyday English."""
    return all(frequencies("en").get(word, 0) > 3e-6 for word in words)


def _plainly_english(words: set[str]) -> bool:
    """Tell whether many different words are nearly all in the lexicon, which loads far sooner than the statistics."""
    from mmsong.languages.english.lexicon import entries  # English itself imports this module.

    return len(words) >= _SHORT and 25 * sum(word not in entries() for word in words) <= len(words)


@lru_cache(maxsize=64)
def _by_statistics(words: tuple[str, ...]) -> Guess:
    ranked = _identifier().rank(" ".join(words))
    scores = {code: math.log(max(chance, 1e-30) * _PRIOR.get(code, 1)) for code, chance in ranked}
    order = sorted(scores, key=scores.__getitem__, reverse=True)
    different = [word for word in dict.fromkeys(words) if not _VOCABLE.fullmatch(word) or len(word) < 4]
    if len(different) < _SHORT and scores[order[0]] - scores[order[1]] < math.log(1e6):
        rivals = dict.fromkeys(["en", *[code for code in order[:8] if code in languages.built_in()][:3]])
        known = {code: [_frequency(word, code) for word in different] for code in rivals}
        fits = {code: sum(map(math.log, found)) + scores[code] for code, found in known.items()}
        best = sorted(fits, key=fits.__getitem__, reverse=True)
        if 4 * known[best[0]].count(_UNLISTED) <= len(different) or order[0] in fits:
            scores, order = fits, best
    close = len(order) > 1 and scores[order[0]] - scores[order[1]] < math.log(_SURE)
    return Guess(*("nb" if code == "no" else code for code in order[: 1 + close]))


def _frequency(word: str, code: str) -> float:
    """Look a word up. Some lists lack elided forms and plurals, which count as a rarer form of their stem."""
    listed, stems = frequencies(code), (word.rpartition("'")[2], word.removesuffix("s"), word.removesuffix("es"))
    return max(listed.get(word) or max(listed.get(stem, 0) for stem in stems) / 30, _UNLISTED)


def _is_cantonese(text: str, characters: int) -> bool:
    spoken = _SPOKEN_CANTONESE.findall(text)
    if 80 * len(spoken) > characters and len(set(spoken)) > (characters > 30):
        return True
    written, mandarin = _WRITTEN_CANTONESE.findall(text), _WRITTEN_MANDARIN.findall(text)
    return bool(_TRADITIONAL.search(text) and mandarin) and len(set(written)) >= 4 and 3 * len(written) >= len(mandarin)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(_CANDIDATES.split())
    return identifier
