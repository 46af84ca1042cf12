"""Reads a project's settings from autocode.toml or pyproject.toml, and merges them with a person's and the flags."""

import json
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from autocode.inputs import files
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.model.text import suggestion
from autocode.process.installation import personal_settings_file

_DEFAULTS = {field.name: field.default for field in fields(Settings)}
_SETTINGS = TypeAdapter(Settings)
_SUITE_SETTINGS = {"suite_command", "no_suite"}
_ENGINE_SETTINGS = {"provider", "model", "engine_command", "reasoning_effort"}


def read_file(path: Path) -> bytes | None:
    return files.read_bytes(path, files.DOCUMENT) if path.is_file() else None


def project_defaults(read: Callable[[str], bytes | None], where: str) -> dict[str, Any]:
    """`read` gives a file at the repository's root; `where` says which version of it, for messages."""
    own_file = read("autocode.toml")
    if own_file is not None:
        name = f"autocode.toml {where}"
        return read_settings(files.decode_user_file(own_file, name), name)
    # A pyproject.toml that does not mention us may be broken without harm, so it is not parsed.
    name = f"pyproject.toml {where}"
    text = files.decode_user_file(read("pyproject.toml") or b"", name, errors="replace")
    return read_settings(text, name) if "tool.autocode" in text else {}


def working_copy_defaults(root: Path) -> dict[str, Any]:
    return project_defaults(lambda name: read_file(root / name), "in the working copy")


def personal_settings(text: str | None = None) -> dict[str, Any]:
    """A person's own choice of reviewer. `text` stands in for what their file holds now."""
    path = personal_settings_file()
    if text is None:
        text = files.decode_user_file(read_file(path) or b"", str(path))
    values = read_settings(text, str(path), way_out="")
    if others := sorted(values.keys() - {"engine", *_ENGINE_SETTINGS}):
        cure = "Move it to the project's autocode.toml."
        raise Refused(f"{path} holds only the reviewer and its settings, and {_as_typed(others[0])} is neither. {cure}")
    return values


def read_settings(text: str, name: str, way_out: str = "Or name another file with --config.") -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"{name} is not valid TOML: {error}. Fix it.", way_out) from error
    if isinstance(table.get("tool"), dict):
        table = table["tool"].get("autocode", {})
    elif "tool" in table:
        table = table["tool"]
    if not isinstance(table, dict):
        raise Refused(f"{name}: [tool.autocode] must be a table of settings.")
    if isinstance(table.get("no-decomposed"), bool):
        table["decomposed"] = not table.pop("no-decomposed")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    _validated(values, f"{name}: ")
    return values


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Each layer wins over those before it."""
    return _validated(reduce(_overlaid, layers), "--")


def _overlaid(defaults: Mapping[str, Any], flags: Mapping[str, Any]) -> Mapping[str, Any]:
    """A setting about the suite, or one that names another engine, also drops the defaults that go with it."""
    given = {name: value for name, value in flags.items() if value is not None}
    if "engine_command" in given:
        given.setdefault("engine", "command")
    if given.get("suite_command") and given.get("no_suite"):
        raise Refused("--suite-command and --no-suite contradict each other. Give one of them.")
    overruled = set()
    if given.keys() & _SUITE_SETTINGS:
        overruled |= _SUITE_SETTINGS
    if "engine" in given and given["engine"] != defaults.get("engine"):
        overruled |= _ENGINE_SETTINGS
    return {name: value for name, value in defaults.items() if name not in overruled} | given


def _validated(values: Mapping[str, Any], prefix: str) -> Settings:
    """In a message, `prefix` comes before a setting's name: it is the file's name, or the dashes of a flag."""
    document = {}
    for name, value in values.items():
        if name not in _DEFAULTS:
            advice = suggestion(_as_typed(name), map(_as_typed, _DEFAULTS)) or " Remove it."
            raise Refused(f"{prefix}{_as_typed(name)} is an unknown setting.{advice}")
        is_repeatable = _DEFAULTS[name] == ()
        document[name] = [value] if is_repeatable and isinstance(value, str) else value
    try:
        # As JSON, strict validation takes a list for a tuple and a dict for the dataclass.
        settings = _SETTINGS.validate_json(json.dumps(document, default=str), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        name = _as_typed(str(first["loc"][0])) if first["loc"] else "a setting"
        raise Refused(f"{prefix}{name} {first['msg'].removeprefix('Input ')}.") from error
    _refuse_bad_values(settings, prefix)
    return settings


def _refuse_bad_values(settings: Settings, prefix: str) -> None:
    for name, value in vars(settings).items():
        if type(value) in (int, float) and not 0 < value < math.inf:
            raise Refused(f"{prefix}{_as_typed(name)} must be a positive number, not {value:g}.")
    if any(folder.lower() != "review" for folder in settings.allow_reserved):
        raise Refused(f"{prefix}allow-reserved takes only `review`. The other reserved folders hold our records.")
    if "AUTOCODE_KEY" in settings.pass_env:
        raise Refused(f"{prefix}pass-env cannot pass AUTOCODE_KEY: a check could forge verdicts with it. Remove it.")
    if any(not command.strip() for command in settings.suite_command):
        raise Refused(f"{prefix}suite-command is blank. Give a command, or use no-suite.")


def _as_typed(name: str) -> str:
    return name.replace("_", "-")
