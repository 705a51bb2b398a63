"""An edit goes into a copy of the source file, and changes only what was asked for."""

import io
from dataclasses import replace

import mido
import numpy as np
import pytest
import soundfile
import yaml
from lxml import etree
from midi_files import build, messages, meta, notes, texts, tune, words
from schema import valid
from scores import score, sung

import mmsong
from mmsong import formats
from mmsong.audio import Sound
from mmsong.bench.edits import EDITS, measure, new_tune, new_words
from mmsong.bench.runner import run
from mmsong.formats.bridges import from_muspy, to_muspy
from mmsong.formats.sound import encode
from mmsong.song import Chord, Line, Note, Syllable, Tempo, Track
from mmsong.song.transforms import transpose

BAND = [
    *meta("track_name", name="Bass"),
    *meta("copyright", text="(c) 2020 Nobody"),
    *meta("copyright", text="Words by Old Poet"),
    (0, mido.Message("sysex", data=[0x7E, 0x7F, 9, 1])),
    (100, mido.Message("pitchwheel", channel=1, pitch=900)),
    (1920, mido.Message("program_change", channel=1, program=42)),
    *notes([(0, 1900, 36), (1920, 1900, 41)], channel=1),
    *notes([(0, 100, 38)], channel=9),
]
SPELLINGS = {
    "standard": words("The |riv|er |runs\r|by |the |old |mill\r|to |the |grey |sea\r"),
    "early karaoke": words(
        "/The| riv|er| runs|/by| the| old| mill|/to| the| grey| sea", [0, *range(450, 5300, 480)], "text"
    ),
    "hyphens": words("The|riv-|er|runs\r|by|the|old|mill\r|to|the|grey|sea\r"),
}
VOICE = (
    '#0 @C "dolce C4=The D4=riv- | E4=er F4=runs. | @G G4=By A4=the | G4=old F4=mill. | E4=To D4=the | D4=grey C4=sea.'
)
PIANO = "#0 C3*2 +G3*2 | C3*2 | G2*2 | G2*2 | G2*2 | C3*2"
VERSES = "C4=cold/warm D4=wind/rain | E4=blows/falls E4=on/down | F4=oh G4=my | A4*2=love }"


@pytest.fixture
def opened(tmp_path):
    def read(data, name, **options):
        (tmp_path / name).write_bytes(data)
        return mmsong.read(tmp_path / name, **options)

    return read


def midi_file(lyrics):
    return build(meta("key_signature", key="C"), lyrics + notes(tune(12)), BAND)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_line_of_a_midi_file_changes(opened, spelling, edit):
    found = measure(opened(midi_file(SPELLINGS[spelling]), "in.mid"), ".mid", edit)
    assert (found["unchanged"].total, found["read"].total) == (1, 1)


def test_a_new_line_is_spelt_and_encoded_like_the_others(opened):
    song = opened(
        midi_file(words("/春|风|吹|过|/我|们|的|家|/月|亮|很|圆", kind="text", encoding="gbk")),
        "in.kar",
        encoding="gbk",
    )
    for syllable, text in zip(song.lines[1].syllables, "山间小路", strict=True):
        syllable.text = text
    written = [x.text for track in messages(formats.render(song, "a.kar"), "gbk") for _, x in track if x.type == "text"]
    assert "".join(written) == "/春风吹过/山间小路/月亮很圆"


def test_a_copy_of_the_words_changes_with_them(opened):
    source = build(SPELLINGS["early karaoke"], SPELLINGS["standard"] + notes(tune(12)))
    data = formats.render(new_words(opened(source, "in.mid"), 1), "a.mid")
    assert "".join(texts(data)) == "The river runs\ryou and the night\rto the grey sea\r"
    assert "".join(texts(data, "text")) == "/The river runs/you and the night/to the grey sea"


def test_midi_takes_a_transposition_title_chords_and_backing(opened):
    song = transpose(opened(midi_file(SPELLINGS["hyphens"]), "in.mid"), 2)
    song.title, song.chords = "Mill", [Chord("D"), Chord("A7/C#", 3840)]
    song.accompaniment.append(Track([Note(0, 960, 50)], "Piano"))
    del song.metadata["lyricist"]
    data = formats.render(song, "a.mid")
    again = opened(data, "out.mid")
    for name in ("lines", "title", "chords", "accompaniment", "keys", "metadata"):
        assert getattr(again, name) == getattr(song, name)
    assert (texts(data)[1], texts(data, "copyright")) == ("riv-", ["(c) 2020 Nobody"])
    assert {"sysex", "pitchwheel", "program_change"} <= {message.type for _, message in messages(data)[2]}
    assert [track.notes[0].pitch for track in again.accompaniment] == [38, 38, 50]


def test_a_new_file_says_what_it_lacks(opened, caplog):
    song = replace(opened(midi_file(SPELLINGS["standard"]), "in.mid"), ticks_per_quarter=240)
    formats.render(song, "a.mid")
    assert "ticks per quarter note have changed. It lacks the source's pitch bends and SysEx" in caplog.text
    song = opened(score(VOICE), "in.xml")
    formats.render(replace(song, meters=[mmsong.Meter(3, 4)]), "a.xml")
    assert "the metre has changed. It lacks the source's directions." in caplog.text


@pytest.mark.parametrize("edit", EDITS)
def test_one_line_of_a_score_changes(opened, edit):
    song = opened(score(VOICE, PIANO), "in.xml", breaks=[4, 8])
    found = measure(song, ".xml", edit)
    assert (len(song.lines), found["unchanged"].total, found["read"].total) == (3, 1, 1)
    valid(formats.render(EDITS[edit](song, 1), "a.xml"))


def row(root, number):
    return " ".join(root.xpath(f"//lyric[@number={number}]/text/text()"))


def test_a_new_note_is_spelt_so_that_a_later_one_needs_no_accidental(opened):
    song = opened(score("C4=one C4=two C4=three C4=four"), "in.xml")
    song.syllables[0].notes[0] = replace(song.notes[0], pitch=61)
    notes = etree.fromstring(formats.render(song, "out.musicxml")).findall(".//note")
    assert [(x.findtext("pitch/step"), x.findtext("accidental")) for x in notes] == [("D", "flat"), *[("C", None)] * 3]


def test_another_verse_stays(opened):
    song = opened(score(VERSES), "in.xml", verse=2)
    song.syllables[0].text = "soft"
    root = valid(formats.render(song, "a.xml"))
    assert (row(root, 1), row(root, 2)) == ("cold wind blows on oh my love", "soft rain falls down")


def test_a_verse_that_is_picked_and_not_edited_is_taken_out(opened):
    assert sung(opened(formats.render(opened(score(VERSES), "in.xml", verse=2), "a.xml"), "out.xml")).startswith("warm")


def test_an_extra_syllable_in_one_verse_keeps_the_repeat(opened, caplog):
    song = opened(score(VERSES), "in.xml")
    song.syllables[0].notes = [Note(0, 240, 60)]
    song.lines[0].syllables.insert(1, Syllable("north", True, [Note(240, 240, 60)]))
    data = formats.render(song, "a.xml")
    assert (len(valid(data).findall(".//repeat")), opened(data, "out.xml").lines, caplog.text) == (1, song.lines, "")


def test_a_backing_that_differs_between_verses_is_written_out_with_the_rest_of_the_score(opened, caplog):
    song = opened(score(f'"dolce {VERSES}', "C3*2 | r*2 | F3*2 | C3*2 }"), "in.xml")
    song.syllables[0].notes = [Note(0, 480, 72)]
    song = opened(formats.render(song, "a.xml"), "small.xml")
    song.accompaniment.append(Track([Note(0, 960, 50)], "Cello", 42))
    data = formats.render(song, "a.xml")
    again = opened(data, "out.xml")
    assert (again.syllables, again.accompaniment) == (song.syllables, song.accompaniment)
    assert (valid(data).xpath("//words/text()"), "written out in full" in caplog.text) == (["dolce"] * 2, True)


def test_a_note_that_rings_on_ends_with_its_line(opened):
    melody = [(onset, 2000 if place == 7 else length, pitch) for place, (onset, length, pitch) in enumerate(tune(12))]
    melody[7] = (*melody[7][:2], 50)
    found = measure(opened(build(SPELLINGS["standard"] + notes(melody)), "in.mid"), ".mid", "a new tune")
    assert (found["unchanged"].total, found["read"].total) == (1, 1)


@pytest.mark.parametrize("edit", [new_words, new_tune])
def test_a_translation_stays(opened, edit):
    english, german = (
        "The moon is still tonight. And you are not with me.",
        "Der Mond ist heute still. Und du bist nicht bei mir.",
    )
    pairs = [f"C4={a}/{b}" for a, b in zip(english.split(), german.split(), strict=True)] + ["r"]
    song = opened(score(" | ".join(" ".join(pairs[i : i + 2]) for i in range(0, 12, 2))), "in.xml", breaks=[5])
    song = edit(song, 1)
    data = formats.render(song, "a.xml")
    assert (row(valid(data), 2), opened(data, "out.xml").lines) == (german, song.lines)


def test_a_score_takes_a_transposition_chords_tempo_and_backing(opened):
    song = transpose(opened(score(VOICE + " }", PIANO + " }"), "in.xml"), 3)
    song.chords = [Chord(symbol, tick + turn) for turn in (0, 5760) for symbol, tick in (("Eb", 0), ("Fm7", 1200))]
    song.accompaniment.append(Track([Note(tick, 2000 - 80, 51) for tick in (0, 5760)], "Cello", 42))
    song.tempos = [Tempo(72)]
    data = formats.render(song, "a.xml")
    again, root = opened(data, "out.xml"), valid(data)
    for name in ("lines", "chords", "accompaniment", "keys", "tempos"):
        assert getattr(again, name) == getattr(song, name)
    assert (len(root.findall(".//repeat")), root.findtext(".//words"), root.findtext(".//step")) == (3, "dolce", "E")


def test_a_tune_may_start_earlier_and_go_on_longer(opened):
    song = opened(score("3/4 C4=The | D4*2=riv- E4=er | F4*2=runs", "3/4 r | C3*3 | C3*2"), "in.xml")
    song.syllables[0].notes = [Note(720, 720, 60)]
    song.lines.append(Line([Syllable("on", True, [Note(3840, 1920, 67)])]))
    data = formats.render(song, "a.xml")
    again = opened(data, "out.xml")
    assert (again.syllables, again.accompaniment, len(valid(data).findall("part/measure"))) == (
        song.syllables,
        song.accompaniment,
        8,
    )


def test_the_old_lyricist_and_title_go_from_the_page(opened):
    page = "".join(
        f"<credit><credit-words>{x}</credit-words></credit>"
        for x in ("Mill", "Words by Old Poet", "Music by A. Nother")
    )
    creator = '<creator type="lyricist">Old Poet</creator>'
    head = f"<movement-title>Mill</movement-title><identification>{creator}</identification>{page}"
    song = opened(score(VOICE).replace(b"<part-list>", f"{head}<part-list>".encode()), "in.xml")
    del song.metadata["lyricist"]
    data = formats.render(replace(song, title="Sea"), "a.xml")
    assert (valid(data).xpath("//credit-words/text()"), b"Old Poet" in data) == (["Sea", "Music by A. Nother"], False)


@pytest.mark.parametrize("name", ["a.mid", "a.kar", "a.musicxml", "a.ustx", "a.txt", "a.cho"])
def test_credits_reach_a_new_file(opened, name):
    song = replace(opened(score(VOICE), "in.xml"), source=None)
    song.metadata = {"lyricist": "New Poet", "composer": "A. Nother", "copyright": "© 2026 Nobody"}
    data = formats.render(song, name)
    assert "© 2026 Nobody" in data.decode(errors="replace")
    assert {"lyricist": "New Poet", "composer": "A. Nother"}.items() <= opened(data, name).metadata.items()


def test_credits_reach_subtitles_sound_and_muspy(opened):
    song = replace(opened(score(VOICE), "in.xml"), source=None, title="Mühle")
    song.metadata = {"lyricist": "New\nPoet 詩", "artist": "Band", "copyright": "© 2026 Nobody"}
    subtitles = formats.render(song, "a.ass")
    assert "Words: New Poet 詩\n" in subtitles.decode() and opened(subtitles, "a.ass").text == song.text
    assert from_muspy(to_muspy(song)).metadata == song.metadata | {"lyricist": "New Poet 詩"}
    for extension in (".wav", ".flac", ".ogg", ".mp3"):
        data = encode(Sound(np.zeros(4000, np.int16), 22050), extension, song)
        file = soundfile.SoundFile(io.BytesIO(data))
        assert (file.title, file.artist) == ("Mühle", "Band") and "New Poet 詩".encode() in data, extension


@pytest.mark.parametrize("verse", [1, 2])
@pytest.mark.parametrize("space", ["", " "])
@pytest.mark.parametrize("more", [0, 1, -1])
def test_the_other_stacked_verses_of_a_midi_file_stay(opened, caplog, verse, space, more):
    verses = "cold wind blows on down by the mill", "warm rain falls so soft on my face"
    rows = [words([word + space for word in text.split()]) for text in verses]
    refrain = words([word + space for word in ("oh", "my", "dear", "love")], range(3840, 5760, 480))
    data = midi_file(rows[0] + rows[1] + refrain)
    song = opened(data, "in.mid", verse=verse)
    for index in range(len(song.lines)):
        song = new_words(song, index, more)
    song.syllables[0].text = "Né"
    edited = formats.render(song, "out.mid")
    assert opened(edited, "out.mid", verse=verse).text.split() == song.text.split()
    assert opened(edited, "out.mid", verse=3 - verse).text.split() == f"{verses[2 - verse]} oh my dear love".split()
    assert opened(edited, "out.mid").metadata["lyricist"] == "Old Poet" and "WARNING" not in caplog.text


@pytest.mark.parametrize("verse", [1, 2])
def test_the_other_stacked_verses_of_a_midi_file_follow_a_new_tune(opened, verse):
    verses = "cold wind blows on down by the mill", "warm rain falls so soft on my face"
    data = midi_file([event for text in verses for event in words([f"{word} " for word in text.split()])])
    song = opened(data, "in.mid", verse=verse)
    for index, syllable in enumerate(song.syllables[:4]):
        syllable.notes = [replace(syllable.notes[0], onset=120 * index, duration=120)]
    other = opened(formats.render(song, "out.mid"), "out.mid", verse=3 - verse)
    assert [x.text for x in other.syllables[:8]] == verses[2 - verse].split()
    assert [x.notes for x in other.syllables] == [x.notes for x in song.syllables]


def test_a_project_keeps_its_tuning_outside_a_new_line(opened):
    project = yaml.safe_load(
        formats.render(replace(opened(score(VOICE), "in.xml", breaks=[4, 8]), source=None), "a.ustx")
    )
    project["tracks"][0]["singer"] = "someone"
    for note in project["voice_parts"][0]["notes"]:
        note["vibrato"]["length"] = 50
    song = transpose(opened(yaml.dump(project).encode(), "in.ustx"), 2)
    data = formats.render(song, "a.ustx")
    song = new_tune(new_words(opened(data, "moved.ustx"), 1, 1), 1)
    data = formats.render(song, "a.ustx")
    old, new = (x["voice_parts"][0]["notes"] for x in (project, yaml.safe_load(data)))
    assert new[:4] + new[-4:] == [note | {"tone": note["tone"] + 2} for note in old[:4] + old[-4:]]
    assert (opened(data, "out.ustx").lines, b"someone" in data) == (song.lines, True)


def test_the_benchmark_puts_a_new_file_beside_the_copy(tmp_path):
    (tmp_path / "a.mid").write_bytes(midi_file(SPELLINGS["standard"]))
    (tmp_path / "b.musicxml").write_bytes(score(VOICE, PIANO))
    result = run("edits", [f"data={tmp_path}", f"out={tmp_path / 'out'}"])
    assert [[x.cells["unchanged"].value for x in table.rows] for table in result.tables] == [[1, 0] * 3] * 2


def test_a_project_keeps_its_copyright_notice_until_it_is_changed(opened):
    song = replace(opened(score(VERSES), "in.xml"), metadata={"copyright": "© 2020 A", "lyricist": "B"})
    project = opened(formats.render(song, "a.ustx"), "in.ustx")
    assert project.metadata == song.metadata
    project.metadata["copyright"] = "© 2021 C"
    assert opened(formats.render(project, "a.ustx"), "out.ustx").metadata == project.metadata
