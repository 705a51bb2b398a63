"""Word frequencies, from pyspellchecker's counts of film subtitles."""

import gzip
import json
from functools import cache
from importlib.resources import files


@cache
def frequencies(code: str) -> dict[str, float]:
    """Return each lower-case word's share of a language's running text. Empty if there is no list for it."""
    path = files("spellchecker") / "resources" / f"{code}.json.gz"
    counts = json.loads(gzip.decompress(path.read_bytes())) if path.is_file() else {}
    total = sum(counts.values())
    return {word: count / total for word, count in counts.items()}
