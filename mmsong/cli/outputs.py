"""The options that the writing commands share, and the files that their takes go to."""

import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Unpack

import typer

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.files import check_writable, write_files
from mmsong.formats import WriteOptions
from mmsong.song import Song

logger = logging.getLogger(__name__)

Outputs = Annotated[list[Path], typer.Option("--output", "-o", help="A file to write; its extension picks the format.")]
Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same song.")]
Takes = Annotated[int, typer.Option(min=1, max=1000, help="How many alternatives: OUT-1, OUT-2 and so on.")]
Temperature = Annotated[float | None, typer.Option(min=0, help="Higher is more adventurous.")]
TopP = Annotated[float | None, typer.Option(min=0, max=1, help="Sample from this much of the probability.")]
Model = Annotated[str | None, typer.Option(help="A model folder or hub id, instead of the shipped model.")]
Adapter = Annotated[str | None, typer.Option(help="A LoRA adapter's folder, such as one for a new language.")]
Lm = Annotated[str | None, typer.Option(help="A chat server's URL, or an untrained language model's folder or hub id.")]
LmModel = Annotated[str | None, typer.Option(help="The name of the server's model, if it has several.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or mps.")]
Dialect = Annotated[
    str | None, typer.Option(help="How lyrics are spelt: standard, singer or csl in .mid; enhanced in .lrc.")
]
Voice = Annotated[str | None, typer.Option(help="sung (the default for English) or tone.", rich_help_panel="Sound")]
Backing = Annotated[
    str | None, typer.Option(help="piano, guitar, band or none: replaces the accompaniment.", rich_help_panel="Sound")
]
SoundFont = Annotated[
    Path | None, typer.Option(help="An .sf2 or .sf3 file to play the backing on.", rich_help_panel="Sound")
]


def plan_takes(outputs: list[Path], takes: int, *, force: bool, **options: Unpack[WriteOptions]) -> list[list[Path]]:
    """Return the files of each take. Any that could not be written is refused here, before a model is loaded."""
    formats.check_outputs(outputs, **options)
    numbered = (
        [path.with_stem(f"{path.stem}-{take}") if takes > 1 else path for path in outputs]
        for take in range(1, takes + 1)
    )
    plan = [{check_writable(path, force=force): path for path in paths} for paths in numbered]
    folders = {folder for paths in plan for target in paths for folder in target.parents}
    if both := [path for paths in plan for target, path in paths.items() if target in folders]:
        raise MmsongError(f"{both[0]}: this is both an output and the folder of another. Choose another name.")
    return [list(paths.values()) for paths in plan]


def save_takes(songs: Sequence[Song], plan: list[list[Path]], *, force: bool, **options: Unpack[WriteOptions]) -> None:
    """Write every file of every take, or none of them."""
    takes = (formats.render_all(song, paths, **options) for song, paths in zip(songs, plan, strict=True))
    write_files(chain.from_iterable(takes), force=force)
    for path in chain.from_iterable(plan):
        logger.info("wrote %s", path)
