import io
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from metrics.made import sung
from PIL import Image

from mmsong import Chord, Key, MmsongError, formats
from mmsong.formats.engraving import form, printing
from mmsong.formats.engraving.layout import lay_out

TUNES = {"V": [60, 62, 64, 65, 67], "W": [60, 62, 64, 65, 69], "X": [59, 57, 55, 57, 59], "C": [72, 71, 69, 67, 65]}
LABELS = {"V": "verse", "W": "verse", "X": "bridge", "C": "chorus"}


def song_of(letters, opening=""):
    """A section a letter, and a word a bar. W is V with another last bar. A chorus keeps its words."""
    lines = [
        " ".join(
            f"{letter}{'' if letter == 'C' else 'abcdefghijkl'[number]}{'aeiou'[bar]}:{pitch}:16"
            for bar, pitch in enumerate(TUNES[letter])
        )
        for number, letter in enumerate(letters)
    ]
    song = sung(opening + lines[0], *lines[1:])
    for line, letter in zip(song.lines, letters, strict=True):
        line.section, line.section_start = LABELS[letter], True
    return song


def played(printed):
    """The printed bars in the order that a player takes them, from their signs alone."""
    order, index, start, turn, jumped = [], 0, 0, 1, False
    while index < len(printed):
        bar = printed[index]
        if bar.ending and not (bar.last_ending if jumped else turn in bar.ending):
            index += 1
            continue
        if bar.opens_repeat and index != start:
            start, turn = index, 1
        order.append(index)
        index += 1
        if bar.passes > turn and not jumped:
            index, turn = start, turn + 1
        elif jumped and "Fine" in bar.after:
            break
        elif jumped and "To Coda" in bar.after:
            index, jumped = next(x for x, other in enumerate(printed) if "coda" in other.before), False
        elif any(sign.startswith("D.") for sign in bar.after):
            index, jumped = next((x for x, other in enumerate(printed) if "segno" in other.before), 0), True
    return order


def rows(song):
    lyrics = lay_out(song, repeats=True).score.findall(".//lyric[text]")
    numbers = sorted({lyric.get("number") for lyric in lyrics})
    return [" ".join(x.get("name", "") + x.findtext("text") for x in lyrics if x.get("number") == n) for n in numbers]


@settings(max_examples=300)
@given(st.text("VWXC", min_size=1, max_size=12))
def test_the_signs_lead_a_player_through_every_bar_in_order(letters):
    song = song_of(letters)
    bars = list(song.bars())
    printed = form.fold(song, bars)
    sources = [iter(bar.sources) for bar in printed]
    assert [next(sources[index]) for index in played(printed)] == list(range(len(bars)))


@pytest.mark.parametrize(("letters", "bars"), [("VCVC", 10), ("VCVCXC", 15), ("VCXC", 15), ("VW", 6), ("VXC", 15)])
def test_music_that_returns_is_printed_once(letters, bars):
    assert len(lay_out(song_of(letters), repeats=True).score.findall("part/measure")) == bars


def folded_with_return(chorus, last):
    """The signs of a verse, a chorus, a bridge and the chorus again, each with the syllable that follows it."""
    verse, bridge = "a:60:16 b:62:16 c:64:12", "d:59:16 e:57:16 f:55:12"
    song = sung(verse, *chorus, bridge, *chorus[:-1], last)
    for index in (1, len(chorus) + 1, len(chorus) + 2):
        song.lines[index].section_start = True
    bars = list(song.bars())
    after = {x.notes[0].onset: x.text for x in song.syllables}
    return {
        sign: after.get(bars[bar.sources[0]].onset + 1920 * (sign in bar.after))
        for bar in form.fold(song, bars)
        for sign in bar.before + bar.after
    }


def test_a_jump_is_never_inside_a_word_or_late_in_a_line():
    middle = ["g:72:16 h:71:16", "i:69:16 j:67:16"]
    last = "k:65:16 a-:64:16 way:60:16"
    signs = folded_with_return(["come:67:4 on:72:16 up:71:16", *middle, last], last.replace(":60:", ":72:"))
    assert (signs["segno"], signs["To Coda"], signs["coda"]) == ("on", "k", "k")
    signs = folded_with_return(["a-:67:4 gain:72:16 now:71:16", *middle, last], last.replace(":60:", ":72:"))
    assert (signs["segno"], signs["To Coda"], signs["coda"]) == ("g", "k", "k")


def test_verses_are_stacked_and_a_chorus_is_not():
    assert rows(song_of("VCVC")) == ["1.Vaa Vae Vai Vao Vau Ca Ce Ci Co Cu", "2.Vca Vce Vci Vco Vcu"]


def test_verses_with_other_chords_are_written_out():
    assert len(rows(replace(song_of("VV"), chords=[Chord("C"), Chord("Am", 5 * 1920)]))) == 1


def test_a_note_that_one_verse_splits_has_a_dashed_slur():
    song = sung("a:60:16 b:62:16 c:64:16 d:65:16", "e:60:16 f:62:8 g:62:8 h:64:16 i:65:16")
    song.lines[1].section_start = True
    assert rows(song) == ["1.a b c d", "2.e f g h i"]
    assert lay_out(song, repeats=True).score.xpath("part/measure[2]//slur/@line-type") == ["dashed"]


def test_a_section_is_marked_over_its_first_full_bar():
    song = sung("a:60:16 b:60:12", "so:62:4 car:64:16")
    song.lines[1].section = "chorus"
    measures = lay_out(song, repeats=True).score.findall("part/measure")
    assert [measure.findtext(".//rehearsal") for measure in measures] == [None, None, "Chorus"]


def test_a_repeat_from_the_first_bar_keeps_its_opening_rest():
    song = sung("r:4 a:60:12 b:62:16 c:64:16 d:65:16", "r:4 e:60:12 f:62:16 g:64:16 h:65:16")
    song.lines[1].section_start = True
    first = lay_out(song, repeats=True).score.find("part/measure")
    assert first.find("note/rest") is not None and first.find(".//repeat") is not None and first.find("harmony") is None


def test_a_word_has_one_hyphen_between_its_syllables():
    song = sung("well-:60:32 known:62:4")
    song.syllables[0].text = "well-"
    sheet = formats.render(song, "a.svg").decode()
    assert ">well<" in sheet and sheet.partition(">well<")[2].partition(">known<")[0].count("<rect") == 1


def drawn(song, kind):
    sheet = etree.fromstring(formats.render(song, "a.svg"))
    return sheet.findall(f".//{{*}}g[@class='{kind}']")


def test_chords_are_printed_as_they_are_written():
    symbols = {"C7sus4": "C7sus4", "G7#9": "G7♯9", "Aadd9": "Aadd9", "C6/9": "C6/9", "F#m7b5/E": "F♯m7♭5/E"}
    song = replace(sung("la:60:16 " * 5), chords=[Chord(x, 1920 * bar) for bar, x in enumerate(symbols)])
    assert ["".join("".join(x.itertext()).split()) for x in drawn(song, "harm")] == list(symbols.values())


def test_chinese_characters_keep_clear_of_low_notes():
    def baseline(word):
        return float(drawn(sung(f"{word}:57:4 {word}:72:4 {word}:72:4"), "syl")[0].find("{*}text").get("y"))

    assert baseline("白") > baseline("Wj") + 40


def test_a_repeated_note_keeps_its_spelling():
    song = replace(sung("a:70:4 b:71:4 c:71:4 d:72:4"), keys=[Key.parse("Eb major")])
    assert [x.text for x in lay_out(song, repeats=False).score.iter("step")] == ["B", "B", "B", "C"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_the_pdf_holds_the_words_as_text_in_embedded_fonts(tmp_path):
    song = sung("#emph[x]:60:4 春:62:4 さ:64:4 1999:65:4 a_b:60:16", *["moon:60:16 " * 4] * 30, language="zh")
    song = replace(song, title="*夜* <b>", metadata={"lyricist": "$x$"}, chords=[Chord("Bbm7")])
    song.save(tmp_path / "a.pdf")
    text = subprocess.run(["pdftotext", tmp_path / "a.pdf", "-"], capture_output=True, text=True).stdout
    assert all(part in text for part in ["#emph[x]", "春", "さ", "1999", "a_b", "*夜* <b>", "Words: $x$", "B♭m7"])
    assert text.count("moon") == 120 and text.count("\f") > 1
    fonts = subprocess.run(["pdffonts", tmp_path / "a.pdf"], capture_output=True, text=True).stdout.splitlines()[2:]
    assert any("NotoSansCJK" in font for font in fonts) and all("yes yes yes" in font for font in fonts)


def test_the_picture_is_as_long_as_the_song(monkeypatch):
    short, long = (Image.open(io.BytesIO(formats.render(song_of(x), "a.png"))) for x in ("V", "VXC"))
    assert short.width == long.width == 1240 and long.height > short.height + 200
    monkeypatch.setattr(printing, "MAX_PICTURE_SYSTEMS", 2)
    with pytest.raises(MmsongError, match=r"Write \.pdf"):
        formats.render(song_of("VXC"), "a.png")


@pytest.mark.parametrize("rights", ["rights", "copyright"])
@pytest.mark.parametrize(("extension", "has_rights"), [(".pdf", True), (".svg", True), (".cho", True), (".lrc", False)])
def test_credits_are_written_whichever_format_they_came_from(extension, has_rights, rights):
    song = replace(song_of("C"), metadata={"writer": "Trad", "artist": "Anon", rights: "© 1901"})
    data = formats.render(song, f"song{extension}")
    if extension == ".pdf":
        if not shutil.which("pdftotext"):
            pytest.skip("pdftotext is not installed")
        data = subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True).stdout
    assert b"Trad" in data and b"Anon" in data and (b"1901" in data) == has_rights
