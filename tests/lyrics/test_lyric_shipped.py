"""The shipped lyric models. These are the only tests that load all their bases."""

from pathlib import Path

import pytest

from mmsong.generation import SHIPPED
from mmsong.lyrics import LyricWriter, marks


@pytest.fixture(scope="module")
def shipped():
    return LyricWriter.from_pretrained()


@pytest.mark.parametrize(
    ("language", "topic", "whole", "broken"),
    [
        ("en", "a letter from home", "I read it twice before I slept", "I read it twice and then a long"),
        ("zh", "家里的来信", "我把信读了一遍又一遍", "我把信的了一在又很遍"),
        ("de", "ein Brief von zu Hause", "Ich hab ihn schon zweimal gelesen", "Ich hast ihn die zweimal und lesen"),
        ("es", "una carta de casa", "Ya no sé qué decir", "Ya no de la que tengo un"),
    ],
)
def test_a_shipped_model_writes_and_its_ranker_prefers_a_whole_line(shipped, tune, language, topic, whole, broken):
    song = shipped.write(tune(6), language=language, about=topic, seed=0)
    assert (song.language, all(slot.text for slot in song.syllables)) == (language, True)
    choice = marks.Choice(topic, [], "verse", {whole: 2, broken: 0})
    scores = next(marks.describe(shipped, [choice], language)) @ shipped.model_for(language).ranker.weights
    assert scores[0] > scores[1] + 0.05


@pytest.mark.parametrize("language", ["en", "zh", "de", "es"])
def test_the_marks_are_on_none_of_the_benchmarks_topics(language):
    topics = {choice.topic for choice in marks.read_sheet(Path(__file__).parents[2] / "marks" / f"{language}.txt")}
    judged = set((SHIPPED.parent / "bench" / "topics.tsv").read_text("utf-8").replace("\n", "\t").split("\t"))
    assert len(topics) > 20
    assert not topics & judged


def test_the_gpt2_model_is_chosen_by_name():
    assert LyricWriter.from_pretrained("gpt2").model.config.language_model == "openai-community/gpt2"
