"""A verse or a pass of a repeat gets a tune of its own, in small notes, and the other times stay as they were."""

import base64
import io
import random
from dataclasses import replace
from itertools import pairwise

import mido
import pytest
import verovio
from lxml import etree
from schema import valid
from scores import score, sung

import mmsong
from mmsong import formats
from mmsong.bench.edits import new_tune, new_words
from mmsong.formats.edits import same_setting
from mmsong.song import Note

ROWS = "C4=cold/warm/soft D4=wind/rain/snow | E4=blows/falls/lies F4=on/down/deep | G4(=by/on/in A4) | G4*2=me/you/us"
REFRAIN = "G4=sing A4=it | G4=loud E4=and | D4=sing E4=it | C4*2=clear"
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
def test_a_verse_is_taken_out_with_its_own_tune(opened, caplog, verse):
    song = opened(formats.render(new_tune(three_times(opened, "verses"), 1), "a.xml"), verse=verse)
    data = formats.render(song, "a.xml")
    assert same_setting(song, opened(data)) and not valid(data).xpath("//cue | //words")
    assert "new file" not in caplog.text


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


def saved_by_musescore(data):
    """Drop what MuseScore 3.2 does not keep of small notes."""
    root = etree.fromstring(data)
    for label in root.xpath("//direction[voice]"):
        label.remove(label.find("voice"))
        label.getparent().find("note").addprevious(label)
    for note in root.xpath("//note[@time-only]"):
        note.attrib.clear()
        if note.find("rest") is None:
            note.set("dynamics", "1.11")
        else:
            note.remove(note.find("cue"))
    return etree.tostring(root)


@pytest.mark.parametrize("lines", [(0,), (1, 2)])
def test_small_notes_are_still_read_and_edited_after_a_notation_program_has_saved_them(opened, lines):
    song = three_times(opened, "verses")
    for line in lines:
        song = new_tune(song, line)
    song.lines[2].syllables[1].notes[0] = replace(song.lines[2].syllables[1].notes[0], duration=120, pitch=72)
    saved = opened(saved_by_musescore(formats.render(song, "a.xml")))
    assert same_setting(song, saved) and saved.accompaniment == song.accompaniment
    restored = formats.render(replace(three_times(opened, "verses"), source=saved.source), "a.xml")
    assert not valid(restored).xpath("//words | //cue")


def test_an_engravers_own_words_about_small_notes_change_nothing(opened):
    data = score('"small^notes^2nd^time C4=cold D4=wind <2 vr*2 | E4=blows F4=on }')
    edited = valid(formats.render(new_words(opened(data), 0), "a.xml"))
    assert edited.xpath("//words/text()") == ["small notes 2nd time"] and not edited.xpath("//cue")


def tunes(song):
    return [[(x.onset % 3840, x.duration, x.pitch) for x in song.notes if x.onset // 3840 == n] for n in range(3)]


@pytest.mark.parametrize(("verse", "changed"), [(1, [0, 2]), (2, [1]), (3, [0, 2])])
def test_a_picked_verse_changes_with_those_that_have_its_tune(opened, verse, changed):
    song = three_times(opened, "verses")
    song.lines[1].syllables[0].notes = [replace(song.lines[1].notes[0], pitch=72)]
    picked = new_tune(opened(formats.render(song, "a.xml"), verse=verse), 0)
    again = opened(formats.render(picked, "a.xml"))
    assert sung(again).replace("_", "") == sung(song).replace("_", "")
    assert tunes(again) == [tunes(picked)[0] if n in changed else tunes(song)[n] for n in range(3)]


def test_a_verse_with_more_syllables_than_the_new_tune_has_notes_loses_none(opened, caplog):
    song = opened(score("C4=cold/by D4=wind/us | E4=blows/wa- F4=on/ter | G4=a/is A4=/be- | G4*2=gain/low"), verse=1)
    song.lines[-1].syllables[-2].notes = [Note(1920, 960, 67)]
    text = opened(formats.render(song, "a.xml"), verse=2).text
    assert text.split()[-2:] == ["is", "below"] and "share a note: low" in caplog.text


def test_a_longer_refrain_for_a_picked_verse_leaves_the_others_theirs(opened):
    data = score(f"{ROWS} }}3 | {REFRAIN}")
    edited = formats.render(new_words(opened(data, verse=2, breaks=[7]), 1, 1), "a.xml")
    assert opened(edited, verse=1).text.split() == opened(data, verse=1).text.split()


@pytest.mark.parametrize("form", ["{} }}3 | {}", "{} | {} }}3"])
@pytest.mark.parametrize(("verse", "seed"), [(verse, seed) for verse in (1, 2) for seed in range(3)])
def test_every_verse_keeps_its_words_when_a_picked_one_gets_new_rhythms(opened, caplog, form, verse, seed):
    data = score(form.format(ROWS, REFRAIN))
    song, rng = opened(data, verse=verse), random.Random(seed)
    for start in (0, 3840):
        syllables = [x for x in song.syllables if start <= x.notes[0].onset < start + 3840]
        ticks = sorted(rng.sample(range(start, start + 3840, 240), len(syllables) + 1))
        for syllable, (onset, end) in zip(syllables, pairwise(ticks), strict=True):
            syllable.notes = [Note(onset, end - onset, rng.randrange(60, 72))]
    edited = formats.render(song, "a.xml")
    assert [x.text for x in opened(edited).syllables] == [x.text for x in opened(data).syllables]
    assert same_setting(song, opened(edited, verse=verse)) and not caplog.text
