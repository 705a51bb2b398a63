"""Checking a public method's arguments against its annotations."""

import inspect
from collections.abc import Callable, Collection
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from mmsong.errors import ArgumentError
from mmsong.settings import nearest_key

Function = TypeVar("Function", bound=Callable[..., Any])


def checked(function: Function) -> Function:
    """Make a function raise `ArgumentError` for an unknown keyword, a missing argument or a value of the wrong type."""
    signature = inspect.signature(function)

    @cache
    def hints() -> dict[str, Any]:
        found = get_type_hints(function)
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:  # It is annotated `Unpack[a TypedDict]`.
                found |= get_type_hints(get_args(found.pop(name))[0])
        return {name: hint for name, hint in found.items() if name != "return"}

    @wraps(function)
    def checking(*args: Any, **kwargs: Any) -> Any:
        if unknown := next((name for name in kwargs if name not in hints()), None):
            raise ArgumentError(f"{function.__name__}() has no keyword {unknown}. {nearest_key(unknown, hints())}")
        try:
            given = signature.bind(*args, **kwargs).arguments | kwargs
        except TypeError as error:
            raise ArgumentError(f"{function.__name__}(): {error}.") from None
        for name, hint in hints().items():
            if name in given and not _fits(given[name], hint):
                found = f"{given[name]!r:.40} ({type(given[name]).__name__})"
                raise ArgumentError(f"`{name}=` must be of type {_spell(hint)}, not {found}.")
        return function(*args, **kwargs)

    return cast(Function, checking)


def _fits(value: object, hint: Any) -> bool:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, option) for option in inner)
    if kind in (int, float):  # NumPy's numbers pass, and True does not.
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if kind is Any or not isinstance(kind, type):
        return True
    if isinstance(value, kind) and isinstance(value, Collection) and len(inner) == 1:
        return not isinstance(value, str) and all(_fits(item, inner[0]) for item in value)
    return isinstance(value, kind)


def _spell(hint: Any) -> str:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(_spell(option) for option in inner if option is not NoneType)
    return f"{kind.__name__}[{_spell(inner[0])}]" if len(inner) == 1 else kind.__name__
