import pytest
import tiny

from mmsong import MelodyWriter
from mmsong.melody.config import DECODINGS, MelodyDecoding


@pytest.fixture(scope="module")
def writer():
    """A writer with random weights and few candidates."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(DECODINGS, "default", MelodyDecoding(candidates=3, controlled_candidates=3))
        yield MelodyWriter(tiny.melody_model())
