"""Combines what the user gave into the words and the plan that every take shares."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from mmsong.arrange.progressions import Progression
from mmsong.errors import MmsongError
from mmsong.melody import continuing, harmony, rewriting, sheets
from mmsong.melody.planner import with_labels, with_sheet_settings
from mmsong.plans import Plan, plan_like
from mmsong.song import Song
from mmsong.song.chords import sheet_symbols

MAX_LINE_SYLLABLES = 100
_CREDITS_OF_WORDS = ("lyricist", "writer", "copyright", "rights")
_MOST_FOREIGN = 0.4
"""The largest share of a progression's notes outside a key at which it can still be in that key, as a blues is."""


@dataclass(frozen=True)
class MelodyRequest:
    """The words, with the notes of any lines that are kept, and the plan. `opening` is what the song starts with."""

    words: Song
    plan: Plan
    progressions: dict[int, Progression]
    opening: Song | None


def make_request(
    lyrics: Song,
    plan: Plan,
    *,
    over: Song | None,
    pattern: Song | None,
    keep: Song | None,
    lines: Collection[int],
    start: Song | None,
) -> MelodyRequest:
    """Combine the lyrics and the plan with other songs: one to write `over`, to be like, to `keep` or to `start` with.

    The key is that of the kept song or the opening, or else the plan's, the typed chords' or the `pattern`'s. Chords
    that come from a song or a sheet are transposed to it.
    """
    typed = harmony.typed_symbols(plan)
    if start:
        plan = _with_opening_plan(start, plan, typed)
    elif pattern and not keep:
        plan = replace(plan, key=plan.key or sheets.key_of_chords(typed))
    key = plan.key or (pattern.key if pattern else None)
    if over:
        over = sheets.completed(sheets.in_key(over, key))
    if keep or over or plan.chords.get("", "auto") != "auto":
        lyrics = replace(lyrics, lines=list(map(sheets.without_sheet, lyrics.lines)))
    words, opening = sheets.completed(_words(sheets.in_key(lyrics, key))), None
    if sheet_symbols(words) and set(plan.chords.values()) - {"auto"}:  # The sheet still serves the other sections.
        over, words = words, replace(words, lines=list(map(sheets.without_sheet, words.lines)))
    if keep:
        words = rewriting.with_words(keep, words, lines)
        plan = rewriting.kept_plan(keep, words, replace(plan, chords={"": "song"}) if over else plan, lines)
    elif start:
        words, sung = continuing.with_opening(start, words)
        opening = replace(start, lines=sung, language=words.language)
    if pattern:
        plan = plan.over(plan_like(pattern, words))
    progressions = harmony.section_progressions(with_labels(words, plan), plan, over)
    plan = with_sheet_settings(plan, over or words, [*harmony.symbols_of(progressions), *sheet_symbols(words)])
    return MelodyRequest(words, plan, progressions, opening)


def _with_opening_plan(start: Song, plan: Plan, typed: list[str]) -> Plan:
    """Add an opening's plan to the user's, and refuse typed chords that are in another key."""
    plan = continuing.opening_plan(start, plan)
    if plan.key and sheets.foreign_share(typed, plan.key) > _MOST_FOREIGN:
        raise MmsongError(
            f"the opening is in {plan.key.name}, and the chords are not. Give chords in that key, or transpose it."
        )
    return plan


def _words(song: Song) -> Song:
    """Return the words to set, with their sections and credits but without any notes."""
    lines = [
        replace(line, syllables=sung)
        for line in song.lines
        if (sung := [replace(syllable, notes=[]) for syllable in line.syllables if syllable.text])
    ]
    if not lines:
        raise MmsongError("there are no words to set. Give a lyric with one sung line on each line.")
    for number, line in enumerate(lines, 1):
        if len(line.syllables) > MAX_LINE_SYLLABLES:
            raise MmsongError(
                f"line {number} has {len(line.syllables)} syllables, and the limit is {MAX_LINE_SYLLABLES}. "
                "Break it where a singer would breathe."
            )
    credits = {name: text for name, text in song.metadata.items() if name in _CREDITS_OF_WORDS}
    words = Song(lines, song.language, title=song.title, emotion=song.emotion, metadata=credits)
    return (
        words
        if song.has_melody or song.accompaniment
        else replace(words, keys=song.keys, meters=song.meters, tempos=song.tempos)
    )
