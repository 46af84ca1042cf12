"""Tells one build of autocode from another by content, so that no result outlives a correction to our code."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from autocode.model.digest import digest

_PACKAGE = Path(__file__).parents[1]
_EXAMPLES = "conditions/examples/"  # only a wheel holds these, and no code reads them


@cache
def code_digest() -> str:
    """The same for a wheel and for an editable install of the same code."""
    return package_digest(_PACKAGE)


def package_digest(package: Path) -> str:
    files = {}
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = filter(_is_shipped, subfolders)
        prefix = f"{folder}/".removeprefix(f"{package}/")
        for name in filter(_is_shipped, names if prefix != _EXAMPLES else ()):
            with open(f"{folder}/{name}", "rb") as file:
                files[prefix + name] = hashlib.sha256(file.read()).hexdigest()
    return digest(files)


def _is_shipped(name: str) -> bool:
    """Leaves out bytecode, and what editors and file managers put beside the source."""
    return not (name == "__pycache__" or name.startswith(".") or name.endswith((".pyc", "~")))


_INSTALLERS = {"pip", "setuptools", "wheel"}  # a new environment may come with these


def path_for_projects(env: Mapping[str, str]) -> str:
    """The PATH with our environment last, unless the user has activated it or installed anything else in it."""
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    own = os.path.join(sys.prefix, "bin")
    if own in folders and sys.prefix not in (sys.base_prefix, env.get("VIRTUAL_ENV")) and _holds_only_autocode():
        folders.sort(key=lambda folder: folder == own)
    return os.pathsep.join(folders)


@cache
def _holds_only_autocode() -> bool:
    from importlib.metadata import distributions  # slow to load, and seldom needed

    unexplained = {_name(each.name or ""): each.requires or [] for each in distributions()}
    needed = ["autocode-verify", "distributed"]  # the second is what the extra `cluster` adds
    while needed:
        needed += [_name(each) for each in unexplained.pop(needed.pop(), []) if not re.search(r"\bextra\b *==", each)]
    return unexplained.keys() <= _INSTALLERS


def _name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def state_home() -> Path:
    named = os.environ.get("XDG_STATE_HOME", "")
    return (Path(named) if os.path.isabs(named) else Path.home() / ".local/state") / "autocode"
