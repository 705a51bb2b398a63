from dataclasses import replace

import pytest
from tiny import verse, walk

import mmsong
from mmsong import corpora, languages
from mmsong.corpora.preparation import prepare
from mmsong.errors import MmsongError
from mmsong.formats import text
from mmsong.song import Line

PLUGIN = """
from mmsong.languages.hyphenated import Hyphenated

class Turkish(Hyphenated):
    code, name = "tr", "Turkish"

    def stress(self, syllables):
        return -1
"""


def split(code, words):
    return " ".join("·".join(x.text for x in word) for word in Line(languages.get(code).split(words)).words)


def analyse(code, words):
    return languages.get(code).analyse(languages.get(code).split(words))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("gl", "O ven·to can·ta, rí·o de po·e·sí·a"),
        ("nl-BE", "De wind zingt o·ver het wa·ter"),
        ("ru", "Ве·тер по·ёт над ре·кой, мо·я се·мья в‿по·ле"),
        ("cs", "Srd·ce v‿le·se zpí·vá"),
        ("no", "Vin·den syn·ger o·ver"),
        ("el", "Ο ά·νε·μος"),
        ("mr", "वा·रा गा·तो प्रे·मा·चे"),
        ("th", "ความ·รัก"),
        ("ko", "“바·람·이 노·래·해, ba·by 사·랑·해!”"),
        ("am", "ነ·ፋ·ሱ"),
    ],
)
def test_a_language_without_a_class_is_split_and_survives_a_lyric_file(code, words):
    plain = words.replace("·", "").replace("‿", " ")
    assert split(code, plain) == words
    song = text.parse(plain, code)
    again = text.parse(text.write(song).decode())
    assert (again.language, again.syllables) == (languages.get(code).code, song.syllables)


def test_stress_is_given_only_where_it_is_fixed_and_rhymes_are_found():
    assert [x.stress for x in analyse("pl", "wiatr nauka")] == [None, 0, 1, 0]
    assert [x.stress for x in analyse("cs", "okolo")] == [1, 0, 0]
    assert [x.stress for x in analyse("gl", "amore")] == [None] * 3
    assert [x.rhyme for x in analyse("gl", "amore cuore sole") if x.rhyme] == ["ore", "ore", "ole"]
    assert [x.rhyme for x in analyse("ko", "랑 강 해")] == ["ang", "ang", "ae"]


@pytest.mark.parametrize(
    ("code", "words", "message"),
    [("nl", "21 rozen", "how 21 is sung"), ("ko", "3월", "how 3 is sung"), ("it", "바람", "not in the Latin alphabet")],
)
def test_what_cannot_be_sung_is_refused(code, words, message):
    with pytest.raises(MmsongError, match=message):
        languages.get(code).split(words)


def test_a_detected_language_is_used_or_the_message_says_how_to_add_it():
    assert text.parse("El viento canta en mi corazón").language == "es"
    with pytest.raises(MmsongError, match=r"'fi'.*new-languages"):
        text.parse("Tuuli laulaa järven yllä ja minä kuljen kotiin")
    with pytest.raises(MmsongError, match=r"'fi' is not known.*hyph_CODE\.dic.*entry point mmsong\.languages"):
        languages.get("fi")


def test_a_midi_file_of_whole_words_in_an_unknown_language_is_read(tmp_path):
    song = walk("la " * 8)
    for syllable, word in zip(song.syllables, "Tuuli laulaa järven yllä ja minä kuljen kotiin".split(), strict=True):
        syllable.text = word
    replace(song, language=None).save(tmp_path / "a.kar")
    assert mmsong.read(tmp_path / "a.kar").text.split() == song.text.split()


def test_own_patterns_add_a_language(tmp_path):
    (folder := tmp_path / "home" / "languages").mkdir(parents=True)
    assert not languages.knows("fi")
    (folder / "hyph_fi.dic").write_text("UTF-8\n1pe\no1a\n")
    assert split("fi", "nopea ainoa") == "no·pea ai·no·a"
    (folder / "hyph_la.dic").write_text("1ba\n")
    with pytest.raises(MmsongError, match=r"hyph_la\.dic: its patterns cannot be read"):
        languages.get("la")


def test_another_package_registers_a_class(tmp_path, monkeypatch, request):
    (info := tmp_path / "turkish-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: turkish\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mmsong.languages]\ntr = turkish:Turkish\naz = turkish:Turkish\n")
    (tmp_path / "turkish.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    languages._registered.cache_clear()
    request.addfinalizer(languages._registered.cache_clear)
    song = text.parse("Rüzgâr şarkı söylüyor", "tr")
    assert [x.text for x in song.syllables] == ["Rüz", "gâr", "şar", "kı", "söy", "lü", "yor"]
    assert [x.stress for x in languages.analyse(song)[0]] == [0, 1, 0, 1, 0, 0, 1]
    with pytest.raises(MmsongError, match="'az' cannot be loaded from turkish:Turkish"):
        languages.get("az")


@pytest.mark.parametrize("code", ["es", "ko"])
def test_25_songs_among_lyric_sheets_fill_every_split(tmp_path, code):
    (folder := tmp_path / "songs").mkdir()
    for seed in range(25):
        walk(verse(code, seed), seed, language=code).save(folder / f"{seed}.musicxml")
    for seed in range(25, 75):
        (folder / f"{seed}.txt").write_text(verse(code, seed), "utf-8")
    report = prepare(folder, language=code, jobs=1)
    assert (report.languages, report.rejects) == ({code: 75}, {})
    assert {x.split for x in corpora.load(corpora=["songs"]) if x.song.has_melody} == {"train", "validation", "test"}


def test_a_folder_that_leaves_nothing_to_validate_on_says_so(tmp_path, caplog):
    for copy in range(5):
        walk(verse("es", 0), language="es").save(tmp_path / "songs" / f"{copy}.json")
    prepare(tmp_path / "songs", jobs=1)
    assert "No song is held out for validation" in caplog.text
