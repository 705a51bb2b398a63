"""`mmsong compare`."""

import json
import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mmsong import formats
from mmsong.cli import options

logger = logging.getLogger(__name__)


def compare(
    reference: Annotated[Path, typer.Argument(help="A song, or a folder of songs.")],
    estimate: Annotated[Path, typer.Argument(help="The song to score, or a folder of songs with the same names.")],
    as_json: options.Json = False,
    transpose: Annotated[
        bool, typer.Option("--transpose", help="First move each estimate to its reference's key and octave.")
    ] = False,
    encoding: options.Encoding = None,
    track: options.Track = None,
    channel: options.Channel = None,
    verse: options.Verse = None,
    tune: options.Tune = None,
    language: options.Language = None,
    breaks: options.Breaks = None,
) -> None:
    """Score melodies against their references: PD, DD and MD. Reading options apply to both."""
    from mmsong.metrics import comparison

    ends = options.numbers(breaks, "--breaks")
    read = partial(
        formats.read,
        encoding=encoding,
        track=track,
        channel=channel,
        verse=verse,
        tune=tune,
        language=language,
        breaks=ends,
    )
    result = comparison.compare(reference, estimate, transpose=transpose, read=read)
    for reason in result.failures.values():
        logger.warning("Not scored: %s", reason)
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2))
        return
    means = result.means
    typer.echo(f"PD {means['pd']:6.2f} %  pitch distribution; higher is nearer")
    typer.echo(f"DD {means['dd']:6.2f} %  duration distribution; higher is nearer")
    typer.echo(f"MD {means['md']:6.2f}    melody distance; lower is nearer")
    if reference.is_dir():
        typer.echo(f"{len(result.scores)} scored, {len(result.failures)} failed")
