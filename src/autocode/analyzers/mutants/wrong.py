"""Makes a value wrong while keeping its type, its sign and its truth, so that only a test of the value can tell.

This file's text is planted in each mutant. It runs in the project's interpreter: standard library only, Python 3.8.
"""

from __future__ import annotations

import copy
import datetime
import enum
import numbers
import pathlib
import re
import string
import types
from collections.abc import Iterator
from typing import Any

_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, "123456789")
_NEXT = str.maketrans("".join(_ALPHABETS) + "0", "".join(each[1:] + each[0] for each in _ALPHABETS) + "1")


def wrong(value: Any, how: str, depth: int = 0) -> Any:
    """`how` is "content", "size", or for a number "low" or "high". A value that resists comes back as it was."""
    if value is None:
        return 1 if how == "size" and not depth else None
    try:
        for kinds, change in _CHANGES:
            if isinstance(value, kinds):
                return change(value, how, depth)
        return _instance(value, how, depth)
    except Exception:
        return value


def _member(value: Any, how: str, depth: int) -> Any:
    members = list(value.__class__)
    return members[members.index(value) - 1]


def _number(value: Any, how: str, depth: int) -> Any:
    sign = -1 if value.real < 0 else 1
    if how == "high":
        return type(value)(value * 100 + sign)
    if how == "low" and isinstance(value, int):
        return type(value)(sign if abs(value) > 1 else value - 1)
    if how == "low":
        return type(value)(value / 100)
    if how == "size":  # far enough to outlast rounding and tolerances
        return type(value)(value * 2 + sign if value else -1)
    return type(value)(value + sign)


def _text(value: Any, how: str, depth: int) -> Any:
    text = value if isinstance(value, str) else value.decode("latin-1")
    if how == "content":
        text = text.translate(_NEXT) + "x"
    else:  # one character, so that text with a grammar can still be parsed
        place = re.search(r"[0-9](?=[^0-9]*$)", text) or re.search(r"[A-Za-z](?=[^A-Za-z]*$)", text)
        text = text[: place.start()] + place.group().translate(_NEXT) + text[place.end() :] if place else text + " "
    return type(value)(text if isinstance(value, str) else text.encode("latin-1"))


def _collection(value: Any, how: str, depth: int) -> Any:
    items = list(value)
    if not items:
        items = [] if depth else [1]
    elif how == "content" or hasattr(value, "_fields"):
        items = [_inner(item, how, depth) for item in items]
        if isinstance(value, list) and len(set(map(type, items))) == 1:
            items.reverse()
    else:
        items.append(_inner(items[-1], "content", depth) if isinstance(value, (set, frozenset)) else items[-1])
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def _mapping(value: Any, how: str, depth: int) -> Any:
    other = copy.copy(value)
    for key in value:
        other[key] = _inner(value[key], how, depth)
    if not value and not depth:
        other["x"] = 1
    elif how == "size":
        key = next(iter(value))
        other[wrong(key, "content")] = value[key]
    return other


def _stream(value: Any, how: str, depth: int) -> Any:
    if not isinstance(value, types.GeneratorType) and type(value).__module__ not in ("builtins", "itertools"):
        return value  # a file or a cursor is more than its items
    return _items(value, how, depth)


def _items(value: Any, how: str, depth: int) -> Iterator[Any]:
    item = 1
    for item in value:
        yield _inner(item, how, depth)
    if how == "size":
        yield item


def _instance(value: Any, how: str, depth: int) -> Any:
    if isinstance(value, (type, types.ModuleType, types.FunctionType)) or hasattr(value, "__del__"):
        return value
    other = copy.copy(value)
    if other is value:
        return value
    for name in [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]:
        if not name.startswith("__") and hasattr(value, name):
            object.__setattr__(other, name, _inner(getattr(value, name), how, depth + 1))
    return other


def _inner(value: Any, how: str, depth: int) -> Any:
    return wrong(value, how, depth + 1) if depth < 4 else value


_STEP = datetime.timedelta(days=1, hours=1, minutes=1, seconds=1)
_CHANGES: list[tuple[Any, Any]] = [
    (bool, lambda value, *_: not value),
    (enum.Enum, _member),
    (numbers.Number, _number),
    ((str, bytes, bytearray), _text),
    ((list, tuple, set, frozenset), _collection),
    (dict, _mapping),
    ((datetime.date, datetime.timedelta), lambda value, *_: value + _STEP),
    (datetime.time, lambda value, *_: value.replace(hour=(value.hour + 1) % 24)),
    (pathlib.PurePath, lambda value, *_: value.with_name("x" + value.name + "x")),
    (range, lambda value, *_: range(value.start + 1, value.stop + 1, value.step)),
    (Iterator, _stream),
]
