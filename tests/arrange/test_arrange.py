from dataclasses import replace
from itertools import pairwise

import pytest

import mmsong
from mmsong import Chord, Key, Line, Meter, MmsongError, Note, Song, Syllable, Track
from mmsong.arrange import BACKINGS, add_backing, arrange, harmonise, parse_progression, with_chords
from mmsong.arrange.model import blend
from mmsong.arrange.voicing import guitar_voicing
from mmsong.song import validate
from mmsong.song.chords import parse_chord

BAR = 1920
VERSE = [0, 4, 7, 4, 5, 9, 12, 9, 7, 11, 14, 11, 12, 7, 4, 0]
"""Four bars that spell out I IV V I."""
CHORUS = [9, 12, 16, 12, 9, 5, 9, 12, 14, 11, 7, 11, 12, 12, 12, 12]


def tune(*sections, tonic=60, start=0, **fields):
    lines = []
    for label, degrees in sections or [("verse", VERSE)]:
        notes = [Note(start + 480 * index, 480, tonic + degree) for index, degree in enumerate(degrees)]
        lines.append(Line([Syllable("la", notes=[note]) for note in notes], label, True))
        start = notes[-1].end
    return Song(lines, "en", **{"keys": [Key.from_tonic(tonic % 12)], "meters": [Meter()], **fields})


def at(song, tick):
    return next((chord.symbol for chord in reversed(song.chords) if chord.onset <= tick), None)


def by_bar(song):
    return [at(song, bar.onset) for bar in song.bars()]


@pytest.mark.parametrize(
    ("tonic", "style", "chords"),
    [(60, "pop", "C F G C"), (63, "rock", "Eb Ab Bb Eb"), (64, "folk", "E A B7 E"), (65, "hymn", "F Bb C F")],
)
def test_a_tune_that_spells_its_chords_gets_them(tonic, style, chords):
    assert by_bar(harmonise(tune(tonic=tonic, style=style))) == chords.split()


def test_a_minor_tune_ends_on_its_tonic_and_an_unknown_key_is_found():
    degrees = [0, 3, 7, 3, 5, 8, 12, 8, 7, 11, 14, 11, 12, 7, 3, 0]
    chords = by_bar(harmonise(tune(("verse", degrees), tonic=57, keys=[], meters=[])))
    assert (chords[:2], chords[-1]) == (["Am", "Dm"], "Am")


def test_a_repeated_tune_gets_the_same_chords():
    vague = [7, 7, 2, 7, 4, 2, 0, 2, 9, 7, 9, 2, 2, 4, 2, 7]
    song = harmonise(tune(("verse", vague), ("chorus", CHORUS), ("bridge", vague), ("chorus", CHORUS)))
    halves = [at(song, tick) for tick in range(0, 16 * BAR, BAR // 2)]
    assert halves[:16] == halves[16:]
    assert len(set(halves)) >= 3


def test_chords_follow_a_change_of_key():
    song = tune(("verse", VERSE), ("verse", [x + 2 for x in VERSE]), keys=[Key(), Key(2, onset=4 * BAR)])
    assert by_bar(harmonise(song)) == "C F G C D G A D".split()


def test_chords_agree_with_the_songs_own_accompaniment_which_stays():
    piano = Track([Note(0, BAR, pitch) for pitch in (45, 57, 60, 64)] + [Note(BAR, BAR, x) for x in (38, 57, 62, 65)])
    song = arrange(tune(accompaniment=[piano]))
    assert (by_bar(song)[:2], song.accompaniment) == (["Am", "Dm"], [piano])


@pytest.mark.parametrize(
    "text", ["G D Em C", "G, D, Em, C", "G - D - Em - C", "G-D-Em-C", "| G | D | Em | C |", "g d em c"]
)
def test_a_progression_is_cycled_however_it_is_typed(text):
    assert by_bar(with_chords(tune(("verse", VERSE + VERSE[:8])), text)) == "G D Em C G D".split()


def test_a_progression_starts_after_a_pickup_and_may_split_a_bar():
    song = with_chords(tune(("verse", [7, *VERSE[:8]]), start=1440), "C G7(b9, 13) | N.C.")
    assert song.chords == [Chord("C", BAR), Chord("G7(b9, 13)", BAR + 960), Chord("N.C.", 2 * BAR)]
    assert parse_progression("C-7 % Am7-5") == [["C-7"], ["C-7"], ["Am7-5"]]


@pytest.mark.parametrize(
    ("song", "options", "message"),
    [
        (tune(), {"chords": "G H7"}, "'H7' is not a chord"),
        (tune(), {"chords": " | "}, "no chord"),
        (tune(), {"chords": ["G"]}, "type list"),
        (tune(), {"backing": "kazoo"}, "piano, guitar, band, none"),
        (Song([Line([Syllable("la")])]), {}, "no notes"),
        (tune(start=6000 * BAR), {}, "at most 5,000"),
    ],
)
def test_a_mistake_gets_a_message(song, options, message):
    with pytest.raises(MmsongError, match=message):
        arrange(song, **options)


def test_own_chords_stay_unless_others_are_asked_for():
    song = tune(chords=[Chord("Dm")])
    assert arrange(song).chords == [Chord("Dm")]
    assert by_bar(arrange(song, chords="auto", backing="none")) == "C F G C".split()
    assert song == tune(chords=[Chord("Dm")])


def test_the_style_and_the_language_choose_the_idiom():
    assert blend("country rock") == {"rock": 1}
    assert blend("pop", "yue") == {"mandopop": 1} != blend("pop", "en") == blend(None)


def test_a_misspelt_style_is_refused():
    assert arrange(tune(), style="Slow Blues").style == "Slow Blues"
    with pytest.raises(MmsongError, match="no style 'balad'"):
        arrange(tune(), style="balad")


@pytest.mark.parametrize(
    ("symbol", "frets"), [("C", "x32010"), ("G", "320003"), ("D", "xx0232"), ("F", "133211"), ("Bm", "x24432")]
)
def test_the_guitar_plays_the_usual_shapes(symbol, frets):
    strings = zip((40, 45, 50, 55, 59, 64), frets, strict=True)
    assert guitar_voicing(parse_chord(symbol)) == tuple(x + int(fret) for x, fret in strings if fret != "x")


@pytest.mark.parametrize("meter", ["4/4", "3/4", "2/4", "2/2", "6/8", "12/8", "3/8", "5/4", "7/8"])
@pytest.mark.parametrize("style", ["pop", "ballad", "rock", "folk", "standard", "hymn"])
def test_every_backing_plays_the_chords_in_every_metre(meter, style):
    song = tune(("verse", VERSE), ("chorus", CHORUS), meters=[Meter.parse(meter)], style=style)
    song = with_chords(song, "C | Am7 F | D/F# | G7sus4 G | Bdim | C5 | Ab13")
    for backing in BACKINGS[:3]:
        played = add_backing(song, backing)
        validate(played)
        for track in (track for track in played.accompaniment if not track.drums):
            fits = [x.pitch % 12 in parse_chord(at(song, x.end - 1)).pitch_classes for x in track.notes]
            assert sum(fits) >= len(fits) * (0.75 if track.name in ("Bass", "Piano") else 1)  # A bass may walk.
            assert all(at(song, x.onset) == at(song, x.end - 1) for x in track.notes)


@pytest.mark.parametrize(("meter", "kicks"), [("9/8", [0]), ("5/4", [0]), ("12/8", [0, 1440]), ("7/4", [0, 1920])])
def test_a_last_beat_that_the_groove_leaves_over_is_no_downbeat(meter, kicks):
    song = with_chords(tune(meters=[Meter.parse(meter)], style="ballad"), "C")
    drums = add_backing(song, "band").accompaniment[-1].notes
    assert [x.onset for x in drums if x.pitch == 36 and x.onset < next(song.bars()).duration] == kicks


def test_the_band_is_fuller_in_the_chorus_and_ends_on_a_held_chord():
    song = add_backing(with_chords(tune(("verse", VERSE), ("chorus", CHORUS)), "C F G C"), "band")
    assert [track.name for track in song.accompaniment] == ["Piano", "Guitar", "Bass", "Drums"]
    for track in song.accompaniment:
        verse, chorus = (sum(x.velocity for x in track.notes if x.onset // (4 * BAR) == part) for part in (0, 1))
        assert chorus > 1.2 * verse
        assert track.drums or {x.end for x in track.notes if x.onset >= 8 * BAR} == {9 * BAR}
    assert [x.onset for x in song.accompaniment[3].notes if x.pitch == 49] == [4 * BAR, 8 * BAR]
    assert add_backing(song, "none").accompaniment == []


def test_a_mark_that_the_chords_are_over_leaves_the_ending():
    song = with_chords(tune(), "C F G C")
    marked = replace(song, chords=[*song.chords, Chord("N.C.", song.end)])
    assert add_backing(marked, "band").accompaniment == add_backing(song, "band").accompaniment


def test_the_piano_leads_its_voices_over_the_bass():
    song = add_backing(with_chords(tune(("verse", VERSE * 2), style="hymn"), "C F G/B Am"))
    chords = [sorted(x.pitch for x in song.accompaniment[0].notes if x.onset == bar * BAR) for bar in range(8)]
    assert [chord[0] % 12 for chord in chords] == [0, 5, 11, 9] * 2
    assert max(abs(a[-1] - b[-1]) for a, b in pairwise(chords)) <= 3


def test_the_backing_swings_with_the_tune_and_rests_without_a_chord():
    notes = [Note(480 * beat + offset, 160, 60) for beat in range(8) for offset in (0, 320)]
    song = replace(tune(), lines=[Line([Syllable(notes=[note]) for note in notes])], style="rock")
    drums = add_backing(with_chords(song, "C N.C."), "band").accompaniment[-1].notes
    assert {note.onset % 480 for note in drums} == {0, 320}
    assert max(note.onset for note in drums) < BAR


@pytest.mark.parametrize("quarter", [1, 4, 96])
def test_a_lone_note_at_any_resolution_is_arranged(quarter):
    song = Song([Line([Syllable(notes=[Note(3 * quarter, quarter, 60)])])], ticks_per_quarter=quarter)
    arranged = arrange(song, backing="band")
    validate(arranged)
    assert arranged.chords
    assert len(arranged.accompaniment) == 4


def test_the_command_writes_what_its_twin_returns(cli, tmp_path):
    tune().save(tmp_path / "a.json")
    outputs = [word for name in ("b.json", "b.musicxml") for word in ("-o", tmp_path / name)]
    assert cli("arrange", tmp_path / "a.json", *outputs, "--chords", "G D", "--backing", "band").code == 0
    assert mmsong.read(tmp_path / "b.json") == arrange(tune(), chords="G D", backing="band")
    assert by_bar(mmsong.read(tmp_path / "b.musicxml"))[:4] == ["G", "D", "G", "D"]


def test_a_wrong_chord_is_named_and_nothing_is_written(cli, tmp_path):
    tune().save(tmp_path / "a.json")
    result = cli("arrange", tmp_path / "a.json", "-o", tmp_path / "b.mid", "--chords", "G Xm")
    assert (result.code, (tmp_path / "b.mid").exists()) == (1, False)
    assert "a.json: 'Xm' is not a chord" in result.err
