"""Shows the library's messages on the command line, with flags in place of Python arguments.

The library names an argument in backticks, with an equals sign: `top_p=`, `language="fr"` or `force=True`.
"""

import logging
import re
from typing import Any

import typer

_ARGUMENT = re.compile(r"`(\w+)=([^`]*)`")


def with_flags(message: str, app: typer.Typer) -> str:
    """Replace each argument that is an option of a command by its flag: `language="fr"` becomes --language fr."""

    def flag(match: re.Match[str]) -> str:
        name, value = _flags(typer.main.get_command(app)).get(match[1]), match[2]
        if name is None:
            return match[0]
        if value == "False":
            return f"--no-{name[2:]}"
        value = value if " " in value else value.strip("\"'")
        return name if value in ("", "True") else f"{name} {value}"

    return _ARGUMENT.sub(flag, message)


def _flags(command: Any) -> dict[str, str]:
    """Map the parameter names of a command and its subcommands to their long flags."""
    flags = {option.name: x for option in command.params for x in reversed(option.opts) if x.startswith("--")}
    for subcommand in getattr(command, "commands", {}).values():
        flags |= _flags(subcommand)
    return flags


class Once(logging.Filter):
    """Drops a notice that has been shown, as when both writers of one song state its seed."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self.shown
        self.shown.add(record.getMessage())
        return new


class FlagFormatter(logging.Formatter):
    """Formats the library's notices with `with_flags`."""

    def __init__(self, app: typer.Typer) -> None:
        super().__init__()
        self.app = app

    def format(self, record: logging.LogRecord) -> str:
        return with_flags(super().format(record), self.app)
