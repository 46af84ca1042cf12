"""What the user's own OpenCode settings say about models and providers."""

import os
from pathlib import Path
from typing import Any

import json5

from autocode.model.errors import Refused

_GLOBAL_FILES = ("config.json", "opencode.json", "opencode.jsonc")


def inline_config() -> dict[str, Any]:
    """We pass our settings in this variable, where the user may already keep their providers."""
    return _parsed(os.environ.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")


def user_config() -> dict[str, Any]:
    """The top-level keys, each from the last source that sets it, in OpenCode's own order."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    files = [folder / name for name in _GLOBAL_FILES]
    if named := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(named))
    if other := os.environ.get("OPENCODE_CONFIG_DIR"):
        files += [Path(other, name) for name in _GLOBAL_FILES]
    merged: dict[str, Any] = {}
    for file in filter(os.path.isfile, files):
        merged |= _parsed(file.read_text("utf-8-sig", errors="replace"), str(file))
    return merged | inline_config()


def _parsed(text: str, name: str) -> dict[str, Any]:
    try:
        return dict(json5.loads(text.strip() or "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        raise Refused(f"{name} is not a JSON object. Fix it, or choose another --engine.") from error
