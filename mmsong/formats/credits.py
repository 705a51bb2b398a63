"""A song's credits as lines of text, for formats that hold free text but have no fields for them."""

from collections.abc import Iterable, Mapping

from mmsong.formats.text.credits import byline, credit

ROLES = {"lyricist": "Words", "composer": "Music", "writer": "Words and music", "artist": "Artist"}
"""The metadata that names people, with the label that each is printed under."""
RIGHTS = ("rights", "copyright")
"""The metadata that holds a copyright notice."""


def credit_lines(metadata: Mapping[str, str | None]) -> list[str]:
    """Write a line for each copyright notice and each role."""
    lines = [text for name in RIGHTS if (text := metadata.get(name))]
    return [
        *dict.fromkeys(lines),
        *(f"{label}: {metadata[role]}" for role, label in ROLES.items() if metadata.get(role)),
    ]


def read_credit(line: str) -> tuple[str, str] | None:
    """Read a line such as `Words by Name` as (role, name). Return None if it names none of `ROLES`."""
    line = " ".join(line.split())
    found = credit(line) or byline(line)
    return found if found and found[0] in ROLES else None


def read_credits(lines: Iterable[str]) -> dict[str, str]:
    """Read the first name that the lines give for each role."""
    return dict(reversed([found for line in lines if (found := read_credit(line))]))
