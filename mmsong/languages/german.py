"""German, by rule: its spelling shows the syllables, and prefixes and suffixes show the stress."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from mmsong.languages import numbers
from mmsong.languages.alphabetic import Alphabetic, Word, by_part_of_speech, fold
from mmsong.languages.base import words_of

_CLOSED = by_part_of_speech(
    DET="der die das den dem des ein eine einen einem einer eines kein keine keinen mein meine meinen meinem meiner "
    "meines dein deine deinen deinem deiner deines seine seinen seinem seiner seines ihre ihren ihrem ihrer unser "
    "unsre euer eure dies diese dieser dieses diesen diesem jede jeder jedes alle allen aller",
    PRON="ich du er sie es wir ihr mich dich sich mir dir ihm ihn ihnen uns euch man wer was alles nichts",
    ADP="an am ans auf aufs aus bei beim bis durch durchs für gegen hinter in im ins mit nach neben ohne seit über um "
    "unter von vom vor zu zum zur zwischen",
    CCONJ="und oder aber denn doch sondern",
    SCONJ="als dass daß ob weil wenn wie obwohl",
    AUX="bin bist ist sind seid sei sein war waren wär hab habe hast hat haben hatte wird wirst werden werde ward "
    "kann kannst muss muß musst will willst soll sollst mag darf",
    ADV="so da dort hier nun nur noch schon auch wo dann nie immer wieder sehr oft einst jetzt",
    PART="nicht",
    INTJ="o oh ach ja nein",
)
_WEAK = ("DET", "PRON", "ADP", "CCONJ", "SCONJ", "AUX")
_VOWEL = re.compile(
    "(?<=^[bg])e(?=u[nr]|irr|e[hni])|(?<=il)i(?=e)|(?<=q)u(?:ie|ä|[aeiou])|^[aou]e|aa|ee|oo|ie|[ae][iuy]|äu|[aeiouyÿäöüàâéèêëîïôû]"
)
_ONSET = re.compile("(sch[lmnrw]|sch|ch|ck|ph|th|pf[lr]|[bfgkp][lr]|[dt]r|zw|str|sp[lr]|q|[^'])$")
_SECOND_PART = re.compile("lich|lein|(?<=s)chen$|land|los|st(?:ern$|ein|ab|rahl|imm|und|ill|urm)|spiel|all(?:er)?$")
_PREFIX = re.compile("be|ge|ver|zer|ent|emp|er")
_PARTICLE = re.compile("(?:hin|her|dar|w[ao]r|vor)(?=a[bn]|au[fs]|ein|in|um|unter|über)|auf|aus|ab(?!e)|un(?!ter|s|d)")
# Words that only seem to open with an unstressed prefix.
_NO_PREFIX = re.compile(
    "be(?:ss|tt|ch|ck|rg|ll|st(?:e.?$)|[tb](?:e[nt]?|est|end.*)$|i|u[gt]|er(?:e|$)|sen$)|"
    "ge(?:[bh](?:en?|est|end.*)$|gen|stern|rn|l[bdt]|i|ll|nius)|er(?:[dz]en|de|nst|nte|ste.?$|le|be.?$|z$)|"
    "ver(?:se.?$)|zerr(?:en|te)$|ente.?$"
)
_SECOND = re.compile(
    "zu(?:rück|gleich|samm|frie|erst|letzt|vor|wei|mal|hau|meist)|allein|hin(?:a[bnu]|ein|un|über|weg|durch|zu|fort)|"
    "her(?:a[bnu]|ein|u[mn]|über|bei|vor|nie)|vor(?:bei|über|a[nu]|her)|um(?!$|weg|welt)|w[ao]r(?:um|a[nu]|in)|"
    "wo(?:hin|her|zu|von|mit)|da(?:hin|her|von|bei|zu|für|heim|mit|r[aiuü]|ne|ge|nie)|viell|so(?:gleich|fort|gar|bald|lang)|"
    "je(?:doch|nun)|natur|musik|lebendig|forell|durch|voll(?:end|br)|mari[ae]|wohlan|juch|ade$|altar|palast"
)
_THIRD = re.compile(
    "über(?!mu|fl[uü]ss|fluß).{4}|überall|unter(?:brech|halt|such)|wiederhol|[mn]itein|zuein|melodi|paradie"
)
_STRESSED_END = re.compile("(?:ier(?:en|e|t|te|ten)?|tät|tion(?:en)?|erei(?:en)?|elei|(?<=[sn])ie(?:n)?)$")
_WEAK_SYLLABLE = re.compile("[^aeiouäöü]*(?:e[lmnrst]{0,3}d?|ig?|ich|isch|ung|in|is)s?t?'?")
_FAMILIES = (("ü", "i"), ("ö", "e"), ("(?:ng|[mn])+", "N"), ("(?:s?ch|[fvwsz])+", "S"), ("[ptkbdg]+", "T"))
_BLOCKED = re.compile(
    r".*(fick|schei(ß|ss)|arsch(?<!marsch)(?<!barsch)|fotze|nutte|wichs|neger|zigeuner|schlampe|krüppel).*"
    r"|(hure|dirne|jude|mohr|türke|heiden|bastard|sklave|idiot|nazi|weib|pisse|kacke)(n|s|en|er|es|in)?"
)


class German(Alphabetic):
    """Parts of speech are known for function words and, by their capital, nouns. The rest are `X`."""

    code = "de"
    name = "German"
    ampersand = "und"
    numerals = numbers.Numerals("ten|ter|tes|te", ".", ",", "Komma", "Prozent", "Uhr", inflects=True)
    telltales = "ich|und|ist|nicht|[dm]ich|[dm]?eine?[mnr]?|auf|[dw]ir|nacht|liebe?|gute[nr]?|abend|sonne|herz"
    section_names = {
        "intro": "einleitung|vorspiel",
        "verse": "vers|strophe",
        "chorus": "kehrreim|kehrvers",
        "interlude": "zwischenspiel",
        "outro": "nachspiel",
    }
    marked_section_names = {"chorus": "chor", "bridge": "brücke", "outro": "schluss"}
    credit_names = {"title": "titel", "composer": "melodie|musik"}
    sheet_words = {
        "again": "wiederholen|wiederholung|wdh",
        "ordinal": "erste|zweite|dritte|letzter?",
        "singer": "männer|frauen|alle|beide|kinder|er|sie|vorsänger|gemeinde",
    }
    capitalises_nouns = True
    positive_words = r"\b(?:(?:freud|glück|froh|fröhlich|lust|wonne|selig|süß|tanz|heiter|jubel)\w*|lach\w+)\b"
    negative_words = (
        r"\b(?:(?:schmerz|leid|th?räne|tod|grab|trauer|traurig|einsam)\w*"
        r"|wein(?:en|t|e)|tot|weh\w?|klag\w+)\b"
    )
    negations = r"nicht|nichts|nie|niemals|niemand|nimmer|ohne|kein\w*"
    common_words = 6000
    bad_endings = words_of(
        "der die das den dem des eine einen einem einer eines und oder sondern dass weil wenn ob als von vom zum zur "
        "im am ins beim für in"
    )
    judged_endings = words_of(
        "der die das den dem des eine einen einem einer eines und oder sondern dass weil wenn ob als von vom zum zur "
        "im am ins beim für in"
    )

    def word(self, text: str, tag: str | None = None) -> Word:
        return _sing(text)

    def tag(self, words: tuple[str, ...]) -> Sequence[tuple[str, None]]:
        return [
            (_CLOSED.get(fold(word).removesuffix("'s")) or ("NOUN" if i and word.istitle() else "X"), None)
            for i, word in enumerate(words)
        ]

    def near_rhyme(self, rhyme: str) -> str:
        """Unround the vowels, and keep each consonant's family: `Glück` goes with `Schritt`, and `heim` with `sein`."""
        for sounds, family in _FAMILIES:
            rhyme = re.sub(sounds, family, rhyme)
        return rhyme

    def is_blocked(self, word: str) -> bool:
        return bool(_BLOCKED.fullmatch(word.lower()))


@lru_cache(maxsize=200_000)
def _sing(text: str) -> Word:
    nuclei = [match.span() for match in _VOWEL.finditer(text)] or [(0, 1)]
    prefix = _PREFIX.match(text) if len(nuclei) > 1 and not _NO_PREFIX.match(text) else None
    joints = [match.end() for match in (_PARTICLE.match(text), prefix) if match and match[0] != "emp"]
    joints += [match.start() for match in _SECOND_PART.finditer(text)]
    starts = [0]
    for (_, low), (high, _) in pairwise(nuclei):
        onset = _ONSET.search(text, low, high)
        starts.append(next((x for x in joints if low <= x <= high), onset.start() if onset else high))
    pieces = [text[a:b] for a, b in pairwise((*starts, len(text)))]
    main = min(len(pieces) - 1, _main_stress(text, starts, bool(prefix)))
    stresses = [0] * len(pieces)
    for i in range(main + 1, len(pieces)):
        stresses[i] = 2 * (not _WEAK_SYLLABLE.fullmatch(pieces[i]))
    last = max(i for i in range(len(pieces)) if i == main or stresses[i])
    last = len(pieces) - 1 if len(pieces) - last > 2 else last
    stresses[main] = int(len(pieces) > 1 or _CLOSED.get(text.removesuffix("'s")) not in _WEAK)
    return Word(tuple(starts), tuple(start for start, _ in nuclei), tuple(stresses), _rhyme(text[nuclei[last][0] :]))


def _main_stress(text: str, starts: list[int], prefixed: bool) -> int:
    if len(starts) > 2 and (end := _STRESSED_END.search(text)):
        return sum(start <= end.start() + 2 * end[0].startswith(("erei", "elei", "tion")) for start in starts) - 1
    if _THIRD.match(text):
        return 2
    return int(prefixed or bool(_SECOND.match(text)))


def _rhyme(ending: str) -> str:
    """Return the ending respelt by sound, so that `Herz` meets `Schmerz` and `Lied` meets `zieht`."""
    for spelling, sound in (
        ("'", ""),
        ("^u(?=[aeioäöü])", ""),
        ("[ae][iy]", "ai"),
        ("[eä]u", "oi"),
        ("ä", "e"),
        ("ie", "i"),
        ("(?<=[aeiouöüt])h", ""),
        ("ß", "s"),
        ("tz", "z"),
        ("ck", "k"),
        ("dt|d(?=s?$)", "t"),
        ("b(?=s?t?$)", "p"),
        ("ig$", "ich"),
        ("g(?=s?t?$)", "k"),
        (r"([aeo])\1", r"\1"),
        (r"(.)\1(?![aeiou])", r"\1"),
    ):
        ending = re.sub(spelling, sound, ending)
    return ending
