"""Parses a command's arguments. The flags of a verification are generated from the fields of Request and Settings."""

import argparse
from collections.abc import Collection, Sequence
from dataclasses import Field, fields
from typing import Any, NoReturn, get_args, get_origin

from autocode.model.errors import Refused
from autocode.model.settings import GROUPS, Settings
from autocode.model.text import suggestion
from autocode.pipeline.request import Request

_VERIFY_FIELDS = [field for field in (*fields(Request), *fields(Settings)) if field.metadata]


class Parser(argparse.ArgumentParser):
    """Turns usage errors into refusals, since argparse's own exit code, 2, means "not passed" here."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("formatter_class", _Formatter)
        options.setdefault("allow_abbrev", False)
        super().__init__(*arguments, **options)

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            flags = [flag for action in self._actions for flag in action.option_strings]
            self.error(f"{unknown[0]} is not a flag of this command.{suggestion(unknown[0].partition('=')[0], flags)}")
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        sentence = message if message.endswith((".", "?")) else f"{message}."
        raise Refused(f"{sentence} See `{self.prog} --help`.")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30)


class _StoreOnce(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, value: Any, name: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{name} is given twice, and only one would be verified. Give it once.")
        setattr(namespace, self.dest, value)


def add_verify_flags(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Each defaults to None, so that a flag that was not given overrules no setting of the project's."""
    groups = {title: parser.add_argument_group(title) for title in GROUPS}
    for field in _VERIFY_FIELDS:
        if field.name not in without:
            flag = "--" + field.name.replace("_", "-")
            groups[field.metadata["group"]].add_argument(flag, default=None, **_how_to_parse(field))


def add_workspace_flag(parser: argparse.ArgumentParser) -> None:
    """The `--workspace` of `verify`, for a command that takes none of its other flags. It too defaults to None."""
    field = next(field for field in _VERIFY_FIELDS if field.name == "workspace")
    parser.add_argument("--workspace", **_how_to_parse(field))


def verify_options(args: argparse.Namespace, without: Collection[str] = ()) -> dict[str, Any]:
    """The flags that were given, as keywords of `autocode.verify`."""
    values = {field.name: getattr(args, field.name, None) for field in _VERIFY_FIELDS if field.name not in without}
    return {name: value for name, value in values.items() if value is not None}


def request_from(args: argparse.Namespace) -> Request:
    return Request.of(verify_options(args))


def _how_to_parse(field: Field[Any]) -> dict[str, Any]:
    """The keywords of `add_argument`, which follow from the field's type."""
    text, metavar = field.metadata["help"], field.metadata["metavar"]
    if field.type is bool:
        return {"action": argparse.BooleanOptionalAction if field.default else "store_true", "help": text}
    if get_origin(field.type) is tuple:
        return {"action": "append", "metavar": metavar, "help": f"{text}; repeatable"}
    value_type = get_args(field.type)[0] if field.default is None else field.type  # the X of `X | None`
    default = f" ({str(field.default).removesuffix('.0')})" if field.default else ""
    if choices := get_args(value_type):
        lead = f"{text}: " if text else ""
        return {"choices": choices, "metavar": metavar, "help": lead + ", ".join(choices) + default}
    action = _StoreOnce if field.metadata["once"] else "store"
    return {"action": action, "type": value_type, "metavar": metavar, "help": text + default}
