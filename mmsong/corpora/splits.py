"""Which songs are held out.

The public corpora's splits are frozen in `splits.txt`, which `benchmarks/splits.py` makes from all of them at
once, so they do not depend on what a user prepares. Any other song is placed beside its duplicates, or by a hash.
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
SAME_SONGS = {"pop909-structure": "pop909"}
"""Corpora that hold another's songs under the same ids, and so share its rows of the table."""
SHARE = 0.05
"""The share of hash-placed groups that goes to validation. The same share goes to test."""
FEWEST_GROUPS = 5
"""From this many groups on, a corpus is sure to have a validation song and a test song."""


@dataclass(frozen=True, slots=True)
class Member:
    """The facts about a song that splitting needs. `split` is None until it is placed."""

    corpus: str
    id: str
    fingerprint: Fingerprint
    split: str | None = None


def id_hash(name: str) -> str:
    """Hash a song's id to eight hex digits."""
    return hashlib.sha256(name.encode()).hexdigest()[:8]


@cache
def frozen(corpus: str) -> dict[str, str]:
    """Return the fixed split of each `id_hash` of a public corpus, or nothing for any other corpus."""
    corpus = SAME_SONGS.get(corpus, corpus)
    rows = (row.split() for row in TABLE.read_text("ascii").splitlines())
    return {code: split for name, split, *codes in rows if name == corpus for code in codes}


def place(
    songs: Sequence[Member], others: Sequence[Member] = (), earlier: Sequence[Member] = ()
) -> tuple[list[str], list[tuple[Member, Member]]]:
    """Return a split for each song, and the pairs of duplicates that still lie in different splits.

    A song keeps the split that it has. Otherwise it takes the most held-out split of its duplicates among `songs` and
    `others` (the corpora already prepared), or failing that in `earlier` (the copy of this corpus that is being
    replaced). A group with no placed song is drawn by the hash of its content.
    """
    members = [*songs, *others, *earlier]
    splits = [song.split or "train" for song in songs]
    free: dict[float, list[int]] = {}
    clashes = []
    own_groups = [group for group in groups([x.fingerprint for x in members]) if group[0] < len(songs)]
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
            if duplicate := next((member for member in settled if member.split != splits[i]), None):
                clashes.append((songs[i], duplicate))
    if len(own_groups) >= FEWEST_GROUPS:
        # Words alone, or a tune alone, cannot judge a model of both.
        whole = {i for i, x in enumerate(songs) if len(x.fingerprint.tune) and len(x.fingerprint.words)} or set(
            range(len(songs))
        )
        for split in SPLITS[1:]:
            if split not in (splits[i] for i in whole) and len(free) > 1:
                for i in free.pop(min(free, key=lambda draw: (whole.isdisjoint(free[draw]), draw))):
                    splits[i] = split
    return splits, clashes


def _draw(song: Member) -> float:
    """Hash a song to a number from 0 to 1 that renaming or transposing it does not change."""
    content = song.fingerprint.tune.astype("<u8").tobytes() + song.fingerprint.words.astype("<u8").tobytes()
    return int.from_bytes(hashlib.sha256(content or song.id.encode()).digest()[:6]) / 2**48
