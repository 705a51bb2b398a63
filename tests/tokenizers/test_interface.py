import numpy as np
import pytest
import tiny

from mmsong import MmsongError, Note, Song, Track
from mmsong.tokenizers import Octuple, RemiAligned, Tokenizer


@pytest.mark.parametrize("tokenizer", [RemiAligned(), RemiAligned.preset("paper"), Octuple()], ids=range(3))
def test_a_tokenizer_is_saved_and_loaded_and_gives_a_melody_back(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    loaded, song = Tokenizer.from_pretrained(tmp_path), tiny.walk(tiny.RIVER, lines=2)
    assert loaded == tokenizer == type(tokenizer).from_pretrained(tmp_path)
    ids = loaded.encode(song)
    assert np.ravel(loaded.tokenize(song)).tolist() == [loaded.vocabulary[i] for i in np.ravel(ids)]
    assert any(token.endswith(f"Pitch_{song.notes[0].pitch}") for token in np.ravel(loaded.tokenize(song)))
    assert [(x.onset, x.pitch) for x in loaded.decode(ids).notes] == [(x.onset, x.pitch) for x in song.notes]


def test_another_tokenizers_folder_and_a_song_too_long_are_refused(tmp_path):
    Octuple().save_pretrained(tmp_path)
    with pytest.raises(MmsongError, match="holds no RemiAligned"):
        RemiAligned.from_pretrained(tmp_path)
    with pytest.raises(MmsongError, match="256 bars"):
        Octuple().encode(Song(accompaniment=[Track([Note(1920 * 256, 480, 60)])]))
