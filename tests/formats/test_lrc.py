import re

import pytest

from mmsong.errors import MmsongError
from mmsong.formats import lrc
from mmsong.formats.options import ReadOptions
from mmsong.formats.text import parse
from mmsong.formats.text.kinds import find_rows
from mmsong.song import Note, Tempo

LRC = """\
[ti:River Song]
[ar:Anon]
[offset:+200]
[00:00.00]River Song - Anon

[00:05.00]The river keeps the moon
[00:20.5][00:10.000]Carry <00:11.00>me <00:12.00>home
[00:14.00]
[00:15]And gives it back
"""


def sung(words, tempo=120):
    song = parse(words)
    song.tempos = [Tempo(tempo)]
    for i, syllable in enumerate(song.syllables):
        syllable.notes = [Note(480 * i, 480, 60)]
    return song


def test_lines_come_in_time_order_without_their_tags():
    song = lrc.read(LRC.encode(), ReadOptions())
    assert song.text == "The river keeps the moon\nCarry me home\n\nAnd gives it back\nCarry me home"
    assert (song.title, song.metadata) == ("River Song", {"artist": "Anon"})


def test_a_translation_under_each_line_is_not_sung():
    song = parse("[00:01]The river\n[00:01]河流\n[00:05]Keeps the moon\n[00:05]留住月亮")
    assert (song.text, song.language) == ("The river\nKeeps the moon", "en")


def test_lines_are_timed_by_their_first_note():
    written = lrc.write(sung("[Title: Moon]\nThe fi|re\nis gone\n\nHold on", tempo=4)).decode()
    assert written == "[ti:Moon]\n[00:00.00]The fire\n[00:45.00]is gone\n[01:15.00]\n[01:15.00]Hold on\n[01:45.00]\n"


def test_words_that_look_like_tags_stay_words():
    song = sung('\\[Chorus]\n<b>&" and : # and - you\n\\[ar:you]')
    assert lrc.read(lrc.write(song), ReadOptions(language="en")).text == song.text


@pytest.mark.parametrize("dialect", ["standard", "enhanced"])
@pytest.mark.parametrize("word", ["[00:12]", "<00:12.50>", "[ar:you]", "<b>", "[Chorus]"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_player_shows_typed_tags_as_words_and_no_backslash(word, place, dialect):
    song = sung("Meet me there")
    song.syllables[place].text, song.title = word, "At [00:12]"
    written = lrc.write(song, dialect).decode()
    shown = re.sub(r"\[(?:[\d:.]+|ar:\w+)\]|<[\d:.]+>", "", written).replace("\u2060", "")
    assert shown.splitlines() == ["[ti:At [00:12]]", song.text, ""]
    assert [row.words for row in find_rows(written) if row.words] == [song.text]


def test_a_backslash_after_a_time_still_makes_a_line_words():
    assert parse("[00:01.00]\\[Chorus] of birds\n[00:02.00]\\Music: yours", "en").lines[1].text == "Music: yours"


def test_words_without_notes_have_no_times():
    with pytest.raises(MmsongError, match=r"\.txt"):
        lrc.write(parse("Hold on"))
