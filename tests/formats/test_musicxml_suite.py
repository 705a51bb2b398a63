"""The public MusicXML test suite. The expected values follow each file's own description."""

import pytest
from scores import sung

import mmsong
from mmsong.errors import MmsongError
from mmsong.formats import musicxml
from mmsong.formats.musicxml.document import parse_score
from mmsong.formats.musicxml.parser import read_score
from mmsong.formats.options import ReadOptions
from mmsong.formats.score.repeats import playing_order


@pytest.fixture
def suite(outside):
    return lambda code: next((outside("checks/musicxml") / "xmlFiles").glob(f"{code}-*"))


def test_every_file_with_notes_is_read_and_can_be_written(outside):
    for path in (outside("checks/musicxml") / "xmlFiles").iterdir():
        if path.name.startswith("32ad"):
            with pytest.raises(MmsongError, match="tag mismatch"):
                mmsong.read(path)
        elif path.suffix != ".mxl" and not parse_score(path.read_bytes()).xpath("//pitch | //unpitched"):
            with pytest.raises(MmsongError, match="no notes"):
                mmsong.read(path)
        else:
            song = mmsong.read(path)
            back = musicxml.read(musicxml.lead_sheet(song), ReadOptions())
            assert [note.pitch for note in back.notes] == [note.pitch for note in song.notes], path.name


@pytest.mark.parametrize(
    ("code", "expected"),
    {
        "61a": "Tra- la- li Ja!_ Tra-_ ra!_ Bah!_",
        "61b": "Tra- la- la, ja!_ Tra-_ ra... tra- la- la, ja!_ Tra-_ ra. TRA- LA- LA, JA!_ TRA-_ RA...",
        "61c": "tra- la- li ja!",
        "61d": "Me-___ lis- ma._",
        "61e": "Ly- rics on chords",
        "61f": "Ly-_ rics on notes with graces",
        "61g": "Verse1A- 1B- Verse1C- Chorus1D- VerseE- NoneF- AnotherChorus1A- 2B- Chorus2C- Chorus1D- VerseE- NoneF-",
        "61h": " ".join(["Me-__ lis- ma__"] * 4),
        "61i": "Lyrics‿1 Lyrics‿2 Lyrics‿3",
        "61j": "a b‿c d‿e f‿g‿h",
        "61k": "A_ long-__ er__ Text__",
    }.items(),
)
def test_lyrics(suite, code, expected):
    assert sung(mmsong.read(suite(code))) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    {
        "45a": [1] * 5 + [2],
        "45b": [1, 2, 1, 3, 4],
        "45c": [1, *[2, 3] * 5, 4, 5, 6, 7] * 3 + [8],
        "45d": [1, 2, 1, 3, 4, 5, 1, 6, 7, 8, 9, 1, 10, 1, 11, 12],
        "45e": [1, 2, 1, 3, 4, 5, 5, 6, 7, 6, 8, 9, 8, 9, 10],
        "45g": [1, 2],
    }.items(),
)
def test_repeats(suite, code, expected):
    score = read_score(parse_score(suite(code).read_bytes()))
    assert playing_order(score, [0] * len(score.measures)) == [[bar - 1 for bar in expected]]


def test_contradictory_endings_lose_no_bar(suite):
    score = read_score(parse_score(suite("45f").read_bytes()))
    assert set(playing_order(score, [0] * 5)[0]) == set(range(5))


@pytest.mark.parametrize(
    ("code", "quarters"),
    {
        "23a": [2 / 3] * 9 + [1 / 2] * 4 + [1 / 4] * 4 + [3 / 7] * 7 + [1 / 3] * 6 + [2],
        "23b": [1 / 3] * 45 + [3 / 8] * 4 + [3 / 34] * 17 + [1 / 2] * 2,
        "23c": ([1 / 3] * 3 + [1] * 3) * 5,
        "23d": [1 / 3] * 2 + [2 / 15] * 5 + [1 / 3] * 2,
        "23e": [1 / 3] * 9 + [1, 1, 1, 2, 1, 1 / 3, 1 / 3, 1 / 3, 2, 2, 1],
        "23f": [1, 1, 2 / 3, 2 / 3, 2 / 3],
    }.items(),
)
def test_tuplets(suite, code, quarters):
    song = mmsong.read(suite(code))
    assert [note.duration / song.ticks_per_quarter for note in song.notes] == quarters


@pytest.mark.parametrize(
    ("code", "beats"),
    {
        "46b": [0, 1, 2, 3],
        "46c": [0, 1, 2, 3] * 2,
        "46d": [2.5, 3.5, 0, 1, 2, 3, 0, 1],
        "46e": [3, 0, 1, 2, 3],
        "46f": [2, 3, 0, 1, 2, 3, 0, 1, 0, 1, 2, 3],
        "46g": [3, 3.5, 0, 1, 2, 3],
    }.items(),
)
def test_pickups_and_incomplete_bars(suite, code, beats):
    song = mmsong.read(suite(code))
    assert [song.locate(note.onset)[1] / 480 for note in song.notes] == beats


def test_a_transposing_part_is_read_as_it_sounds(suite):
    song = mmsong.read(suite("72a"))
    assert ([note.pitch for note in song.notes], song.key.fifths) == ([60, 62, 64, 65, 67, 69, 71, 72], 0)
