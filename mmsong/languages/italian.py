"""Italian, by rule. Its spelling hides some stresses and some hiatuses, so common ones are listed."""

import re

from mmsong.languages import numbers
from mmsong.languages.alphabetic import by_part_of_speech, fold
from mmsong.languages.base import words_of
from mmsong.languages.romance import Romance, Span, accented, vowel_groups
from mmsong.song import ELISION, Syllable

_VOWEL = "(?!(?<=[gq])u[aeiouàèéìò])[aeiouàèéìíòóùúïy]"
_SHORT = r"(?:\w+')?(?:io|mi[aeo]|[ts]u[aeo]|due|sia|via|dio)"
"""Words that have two syllables at the end of a line, and one inside it."""
# Words whose last i or u is stressed, so that the vowel after it is a syllable: no-stal-gi-a.
_STRESSED_I = (
    f"{_SHORT}|[pz]i[aeo]|scia|spia|bu[ei]|prua|"
    r".*(?:alg|log|rg|mag|bug|[rs]e[sz]|poes|fantas|[eo]los|paz+|foll|agon|armon|fon|iron|compagn|^man|"
    r"melod|allegr|(?<!mat)(?<!mis)(?<!^s)(?<!^f)(?<!sid)(?<!mac)(?<!^d)(?<!del)er|teor|[ao]f|pat|malatt|poliz|farmac|anom|onom|utop|"
    r"malincon|^mar|^luc|^ross|cortes|add|obl|des|mormor|brus|frusc|ronz|rinv|^avv|^inv|tuttav|ferrov|"
    r"scintill|pend|^nat|^rest)i[aeo]"
)
_STRESSED_I_WORD = re.compile(_STRESSED_I)
_HIATUS = (
    "(?<=[aeoàèéòó])(?=[aeoàèéòóìùí])|(?<=[aeou])(?=i[aeou])|(?<=pa)(?=ur)|(?<=ba)(?=ul)|(?=ï)|(?<=ï)|"
    "(?<=^ri)(?=[aeu](?!sc))|(?<=[tsd]u)(?=[ae])|(?<=[cpt]ri)(?=[aeo].)|(?<=[^gq]u)(?=i[rt])|(?<=[ao])(?=is[mt])"
)
# Words that are stressed on the last syllable but two.
_SDRUCCIOLA = re.compile(
    r".*(?:(?<!^am)(?<!nem)(?<!ant)(?<!fat)(?<!form)(?<!ved)(?<!mol)ic(?:[aoi]|h[ei])|issim[aeio]|[aiu]bil[ei]|evol[ei]|"
    r"(?:[cgv]|sp|[ae]m|[ai]t|ond|and|cci)ol[aeio](?<!^vol.)|[aiu]ggine|udine|[ai]gin[ei]|[ae]vano|ivano|[ae]ssero|"
    r"ebbero|[aei]rono|[ae]ndo(?:[mtsc]i|l[aeio])|(?<!perd)(?<!abband)(?<!u)(?<!^tr)(?<!patr)ono|"
    r"(?:[nr]d|[nr][cg]|gg|sc|tt|mp|[iuo]v|[iu]d|gli|ss|rr|cred|ced|chied|piov|prim)ere|"
    r"(?:anim|lacrim|lagrim|attim|ultim|intim|ottim|massim|prossim|vittim|pessim|timid|[ap]llid|umid|limpid|"
    r"candid|rapid|splendid|stupid|morbid|gelid|tiepid|brivid|placid|fulgid|arid|lucid|rigid|perfid|liber|pover|"
    r"tener|alber|numer|camer|letter|oper|miser|zuccher|cener|polver|vener|fragil|facil|difficil|inutil|"
    r"^util|umil|simil|nobil|immobil|debol|giovan|vergin|uomin|ordin|termin|fulmin|limit|spirit|subit|abit|solit|"
    r"palpit|merit|fremit|gemit|battit|tacit|zeffir|macchin|femmin|sabat|ocean|isol|brezzol|tortor|pecor)[aeio]|"
    r"(?:cant|parl|pass|guard|brill|sembr|torn|rest|cerc|port|sogn|danz|trem|chiam|^am|^er|^vol)ano)"
)


class Italian(Romance):
    """Italian. The stress is on the last syllable but one, unless an accent, an ending or the list says otherwise."""

    code = "it"
    name = "Italian"
    ampersand = "e"
    numerals = numbers.Numerals("º|ª|°", ".", ",", "virgola", "per cento", "e", years=False)
    function_words = by_part_of_speech(
        DET="il lo la i gli le un uno una questo questa quel quella ogni",
        PRON="mi ti si ci vi ne li",
        ADP="di a ad da in con su per tra fra del dello della dei degli delle al allo alla ai alle dal dalla nel "
        "nella nei nelle sul sulla col",
        CCONJ="e ed o ma né",
        SCONJ="che se come quando perché",
        AUX="è ho hai ha sono sei",
        ADV="non più già",
    )
    onsets = "s?(?:[bcfgp][lr]|[dtv]r|[cg]h|[gq]u)|gn|cqu|s[bcdfglmnptv]"
    falling = ("ui",)
    sounds = (("'", ""), ("(?<![cg])h", ""), ("(?<=[cg])i(?=e)", ""))
    telltales = "che|non|il|gli|sono|sei|più|perché|della|nel|nella|cuore|amore|notte|io|mio|questo|questa|è|ho|senza"
    section_names = {
        "intro": "introduzione",
        "verse": "strofa",
        "prechorus": "pre ?ritornello",
        "chorus": "ritornello",
        "postchorus": "post ?ritornello",
        "bridge": "ponte",
        "interlude": "strumentale",
    }
    marked_section_names = {"chorus": "rit|inciso", "outro": "finale"}
    credit_names = {"title": "titolo", "lyricist": "testo|parole|autore", "composer": "musica", "credit": "tonalità"}
    sheet_words = {
        "singer": "uomini|donne|tutti|insieme|lui|lei",
        "again": "ripeti|ripetere",
        "ordinal": "prim[ao]|second[ao]|terz[ao]|ultim[ao]",
    }
    positive_words = r"\b(?:gioi\w+|felic\w+|sorri\w+|ball\w+|festa|dolc\w+|baci\w*|insieme|allegr\w+)\b"
    negative_words = r"\b(?:trist\w+|dolor\w*|piang\w+|pianto|la[cg]rim\w+|solitudine|mort\w|morir\w?|addio|paura)\b"
    bad_endings = words_of(
        "il lo la i gli le un una di a ad da in con per tra fra del della dei delle al alla dal nel nella sul sulla "
        "e ed o ma che se mi ti si ci non"
    )
    judged_endings = words_of("il lo la gli le un una di a da in con per del della al alla nel nella e ed o ma che")

    def split(self, text: str) -> list[Syllable]:
        syllables: list[Syllable] = []
        found = super().split(text)
        for syllable in found:
            last = syllables[-1] if syllables and not syllables[-1].word_end else None
            whole = last and (len(syllables) == 1 or syllables[-2].word_end or ELISION in last.text)
            word = (
                fold(last.text.rpartition(ELISION)[2] + syllable.text.partition(ELISION)[0]) if last and whole else ""
            )
            if last and syllable is not found[-1] and re.fullmatch(_SHORT, word) and "|" not in text:
                last.text, last.word_end = last.text + syllable.text, syllable.word_end
            else:
                syllables.append(syllable)
        return syllables

    def nuclei(self, text: str) -> list[Span]:
        stressed = _STRESSED_I_WORD.fullmatch(text.rpartition("'")[2])
        return vowel_groups(text, _VOWEL, _HIATUS + "|(?=.$)" * bool(stressed))

    def stressed(self, text: str, nuclei: list[Span]) -> int:
        if (marked := accented(text, nuclei, "àèéìíòóùú")) is not None:
            return marked
        if re.search("(?:[^aeiou]|[aeou]i)$", text):  # A cut word (amor), or a falling diphthong (vorrei).
            return -1
        return -3 if len(nuclei) > 2 and _SDRUCCIOLA.fullmatch(text.rpartition("'")[2]) else -2
