"""The main paths through the studio, in Chromium."""

from pathlib import Path

from metrics.made import hummed, sung
from playwright.sync_api import expect

from mmsong import formats

LINES = ["The river keeps the moon", "And gives it back by day", "I meant to leave at noon"]


def test_words_get_a_melody_that_is_reworked_and_handed_back(tab):
    tab.at("#lyric").fill("\n".join(LINES))
    tab.field("Line 1 height").select_option("Very low")
    tab.field("Line 2 height").select_option("Very high")
    for name, choice in {"key": "G major", "meter": "3/4", "low": "B3", "high": "E5"}.items():
        tab.at(f"#melody [name={name}]").select_option(choice)
    tab.at("[name=seed]").fill("1")
    first = tab.write("Write melody")
    assert (first.language, first.key.name, first.meters[0].name) == ("en", "G", "3/4")
    assert first.text.splitlines() == LINES and all(59 <= note.pitch <= 76 for note in first.notes)
    low, high = (sum(note.pitch for note in line.notes) / len(line.notes) for line in first.lines[:2])
    assert low + 3 < high
    tab.engraved(first)

    tab.keep(1, 3)
    second = tab.write("Write melody (1 line)")
    assert second.lines[::2] == first.lines[::2] and second.lines[1].notes != first.lines[1].notes
    tab.line(1).fill("A harbour holds my name")
    last = tab.write("Write words (1 line)")
    assert [line.text for line in last.lines[::2]] == ["A harbour holds my name", LINES[2]]
    assert last.notes == second.notes and last.lines[1].text != LINES[1]
    tab.engraved(last)


def test_a_dropped_tune_gets_words_whose_takes_are_compared(tab):
    tune = hummed([60, 62, 64, 65, 67, 67, 64, 64], [65, 64, 62, 64, 62, 59, 60, 60])
    tab.drop("tune.mid", tune)
    expect(tab.button("Write melody")).to_be_disabled()
    tab.at("[name=about]").fill("the sea")
    tab.at("#words [name=style]").select_option(index=1)
    tab.at("[name=takes]").select_option("2")
    tab.at("[name=seed]").fill("1")
    song = tab.write("Write words")
    assert song.notes == tune.notes and all(syllable.text for syllable in song.syllables)

    tab.at("#other").select_option("Take 2")
    theirs = tab.at(".other .text").first.text_content()
    tab.button("Use these words").first.click()
    assert theirs != song.lines[0].text
    assert [line.text for line in tab.song().lines] == [theirs, song.lines[1].text]


def test_the_score_marks_clashes_follows_the_singing_and_downloads(tab):
    tab.drop("a.kar", sung("the:60:2 riv-:62:2 er:64:4 runs:65:8", "home:60:32"))
    expect(tab.at("#score .clash .syl")).to_have_text(["the", "riv"])
    expect(tab.at(".clashes").first).to_contain_text("“river” is stressed on “riv”")
    tab.field("Position").fill("1.9")
    tab.at("#score").press("Space")
    expect(tab.at("#score .now .syl")).to_have_text("home")
    tab.button("Pause").dispatch_event("click")
    tab.field("Position").fill("0.6")
    expect(tab.at("#score .now .syl")).to_have_text("er")
    for extension in ("ustx", "svg", "wav"):
        saved = tab.download(f"[data-extension={extension}]")
        assert saved.suggested_filename == f"a.{extension}" and Path(saved.path()).stat().st_size


def test_markup_stays_text(tab):
    markup = "<img src=x onerror=alert(1)>"
    song = sung("<b>moon</b>:60:4 <script>:62:4")
    song.title = song.lines[0].section = markup
    tab.drop(f"{markup}.json", formats.render(song, "a.json"))
    tab.engraved(song)
    tab.drop(f"{markup}.mid", b"not MIDI")
    expect(tab.at("#error")).to_contain_text(f"{markup}.mid: ")
    tab.has_takes("Lyrics", f"{markup}.json")
    tab.button("Songs").click()
    expect(tab.field("Name of the song")).to_have_value(markup)
    assert tab.at("body :is(img, b, script)").count() == 1  # The logo.
