import pytest

from mmsong.corpora import cantopop, cocopops, freehymns, openhymnal
from mmsong.errors import MmsongError
from mmsong.formats import humdrum
from mmsong.formats.options import ReadOptions

TUNE = """X:1
T:HARBOUR
C:Unknown, 1850
Z:Terms:Public Domain
Z:Transcription:Converted on 2026-01-01
L:1/4
M:3/4
K:C
V:1
C | E E (F/G/) | G2 \\
w:A1 A2 A3 A4_ A5
G | A G F | E2 ||
w:B1 B2 B3 B4 B5
c | c2 B | c2 |]
w:C1 C2 C3 C4
V:2
C, | C,3 | C,3 | F,3 | C,3 | G,3 | C,2 |]
"""
TEXT = """Harbour Light

Verse 1:
The har-bour is still,
The boats are all home.

Refrain:
O shine_ on.

Verse 2:
% Night= comes down,
And /:(softly):/ qui-et the foam.

Verse 3:
Too few,
The boats are all home.

---
Author: Unknown, 1860
Tune: Harbour
"""


def only(corpus, root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    (file,) = corpus.files(root)
    (entry,) = corpus.read(root, file)
    return entry


def hymn(root, text=TEXT, tune=TUNE):
    return only(freehymns.CORPUS, root, {"en/h/HarbourLight.txt": text, "music/h/Harbour.abc": tune})


def test_freehymns_fills_the_slots(tmp_path):
    entry = hymn(tmp_path)
    song = entry.song
    assert [(line.section, line.text, [len(s.notes) for s in line.syllables]) for line in song.lines] == [
        ("verse", "The harbour is still,", [1, 1, 1, 2, 1]),
        ("verse", "The boats are all home.", [1] * 5),
        ("chorus", "O shine on.", [1, 2, 1]),
        ("verse", "Night comes down,", [1, 2, 1]),
        ("verse", "And quiet the foam.", [1] * 5),
        ("chorus", "O shine on.", [1, 2, 1]),
    ]
    night = song.lines[3].notes[0]
    assert (night.duration, song.strength(night.onset)) == (960, 5)
    assert (entry.id, entry.open, song.guessed) == ("HarbourLight", True, set())
    assert (song.metadata["tune"], song.metadata["verses left out"]) == ("Harbour", "3")


@pytest.mark.parametrize(
    ("old", "new"),
    [("1850", "1931"), ("1860", "(1850-1935)"), ("Z:Terms:Public Domain\n", ""), ("Tune:", "Terms: Ask\nTune:")],
)
def test_freehymns_is_closed_unless_plainly_public_domain(tmp_path, old, new):
    assert not hymn(tmp_path, TEXT.replace(old, new), TUNE.replace(old, new)).open


def test_freehymns_refuses_a_text_without_its_tune(tmp_path):
    with pytest.raises(MmsongError, match="tune is not in"):
        hymn(tmp_path, TEXT.replace("Tune: Harbour", "Tune: Other"))


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("C: copyright: public domain.  A score.", True),
        ("C: copyright: Words, public domain. Setting: Copyright 2009.", False),
        ("C: Words copyright: Copyright 2001.\nC: Music copyright: public domain.", False),
        ("C: Unknown", False),
    ],
)
def test_openhymnal_is_open_by_its_copyright_lines(tmp_path, terms, expected):
    text = f"X:1\n{terms}\nM:4/4\nL:1/4\nK:C\n[V: S1V1] C D E C|\nw: 1.~Morn- ing * comes\n[V: S1V2] C4|\n"
    entry = only(openhymnal.CORPUS, tmp_path, {"Complete/Morning/Morning-Old_Tune.abc": text})
    assert (entry.open, entry.song.text, entry.song.metadata["tune"]) == (expected, "Morning comes", "Old Tune")


def test_openhymnal_reads_its_latin_files(tmp_path):
    (tmp_path / "a.abc").write_bytes("K:C\nCD\nw:bless- èd".encode("cp1252"))
    assert [entry.song.text for entry in openhymnal.CORPUS.read(tmp_path, tmp_path / "a.abc")] == ["blessèd"]


def test_cocopops_reads_only_songs_with_a_melody(tmp_path):
    text = "**kern\t**silbe\t**phrase\n4c\tWhy\tnewline\n4d\tnot?.\tnewline\n*-\t*-\t*-\n"
    entry = only(cocopops.CORPUS, tmp_path, {"Billboard/Data/A.varms.hum": text, "Billboard/Data/B.harm": ""})
    assert (entry.id, entry.open, entry.song.text) == ("A", False, "Why not?")


def test_cantopop_has_its_published_counts(outside):
    root = outside("corpora/cantopop")
    songs = [humdrum.read(file.read_bytes(), ReadOptions()) for file in cantopop.CORPUS.files(root)]
    counts = len(songs), sum(len(song.syllables) for song in songs), sum(len(song.lines) for song in songs)
    assert counts == (105, 38317, 6494)
    assert {song.language for song in songs} == {"yue"}
