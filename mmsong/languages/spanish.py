"""Spanish, whose spelling gives every syllable and stress."""

import re

from mmsong.languages import numbers
from mmsong.languages.alphabetic import by_part_of_speech
from mmsong.languages.base import words_of
from mmsong.languages.romance import Romance, Span, accented, vowel_groups

_VOWEL = "(?!(?<=[gq])u[eiéí])[aeiouáéíóúüï]|y(?![aeiouáéíóú])"
_HIATUS = "(?<=[aeoáéíóúï])(?=[aeoáéíóú])|(?<=i)(?=[ií])|(?=ï)"
_BLOCKED = re.compile(
    r"(?:mierd|jod[aei]|cabr[oó]n|gilipoll|pendej|ching|maric[aoó]|cojon|foll[aoe](?!j)|sex[ou]|suicid|porn|prostitu).*"
    r"|(?:put[ao]|coño|culo|polla|verga|teta|zorra|idiota|imbécil|nazi|gitan[ao]|judí[ao]|moro|esclav[ao])(?:s|es)?"
)


class Spanish(Romance):
    """Spanish. Rhymes merge s with z and ll with y, as most singers do."""

    code = "es"
    name = "Spanish"
    ampersand = "y"
    numerals = numbers.Numerals("º|ª", ".", ",", "coma", "por ciento", "y", years=False)
    function_words = by_part_of_speech(
        DET="el la los las un una unos unas mi mis tu tus su sus este esta estos estas ese esa esos esas cada "
        "nuestro nuestra nuestros nuestras",
        PRON="me te se nos os le les lo",
        ADP="a al de del en con por para sin sobre entre hasta hacia desde tras bajo contra ante",
        CCONJ="y e o u ni pero sino mas",
        SCONJ="que si porque aunque cuando como donde mientras pues",
        AUX="he has ha hemos han es soy eres son",
        ADV="no muy tan ya más",
    )
    onsets = "[bcfgkp][lr]|[dt]r|ch|ll|rr|[gq]u"
    falling = ("uy",)
    vowel_opening = "(?!h[iu][aeo])h?[aeiou]|y$"
    sounds = (
        ("(?<!c)h", ""),
        ("v", "b"),
        ("z|c(?=[eiéí])", "s"),
        ("qu|c(?!h)", "k"),
        ("g(?=[eiéí])", "j"),
        ("gu(?=[eiéí])", "g"),
        ("ll", "y"),
        ("y$", "i"),
        ("ñ", "ny"),
    )
    telltales = "el|los|las|y|yo|soy|estoy|quiero|contigo|corazón|noche|cuando|muy|pero|hay|hoy|tengo|mis|tus|.*ñ.*"
    section_names = {
        "intro": "introducción",
        "verse": "verso|estrofa",
        "prechorus": "pre ?(?:estribillo|coro)",
        "chorus": "estribillo|coro",
        "postchorus": "post? ?(?:estribillo|coro)",
        "bridge": "puente",
        "interlude": "interludio",
    }
    marked_section_names = {"outro": "final|cierre"}
    credit_names = {
        "title": "título|canción",
        "artist": "artista|intérprete|cantante",
        "lyricist": "letras?|autora?",
        "composer": "música|compositora?",
        "credit": "arreglos?|producción|mezcla|guitarra|tono|cejilla|afinación",
    }
    sheet_words = {
        "singer": "hombres?|mujer(?:es)?|todos|todas|ambos|juntos|solista|él|ella|voz",
        "ad_lib": "oye|dale|vamos",
        "sung_label": "dime|dijo|escucha|mira",
        "again": "repetir|repite|se repite",
        "ordinal": "primer[ao]?|segund[ao]|tercer[ao]?|últim[ao]",
    }
    positive_words = r"\b(?:alegr\w+|feli[zc]\w*|sonr[ií]\w+|risas?|re[ií]r|bail\w+|fiesta|dulces?|bes[oa]\w*|juntos)\b"
    negative_words = (
        r"\b(?:trist\w+|dolor\w*|duele|llor\w+|llanto|lágrimas?|soledad|muert\w+|morir|adiós|penas?|miedo)\b"
    )
    negations = r"no|ni|nunca|jamás|nada|nadie|sin|tampoco|ning[uú]n\w*"
    common_words = 6000
    bad_endings = words_of(
        "el la los las un una unos unas mi mis tu tus su sus cada me te se nos os le les lo a al de del en con por "
        "para sin sobre entre hasta hacia desde tras y e o u ni pero sino que si porque aunque cuando como donde "
        "he has ha han muy tan"
    )
    judged_endings = words_of("el la los las un una mi tu su a al de del en con por para sin y o pero que porque")

    def nuclei(self, text: str) -> list[Span]:
        return vowel_groups(text, _VOWEL, _HIATUS)

    def stressed(self, text: str, nuclei: list[Span]) -> int:
        marked = None if text.endswith("mente") else accented(text, nuclei, "áéíóú")
        return marked if marked is not None else -2 if text[-1] in "aeiouns" else -1

    def is_blocked(self, word: str) -> bool:
        return bool(_BLOCKED.fullmatch(word.lower()))
