import pytest

from mmsong import Key, Line, MmsongError, Note, Song, Syllable, read
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions

ENGLISH = "The night is long, and the wind is cold, And I am far from home."


def raw(texts, word_end=True, **fields):
    notes = (Note(480 * index, 480, (67, 71, 74, 72, 66)[index % 5]) for index in range(len(texts)))
    return Song([Line([Syllable(text, word_end, [note]) for text, note in zip(texts, notes, strict=True)])], **fields)


def words(song):
    return ["".join(syllable.text for syllable in word) for line in song.lines for word in line.words]


def test_finds_and_names_the_unknowns():
    song = raw(ENGLISH.split(), guessed={"lines"})
    done = complete(song)
    assert (done.language, done.key.fifths, done.guessed) == ("en", 1, {"key", "language", "lines"})
    assert done.lines[-1].text == "And I am far from home."
    assert song == raw(ENGLISH.split(), guessed={"lines"})


def test_what_the_file_says_stands():
    song = raw(ENGLISH.split(), language="de", keys=[Key(-4)])
    assert complete(song) == song


def test_without_guessing_only_the_language_and_the_options_apply():
    done = complete(raw("月亮照故乡", guessed={"lines"}), guess=False)
    assert (done.language, done.keys, len(done.lines), len(words(done))) == ("zh", [], 1, 5)
    done = complete(done, ReadOptions(language="Cantonese", breaks=(2,)), guess=False)
    assert (done.language, done.text, done.guessed) == ("yue", "月亮\n照故乡", set())


def test_an_unknown_language_is_refused():
    with pytest.raises(MmsongError, match="'xx' is not known"):
        complete(raw(["la"]), ReadOptions(language="xx"))


@pytest.mark.parametrize("word_end", [True, False])
def test_chinese_gets_word_ends(word_end):
    assert words(complete(raw("月亮和故乡", word_end))) == ["月亮", "和", "故乡"]


def test_stated_word_ends_survive():
    song = raw("月亮和故乡")
    song.syllables[1].word_end = False
    assert words(complete(song)) == ["月", "亮和", "故", "乡"]


def test_breaks_count_notes_and_replace_the_lines():
    song = raw(list("abcdefgh"), language="en")
    syllables = song.syllables
    syllables[0].notes += syllables.pop(1).notes
    song.lines = [Line(syllables[:3], "verse", True), Line(syllables[3:], "chorus", True)]
    lines = complete(song, ReadOptions(breaks=(2, 6, 8))).lines
    assert [(x.text, x.section, x.section_start) for x in lines] == [
        ("a", "verse", True),
        ("c d e f", "verse", False),
        ("g h", "chorus", True),
    ]
    with pytest.raises(MmsongError, match="notes 1 to 2 are sung to one syllable"):
        complete(song, ReadOptions(breaks=(1,)))


@pytest.mark.parametrize(
    ("breaks", "cause"), [((0,), "notes 1 to 4"), ((5,), "notes 1 to 4"), ((3, 2), "2 after 3"), ((), "empty")]
)
def test_bad_breaks(breaks, cause):
    with pytest.raises(MmsongError, match=cause):
        complete(raw([""] * 4), ReadOptions(breaks=breaks))


def test_breaks_need_a_melody():
    with pytest.raises(MmsongError, match="there are none"):
        complete(Song([Line([Syllable("moon")])], "en"), ReadOptions(breaks=(1,)))


@pytest.mark.parametrize("suffix", [".mid", ".kar", ".musicxml", ".ustx", ".json"])
@pytest.mark.parametrize("joined", [(), (1,), (0, 1, 2, 3)])
def test_our_own_word_ends_survive_a_round_trip(tmp_path, suffix, joined):
    song = raw("月亮和故乡", language="zh")
    for index in joined:
        song.syllables[index].word_end = False
    song.save(tmp_path / f"a{suffix}")
    assert words(read(tmp_path / f"a{suffix}")) == words(song)
