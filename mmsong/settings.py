"""Nested settings from YAML and `key=value` words, checked against dataclasses.

pydantic is not used, because training must run on hosts that have no compiled validation library.
"""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import yaml

from mmsong.errors import MmsongError

T = TypeVar("T")


def override(values: Any, overrides: Sequence[str]) -> dict[str, Any]:
    """Return a copy of nested settings with words such as `train.steps=50` applied. Values are YAML."""
    values = deepcopy(values)
    for word in overrides:
        path, equals, text = word.partition("=")
        if not equals:
            raise MmsongError(f"{word!r} is not of the form key=value.")
        *parents, key = path.split(".")
        try:
            node = values
            for parent in parents:
                node = node.setdefault(parent, {})
            node[key] = yaml.safe_load(text)
        except (TypeError, AttributeError, yaml.YAMLError) as error:
            raise MmsongError(f"{word!r} cannot be applied. Check its key, and that its value is YAML.") from error
    return values


def check_keys(given: Collection[str], known: Collection[str], prefix: str = "") -> None:
    """Refuse a misspelt key, and name the nearest right one."""
    for key in given:
        if key not in known:
            raise MmsongError(f"there is no key {prefix}{key}. {nearest_key(str(key), known, prefix)}")


def nearest_key(key: str, known: Collection[str], prefix: str = "") -> str:
    """Return a sentence that suggests the known key nearest to a misspelt one, or that lists them all."""
    close = get_close_matches(key, known, n=1)
    return f"Did you mean {prefix}{close[0]}?" if close else f"The keys here are {', '.join(known)}."


def build(kind: type[T], values: Any, prefix: str = "") -> T:
    """Build a dataclass from a mapping. An unknown key, a missing key or a value of the wrong type is refused."""
    assert is_dataclass(kind)
    if not isinstance(values, dict):
        raise MmsongError(f"{prefix.rstrip('.') or 'the file'} must hold keys and values.")
    check_keys(values, [item.name for item in fields(kind)], prefix)
    for item in fields(kind):
        if item.name not in values and item.default is MISSING and item.default_factory is MISSING:
            raise MmsongError(f"the key {prefix}{item.name} is missing. Add it.")
    hints = get_type_hints(kind)
    return kind(**{key: convert(value, hints[key], prefix + key) for key, value in values.items()})


def convert(value: Any, hint: Any, name: str) -> Any:
    """Convert a setting to the type that `hint` names: a dataclass, a list, a dict or a scalar, or else None."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return None if value is None and type(None) in arguments else convert(value, arguments[0], name)
    if isinstance(hint, type) and is_dataclass(hint):
        return build(hint, value, f"{name}.")
    if origin is list:
        items = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
        return [convert(item, arguments[0], name) for item in items]
    if origin is dict and isinstance(value, dict):
        return {str(key): convert(item, arguments[1], f"{name}.{key}") for key, item in value.items()}
    if hint is Any or type(value) is hint:
        return value
    # YAML reads 1e-4 as text, and a folder named 2024 as a number.
    if (hint is float and type(value) in (int, str)) or (hint is str and type(value) is int):
        try:
            return hint(value)
        except ValueError:
            pass
    raise MmsongError(f"{name} is {value!r}, but must be of type {(origin or hint).__name__}.")
