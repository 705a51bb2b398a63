"""`mmsong check`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mmsong import formats
from mmsong.cli import options
from mmsong.errors import MmsongError
from mmsong.formats.summary import escape_controls


def check(
    file: Annotated[Path, typer.Argument(metavar="SONG", help="A song with a melody.")],
    as_json: options.Json = False,
    encoding: options.Encoding = None,
    track: options.Track = None,
    channel: options.Channel = None,
    verse: options.Verse = None,
    tune: options.Tune = None,
    language: options.Language = None,
    breaks: options.Breaks = None,
) -> None:
    """Show where a song's words fight its tune, with its range and its hardest leaps."""
    from mmsong.metrics import check as checking

    ends = options.numbers(breaks, "--breaks")
    song = formats.read(
        file, encoding=encoding, track=track, channel=channel, verse=verse, tune=tune, language=language, breaks=ends
    )
    try:
        report = checking.check(song)
    except MmsongError as error:
        raise MmsongError(f"{file}: {error}") from error
    if as_json:
        typer.echo(escape_controls(json.dumps(asdict(report), ensure_ascii=False)).encode())
    else:
        text = "\n".join(map(escape_controls, checking.describe(song, report)))
        typer.echo(text.encode(sys.stdout.encoding, "backslashreplace"))
