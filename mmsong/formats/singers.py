"""Lyrics as singing synthesisers take and give them, in a project or a MIDI file."""

import re
import unicodedata

from mmsong.song import Syllable
from mmsong.song.scripts import CJK, KANA

PROLONGATION = "ー"
"""The kana mark that holds the vowel before it. No voicebank has a sound for it."""
SILENCES = frozenset({"R", "AP", "SP", "br", "息"})
"""The lyrics of rests and breaths."""

_ALIAS = re.compile(rf"(?:[-*aiueon] )?([{KANA}]+)(?:_?[A-G]#?\d|[_\d↑↓強弱囁]\w*)?|[-*aiueon] ([a-z]{{0,2}}[aiueo]|n)")
_TRANSITION = re.compile(r"[aiueon] (?:[^\Waiueon]{1,2}|-)")


def as_sung(syllable: Syllable) -> str:
    """Return a syllable's reading if it has one, else its text. Voicebanks spell pinyin without tones, and ü as v."""
    if not syllable.reading or CJK.search(syllable.reading):
        return syllable.reading or syllable.text
    letters = unicodedata.normalize("NFD", syllable.reading).replace("u\u0308", "v")
    return re.sub(r"[\d\u0300-\u036f]", "", letters) if CJK.search(syllable.text) else syllable.reading


def without_aliases(lyrics: list[str]) -> list[str]:
    """Reduce UTAU's voicebank aliases, such as `a か` or `か_C4`, to syllables, if most of the lyrics are aliases.

    A transition such as `a k` becomes `-`, which holds the syllable before, and a breath becomes empty.
    """
    found = [_ALIAS.fullmatch(lyric) for lyric in lyrics]
    plain = [match[1] or match[2] if match else lyric for match, lyric in zip(found, lyrics, strict=True)]
    if 2 * sum(map(bool, found)) <= len(lyrics):
        return lyrics
    return ["" if text in SILENCES else "-" if _TRANSITION.fullmatch(text) else text for text in plain]
