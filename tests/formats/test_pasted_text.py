"""Each kind of line that stands around a lyric, in the ways that people type it, and sung lines that resemble it."""

import html
import logging
import time

import pytest

import mmsong
from mmsong.errors import MmsongError
from mmsong.formats import text
from mmsong.formats.options import ReadOptions
from mmsong.formats.text import parse

A, B = "The river keeps the moon", "And gives it back by day"
C, D = "Carry me home tonight", "Over the water wide"
ZH = "春风吹过小河边\n月亮照着我的故乡"


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO, "mmsong")


def lines(song):
    return [line.text for line in song.lines]


def labels(song):
    return [line.section for line in song.lines]


UNSUNG = """\
[Female vocal] [soft piano]
[Genre: dream pop] [Tempo: slow]
[Style: folk]
(whispered)
(Big harmonies)
27 Embed
River lyrics © Example Music Ltd
CAPO 3 (play in G)
Riff 1:
(Guitar solo)
(repeat and fade)
*laughs*
You might also like
See The River Band LiveGet tickets as low as $31
Advertisement
Submit Corrections
Thanks to riverfan for adding these lyrics.
Lyrics powered by Example
www.example.org/river
e|--0--2h3--|--5/7--|
B|--1-----1--| (x2)
G:-----0-----
D#|---12b14r12~~---|
E-----3---3-----
HH|x-x-x-x-x-x-x-x-|
|-----0-----|
G 320003
Am: x02210  C: x32010
Capo 2
capo on 3rd fret
Capo: IV
(No capo)
Standard tuning
Tuning: E A D G B E
Key of Bb
Key: G | Capo 2 | 96 bpm
Time: 3/4
Strumming: D DU UDU
D DU UDU
Chords used: G, C, D
{define: G base-fret 1 frets 3 2 0 0 0 3}
{comment: softly here}
Mixed by: N. O. Body
Mixed & mastered by: Nobody
Writer(s): A. Nonymous
Backing Vocals: The Birds
Acoustic Guitar: Old Anon
CCLI Song # 1234567
Letra y música: Anónimo
Used by permission.""".splitlines()


@pytest.mark.parametrize("row", UNSUNG)
def test_a_line_that_is_not_sung_is_left_out_with_a_notice(row, caplog):
    for place, pasted in ((2, f"[Verse]\n{row}\n{A}\n{B}"), (4, f"[Verse]\n{A}\n{B}\n{row}")):
        caplog.clear()
        song = parse(pasted)
        assert (lines(song), labels(song)) == ([A, B], ["verse"] * 2)
        assert f"line {place}" in caplog.text


SUNG = """\
(oh yeah)
(keeps the moon)
(all night long)
Oh------
A------men
A B C D E F G
B-A-D
Do Re Mi
La La La
Am I the one
Key of my heart
Time: it never stops
Capo
Music: all that I have left
Produced by the rain
Made By The Water
Listen: the night is long
Tom said: hold the door
You and/or me
Kill me softly (softly)
I love you - and you love me
Drop it down
[Be sure to] Hold on
Beside [her] cheek
You might also like me
Solo en la noche
R&B and you & I
If x < y and y > z""".splitlines()


@pytest.mark.parametrize("row", SUNG)
def test_a_sung_line_that_resembles_one_stays(row, caplog):
    song = parse(f"{A}\n{row}\n{B}", "en")
    assert [x.syllables for x in song.lines] == [mmsong.languages.get("en").split(x) for x in (A, row, B)]
    assert not caplog.text


@pytest.mark.parametrize(
    "pasted",
    [
        f"[Verse 1][Male vocal]\n{A}\n{B}\n\n[Full band] [Chorus] (loud)\n{C}\n{D}",
        f"[Verse 1 | soft piano]\n{A}\n[breath]\n{B}\n\n[Big Final Chorus]\n{C}\n{D}\n[End]",
        f"[Dream pop, slow]\n[Verse]\n[Soft]\n\n{A}\n{B}\n[End Verse]\n[Chorus]\n{C}\n{D}",
        f"[Verse] [softly] {A}\n{B} [with feeling]\n[Chorus]\n(spoken) {C}\nOver the [pause] water wide",
        f"**Verse 1:** {A}\n{B}\n**Chorus:** {C}\n{D}",
        f"3 ContributorsTranslationsEspañolRiver Lyrics[Verse]\n{A}\n{B}You might also like[Chorus]\n{C}\n{D}1.2KEmbed",
        f"1 Contributor\nTranslations\nDeutsch\nRiver Lyrics\nA song about a river, and… Read More\n[Verse]\n{A}\n{B}\n"
        f"You might also like\nBlue Hill\nOld Anon\nNight Bus\nThe Birds\nwindow\nNobody\n[Chorus]\n{C}\n{D}\nEmbed",
        f"<p>[Verse]<br>{A}<br/>{B}</p><p><b>[Chorus]</b><BR />\n{C}<br>\n<i>{D}</i></p>",
        f'<html><head><title>x</title>\n<style>p {{}}</style></head><div class="a">\nVerse\n<br>{A}\n<br>{B}\n<br>\n'
        f"<br>Chorus\n<br>{C}\n<br>{D}\n</div></html>",
        f"[Verse]\\n{A}\\n{B}\\n\\n[Chorus]\\n{C}\\n{D}",
        f"[Verse] {A} / {B} // [Chorus] / {C}/ {D}",
        f"Verse\n{A}/{B}\nChorus\n{C} /\n{D}",
        f"# a comment\n{{sov}}\n{A}\n{B}\n{{eov}}\n{{sot}}\nthe riff\n{{eot}}\n{{c: Chorus}}\n{C}\n{D}\n{{new_page}}",
        f"Verso 1\n{A}\n{B}\n\nRefrão:\n{C}\n{D}",
        f"Prima strofa:\n{A}\n{B}\n\nRit.:\n{C}\n{D}",
        f"[Verse]\nTOM: {A}\nAnna Lee: {B}\n[Chorus]\nBOTH:\n{C}\n(All) {D}",
        f"[Verse]\nSolo: {A}\nSoprano & Alto: {B}\n[Chorus]\nSinger 2: {C}\nv1:{D}",
        f"River - Old Anon\nLyrics by Old Anon\nSitar: N. O. Body\n\n[Verse]\n{A}\n{B}\n[Chorus]\n{C}\n{D}\n\n"
        "Recorded at River Studio",
        f'"River" lyrics\nOld Anon Lyrics\n\n[Verse]\n{A}\n{B}\n[Chorus]\n{C}\n{D}Embed\nShare\nCancel',
        f"River\nSong by Old Anon\nOverview\nLyrics\n[Verse]\n{A} | {B}\n[Chorus]\n{C}\n{D}",
    ],
    ids=range(20),
)
def test_a_pasted_page_gives_the_clean_song(pasted):
    song = parse(pasted)
    assert (lines(song), labels(song)) == ([A, B, C, D], ["verse", "verse", "chorus", "chorus"])


@pytest.mark.parametrize(
    "pasted",
    [
        f"1\n00:00:01,000 --> 00:00:03,000\n<i>♪ {A} ♪</i>\n\n2\n00:00:03,500 --> 00:00:05,000\n{{\\an8}}- {B}\n\n"
        f"3\n00:00:06,000 --> 00:00:19,000\n[Music]\n\n4\n00:00:30,000 --> 00:00:35,000\n{C}\n{D}\n",
        f"WEBVTT\nKind: captions\n\nintro\n00:01.000 --> 00:03.000 align:start\n<v Tom>{A}\n{B}\n\nNOTE a note\n\n"
        f"last\n00:30.000 --> 00:33.000\n{C}\n{D}",
        f"WEBVTT\n\n00:00:01.000 --> 00:00:03.000\n \n{A}\n\n00:00:03.000 --> 00:00:03.010\n{A}\n \n\n"
        f"00:00:03.010 --> 00:00:05.000\n{A}\nAnd<00:00:03.500><c> gives it back by day</c>\n\n"
        f"00:00:30.000 --> 00:00:35.000\n{C}\n{D}",
        f"0:00:01.000,0:00:03.000\n{A}\n{B}\n\n0:00:30.000,0:00:33.000\n{C}\n{D}",
        f"[Events]\nDialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,{{\\k20}}{A}\\N{B}\n"
        f"Dialogue: 0,0:00:30.00,0:00:33.00,Default,,0,0,0,,{C}\\N{D}",
        f"0:01\n[Music]\n0:12\n{A}\n0:16\n{B}\n0:58\n{C}\n1:02\n{D}",
        f"(0:12) {A}\n00:16 - {B}\n0:58 {C}\n1:02 {D}",
        f"[2:30]{A}\n[2:31]{B}\n[2:32]{C}\n[2:33]{D}",
        f"[100,900]The(100,200) river keeps the moon(300,700)\n[1000,900]{B}\n[2000,900]{C}\n[3000,900]{D}",
    ],
    ids=range(9),
)
def test_subtitles_and_transcripts_give_their_words(pasted):
    song = parse(pasted)
    assert (lines(song), set(labels(song)), song.title) == ([A, B, C, D], {None}, None)


def test_a_repeated_subtitle_and_a_time_of_day_are_sung():
    assert lines(parse(f"00:01.000 --> 00:03.000\n{A}\n\n00:03.000 --> 00:05.000\n{A}")) == [A, A]
    assert lines(parse("6:05 and I wake\n7:30 on the train")) == ["six oh five and I wake", "seven thirty on the train"]


@pytest.mark.parametrize(
    "top",
    [
        "作词 Lyricist：某甲",
        "词/曲：某甲",
        "Guitar 吉他：某甲",
        "作曲：某甲\n协力：某某录音棚",
        "混音/母带 : 某甲",
        "录音师：某甲",
        "编曲：某甲\n马头琴：某乙/某丙",
        "【未经许可不得翻唱】",
    ],
)
def test_chinese_credits(top):
    song = parse(f"{top}\n{ZH}")
    assert (song.text, labels(song)) == (ZH, [None, None])


def test_chinese_speech_after_a_credit_is_sung():
    assert lines(parse("作词：某甲\n他说：明天会更好\n我问：你在哪里")) == ["他说：明天会更好", "我问：你在哪里"]


@pytest.mark.parametrize(
    "spell",
    [html.escape, lambda x: html.escape(html.escape(x)), lambda x: x.encode("ascii", "xmlcharrefreplace").decode()],
)
def test_entities_are_their_characters(spell):
    assert parse(spell('I can\'t find "the café"')).text == 'I can\'t find "the café"'


def test_garbled_utf_8_is_repaired_with_a_notice(caplog):
    assert parse("I don’t know the café".encode().decode("cp1252")).text == "I don’t know the café"
    assert "encoding" in caplog.text


@pytest.mark.parametrize("hyphen", ["-", " - ", "- ", " -- "])
def test_typed_hyphens_are_syllables(hyphen):
    song = parse("A beau-ti-ful fi-re is burn-ing\nOn ev-er-y ta-ble".replace("-", hyphen))
    assert (song.text, song.language) == ("A beautiful fire is burning\nOn every table", "en")
    assert [len(line.syllables) for line in song.lines] == [9, 6]


def test_hyphens_in_ordinary_words_stay():
    assert parse("A well-known river - a way to go\nla-la-la").text == "A well-known river - a way to go\nla-la-la"


@pytest.mark.parametrize("call", ["Ooh, yeah", "Yeah", "Oh Oh Oh", "Come on", "One, two, three", "Mmm...", "(Hey you)"])
def test_an_opening_ad_lib_is_no_title(call):
    song = parse(f"{call}\n\n{A}\n{B}")
    assert (song.title, lines(song)) == (None, [call, A, B])


def test_a_number_is_sung_unless_it_counts_verses():
    assert lines(parse(f"{A}\n17\n{B}\n\n21\n{C}")) == [A, "seventeen", B, "twenty-one", C]
    assert lines(parse(f"3\n2\n1\n{A}")) == ["three", "two", "one", A]
    assert labels(parse(f"1\n{A}\n2\n{B}")) == ["verse", "verse"]


@pytest.mark.parametrize("tag", ["[Solo]", "[Instrumental]", "(Guitar Solo)", "[Sax riff]"])
def test_an_instrumental_passage_neither_labels_nor_repeats_words(tag):
    song = parse(f"[Verse]\n{A}\n\n{tag}\n\n{B}\n\n{tag}\n\n[Outro]\n{C}")
    assert (lines(song), labels(song)) == ([A, B, C], ["verse", None, "outro"])


@pytest.mark.parametrize("again", ["(Repeat chorus)", "Chorus x2", "Repetir el estribillo", "{chorus}"])
def test_a_repeat_of_an_unlabelled_chorus_names_the_cure(again, caplog):
    assert lines(parse(f"{A}\n{B}\n\n{C}\n{D}\n\n{again}")) == [A, B, C, D]
    assert "Line 7 asks for the chorus" in caplog.text and "[Chorus]" in caplog.text


@pytest.mark.parametrize(
    ("words", "encoding"), [("I’ll wait", "cp1252"), ("小船慢慢漂", "gbk"), ("바람이 노래해", "cp949")]
)
def test_a_guessed_encoding_is_said_with_its_option(words, encoding, caplog):
    assert text.read(words.encode(), ReadOptions()).text == words and "encoding=" not in caplog.text
    assert text.read(words.encode(encoding), ReadOptions()).text == words and "encoding=" in caplog.text


@pytest.mark.parametrize(
    "row",
    ["a-" * 4000, "G " * 4000 + "x", "[" * 9000, "(la " * 2000, "e|" + "-" * 9000 + "é", "<a " * 3000, "a: " * 3000],
    ids=range(7),
)
def test_a_hostile_line_is_answered_quickly(row):
    start = time.process_time()
    try:
        song = parse(f"{A}\n{row}", "en")
    except MmsongError as error:
        assert "line 2" in str(error)
    else:
        assert song.lines[0].text == A
    assert time.process_time() - start < 5
