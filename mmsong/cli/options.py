"""Options that several commands share."""

from typing import Annotated

import typer

from mmsong.errors import MmsongError

_READING = "Reading"
Encoding = Annotated[str | None, typer.Option(help="Text encoding, such as gbk.", rich_help_panel=_READING)]
Track = Annotated[int | None, typer.Option(min=1, help="Track or part of the tune, from 1.", rich_help_panel=_READING)]
Channel = Annotated[int | None, typer.Option(min=1, max=16, help="MIDI channel of the tune.", rich_help_panel=_READING)]
Verse = Annotated[int | None, typer.Option(min=1, help="Read only this verse.", rich_help_panel=_READING)]
Tune = Annotated[int | None, typer.Option(min=1, help="Which tune of an ABC book.", rich_help_panel=_READING)]
Language = Annotated[str | None, typer.Option(help="Language of the words, such as en or zh.")]
Breaks = Annotated[
    str | None, typer.Option(help="End lines after these notes, such as 8,14,22.", rich_help_panel=_READING)
]
Force = Annotated[bool, typer.Option("--force", help="Replace existing output.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def numbers(text: str | None, option: str) -> tuple[int, ...] | None:
    """The numbers of an option such as `--breaks 8,14,22`; None if it was not given."""
    if text is None:
        return None
    try:
        return tuple(int(part) for part in text.replace(",", " ").split())
    except ValueError:
        raise MmsongError(f"{option} is {text!r}. Give whole numbers with commas between, such as 3,4.") from None
