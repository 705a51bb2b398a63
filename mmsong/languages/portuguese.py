"""Portuguese, whose spelling gives every stress and nearly every syllable."""

import re

from mmsong.languages import numbers
from mmsong.languages.alphabetic import by_part_of_speech
from mmsong.languages.base import words_of
from mmsong.languages.romance import Romance, Span, accented, vowel_groups

_LETTERS = "aeiouáéíóúâêôãõà"
_VOWEL = f"(?!(?<=[gq])[uü]'?[{_LETTERS}])[{_LETTERS}y]"
# Vowels are sung apart, except in a falling diphthong (pai, mão, ao) and after the stress (his-tó-ria).
_JOINED = "(?<=ã)[eo]|(?<=õ)e|(?<=^a)os?$|(?<!i)i(?!u$)|(?<!u)u"
_CLOSED = f"(?=[iu](?:nh|[lmnrz](?![{_LETTERS}r])))"
"""An i or u that has a syllable to itself: ra-i-nha, sa-ir, a-in-da."""
_HIATUS = f"(?!{_JOINED})|{_CLOSED}"
_AFTER_STRESS = re.compile("[áéíóúâêô].*[^aeiou](?:i|(?<![gq])u)[aeo]s?$")


class Portuguese(Romance):
    """Portuguese, as Brazil and Portugal both spell it. Rhymes do not tell open from closed e and o."""

    code = "pt"
    name = "Portuguese"
    ampersand = "e"
    numerals = numbers.Numerals("º|ª", ".", ",", "vírgula", "por cento", "e", years=False)
    function_words = by_part_of_speech(
        DET="o a os as um uma uns umas minha minhas este esta esse essa cada",
        PRON="me te se nos vos lhe lhes",
        ADP="de do da dos das em no na nas num numa ao aos à às com por pelo pela para pra pro sem sob sobre entre",
        CCONJ="e ou mas nem",
        SCONJ="que porque quando como",
        AUX="é sou são foi",
        ADV="não já tão",
    )
    onsets = "[bcfgp][lr]|[dtv]r|[cln]h|[gq][uü]"
    falling = ("ui", "iu")
    sounds = (
        ("(?<=[aeiouáéíóúâêô])s(?=[aeiou])", "z"),
        ("ss|ç|s?c(?=[ei])|z$", "s"),
        ("ch", "x"),
        ("g(?=[ei])", "j"),
        ("qu", "c"),
        ("ão", "aun"),
        ("ãe", "ain"),
        ("õe", "oin"),
        ("ã", "an"),
        ("m(?![aeiou])", "n"),
    )
    telltales = "não|você|eu|meu|minha|uma|com|sem|também|saudade|noite|quero|.+(?:ão|ões)"
    section_names = {
        "intro": "introdução",
        "verse": "estrofe|(?<= )parte",
        "prechorus": "pr[ée] ?refrão",
        "chorus": "refrão|refrao|estribilho",
        "postchorus": "pós ?refrão",
        "interlude": "interlúdio",
    }
    marked_section_names = {"verse": "parte", "outro": "fim|saída"}
    credit_names = {"composer": "composição", "credit": "arranjos?|produção|afinação|capotraste"}
    sheet_words = {
        "singer": "homens|homem|mulher(?:es)?|ele|ela",
        "again": "repete",
        "ordinal": "primeir[ao]|terceir[ao]",
    }
    positive_words = r"\b(?:alegr\w+|feli[zc]\w*|sorri\w+|danç\w+|festa|doces?|beij\w+|juntos)\b"
    negative_words = r"\b(?:trist\w+|dor(?:es)?|chor\w+|lágrimas?|solidão|saudades?|mort\w+|morrer|adeus|medo)\b"
    bad_endings = words_of(
        "o a os as um uma de do da dos das em no na nas num numa ao à com por pelo pela para pra sem e ou mas nem "
        "que porque me te se lhe tão"
    )
    judged_endings = words_of("o a os as uma de do da dos das em no na ao à com por para sem e ou mas que")

    def nuclei(self, text: str) -> list[Span]:
        spans = vowel_groups(text, _VOWEL, _HIATUS)
        return [*spans[:-2], (spans[-2][0], spans[-1][1])] if _AFTER_STRESS.search(text) else spans

    def stressed(self, text: str, nuclei: list[Span]) -> int:
        for letters in ("áéíóúâêô", "ãõ"):
            if (marked := accented(text, nuclei, letters)) is not None and not re.search("(?:mente|zinh[ao]s?)$", text):
                return marked
        return -2 if re.search("(?:[aeo]s?|[ae]m|ens)$", text) else -1
