"""Finding the words in syllables that have neither spaces nor hyphens, as some versions of MuseScore export them."""

import logging
import math
import re
from functools import cache

from mmsong import languages
from mmsong.formats.midi.dialects import Sung

logger = logging.getLogger(__name__)

_MOST_SYLLABLES = 6
_RARE = 3e-6
"""A syllable that makes up less than this share of running text is hardly a word by itself."""


def join_bare_syllables(sung: list[Sung], code: str | None) -> None:
    """Set word ends by the likeliest sequence of dictionary words, if the events prove to be parts of words."""
    if len(sung) < 4 or any(item.later or not item.word_end or " " in item.text for item in sung):
        return
    code = code or languages.detect(" ".join(item.text for item in sung))
    language = languages.rules(code)
    pieces = [re.sub(r"^\W+|\W+$", "", item.text.lower().replace("’", "'")) for item in sung]
    if not code or not language.spaced or sum(language.count_syllables(x) > 1 for x in pieces) > len(sung) / 8:
        return
    counts, total = _word_counts(code)
    best = [(0.0, 0)]  # For each prefix: its cost in nats, and where its last word starts.
    for stop in range(1, len(sung) + 1):
        ways = [(best[-1][0] + math.log(total / counts.get(pieces[stop - 1], 0.01)), stop - 1)]
        for start in range(stop - 2, max(-1, stop - 1 - _MOST_SYLLABLES), -1):
            following = sung[start + 1]
            if following.opens or following.text.istitle() or not sung[start].text[-1].isalpha():
                break
            word = "".join(pieces[start:stop])
            scraps = all(counts.get(piece, 0) < _RARE * total for piece in pieces[start:stop])
            if (word in counts or scraps) and language.count_syllables(word) >= stop - start:
                ways.append((best[start][0] + math.log(total / counts.get(word, 0.01)), start))
        best.append(min(ways))
    words, stop = [], len(sung)
    while stop:
        words.append(range(best[stop][1], stop))
        stop = best[stop][1]
    joined = [word for word in words if len(word) > 1 and "".join(pieces[word.start : word.stop]) in counts]
    proofs = sum(any(counts.get(pieces[index], 0) < _RARE * total for index in word) for word in joined)
    if proofs >= max(1, len(sung) / 50):
        for index in (index for word in words for index in word[:-1]):
            sung[index].word_end = False
        logger.info("The file marks no word ends, so its syllables were joined into words by a dictionary.")


@cache
def _word_counts(code: str) -> tuple[dict[str, int], int]:
    from spellchecker import SpellChecker

    counts = dict(SpellChecker(code).word_frequency.dictionary) if code in SpellChecker.languages() else {}
    return counts, max(1, sum(counts.values()))
