from dataclasses import replace

from metrics.made import sung

from mmsong.song.transforms import transpose
from mmsong.studio.views import view


def test_the_lyric_follows_the_words_and_the_credits_whatever_was_viewed_before():
    song = sung("sail:64:4 home:65:4", "to:60:8 me:60:8")
    lyric = view(song)["lyric"]
    assert view(transpose(song, 2))["lyric"] == lyric
    assert "[Title: Away]" in view(replace(song, title="Away"))["lyric"]
    assert "Anon" in view(replace(song, metadata={"lyricist": "Anon"}))["lyric"]
    song.lines[0].syllables[0].text = "come"
    assert view(song)["lyric"] == lyric.replace("sail", "come") != lyric
