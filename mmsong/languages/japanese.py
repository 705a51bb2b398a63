"""Japanese: one note for each mora. Kanji are sung to their kana, which Sudachi finds if the user gives none."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, partial
from threading import Lock
from typing import Any

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.alphabetic import unaccented
from mmsong.languages.base import Language, Prosody
from mmsong.languages.splitting import is_romanised, outside_bars, split_line, split_romanised
from mmsong.song import Syllable
from mmsong.song.scripts import HAN, KANA, UNSPACED

_KANJI = rf"{HAN}々ヶ\d"
_READ = re.compile(rf"(?<![{_KANJI}])[{_KANJI}]+[{{(（《]([{KANA}]+)[}})）》](?!\|)")
_UNREAD = re.compile(rf"(?<![A-Za-z\d{UNSPACED}])[\d{UNSPACED}]++(?!\{{)")
_MORA = re.compile(".[ぁぃぅぇぉゃゅょゎァィゥェォャュョヮ]?")
_ROMAJI = re.compile(
    r"(?:[kgnhbpmrzjtds]y|[sc]h|ts|[kgszjtdnhbpmyrw]|f(?=u))?[aiueo]|n'?|m(?=[bpm])|([kgsztdbpc])(?=\1)|t(?=ch)"
)
_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}
_AS_SUNG = {"私": "ワタシ", "言う": "イウ"}
"""Words whose first reading in Sudachi's dictionary is formal or phonetic."""
_LOCK = Lock()


class Japanese(Language):
    """`ん`, `っ` and `ー` are morae of their own. A mora's rhyme is its vowel; there is no accent or part of speech."""

    code = "ja"
    name = "Japanese"
    spaced = False
    clause_end = "，"
    section_names = {
        "intro": "イントロ",
        "verse": "aメロ|[0-9]+番",
        "prechorus": "bメロ",
        "chorus": "[大ラ]?ス?サビ|落ちサビ",
        "bridge": "[cd]メロ",
        "outro": "アウトロ",
    }
    credit_names = {"title": "タイトル", "artist": "歌|唄", "credit": "ギター|ベース|ドラム|ピアノ"}
    sheet_words = {"again": "繰り返し|くり返し|くりかえし"}

    def split(self, text: str) -> list[Syllable]:
        text = re.sub("[\uff66-\uff9f]+", lambda half_width: unicodedata.normalize("NFKC", half_width[0]), text)
        text = outside_bars(_READ.sub(r"\1", unicodedata.normalize("NFC", text)), partial(_UNREAD.sub, _in_kana))
        romaji = is_romanised(text, _morae)
        return split_line(text, lambda x: (romaji and split_romanised(x, _morae)) or _split_english(x), _split_kana)

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        result: list[Prosody] = []
        for syllable in syllables:
            kana = re.findall(f"[{KANA}]", syllable.reading or syllable.text)
            vowels = [_vowel(character) for character in kana if character != "ー"]
            if not kana and (mora := _ROMAJI.fullmatch(re.sub(r"\W", "", unaccented(syllable.text.lower())))):
                vowels = [mora[0][-1] if mora[0][-1] in "aiueon" else None]
            result.append(Prosody(rhyme=vowels[-1]) if vowels else result[-1] if kana and result else Prosody())
        return result

    def recognises(self, words: Sequence[str]) -> bool:
        """Recognise romaji by its morae, with letters that Spanish and Italian lack and particles that others do."""
        fitting = [word for word in words if _morae(word)]
        marked = sum(bool(re.search("[kw]|sh|tsu|^y[aou].", word)) for word in fitting)
        particles = sum(
            bool(re.fullmatch("no|w[ao]|ga|ni|to|de|mo|o|e|.+(?:[rsk]u|tte|shite|nai)", x)) for x in fitting
        )
        return 5 * len(fitting) >= 4 * len(words) >= 12 and 8 * min(marked, particles) >= len(words)


def _morae(word: str) -> list[str] | None:
    """Split a word of romaji into morae, or return None. A vowel with a macron stays on one note."""
    morae = [match.span() for match in _ROMAJI.finditer(unaccented(word.lower()))]
    return [word[a:b] for a, b in morae] if sum(b - a for a, b in morae) == len(word) else None


def _vowel(kana: str) -> str | None:
    """Take a kana's vowel from its Unicode name, such as `KA`, `SMALL YO` or `N`."""
    return None if kana in "っッ" else unicodedata.name(kana)[-1].lower()


def _in_kana(run: re.Match[str]) -> str:
    """Replace the kanji and digits of a run of Japanese by hiragana. What the analyser cannot read is left."""
    if not re.search(f"[{_KANJI}]", run[0].replace("ヶ", "")) or (analyser := _analyser()) is None:
        return run[0]
    from num2words import num2words

    text = re.sub(r"\d{1,12}", lambda number: num2words(int(number[0]), lang="ja"), run[0])
    with _LOCK:  # A tokenizer holds the text that it is working on.
        words = [(word.surface(), word.reading_form()) for word in analyser.tokenize(text)]
    kana = ""
    for (surface, reading), (following, _) in zip(words, [*words[1:], ("", "")], strict=True):
        reading = "ナニ" if surface == "何" and following in "をがかも" else _AS_SUNG.get(surface, reading)
        kana += reading.translate(_HIRAGANA) if reading and re.search(f"[{_KANJI}]", surface) else surface
    return kana


@cache
def _analyser() -> Any:
    try:
        from sudachipy import Dictionary

        return Dictionary().tokenizer()
    except ImportError:
        return None


def _no_reading(text: str, example: str) -> MmsongError:
    extra = ' To have kanji read for you, run `pip install ".[japanese]"` in a clone.' * (_analyser() is None)
    return MmsongError(f"{text} needs a reading in kana. Give it in braces, like {example}.{extra}")


def _split_kana(run: str) -> list[Syllable]:
    run = re.sub(f".\\{{([{KANA}]+)\\}}", r"\1", run)
    if unread := re.search(f"[{HAN}々]+|.\\{{.*?\\}}", run):
        raise _no_reading(unread[0], "川{かわ}")
    run = re.sub("(.)[ゝヽ]", r"\1\1", re.sub("(.)[ゞヾ]", "\\1\\1\u3099", run))
    syllables = [Syllable(mora, False) for mora in _MORA.findall(unicodedata.normalize("NFC", run))]
    syllables[-1].word_end = True
    return syllables


def _split_english(text: str) -> list[Syllable]:
    if number := re.search(r"\d+", text):
        raise _no_reading(number[0], "2人{ふたり}")
    return languages.get("en").split(text) if re.search(r"[^\W_]", text) else []
