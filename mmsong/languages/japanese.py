"""Japanese: a mora a note. Kanji are sung to the kana that the user gives them."""

import re
import unicodedata
from collections.abc import Sequence

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.base import Language, Prosody
from mmsong.languages.splitting import split_line
from mmsong.song import Syllable
from mmsong.song.scripts import HAN, KANA

_KANJI = rf"{HAN}々ヶ\d"
_READ = re.compile(rf"(?<![{_KANJI}])[{_KANJI}]+[{{(（《]([{KANA}]+)[}})）》](?!\|)")
_MORA = re.compile(".[ぁぃぅぇぉゃゅょゎァィゥェォャュョヮ]?")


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
        "chorus": "大?サビ",
        "bridge": "cメロ",
        "outro": "アウトロ",
    }
    credit_names = {"title": "タイトル"}

    def split(self, text: str) -> list[Syllable]:
        text = re.sub("[\uff66-\uff9f]+", lambda half_width: unicodedata.normalize("NFKC", half_width[0]), text)
        return split_line(_READ.sub(r"\1", unicodedata.normalize("NFC", text)), _split_english, _split_kana)

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        result: list[Prosody] = []
        for syllable in syllables:
            kana = re.findall(f"[{KANA}]", syllable.reading or syllable.text)
            vowels = [_vowel(character) for character in kana if character != "ー"]
            result.append(Prosody(rhyme=vowels[-1]) if vowels else result[-1] if kana and result else Prosody())
        return result


def _vowel(kana: str) -> str | None:
    """Unicode names a kana by its sound: `KA`, `SMALL YO`, `N`."""
    return None if kana in "っッ" else unicodedata.name(kana)[-1].lower()


def _split_kana(run: str) -> list[Syllable]:
    run = re.sub(f".\\{{([{KANA}]+)\\}}", r"\1", run)
    if unread := re.search(f"[{HAN}々]+|.\\{{.*?\\}}", run):
        raise MmsongError(
            f"{unread[0]} needs a reading in kana. Give it in braces, like 川{{かわ}}, or write the word in kana."
        )
    run = re.sub("(.)[ゝヽ]", r"\1\1", re.sub("(.)[ゞヾ]", "\\1\\1\u3099", run))
    syllables = [Syllable(mora, False) for mora in _MORA.findall(unicodedata.normalize("NFC", run))]
    syllables[-1].word_end = True
    return syllables


def _split_english(text: str) -> list[Syllable]:
    if number := re.search(r"\d+", text):
        raise MmsongError(f"{number[0]} needs a reading in kana. Give it in braces, like 2人{{ふたり}}.")
    return languages.get("en").split(text) if re.search(r"[^\W_]", text) else []
