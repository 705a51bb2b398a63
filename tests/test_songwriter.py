import numpy as np
import pytest

from mmsong import MmsongError
from mmsong.lyrics import form
from mmsong.song import validate
from mmsong.songwriter import outline_of


@pytest.mark.parametrize("seed", range(6))
def test_an_outline_has_verses_that_scan_alike_and_a_chorus_with_a_hook(seed):
    song = outline_of("v-p-c v c b c", np.random.default_rng(seed))
    validate(song)
    assert [lines[0].section[0] for lines in song.sections] == list("vpcvcbc")
    first, second = ([[song.strength(n.onset) for n in x.notes] for x in song.sections[i]] for i in (0, 3))
    assert first == second
    assert {song.locate(line.notes[-1].onset)[1] for line in song.lines} == {0}
    repeats = form.repeats(song)
    assert [repeats.get(index) for index in (*range(6, 10), *range(14, 18))] == [None, None, 6, None, 6, 7, 6, 9]


@pytest.mark.parametrize("letters", ["", "AABA", "V" * 17])
def test_an_unknown_form_is_refused(letters):
    with pytest.raises(MmsongError, match="V \\(verse\\)"):
        outline_of(letters, np.random.default_rng(0))
