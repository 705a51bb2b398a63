"""`mmsong inspect`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options
from mmsong.errors import MmsongError
from mmsong.formats.summary import describe, escape_controls, summarise


@options.reads_songs
def inspect(
    file: Annotated[Path, typer.Argument(help=f"A song: {' '.join(formats.READERS)}")],
    as_json: options.Json = False,
    plan: Annotated[bool, typer.Option("--plan", help="Print its plan, for `mmsong melody --plan`.")] = False,
    language: options.Language = None,
    **reading: Any,
) -> None:
    """Show a song's numbered lines and its tracks, with what was found and what was guessed."""
    if as_json and plan:
        raise MmsongError("--json and --plan print different things. Give one of them.")
    song = formats.read(file, language=language, **reading)
    if plan:
        from mmsong.plans import plan_of

        if not song.has_melody:
            raise MmsongError(f"{file}: a plan describes a melody, and there is none in it. Give a song with notes.")
        typer.echo(plan_of(song).to_yaml().encode(), nl=False)
    elif as_json:
        typer.echo(escape_controls(json.dumps(summarise(song), ensure_ascii=False)).encode())
    else:
        typer.echo(describe(song).encode(sys.stdout.encoding, "backslashreplace"))
