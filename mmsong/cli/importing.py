"""`mmsong import`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

logger = logging.getLogger(__name__)

app = typer.Typer(help="Turn other projects' checkpoints into model folders.", no_args_is_help=True)


@app.command("csl-l2m")
def csl_l2m(
    checkpoint: Annotated[Path, typer.Argument(help="The authors' .pt file.")],
    melody_vocabulary: Annotated[Path, typer.Argument(help="Their pickled melody dictionary.")],
    lyric_vocabulary: Annotated[Path, typer.Argument(help="Their pickled lyric dictionary.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder, for `mmsong melody --model`.")],
    vqvae: Annotated[Path | None, typer.Option(help="Their VQ-VAE, for the model with learned features.")] = None,
) -> None:
    """Import a checkpoint released by the authors of CSL-L2M."""
    from mmsong.modeling.folder import check_new_folder, save_new
    from mmsong.training.importing import import_csl

    check_new_folder(output)
    save_new(import_csl(checkpoint, melody_vocabulary, lyric_vocabulary, vqvae), output)
    logger.info("wrote %s", output)


@app.command()
def musicbert(
    checkpoint: Annotated[Path, typer.Argument(help="The authors' fairseq .pt file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder, for a recipe's encoder.")],
) -> None:
    """Import a checkpoint released by the authors of MusicBERT."""
    from mmsong.encoder.importing import import_musicbert
    from mmsong.modeling.folder import check_new_folder, save_new

    check_new_folder(output)
    save_new(import_musicbert(checkpoint), output)
    logger.info("wrote %s", output)
