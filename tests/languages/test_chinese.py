import json
import os
import subprocess
import sys

import pytest

import mmsong
from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.chinese import runs_together
from mmsong.song import Line, Syllable

MANDARIN, CANTONESE = languages.get("zh"), languages.get("yue")


def analyse(text, language=MANDARIN):
    return language.analyse(language.split(text))


def test_tones_and_tags_equal_those_of_the_csl_authors(outside):
    corrected = "地得着长重弹数背了只"  # Their tones are pypinyin's, which takes no account of the context.
    wrong, files = [], sorted(outside("checks/csl").glob("*.json"))
    for path in files:
        golden = json.loads(path.read_text(encoding="utf-8"))
        for number, (line, tones, tags) in enumerate(zip(golden["lines"], golden["tones"], golden["pos"], strict=True)):
            found = analyse(line)
            assert [x.tag for x in found] == tags
            wrong += [
                (path.stem, number, i)
                for i, tone in enumerate(tones)
                if found[i].tone != tone and line[i] not in corrected
            ]
    assert (len(files), wrong) == (5, [("xiao_shou_la_da_shou", 1, 4)])


def test_the_line_picks_the_reading_in_either_script():
    assert [x.tone for x in analyse("银行的音乐")] == [2, 2, 5, 1, 4]
    assert analyse("銀行的音樂") == analyse("银行的音乐")


def test_words_english_digits_and_punctuation():
    words = Line(MANDARIN.split("「月亮」，baby 你在1999年的105天")).words
    assert [[x.text for x in word] for word in words[:3]] == [["「月", "亮」，"], ["ba", "by"], ["你"]]
    assert "".join(x.text for word in words[3:] for x in word) == "在一九九九年的一百零五天"
    assert [(x.tone, x.stress, x.tag) for x in analyse("我baby")] == [
        (3, None, "r"),
        (None, 1, "eng"),
        (None, 0, "eng"),
    ]


def test_numbers_are_read_as_they_are_said():
    assert Line(MANDARIN.split("2个人，3.5天，100%，10086")).text == "两个人，三点五天，百分之一百，一万零八十六"


def test_readings_overrule_ours():
    assert [x.tone for x in analyse("重{chóng}要 银行{yin2 xing4}")] == [2, 4, 2, 4]
    with pytest.raises(MmsongError, match="not a Mandarin reading"):
        MANDARIN.split("重{xyz9}")


def test_rhyme_classes():
    assert [x.rhyme for x in analyse("光乡，天远，风中，心春，雪夜")] == [
        x for x in ("ang", "an", "eng", "en", "ie") for _ in "12"
    ]


def test_cantonese_has_six_tones_and_trusts_the_corpus():
    assert [x.tone for x in analyse("詩史試時市事", CANTONESE)] == [1, 2, 3, 4, 5, 6]
    assert [(x.tone, x.rhyme) for x in CANTONESE.analyse([Syllable("重", reading="cung5")])] == [(5, "ung")]


def test_jieba_is_silent_and_leaves_no_cache(tmp_path):
    code = "from mmsong import languages; languages.get('zh').split('月亮')"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr, list(tmp_path.iterdir())) == (0, b"", b"", [])


@pytest.mark.parametrize(
    ("text", "shared"),
    [("你的笑容易的温柔", True), ("可以忘记忆的背影", True), ("我想念你的笑容", False), ("月", False)],
)
def test_words_that_share_a_character_are_found(text, shared):
    assert runs_together(text) == shared


@pytest.mark.parametrize(
    ("line", "tones"),
    [
        ("她弹钢琴", {"弹": 2}),
        ("像一颗子弹", {"弹": 4}),
        ("數著窗外的雨", {"數": 3, "著": 5}),
        ("无数的背影", {"数": 4, "背": 4}),
        ("背起行囊", {"背": 1}),
        ("夜太长", {"长": 2}),
        ("墙上长满青苔", {"长": 3}),
        ("慢慢地走", {"地": 5}),
        ("落在地上", {"地": 4}),
        ("跑得很快", {"得": 5}),
        ("我得走了", {"得": 3}),
        ("怎么也找不着", {"着": 2}),
        ("忘不了一只猫", {"了": 3, "只": 1}),
    ],
)
def test_a_polyphone_is_read_by_its_context(line, tones):
    assert {x: mark.tone for x, mark in zip(line, analyse(line), strict=True) if x in tones} == tones


def test_pinyin_is_sung_as_mandarin():
    assert [x.text for x in MANDARIN.split("Xi'an de pengyou, jinan")] == [
        "Xi'",
        "an",
        "de",
        "peng",
        "you,",
        "ji",
        "nan",
    ]
    assert [x.tone for x in analyse("nǐ hǎo ma")] == [x.tone for x in analyse("ni3 hao3 ma")] == [3, 3, 5]
    assert [(x.tone, x.rhyme) for x in analyse("xiao chuan")] == [(None, "ao"), (None, "an")]
    assert analyse("she sang")[1].stress == 1


def test_a_space_between_phrases_is_kept_but_not_one_after_every_character():
    assert [mmsong.Line(MANDARIN.split(x)).text for x in ("小船 慢慢漂", "小 船 漂")] == ["小船 慢慢漂", "小船漂"]
