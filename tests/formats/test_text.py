import logging
import unicodedata

import pytest
from hypothesis import given
from strategies import songs

import mmsong
from mmsong.errors import MmsongError
from mmsong.formats import text
from mmsong.formats.charset import decode
from mmsong.formats.options import ReadOptions
from mmsong.formats.text import parse, section_label
from mmsong.song import Line, Song, Syllable

VERSE = "The river keeps the moon\nAnd gives it back by day"
CHORUS = "Carry me home tonight\nOver the water wide"
SECOND = "A candle in the café\nIs all I have to show"
LYRIC = f"[Verse]\n{VERSE}\n\n[Chorus]\n{CHORUS}\n\n[Verse]\n{SECOND}\n"
SUNG = [("verse", VERSE), ("chorus", CHORUS), ("verse", SECOND)]


def sections(song):
    return [(lines[0].section, "\n".join(line.text for line in lines)) for lines in song.sections]


def sounds(song):
    return [[[(x.text, x.reading) for x in line.syllables] for line in lines] for lines in song.sections]


def read(data, **options):
    return text.read(data, ReadOptions(**options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends(encoding, line_end):
    assert sections(read(LYRIC.replace("\n", line_end).encode(encoding))) == SUNG


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("春风吹过小河边\n月亮照着我的故乡", "gbk"),
        ("春風吹過小河邊\n月亮照著我的故鄉", "big5"),
        ("さくらのはながさいた\nそらはあおくひろい", "shift_jis"),
        ("Über die Brücke weht der Wind\nSüße Träume für das Kind", "latin-1"),
        ("don’t go", "cp1252"),
        ("I don’t know why you’re gone\n“Come home,” the river said", "cp1252"),
    ],
)
def test_legacy_encodings(words, encoding):
    assert read(words.encode(encoding)).text == words


@pytest.mark.parametrize(
    "pasted",
    [
        LYRIC.replace(" ", "\xa0"),
        LYRIC.replace("river", "ri\u200bv\xader").replace("\n\n", "\n \u200b\t\n"),
        unicodedata.normalize("NFD", LYRIC),
        "\n\n" + LYRIC.replace("\n", "  \n\t") + "\n\n\x1a",
        LYRIC.replace("\n", "\n\n"),
        LYRIC.replace("]\n", "]\n\n"),
        LYRIC.replace("\n\n", "\n"),
        LYRIC.replace("]\n", "] "),
        LYRIC.replace("[", "").replace("]\n", ": "),
        LYRIC.replace("\n\n", "\n-----\n"),
        LYRIC.replace("[Verse]\nThe", "1. The").replace("[Verse]\nA", "2. A"),
        LYRIC.replace("[Verse]\nThe", "1 The").replace("[Verse]\nA", "2 A"),
        LYRIC.replace("[Verse]\nThe", "I.\nThe").replace("[Verse]\nA", "2\nA"),
        LYRIC.replace("The river", "G    D7/F#  Em\nThe river").replace("Carry", "[Am]Car[C]ry"),
        f"[Intro]\n\n{LYRIC}\n[Guitar Solo]\n\n© 2031 River Songs\n",
        f"Words and music by The River Band\n作曲：佚名\n\n{LYRIC}",
    ],
)
def test_text_as_people_paste_it(pasted):
    song = parse(pasted)
    assert (sections(song), song.title, song.language) == (SUNG, None, "en")


@pytest.mark.parametrize(
    ("label", "headers"),
    [
        (
            "verse",
            "Verse 2:|VERSE ONE|[Verse 1: Both]|2nd verse|(verse1)|【主歌】|主歌一：|Strophe 3|[V2]|1番|Couplet II",
        ),
        (
            "chorus",
            "[Chorus]|**Chorus**|## Chorus|Chorus x2|[Chorus 2x]|Refrain:|【副歌】|（副歌）|[Hook]|-- CHORUS --",
        ),
        ("chorus", "**[Chorus]**|Chorus (x2):|[Final Chorus]|Repeat chorus|<chorus>|Chorus (softly)|[Chorus] ×2|サビ"),
        ("prechorus", "[Pre-Chorus]|Pre Chorus 2:|(pre-chorus1)|prechorus"),
        ("bridge", "(Bridge)|Middle 8|桥段"),
        ("outro", "Outro|(ending)|Coda."),
        (None, "Bridge over the water|Versed|The end|End|Hook|Allegro|(oh yeah)|A|Chorus of the birds|"),
    ],
)
def test_headers_in_any_spelling(label, headers):
    assert {header: section_label(header) for header in headers.split("|")} == dict.fromkeys(headers.split("|"), label)


def test_other_bracketed_headers_keep_their_words():
    assert sections(parse(f"[Spoken part]\n{VERSE}\n\n{CHORUS}")) == [("Spoken part", VERSE), (None, CHORUS)]


@pytest.mark.parametrize(
    ("ending", "sung"),
    [
        ("[Chorus]", [SUNG[1]]),
        ("Chorus x2", [SUNG[1]] * 2),
        ("(Repeat chorus twice)", [SUNG[1]] * 2),
        (f"[Chorus]\n\n{VERSE}", [SUNG[1], (None, VERSE)]),
        (f"[Chorus]\n[Outro]\n{VERSE}", [SUNG[1], ("outro", VERSE)]),
        (f"[Chorus x2]\n{VERSE}", [("chorus", VERSE)] * 2),
        (f"{VERSE}\n(x2)", [(None, VERSE)] * 2),
        ("Hold on (x2)\nI told you twice", [(None, "Hold on\nHold on\nI told you twice")]),
        ("[Verse 3]", []),
    ],
)
def test_repeats_are_written_out(ending, sung):
    song = parse(f"{LYRIC}\n{ending}")
    assert sections(song) == SUNG + sung
    assert len({id(syllable.notes) for syllable in song.syllables}) == len(song.syllables)


@pytest.mark.parametrize(
    "top",
    ["River Song\n\n", "# River Song\n", "River Song\n=====\n", "River Song\nby Old Anon\n\n", '"River Song"\n\n'],
)
@pytest.mark.parametrize("body", [LYRIC, f"{VERSE}\n\n{CHORUS}"])
def test_a_title_on_top_is_not_sung_and_says_so(top, body, caplog):
    with caplog.at_level(logging.INFO, "mmsong"):
        song = parse(top + body)
    assert (song.title, sections(song)) == ("River Song", sections(parse(body)))
    assert "'River Song', as the title" in caplog.text


def test_a_chinese_title_and_credits():
    song = parse("故乡\n作词：佚名\n\n【主歌】\n男：春风吹过小河边\n女：月亮照着我的故乡")
    assert (song.title, song.metadata) == ("故乡", {"lyricist": "佚名"})
    assert sections(song) == [("verse", "春风吹过小河边\n月亮照着我的故乡")]


@pytest.mark.parametrize(
    "lyric",
    [
        f"I walked alone one night\n\n{VERSE}",
        f"Oh my,\n\n{VERSE}",
        f"River Song\n{VERSE}",
        "Hold On\n\nLet Go",
        "Hold On",
        f"Hallelujah\nHallelujah\n\n{VERSE}",
        f"Words: they never come\n{VERSE}",
        f"Music by the water\nBy the Jordan\n{VERSE}",
        f"Listen: the night is long\nA\n{VERSE}",
    ],
)
def test_real_lines_are_never_eaten(lyric):
    song = parse(lyric)
    assert (song.title, song.text) == (None, lyric)


def test_a_number_that_is_sung_stays():
    assert parse("10 green bottles\n\n9 green bottles").text == "ten green bottles\n\nnine green bottles"


def test_numbered_or_bulleted_lines_are_one_section():
    rows = f"{VERSE}\n{CHORUS}".splitlines()
    assert parse("\n".join(f"{i}. {row}" for i, row in enumerate(rows, 1))).text.splitlines() == rows
    assert parse("\n".join(f"- {row}" for row in rows)).text.splitlines() == rows


def test_a_tag_overrules_a_word_everywhere_but_where_it_is_marked():
    song = parse("[Syllables: fi|re flower|]\nFire, flower, fire|")
    assert [x.text for x in song.syllables] == ["Fi", "re,", "flower,", "fire"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n\n", "no words"),
        (b"[Verse]\n...\n[Chorus]", "no words"),
        (bytes(range(256)) * 4, "not text|binary"),
        (b"la\0la\0\0\0\1la", "not text|binary"),
        (b"{\\rtf1 The river}", "RTF"),
        (b"PK\3\4", "Word"),
        (b"la\n" * 30_001, "30,000 lines"),
        ((b"la " * 1000 + b"\n") * 101, "100,000 syllables"),
        (b"[Chorus]\n" + b"la x99\n" * 100 + b"Chorus x99\n" * 100, "10,000 lines"),
        (b"la " * 4000, "line 1 has over"),
        (b"The sun\n" + b"la" * 80, "line 2: .* no space"),
        ("Tuuli laulaa järven yllä\nja minä kuljen kotiin".encode(), "'fi'.*language="),
        (b"[Syllables: fire]\nThe fire", r"fi\|re"),
    ],
    ids=range(13),
)
def test_bad_input_names_its_cause(data, message):
    with pytest.raises(MmsongError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("encoding", "message"), [("ascii", "not in ascii"), ("klingon", "not an encoding"), ("hex", "not an")]
)
def test_a_wrong_encoding_is_named(encoding, message):
    with pytest.raises(MmsongError, match=message):
        read("café".encode(), encoding=encoding)


def test_one_accent_deep_in_a_long_windows_file_is_found():
    words = "The river keeps the moon\n" * 30 + "And so belovèd stays\n" + "And gives it back by day\n" * 200
    assert decode(words.encode("cp1252")) == words


def test_valid_utf_8_is_never_taken_for_another_encoding():
    assert [decode(x.encode()) for x in ("©", "é", "café", "🎵🎵 ♪")] == ["©", "é", "café", "🎵🎵 ♪"]


def test_a_clean_lyric_is_written_as_it_was_read():
    assert text.write(parse(LYRIC)).decode() == LYRIC
    assert text.write(parse("重{chong2}来一次")).decode() == "重{chong2}来一次\n"


def test_other_splits_are_listed_under_clean_words():
    assert text.write(parse("The ri|ver, the fi|re")).decode() == "The river, the fire\n\n[Syllables: fi|re ri|ver]\n"


@pytest.mark.parametrize(
    "word",
    [
        '<b>&"',
        ": #",
        "-",
        "Chorus",
        "[Chorus]",
        "1.",
        "x2",
        "[00:01.00]",
        "G",
        "Title: x",
        "©",
        "a|b",
        "\\",
        "a{b}",
        "川",
        "—",
    ],
)
@pytest.mark.parametrize("language", ["en", "zh", "ja", "fr"])
def test_awkward_words_stay_text(word, language, tmp_path):
    lines = [[word], [word, "la"], ["la", word], ["la"], ["la"]]
    song = Song([Line([*map(Syllable, x)], None, i < 2) for i, x in enumerate(lines)], language, title=word)
    song.save(tmp_path / "song.txt")
    back = mmsong.read(tmp_path / "song.txt")
    assert (sounds(back), back.title, back.language) == (sounds(song), word, language)


@given(songs(languages=("en", "zh", "yue", "de", "fr", "ja"), awkward_text=True, extras=True, max_lines=6))
def test_any_song_reads_back(song):
    back = read(text.write(song))
    assert (sounds(back), back.title, back.language) == (sounds(song), song.title, song.language)
    assert [line.section for line in back.lines] == [line.section for line in song.lines]


def test_a_song_without_words_is_refused():
    with pytest.raises(MmsongError, match="no words"):
        text.write(Song([Line([Syllable()])]))


@pytest.mark.parametrize("name", ["Ann<br>and Bo", "Ann &amp; <b>Bo</b>", "Ann [00:12] Bo"])
def test_a_credit_that_looks_like_markup_reads_back(name):
    song = parse("The river keeps the moon")
    song.metadata = dict.fromkeys(("lyricist", "composer", "writer", "artist", "copyright"), name)
    again = parse(text.write(song).decode())
    assert (again.text, again.metadata) == (song.text, song.metadata)
