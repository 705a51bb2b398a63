import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.song import Line, Syllable

ENGLISH = languages.get("en")


def split(text):
    return " ".join("·".join(x.text for x in word) for word in Line(ENGLISH.split(text)).words)


def analyse(text):
    return ENGLISH.analyse(ENGLISH.split(text))


@pytest.mark.parametrize(
    "words",
    [
        "riv·er lit·tle ti·ger re·mem·ber a·way be·yond with·out some·one eve·ning love·ly shin·ing see·ing",
        "fire hour de·sire flow·er high·er cru·el ev·ery rus·tling i·ron rhy·thm po·em smile",
        "heav'n o'er lov'd ev·'ry pow'r ne'er what·e'er be·lov·èd bless·èd lov·eth sing·in' 'tis hon·our",
        "don’t I’ll could·n’t “Hel·lo,” (ba·by) well-·known A-·maz-·ing ca·fé na·ïve",
        "out·side in·side up·stairs some·thing no·where sea·side bed·side lip·stick sun·light it·self heart·ache",
        "mis·take dis·ap·pear un·a·fraid for·ev·er·more up·on with·in com·mand de·stroy for·sake im·plore",
        "guid·ing prais·es free·ly fol·low·ing run·ning heav'n·ly grand·moth·er wa·ter un·der gar·den",
        "zor·bling loooove mmm un·lov·ing star·shine",
    ],
)
def test_words_split_as_they_are_sung(words):
    assert split(words.replace("·", "")) == words


@pytest.mark.parametrize(
    ("written", "sung"),
    [
        ("21 guns", "twenty-one guns"),
        ("in 1999,", "in nineteen ninety-nine,"),
        ("1,000 miles", "one thousand miles"),
        ("the 4th & the 60s", "the fourth and the sixties"),
        ("Mr. Moon has $5 and 50% <3", "Mister Moon has five dollars and fifty percent <3"),
        ("007", "zero zero seven"),
        ("gone—for good - yes !", "gone— for good - yes !"),
        ('<b>&" stays', '<b>&" stays'),
        ("... ♪", ""),
    ],
)
def test_digits_and_punctuation(written, sung):
    assert Line(ENGLISH.split(written)).text == sung


def test_marks_overrule_the_split():
    assert split(r"fi|re, flower| ev|e|ry the‿evening a\|b| | -|") == "fi·re, flower ev·e·ry the‿eve·ning a|b -"


def test_another_alphabet_needs_marks():
    with pytest.raises(MmsongError, match="bars"):
        ENGLISH.split("река")
    assert split("ре|ка") == "ре·ка"


def test_stress_follows_the_part_of_speech():
    found = analyse("They will record the record")
    assert [x.stress for x in found] == [0, 0, 0, 1, 0, 1, 0]
    assert [x.pos for x in found] == ["PRON", "AUX", "VERB", "VERB", "DET", "NOUN", "NOUN"]
    assert found[-1].tag == "NN"


@pytest.mark.parametrize(
    ("pieces", "stresses"),
    [("ev e ry", [1, 0, 0]), ("heaven", [1]), ("de si re", [0, 1, 0]), ("vic to rious", [0, 1, 0]), ("a- way", [0, 1])],
)
def test_a_score_may_split_a_word_its_own_way(pieces, stresses):
    found = ENGLISH.analyse([Syllable(piece, False) for piece in pieces.split()])
    assert [x.stress for x in found] == stresses
    assert [x.rhyme is not None for x in found] == [False] * (len(stresses) - 1) + [True]


def test_rhyming_words_share_a_key_that_others_lack():
    groups = ["day away weigh", "fire desire higher", "love above of", "river deliver", "sea memory", "move", "ever"]
    keys = [{analyse(word)[-1].rhyme for word in group.split()} for group in groups]
    assert [len(key) for key in keys] == [1] * len(groups)
    assert len(set.union(*keys)) == len(groups)


@pytest.mark.parametrize(
    ("line", "rhyme"),
    [("God lives", "gives"), ("all our lives", "drives"), ("shed a tear", "year"), ("every knee shall bow", "now")],
)
def test_a_homograph_has_the_sense_that_songs_give_it(line, rhyme):
    assert analyse(line)[-1].rhyme == analyse(rhyme)[-1].rhyme


def test_lookup_knows_only_real_words():
    assert ENGLISH.lookup("River") == (("Riv", "er"), (1, 0))
    assert ENGLISH.lookup("the") == (("the",), (0,))
    assert [ENGLISH.lookup(text) for text in ("zorbling", "", "a.m.", "two words")] == [None] * 4


@given(st.text("abcdeghilmnorstuwy'éß- ", max_size=30))
def test_no_letter_is_lost_and_every_syllable_is_analysed(text):
    syllables = ENGLISH.split(text)
    assert [c for x in syllables for c in x.text if c.isalpha()] == [c for c in text if c.isalpha()]
    assert all(x.text for x in syllables)
    assert len(ENGLISH.analyse(syllables)) == len(syllables)


def test_where_keeps_its_w_and_inside_is_stressed_as_it_is_sung():
    english = languages.get("en")
    assert [x.text for x in english.split("nowhere anywhere")] == ["no", "where", "an", "y", "where"]
    assert [x.stress for x in english.analyse(english.split("inside"))] == [2, 1]
