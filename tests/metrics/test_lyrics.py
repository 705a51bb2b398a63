import math

import pytest
from metrics.made import hummed, written

from mmsong import MmsongError
from mmsong.metrics import lyrics, meaning, summary
from mmsong.metrics.ratio import Ratio

ABAB = written(
    "We lit the lamp at night,", "and rowed across the bay", "to find another light", "and keep it for a day."
)


def test_syllables_are_recounted_from_the_text():
    tune = hummed([60] * 3, [60] * 3, [60] * 3)
    assert lyrics.exact_syllables(tune, written("golden river runs", "remember")) == Ratio(1, 3)
    assert lyrics.exact_syllables(tune, tune) == Ratio(0, 3)
    assert lyrics.exact_syllables(tune, written(*["春风来。"] * 4, language="zh")) == Ratio(3, 4)


def test_rhyme():
    assert lyrics.rhyme(ABAB) == Ratio(4, 4)
    assert lyrics.rhyme(written("all night", "one Night!", "the bay")) == Ratio(0, 3)
    assert lyrics.rhyme(written("night", "sea", "home", "road", "light")) == Ratio(0, 5)
    assert lyrics.rhyme(written("月光", "故乡", "春风", language="zh")) == Ratio(2, 3)


@pytest.mark.parametrize(
    ("scheme", "kept"), [("ABAB", Ratio(2, 2)), ("aa", Ratio(0, 2)), ("XAXA", Ratio(1, 1)), ("AB", Ratio())]
)
def test_rhyme_scheme(scheme, kept):
    assert lyrics.rhyme_scheme(ABAB, scheme) == kept


def test_a_scheme_starts_afresh_in_each_section():
    song = written("home", "night", "light")
    song.lines[1].section_start = True
    assert lyrics.rhyme_scheme(song, "AA") == Ratio(1, 1)


def test_repetition():
    song = written("Go home now", "go home, now!", "go away")
    assert lyrics.repeated_lines(song) == Ratio(1, 3)
    assert [lyrics.distinct_ngrams(song, n=n) for n in (1, 2, 4)] == [Ratio(4, 8), Ratio(3, 5), Ratio()]
    assert lyrics.distinct_ngrams(song, song) == Ratio(3, 10)


def test_dangling_ends():
    assert lyrics.dangling_ends(written("over The,", "you and", "hold on", "we bathe")) == Ratio(2, 4)
    assert lyrics.dangling_ends(written("我 把", "一把", language="zh")) == Ratio(1, 2)
    assert lyrics.dangling_ends(written("さ く ら", language="ja")) == Ratio()


def test_no_words_count_nothing():
    assert set(summary.of_lyrics(hummed([60], [62])).values()) == {Ratio()}


def test_refusals():
    with pytest.raises(MmsongError, match="rhyme scheme"):
        lyrics.rhyme_scheme(ABAB, "")
    with pytest.raises(MmsongError, match="n is 0"):
        lyrics.distinct_ngrams(ABAB, n=0)
    with pytest.raises(MmsongError, match="language"):
        lyrics.rhyme(written("قمر", language=None))
    with pytest.raises(MmsongError, match="topics"):
        meaning.topic_similarity("a", [ABAB], list)


def test_topic_similarity_is_a_cosine():
    def embed(texts):
        return [[text.count("sea"), text.count("sky")] for text in texts]

    songs = [written("sea sea"), written("sea", "sky", "sky"), written("sky"), hummed([60])]
    expected = pytest.approx([1, 0.5**0.5, 0, math.nan], nan_ok=True)
    assert meaning.topic_similarity(["sea"] * 4, songs, embed) == expected


def test_a_looping_lyric_gains_no_fluency():
    def score(texts):
        return [Ratio(len(text), len(text.split())) for text in texts]

    songs = [written("a b", "river"), written("a b", "A b!", "a b", "river"), hummed([60])]
    assert meaning.surprisal(songs, score) == [Ratio(8, 3), Ratio(8, 3), Ratio()]
    assert meaning.perplexity(songs, score) == pytest.approx(math.exp(8 / 3))


def test_an_ending_is_unusual_if_other_songs_use_the_word_but_never_end_on_it():
    humans = [written(f"so far {word} home") for word in ("from", "off", "down", "up", "at")] + [written("say so")]
    endings, song = lyrics.LineEndings(humans), written("go so", "go far", "go home", "go north")
    assert endings.unusual(song).value == 1 / 4
    assert endings.unusual(song, without=humans[-1]).value == 2 / 4


def test_near_rhymes_count_only_when_asked_for():
    song = written("we ran out of time", "it left my mind", "in the night", "on the road")
    assert [lyrics.rhyme_scheme(song, "AABB", near=near).total for near in (False, True)] == [0, 1]


def test_a_phrase_is_shared_between_songs_and_not_within_one():
    songs = [written("in my heart tonight", "in my heart tonight"), written("In my heart, a stone"), written("far off")]
    assert lyrics.shared_phrases(songs) == [Ratio(1, 2), Ratio(1, 3), Ratio()]
