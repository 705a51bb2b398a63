"""A project's YAML as dicts, lists and strings.

No value is given a type on loading: YAML's own rules would turn the lyrics `no` and `on` into booleans,
and a setting that we do not know must be written back exactly as it was spelt.
"""

import math
from typing import Any

import yaml

from mmsong.errors import MmsongError

Fields = dict[str, Any]

RESOLUTION = 480
"""OpenUtau's ticks per quarter note."""
_MAX_DEPTH = 20
_CURE = "Open it in OpenUtau and save it again."


class Plain(str):
    """A value that had no quotes."""


class _Dumper(yaml.CSafeDumper):
    def plain(self, value: Plain) -> yaml.ScalarNode:
        return yaml.ScalarNode(self.resolve(yaml.ScalarNode, value, (True, False)), str(value))

    def string(self, value: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", value, style=None if value.isidentifier() else '"')


_Dumper.add_representer(Plain, _Dumper.plain)
_Dumper.add_representer(str, _Dumper.string)


def load(text: str) -> Fields:
    """Parse a project. Tags are ignored, so nothing in the file is ever run."""
    try:
        project = _build(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise MmsongError(f"it is not valid YAML{where}, so it is no OpenUtau project. {_CURE}") from error
    if not isinstance(project, dict) or "voice_parts" not in project:
        raise MmsongError(f"it has no voice_parts, so it is no OpenUtau project. {_CURE}")
    return project


def _build(text: str) -> object:
    """Build values from the parser's events. PyYAML's tree of nodes takes several times the memory and time."""
    anchors: dict[str | None, object] = {}
    opened: list[tuple[str | None, list[Any]]] = [(None, [])]
    for event in yaml.parse(text, yaml.CBaseLoader):
        value: object
        if isinstance(event, yaml.ScalarEvent):
            anchor, value = event.anchor, event.value if event.style else Plain(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(opened) > _MAX_DEPTH:
                raise MmsongError(f"it is nested more than {_MAX_DEPTH} deep, so it is no OpenUtau project. {_CURE}")
            opened.append((event.anchor, []))
            continue
        elif isinstance(event, yaml.SequenceEndEvent):
            anchor, value = opened.pop()
        elif isinstance(event, yaml.MappingEndEvent) and all(isinstance(key, str) for key in opened[-1][1][::2]):
            anchor, items = opened.pop()
            value = dict(zip(items[::2], items[1::2], strict=True))
        elif isinstance(event, yaml.AliasEvent) and event.anchor in anchors:
            anchor, value = None, anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent | yaml.MappingEndEvent):
            raise yaml.MarkedYAMLError(problem_mark=event.start_mark)  # type: ignore[arg-type]
        else:
            continue
        anchors[anchor] = value
        opened[-1][1].append(value)
    documents = opened[0][1]
    return documents[0] if len(documents) == 1 else None


def dump(project: Fields) -> bytes:
    """Serialise a project as UTF-8."""
    text = yaml.dump(project, Dumper=_Dumper, allow_unicode=True, sort_keys=False, default_flow_style=None, width=10**6)
    return text.encode()


def rows(fields: Fields, name: str) -> list[Fields]:
    """Return a field that lists records; empty if it is absent."""
    value = fields.get(name) or []
    if value in ("null", "~"):
        return []
    if not isinstance(value, list) or not all(isinstance(row, dict) for row in value):
        raise MmsongError(f"{name} is not a list of records. {_CURE}")
    return value


def string(fields: Fields, name: str) -> str:
    """Return a text field; empty if it is absent."""
    value = fields.get(name, "")
    if not isinstance(value, str):
        raise MmsongError(f"a {name} is not text. Put it in quotes.")
    return str(value)


def number(fields: Fields, name: str, default: float | None = None) -> float:
    """Return a numeric field, which must be there unless it has a default."""
    if name not in fields and default is not None:
        return default
    try:
        value = float(fields[name])
    except (KeyError, TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise MmsongError(f"a {name} is missing or is not a number. {_CURE}")
    return value


def whole(fields: Fields, name: str, default: int | None = None) -> int:
    """Return a numeric field, rounded."""
    return round(number(fields, name, default))
