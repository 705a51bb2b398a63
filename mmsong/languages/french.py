"""French as it is sung: a mute e takes a note, unless a vowel follows, which then shares it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from mmsong.languages import numbers
from mmsong.languages.alphabetic import Alphabetic, Word, by_part_of_speech, fold, unaccented
from mmsong.languages.base import words_of

_CLOSED = by_part_of_speech(
    DET="le la les un une des du ce cet cette ces mon ma mes ton ta tes son sa ses notre nos votre vos leur leurs",
    PRON="je tu il elle on nous vous ils elles me te se lui y qui dont",
    ADP="à de au aux en dans par pour sur sous sans vers chez avec entre contre",
    CCONJ="et ou mais ni car or",
    SCONJ="que si quand comme lorsque puisque",
    AUX="suis es est sont ai as a ont était avait",
    ADV="ne",
)
_CLITIC = re.compile("^(?:[cdjlmnst]|qu)'")
_LETTERS = "aeiouyàâäéèêëîïôöùûüœæ"
_CORE = "(?:eau|œu|oeu|oê|[aeo][iîuûù]|(?!ays(?:$|a))[aeou]y|[aeiouyàâäéèêëîïôöùûüœæ])"
# A u or e that only says how q or g sounds, then a glide, the vowel, and an i or e that is not heard.
_SILENT = f"(?<=[qg])u'?(?=[{_LETTERS}])|(?<=[gj])e(?=[aoâ])|(?<=c)u(?=ei)"
_GLIDE = "(?:(?<![bcdfgptv][lr])(?<!^r)[iï]|(?<=^r)i(?=en$)|y|ou(?=i)|u(?=[iî]))(?=[aeiouéèêâî])(?!es?$|ement|er[ao])"
_UNHEARD = "(?:(?<=[eœo]u)|(?<=œ))i(?=l)|(?<=[ao]i)e(?=nt$)|(?<=[iué])e(?=ment|r[ao])"
_VOWEL = re.compile(f"(?:{_SILENT})?(?:{_GLIDE})?{_CORE}(?:{_UNHEARD})?")
_ONSET = re.compile("([bcfgp][lr]|[dtv]r|[cpt]h[lr]?|gn|[^'x]'h|[^'x])'?$")
_SOUNDED_ENT = re.compile(
    "(?:(?<!ai)(?<!for)(?<!dor)(?<!fer)(?<!char)(?<!ani)(?<!cal)(?<!fu)(?<!sè)(?<!allu)m|[vt]i|souv|arg|ard|cont|serp|"
    "torr|[ao]cc|innoc|prés|abs|ori|occid|pati|prud|par|excell|indol|[^a-z]v|[^a-z]l)ent$"
)
_ASPIRATE = re.compile(
    "h(?:aut|a[iï]|ont|ors|âl|amea|asard|ât|ard|arp|ouleux|oule|url|eurt|éros|ibou|ach|all|an[ct]|êtr|uit|ideu)|onz|oui$|y[aeo]"
)


class French(Alphabetic):
    """The stress is on a word's last full vowel. Parts of speech are known for function words; the rest are `X`."""

    code = "fr"
    name = "French"
    ampersand = "et"
    numerals = numbers.Numerals("ère|er|ème|e", ".", ",", "virgule", "pour cent", "heures", years=False)
    telltales = "je|est|une|nous|vous|dans|pour|avec|amour|toi|moi|nuit|c(œ|oe)ur|(j|qu|c|n)'.+"
    section_names = {"verse": "couplet", "prechorus": "pré ?refrain"}
    marked_section_names = {"bridge": "pont"}
    credit_names = {"title": "titre", "lyricist": "paroles", "composer": "musique"}
    sheet_words = {"ordinal": "premier|deuxième|dernier", "singer": "hommes|femmes|tous|ensemble|lui|elle|ch(?:œ|oe)ur"}
    bad_endings = words_of(
        "le la les un une des du de au aux et ou mais que qui à dans par pour sur sous mon ma mes ta tes sa ses "
        "notre votre ce cet cette ne"
    )
    judged_endings = words_of(
        "le la les un une des du de au aux et ou mais que qui à dans par pour sur sous mon ma mes ta tes sa ses "
        "notre votre ce cet cette ne"
    )

    def elides(self, word: str, following: str) -> bool:
        ending, opening = re.search(r"([\w']+)\W*$", fold(word)), re.search(r"\w+", fold(following))
        if not ending or not opening or not ending[1].endswith("e") or _ASPIRATE.match(opening[0]):
            return False
        return opening[0][0] in _LETTERS + "h" and _sing(ending[1]).stresses[-1] == 0

    def word(self, text: str, tag: str | None = None) -> Word:
        return _sing(text)

    def tag(self, words: tuple[str, ...]) -> Sequence[tuple[str, None]]:
        return [(_CLOSED.get(_CLITIC.sub("", fold(word)), "X"), None) for word in words]


@lru_cache(maxsize=200_000)
def _sing(text: str) -> Word:
    nuclei = [match.span() for match in _VOWEL.finditer(text)] or [(0, 1)]
    starts = [0]
    for (_, low), (high, _) in pairwise(nuclei):
        onset = _ONSET.search(text, low, high)
        starts.append(onset.start() if onset else high)
    vowels = tuple(end - 1 for _, end in nuclei)
    ending = text[vowels[-1] :]
    mute = text[slice(*nuclei[-1])] in ("e", "ue") and (
        ending in ("e", "es") or (ending == "ent" and not _SOUNDED_ENT.search(" " + text))
    )
    main = len(nuclei) - 1 - (mute and len(nuclei) > 1)
    stressed = len(nuclei) > 1 or _CLITIC.sub("", text) not in _CLOSED
    stresses = tuple(int(stressed and i == main) for i in range(len(nuclei)))
    stem = text[: vowels[-1] + 1] if main < len(nuclei) - 1 else text
    return Word(tuple(starts), vowels, stresses, _rhyme(stem[nuclei[main][0] :]))


def _rhyme(ending: str) -> str:
    """Return the ending respelt by sound. A mute e stays, since it is sung: `vie` does not rhyme with `ami`."""
    for spelling, sound in (
        ("^(?:i|u(?!i))(?=[aeoéè].|[aoé]$)|^u(?=i)", ""),
        ("e[rz]$|ée(?=.)", "é"),
        ("e?au|ô", "o"),
        ("œ|oe", "e"),
        ("[ae][iî](?![ln])|[èê]|e(?=ts?$|ll|tt|ss|rr)", "è"),
        ("(?<=.)[dtp]?[sx]?$", ""),
        ("[ae][mn](?![aeiouémn])", "an"),
        ("[ae]?i[mn](?![aeiouémn])", "in"),
        ("c(?=e)", "ss"),
        (r"([^s])\1|(?<=n)(s)s", r"\1\2"),
    ):
        ending = re.sub(spelling, sound, ending)
    return "".join(letter if letter in "éè" else unaccented(letter) for letter in ending)
