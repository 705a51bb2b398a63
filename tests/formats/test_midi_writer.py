from dataclasses import replace

import mido
import pytest
from midi_files import build, messages, meta, notes, read, shape, texts, tune, words

import mmsong
from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.formats import kar, midi
from mmsong.song import Key, Line, Meter, Note, Song, Syllable, Tempo, Track
from mmsong.song.vocal import top_line

WRITERS = ["standard", "singer", "csl", "kar"]
NOT_WORDS = ("lyrics", "text", "sequencer_specific", "end_of_track")
BAND = [
    *meta("track_name", name="Piano"),
    (0, mido.Message("sysex", data=[0x7E, 0x7F, 9, 1])),
    (0, mido.Message("control_change", channel=1, control=7, value=70)),
    (100, mido.Message("pitchwheel", channel=1, pitch=900)),
    *notes([(0, 1900, 36), (0, 1900, 43), (1920, 1900, 41)], channel=1),
]
OLD = ["The ", "riv", "er ", None, "keeps\r", "the ", "moon\r"]


def write(song, dialect):
    return kar.write(song) if dialect == "kar" else midi.write(song, dialect)


def song_of(*lines):
    """A line is "text text-": a hyphen after letters carries the word on, and `^` adds a note."""
    song, tick = Song(), 0
    for line in lines:
        song.lines.append(Line(section_start=line.startswith("\n") or not song.lines))
        for token in line.split():
            text = token.rstrip("^")
            joined = text[:-1].isalpha() and text.endswith("-")
            count = 1 + len(token) - len(text)
            own = [Note(tick + 480 * index, 480, 60 + index) for index in range(count)]
            song.lines[-1].syllables.append(Syllable(text[: -1 if joined else None], not joined, own))
            tick += 480 * count
    return song


def without_record(data):
    """The file as a sequencer that drops unknown events would save it."""
    tracks = messages(data, "latin-1")
    return build(*([item for item in track if item[1].type != "sequencer_specific"] for track in tracks))


def music(data):
    tracks = ([item for item in track if item[1].type not in NOT_WORDS] for track in messages(data))
    return [
        track for track in tracks if any(not message.is_meta or message.type != "track_name" for _, message in track)
    ]


def reword(song):
    for number, syllable in enumerate(song.syllables):
        syllable.text, syllable.word_end = f"né{number}", True
    return song


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("standard", "The |riv|er ||\r|keeps |\r|\n|the |moon ||\r"),
        ("singer", "The|river|+|-|keeps|the|moon|-"),
        ("csl", "The|riv|er|*.|keeps.|the|moon|*."),
        ("kar", "@KMIDI KARAOKE FILE|@V0100|\\The| riv|er|/keeps|\\the| moon"),
    ],
)
def test_each_dialects_spelling(dialect, expected):
    data = write(song_of("The riv- er^", "keeps", "\nthe moon^"), dialect)
    assert texts(data, "text" if dialect == "kar" else "lyrics") == expected.split("|")
    assert not texts(data, "lyrics" if dialect == "kar" else "text")


def test_singers_find_each_lyric_in_the_notes_track_at_its_tick():
    track = messages(midi.write(song_of("The riv- er^"), "singer"))[1]
    assert (
        [t for t, m in track if m.type == "lyrics"]
        == [t for t, m in track if m.type == "note_on"]
        == [0, 480, 960, 1440]
    )


@pytest.mark.parametrize("dialect", WRITERS)
def test_marks_stay_text_even_without_our_record(dialect):
    song = song_of('go^ - + * / @x <b>&" a. \\ on', "/ @x _ ~ -")
    song.syllables[-2].text = ": #"
    for data in write(song, dialect), without_record(write(song, dialect)):
        assert [(s.text, s.notes) for s in read(data).syllables] == [(s.text, s.notes) for s in song.syllables]


def test_an_edit_by_another_program_overrules_our_record():
    data = midi.write(song_of("The riv- er^", "keeps"))
    assert shape(read(data.replace(b"keeps", b"holds").replace(b"riv", b"ri "))) == "The ri er_ / holds"


def test_the_record_holds_no_words():
    assert midi.write(song_of("secret moon")).count(b"secret") == 1


@pytest.mark.parametrize("dialect", WRITERS)
def test_wordless_lines_and_unaligned_songs_survive(dialect):
    song = song_of("a b", "c^ d", "e f")
    for syllable in song.syllables[2:5]:
        syllable.text = ""
    assert read(write(song, dialect)).lines == song.lines
    paired = Song([Line([Syllable("riv", False), Syllable("er")])], accompaniment=[Track([Note(0, 9, 40)], drums=True)])
    paired.accompaniment.append(Track(song.notes, "Flute", 73, vocal=True))
    again = read(write(paired, dialect))
    assert (again.lines, again.accompaniment) == (paired.lines, paired.accompaniment)


def test_twenty_instruments_keep_their_programs():
    song = song_of("a")
    song.accompaniment = [Track([Note(0, 480, 40 + program)], str(program), program) for program in range(20)]
    assert read(midi.write(song)).accompaniment == song.accompaniment


@pytest.mark.parametrize("dialect", WRITERS)
@pytest.mark.parametrize("kind", [0, 1])
def test_new_words_go_into_an_otherwise_untouched_copy(tmp_path, dialect, kind):
    karaoke = words(["\\The", " riv", "er", None, " keeps", "/the", " moon"], kind="text")
    tracks = [meta("key_signature", key="C") + karaoke, words(OLD) + notes([(t, 500, p) for t, _, p in tune(7)]), BAND]
    source = build(*tracks) if kind else build([item for track in tracks for item in track], type=0)
    (tmp_path / "in.mid").write_bytes(source)
    song = reword(mmsong.read(tmp_path / "in.mid"))
    song.lines = [Line(song.syllables[:2]), Line(song.syllables[2:])]
    data = write(song, dialect)
    assert music(data) == music(source)
    assert b"keeps" not in data
    assert (read(data).lines, read(data).accompaniment) == (song.lines, song.accompaniment)


def test_other_changes_are_not_lost():
    source = build(meta("set_tempo", tempo=500000), words(OLD) + notes(tune(7)), BAND)
    song = replace(read(source), tempos=[Tempo(70)], keys=[Key(0)], meters=[Meter(3, 4)], title="New")
    data = midi.write(song)
    again = read(data)
    assert (again.tempos, again.keys, again.meters, again.title) == (song.tempos, song.keys, song.meters, "New")
    assert music(data)[1:] == music(source)[1:]
    song.syllables[0].notes = [Note(0, 100, 72)]
    song.accompaniment[0].notes.pop()
    again = read(midi.write(song))
    assert (again.lines, again.accompaniment, again.tempos) == (song.lines, song.accompaniment, song.tempos)


def test_words_for_an_unaligned_tune_go_into_the_copy_too():
    source = build(words("The river keeps the moon"), notes(tune(7)), BAND)
    song = read(source)
    vocal = song.accompaniment.pop(0)
    song.lines = [Line([Syllable("la", True, [note]) for note in top_line(vocal.notes, 480)])]
    data = midi.write(song)
    assert (music(data), read(data).lines) == (music(source), song.lines)


def test_a_copy_keeps_the_notice_and_the_other_voices_words():
    soprano = words(["(c) 1999 Nobody\r", *OLD]) + notes(tune(7, 480))
    data = midi.write(reword(read(build([], soprano, words("Ah |oh ") + notes(tune(2), 2)))))
    assert texts(data, "copyright") == ["(c) 1999 Nobody"]
    assert texts(data)[-2:] == ["Ah ", "oh "]


def test_a_copy_of_a_gbk_file_is_all_utf_8():
    old = words(["@T月亮", *"/春风吹过我们的故乡"], [0, 0, *range(0, 4320, 480)], "text", "gbk")
    data = kar.write(reword(read(build(old, notes(tune(9))), encoding="gbk")))
    assert "@T月亮" in texts(data, "text")
    assert read(data).title == "月亮"


def test_unaligned_words_keep_their_timing():
    data = kar.write(read(build(words("a |b |c\r", [9000, 9100, 9700]), notes(tune(7)), BAND)))
    assert [tick for tick, message in messages(data)[-1] if message.type == "text"] == [9000, 9100, 9700]


def test_what_midi_cannot_hold_is_refused():
    with pytest.raises(MmsongError, match="standard, singer, csl"):
        formats.render(song_of("a"), "a.mid", dialect="utau")
    with pytest.raises(MmsongError, match="tempo of 2"):
        midi.write(replace(song_of("a"), tempos=[Tempo(2)]))
