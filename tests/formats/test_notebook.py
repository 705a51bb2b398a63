from base64 import b64decode

from lxml import html
from metrics.made import sung, written

from mmsong import Tempo, formats

HOSTILE = '"><script>alert(1)</script>'


def test_a_song_shows_as_its_score_with_a_player():
    song = sung(f"{HOSTILE}:60:4 moon:62:4")
    page = html.fromstring(song._repr_html_())
    assert [child.tag for child in page] == ["img", "br", "audio"] and page[0].get("alt") == song.text
    for child, name in ((page[0], "song.svg"), (page[2], "song.mp3")):
        assert b64decode(child.get("src").partition(",")[2]) == formats.render(song, name)


def test_words_alone_show_as_text():
    page = html.fromstring(written(HOSTILE)._repr_html_())
    assert page.tag == "pre" and not len(page) and HOSTILE in page.text


def test_a_long_song_has_no_player_and_a_broken_one_says_why():
    song = sung("moon:60:400")
    song.tempos = [Tempo(10)]
    assert "<audio" not in song._repr_html_() and "more than 5 minutes" in song._repr_html_()
    song.syllables[0].notes *= 2
    assert "one note at a time" in song._repr_html_()
