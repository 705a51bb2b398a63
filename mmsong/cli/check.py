"""`mmsong check`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options
from mmsong.errors import MmsongError
from mmsong.formats.summary import escape_controls


@options.reads_songs
def check(
    file: Annotated[Path, typer.Argument(metavar="SONG", help="A song with a melody.")],
    as_json: options.Json = False,
    language: options.Language = None,
    **reading: Any,
) -> None:
    """Show where a song's words fight its tune, with its range and its hardest leaps."""
    from mmsong.metrics import check as checking

    song = formats.read(file, language=language, **reading)
    try:
        report = checking.check(song)
    except MmsongError as error:
        raise MmsongError(f"{file}: {error}") from error
    if as_json:
        typer.echo(escape_controls(json.dumps(asdict(report), ensure_ascii=False)).encode())
    else:
        text = "\n".join(map(escape_controls, checking.describe(song, report)))
        typer.echo(text.encode(sys.stdout.encoding, "backslashreplace"))
