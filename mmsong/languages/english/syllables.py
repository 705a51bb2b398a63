"""Where an English word's syllables lie among its letters, how they are stressed, and how it rhymes."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import pyphen

from mmsong.languages.alphabetic import Word, unaccented
from mmsong.languages.english.joints import find_joint
from mmsong.languages.english.lexicon import entries, is_vowel, pronounce

_SPELLINGS = {
    "k": "ckqx",
    "s": "scxz",
    "z": "szx",
    "f": "fpg",
    "v": "vf",
    "t": "td",
    "ɡ": "gx",
    "ɹ": "r",
    "ŋ": "n",
    "θ": "t",
    "ð": "t",
    "ʃ": "sctx",
    "ʒ": "sgzj",
    "t͡ʃ": "ct",
    "d͡ʒ": "jgd",
    "j": "yij",
    "w": "wu",
}
_ONSET = re.compile("(s?[cp][lr]|s?tr|[bfg][lr]|dr|thr|shr|[cpstw]h|s?qu|s[cpt]|[^x'])$")
_SUFFIX = re.compile("(ings?|in'|ed|e[rn]s?|est|eth|y|es)$")
_SHORT = ("ˈæ", "ˈɛ", "ˈɪ", "ˈʌ", "ˈʊ", "ˈɑ")


@lru_cache(maxsize=200_000)
def sing(text: str, tag: str | None = None) -> Word:
    """Split, stress and rhyme a word in lower case. Its Penn tag picks among homographs."""
    letters = unaccented(text)
    phonemes = sung_phonemes(text, tag)
    nuclei = [index for index, phoneme in enumerate(phonemes) if is_vowel(phoneme)][: len(text.replace("'", ""))]
    if len(nuclei) < 2:
        return Word((0,), (0,), (1,), _rhyme(phonemes, nuclei))
    places = align_letters(letters, phonemes)
    vowels = [places[index] for index in nuclei]
    if letters.endswith(("ing", "in'")):
        vowels[-1] = len(letters) - 3
    # An abbreviation has more vowels than letters for them: each still needs a letter of its own.
    for i in range(len(vowels)):
        vowels[i] = min(max(vowels[i], vowels[i - 1] + 1 if i else 0), len(text) - len(vowels) + i)
    starts = [
        _cut(letters, a, b, phonemes[i], phonemes[j])
        for (a, b), (i, j) in zip(pairwise(vowels), pairwise(nuclei), strict=True)
    ]
    for syllable, start in _starts_of_parts(letters, phonemes).items():
        stops = (*starts, len(text))
        if 0 < syllable < len(vowels) and vowels[syllable - 1] < start < min(vowels[syllable] + 2, stops[syllable]):
            starts[syllable - 1], vowels[syllable] = start, max(start, vowels[syllable])
    stresses = _stresses([phonemes[index] for index in nuclei])
    return Word((0, *starts), tuple(vowels), stresses, _rhyme(phonemes, nuclei))


def sung_phonemes(text: str, tag: str | None = None) -> list[str]:
    """Return the IPA phonemes of a word in lower case, with a vowel for each sung syllable."""
    return _as_sung(unaccented(text), _contracted(text, tag) or pronounce(text, tag))


def _contracted(text: str, tag: str | None) -> list[str] | None:
    """Return the phonemes of `heav'n`: those of the full word, less the vowel that the apostrophe stands for."""
    gap = re.search("'(?!s$|ll$|ve$|re$|t$|$)", text)
    if gap is None or text in entries():
        return None
    head, tail = text[: gap.start()], text[gap.end() :]
    if tail.startswith("er") and head.endswith(("e", "o")):
        return _contracted_ever(head, tail)
    for vowel in "eoiau":
        full = head + vowel + tail
        if full in entries() or full.replace("our", "or") in entries():
            phonemes = " ".join(pronounce(full, tag)).replace("ɚ", "ə ɹ").split()
            places = align_letters(unaccented(full), phonemes)
            lost = [i for i, x in enumerate(phonemes) if places[i] == gap.start() and x in ("ə", "ɪ", "i", "ɛ")]
            return [x for i, x in enumerate(phonemes) if i not in lost or (tail == "d" and head[-1] in "td")]
    return None


def _contracted_ever(head: str, tail: str) -> list[str] | None:
    """Return the phonemes of `whate'er` or `o'erflow`, which drop a whole syllable with their v."""
    if head + "v" + tail not in entries():
        return None
    return " ".join(pronounce(head + "v" + tail)).replace("oʊ v ɚ", "ɔ ɹ").replace("v ɚ", "ɹ").split()


def _as_sung(letters: str, phonemes: list[str]) -> list[str]:
    """Follow the spelling where speech blurs the count: `fire` has one note, `higher` and `cruel` two."""
    sounds = " ".join(phonemes)
    if re.search("[iy]r(?!on)|our", letters):
        sounds = re.sub("(aɪ|aʊ) ɚ", r"\1 ɹ", sounds, count=1)
    if re.search("(?:[^gq]ue|[eo]we|ia)l", letters):
        sounds = re.sub("(ˈu|ˈaʊ|ˈaɪ) l", r"\1 ə l", sounds, count=1)
    if re.search("[^aeiouylr]le[sd]?$", letters):
        sounds = re.sub("([bdfɡkpstz]) l( [zd])?$", r"\1 ə l\2", sounds)
    phonemes = sounds.replace("ɚ ɹ", "ɚ").replace("ɚ", "ə ɹ").split()
    if "ə" not in phonemes:
        return phonemes
    # A weak vowel that has no letter is sung in `rhythm` and `little`, but not in `rustling`.
    places, kept = align_letters(letters, phonemes), []
    for i, phoneme in enumerate(phonemes):
        if phoneme == "ə" and letters[places[i] : places[i] + 1] not in list("aeiouy"):
            beside = phonemes[max(0, i - 1) : i] + phonemes[i + 2 : i + 3]
            if any(map(is_vowel, beside)) and phonemes[i + 1 : i + 2] in (["l"], ["ɹ"]) and "iron" not in letters:
                continue
        kept.append(phoneme)
    return kept


def align_letters(letters: str, phonemes: list[str]) -> list[int]:
    """Find the letter that spells each phoneme, by edit distance. An unspelt phoneme takes the next letter."""
    silent = [_cost_of_silence(letters, i) for i in range(len(letters))]
    row: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for cost in silent:
        row.append((row[-1][0] + cost, ()))
    for phoneme in phonemes:
        spellings = "aeiouy" if is_vowel(phoneme) else _SPELLINGS.get(phoneme, phoneme)
        unspelt = 0.9 if phoneme in ("ə", "j", "w") else 1.5
        above, row = row, [(row[0][0] + unspelt, (*row[0][1], 0))]
        for i, letter in enumerate(letters):
            spelt = (above[i][0] + 2 * (letter not in spellings), (*above[i][1], i))
            skipped = (above[i + 1][0] + unspelt, (*above[i + 1][1], i + 1))
            row.append(min(spelt, skipped, (row[i][0] + silent[i], row[i][1])))
    return list(row[-1][1])


def _cost_of_silence(letters: str, i: int) -> float:
    before = letters[i - 1 : i]
    if letters[i] in (before, "'", "h") or (letters[i] in "aeiouwy" and before and before in "aeiou"):
        return 0.25
    return 0.5 if letters[i] == "e" else 1.0


@cache
def _hyphenator() -> Any:
    return pyphen.Pyphen(lang="en_US", left=1, right=2)


def _starts_of_parts(letters: str, phonemes: list[str]) -> dict[int, int]:
    """Map syllables to their first letters in a word of two parts, each of which is split as it is alone."""
    if not (joint := find_joint(letters, phonemes)):
        return {}
    head, tail = (sing(part).starts if part else () for part in (joint.head, joint.tail))
    count, total = joint.syllables, sum(map(is_vowel, phonemes))
    before = dict(enumerate(head)) if len(head) == count else {}
    after = {count + i: joint.letter + start for i, start in enumerate(tail)} if len(tail) == total - count else {}
    return before | {count: joint.letter} | after


def _cut(letters: str, first: int, second: int, vowel: str, following: str) -> int:
    """Return where the syllable starts whose vowel is at `second`. `vowel` and `following` are their sounds."""
    rest = re.match("[aeiou]*" if vowel in _SHORT else "[aeiou]*(?:[wy]|gh(?!o))?", letters[first + 1 : second])
    low = first + 1 + (rest.end() if rest else 0)
    between = letters[low:second]
    if letters.startswith("where", second - 2) and second - 2 > first:
        return second - 2
    if not between:
        return second - (vowel[0] not in "ˈˌ" and second - 1 > first and letters[second - 1] in "wy")
    if mark := re.search("(?<=[^aeiou])'(?=[^aeiout])", between):
        if re.match("'n[^aeiou']", between[mark.start() :]):  # heav'n-ly
            return low + mark.end() + 1
        return low + (1 if len(between) > 3 and between[1] != "h" else mark.start())
    if letters.startswith("n't", second - 1):
        return second - 1
    if silent_e := re.match("[^aeiou]+e(?![rn].)(?!r)", between):
        return low + silent_e.end()
    if letters.startswith("thm", low):
        return low
    if letters[second] in "lm" or (
        between[-1] == "l" and re.fullmatch("[^aeiouylrw]l", between[-2:]) and letters[second] == "i"
    ):
        digraph = between.endswith(("ck", "ckl"))
        return second - (between[-1] == "l") - (not digraph)
    suffix = _SUFFIX.match(letters, second)
    stem = letters[:second]
    stems = [stem] if low > first + 1 else [stem + "e"] * (letters[second] != "y")
    # A long or weak vowel ends its syllable (ti-ger, re-cord), unless a suffix follows (shin-ing).
    open_ = re.fullmatch("[^rxaeiou]|[cpst]h", between) and vowel not in _SHORT
    if open_ and len(vowel) > 1 and not (suffix and any(x in entries() for x in stems)):
        return low
    # The patterns also have breaks that leave a stressed vowel bare after two consonants (comm-and).
    last = second - (following[0] in "ˈˌ" and len(between) > 1 and not re.fullmatch(".h|ck", between))
    for place in _hyphenator().positions(letters.replace("in'", "ing")):
        if low <= place <= last and not (open_ and first < 2 and place == second and not suffix):
            return int(place)
    if suffix and len(stem) > 2 and not re.search(r"([^lsfz])\1$", stem) and stem in entries():
        return second
    consonants = between.rstrip("iu") or between
    onset = _ONSET.search(consonants)
    if onset is None or consonants == "ck" or (vowel in (*_SHORT, "ˈə") and re.fullmatch(".h?", between)):
        return low + len(consonants)
    return low + max(onset.start(), vowel in _SHORT and consonants[0] == "s")


def _stresses(vowels: list[str]) -> tuple[int, ...]:
    """Return exactly one main stress, whatever the lexicon or the model says."""
    marks = [vowel[0] for vowel in vowels]
    main = marks.index("ˈ") if "ˈ" in marks else marks.index("ˌ") if "ˌ" in marks else 0
    return tuple(1 if i == main else 2 * (mark in "ˈˌ") for i, mark in enumerate(marks))


def _rhyme(phonemes: list[str], nuclei: list[int]) -> str | None:
    """Return the sounds from the last stressed vowel on. A song rhymes `memory` on its last syllable, with `sea`."""
    if not nuclei:
        return None
    start = nuclei[-1]
    if len(nuclei) > 1 and phonemes[start][0] not in "ˈˌ" and phonemes[nuclei[-2]][0] in "ˈˌ":
        start = nuclei[-2]
    head, *tail = (phoneme.lstrip("ˈˌ") for phoneme in phonemes[start:])
    key = head + "".join("ə" if phoneme == "ɪ" else phoneme for phoneme in tail)
    # Sounds that most singers merge, or that the lexicon spells both ways.
    key = re.sub("(?<=a[ɪʊ])ə(?=[ɹl])", "", key)
    return re.sub("ɔ(?![ɹɪ])", "ɑ", key).replace("ʌ", "ə").replace("iɹ", "ɪɹ").replace("uɹ", "ʊɹ")
