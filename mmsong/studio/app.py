"""The page's files and the calls that it makes. Only the page itself, on this machine, gets an answer."""

import mimetypes
import re
from base64 import b64encode
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.formats import text
from mmsong.formats.edits import quietly
from mmsong.song import Song, transforms, validate
from mmsong.studio import editing, jobs, views
from mmsong.studio.messages import notices, plain
from mmsong.studio.requests import Chords, Download, Engraving, File, Lyric, NoteChange, Order, Transposition, Words
from mmsong.studio.writing import Writers

MAX_REQUEST_BYTES = 24 * 2**20

_EVENTS = "application/x-ndjson"
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(writers: Writers) -> FastAPI:
    """Make the studio. FastAPI's documentation pages and its telemetry are off, whatever the environment says."""
    app = FastAPI(
        openapi_url=None,
        max_body_size=MAX_REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={MmsongError: _mistake, RequestValidationError: _misfit},
    )
    app.middleware("http")(_guard)
    for route in (parse, read, words, note, chords, transpose, score, render):
        app.post(f"/api/{route.__name__}")(route)

    @app.get("/api/choices")
    def choices() -> dict[str, Any]:
        return writers.choices

    app.get("/api/styles/{language}")(writers.lyric_styles)

    @app.post("/api/write")
    def write(order: Order) -> Response:
        return StreamingResponse(writers.events(order), media_type=_EVENTS)

    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which a browser will not run.
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def parse(lyric: Lyric) -> dict[str, Any]:
    """Read typed words as a song."""
    return _with_notices(lambda: views.view(text.parse(lyric.text, lyric.language)))


def read(file: File) -> dict[str, Any]:
    """Read a file as a song."""
    return _with_notices(lambda: views.opened(file.read()))


def words(edit: Words) -> dict[str, Any]:
    """Put other words in a line."""
    return _edited(editing.set_words(edit.read(), edit.line, edit.text, edit.language))


def score(request: Engraving) -> Response:
    """Engrave the song."""
    return Response(views.score(request.read(), request.width), media_type="image/svg+xml")


def note(edit: NoteChange) -> dict[str, Any]:
    """Change a note's pitch or length."""
    song = editing.move_note(edit.read(), edit.note, steps=edit.steps, semitones=edit.semitones)
    return _edited(editing.stretch_note(song, edit.note, edit.sixteenths))


def chords(edit: Chords) -> dict[str, Any]:
    """Change the chords of the song, or of one bar."""
    if edit.note is None:
        return _edited(editing.set_chords(edit.read(), edit.text))
    return _edited(editing.set_bar_chords(edit.read(), edit.note, edit.text))


def transpose(edit: Transposition) -> dict[str, Any]:
    """Move the whole song in pitch."""
    return _edited(transforms.transpose(edit.read(), edit.semitones))


def render(request: Download) -> Response:
    """Stream the song as a `file` in Base64, to play or to save, after any notices and downloads."""

    def work(tell: jobs.Tell) -> None:
        song, name = request.read(), f"song.{request.extension}"
        if request.origin:
            with quietly():
                original = request.origin.read()
            song = original if song == views.with_tune(original) else replace(song, source=original.source)
        # Turning the backing off is for listening, and must not take a file's own tracks out of its copy.
        is_audio = f".{request.extension}" in formats.AUDIO
        backing = request.backing if is_audio or (request.backing != "none" and song.has_melody) else None
        voice = request.voice if is_audio else None
        data = formats.render(song, name, dialect=request.dialect, voice=voice, backing=backing)
        tell(file=b64encode(data).decode())

    return StreamingResponse(jobs.stream(work), media_type=_EVENTS)


def _edited(song: Song) -> dict[str, Any]:
    validate(song)
    return views.view(song)


def _with_notices(make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    heard: list[str] = []
    with notices(heard.append):
        return make() | {"notices": heard}


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Refuse other sites: one that points its name at this machine has another Host, and any other an Origin."""
    host = request.headers.get("host", "")
    if _LOOPBACK.fullmatch(host) and request.headers.get("origin") in (None, f"http://{host}"):
        response = await answer(request)
    else:
        response = JSONResponse({"error": "The studio answers only its own page, at 127.0.0.1 or localhost."}, 403)
    response.headers.update(_HEADERS)
    return response


async def _mistake(_: Request, error: MmsongError) -> Response:
    return JSONResponse({"error": plain(str(error))}, 400)


async def _misfit(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return JSONResponse({"error": f"The {first['loc'][-1]} is not accepted. {first['msg']}."}, 400)
