"""Reads a host's own configuration, to find what keeps it from running the hook."""

import json
import os
import re
from pathlib import Path
from typing import Any

_STRING_OR_COMMENT = r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*[\s\S]*?\*/'


def home(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)


def read(path: Path) -> object:
    """None when it cannot be read."""
    try:
        return parse(path.read_text(encoding="utf-8-sig"), path.suffix)
    except (OSError, ValueError):
        return None


def parse(text: str, suffix: str) -> object:
    """TOML, or JSON with the comments that several hosts allow. None when it is neither."""
    try:
        if suffix != ".toml":
            return json.loads(re.sub(_STRING_OR_COMMENT, r"\1", text))
        import tomllib  # slow to load, and most stops meet no such file

        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return None


def at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def switched_off(paths: list[Path], setting: str, off: bool) -> list[str]:
    """Says so if the first of the files that has this dotted setting gives it the value `off`."""
    for path in paths:
        if (value := at(read(path), *setting.split("."))) is not None:
            advice = f"The hook does not run while {path} sets {setting} to {json.dumps(off)}. Take that out."
            return [advice] if value is off else []
    return []
