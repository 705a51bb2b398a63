"""What preparing a corpus gave, and what it left out."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    """Counts of songs, except that `notes` counts melody notes. A song counts under its first metre.

    `rejects` maps each skipped file or song to the reason, and `notices` each file to its reader's warnings.
    """

    corpus: str
    source: str
    songs: int = 0
    open: int = 0
    notes: int = 0
    splits: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    meters: Counter[str] = field(default_factory=Counter)
    rejects: dict[str, str] = field(default_factory=dict)
    notices: dict[str, list[str]] = field(default_factory=dict)

    def to_json(self) -> str:
        """Return the whole report as JSON, with every reject by name."""
        return json.dumps(vars(self), ensure_ascii=False, indent=2) + "\n"

    def reasons(self, most: int = 8) -> list[str]:
        """Return a row for each of the commonest kinds of reject, with its count and first example."""
        kinds: dict[str, list[str]] = {}
        for name, reason in self.rejects.items():
            kinds.setdefault(re.sub(r"\d+|(?<!\w)'.*?'|\(.*?\)", "", reason), []).append(name)
        ranked = sorted(kinds.values(), key=len, reverse=True)
        rows = [f"{len(names):,} like {names[0]}: {self.rejects[names[0]]}" for names in ranked[:most]]
        others = sum(map(len, ranked[most:]))
        return rows + [f"{others:,} for other reasons"] * bool(others)

    def __str__(self) -> str:
        rows = [f"{self.corpus}: {self.songs:,} songs ({self.open:,} open), {self.notes:,} notes"]
        for name, counts in (("splits", self.splits), ("languages", self.languages), ("metres", self.meters)):
            rows.append(f"  {name:<10} " + ", ".join(f"{key} {count:,}" for key, count in counts.most_common()))
        rows.append(f"  {'rejected':<10} {len(self.rejects):,}")
        rows += [f"    {row}" for row in self.reasons()]
        if self.notices:
            rows.append(f"  {'warnings':<10} on {len(self.notices):,} files; the saved report lists them")
        return "\n".join(rows)
