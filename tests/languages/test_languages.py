import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages import Prosody
from mmsong.song import Line, Song, Syllable


def split(code, text):
    return " ".join("·".join(x.text for x in word) for word in Line(languages.get(code).split(text)).words)


def analyse(code, text):
    return languages.get(code).analyse(languages.get(code).split(text))


def test_get_takes_names_and_regions_and_lists_what_it_knows():
    assert [languages.get(code).code for code in ("EN", "en-GB", "zh_TW", "Cantonese")] == ["en", "en", "zh", "yue"]
    with pytest.raises(MmsongError, match=r"'xx'.*en \(English\).*ja \(Japanese\)"):
        languages.get("xx")


def test_importing_loads_no_dictionary():
    code = "import sys, mmsong.languages; print({'jieba', 'pyphen', 'numpy', 'pycrfsuite'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_wordless_syllables_and_unknown_languages_are_blank():
    lines = [Line([Syllable("a", False), Syllable(), Syllable("way")]), Line([Syllable()])]
    assert [[x.stress for x in line] for line in languages.analyse(Song(lines, "en"))] == [[0, None, 1], [None]]
    assert languages.analyse(Song(lines, "xx")) == [[Prosody()] * 3, [Prosody()]]


@pytest.mark.parametrize(
    ("code", "texts"),
    [
        ("en", "Hello|la la la|ooh na na|Silent night|baby baby oh|Moon river|Go|Rain rain go away|Hallelujah"),
        ("de", "Guten Abend|Der Wind weht über das Feld"),
        ("fr", "Mon amour|Le vent souffle sur la plaine"),
        ("zh", "春风吹过小河|我爱你 I love you|月亮照著我的故鄉"),
        ("yue", "我哋唔知佢喺邊度|這刻仍未怕，但若共你講，亦似夢的路"),
        ("ja", "さくら|川の流れを見ている"),
        ("it", "Il sole splende sopra il mare"),
        ("es", "El viento canta en mi corazón"),
        ("pt", "O vento não canta no meu coração"),
        ("sv", "Vinden sjunger över ängen och skogen"),
        ("la", "Ave Maria gratia plena Dominus tecum|Kyrie eleison"),
        ("ru", "Ветер поёт над рекой, и мы идём домой"),
        ("ko", "바람이 노래해 baby I love you"),
        (None, "|123 ..."),
    ],
)
def test_detect(code, texts):
    assert {text: languages.detect(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), code)


def test_german():
    words = "A·bend Quel·le Glo·cke lieb·lich hin·aus Früh·ling Li·li·e Träu·me"
    assert split("de", words.replace("·", "")) == words
    stresses = [x.stress for x in analyse("de", "der Mond vergessen geben Gebet zurück marschieren Abendrot")]
    assert stresses == [0, 1, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 2]
    assert len({analyse("de", word)[-1].rhyme for word in ("Lied", "zieht")}) == 1


def test_french_sings_the_mute_e_except_before_a_vowel():
    assert split("fr", "La lune pleine, belle amie") == "La lu·ne plei·ne, bel·le‿a·mi·e"
    assert split("fr", "une heure, une haine, qu'il aime !") == "u·ne‿heu·re,‿u·ne hai·ne, qu'il ai·me !"
    assert split("fr", "bel|le amie") == "bel·le a·mi·e"
    assert [x.stress for x in analyse("fr", "ils chantent doucement la rose")] == [0, 1, 0, 0, 0, 1, 0, 1, 0]
    assert len({analyse("fr", word)[-1].rhyme for word in ("temps", "chant", "souvent")}) == 1


def test_japanese_counts_morae_and_needs_readings():
    assert split("ja", "きょう がっこう、スーパー ｶﾞｲﾄﾞ") == "きょ·う が·っ·こ·う、 ス·ー·パ·ー ガ·イ·ド"
    assert split("ja", "川{かわ}の 青空（あおぞら） 2人{ふたり}") == "か·わ·の あ·お·ぞ·ら ふ·た·り"
    assert [x.rhyme for x in analyse("ja", "きょうカーん")] == ["o", "u", "a", "a", "n"]


def test_kanji_need_a_reading_without_the_analyser(monkeypatch):
    monkeypatch.setattr("mmsong.languages.japanese._analyser", lambda: None)
    with pytest.raises(MmsongError, match=r"青空 needs a reading.*\.\[japanese\]"):
        split("ja", "あの青空へ")


def test_kanji_and_digits_are_read_unless_the_user_gives_their_kana():
    pytest.importorskip("sudachidict_core")
    assert split("ja", "私は2人で 何を見る") == "わ·た·し·は·ふ·た·り·で な·に·を·み·る"
    assert split("ja", "本気{まじ}で歌う") == "ま·じ·で·う·た·う"


def test_romaji_is_sung_in_morae_and_english_is_not():
    assert split("ja", "Zutto issho ni, konnichiwa") == "Zu·t·to i·s·sho ni, ko·n·ni·chi·wa"
    assert split("ja", "take me home") == "take me home"
    assert [x.rhyme for x in analyse("ja", "kyō wa zutto")] == ["o", "a", "u", None, "o"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("en", "The D·J drove to L·A, past N·Y·C"),
        ("en", "Two C·Ds and the F·B·I"),
        ("en", "LA LA LA"),
        ("en", "I LOVE you, hmm, SHH, WOAH there"),
        ("es", "No ten·go ver·güen·za, pa·ís de po·e·tas"),
        ("es", "Te‿e·cho de me·nos, ciu·dad de la hier·ba"),
        ("es", "Can·ta. A·ho·ra‿el buey se·rá al·go"),
        ("it", "Il mio cuo·re‿ha pa·u·ra,‿a·mo·re mi·o"),
        ("it", "La gio·ia dei miei fi·gli, la no·stal·gi·a"),
        ("pt", "Mi·nha ra·i·nha sa·iu da prai·a"),
        ("pt", "His·tó·ria de‿á·gua, lu·a,‿a·in·da não"),
    ],
)
def test_syllables_as_they_are_sung(code, words):
    assert split(code, words.replace("·", "").replace("‿", " ")) == words


@pytest.mark.parametrize(
    ("code", "typed", "sung"),
    [
        ("en", "at 6:05", "at six oh five"),
        ("en", "9:00 or 11:30 pm", "nine o'clock or eleven thirty PM"),
        ("en", "3am, 4 a.m. and 2 amps", "three AM, four AM and two amps"),
        ("de", "um 6:30", "um sechs Uhr dreißig"),
        ("es", "2 rosas", "dos rosas"),
        ("zh", "第2次 看2次海", "第二次 看两次海"),
        ("zh", "2:30起床", "两点三十分起床"),
    ],
)
def test_times_and_numbers_become_words(code, typed, sung):
    assert Line(languages.get(code).split(typed)).text == sung


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("es", "CANta canTAR LÁgrima caMIÓN DÍa esTOY CANtan"),
        ("it", "aMOre citTÀ MUsica aMIco PIANgere veDEre vorREI"),
        ("pt", "coraÇÃO CAsa aQUI ÓRfão ninGUÉM CANtam aMOR"),
    ],
)
def test_romance_stress(code, words):
    for word in words.split():
        syllables = languages.get(code).split(word)
        assert [x.stress for x in languages.get(code).analyse(syllables)] == [x.text.isupper() for x in syllables]


@pytest.mark.parametrize(
    ("code", "first", "rhyming", "near", "other"),
    [
        ("en", "time", "rhyme", "mind", "tide"),
        ("en", "day", "LA", "day", "dawn"),
        ("de", "Glück", "zurück", "Schritt", "Sinn"),
        ("es", "casa", "plaza", "lágrima", "cosa"),
        ("es", "hoy", "estoy", "sol", "ley"),
        ("it", "cuore", "amore", "sole", "mare"),
        ("pt", "mão", "coração", "mão", "mãe"),
    ],
)
def test_rhymes_and_near_rhymes(code, first, rhyming, near, other):
    a, b, c, d = (analyse(code, f"to the {word}")[-1].rhyme for word in (first, rhyming, near, other))
    coarse = languages.get(code).near_rhyme
    assert (a == b, coarse(a) == coarse(c), a == d) == (True, True, False)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("Neon taxi, plastic dragon", "en"),
        ("La luna duerme junto al mar", "es"),
        ("Resta la nostalgia del mare", "it"),
        ("Você vai sair de casa", "pt"),
        ("no te amo, no te necesito", "es"),
        ("sakura no hana ga saku yoru ni", "ja"),
        ("wǒ zài zhè lǐ děng nǐ", "zh"),
        ("ngo5 hai2 dou6 dang2 nei5", "yue"),
    ],
)
def test_short_and_romanised_lyrics_are_identified(words, code):
    assert languages.detect(words) == code


def test_an_unsure_guess_says_so(caplog):
    languages.detect("The river keeps the moon", notice=True)
    assert not caplog.text
    languages.detect("una rosa", notice=True)
    assert "`language=`" in caplog.text


@pytest.mark.parametrize("code", [*languages.built_in(), "cs", "mr", "ko"])
@given(text=st.text("aequyhlst'é-. 1|{}\\‿春々かーゝ，İ²٣वा바", max_size=12))
def test_any_text_is_split_or_refused_and_any_syllables_are_analysed(code, text):
    language = languages.get(code)
    pieces = [Syllable(piece, False) for piece in text.split()]
    assert len(language.analyse(pieces)) == len(pieces)
    try:
        syllables = language.split(text)
    except MmsongError:
        return
    assert all(x.text and x.text == x.text.strip() for x in syllables)


def test_english_refuses_a_written_line_with_the_wrong_article_or_a_word_in_two():
    bad = ["Under a umbrella", "A old friend", "a uncle", "an table", "Through every thing"]
    good = ["an hour on a one way street", "a union", "a useful nap", "an umbrella", "every one of them", "Anna eats"]
    assert [x for x in bad + good if languages.get("en").reads_badly(x, [])] == bad
