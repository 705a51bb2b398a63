import re
from collections import Counter

import pytest

from mmsong import corpora
from mmsong.corpora import songbook, splits
from mmsong.errors import MmsongError
from mmsong.song import Chord, Meter, Tempo


def entries(name, root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")
    corpus = corpora.get(name)
    return [entry for file in corpus.files(root) for entry in corpus.read(root, file)]


def rock(root, bars):
    """A bar is its section, its numeral, its chord, and its steps as `pitch=word`."""
    rows = ["!!!OTL: A Test", "**harm\t**harte\t**kern\t**silbe\t**timestamp", "*A:\t*A:\t*A:\t*\t*"]
    for number, (section, numeral, chord, steps) in enumerate(bars):
        rows += ["\t".join([f"={number + 1}"] * 5), *["\t".join([f"*>{section}"] * 5)] * bool(section)]
        for place, step in enumerate(steps.split()):
            first = (numeral, chord, str(2.4 * number)) if place == 0 else "..."
            rows.append("\t".join([*first[:2], *(step if "=" in step else ".=.").split("="), first[2]]))
    (entry,) = entries("rockcorpus", root, {"RollingStone/Data/Band_Song_1970.lyrics.hum": "\n".join(rows)})
    return entry


def test_rockcorpus_gets_lengths_lines_sections_and_its_words_mended(tmp_path):
    entry = rock(
        tmp_path,
        [
            ("Verse", "i", "A:min", "a=nob- a=-ody- b=-s cc=run- b=-nin a=home . ."),
            ("", "-VII", "G:maj/3", ". . . . . . e=im g=not"),
            ("Chorus", "i", "A:min", "a=here a=_ .=for b=long"),
            ("", "i", "A:min", "."),
        ],
    )
    song = entry.song
    assert (entry.id, song.title, song.key.name, song.tempos) == ("Band_Song_1970", "A Test", "Am", [Tempo(100)])
    assert [(x.section, x.text) for x in song.lines] == [
        ("verse", "nobody's runnin' home"),
        ("chorus", "I'm not here for long"),
    ]
    assert [x.text for x in song.syllables[:3]] == ["no", "bod", "y's"]
    assert song.chords == [Chord("Am"), Chord("G/B", 1920), Chord("Am", 3840)]
    assert [(x.onset, x.duration) for x in song.notes[4:8]] == [(960, 240), (1200, 1200), (3360, 240), (3600, 240)]


def test_only_rockcorpus_is_kept_from_lyric_models():
    barred = [x for x in (*corpora.NAMES, "mine") if not corpora.Record(x, "", "train", True, None, []).trains_lyrics]
    assert barred == ["rockcorpus"]


def test_new_corpora_respect_the_held_out_songs():
    assert splits.frozen("pop909-structure") == splits.frozen("pop909") != {}
    assert splits.frozen("rockcorpus")[splits.id_hash("U2_One_1991")] == "test"  # It is in cocopops.


def structure(root, *, lead_in=0, beats=4):
    heights = {"A": 60, "B": 62, "C": 69, "D": 64}
    melody = "".join(f"{heights[x]} 4\n" * 14 + "0 8\n" for x in "AABCCDC")
    files = {
        "melody.txt": f"0 {64 + lead_in}\n{melody}",
        "finalized_chord.txt": f"C:maj [0, 4, 7] 0 {beats} \nA#:maj/\x01 [2, 5, 10] 10 {beats} \n" * 16,
        "human_label1.txt": "i4A4A4B4C4C4D4C4\n",
        "analyzed_key.txt": "C:maj\n",
        "tempo.txt": "80",
    }
    return entries("pop909-structure", root, {f"POP909/001/{name}": text for name, text in files.items()})[0].song


def test_pop909_structure_names_its_phrases(tmp_path):
    song = structure(tmp_path)
    assert [(lines[0].section, lines[0].notes[0].onset // 1920) for lines in song.sections] == [
        *[("verse", 4), ("prechorus", 12), ("chorus", 16), ("bridge", 24), ("chorus", 28)]
    ]
    assert (song.meters, song.chords[:2]) == ([Meter()], [Chord("C"), Chord("Bb", 1920)])


@pytest.mark.parametrize(("fault", "reason"), [({"lead_in": 1}, "shifted"), ({"beats": 3}, "in three")])
def test_pop909_structure_refuses_a_wrong_grid(tmp_path, fault, reason):
    with pytest.raises(MmsongError, match=reason):
        structure(tmp_path, **fault)


def test_pdsa_tunes_keeps_the_traditional_chords(tmp_path):
    tune = 'M:2/4\nL:1/4\nK:C\n"C""^Em7" C E |"G743""_They sang "oh, no" at times.""^A¨7" D G |"C" C2 |]\n\n'
    files = {"tunes/trad-jazz.abc": f"X:1\nT:One\n{tune}X:2\nT:Two\n{tune}", "tunes/reels.abc": f"X:1\n{tune}"}
    found = entries("pdsa-tunes", tmp_path, files)
    assert [(x.id, x.song.style) for x in found] == [("trad-jazz/1", "standard"), ("trad-jazz/2", "standard")]
    assert [chord.symbol for chord in found[0].song.chords] == ["C", "G7", "C"]


def test_the_songbook_has_topics_sections_and_one_split_for_a_topic():
    entry = next(iter(songbook.CORPUS.read(songbook.FOLDER, songbook.FOLDER / "en" / "a01.txt")))
    assert (entry.id, entry.song.style, entry.song.metadata) == (
        "en/a01/1",
        "pop",
        {"topic": "waiting for a text back"},
    )
    assert [(lines[0].section, len(lines)) for lines in entry.song.sections] == [("verse", 5), ("chorus", 6)]
    placed = set()
    for file in songbook.CORPUS.files(songbook.FOLDER):
        for number, topic in enumerate(re.findall("^about: (.*)", file.read_text("utf-8"), re.M), 1):
            placed.add((topic, splits.frozen("songbook")[splits.id_hash(f"{file.parent.name}/{file.stem}/{number}")]))
    assert set(Counter(topic for topic, _ in placed).values()) == {1}
