"""Finds project code that was loaded from outside the checkout."""

from __future__ import annotations

import os
import sys
from io import FileIO

from . import channel, places

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_WORKSPACE = places.setting("AUTOCODE_WORKSPACE")


def report() -> None:
    changed = places.changed_modules()
    in_workspace: dict[str, bool] = {}
    for name, file in loaded():
        folder = os.path.dirname(file)
        if folder not in in_workspace:
            in_workspace[folder] = _in_the_workspace(folder)
        path = name.replace(".", "/") + ("/__init__.py" if file.endswith("/__init__.py") else ".py")
        if in_workspace[folder] or (path in changed and _is_another_copy(file, places.ROOT + changed[path])):
            channel.emit("leak", file=os.path.realpath(file))


def loaded() -> list[tuple[str, str]]:
    """The name and the file of each module that is loaded."""
    modules = []
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")  # wakes no lazy module
        except AttributeError:
            continue
        if isinstance(file, str) and not name.startswith("autocode_reporter"):
            modules.append((name, file))
    return modules


def _installed(path: str) -> bool:
    return any(marker in path for marker in places.INSTALLED)


def _in_the_workspace(folder: str) -> bool:
    if not _WORKSPACE or _installed(folder + "/"):
        return False
    real = os.path.realpath(folder) + "/"
    interpreter = real.startswith((_STANDARD_LIBRARY, sys.prefix + "/"))
    return real.startswith(_WORKSPACE + "/") and not interpreter and not real.startswith(places.ROOT)


def _is_another_copy(file: str, own: str) -> bool:
    if not _installed(file) and (file.startswith(_STANDARD_LIBRARY) or places.of(file) != places.OTHER):
        return False
    return _content(file) != _content(own)


def _content(path: str) -> bytes | None:
    try:
        with FileIO(path) as file:
            return file.readall()
    except OSError:
        return None
