"""Project defaults from autocode.toml or pyproject.toml, merged with flags."""

import json
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from autocode.inputs import files
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.model.text import suggestion

_DEFAULTS = {field.name: field.default for field in fields(Settings)}
_SETTINGS = TypeAdapter(Settings)


def flag(name: str) -> str:
    return name.replace("_", "-")


def read_file(path: Path) -> bytes | None:
    return files.read_bytes(path, files.DOCUMENT) if path.is_file() else None


def project_defaults(read: Callable[[str], bytes | None], where: str) -> dict[str, Any]:
    """`read` gives a file at the repository's root; `where` says which version of it, for messages."""
    if (data := read("autocode.toml")) is not None:
        return read_settings(files.decode_user_file(data, f"autocode.toml {where}"), f"autocode.toml {where}")
    text = files.decode_user_file(read("pyproject.toml") or b"", f"pyproject.toml {where}", errors="replace")
    return read_settings(text, f"pyproject.toml {where}") if "tool.autocode" in text else {}


def read_settings(text: str, name: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"{name} is not valid TOML: {error}. Fix it, or name another file with --config.") from error
    if "tool" in table:
        table = table["tool"].get("autocode", {}) if isinstance(table["tool"], dict) else table["tool"]
    if not isinstance(table, dict):
        raise Refused(f"{name}: [tool.autocode] must be a table of settings.")
    if isinstance(table.get("no-decomposed"), bool):
        table["decomposed"] = not table.pop("no-decomposed")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    _validated(values, f"{name}: ")
    return values


def merged(defaults: Mapping[str, Any], flags: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in flags.items() if value is not None}
    if given.get("suite_command") and given.get("no_suite"):
        raise Refused("--suite-command and --no-suite contradict each other. Give one of them.")
    overruled = {"suite_command", "no_suite"} if given.keys() & {"suite_command", "no_suite"} else set()
    if "engine" in given and given["engine"] != defaults.get("engine"):
        overruled |= {"provider", "model", "engine_command", "reasoning_effort"}
    return _validated({name: value for name, value in defaults.items() if name not in overruled} | given, "--")


def _validated(values: Mapping[str, Any], prefix: str) -> Settings:
    for name in values.keys() - _DEFAULTS.keys():
        hint = suggestion(flag(name), map(flag, _DEFAULTS))
        raise Refused(f"{prefix}{flag(name)} is an unknown setting.{hint or ' Remove it.'}")
    listed = {name: [value] for name, value in values.items() if _DEFAULTS[name] == () and isinstance(value, str)}
    try:
        settings = _SETTINGS.validate_json(json.dumps({**values, **listed}, default=str), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        name = flag(str(first["loc"][0])) if first["loc"] else "a setting"
        raise Refused(f"{prefix}{name} {first['msg'].removeprefix('Input ')}.") from error
    _check_ranges(settings, prefix)
    return settings


def _check_ranges(settings: Settings, prefix: str) -> None:
    for name, value in vars(settings).items():
        if type(value) in (int, float) and not 0 < value < math.inf:
            raise Refused(f"{prefix}{flag(name)} must be a positive number, not {value:g}.")
    if set(map(str.lower, settings.allow_reserved)) - {"review"}:
        raise Refused(f"{prefix}allow-reserved can lift only `review`; the other reserved folders hold our records.")
    if "AUTOCODE_KEY" in settings.pass_env:
        raise Refused(f"{prefix}pass-env cannot pass AUTOCODE_KEY: a check could forge verdicts with it.")
    if any(not command.strip() for command in settings.suite_command):
        raise Refused(f"{prefix}suite-command is blank. Give a command, or use no-suite.")
