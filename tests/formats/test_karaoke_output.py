import re

import pysubs2
from metrics.made import sung

from mmsong import formats
from mmsong.formats import lrc
from mmsong.formats.options import ReadOptions

SONG = sung("r:24 The:60:4 riv-:62:2 er:64:2 _:65:4 r:4 runs:67:4", "Home:60:8", "a-:60:4 gain:60:4")


def events(song):
    return pysubs2.SSAFile.from_string(formats.render(song, "a.ass").decode()).events


def test_enhanced_lrc_times_each_word_and_reads_back():
    data = formats.render(SONG, "a.lrc", dialect="enhanced")
    assert data.decode().splitlines()[0] == "[00:03.00]<00:03.00>The <00:03.50>river <00:05.00>runs<00:05.50>"
    assert lrc.read(data, ReadOptions()).text == SONG.text


def test_enhanced_lrc_times_each_chinese_character():
    data = formats.render(sung("春-:60:4 风:62:4 吹:64:4", language="zh"), "a.lrc", dialect="enhanced")
    assert data.decode().startswith("[00:00.00]<00:00.00>春<00:00.50>风<00:01.00>吹<00:01.50>\n")


def test_subtitles_fill_each_syllable_while_it_is_sung():
    first, second, third = events(SONG)
    assert (first.start, first.text) == (1000, r"{\k200}{\kf50}The {\kf25}riv{\kf75}er {\k50}{\kf50}runs")
    assert first.style == third.style != second.style and first.end <= third.start
    for event, line in zip((first, second, third), SONG.lines, strict=True):
        filled = event.start + 10 * sum(map(int, re.findall(r"\\kf?(\d+)", event.text)))
        assert event.plaintext == line.text and filled == 1000 * SONG.seconds(line.notes[-1].end) <= event.end


def test_words_that_look_like_subtitle_tags_stay_words():
    (event,) = events(sung(r"{\b1}:60:4 a\Nb:60:4"))
    assert event.text == "{\\kf50}\\{\\\u2060b1\\} {\\kf50}a\\\u2060Nb"
