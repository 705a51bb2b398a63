"""A verse or a pass of a repeat gets a tune of its own, in small notes, and the other times stay as they were."""

import base64
import io
from dataclasses import replace

import mido
import pytest
import verovio
from schema import valid
from scores import score

import mmsong
from mmsong import formats
from mmsong.bench.edits import new_tune, new_words
from mmsong.formats.edits import same_setting
from mmsong.song import Note

ROWS = "C4=cold/warm/soft D4=wind/rain/snow | E4=blows/falls/lies F4=on/down/deep | G4(=by/on/in A4) | G4*2=me/you/us"
SCORES = {
    "verses": ROWS,
    "a repeat": ROWS + " }3",
    "the same words": "C4=cold D4=wind | E4=blows F4=on | G4(=by A4) | G4*2=me }3",
    "no words": "C4 D4 | E4 F4 | G4 A4 | G4*2 }3",
    "chords": ROWS.replace("snow", "snow +A3").replace("us", "us +C4*2"),
    "an alto": ROWS.replace(" |", " <2 vA3*2 |"),
}


@pytest.fixture
def opened(tmp_path):
    def read(data, **options):
        (tmp_path / "song.xml").write_bytes(data)
        return mmsong.read(tmp_path / "song.xml", language="en", **options)

    return read


def three_times(opened, name):
    count = len(opened(score(SCORES[name])).notes) // 3
    return opened(score(SCORES[name], "C3*2 | C3*2 | G2*2 | C3*2"), breaks=[count, 2 * count])


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("lines", [(0, 1), (1, 1)])
def test_each_time_may_get_a_tune_of_its_own(opened, name, lines):
    song = three_times(opened, name)
    for line in lines:
        edited = new_tune(song, line)
        root = valid(data := formats.render(edited, "a.xml"))
        song = opened(data)
        assert same_setting(edited, song) and song.accompaniment == edited.accompaniment
        assert len(root.findall("part/measure")) == 8 and root.find(".//cue") is not None


def test_the_label_names_the_times_and_goes_with_the_notes(opened):
    song = three_times(opened, "a repeat")
    data = formats.render(new_tune(song, 0), "a.xml")
    assert valid(data).xpath("//words/text()") == ["small notes 2nd, 3rd time"]
    for varied in (data, formats.render(new_tune(song, 1), "a.xml")):
        restored = formats.render(replace(song, source=opened(varied).source), "a.xml")
        assert same_setting(song, opened(restored)) and not valid(restored).xpath("//words | //cue | //backup")


def test_words_that_both_tunes_have_are_not_printed_over_each_other(opened):
    root = valid(formats.render(new_tune(three_times(opened, "the same words"), 1), "a.xml"))
    assert [" ".join(root.xpath(f"//lyric[@number={n}]/text/text()")) for n in (1, 2)] == [
        "cold wind blows on by me"
    ] * 2


def test_small_notes_take_new_words_and_keep_their_loudness(opened):
    song = three_times(opened, "verses")
    song.lines[1].syllables[0].notes = [Note(3840, 240, 67, 100), Note(4080, 240, 69, 100)]
    song = new_words(opened(formats.render(song, "a.xml")), 1, 1)
    data = formats.render(song, "a.xml")
    assert same_setting(song, opened(data)) and song.lines[1].notes[0].velocity == 100
    assert [[x.pitch for x in opened(data, verse=verse).notes[:2]] for verse in (1, 2)] == [[60, 62], [67, 69]]


@pytest.mark.parametrize("verse", [1, 2])
def test_a_verse_is_taken_out_with_its_own_tune(opened, verse):
    song = opened(formats.render(new_tune(three_times(opened, "verses"), 1), "a.xml"), verse=verse)
    data = formats.render(song, "a.xml")
    assert same_setting(song, opened(data)) and not valid(data).xpath("//cue | //words")


@pytest.mark.parametrize("line", [0, 1])
def test_another_program_plays_the_first_tune_alone(opened, line):
    song = new_tune(three_times(opened, "verses"), line)
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.loadData(formats.render(song, "a.xml").decode())
    played = mido.MidiFile(file=io.BytesIO(base64.b64decode(toolkit.renderToMIDI())))
    heard = [x.note for x in played if x.type == "note_on" and x.velocity > 1 and x.note > 55]
    assert heard == [x.pitch for x in song.lines[0].notes]


def test_a_note_for_some_times_is_sung_only_then(opened):
    data = score("C4 D4 }").replace(b"<note><pitch><step>D", b'<note time-only="2"><pitch><step>D')
    assert [x.pitch for x in opened(data).notes] == [60, 60, 62]
