"""Notes, chords, sound, drafts, whole songs and long jobs, in the browser."""

import threading
from pathlib import Path
from types import SimpleNamespace

import soundfile
from metrics.made import hummed
from playwright.sync_api import expect
from studio.tab import LYRIC, river

from mmsong import downloads, formats
from mmsong.audio import rendering


def test_notes_chords_and_the_key_are_changed_by_hand(tab):
    tab.drop("river.json", river())
    tab.engraved(river())
    tab.at("#chords").fill("C G")
    tab.at("#chords").press("Enter")
    expect(tab.at("#score .harm")).to_have_text(["C", "G", "C"])

    head = tab.at('[data-note="1"] .notehead').bounding_box()
    x, y = head["x"] + head["width"] / 2, head["y"] + head["height"] / 2
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    tab.page.mouse.move(x, y - 2 * head["height"])
    tab.page.mouse.up()
    expect(tab.at("#note-name")).to_have_text("A4")
    for key in ("ArrowRight", "ArrowUp", "Shift+ArrowUp", "Shift+ArrowRight"):
        tab.page.keyboard.press(key)
    tab.button("Longer").click()
    tab.idle()
    expect(tab.at("#chords")).to_have_value("C")
    tab.at("#chords").fill("Am D7")
    tab.button("Done").click()
    tab.button("Transpose up").click()
    tab.button("Transpose up").click()
    song = tab.song()
    assert [(note.pitch, note.duration) for note in song.notes[:4]] == [(62, 480), (71, 480), (68, 720), (67, 240)]
    assert song.key.name == "D" and [chord.symbol for chord in song.chords] == ["Bm", "E7", "A", "D"]


def test_the_backing_goes_into_the_downloads(tab, tmp_path):
    tab.drop("river.json", river())
    tab.at("[name=voice]").select_option("Tone")
    tab.at("[name=backing]").select_option("Guitar")
    tab.download("[data-extension=kar]").save_as(tmp_path / "a.kar")
    assert [track.name for track in formats.read(tmp_path / "a.kar").accompaniment] == ["Guitar"]
    assert soundfile.info(tab.download("[data-extension=mp3]").path()).channels == 2
    assert Path(tab.download("[data-extension=ass]").path()).read_text("utf-8-sig").startswith("[Script Info]")


def test_a_draft_is_fitted_to_a_tune_or_continues_it(tab):
    tune = hummed([60, 62, 64, 65, 67, 64])
    tab.drop("tune.mid", tune)
    tab.show("Lyrics")
    tab.at("#lyric").fill("The river keeps the moon")
    fitted = tab.write("Fit the words")
    assert fitted.notes == tune.notes and fitted.text == "The river keeps the moon"
    tab.show("Lyrics")
    tab.at("#lyric").fill(LYRIC)
    tab.at("#tune").select_option("tune.mid")
    longer = tab.write("Continue the tune")
    assert longer.notes[:6] == tune.notes and longer.text == LYRIC


def test_a_song_is_written_from_a_topic_over_chords(tab, monkeypatch):
    monkeypatch.setattr("mmsong.songwriter._SYLLABLES", {name: [(4,)] for name in ("verse", "chorus", "bridge")})
    tab.button("Write song").click()
    expect(tab.at("#error")).to_contain_text("Give a Topic")
    tab.page.keyboard.type("the sea")
    tab.at("[name=chords]").fill("G D")
    song = tab.write("Write song")
    assert [line.section for line in song.lines] == ["verse", "chorus", "verse", "chorus", "bridge", "chorus"]
    assert song.has_words and song.has_melody and {chord.symbol for chord in song.chords} == {"G", "D"}


def test_lines_appear_as_they_are_written_and_the_job_can_be_stopped(tab, gate, writers):
    tab.at("#lyric").fill(f"{LYRIC}\nI meant to leave at noon\nAnd found a way to stay")
    tab.button("Write melody").click()
    expect(tab.at("#written span")).to_have_text(["The river keeps the moon"])
    expect(tab.at("#written path")).to_have_count(6)
    tab.button("Stop").click()
    tab.idle()
    tab.at("#lyric").fill("Moon")
    expect(tab.at("#lines > li")).to_have_count(1)  # By now the server has seen the tab leave.
    gate.open.set()
    writers.thread.submit(int).result()
    assert gate.lines == 1
    tab.has_takes("Lyrics")


def test_a_first_download_says_its_size_before_it_starts_and_shows_its_progress(tab, monkeypatch):
    turn = threading.Semaphore(0)

    def download(tqdm_class, dry_run=False):
        if dry_run:
            return SimpleNamespace(file_size=64_000_000, will_download=True)
        with tqdm_class(total=64_000_000, unit="B") as bar:
            for _ in range(2):
                turn.acquire(timeout=60)
                bar.update(32_000_000)
        return ""

    monkeypatch.setattr(rendering, "_speaker", lambda song, asked: downloads.watched("the voice", download) or None)
    tab.drop("river.json", river())
    tab.button("Play").click()
    expect(tab.at("#fetching")).to_contain_text("the voice: 64 MB")
    for done in ("0", "0.5"):
        expect(tab.at("#fetching progress")).to_have_attribute("value", done)
        turn.release()
    expect(tab.button("Pause")).to_be_visible()
    expect(tab.at("#fetching")).to_be_hidden()
