"""Compressed MusicXML: a zip archive that holds one score."""

import io
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace

from mmsong.errors import MmsongError
from mmsong.formats import musicxml
from mmsong.formats.musicxml.document import parse
from mmsong.formats.options import ReadOptions
from mmsong.song import Song
from mmsong.song.validation import MAX_FILE_BYTES

_CONTAINER = "META-INF/container.xml"
_ROOT_FILE = """<?xml version="1.0" encoding="UTF-8"?>
<container>
  <rootfiles>
    <rootfile full-path="score.musicxml" media-type="application/vnd.recordare.musicxml+xml"/>
  </rootfiles>
</container>
"""
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def read(data: bytes, options: ReadOptions) -> Song:
    """Read the score in an archive. Its `source` holds the unpacked score."""
    song = musicxml.read(unpack(data), options)
    song.source = song.source and replace(song.source, format="mxl")
    return song


def write(song: Song) -> bytes:
    """Pack what `musicxml.write` gives. The same song gives the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("mimetype"), "application/vnd.recordare.musicxml")
        archive.writestr(zipfile.ZipInfo(_CONTAINER), _ROOT_FILE, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("score.musicxml"), musicxml.write(song), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(data: bytes) -> bytes:
    """Return the score that the archive's container names, or else its first score."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _member(archive, _score_name(archive))
    except MmsongError:
        raise
    except _DAMAGE as error:
        raise MmsongError(
            f"it is not a zip archive that can be opened ({error}). If it is plain MusicXML, name it .musicxml."
        ) from error


def _score_name(archive: zipfile.ZipFile) -> str:
    names = archive.namelist()
    scores = [
        name
        for name in names
        if name.lower().endswith((".xml", ".musicxml")) and not any(x in name for x in ("META-INF/", "__MACOSX/"))
    ]
    if len(scores) != 1 and _CONTAINER in names:
        with suppress(MmsongError):  # Many containers are malformed: a quote in the name is not escaped.
            named = [x.get("full-path", "") for x in parse(_member(archive, _CONTAINER)).iter("{*}rootfile")]
            scores = [name for name in named if name in names] + scores
    if not scores:
        raise MmsongError("the archive holds no MusicXML score. Export the score again.")
    return scores[0]


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MmsongError("it is packed with a method other than deflate. Unpack it, and give the score inside.")
    with archive.open(name) as member:
        data = member.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise MmsongError(
            f"unpacked, it is larger than {MAX_FILE_BYTES // 2**20} MB, which is the limit. Give one song."
        )
    return data
