"""The flags that `verify` and `task start` share, generated from the fields of Request and Settings."""

import argparse
from collections.abc import Collection
from dataclasses import Field, fields
from typing import Any, get_args, get_origin

from autocode.inputs.settings import flag
from autocode.model.settings import GROUPS, Settings
from autocode.pipeline.request import Request

_FIELDS = [each for kind in (Request, Settings) for each in fields(kind) if each.metadata]


class _Once(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, value: Any, name: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{name} is given twice, and only one would be verified. Give it once.")
        setattr(namespace, self.dest, value)


def add_verify_flags(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    groups = {title: parser.add_argument_group(title) for title in GROUPS}
    for each in _FIELDS:
        if each.name not in without:
            groups[each.metadata["group"]].add_argument(f"--{flag(each.name)}", default=None, **_argument(each))


def request_from(args: argparse.Namespace) -> Request:
    return Request.of({each.name: getattr(args, each.name, None) for each in _FIELDS})


def _argument(field: Field[Any]) -> dict[str, Any]:
    text, metavar = field.metadata["help"], field.metadata["metavar"]
    if field.type is bool:
        return {"action": argparse.BooleanOptionalAction if field.default else "store_true", "help": text}
    if get_origin(field.type) is tuple:
        return {"action": "append", "metavar": metavar, "help": f"{text}; repeatable"}
    kind = get_args(field.type)[0] if field.default is None else field.type
    usual = f" ({str(field.default).removesuffix('.0')})" if field.default else ""
    if choices := get_args(kind):
        return {"choices": choices, "metavar": metavar, "help": f"{text}: {', '.join(choices)}{usual}".lstrip(": ")}
    return {"action": _Once if field.metadata["once"] else None, "type": kind, "metavar": metavar, "help": text + usual}
