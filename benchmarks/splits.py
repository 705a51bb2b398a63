"""Make, extend and check the table of fixed splits, and count the songs in each.

    mmsong data prepare all && mmsong data prepare csl --source CSL_FOLDER
    python benchmarks/splits.py PREPARED_FOLDER [--write] [--show]

A song that is in the table never moves. `--write` adds those that are not (prepare again to apply it), and
`--show` lists the groups that span corpora. The exit status is 1 if duplicates lie in different splits.
"""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from mmsong import corpora
from mmsong.corpora.dedup import fingerprint, groups
from mmsong.corpora.registry import TEST_ONLY
from mmsong.corpora.splits import SAME_SONGS, TABLE, frozen, id_hash

SHARES = {"test": 0.06, "validation": 0.05}
FLOORS = {"test": 20, "validation": 10}
FLOORS_FROM = 70
"""A stratum of this many songs with both words and melody gets at least the floors."""
SCARCE = ("rockcorpus", "en", True, True)
"""The only open modern songs with English words. cocopops tests that idiom, so none is spent on the test split."""
BY_TITLE = ("cocopops", "rockcorpus", "openewld", "freehymns", "openhymnal", "pg-scores", "pdsa-tunes")
"""A new song of these corpora also follows a placed song of the same title."""
LARGEST_HELD_OUT = 8
"""A larger group would fill a held-out set with one tune, so it is trained on."""

Stratum = tuple[str, str | None, bool, bool]
"""Corpus, language, whether open, and whether it has both words and melody."""


@dataclass
class Item:
    """A prepared song."""

    corpus: str
    id: str
    title: str
    stratum: Stratum
    split: str | None


def public(folder: Path) -> list[str]:
    """List the public corpora that are prepared."""
    return [name for name in corpora.NAMES if name in corpora.prepared(folder)]


def read_groups(folder: Path) -> list[list[Item]]:
    """Return all public songs in groups of duplicates, in an order that is fixed but unrelated to their content."""
    items, prints, topics = [], [], defaultdict(list)
    for x in corpora.load(folder, corpora=public(folder), accompaniment=False):
        stratum = (x.corpus, x.song.language, x.open, x.song.has_words and x.song.has_melody)
        split = "test" if x.corpus in TEST_ONLY else frozen(x.corpus).get(id_hash(x.id))
        if x.corpus == "songbook":
            topics[plain(x.song.metadata["topic"])].append(len(items))
            if re.match("(de|es)/[abc]", x.id):  # These have the same topics in the same order.
                topics[x.id.partition("/")[2]].append(len(items))
        items.append(Item(x.corpus, x.id, x.song.title or x.song.text[:24].replace("\n", " "), stratum, split))
        prints.append(fingerprint(x.song))
    if len({(x.corpus, id_hash(x.id)) for x in items}) < len(items):
        sys.exit("Two songs of one corpus have the same id hash.")
    joined = DisjointSet(range(len(items)))
    for first, *others in [*groups(prints), *topics.values()]:
        for other in others:
            joined.merge(first, other)
    found = [[items[index] for index in sorted(group)] for group in joined.subsets()]
    return sorted(found, key=lambda group: min(id_hash(f"{x.corpus}/{x.id}") for x in group))


def plain(title: str) -> str:
    """Reduce a title to its letters, without what is in brackets or an opening article."""
    return re.sub(r"\(.*?\)|^the |[\W_]", "", title.lower())


def assign(found: list[list[Item]]) -> None:
    """Place the songs that have no split: beside their duplicates, else so as to fill each stratum's quota."""
    namesakes = defaultdict(list)
    for x in (x for group in found for x in group if x.split and x.corpus in BY_TITLE):
        namesakes[plain(x.title)].append(x.split)
    for group in found:
        by_title = [split for x in group if x.corpus in BY_TITLE for split in namesakes[plain(x.title)]]
        if known := [x.split for x in group if x.split] + by_title:
            for x in group:
                x.split = x.split or max(known, key=corpora.SPLITS.index)
    sizes = Counter(x.stratum for group in found for x in group)
    for split, share in SHARES.items():
        quota = {
            stratum: max(round(share * size), FLOORS[split] if stratum[3] and size >= FLOORS_FROM else 0)
            for stratum, size in sizes.items()
        }
        if split == "test":
            quota[SCARCE] = 0
        held = Counter(x.stratum for group in found for x in group if x.split == split)
        for stratum in sorted(sizes, key=sizes.__getitem__):
            for group in found:
                if held[stratum] >= quota[stratum]:
                    break
                adds = Counter(x.stratum for x in group)
                fits = all(held[each] + count <= 1.2 * quota[each] + 1 for each, count in adds.items())
                if group[0].split is None and adds[stratum] and fits and len(group) <= LARGEST_HELD_OUT:
                    held += adds
                    for x in group:
                        x.split = split
    for group in found:
        for x in group:
            x.split = x.split or "train"


def write_table(items: list[Item]) -> None:
    """Add the items to the table. Rows of songs that are no longer read stay, in case they come back."""
    rows = []
    for name in (name for name in corpora.NAMES if name not in SAME_SONGS):
        table = {id_hash(x.id): x.split for x in items if x.corpus == name} | frozen(name)
        for split in corpora.SPLITS:
            codes = sorted(code for code in table if table[code] == split)
            rows += [" ".join([name, split, *codes[start : start + 100]]) for start in range(0, len(codes), 100)]
    TABLE.write_text("\n".join(rows) + "\n", "ascii")


def print_counts(folder: Path, items: list[Item]) -> None:
    """Print a Markdown row for each corpus, then the songs with words and melody of each language."""
    print("| corpus | songs | open | melody notes | train | validation | test | rejected |\n|---" + "|--:" * 7 + "|")
    for name in public(folder):
        report = json.loads((folder / f"{name}.report.json").read_bytes())
        splits = Counter(x.split for x in items if x.corpus == name)
        counts = [report["songs"], report["open"], report["notes"], *(splits[x] for x in corpora.SPLITS)]
        print(f"| {name} | " + " | ".join(f"{count:,}" for count in [*counts, len(report["rejects"])]) + " |")
    sung: dict[str, Counter[str | None]] = defaultdict(Counter)
    for x in items:
        if x.stratum[2] and x.stratum[3]:
            sung[str(x.stratum[1])][x.split] += 1
    print("\n| open, with words and melody | train | validation | test |\n|---|--:|--:|--:|")
    for language, splits in sorted(sung.items()):
        print(f"| {language} | " + " | ".join(f"{splits[x]:,}" for x in corpora.SPLITS) + " |")


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    if missing := set(corpora.NAMES) - set(public(arguments.folder)):
        print(f"Not prepared, so not compared: {', '.join(sorted(missing))}.")
    found = read_groups(arguments.folder)
    items = [x for group in found for x in group]
    print(f"{sum(x.split is None for x in items):,} of {len(items):,} songs are not in the table.\n")
    assign(found)
    if arguments.write:
        write_table(items)
    print_counts(arguments.folder, items)
    several = [group for group in found if len(group) > 1]
    across = [group for group in several if len({x.corpus for x in group}) > 1]
    torn = [group for group in several if len({x.split for x in group}) > 1]
    print(f"\n{len(several):,} groups of duplicates hold {sum(map(len, several)):,} songs.")
    print(f"The largest: {sorted(map(len, found), reverse=True)[:5]}. {len(across)} span corpora:")
    for names, count in Counter(" + ".join(sorted({x.corpus for x in group})) for group in across).most_common():
        print(f"  {count:>4} {names}")
    print(f"{len(torn)} groups lie in more than one split.")
    for group in torn + across * arguments.show:
        print("; ".join(f"{x.corpus} {x.id} ({x.title}, {x.split})" for x in group))
    sys.exit(bool(torn))


if __name__ == "__main__":
    main()
