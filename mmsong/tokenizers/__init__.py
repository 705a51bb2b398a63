"""Songs as token ids, without torch: `RemiAligned` for the melody head, and `Octuple` for the encoder."""

from mmsong.tokenizers.base import Tokenizer
from mmsong.tokenizers.octuple import Octuple
from mmsong.tokenizers.remi_aligned import RemiAligned

__all__ = ["Octuple", "RemiAligned", "Tokenizer"]
