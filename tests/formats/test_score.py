"""The same music gives the same song, whichever format it is written in."""

import pytest
from scores import score

from mmsong.formats import abc, humdrum, musicxml
from mmsong.formats.options import ReadOptions

VERSE = "the morn ing light is on the hill and all the birds are sing ing still".split()
REFRAIN = "So row me o ver the deep wa ter to night John".split()


def in_each_format(first, second, **options):
    """Read bars of four quarter notes with two rows of words. `None` leaves a note without a syllable."""
    pairs = list(zip(first, [*second, *[None] * len(first)], strict=False))
    bars = [pairs[start : start + 4] for start in range(0, len(pairs), 4)]
    rows = [" ".join(word or "*" for word in row) for row in (first, second)]
    as_abc = f"M:4/4\nL:1/4\nK:C\n{'CCCC|' * len(bars)}\nw:{rows[0]}\nw:{rows[1]}\n"
    kern = "=\t=\t=\n".join("".join(f"4c\t{a}\t{b or '.'}\n" for a, b in bar) for bar in bars)
    as_humdrum = f"**kern\t**text\t**text\n*M4/4\t*\t*\n{kern}*-\t*-\t*-\n"
    as_xml = score("4/4 " + " | ".join(" ".join(f"C4={a}/{b or ''}" for a, b in bar) for bar in bars))
    files = (abc, as_abc.encode()), (humdrum, as_humdrum.encode()), (musicxml, as_xml)
    songs = [module.read(data, ReadOptions(**options)) for module, data in files]
    assert songs[0].lines == songs[1].lines == songs[2].lines
    return songs[0]


def test_two_stray_syllables_are_no_second_verse():
    song = in_each_format(VERSE, ["oh", "my"])
    assert (len(song.notes), song.text) == (16, " ".join(VERSE))


@pytest.mark.parametrize(("verse", "sections"), [(None, ["verse", "chorus"] * 2), (2, ["verse", "chorus"])])
def test_a_refrain_that_is_written_once_follows_every_verse(verse, sections):
    song = in_each_format(VERSE + REFRAIN, VERSE[::-1], verse=verse)
    assert [line.section for line in song.lines] == sections
    assert [line.text for line in song.lines[-2:]] == [" ".join(VERSE[::-1]), " ".join(REFRAIN)]
