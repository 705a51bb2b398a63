import random
from collections import Counter

from mmsong import corpora
from mmsong.corpora.dedup import fingerprint, groups
from mmsong.corpora.registry import TEST_ONLY
from mmsong.corpora.splits import Member, frozen, place
from mmsong.song import Line, Note, Song, Syllable, Track

ENGLISH = "The river keeps the moon and gives it back by day, the willow bends to see where all the boats have gone"


def pitches(seed, count=60):
    return random.Random(seed).choices([60, 62, 64, 65, 67, 69, 71, 72], k=count)


def tune(values, length=240):
    return Song([Line([Syllable(notes=[Note(i * length, length, pitch)]) for i, pitch in enumerate(values)])])


def words(parts):
    return Song([Line([Syllable(part) for part in parts])])


def grouped(*songs):
    return groups([fingerprint(song) for song in songs])


def test_a_tune_is_found_in_any_key_scale_and_underlay():
    base = pitches(1)
    paired = words(["la"])
    paired.accompaniment = [Track(tune(base).notes, vocal=True)]
    copies = [
        tune([pitch + 5 for pitch in base], 960),
        tune([pitch for pitch in base for _ in range(2)]),
        tune([*base[:30], 61, *base[31:]]),
        tune(pitches(2, 200) + base[10:] + pitches(3, 200)),
        paired,
    ]
    for copy in copies:
        assert grouped(tune(base), tune(pitches(4)), copy) == [[0, 2], [1]]


def test_a_shared_phrase_is_not_a_copy():
    assert grouped(tune(pitches(1) + pitches(9, 12)), tune(pitches(2) + pitches(9, 12))) == [[0], [1]]
    assert grouped(words(ENGLISH.split()), words(["the river keeps the moon", ENGLISH[::-1]])) == [[0], [1]]


def test_a_text_is_found_however_it_is_cut_or_written():
    assert grouped(words(ENGLISH.split()), words(ENGLISH.upper().replace(",", "").replace(" ", "")[5:])) == [[0, 1]]
    assert grouped(words("风吹过远远的桥灯还亮着门开着云后头"), words("風吹過遠遠的橋燈還亮著門開著雲後頭")) == [[0, 1]]


def test_twins_of_twins_are_one_group():
    both = tune(pitches(1, len(ENGLISH.split())))
    for syllable, text in zip(both.syllables, ENGLISH.split(), strict=True):
        syllable.text = text
    assert grouped(words(ENGLISH.split()), tune(note.pitch for note in both.notes), both) == [[0, 1, 2]]


def test_songs_with_nothing_to_compare_stay_apart():
    assert grouped(tune([60]), tune([60, 60]), words(["..."])) == [[0], [1], [2]]


def test_hashed_splits_hold_out_a_tenth_whatever_the_order_and_names():
    prints = [fingerprint(tune(pitches(seed))) for seed in range(1000)]
    placed, clashes = place([Member("a", str(number), x) for number, x in enumerate(prints)])
    assert not clashes
    assert all(30 <= Counter(placed)[split] <= 70 for split in ("validation", "test"))
    assert place([Member("b", "other", x) for x in prints[::-1]])[0] == placed[::-1]


def test_a_song_between_train_and_test_is_held_out_and_reported():
    a, b = pitches(1), pitches(2)
    others = [Member("x", "a", fingerprint(tune(a)), "train"), Member("x", "b", fingerprint(tune(b)), "test")]
    placed, clashes = place([Member("mine", "medley", fingerprint(tune(a + b)))], others)
    assert placed == ["test"]
    assert [(song.id, twin.id) for song, twin in clashes] == [("medley", "a")]


def test_the_table_holds_out_enough_of_every_corpus():
    for name in corpora.NAMES:
        counts = Counter(frozen(name).values())
        if name in TEST_ONLY:
            assert set(counts) == {"test"}
        else:
            # The larger minimum is for corpora in which 80 songs have both words and a melody.
            test, validation = (5, 5) if name in ("rockcorpus", "pdsa-tunes") else (20, 10)
            assert counts["test"] >= test and counts["validation"] >= validation
            assert counts["train"] >= 0.6 * counts.total()
