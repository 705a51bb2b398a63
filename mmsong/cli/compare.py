"""`mmsong compare`."""

import json
import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options

logger = logging.getLogger(__name__)


@options.reads_songs
def compare(
    reference: Annotated[Path, typer.Argument(help="A song, or a folder of songs.")],
    estimate: Annotated[Path, typer.Argument(help="The song to score, or a folder of songs with the same names.")],
    as_json: options.Json = False,
    transpose: Annotated[
        bool, typer.Option("--transpose", help="First move each estimate to its reference's key and octave.")
    ] = False,
    language: options.Language = None,
    **reading: Any,
) -> None:
    """Score melodies against their references: PD, DD and MD. Reading options apply to both."""
    from mmsong.metrics import comparison

    read = partial(formats.read, language=language, **reading)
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
