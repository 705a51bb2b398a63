"""Options that several commands share."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from mmsong.errors import MmsongError

_Reading = partial(typer.Option, rich_help_panel="Reading")
_READING = {
    "encoding": Annotated[str | None, _Reading(help="Text encoding, such as gbk.")],
    "track": Annotated[int | None, _Reading(min=1, help="Track or part of the tune, from 1.")],
    "channel": Annotated[int | None, _Reading(min=1, max=16, help="MIDI channel of the tune.")],
    "verse": Annotated[int | None, _Reading(min=1, help="Read only this verse.")],
    "tune": Annotated[int | None, _Reading(min=1, help="Which tune of an ABC book.")],
    "breaks": Annotated[str | None, _Reading(help="End lines after these notes, such as 8,14,22.")],
}
Language = Annotated[str | None, typer.Option(help="Language of the words, such as en or zh.")]
Force = Annotated[bool, typer.Option("--force", help="Replace existing output.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def reads_songs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `formats.read`, which it receives in its last parameter, `**reading`."""

    @wraps(command)
    def run(breaks: str | None, **others: Any) -> None:
        command(breaks=numbers(breaks, "--breaks"), **others)

    *own, _ = signature(command).parameters.values()
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint) for name, hint in _READING.items()]
    run.__dict__["__signature__"] = signature(command).replace(parameters=[*own, *added])
    return run


def numbers(text: str | None, option: str) -> tuple[int, ...] | None:
    """The numbers of an option such as `--breaks 8,14,22`; None if it was not given."""
    if text is None:
        return None
    try:
        return tuple(int(part) for part in text.replace(",", " ").split())
    except ValueError:
        raise MmsongError(f"{option} is {text!r}. Give whole numbers with commas between, such as 3,4.") from None
