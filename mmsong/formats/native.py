"""`.json`, the lossless format. `mmsong.song.serial` defines the keys; this is their spelling as a file."""

import json
from typing import Any

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.options import ReadOptions
from mmsong.song import Song
from mmsong.song.serial import from_dict, to_dict


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a JSON file, which is UTF-8, -16 or -32 unless `options.encoding` says otherwise."""
    text = decode(data, options.encoding) if options.encoding else data
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise MmsongError(f"it is not valid JSON at {place} ({error.msg}). Mend it there.") from error
    except UnicodeError as error:
        raise MmsongError("it is not UTF-8 text. Save it as UTF-8, or name its encoding with `encoding=`.") from error
    except (RecursionError, ValueError) as error:
        raise MmsongError("it has deeper nesting, or a longer number, than any song has. Give a song.") from error
    return from_dict(content)


def write(song: Song) -> bytes:
    """Write UTF-8 with a row for each syllable, so that a person can edit it and a diff can show it."""
    return f"{_spell(to_dict(song), '')}\n".encode()


def _spell(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value and "text" not in value and "onset" not in value:
        rows = [f"{inner}{_spell(key, inner)}: {_spell(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _spell(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
