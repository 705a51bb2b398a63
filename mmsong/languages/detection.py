"""Finding the language of a lyric."""

import re
import unicodedata
from functools import cache
from typing import Any

from mmsong import languages
from mmsong.song.scripts import HAN, KANA, UNSPACED

_SAMPLE = 4000
_WORD = re.compile(f"[^\\W\\d_{UNSPACED}]+(?:'[^\\W\\d_]+)?")
_SPOKEN_CANTONESE = re.compile("[嘅咗喺哋佢唔冇啲嚟嘢咁噉嗰睇諗谂搵揾攞嘥啱㗎喎嚿乜咩瞓嬲]|[點点]解|[鍾钟]意|而家")
# Cantopop is in standard Chinese and traditional characters, but it favours other words than Mandarin songs do.
_TRADITIONAL = re.compile("[這個愛為來說時沒會無與過]")
_WRITTEN_CANTONESE = re.compile("[令亦仍講即但共若未需似怕便竟縱]|沒法|[這那]刻|怎麼?[可會]")
_WRITTEN_MANDARIN = re.compile("[的了們把讓還就嗎吧才]")
_LATIN_MASS = "kyrie|eleison|christe|domin(e|us)|sanctus|agnus|nobis|excelsis"
_VOCABLE = re.compile("(?:[bdfhlmnsw]{0,2}|tr)(?:a+|o+|u+)[hmnp]?|h?m+|yeah|hey")
# Creoles and close dialects are left out: they would take short English, German and French lyrics.
_CANDIDATES = (
    "en de fr it es pt ca la nl sv da no fi is pl cs sk sl hr hu ro et lv lt tr id tl vi sw cy ga eu sq "
    "ru uk bg sr el he ar fa hi bn ta th ko ka hy"
)
_PRIOR = {"en": 8, "de": 3, "fr": 3, "it": 2, "es": 2, "pt": 2, "la": 2, "ru": 3}


def detect(text: str) -> str | None:
    """Return the ISO 639 code of a text's language, which may be one that `get` does not know. None without letters."""
    text = unicodedata.normalize("NFKC", text[:_SAMPLE]).replace("’", "'")
    words = _WORD.findall(text.lower())
    han, kana = len(re.findall(f"[{HAN}]", text)), len(re.findall(f"[{KANA}]", text))
    other_script = [word for word in words if "LATIN" not in unicodedata.name(word[0], "")]
    # Songs in other scripts borrow whole English lines; the reverse is rare.
    if 2 * (han + kana) > len(words) and han + kana >= len(other_script):
        return "ja" if 8 * kana > han else "yue" if _is_cantonese(text, han) else "zh"
    if not words:
        return None
    if all(map(_VOCABLE.fullmatch, words)):
        return "en"
    if 6 * len(other_script) > len(words):
        words = other_script
    telltales = {code: language.telltales for code, language in languages.built_in().items()} | {"la": _LATIN_MASS}
    counts = {code: sum(bool(re.fullmatch(pattern, word)) for word in words) for code, pattern in telltales.items()}
    leader = max(counts, key=counts.__getitem__)
    if 4 * counts[leader] >= len(words) and 4 * counts[leader] > 3 * sum(counts.values()):
        return leader
    scores = dict(_identifier().rank(" ".join(words)))
    best = max(scores, key=lambda code: scores[code] * _PRIOR.get(code, 1))
    if best != "en" and scores[best] < 0.25 and _all_english(set(words)):
        return "en"
    return "nb" if best == "no" else str(best)


def _is_cantonese(text: str, characters: int) -> bool:
    spoken = _SPOKEN_CANTONESE.findall(text)
    if 80 * len(spoken) > characters and len(set(spoken)) > (characters > 30):
        return True
    written, mandarin = _WRITTEN_CANTONESE.findall(text), _WRITTEN_MANDARIN.findall(text)
    return bool(_TRADITIONAL.search(text) and mandarin) and len(set(written)) >= 4 and 3 * len(written) >= len(mandarin)


def _all_english(words: set[str]) -> bool:
    from mmsong.languages.english.lexicon import entries

    return all(word in entries() for word in words)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(_CANDIDATES.split())
    return identifier
