import json

import mido
import pytest

from mmsong import corpora
from mmsong.corpora.beats import quantise
from mmsong.corpora.preparation import prepare
from mmsong.song import Chord, Key, Meter, Tempo


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def prepared(name, source):
    report = prepare(name, source=source)
    return [record.song for record in corpora.load(corpora=[name])], report.rejects


def spans(notes):
    return [(note.onset, note.duration, note.pitch) for note in notes]


def test_telemelody_merges_tiny_rests_and_has_no_metre(tmp_path):
    notes = "60 129 [align] 128 129 62 130 128 129 64 130 [align] 128 132 65 132 [align]\n"
    put(tmp_path / "telemelody/test/zh/test.melody", notes * 2)
    put(tmp_path / "telemelody/test/zh/test.lyric", "月 亮 [sep] 来 [sep]\n月 [sep]\n")
    (song,), rejects = prepared("telemelody", tmp_path)
    assert [spans(x.notes) for x in song.syllables] == [
        [(0, 240, 60)],
        [(240, 360, 62), (600, 240, 64)],
        [(1320, 480, 65)],
    ]
    assert (song.text, song.meters, song.style) == ("月亮\n来", [], "pop")
    assert [x.word_end for x in song.syllables] == [False, True, True]
    assert rejects == {"002": "it has 1 syllables for 3 groups of notes."}


def pop909(root, melody, strong, downbeats):
    """A song at 100 beats a minute from second 0.3, in a MIDI file that claims 120. Notes are (beat, length, pitch)."""
    folder, midi = root / "POP909/001", mido.MidiFile(ticks_per_beat=500)
    put(folder / "beat_midi.txt", "".join(f"{0.3 + 0.6 * n} {n in strong:d} {n in downbeats:d}\n" for n in range(20)))
    put(folder / "key_audio.txt", "0.9\t5\tEb:min\n")
    put(folder / "chord_midi.txt", "0.3\t0.9\tN\n0.9\t2.1\tEb:min7/b3\n2.1\t2.7\tEb:min7/b3\n2.7\t5\tB:maj/5\n")
    for name, notes in (("MELODY", melody), ("PIANO", [(1.02, 2, 51), (0.99, 2, 54)])):
        events = sorted(
            (round(300 + 600 * beat), velocity, pitch)
            for start, length, pitch in notes
            for beat, velocity in ((start, 90), (start + length, 0))
        )
        track = midi.add_track(name)
        for (tick, velocity, pitch), before in zip(events, [(0,), *events], strict=False):
            track.append(mido.Message("note_on", note=pitch, velocity=velocity, time=tick - before[0]))
    midi.save(folder / "001.mid")
    return prepared("pop909", root)[0][0]


def test_pop909_is_set_on_its_annotated_beats(tmp_path):
    melody = [(0.5, 0.3, 63), (0.98, 0.7, 66), (2, 0.3, 68), (2.34, 0.3, 70), (2.66, 0.4, 68), (3, 1, 66), (5, 2, 63)]
    song = pop909(tmp_path, melody, range(1, 20, 2), (1, 5, 11, 15, 19))
    assert spans(song.notes) == [
        (1680, 240, 63),
        (1920, 480, 66),
        (2400, 160, 68),
        (2560, 160, 70),
        (2720, 160, 68),
        (2880, 480, 66),
        (3840, 960, 63),
    ]
    assert song.meters == [Meter(4, 4), Meter(2, 4, 5760), Meter(4, 4, 6720)]
    assert (song.keys, song.tempos, song.has_words) == ([Key.from_tonic(3, True)], [Tempo(100)], False)
    assert song.chords == [Chord("N.C.", 1440), Chord("D#m7/F#", 1920), Chord("B/F#", 3360)]
    assert spans(song.accompaniment[0].notes) == [(1920, 960, 51), (1920, 960, 54)]


def test_pop909_counts_a_waltz_in_threes(tmp_path):
    assert pop909(tmp_path, [(0, 1, 63)], range(0, 20, 3), range(0, 20, 6)).meters == [Meter(3, 4)]


def test_loose_sixteenths_do_not_become_triplets():
    onsets = [0.02, 0.29, 0.48, 0.71, 1.97]
    assert quantise(onsets, [x + 0.01 for x in onsets]) == [(x, x + 120) for x in (0, 120, 240, 360, 960)]


def test_songci_has_a_line_a_clause_and_counts_broken_poems(tmp_path):
    texts = [["小桥灯火，夜半、归船。", "风也轻。"], ["小桥□□，夜半，归船。"], ["风也轻。"]]
    poems = [{"author": "无名氏", "rhythmic": "小令", "paragraphs": text} for text in texts]
    put(tmp_path / "宋词/ci.song.0.json", json.dumps(poems))
    (song,), rejects = prepared("songci", tmp_path)
    assert [line.text for line in song.lines] == ["小桥灯火，", "夜半、归船。", "风也轻。"]
    assert (song.title, song.style, list(rejects)) == ("小令", "classical", ["0/1", "0/2"])


def test_muchin_keeps_its_sections(tmp_path):
    text = "(intro1) (verse1)\n小桥灯火 \n夜半归船\n(verse2)\n风也轻\n(pre-chorus1)\n月也明\n(ending1)\n回家"
    put(tmp_path / "dataset/bm-data/s_0001/str_lyric", text)
    (song,), _ = prepared("muchin", tmp_path)
    assert [lines[0].section for lines in song.sections] == ["verse", "verse", "prechorus", "outro"]
    assert song.text == "小桥灯火\n夜半归船\n\n风也轻\n\n月也明\n\n回家"


@pytest.mark.parametrize("name", corpora.NAMES)
def test_every_corpus_states_its_terms_and_pins_its_commit(name):
    corpus = corpora.get(name)
    assert corpus.name == name
    assert corpus.credit and corpus.licence and corpus.copyright
    assert len(corpus.commit) == (40 if corpus.url else 0)


def test_csl_is_closed_test_data_with_its_authors_labels(outside):
    folder = outside("checks/csl")
    assert prepare("csl", source=folder).splits == {"test": 5}
    for record in corpora.load():
        song, given = record.song, json.loads((folder / f"{record.id}.json").read_bytes())
        assert not record.open
        assert [line.text for line in song.lines] == given["lines"]
        assert (song.key.name, song.emotion) == (given["key"], given["emotion"].lower())
        assert [line.section == "chorus" for line in song.lines] == [x == "Chorus" for x in given["structure"]]
