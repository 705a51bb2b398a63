"""Unicode ranges of the scripts that are written without spaces. Each range goes inside a regex's brackets."""

import re

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc"
REPEATS = "々ゝゞヽヾ"
"""The iteration marks, which repeat the character before them."""
UNSPACED = HAN + KANA + REPEATS
"""Every letter that is written without spaces between words."""

CJK = re.compile(f"[{UNSPACED}]")
"""Matches one Chinese or Japanese letter."""
WIDE = re.compile(f"[{UNSPACED}\u2e80-\u9fff\uff00-\uffef]")
"""Matches one Chinese or Japanese letter, punctuation mark or full-width form."""
