"""What Mandarin and Cantonese share: a syllable a character, and jieba's words and parts of speech."""

import re
import unicodedata
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import Any, ClassVar

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages import numbers
from mmsong.languages.alphabetic import by_part_of_speech
from mmsong.languages.base import Language, Prosody, words_of
from mmsong.languages.splitting import is_romanised, outside_bars, split_line, split_romanised
from mmsong.song import Line, Syllable
from mmsong.song.scripts import HAN

_HAN = re.compile(f"[{HAN}]")
# Digits in a reading, or in a word that the user split, stay as they are.
_NUMBER = re.compile(rf"\{{[^{{}}]*\}}|(?<![^\s{HAN}])[^\s|{HAN}]*\|[^\s{HAN}]*|(\d+)(?:\.(\d+))?([%％])?(?=\s?(.?))")
_COMMON, _LIGHT = 100, "rdpcuy"
"""A common word's count in jieba's dictionary, and the tags of words that often stand alone."""
_UNIVERSAL = by_part_of_speech(
    NOUN="n f s t q j an vn",
    PROPN="nr ns nt nz",
    VERB="v i l",
    ADJ="a b z",
    ADV="d ad vd zg",
    PRON="r",
    ADP="p",
    PART="u y h k",
    CCONJ="c",
    NUM="m",
    INTJ="e o",
)
_ROLES = (
    "[总總副电電木]|[执執]行|助理|音[乐樂]|人[声聲]|[联聯]合|原|[编編][曲写寫配辑輯]?|[制製]作|[监監][制製棚]|"
    "混音|[缩縮]混|[录錄][音制製]|母[带帶]|和[声聲音]|合[声聲]|配唱|伴[唱奏]|吉他|[贝貝][斯司]|鼓手?|"
    "[键鍵][盘盤]|[钢鋼]琴|弦[乐樂]|[大中小]提琴|笛子?|[箫簫]|二胡|琵琶|古[筝箏琴]|打[击擊][乐樂]?|[萨薩]克斯|"
    "出品|[发發]行|企[划劃]|策[划劃]|[统統][筹籌]|[宣推][传傳广廣发發]|封面|[设設][计計]|版[权權]|工程|"
    "[后後]期|[处處]理|指[挥揮]|[师師人室棚方]|公司|工作室|[变變][调調][夹夾]|[选選]?[调調]|特[别別]|[鸣鳴感][谢謝]|op|sp"
)
"""The words from which a player's or a producer's credit is made, as in 弦乐编写 or 录音师."""
_BLOCKED = words_of(
    "操 肏 屌 屄 逼 婊 妓 娼 嫖 奸 淫 屎 尿 屁 贱 骚 奴 虏 夷 倭 他妈 你妈 妈的 尼玛 卧槽 我靠 混蛋 王八 "
    "滚蛋 杂种 畜生 去死 自杀 做爱 性爱 上床 鸡巴 白痴 弱智 脑残 废物 鬼子 支那 黑鬼 蛮子"
)
"""Offensive characters, and offensive pairs of them."""


class Chinese(Language):
    """A language that only has to say how characters are read, and what a reading's tone and rhyme are."""

    example: ClassVar[str]
    """A character with a reading, as the user would write it."""
    spaced = False
    clause_end = "，"
    written_name = "Chinese"
    pop_idiom = "mandopop"
    section_names = {
        "intro": "前奏|引子",
        "verse": "主歌|第[一二三四五六七八九十0-9]+[段节節]|a段",
        "prechorus": "[导導]歌|[预預前]副歌",
        "chorus": "副歌|b段",
        "bridge": "[桥橋]段|[过過]渡段?",
        "interlude": "[间間]奏",
        "outro": "尾[声聲奏]|[结結]尾",
    }
    credit_names = {
        "title": "歌名|歌曲|歌曲名|曲名|[标標][题題]",
        "artist": "演唱|歌手|原唱",
        "lyricist": "[作填]?[词詞]",
        "composer": "作?曲",
        "writer": "[词詞]曲",
        "album": "[专專][辑輯]",
        "credit": f"(?:{_ROLES})+",
    }
    sheet_words = {
        "singer": "[男女合齐齊领領童][声聲唱]?|男女合?唱?|[独獨]白|[甲乙]",
        "direction": "[念独獨旁]白|[说說]唱|和[声聲]|伴唱|[渐漸]弱|音[乐樂]",
        "ad_lib": "[啊哦喔噢嘿啦呜嗚耶哎呀嗯咦哼]+",
        "sung_label": ".*[说說问問道答想喊叫写寫是着著]",
        "again": "重[复複覆唱]|反[复複覆]",
    }
    positive_words = "快[乐樂]|幸福|[开開]心|[阳陽]光|希望|美[好丽麗]|[温溫]暖|一起|[笑甜欢歡]"
    negative_words = "寂寞|孤[单單独獨]|分手|[离離][开開别別]|失去|[难難][过過]|[遗遺]憾|[泪淚哭伤傷痛悲愁恨苦]"
    negations = r"\w*[不没沒别別无無未非莫]\w*"
    blocked_pairs = frozenset(word for word in _BLOCKED if len(word) == 2)

    @abstractmethod
    def read(self, text: str) -> list[str | None]:
        """Return a reading for each character of a line; None where there is none."""

    @abstractmethod
    def sound(self, reading: str) -> tuple[int, str] | None:
        """Return the tone and the rhyme class of a reading; None if it is not one."""

    @abstractmethod
    def cut(self, word: str) -> list[str] | None:
        """Cut a word in pinyin or Jyutping into its syllables, or return None if it is not such a word."""

    def recognises(self, words: Sequence[str]) -> bool:
        fitting = [word for word in words if self.cut(word)]
        marked = sum(bool(re.search("zh|x|q|[aeio]ng|ao|ui|ian|uo|^w[oa]|[1-6āēīōūǎěǐǒǔǚ]", x)) for x in fitting)
        return 10 * len(fitting) >= 9 * len(words) >= 27 and 4 * marked >= len(words)

    def split(self, text: str) -> list[Syllable]:
        if _HAN.search(text):
            text = _NUMBER.sub(_spell_number, outside_bars(text, partial(numbers.CLOCK.sub, _spell_time)))
        romanised = is_romanised(text, self.cut)
        syllables = split_line(
            text, lambda x: (romanised and split_romanised(x, self.cut)) or _split_english(x), self._split_characters
        )
        self.mark_words(syllables)
        return syllables

    def _split_characters(self, run: str) -> list[Syllable]:
        syllables: list[Syllable] = []
        for character, given in re.findall(r"(.)(?:\{(.*?)\})?", run):
            syllables.append(Syllable(syllables[-1].text if character == "々" and syllables else character))
            readings = given.split()
            if len(readings) > len(syllables) or not all(map(self.sound, readings)):
                raise MmsongError(
                    f"{character}{{{given}}} is not a {self.name} reading. "
                    f"Write one for each character, with its tone, like {self.example}."
                )
            for syllable, reading in zip(reversed(syllables), reversed(readings), strict=False):
                syllable.reading = reading
        return syllables

    def mark_words(self, syllables: Sequence[Syllable]) -> None:
        text, places = _characters(syllables)
        words = _words(text)
        for syllable, place in zip(syllables, places, strict=True):
            if place:
                syllable.word_end = words[place[-1]][1]

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        text, places = _characters(syllables)
        words, readings = _words(text), self.read(text)
        result: list[Prosody] = []
        for chinese, run in groupby(zip(syllables, places, strict=True), key=lambda pair: bool(pair[1])):
            if not chinese:
                latin = [syllable for syllable, _ in run]
                romanised = len(latin) == len(syllables) and is_romanised(Line(latin).text, self.cut)
                result += self._analyse_romanised(latin) if romanised else _analyse_english(latin)
                continue
            for syllable, place in run:
                sounds = (self.sound(reading) for reading in (syllable.reading, readings[place[-1]]) if reading)
                tone, rhyme = next(filter(None, sounds), (None, None))
                tag = words[place[-1]][0]
                result.append(Prosody(None, tone, _UNIVERSAL.get(tag[:2]) or _UNIVERSAL.get(tag[0], "X"), tag, rhyme))
        return result

    def _analyse_romanised(self, syllables: list[Syllable]) -> list[Prosody]:
        """Take tones from the marks or digits. In a line that has none, the tones are unknown and not neutral."""
        readings = [re.sub(r"[\W_]", "", syllable.text) for syllable in syllables]
        sounds = [self.sound(reading) or (None, None) for reading in readings]
        toned = any(tone not in (None, 5) for tone, _ in sounds)
        return [Prosody(tone=tone if toned else None, rhyme=rhyme) for tone, rhyme in sounds]

    def is_blocked(self, word: str) -> bool:
        return word in _BLOCKED or super().is_blocked(word)

    def reads_badly(self, text: str, prosody: Sequence[Prosody]) -> bool:
        return prosody[-1].pos in ("CCONJ", "ADP", "ADV") or runs_together(text)


def _spell_number(match: re.Match[str]) -> str:
    whole, fraction, percent, following = match.groups("")
    if not whole:
        return match[0]
    ordinal = match.string[: match.start()].rstrip().endswith("第")
    if match[0] == "2" and following in list("个個只隻次天年人颗顆条條点點杯双雙岁歲种種") and not ordinal:
        return "两"
    said = "百分之" * bool(percent) + numbers.chinese(whole, year=following == "年")
    return said + "点" * bool(fraction) + "".join(map(numbers.chinese, fraction))


def _spell_time(match: re.Match[str]) -> str:
    return f"{int(match[1])}点" + f"{match[2]}分" * bool(int(match[2]))


def _split_english(text: str) -> list[Syllable]:
    return languages.get("en").split(text) if re.search(r"[^\W_]", text) else []


def _analyse_english(syllables: list[Syllable]) -> list[Prosody]:
    found = languages.get("en").analyse(syllables)
    return [Prosody(x.stress, None, x.pos, "eng", x.rhyme) if x.pos else x for x in found]


def _characters(syllables: Sequence[Syllable]) -> tuple[str, list[list[int]]]:
    """Return the line with all but its characters blanked, and where in it each syllable's characters are."""
    text, places = "", []
    for syllable in syllables:
        piece = re.sub(f"[^{HAN}]+", " ", unicodedata.normalize("NFC", syllable.text))
        places.append([len(text) + i for i, character in enumerate(piece) if character != " "])
        text += piece + " " * syllable.space_after
    return text, places


def runs_together(text: str) -> bool:
    """Tell whether two common words overlap on one character, as 笑容 and 容易 do in 笑容易."""
    counts, words = _segmenter().tokenizer.FREQ, _words(text)
    alone = [ends and (not i or words[i - 1][1]) and tag[0] not in _LIGHT for i, (tag, ends) in enumerate(words)]
    common = [counts.get(text[i : i + 2], 0) >= _COMMON for i in range(len(text) - 1)]
    return any(common[i] and common[i + 1] and (alone[i] or alone[i + 2]) for i in range(len(text) - 2))


def simplified(text: str) -> str:
    """Return the text in simplified characters, which are what jieba and pypinyin know words in. The length is kept."""
    converted = _converter().convert(text)
    return converted if len(converted) == len(text) else text


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


@lru_cache(maxsize=50_000)
def _words(text: str) -> tuple[tuple[str, bool], ...]:
    """For each character, its word's tag and whether it ends the word."""
    pairs = _segmenter().cut(simplified(text)) if text.strip() else [(text, "x")]
    return tuple((tag, i == len(word) - 1) for word, tag in pairs for i in range(len(word)))


@cache
def _segmenter() -> Any:
    with warnings.catch_warnings():  # jieba's source has old escapes, and it imports pkg_resources.
        warnings.simplefilter("ignore")
        import jieba.posseg
    # Building the dictionary here skips jieba's own set-up, which prints, and trusts a cache in the temp folder.
    tokenizer = jieba.dt
    if not tokenizer.initialized:
        tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
        tokenizer.initialized = True
    return jieba.posseg.dt
