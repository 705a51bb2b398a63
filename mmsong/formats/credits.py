"""A song's credits as lines of text, for formats that hold free text but have no fields for them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from mmsong.formats.text.credits import byline, credit

ROLES = {"lyricist": "Words", "composer": "Music", "writer": "Words and music", "artist": "Artist"}
"""The metadata that names people, with the label that each is printed under."""
RIGHTS = ("rights", "copyright")
"""The metadata that holds a copyright notice."""


def rights_of(metadata: Mapping[str, str | None]) -> list[str]:
    """Return the distinct copyright notices."""
    return list(dict.fromkeys(text for name in RIGHTS if (text := metadata.get(name))))


def labelled_credits(metadata: Mapping[str, str | None]) -> dict[str, str]:
    """Return each credit on one line, by its label."""
    credits = {label: metadata.get(role) for role, label in ROLES.items()} | {
        "Copyright": " ".join(rights_of(metadata))
    }
    return {label: " ".join(text.split()) for label, text in credits.items() if text}


def credit_lines(metadata: Mapping[str, str | None]) -> list[str]:
    """Write a line for each copyright notice and each role."""
    return [
        *rights_of(metadata),
        *(f"{label}: {metadata[role]}" for role, label in ROLES.items() if metadata.get(role)),
    ]


def read_credits(lines: Iterable[str]) -> dict[str, str]:
    """Read the first name that lines such as `Words by A, Music by B` give for each of `ROLES`."""
    credits: dict[str, str] = {}
    for line in lines:
        words = " ".join(line[:1000].split())
        cuts = [gap for gap in re.finditer(r"[,;] | [-–/] ", words) if _credit(words[gap.end() :][:60])]
        for start, stop in zip([0, *(gap.end() for gap in cuts)], [*(gap.start() for gap in cuts), None], strict=True):
            if found := _credit(words[start:stop]):
                credits.setdefault(found[0], found[1] + ")" * (found[1].count("(") > found[1].count(")")))
    return credits


def read_credit_lines(lines: Sequence[str]) -> dict[str, str]:
    """Read the names and the copyright notices that `credit_lines` writes."""
    notices = [line.strip() for line in lines if (credit(line.strip()[:1000]) or ("",))[0] == "copyright"]
    return read_credits(lines) | ({"copyright": " ".join(notices)} if notices else {})


def _credit(text: str) -> tuple[str, str] | None:
    found = credit(text) or byline(text)
    return found if found and found[0] in ROLES else None
