"""The public corpora, by name."""

from importlib import import_module

from mmsong.corpora.base import Corpus
from mmsong.errors import MmsongError

NAMES = (
    "lieder",
    "openewld",
    "freehymns",
    "openhymnal",
    "telemelody",
    "cantopop",
    "pop909",
    "pop909-structure",
    "rockcorpus",
    "pg-scores",
    "pdsa-tunes",
    "pjs",
    "songci",
    "muchin",
    "songbook",
    "anthology",
    "cocopops",
    "csl",
)

TEST_ONLY = ("cocopops", "csl")
"""These corpora are wholly in the test split, and so are their duplicates in other corpora."""


def get(name: str) -> Corpus:
    """Return the public corpus of that name."""
    if name not in NAMES:
        raise MmsongError(f"there is no corpus {name!r}. Choose one of {', '.join(NAMES)}.")
    corpus: Corpus = import_module(f"mmsong.corpora.{name.replace('-', '_')}").CORPUS
    return corpus
