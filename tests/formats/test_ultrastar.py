import pytest

import mmsong
from mmsong.errors import MmsongError

HEAD = "#TITLE:River\n#ARTIST:Old Anon\n#LANGUAGE:English\n#BPM:300,0\n#GAP:2000\n"
NOTES = ": 0 4 0 The\n* 4 4 2  riv\n: 8 2 4 er\n: 10 2 5 ~\n- 14\nF 16 4 0 Keeps\n: 20 8 -1  it\nE\nthanks"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "song.txt").write_bytes(text.encode())
        return mmsong.read(tmp_path / "song.txt", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEAD + NOTES,
        (HEAD + NOTES).replace("\n", "\r\n"),
        HEAD + NOTES.replace("The", "The ").replace("Keeps", "Keeps ").replace("  ", " "),
        (HEAD + NOTES).replace("\n", "  \n"),
        HEAD + "#RELATIVE:yes\n" + NOTES.replace("- 14", "- 14 16").replace("F 16", "F 0").replace(": 20", ": 4"),
    ],
    ids=range(5),
)
def test_words_pitches_and_times(read, text):
    song = read(text)
    assert (song.title, song.metadata, song.text) == ("River", {"artist": "Old Anon"}, "The river\nKeeps it")
    assert [[note.pitch for note in x.notes] for x in song.syllables] == [[60], [62], [64, 65], [65], [59]]
    assert [song.seconds(note.onset) for note in song.notes] == pytest.approx([2, 2.2, 2.4, 2.5, 2.8, 3])


def test_a_duet_gives_one_singer(read):
    duet = f"{HEAD}P1\n: 0 4 0 Hold\nP2\n: 2 4 0 On\nE"
    assert [read(duet).text, read(duet, track=2).text] == ["Hold", "On"]


@pytest.mark.parametrize(
    ("text", "message"), [(HEAD.replace("300,0", "fast") + NOTES, "#BPM"), (f"{HEAD}: 0 4 0 The\n: 4 x", "line 7")]
)
def test_a_broken_file_names_its_fault(read, text, message):
    with pytest.raises(MmsongError, match=message):
        read(text)
