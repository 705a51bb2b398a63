"""`mmsong convert`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options, outputs
from mmsong.errors import MmsongError
from mmsong.files import check_writable
from mmsong.song import transforms

logger = logging.getLogger(__name__)


@options.reads_songs
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help=f"A song: {' '.join(formats.READERS)}")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help=f"The file to write: {' '.join(formats.WRITERS)}")],
    transpose: Annotated[int | None, typer.Option(metavar="N", help="Move it by N semitones, such as -2.")] = None,
    key: Annotated[str | None, typer.Option(help="Move it to this key, such as A or F#m.")] = None,
    dialect: outputs.Dialect = None,
    voice: outputs.Voice = None,
    backing: outputs.Backing = None,
    soundfont: outputs.SoundFont = None,
    language: options.Language = None,
    force: options.Force = False,
    **reading: Any,
) -> None:
    """Write a song in another format or key. The extension of OUT picks the format."""
    writing = outputs.WriteOptions(dialect=dialect, voice=voice, backing=backing, soundfont=soundfont)
    formats.check_outputs([target], **writing)
    check_writable(target, force=force)
    song = formats.read(source, language=language, **reading)
    if transpose is not None or key is not None:
        try:
            song = transforms.transpose(song, transpose, key=key)
        except MmsongError as error:
            raise MmsongError(f"{source}: {error}") from error
    formats.write(song, target, force=force, **writing)
    if song.guessed:
        logger.info("guessed: %s (`mmsong inspect` shows them)", ", ".join(sorted(song.guessed)))
    logger.info("wrote %s", target)
