"""The lyric encoder's vocabulary: sentencepiece with byte fallback, or the paper's list of characters."""

import io
from collections import Counter
from collections.abc import Sequence

import numpy as np
import sentencepiece

from mmsong.errors import MmsongError

FILE = "lyrics.model"
MAX_PIECES = 128
_COVERAGE = 0.99
_FIXED, _SMALL = 260, 600
"""The number of byte and control pieces in every vocabulary, and the usual size of an adapter's vocabulary."""


def train_vocabulary(lines: Sequence[str], size: int) -> bytes:
    """Train a sentencepiece model of about `size` pieces, or more if the common characters need more."""
    texts = sorted({line.lower() for line in lines})
    return _train(texts, max(size, _room_for_characters(texts)), "nmt_nfkc")


def train_small_vocabulary(lines: Sequence[str], most: int) -> bytes:
    """Train an adapter's vocabulary of at most `most` pieces, without the 240 kB table of Unicode normal forms."""
    texts = sorted({line.lower() for line in lines})
    rare = [character for character, _ in Counter("".join(texts)).most_common()[(most - _FIXED) // 2 :]]
    texts = [text.translate(dict.fromkeys(map(ord, rare), " ")) for text in texts]
    return _train(texts, min(most, max(_SMALL, _room_for_characters(texts))), "identity")


def respelt(new: bytes, old: bytes) -> list[list[int]]:
    """Return, for each piece of a new vocabulary, the ids that spell it in an old one."""
    ours, theirs = (sentencepiece.SentencePieceProcessor(model_proto=model) for model in (new, old))
    pieces = map(ours.id_to_piece, range(len(ours)))
    return [[known] if (known := theirs.piece_to_id(x)) else theirs.encode(x) or [known] for x in pieces]


def _room_for_characters(texts: list[str]) -> int:
    counts = np.array(sorted(Counter("".join(texts)).values(), reverse=True))
    return 2 * int((counts.cumsum() < _COVERAGE * counts.sum()).sum()) + 300


def _train(texts: list[str], size: int, normalization: str) -> bytes:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts or ["la"]),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        normalization_rule_name=normalization,
        hard_vocab_limit=False,
        character_coverage=_COVERAGE,
        byte_fallback=True,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


class Vocabulary:
    """Encodes a line's text, after a line-start id. With `characters`, unknown characters are left out."""

    def __init__(self, model: bytes | None = None, characters: str | None = None) -> None:
        try:
            self.pieces = sentencepiece.SentencePieceProcessor(model_proto=model) if model else None
        except RuntimeError as error:
            raise MmsongError(f"{FILE} of the model or adapter is damaged. Copy its folder again.") from error
        self.characters = {character: index for index, character in enumerate(characters or "")}

    def __len__(self) -> int:
        return len(self.pieces) if self.pieces else len(self.characters) + 1

    def encode(self, text: str) -> list[int]:
        """Return at most `MAX_PIECES` ids, or none for a line without words."""
        if not text:
            return []
        if self.pieces:
            return self.pieces.encode(text.lower(), add_bos=True)[:MAX_PIECES]
        return [len(self.characters), *(self.characters[c] for c in text if c in self.characters)][:MAX_PIECES]
