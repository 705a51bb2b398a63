"""Which songs are held out.

The public corpora's splits are frozen in `splits.txt`, which `benchmarks/splits.py` makes from all of them at
once, so they do not depend on what a user prepares. Any other song is placed beside its twins, or by a hash.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mmsong.corpora.base import SPLITS
from mmsong.corpora.dedup import Fingerprint, groups

TABLE = Path(__file__).with_name("splits.txt")
"""Rows of a corpus, a split, and the `id_hash` of songs in it."""
SHARE = 0.05
"""Of the groups that are placed by hash, the share for validation, and again for test."""
FEWEST_GROUPS = 5
"""From this many groups on, a corpus is sure to have a validation song and a test song."""


@dataclass(frozen=True, slots=True)
class Member:
    """A song as splitting sees it. `split` is None until it is placed."""

    corpus: str
    id: str
    print: Fingerprint
    split: str | None = None


def id_hash(name: str) -> str:
    """Eight hex digits for a song's id."""
    return hashlib.sha256(name.encode()).hexdigest()[:8]


@cache
def frozen(corpus: str) -> dict[str, str]:
    """The split of each `id_hash` of a public corpus; empty for any other."""
    rows = (row.split() for row in TABLE.read_text("ascii").splitlines())
    return {code: split for name, split, *codes in rows if name == corpus for code in codes}


def place(
    songs: Sequence[Member], others: Sequence[Member] = (), earlier: Sequence[Member] = ()
) -> tuple[list[str], list[tuple[Member, Member]]]:
    """A split for each song, and the pairs of twins that still lie in different splits.

    A song keeps the split that it has. Without one it takes the most held-out split of its twins among `songs`
    and `others` (the corpora already prepared), else that of its twins in `earlier` (the copy of this corpus that
    is being replaced), else one drawn from the hash of its group's content.
    """
    members = [*songs, *others, *earlier]
    splits = [song.split or "train" for song in songs]
    free: dict[float, list[int]] = {}
    clashes = []
    own_groups = [group for group in groups([x.print for x in members]) if group[0] < len(songs)]
    for group in own_groups:
        settled = [members[i] for i in group if i < len(songs) + len(others) and members[i].split]
        own = [i for i in group if i < len(songs)]
        if known := settled or [members[i] for i in group if members[i].split]:
            split = max((str(member.split) for member in known), key=SPLITS.index)
        else:
            draw = min(_draw(songs[i]) for i in own)
            split = "test" if draw < SHARE else "validation" if draw < 2 * SHARE else "train"
            if split == "train":
                free[draw] = own
        for i in own:
            splits[i] = songs[i].split or split
            if twin := next((member for member in settled if member.split != splits[i]), None):
                clashes.append((songs[i], twin))
    if len(own_groups) >= FEWEST_GROUPS:
        # Words alone, or a tune alone, cannot judge a model of both.
        whole = {i for i, x in enumerate(songs) if len(x.print.tune) and len(x.print.words)} or set(range(len(songs)))
        for split in SPLITS[1:]:
            if split not in (splits[i] for i in whole) and len(free) > 1:
                for i in free.pop(min(free, key=lambda draw: (whole.isdisjoint(free[draw]), draw))):
                    splits[i] = split
    return splits, clashes


def _draw(song: Member) -> float:
    """A number from 0 to 1 that renaming or transposing a song does not change."""
    content = song.print.tune.astype("<u8").tobytes() + song.print.words.astype("<u8").tobytes()
    return int.from_bytes(hashlib.sha256(content or song.id.encode()).digest()[:6]) / 2**48
