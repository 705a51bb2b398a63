"""`mmsong arrange`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mmsong import formats
from mmsong.cli import options, outputs
from mmsong.errors import MmsongError


@options.reads_songs
def arrange(
    source: Annotated[Path, typer.Argument(metavar="SONG", help=f"A song with a tune: {' '.join(formats.READERS)}")],
    output: outputs.Outputs,
    chords: Annotated[
        str | None,
        typer.Option(help='auto, or one a bar, cycled: "G D Em C".', show_default="the song's own, else auto"),
    ] = None,
    backing: Annotated[
        str | None, typer.Option(help="piano, guitar, band or none.", show_default="the song's own, else piano")
    ] = None,
    style: Annotated[str | None, typer.Option(help="pop, rock, ballad, folk, standard or hymn.")] = None,
    dialect: outputs.Dialect = None,
    voice: outputs.Voice = None,
    soundfont: outputs.SoundFont = None,
    language: options.Language = None,
    force: options.Force = False,
    **reading: Any,
) -> None:
    """Give a tune chords and a backing."""
    from mmsong.arrange import arrange

    writing = outputs.WriteOptions(dialect=dialect, voice=voice, backing=backing, soundfont=soundfont)
    plan = outputs.plan_takes(output, 1, force=force, **writing)
    song = formats.read(source, language=language, **reading)
    try:
        song = arrange(song, chords=chords, backing=backing, style=style)
    except MmsongError as error:
        raise MmsongError(f"{source}: {error}") from error
    outputs.save_takes([song], plan, force=force, **writing)
