"""Rule-based emotion labels from each language's word lists, for songs that come without one."""

import re
from dataclasses import replace

from mmsong import languages
from mmsong.song import Song
from mmsong.song.labels import find_sections


def find_emotion(song: Song) -> str | None:
    """Return `positive` or `negative` if words of one kind outnumber the other's two to one, else `neutral`.

    English words count too in a language that has no lists or another script. A song without words gives None.
    """
    if not song.has_words:
        return None
    text = "\n".join(dict.fromkeys(line.text.lower() for line in song.lines))
    own = languages.rules(song.language)
    spoken = [own] if own.spaced and own.positive_words else [own, languages.get("en")]
    positive = sum(len(re.findall(x.positive_words, text)) for x in spoken if x.positive_words)
    negative = sum(len(re.findall(x.negative_words, text)) for x in spoken if x.negative_words)
    return "positive" if positive > 2 * negative + 1 else "negative" if negative > 2 * positive + 1 else "neutral"


def labelled(song: Song) -> Song:
    """Return the song with an emotion and sections. Its own labels stay; an unlabelled line among them is verse."""
    given = any(line.section for line in song.lines)
    sections = [line.section or "verse" for line in song.lines] if given else find_sections(song)
    opens = {id(section[0]) for section in song.sections}
    lines = [
        replace(line, section=section, section_start=id(line) in opens)
        for line, section in zip(song.lines, sections, strict=True)
    ]
    return replace(song, lines=lines, emotion=song.emotion or find_emotion(song))
