"""Finds sections and emotion by rule, for songs that come without them."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np

from mmsong.song.song import Line, Song

EMOTIONS = ("neutral", "negative", "positive")

_POSITIVE = re.compile(
    r"\b(?:joy\w*|happ(?:y|iness)|glad\w*|smil\w+|laugh\w*|sunshine|sunny|bright\w*|sweet\w*|danc\w+|merr\w+|cheer\w*"
    r"|delight\w*|rejoic\w+|prais\w+|glor\w+|bless\w*|hope|kiss\w*|wonderful|beautiful|together|shin(?:e|es|ing)"
    r"|freud\w*|glück\w*|froh\w*|fröhlich\w*|lust\w*|wonne\w*|selig\w*|lach\w+|süß\w*|tanz\w*|heiter\w*|jubel\w*)\b"
    r"|快[乐樂]|幸福|[开開]心|[阳陽]光|希望|美[好丽麗]|[温溫]暖|一起|[笑甜欢歡]"
)
_NEGATIVE = re.compile(
    r"\b(?:sad\w*|sorrow\w*|tears?|weep\w*|wept|cr(?:y|ies|ied|ying)|pain\w*|grie[fv]\w*|lonel\w+|alone|dea(?:d|th)"
    r"|d(?:ie|ies|ied|ying)|dark\w*|cold|broken|lost|gone|goodbye|farewell|weary|fear\w*|mourn\w*|hurts?|empty"
    r"|schmerz\w*|leid\w*|th?räne\w*|wein(?:en|t|e)|tod\w*|tot|grab\w*|trau(?:er|rig)\w*|einsam\w*|weh\w?|klag\w+)\b"
    r"|寂寞|孤[单單独獨]|分手|[离離][开開别別]|失去|[难難][过過]|[遗遺]憾|[泪淚哭伤傷痛悲愁恨苦]"
)


def find_emotion(song: Song) -> str | None:
    """Return `positive` or `negative` if words of one kind outnumber the other's two to one, else `neutral`.

    The word lists cover English, German and Chinese. A song without words gives None.
    """
    if not song.has_words:
        return None
    text = "\n".join(dict.fromkeys(line.text.lower() for line in song.lines))
    positive, negative = len(_POSITIVE.findall(text)), len(_NEGATIVE.findall(text))
    return "positive" if positive > 2 * negative + 1 else "negative" if negative > 2 * positive + 1 else "neutral"


def wording(line: Line) -> str:
    """Return a line's words without case, spaces or punctuation, so that a line equals its repeat."""
    return "".join(filter(str.isalnum, line.text.lower()))


def find_sections(song: Song) -> list[str]:
    """Label each run of two or more lines that all recur as `chorus`, and the other lines as `verse`.

    Lines are compared by their words or, without words, by their pitches. Pop songs repeat verses too, so where most
    lines of a melody recur, a chorus must also lie higher than the song's mean pitch.
    """
    marks = [wording(line) or tuple(note.pitch for note in line.notes) for line in song.lines]
    counts = Counter(marks)
    chorus = np.array([counts[mark] > 1 for mark in marks])
    if song.has_melody and chorus.mean() > 0.6:
        heights = np.array([np.mean([note.pitch for note in line.notes]) for line in song.lines])
        chorus &= np.convolve(np.pad(heights - heights.mean(), 1), np.ones(3), "valid") > 0
    runs = [list(run) for _, run in groupby(chorus)]
    return ["chorus" if flag and len(run) > 1 else "verse" for run in runs for flag in run]


def labelled(song: Song) -> Song:
    """Return the song with an emotion and sections. Its own labels stay, and an unlabelled line among them is verse."""
    given = any(line.section for line in song.lines)
    sections = [line.section or "verse" for line in song.lines] if given else find_sections(song)
    opens = {id(section[0]) for section in song.sections}
    lines = [
        replace(line, section=section, section_start=id(line) in opens)
        for line, section in zip(song.lines, sections, strict=True)
    ]
    return replace(song, lines=lines, emotion=song.emotion or find_emotion(song))
