"""Controls do what they say."""

import re
from pathlib import Path
from statistics import mean

import mido
import pytest
from metrics.made import sung
from playwright.sync_api import expect
from studio.tab import LYRIC, river

from mmsong import Note, Track, formats

CHORUS = ["stay:67:4 with:69:4 me:67:4 now:64:4 r:16", "all:65:4 through:64:4 the:62:4 night:60:4 r:16"]


def pitches(line):
    return [note.pitch for note in line.notes]


def test_one_line_of_a_chorus_goes_higher_wherever_it_returns(tab):
    song = river(*CHORUS, *CHORUS)
    for number, line in enumerate(song.lines):
        line.section, line.section_start = "chorus" if number > 1 else "verse", number % 2 == 0
    tab.drop("river.json", song)
    tab.button("Keep all").click()
    tab.keep(3)
    tab.field("Line 3 height").select_option("High")
    tab.at("[name=seed]").fill("1")
    take = tab.write("Write melody (1 line)")
    assert mean(pitches(take.lines[2])) > mean(pitches(song.lines[2]))
    assert pitches(take.lines[2]) == pitches(take.lines[4]) and take.lines[1::2] == song.lines[1::2]
    take = tab.write("Write words (1 line)")
    assert take.lines[2].text == take.lines[4].text != song.lines[2].text


def test_a_slow_line_between_kept_ones_is_slower_or_says_why_not(tab):
    song = sung(*["the:60:4 riv-:62:4 er:64:4 runs:65:4", "on:64:4 to:62:4 my:62:4 home:60:4", "now:60:16"])
    tab.drop("river.json", song)
    tab.keep(1, 3)
    tab.field("Line 2 pace").select_option("Slow")
    notes = tab.write("Write melody (1 line)").lines[1].notes
    assert len(notes) < (notes[-1].end - notes[0].onset) / 480 or "Line 2 is no slower, because" in tab.notice


def test_a_mood_does_not_stick(tab):
    tab.at("#lyric").fill("Happy sunshine, love and joy")
    tab.at("[name=emotion]").select_option("Sad")
    assert tab.write("Write melody").emotion == "negative"
    tab.at("[name=emotion]").select_option("Auto")
    assert tab.write("Write melody").emotion == "positive"


def test_a_line_that_does_not_fit_gets_offers(tab):
    text = "I wander by the river and the moon"
    tab.drop("short.json", sung("the:60:2 riv-:62:2 er:64:2 runs:65:1 a-:64:1 way:62:1 r:7", "home:60:8"))
    tab.line(1).fill(f"{text} again")
    tab.line(1).press("Enter")
    expect(tab.at("#error")).to_contain_text("its tune has room for 9")
    fitted = tab.write("Fit the words to the tune")
    assert len(fitted.lines[0].syllables) <= 9 and fitted.lines[1].text == "home"
    assert "became" in tab.notice
    tab.show("short.json")
    tab.line(1).press("Enter")
    assert tab.write("Write a new melody").text == f"{text} again\nhome"
    tab.show("short.json")
    tab.line(1).press("Escape")
    expect(tab.line(1)).to_have_value("the river runs away")


def test_kept_lines_in_a_language_that_is_not_written_get_a_way_on(tab):
    tab.drop("lune.json", sung("au:60:4 clair:60:4 de:60:4 r:4", "la:62:4 lu-:64:4 ne:62:4", language="fr"))
    tab.keep(1)
    tab.button("Write words (1 line)").click()
    expect(tab.at("#error")).to_contain_text("but not in French")
    assert tab.write("Write every line in English").language == "en"


def test_space_plays_after_write(tab):
    tab.at("#lyric").fill(LYRIC)
    tab.write("Write melody")
    tab.button("Write melody").press("Space")
    expect(tab.button("Pause")).to_be_visible()
    tab.has_takes("Lyrics", "Take 1")


def karaoke(tmp_path, times):
    """A file with a bass and a tune, whose names are in GBK, and a word at each of the `times` in ticks."""
    file = mido.MidiFile(charset="gbk")
    words = [mido.MetaMessage("lyrics", text=x, time=t) for x, t in zip("月光落在窗台上面", times, strict=True)]
    file.tracks.append(mido.MidiTrack(words))
    for channel, (name, notes, length) in enumerate([("贝斯", [36, 43], 1920), ("主旋律", [67, 69, 72, 71] * 2, 480)]):
        track = file.add_track(name)
        for note in notes:
            track.append(mido.Message("note_on", channel=channel, note=note, velocity=80))
            track.append(mido.Message("note_off", channel=channel, note=note, time=length))
    file.save(tmp_path / "a.kar")
    return (tmp_path / "a.kar").read_bytes()


@pytest.mark.parametrize("timed", [True, False])
def test_a_karaoke_file_names_its_tune_and_has_a_score(tab, tmp_path, timed):
    data = karaoke(tmp_path, [0, *[480] * 7] if timed else [9000, *[700] * 7])
    tab.drop("a.kar", data)
    expect(tab.at("#track :checked")).to_have_text("主旋律 (channel 2, 8 notes)")
    expect(tab.at("#score .note")).to_have_count(8)
    if not timed:
        assert tab.write("Fit them to the tune").text.replace("\n", "") == "月光落在窗台上面"
        tab.show("a.kar")
    saved = tmp_path / "b.kar"
    tab.download("[data-extension=kar]").save_as(saved)
    assert formats.read(saved).text.replace("\n", "") == "月光落在窗台上面"


def test_one_language_control_and_a_file_keeps_its_own(tab):
    expect(tab.at("label:has-text('Language')")).to_have_count(1)
    tab.at("#lyric").fill("月光落在窗台上")
    tab.at("#language").select_option("yue")
    expect(tab.at("#facts")).to_have_text("Cantonese")
    tab.drop("river.kar", river())
    expect(tab.at("#facts")).to_contain_text("English")
    expect(tab.at("#language")).to_have_value("")


def test_one_typed_syllable_loses_nothing_of_the_file(tab):
    song = river()
    song.accompaniment = [Track([Note(0, 1920, 48)], "Cello")]
    data = formats.render(song, "a.musicxml").replace(b"</note>", b"</note><!-- mine -->", 1)
    tab.drop("a.musicxml", data)
    tab.line(2).fill("on to my sea")
    saved = Path(tab.download("[data-extension=musicxml]").path()).read_bytes()
    assert b"<!-- mine -->" in saved and b"Cello" in saved and b">sea<" in saved and b">home<" not in saved


def test_not_running_goes_when_the_server_is_back(tab, server):
    tab.drop("river.json", river())
    server.stop()
    try:
        tab.button("Write melody").click()
        expect(tab.at("#error")).to_contain_text("not running")
    finally:
        server.start()
    expect(tab.at("#message")).to_be_hidden()


def test_messages_name_no_flags(tab):
    tab.drop("book.abc", b"X:1\nK:C\nCDEF|\n\nX:2\nK:C\nGABc|\n")
    expect(tab.at("#notice")).to_contain_text("2 tunes")
    tab.drop("moon.txt", "月光落在窗台上\n晚风轻轻过山岗".encode("gbk"))
    expect(tab.at("#notice")).to_contain_text("Guessed the encoding")
    assert not re.search("--|`", tab.at("#message").text_content())


def test_on_a_phone_the_lit_syllable_is_in_sight(tab):
    tab.page.set_viewport_size({"width": 360, "height": 640})
    song = river(*CHORUS * 4, "end:60:160")
    tab.drop("river.json", song)
    tab.engraved(song)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
    tab.at("[name=seed]").scroll_into_view_if_needed()
    tab.field("Position").fill("40")
    tab.button("Play").click()
    lit = tab.at("#score .now .syl")
    expect(lit).to_have_text("end")
    box = lit.bounding_box()
    assert 0 < box["y"] < tab.at("footer").bounding_box()["y"] - box["height"]
