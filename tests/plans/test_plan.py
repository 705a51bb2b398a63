import numpy as np
import pytest
import tiny

from mmsong import Key, MmsongError
from mmsong.formats import text
from mmsong.melody import MelodyDecoding
from mmsong.melody.inputs import classify
from mmsong.melody.planner import resolve_plan
from mmsong.metrics.attributes import line_attributes
from mmsong.plans import Plan, plan_like, plan_of
from mmsong.song.sections import match_lines

PLAN = """\
key: G
meter: 6/8
range: C4:E5
pace: low
sections:
  Chorus: {height: D5, pace: 2}
lines:
  5: {height: E4+30}
"""


def read(tmp_path, content, encoding="utf-8"):
    (tmp_path / "plan.yaml").write_bytes(content.encode(encoding))
    return Plan.read(tmp_path / "plan.yaml")


def brief_of(plan, lyrics=tiny.RIVER):
    return resolve_plan(
        text.parse(lyrics), plan, {}, tiny.melody_model().config, MelodyDecoding(), np.random.default_rng(0)
    )


def test_a_line_overrules_its_section_which_overrules_the_song(tmp_path):
    plan = read(tmp_path, PLAN)
    assert (plan.key, plan.meter.name, plan.range) == (Key.parse("G"), "6/8", (60, 76))
    assert plan.of_line(1, "verse") == {"pace": "low"}
    assert plan.of_line(6, "chorus") == {"pace": 2, "height": 74}
    assert plan.of_line(5, "chorus") == {"pace": 2, "height": 64.3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_as_windows_saves_it(tmp_path, encoding):
    assert read(tmp_path, PLAN.replace("\n", "\r\n"), encoding) == read(tmp_path, PLAN)


def test_a_plan_typed_with_tabs_no_break_spaces_or_full_width_colons(tmp_path):
    assert read(tmp_path, PLAN.replace("\n  ", "\n\t").replace(": ", "：\xa0")) == read(tmp_path, PLAN)


def test_a_printed_plan_asks_for_the_songs_own_classes(tmp_path):
    song, edges = tiny.walk(tiny.RIVER), tiny.melody_model().config.edges
    resolved = brief_of(read(tmp_path, plan_of(song).to_yaml()))
    assert resolved.shift == 0
    np.testing.assert_allclose(resolved.asked, line_attributes(song), rtol=1e-3)
    assert (classify(resolved.asked, edges) == classify(line_attributes(song), edges))[:, 1:].all()


def test_pace_counts_the_metres_own_beats():
    simple, compound = (brief_of(Plan.parse({"meter": meter, "pace": 3})).asked[0, 10] for meter in ("3/4", "6/8"))
    assert (simple, compound) == pytest.approx((3 / 16, 3 / 24), rel=1e-3)


def test_a_chorus_is_planned_above_the_verses_with_or_without_headers():
    bare = "\n".join(line for line in tiny.RIVER.splitlines() if not line.startswith("["))
    for lyrics in (tiny.RIVER, bare):
        heights = brief_of(Plan(), lyrics).planned[:, 0].reshape(4, 4).mean(1)
        assert min(heights[1], heights[3]) > max(heights[0], heights[2]) + 3


def test_heights_follow_a_change_of_key_and_of_range():
    base = Plan.parse({"key": "C", "range": "C4:C5", "lines": {1: {"height": "G4"}}})
    assert Plan.parse({"key": "D"}).over(base).lines[1] == {"height": 69}
    assert Plan.parse({"key": "D"}).over(base).range == (62, 74)
    assert Plan.parse({"key": "A", "range": "A2:A3"}).over(base).lines[1] == {"height": 52}


def test_a_users_wish_for_the_song_overrules_the_lines_of_the_song_that_it_is_like():
    plan = Plan.parse({"sections": {"chorus": {"pace": "high"}}}).over(plan_of(tiny.walk(tiny.RIVER)))
    assert plan.of_line(5, "chorus")["pace"] == "high"
    assert isinstance(plan.of_line(1, "verse")["pace"], float)


def test_a_singers_range_stays_when_the_key_changes():
    assert Plan.parse({"key": "F"}).over(Plan.parse({"key": "C", "range": "C4:E5"})).range == (60, 76)


def test_one_lines_height_or_label_leaves_the_others_alone_and_the_songs_height_keeps_the_lift():
    def heights(plan, lyrics=tiny.RIVER):
        resolved = brief_of(Plan.parse({"key": "C", **plan}), lyrics)
        return resolved.planned[:, 0] - resolved.shift

    np.testing.assert_allclose(heights({"lines": {1: {"height": "G5"}}})[1:], heights({})[1:])
    np.testing.assert_allclose(np.diff(heights({"height": "low"})), np.diff(heights({})))
    assert heights({"height": "E4"}).mean() == pytest.approx(64)
    bare = "\n".join(line for line in tiny.RIVER.splitlines() if not line.startswith("["))
    np.testing.assert_allclose(heights({"lines": {1: {"section": "bridge"}}}, bare)[4:], heights({})[4:])


def test_sections_are_the_lyrics_own_in_any_case():
    words, other = text.parse("[Part A]\none\n[Chorus]\ntwo"), tiny.walk(tiny.RIVER, lines=2)
    plan = Plan.parse({"sections": {"Part A": {"span": 1}, "chorus": {"span": 20}}}).over(plan_like(other, words))
    assert [plan.of_line(n, line.section)["span"] for n, line in enumerate(words.lines, 1)] == [1, 20]


def test_lines_are_matched_by_section():
    words = text.parse("[Chorus]\none\ntwo\n[Bridge]\nthree\n[Chorus]\nfour\n[Chorus]\nfive")
    assert match_lines(words, tiny.walk(tiny.RIVER)) == [4, 7, 0, 12, 12]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hieght: C4", "Did you mean height"),
        ("lines: {1: {pase: 2}}", "lines.1.pace"),
        ("rising: 2", "from 0 to 1"),
        ("height: loud", "a pitch such as E4"),
        ("pace: .nan", "a number"),
        ("lines: {first: {pace: 2}}", "line numbers"),
        ("lines: [a, b]", "name: value"),
        ("lines:\n  1: {pace: 2}\n  1: {span: 3}", "given twice"),
        ("# nothing", "is empty"),
        ("sections: {verse 1: {pace: 1}, verse 2: {pace: 2}}", "one kind twice"),
        ("key: [", "not valid YAML"),
        ("The river keeps the moon", "name: value"),
    ],
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(MmsongError, match=f"plan.yaml: .*{message}"):
        read(tmp_path, content)
