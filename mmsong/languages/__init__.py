"""Languages: text to sung syllables, and syllables to stress or tone, part of speech and rhyme.

A code is looked up among the classes that packages register under the entry point `mmsong.languages`, then among the
classes in this folder, and last it gets `Syllabic` or `Hyphenated`. A module here must therefore be quick to import,
and load its dictionaries only when they are first used.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pkgutil import iter_modules

from mmsong.errors import MmsongError
from mmsong.files import data_home
from mmsong.languages import syllabic
from mmsong.languages.base import Language, Prosody
from mmsong.languages.detection import detect
from mmsong.song import Song, Syllable

__all__ = ["Language", "Prosody", "analyse", "built_in", "detect", "get", "knows", "of_readings", "rules"]

GROUP = "mmsong.languages"
_ALIASES = {"chinese": "zh", "cmn": "zh", "zh-hk": "yue", "no": "nb"}


class _Unknown(Language):
    code = name = ""

    def split(self, text: str) -> list[Syllable]:
        raise MmsongError("the language of the words is not known. Give it with `language=`.")

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        return [Prosody()] * len(syllables)


@cache
def built_in() -> dict[str, Language]:
    """Return the languages of this folder by code. Each is the class that is named as its module is."""
    classes = (getattr(import_module(f"{__name__}.{x.name}"), x.name.title(), None) for x in iter_modules(__path__))
    return {found.code: found() for found in classes if found and hasattr(found, "code")}


def get(code: str) -> Language:
    """Return the language with this code. A code with a region (`en-GB`) or an English name works too."""
    if language := _find(code):
        return language
    own = ", ".join(f"{code} ({language.name})" for code, language in built_in().items())
    raise MmsongError(
        f"the language {code!r} is not known. Give `language=` with one of {own}, or another ISO 639 code, such as nl "
        f"or ko. To add a language, put its hyphenation patterns in {data_home() / 'languages'} as hyph_CODE.dic, or "
        f"register a class under the entry point {GROUP}. See docs/new-languages.md."
    )


def rules(code: str | None) -> Language:
    """Return the language with this code. A missing or unknown code gives one with empty word lists and no tones."""
    return (_find(code) if code else None) or _Unknown()


def of_readings(texts: Sequence[str]) -> str | None:
    """Return the code of the language whose romanisation (pinyin, Jyutping, romaji) nearly all these texts are."""
    words = re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)?[1-6]?", unicodedata.normalize("NFC", " ".join(texts)).lower())
    return next((code for code, language in built_in().items() if language.recognises(words)), None)


def knows(code: str | None) -> bool:
    """Tell whether `get` has a language for this code."""
    return bool(code and _find(code))


def _find(name: str) -> Language | None:
    key = name.strip().lower().replace("_", "-")
    short = key.partition("-")[0]
    named = next((code for code, language in built_in().items() if language.name.lower() == short), short)
    code = _ALIASES.get(key) or _ALIASES.get(short, named)
    if code in _registered() or code in built_in() or code in syllabic.CODES:
        return _load(code)
    from mmsong.languages import hyphenated

    patterns = hyphenated.patterns_of(code) if re.fullmatch("[a-z]+", code) else None
    return hyphenated.load(code, patterns) if patterns else None


@cache
def _registered() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=GROUP)}


@cache
def _load(code: str) -> Language:
    if point := _registered().get(code):
        try:
            language = point.load()()
            if not isinstance(language, Language) or language.code != code:
                raise TypeError(f"it is not a Language whose code is {code!r}")
        except Exception as error:
            raise MmsongError(
                f"the language {code!r} cannot be loaded from {point.value} ({error}). Mend or remove that package."
            ) from error
        return language
    return built_in().get(code) or syllabic.Syllabic(code)


def analyse(song: Song) -> list[list[Prosody]]:
    """Return a `Prosody` for each syllable of each line. It is blank without text, or in an unknown language."""
    language = rules(song.language if song.has_words else None)
    result = []
    for line in song.lines:
        sung = [syllable for syllable in line.syllables if syllable.text]
        found = iter(language.analyse(sung) if sung else ())
        result.append([next(found, Prosody()) if syllable.text else Prosody() for syllable in line.syllables])
    return result
