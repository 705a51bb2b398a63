"""The list of commands, and the one place where a user's mistake becomes a message."""

import atexit
import gc
import logging
import sys
from typing import Annotated

import typer

import mmsong
from mmsong.cli import data, importing, ranker
from mmsong.cli.arrange import arrange
from mmsong.cli.bench import bench
from mmsong.cli.check import check
from mmsong.cli.compare import compare
from mmsong.cli.convert import convert
from mmsong.cli.inspect import inspect
from mmsong.cli.lyrics import lyrics
from mmsong.cli.melody import melody
from mmsong.cli.merge import merge
from mmsong.cli.messages import FlagFormatter, Once, with_flags
from mmsong.cli.song import song
from mmsong.cli.studio import studio
from mmsong.cli.train import train
from mmsong.errors import MmsongError
from mmsong.formats.summary import escape_controls

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (melody, lyrics, song, arrange, convert, inspect, check, compare, train, merge, bench, studio):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(importing.app, name="import")
app.add_typer(ranker.app, name="ranker")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(mmsong.__version__)
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A melody for lyrics, and lyrics for a melody."""
    if context.invoked_subcommand in ("melody", "lyrics", "song", "studio"):
        # Looking for garbage among torch's modules would take a sixth of a melody's time, and as much again at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)


def main() -> None:
    """Run the command line. Messages go to standard error."""
    logger, handler = logging.getLogger("mmsong"), logging.StreamHandler()
    handler.setFormatter(FlagFormatter(app))
    handler.addFilter(Once())
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="mmsong")
    except MmsongError as error:
        sys.exit(f"mmsong: {escape_controls(with_flags(str(error), app))}")
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"mmsong: {escape_controls(str(error.filename))}: cannot be used ({error.strerror}). Check the path.")
