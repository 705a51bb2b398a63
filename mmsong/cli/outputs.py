"""The options that the writing commands share, and the files that their takes go to."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.files import check_writable, write_files
from mmsong.song import Song

logger = logging.getLogger(__name__)

Outputs = Annotated[list[Path], typer.Option("--output", "-o", help="A file to write; its extension picks the format.")]
Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same song.")]
Takes = Annotated[int, typer.Option(min=1, max=1000, help="How many alternatives: OUT-1, OUT-2 and so on.")]
Temperature = Annotated[float | None, typer.Option(min=0, help="Higher is more adventurous.")]
TopP = Annotated[float | None, typer.Option(min=0, max=1, help="Sample from this much of the probability.")]
Model = Annotated[str | None, typer.Option(help="A model folder or hub id, instead of the shipped model.")]
Adapter = Annotated[str | None, typer.Option(help="A LoRA adapter's folder, such as one for a new language.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or mps.")]
Dialect = Annotated[str | None, typer.Option(help="How a .mid file spells lyrics: standard, singer or csl.")]


def plan_takes(outputs: list[Path], takes: int, *, force: bool, dialect: str | None = None) -> list[list[Path]]:
    """Return the files of each take. Any that could not be written is refused here, before a model is loaded."""
    for path in outputs:
        formats.module_name(path, formats.WRITERS)
    if dialect and not any(map(_is_midi, outputs)):
        raise MmsongError("only .mid files have dialects. Leave --dialect out, or add a .mid output.")
    numbered = (
        [path.with_stem(f"{path.stem}-{take}") if takes > 1 else path for path in outputs]
        for take in range(1, takes + 1)
    )
    plan = [{check_writable(path, force=force): path for path in paths} for paths in numbered]
    folders = {folder for paths in plan for target in paths for folder in target.parents}
    if both := [path for paths in plan for target, path in paths.items() if target in folders]:
        raise MmsongError(f"{both[0]}: this is both an output and the folder of another. Choose another name.")
    return [list(paths.values()) for paths in plan]


def save_takes(songs: Sequence[Song], plan: list[list[Path]], *, force: bool, dialect: str | None = None) -> None:
    """Write every file of every take, or none of them."""
    takes = [(song, path) for song, paths in zip(songs, plan, strict=True) for path in paths]
    files = ((path, formats.render(song, path, dialect=dialect if _is_midi(path) else None)) for song, path in takes)
    write_files(files, force=force)
    for _, path in takes:
        logger.info("wrote %s", path)


def _is_midi(path: Path) -> bool:
    return formats.WRITERS[path.suffix.lower()] == "midi"
