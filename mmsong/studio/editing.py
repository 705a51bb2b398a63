"""Changes that are made to a song by hand. Each function returns a new song."""

from dataclasses import replace

from mmsong import languages
from mmsong.formats.text.reader import guess_language
from mmsong.song import Song
from mmsong.song.underlay import underlay


def with_language(song: Song, typed: dict[int, str], language: str | None = None) -> Song:
    """Name the language of a song in which some lines (from 1) are typed anew: the given one, its own, or a guess."""
    if language:
        return replace(song, language=languages.get(language).code, guessed=song.guessed - {"language"})
    if song.has_words and "language" not in song.guessed and languages.knows(song.language):
        return song
    code = guess_language([typed.get(number, line.text) for number, line in enumerate(song.lines, 1)])
    return replace(song, language=code if languages.knows(code) else "en", guessed=song.guessed | {"language"})


def set_words(song: Song, number: int, text: str, language: str | None = None) -> Song:
    """Put other words on the notes of a line, counted from 1."""
    song = with_language(song, {number: text}, language)
    rules = languages.rules(song.language)
    syllables = rules.split(text)
    return underlay(song, number, syllables, rules.analyse(syllables))
