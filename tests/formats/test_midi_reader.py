import random
import struct
import time
import tracemalloc

import mido
import pytest
from midi_files import build, meta, notes, read, shape, tune, words

from mmsong.errors import MmsongError
from mmsong.formats.midi import events
from mmsong.song import Key, Meter, Note, Song, Tempo

RIVER = "The riv-er_ keeps / the moon"
SPELT = "The |riv|er ||keeps\r|the |moon\r"
BASS = notes([(tick, 1900, 36) for tick in range(0, 3840, 1920)], channel=1)


def raw(*tracks, header=None):
    head = b"MThd" + struct.pack(">IHHH", 6, *(header or (1, len(tracks), 480)))
    return head + b"".join(b"MTrk" + struct.pack(">I", len(track)) + track for track in tracks)


@pytest.mark.parametrize(
    ("kind", "texts", "expected"),
    [
        ("lyrics", SPELT, RIVER),
        ("lyrics", ["The ", "riv", "er ", None, "keeps\r\n", "the ", "moon"], RIVER),
        ("lyrics", ["The ", "riv-", "er ", None, "keeps\n", "the ", "moon"], RIVER),
        ("lyrics", ["The", " riv", "er", None, " keeps", "/the", " moon"], RIVER),
        ("lyrics", ["{@LATIN}The ", "riv", "er \0junk", None, "keeps /", "the ", "moon"], RIVER),
        ("text", ["\\The", " riv", "er", None, " keeps", "/the", " moon"], RIVER),
        ("lyrics", "The|river|+|-|keeps|the|moon", "The riv-er_ keeps the moon"),
        ("lyrics", "The|river|-|+|keeps|the|moon", "The riv_-er keeps the moon"),
        ("lyrics", "The|riv-|er|_|keeps.|the|moon", "The riv-er_ keeps. the moon"),
        ("lyrics", ["The ", "river ", None, None, "keeps\r", "the ", "moon"], RIVER),
        ("lyrics", "春|风|*|来|*.|花|开.", "春 风_ 来_ / 花 开"),
        ("lyrics", ["春风", None, "来", "-", "花", "开", "了"], "春-风 来_ 花 开 了"),
        ("lyrics", '- |+ |* |/ |@x |<b>&" |: #\r', '- + * / @x <b>&" : #'),
    ],
)
def test_every_dialect_is_read_without_being_named(kind, texts, expected):
    song = read(build(words(texts, kind=kind), notes(tune(7)), BASS))
    assert shape(song) == expected
    assert [note.pitch for note in song.notes] == [pitch for *_, pitch in tune(7)]
    assert [len(track.notes) for track in song.accompaniment] == [2]


@pytest.mark.parametrize(
    "texts", ["a \r|b \r\n|c \r|d ", "a \n|b \n\n|c \n|d ", "a \r\n|b \r\n\r\n|c \r\n|d ", "\\a |/b |\\c |/d "]
)
def test_sections_are_told_from_lines(texts):
    assert read(build(words(texts) + notes(tune(4)), type=0)).text == "a\nb\n\nc\nd"


def test_markers_label_sections():
    marks = meta("marker", text="Verse 1") + meta("marker", 1000, text="CHORUS") + meta("marker", 5, text="take 3")
    song = read(build(marks, words("a \r|b \r|c \r|d \r") + notes(tune(4))))
    assert [line.section for line in song.lines] == ["verse", "verse", "chorus", "chorus"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "春风吹过我们的故乡月亮照在小河上"),
        ("gbk", "春风吹过我们的故乡月亮照在小河上"),
        ("big5", "春風吹過我們的故鄉月亮照在小河上功"),
        ("shift_jis", "はるのかぜがふいてさくらのはながさく表"),
    ],
)
def test_encodings_are_found_apart_from_track_names(encoding, text):
    name = meta("track_name", name="主旋律音轨".encode("gbk").decode("latin-1"))
    data = build(words(list(text), encoding=encoding), name + notes(tune(len(text))))
    assert read(data).text == read(data, encoding=encoding).text == text


def test_latin_1_and_a_wrong_encoding():
    text = "Über die grünen Hügel zieht der müde Wanderer und hört die Vögel in den schönen Bäumen singen"
    data = build(words([word + " " for word in text.split()], encoding="latin-1"), notes(tune(17)))
    assert read(data).text == text
    with pytest.raises(MmsongError, match="not in utf-8"):
        read(data, encoding="utf-8")


@pytest.mark.parametrize("resolution", [24, 96, 1000])
def test_playing_by_hand(resolution):
    generator = random.Random(1)
    onsets = [resolution * (4 + beat) + generator.randint(-1, 1) * resolution // 12 for beat in range(7)]
    played = [(onset, resolution * 5 // 4, pitch) for onset, (*_, pitch) in zip(onsets, tune(7), strict=True)]
    chord = [(onsets[2] - 1, resolution, 55)]
    early = [onset - resolution // 5 + generator.randint(-1, 1) * resolution // 24 for onset in onsets]
    song = read(build(words(SPELT, early), notes(played + chord), resolution=resolution))
    assert shape(song) == RIVER
    assert [(note.onset, note.pitch) for note in song.notes] == [(onset, pitch) for onset, _, pitch in played]
    assert [note.pitch for note in song.accompaniment[0].notes] == [55]


def test_a_syllable_under_a_held_note_shares_its_slot():
    song = read(build(words("the |moon |is |so |bright\r"), notes([*tune(2), (960, 960, 64), *tune(1, 1920)])))
    assert shape(song) == "the moon is‿so bright"
    assert song.text == "the moon is so bright"


def test_an_introduction_is_accompaniment_unless_the_file_has_one_part():
    voice = words("the |moon\r", [3840, 4320]) + notes(tune(3) + tune(2, 3840))
    assert shape(read(build(voice))) == "? ? ? / the moon"
    song = read(build(voice, BASS))
    assert (shape(song), [len(track.notes) for track in song.accompaniment]) == ("the moon", [3, 2])


def test_a_duet_takes_notes_from_both_singers():
    song = read(build(words("a |b |c |d |e\r|f |g |h\r"), notes(tune(5)), notes(tune(3, 2400), channel=1)))
    assert (shape(song), song.accompaniment) == ("a b c d e / f g h", [])


def test_singers_who_take_turns_each_bring_their_words():
    first = words("a |b |c |d |e ") + notes(tune(5))
    second = words("f |g |h |i ", range(2400, 4320, 480)) + notes(tune(4, 2400), channel=1)
    assert shape(read(build(first, second))) == "a b c d e f g h i"


def test_words_belong_to_the_notes_of_their_own_track():
    low = [(onset, length, 50) for onset, length, _ in tune(7)]
    song = read(build(meta("track_name", name="Melody") + notes(tune(7)), words(SPELT) + notes(low, 1)))
    assert (song.notes[0].pitch, song.guessed) == (50, set())


def test_words_that_match_no_track_stay_whole_beside_the_music():
    song = read(build(words(SPELT, range(9600, 12960, 480)), notes(tune(8)), BASS))
    assert (song.text, song.has_melody) == ("The river keeps\nthe moon", False)
    assert [(len(track.notes), track.vocal) for track in song.accompaniment] == [(8, True), (2, False)]


def test_a_line_in_each_event_is_not_aligned():
    song = read(build(words("The river keeps the moon|And gives it back", [0, 1920]), notes(tune(8))))
    assert (shape(song), song.has_melody) == ("The riv-er keeps the moon / And gives it back", False)


def test_headers_comments_and_notices_are_not_words():
    header = words("Sequenced at home|@KMIDI KARAOKE FILE|@TRiver|@TNobody", [0] * 4, "text")
    text = words(["\\(c) 1999 Nobody", "\\The", " riv", "er", None, " keeps", "/the", " moon"], kind="text")
    labels = words(["Bass"] * 9, kind="text")
    song = read(build(header + text, notes(tune(7, 480)), labels + BASS))
    assert (shape(song), song.title, song.metadata) == (RIVER, "River", {"notice": "(c) 1999 Nobody"})
    assert not read(build(labels + notes(tune(9)))).has_words


def test_chord_symbols_in_lyric_events_are_chords():
    song = read(build(words("C |Am |F |G7 |C |Bb |F/A |Gsus4 "), notes(tune(8))))
    assert not song.has_words
    assert [(chord.onset, chord.symbol) for chord in song.chords[-2:]] == [(2880, "F/A"), (3360, "Gsus4")]


def test_track_and_channel_choose_the_voice_and_its_own_words():
    alto = [(onset, length, pitch - 5) for onset, length, pitch in tune(3)]
    data = build(
        words("a |b |c |d ") + notes(tune(4)), meta("track_name", name="Alto") + words("x |y |z ") + notes(alto, 4)
    )
    assert read(data).text == "a b c d"
    for song in read(data, track=2), read(data, channel=5):
        assert (song.text, song.notes[0].pitch) == ("x y z", 55)
    with pytest.raises(MmsongError, match=r"`track=7` has no notes.*`track=2` `channel=5` \(Alto, 3 notes\)"):
        read(data, track=7)


def test_tempos_metres_keys_velocity_and_program_are_kept():
    conductor = meta("set_tempo", tempo=666667) + meta("set_tempo", 960, tempo=500000) + meta("key_signature", key="Dm")
    conductor += meta("time_signature", 1920, numerator=6, denominator=8)
    song = read(build(conductor, [(0, mido.Message("program_change", program=73)), *notes(tune(8), velocity=33)]))
    assert (song.tempos, song.meters) == ([Tempo(90), Tempo(120, 960)], [Meter(), Meter(6, 8, 1920)])
    assert (song.keys, song.program, song.notes[0].velocity) == ([Key(-1, True)], 73, 33)


def test_a_default_c_major_is_believed_only_if_the_notes_fit():
    in_e = [(onset, length, pitch + 4) for onset, length, pitch in tune(8)]
    assert read(build(meta("key_signature", key="C"), notes(in_e))).keys == []
    song = read(build(meta("key_signature", key="C"), notes(tune(8))))
    assert song.keys == [Key()] and "mode" in song.guessed


def test_what_mido_refuses_is_read():
    bad_key, sysex = b"\0\xff\x59\x02\x00\x02", b"\0\xf0\x02\x7e\xf7"
    song = read(raw(bad_key + b"\0\x90\x3c\x40" + sysex + b"\x60\x3c\0" + b"\0\x3e\x40\x60\x3e\0"))
    assert (song.notes, song.keys) == ([Note(0, 96, 60, 64), Note(96, 96, 62, 64)], [])


def test_missing_releases_do_not_lengthen_later_notes():
    song = read(raw(b"\0\x90\x3c\x40" + b"\x60\x3c\x40\x30\x3c\0" + b"\x30\x3c\x40\x30\x3c\0" + b"\x30\x3e\x40"))
    assert [(note.onset, note.duration) for note in song.notes] == [(0, 96), (96, 48), (192, 48), (288, 480)]


def test_riff_wrapping():
    data = build(words(SPELT), notes(tune(7)))
    riff = b"RIFF" + struct.pack("<I", len(data) + 12) + b"RMIDdata" + struct.pack("<I", len(data)) + data
    assert shape(read(riff)) == RIVER


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"The river keeps the moon", "not a MIDI file"),
        (raw(b"", header=(2, 1, 480)), "type 2"),
        (raw(b"", header=(1, 1, 0xE728)), "SMPTE"),
        (raw(b""), "no notes and no words"),
        (raw(b"", header=(1, 3, 480)), "1 of its 3 tracks"),
        (build(notes(tune(8)))[:-9], "track 1 is cut short"),
    ],
)
def test_bad_files_are_refused_with_the_cause(data, cause):
    with pytest.raises(MmsongError, match=cause):
        read(data)


def test_damage_never_gives_a_traceback():
    data, generator = build(meta("key_signature", key="G") + words(SPELT), notes(tune(7)), BASS), random.Random(0)
    outcomes = set()
    for _ in range(300):
        damaged = bytearray(data)
        damaged[generator.randrange(len(data))] = generator.randrange(256)
        try:
            outcomes.add(type(read(bytes(damaged), encoding="latin-1")))
        except MmsongError as error:
            outcomes.add(type(error))
    assert outcomes == {Song, MmsongError}


def test_limits(monkeypatch):
    with pytest.raises(MmsongError, match="bytes of MIDI"):
        read(raw(bytes(events.MAX_MIDI_BYTES)))
    monkeypatch.setattr(events, "MAX_NOTES", 10)
    with pytest.raises(MmsongError, match="more than 10 notes"):
        read(build(notes(tune(11))))


def test_ten_times_the_song_costs_about_ten_times():
    def cost(lines):
        data = build(words("|".join([SPELT] * lines)), notes(tune(7 * lines)), notes(tune(14 * lines, step=240), 1))
        tracemalloc.start()
        start = time.process_time()
        assert len(read(data).lines) == 2 * lines
        spent, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return spent, peak

    cost(1)
    small, large = cost(10), cost(100)
    assert large[0] < 25 * small[0] and large[1] < 20 * small[1]


def test_the_public_suite(outside):
    refused = {"2-tracks-type-2": "type 2", "empty": "no notes", "silence": "no notes"}
    pitches = {"track-length": [60], "note-on": [60] * 9, "control": [60, 64, 67, 72] * 2, "all-gm": []}
    paths = sorted(outside("checks/midi").glob("midi/*.mid"))
    assert len(paths) == 23
    for path in paths:
        name = path.stem.removeprefix("test-")
        if cause := next((cause for start, cause in refused.items() if name.startswith(start)), None):
            with pytest.raises(MmsongError, match=cause):
                read(path.read_bytes())
        elif name == "karaoke-kar":
            song = read(path.read_bytes())
            assert (len(song.lines), song.has_melody, song.lines[0].syllables[0].notes[0].pitch) == (5, True, 64)
        else:
            expected = next(
                (x for start, x in pitches.items() if name.startswith(start)), [60, 62, 64, 65, 67, 69, 71, 72]
            )
            assert [note.pitch for note in read(path.read_bytes()).notes] == expected, name
