"""The measures that need only the song itself, by name.

Conventions
-----------
Every value is a `Ratio`, so that songs pool alike. A measure that gives one number for a song counts that song once,
or not at all if it is undefined there.
"""

from collections.abc import Iterable, Mapping

from mmsong import languages
from mmsong.metrics import lyrics, melody, patterns, stress, tones
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import Analysis
from mmsong.song import Song


def of_setting(song: Song, prosody: Analysis | None = None) -> dict[str, Ratio]:
    """Measure how the words and the melody suit each other. Words without notes are an error."""
    prosody = languages.analyse(song) if prosody is None else prosody
    return {
        "stress_fit": stress.stress_fit(song, prosody),
        "polysyllables": stress.polysyllables(song),
        "weak_words_on_downbeats": stress.weak_words_on_downbeats(song, prosody),
        "rests_inside_words": stress.rests_inside_words(song),
        "tone_fit": tones.tone_fit(song, prosody),
        "contrary_motion": tones.contrary_motion(song, prosody),
        "parallel_motion": tones.parallel_motion(song, prosody),
        "pitch_repetition": patterns.pitch_repetition(song),
        "rhythm_repetition": patterns.rhythm_repetition(song),
    }


def of_melody(song: Song) -> dict[str, Ratio]:
    """Describe the melody. A song without notes is an error."""
    return {
        "pitch_range": Ratio.of([melody.pitch_range(song)]),
        "leaps": melody.leaps(song),
        "scale_consistency": Ratio.of([melody.scale_consistency(song)]),
        "pitch_class_entropy": Ratio.of([melody.pitch_class_entropy(song)]),
        "groove_consistency": Ratio.of([melody.groove_consistency(song)]),
    }


def of_lyrics(song: Song) -> dict[str, Ratio]:
    """Describe the words. Every measure is empty for a song without words."""
    return {
        "rhyme": lyrics.rhyme(song),
        "repeated_lines": lyrics.repeated_lines(song),
        "distinct_1": lyrics.distinct_ngrams(song, n=1),
        "distinct_2": lyrics.distinct_ngrams(song, n=2),
        "dangling_ends": lyrics.dangling_ends(song),
    }


def pooled(summaries: Iterable[Mapping[str, Ratio]]) -> dict[str, Ratio]:
    """Pool many songs' summaries into one, which is empty if there are none."""
    totals: dict[str, Ratio] = {}
    for summary in summaries:
        for name, ratio in summary.items():
            totals[name] = totals.get(name, Ratio()) + ratio
    return totals
