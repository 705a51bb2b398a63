"""`mmsong merge`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

logger = logging.getLogger(__name__)


def merge(
    source: Annotated[Path, typer.Argument(metavar="ADAPTER", help="An adapter's folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The new model folder.")],
    model: Annotated[str | None, typer.Option(help="Its base, if the adapter keeps no copy of it.")] = None,
) -> None:
    """Merge an adapter and its base into an ordinary model folder, for --model."""
    from mmsong.generation import Adapter
    from mmsong.lyrics.model import LyricModel
    from mmsong.melody.model import MelodyModel
    from mmsong.modeling.folder import save_new

    adapter = Adapter.read(source)
    model_class = MelodyModel if adapter.head == "melody" else LyricModel
    save_new(model_class.from_adapter(adapter, model), output, card_from=adapter.folder)
    logger.info("wrote %s", output)
