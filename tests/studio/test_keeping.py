"""Work is never lost."""

import re

from playwright.sync_api import expect
from studio.tab import LYRIC, river

from mmsong import Note, Track, formats


def test_songs_outlive_the_tab_and_the_server_and_are_named_and_deleted(tab, server):
    tab.at("#lyric").fill(LYRIC)
    take = tab.write("Write melody")
    tab.field("Name of the take").fill("Slow one")
    tab.button("Songs").click()
    tab.field("Name of the song").fill("Moon")
    tab.button("New song").click()
    expect(tab.at("#lyric")).to_be_visible()
    tab.drop("river.json", river())
    tab.page.close()
    server.stop()
    server.start()

    tab = tab.another()
    tab.has_takes("Lyrics", "river.json")
    tab.button("Songs").click()
    expect(tab.field("Name of the song").last).to_have_value("Moon")
    tab.at("#song-list .choose").last.click()
    tab.has_takes("Lyrics", "Slow one")
    assert tab.song() == take
    tab.button("Songs").click()
    tab.page.once("dialog", lambda question: question.accept())
    tab.at("#song-list .delete").first.click()
    expect(tab.field("Name of the song")).to_have_count(1)
    expect(tab.field("Name of the song")).to_have_value("Moon")


def test_two_tabs_cannot_overwrite_one_song(tab):
    tab.at("#lyric").fill(LYRIC)
    other = tab.another()
    expect(other.at("#lyric")).to_be_empty()
    other.button("Songs").click()
    other.at("#song-list .choose").click()
    expect(other.at("#songs-error")).to_contain_text("open in another tab")


def test_a_reload_keeps_the_settings_the_typing_and_more_takes_than_session_storage_holds(tab):
    song = river()
    song.accompaniment = [Track([Note(0, 480, 48)], name="a long name " * 50_000)]
    tab.at("#melody [name=key]").select_option("E minor")
    tab.at("#words [name=about]").fill("the sea")
    file = {"name": "big.json", "mimeType": "", "buffer": formats.render(song, "a.json")}
    for _ in range(5):  # Each holds 1.4 million characters, and session storage takes 5.2 million.
        tab.at("#file").set_input_files(file)
    tab.has_takes("Lyrics", *["big.json"] * 5)
    tab.line(1).fill("half a thou")
    tab.reload()
    tab.has_takes("Lyrics", *["big.json"] * 5)
    expect(tab.at("#melody [name=key]")).to_have_value("Em")
    expect(tab.at("#words [name=about]")).to_have_value("the sea")
    expect(tab.line(1)).to_have_value("half a thou")


def test_typing_stays_when_a_take_arrives(tab, gate):
    tab.drop("river.json", river())
    tab.button("Write melody").click()
    expect(tab.at("#progress")).to_have_attribute("value", "0.5")
    tab.line(1).fill("a silver stream")
    tab.line(2).fill("down to")
    gate.open.set()
    tab.has_takes("Lyrics", "river.json", "Take 1")
    tab.page.keyboard.type(" the sea\n")
    assert tab.song().text == "a silver stream\ndown to the sea"


def test_typed_words_are_not_overwritten(tab):
    song = river()
    song.accompaniment = [Track([Note(480 * beat, 480, 72) for beat in range(12)], "Flute")]
    tab.at("#lyric").fill(LYRIC)
    tab.drop("river.mid", song)
    tab.line(1).fill("a silver stream")
    tab.at("#language").select_option("de")
    for control in ("#encoding", "#track"):
        tab.at(control).select_option(index=1)
        expect(tab.line(1)).not_to_have_value("a silver stream")
        tab.at(".take").nth(1).click()
        expect(tab.line(1)).to_have_value("a silver stream")
    tab.button("Edit as text").click()
    expect(tab.at("#lyric")).to_have_value(re.compile("a silver stream"))
    tab.drop("other.txt", b"Waiting under the willow")
    expect(tab.at("#lyric")).to_have_value("Waiting under the willow\n")
    tab.has_takes("Lyrics", "river.mid", "river.mid", "river.mid", "Lyrics 2", "Lyrics 3")
    tab.show("Lyrics")
    expect(tab.at("#lyric")).to_have_value(LYRIC)


def test_ctrl_z_undoes_the_last_change_wherever_the_focus_is(tab):
    tab.drop("river.json", river())
    tab.line(1).fill("a silver stream")
    tab.line(1).press("Enter")
    edited = tab.song()
    tab.at("#words [name=about]").fill("the sea")
    tab.line(1).press("Control+z")
    expect(tab.at("#words [name=about]")).to_be_empty()
    tab.line(1).press("Control+z")
    tab.engraved(river())
    expect(tab.line(1)).to_have_value("the river runs")
    tab.line(1).press("Control+Shift+z")
    assert tab.song() == edited != river()
