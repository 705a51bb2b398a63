"""MIDI files and scores as other programs export them, and what singing synthesisers need from ours."""

import pytest
import yaml
from hypothesis import given, settings
from midi_files import build, meta, notes, shape, texts, tune, words
from schema import valid
from scores import score, sung
from strategies import songs

import mmsong
from mmsong import formats, languages
from mmsong.errors import MmsongError
from mmsong.formats import musicxml
from mmsong.formats.tracks import list_tracks
from mmsong.song import Chord, Line, Note, Song, Syllable
from mmsong.song.chords import QUALITIES, quality_suffix

ONE, TWO = "A |sil|ver |boat |goes |down |the |bay ", "The |gulls |are |call|ing |far |a|way "


@pytest.fixture
def opened(tmp_path):
    def read(data, name="in.mid", **options):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return mmsong.read(tmp_path / name, **options)

    return read


def flat(song):
    return " ".join(song.text.split())


def test_stacked_verses_are_sung_in_turn_with_their_refrain(opened):
    data = build(words(ONE + "|oh |row |me |home ") + words(TWO) + notes(tune(12)), notes([(0, 5760, 36)], 1))
    song = opened(data)
    assert flat(song) == "A silver boat goes down the bay oh row me home The gulls are calling far away oh row me home"
    assert ([note.onset for note in song.accompaniment[0].notes], len(song.sections)) == ([0, 5760], 2)
    assert flat(opened(data, verse=2)) == "The gulls are calling far away oh row me home"


def test_stacked_verses_on_a_repeat_that_is_played_out(opened):
    song = opened(build(words(f"{ONE}|{ONE}") + words(f"{TWO}|{TWO}") + notes(tune(16))))
    assert (flat(song), len(song.notes)) == ("A silver boat goes down the bay The gulls are calling far away", 16)


def test_doubled_events_and_stacked_chords_are_no_second_verse(opened):
    assert flat(opened(build(words(ONE) * 2 + notes(tune(8))))) == "A silver boat goes down the bay"
    song = opened(build(words(ONE) + words("C|G7|F", [0, 1440, 2880]) + notes(tune(8))))
    assert (flat(song), [x.symbol for x in song.chords]) == ("A silver boat goes down the bay", ["C", "G7", "F"])


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("A|sil|ver|lan|tern|in|the|har|bour|to|night", "A silver lantern in the harbour tonight"),
        ("I|may|be|on|my|way|to|the|sea|side|now", "I may be on my way to the sea side now"),
    ],
)
def test_bare_syllables_are_joined_only_if_they_prove_to_be_parts_of_words(opened, events, expected):
    assert flat(opened(build(words(events) + notes(tune(11))), language="en")) == expected


def test_words_that_were_tapped_in_early_find_their_notes(opened):
    spans = [
        (960 + start, 200, pitch)
        for start, (_, _, pitch) in zip([0, 480, 720, 1440, 2400, 2640, 3360, 4320], tune(8), strict=True)
    ]
    ticks = [onset - 420 + 25 * (index % 3) for index, (onset, _, _) in enumerate(spans)]
    song = opened(build(words(ONE, ticks), meta("track_name", name="Melody") + notes(spans), notes([(0, 5000, 36)], 1)))
    assert [syllable.notes[0].onset for syllable in song.syllables] == [onset for onset, _, _ in spans]


def test_a_game_chart(opened):
    marks = notes([(0, 1900, 105), (1920, 1900, 105), (0, 3800, 116)])
    data = build(
        [], meta("track_name", name="PART VOCALS") + words("Hey#|sil-|ver^|+|boat$|to§a|bay|+") + notes(tune(8)) + marks
    )
    song = opened(data)
    assert (shape(song), song.accompaniment) == ("Hey sil-ver_ / boat to‿a bay_", [])


@pytest.mark.parametrize("events", ["- そ|o ら|a k|a に|i ほ|o し", "そ_C4|ら↑|-|に_C4|ほ2|し"])
def test_voicebank_aliases(opened, events):
    song = opened(build(words(events) + notes(tune(6))))
    assert [(x.text, len(x.notes)) for x in song.syllables] == [("そ", 1), ("ら", 2), ("に", 1), ("ほ", 1), ("し", 1)]


def test_track_names_are_in_the_encoding_of_the_words(opened):
    name = meta("track_name", name="人声".encode("gbk").decode("latin-1"))
    song = opened(
        build(
            [], name + words([*"春风吹过我们的故乡月亮照在小河上"], encoding="gbk") + notes(tune(16)), notes(tune(2), 1)
        )
    )
    assert list_tracks(song)[0].name == "人声"


def test_the_character_set_is_marked_and_a_mark_is_obeyed(opened):
    song = opened(build(words(["{@JP}そ", "ら"], encoding="cp932") + notes(tune(2, 0))))
    song.source = None
    assert (song.text, "{@UTF-8}" in texts(formats.render(song, "a.mid"))) == ("そら", True)
    assert texts(formats.render(song, "a.mid", dialect="singer")) == ["そ", "ら"]


@pytest.mark.parametrize(
    ("pitches", "key"),
    [
        ("E4 G#4 B4 A4 F#4 D#4 B3 E4", "E"),
        ("G4 Bb4 D5 Eb5 D5 C5 Bb4 A4 Bb4 F#4 D4 G4", "Gm"),
        ("C4 E4 G4 F#4 G4 F4 D4 C4", "C"),
    ],
)
def test_an_empty_signature_gives_way_to_the_notes(opened, pitches, key):
    spans = [(480 * index, 480, mmsong.song.parse_pitch(name)) for index, name in enumerate(pitches.split())]
    song = opened(build(meta("key_signature", key="C") + notes(spans)))
    data = musicxml.lead_sheet(Song(song.lines, keys=[mmsong.Key()])).replace(b">mmsong<", b">other<")
    assert song.key.name == opened(data, "in.xml").key.name == key


def test_chords_come_back_from_midi_but_rehearsal_marks_are_not_chords(opened):
    song = Song([Line([Syllable("la", True, [Note(0, 480, 60)])], "A")], chords=[Chord("A"), Chord("G", 9600)])
    data = formats.render(song, "a.mid")
    assert (opened(data).chords, texts(data, "text"), texts(data)) == (song.chords, [], ["la ", "\r"])
    assert not opened(build(meta("marker", text="A") + meta("marker", 15360, text="B") + notes(tune(40)))).chords


def bars(*rows):
    cells = [f"C4={'/'.join(word.strip('*') for word in column)}" for column in zip(*map(str.split, rows), strict=True)]
    return score(" | ".join(" ".join(cells[index : index + 2]) for index in range(0, len(cells), 2)))


@pytest.mark.parametrize(
    "labels", [("I.^", "II.^"), ("Verse^1:^", "Verse^2:^"), ("①", "②"), ("v1^", "v2^"), ("a)^", "b)^")]
)
def test_verse_labels_are_not_sung(opened, labels):
    assert sung(opened(bars(f"{labels[0]}cold wind", f"{labels[1]}warm rain"), "in.xml")) == "cold wind warm rain"


def test_rows_with_one_number_are_stacked(opened):
    data = bars("the cold wind blows", "the warm rain falls").replace(b'<lyric number="2"', b'<lyric number="1"')
    assert sung(opened(data, "in.xml")) == "the cold wind blows the warm rain falls"


def test_rows_of_chords_and_of_pinyin_are_not_verses(opened):
    song = opened(bars("Am * G7 *", "the cold wind blows"), "in.xml")
    assert (sung(song), song.chords) == ("the cold wind blows", [Chord("Am"), Chord("G7", 960)])
    plain, toned = (
        opened(bars("长 江 向 东", row), "in.xml") for row in ("chang jiang xiang dong", "cháng jiāng xiàng dōng")
    )
    assert [(x.text, x.syllables[0].reading) for x in (plain, toned)] == [("长江向东", None), ("长江向东", "cháng")]


BOOK = """X:1
T:Reel
K:C
CDEF|

X:2
T:Boat
M:4/4
L:1/4
K:C
C D E F | G A G2 | E F E D | C4 | G G A A | G4 |]
w: A sil-ver boat goes down stream, Un-der the pale moon. Row me home, my dear.
W: 1. A silver boat goes downstream,
W: Under the pale moon.
W: 2. The gulls are calling to me,
W: Far from the town.
"""


def test_verses_below_an_abc_tune_are_sung_with_its_refrain(opened):
    song = opened(BOOK, "in.abc")
    assert flat(song).endswith("my dear. The gulls are calling to me, Far from the town. Row me home, my dear.")
    assert len(song.notes) == 2 * 17


def test_a_stanza_that_does_not_fit_is_kept_beside_the_song(opened, caplog):
    song = opened(BOOK + "W:\nW: Traditional\n", "in.abc")
    assert (song.metadata["other verses"], "do not fit" in caplog.text) == ("Traditional", True)


def test_a_tune_of_a_book_can_be_picked(opened):
    assert opened(BOOK, "in.abc", tune=1).title == "Reel"
    with pytest.raises(MmsongError, match=r"no tune 3.* 1 to 2"):
        opened(BOOK, "in.abc", tune=3)


def on_quarters(syllables, language):
    for index, syllable in enumerate(syllables):
        syllable.notes = [Note(480 * index, 480, 60)]
    return Song([Line(syllables, None, True)], language)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("ja", "メロディー", "メ ロ ディ +~"),
        ("fr", "chante avec l’amour,", "chante avec + l'amour +"),
        ("en", "“I’m singin’,”", "I'm singin' +"),
        ("zh", "长{zhǎng}绿{lv4}叶", "zhang lv 叶"),
    ],
)
def test_lyrics_are_what_a_phonemizer_takes(opened, language, text, expected):
    song = on_quarters(languages.get(language).split(text), language)
    data = formats.render(song, "a.ustx")
    assert [note["lyric"] for note in yaml.safe_load(data)["voice_parts"][0]["notes"]] == expected.split()
    assert opened(data, "a.ustx").lines == song.lines


def test_a_reading_is_sung_in_singer_midi_and_no_lyric_is_empty(opened):
    song = on_quarters([Syllable("长", True, reading="zhang3"), Syllable("大"), Syllable()], "zh")
    data = formats.render(song, "a.mid", dialect="singer")
    assert (texts(data), opened(data).lines) == (["zhang", "大"], song.lines)
    assert yaml.safe_load(formats.render(song, "a.ustx"))["voice_parts"][0]["notes"][-1]["lyric"] == "a"


def test_every_chord_is_written_with_a_kind_of_the_schema(opened):
    symbols = [f"Eb{quality_suffix(kind)}" for kind in QUALITIES] + [
        "Caug9",
        "G7sus4",
        "C6/9",
        "F#7(b9,#11)/A#",
        "N.C.",
    ]
    song = on_quarters([Syllable("la") for _ in symbols], "en")
    song.chords = [Chord(symbol, 480 * index) for index, symbol in enumerate(symbols)]
    data = musicxml.lead_sheet(song)
    assert valid(data).xpath("//kind[@text='aug9']/text()") == ["dominant-ninth"]
    assert opened(data, "in.xml").chords == song.chords


@settings(max_examples=15)
@given(songs(awkward_text=True, meter_changes=True, extras=True, accompaniment=True, languages=("en", "zh")))
def test_any_lead_sheet_is_valid(song):
    assert valid(musicxml.lead_sheet(song)).find("part/measure") is not None
