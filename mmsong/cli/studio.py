"""`mmsong studio`."""

import errno
import logging
import os
import socket
from importlib.util import find_spec
from typing import Annotated

import typer

from mmsong.cli import outputs
from mmsong.errors import MmsongError


def studio(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes any free one.")] = 7440,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    melody_model: outputs.Model = None,
    lyrics_model: outputs.Model = None,
    melody_adapter: outputs.Adapter = None,
    lyrics_adapter: outputs.Adapter = None,
    lm: outputs.Lm = None,
    lm_model: outputs.LmModel = None,
    device: outputs.Device = None,
) -> None:
    """See, hear and rework a song, on a page that only this machine can open."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MmsongError(
            'the studio needs packages that are not installed. In the clone, run: pip install ".[studio]"'
        )
    with _listen(port) as listener:
        typer.echo("loading the models", err=True)
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

        import uvicorn

        from mmsong import LyricWriter, MelodyWriter
        from mmsong.studio.app import create_app
        from mmsong.studio.writing import Writers

        melody = MelodyWriter.from_pretrained(melody_model, device, adapter=melody_adapter)
        words = LyricWriter.from_pretrained(lyrics_model, device, adapter=lyrics_adapter, lm=lm, lm_model=lm_model)
        app = create_app(Writers(melody, words))
        for handler in logging.getLogger("mmsong").handlers:
            handler.setLevel(logging.ERROR)  # The page shows the rest.
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        typer.echo(f"the studio is at {address} (Ctrl+C stops it)", err=True)
        if browser:
            typer.launch(address)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "is in use, perhaps by another studio" if error.errno == errno.EADDRINUSE else "is not allowed"
        raise MmsongError(f"port {port} {cause}. Choose another with --port, or any free one with --port 0.") from error
