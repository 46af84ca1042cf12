"""Makes a value wrong while keeping its type and its sign, so that only a test of the value can tell.

This file's text is planted in each mutant. It runs in the project's interpreter: standard library only, Python 3.8.
"""

from __future__ import annotations

import copy
import datetime
import enum
import numbers
import pathlib
import string
import types
from typing import Any

_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, "123456789")
_NEXT = str.maketrans("".join(_ALPHABETS), "".join(letters[1:] + letters[0] for letters in _ALPHABETS))


def wrong(value: Any) -> Any:
    """Raises for a value that cannot be changed, so that the mutant is unviable and does not seem to survive."""
    other = 1 if value is None else _changed(value, 0)
    if other is value:
        raise TypeError("autocode cannot change this value")
    return other


def _changed(value: Any, depth: int) -> Any:
    change = next(change for kinds, change in _CHANGES if isinstance(value, kinds))
    try:
        return change(value, depth + 1) if depth < 4 else value
    except Exception:
        return value


def _number(value: Any, _: int) -> Any:
    sign = -1 if value.real < 0 else 1
    other = value * 2 + sign
    return type(value)(other if abs(other) > abs(value) else sign)  # doubling does not move an infinity or NaN


def _collection(value: Any, depth: int) -> Any:
    items = [_changed(item, depth) for item in value]
    if isinstance(value, tuple) and items:
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return type(value)([*reversed(items), *list(value)[:1]] or [1])


def _mapping(value: Any, depth: int) -> Any:
    other = copy.copy(value)
    other.update({key: _changed(value[key], depth) for key in value})
    other.update({_changed(key, depth): value[key] for key in list(value)[:1]} or {"x": 1})
    return other


def _stream(value: Any, depth: int) -> Any:
    item = 1
    for item in value:
        yield _changed(item, depth)
    yield item


def _instance(value: Any, depth: int) -> Any:
    names = [name for name in (*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())) if name[:2] != "__"]
    if not names or isinstance(value, (type, types.ModuleType, types.FunctionType)) or hasattr(value, "__del__"):
        return value
    other = copy.copy(value)
    for name in names if other is not value else ():
        object.__setattr__(other, name, _changed(getattr(value, name), depth + 1))
    return other


_CHANGES: list[tuple[Any, Any]] = [
    (bool, lambda value, _: not value),
    (enum.Enum, lambda value, _: next(other for other in value.__class__ if other is not value)),
    (numbers.Number, _number),
    (str, lambda value, _: type(value)(value.translate(_NEXT) + "x")),
    ((bytes, bytearray), lambda value, _: type(value)(_changed(value.decode("latin-1"), 0).encode("latin-1"))),
    ((list, tuple, set, frozenset), _collection),
    (dict, _mapping),
    ((datetime.date, datetime.timedelta), lambda value, _: value + datetime.timedelta(days=1, seconds=3661)),
    (pathlib.PurePath, lambda value, _: value.with_name("x" + value.name + "x")),
    ((types.GeneratorType, map, filter, zip, type(iter([]))), _stream),
    (object, _instance),
]
