"""`mmsong ranker`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mmsong import formats
from mmsong.cli import options, outputs
from mmsong.files import check_writable, write_file

logger = logging.getLogger(__name__)
app = typer.Typer(help="Teach a lyric model which of its candidate lines to keep.", no_args_is_help=True)


@app.command()
def sheet(
    tunes: Annotated[list[Path], typer.Argument(metavar="SONG...", help="Tunes, which are used in turn.")],
    about: Annotated[list[str], typer.Option(help="A topic. Give it once for each lyric.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The sheet, a text file.")],
    language: Annotated[str | None, typer.Option(help="Language to write in.")] = None,
    seed: outputs.Seed = None,
    model: outputs.Model = None,
    adapter: outputs.Adapter = None,
    device: outputs.Device = None,
    force: options.Force = False,
) -> None:
    """Write a sheet of candidate lines, to be marked 0 (unusable), 1 (keepable) or 2 (good)."""
    check_writable(output, force=force)
    songs = [formats.read(tune) for tune in tunes]

    from mmsong.lyrics import LyricWriter, marks

    writer = LyricWriter.from_pretrained(model, device, adapter=adapter)
    write_file(output, marks.sheet(writer, songs, about, language, seed).encode(), force=force)
    logger.info("wrote %s", output)


@app.command()
def fit(
    marked: Annotated[Path, typer.Argument(metavar="SHEET", help="A marked sheet.")],
    folder: Annotated[Path, typer.Argument(help="The folder of a lyric model or adapter, which gets the ranker.")],
    device: outputs.Device = None,
    force: options.Force = False,
) -> None:
    """Fit a ranker to the marks, and print how its picks fare on held-out topics."""
    from mmsong.lyrics import marks

    for name, value in marks.fit_ranker(marked, folder, device, force=force).items():
        typer.echo(f"{name}: {value:g}")
