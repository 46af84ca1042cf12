"""Turns dataclasses and named tuples into JSON values and back, guided by their annotations.

The Stop hook reads its state through this module, because importing pydantic would take longer than the hook's work.
"""

import dataclasses
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

# The JSON types that may stand for a plain annotation. An int is not made a float, since digests would change.
_PLAIN: dict[object, tuple[type, ...]] = {
    str: (str,),
    bool: (bool,),
    int: (int,),
    float: (float, int),
    NoneType: (NoneType,),
}


class WrongShape(ValueError):
    """A stored value does not fit its annotation. The message says where."""


def encode(value: object) -> Any:
    """A dataclass becomes an object, and a named tuple an array."""
    if dataclasses.is_dataclass(value):
        return {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {name: encode(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def decode(cls: type[T], data: object) -> T:
    """The `cls` that `data` stands for. A named tuple is read from an array or from an object.

    A field that is absent takes its default. An unknown field is an error, since ignoring it could drop a setting.
    """
    return cast(T, _decode(cls, data, cls.__name__))


def _decode(annotation: Any, data: Any, where: str) -> Any:
    if annotation is Any:
        return data
    if annotation in _PLAIN:
        return _checked(data, where, *_PLAIN[annotation])
    if annotation is Path:
        return Path(_checked(data, where, str))
    origin, arguments = _parts(annotation)
    if origin is None:
        return _instance(annotation, data, where)
    if origin is Literal:
        if data not in arguments:
            raise WrongShape(f"{where} has an unknown value")
        return data
    if origin in (Union, UnionType):
        return _first_fit(arguments, data, where)
    if origin in (dict, Mapping):
        entries = _checked(data, where, dict).items()
        return {name: _decode(arguments[1], item, f"{where}[]") for name, item in entries}
    return _sequence(origin, arguments, data, where)


def _instance(cls: Any, data: Any, where: str) -> Any:
    annotations = _annotations(cls)
    if issubclass(cls, tuple) and isinstance(data, list) and len(data) <= len(annotations):
        data = dict(zip(annotations, data, strict=False))
    fields = {}
    for name, item in _checked(data, where, dict).items():
        if name not in annotations:
            raise WrongShape(f"{where} has an unknown field, {name}")
        fields[name] = _decode(annotations[name], item, f"{where}.{name}")
    try:
        return cls(**fields)
    except TypeError as error:
        raise WrongShape(f"{where} lacks a field: {error}") from error


def _sequence(origin: type, arguments: tuple[Any, ...], data: Any, where: str) -> Any:
    items = _checked(data, where, list)
    has_fixed_length = origin is tuple and arguments[-1] is not ...
    if not has_fixed_length:
        return origin(_decode(arguments[0], item, f"{where}[]") for item in items)
    if len(items) != len(arguments):
        raise WrongShape(f"{where} has {len(items)} items, and should have {len(arguments)}")
    return tuple(_decode(kind, item, f"{where}[]") for kind, item in zip(arguments, items, strict=True))


def _first_fit(alternatives: tuple[Any, ...], data: Any, where: str) -> Any:
    errors = []
    for alternative in alternatives:
        try:
            return _decode(alternative, data, where)
        except WrongShape as error:
            errors.append(error)
    raise errors[0]


def _checked(data: Any, where: str, *allowed: type) -> Any:
    if type(data) not in allowed:
        raise WrongShape(f"{where} is of type {type(data).__name__}, and should be of type {allowed[0].__name__}")
    return data


@cache
def _parts(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(annotation), get_args(annotation)


@cache
def _annotations(cls: type) -> dict[str, Any]:
    return get_type_hints(cls)
