"""Facts about this installation of autocode: its state folder, its code and its Python.

The Stop hook loads this module, so what it imports at the top is from the standard library only.
"""

import hashlib
import os
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from autocode.model.digest import digest

_PACKAGE = Path(__file__).parents[1]
_EXAMPLES = "conditions/examples/"  # only a wheel holds these, and no code reads them
_INSTALLERS = {"pip", "setuptools", "wheel"}  # a new environment may come with these


def state_home() -> Path:
    """Where autocode keeps the sealing key, tasks and caches."""
    return _xdg_folder("XDG_STATE_HOME", ".local/state")


def personal_settings_file() -> Path:
    return _xdg_folder("XDG_CONFIG_HOME", ".config") / "config.toml"


def _xdg_folder(variable: str, usual: str) -> Path:
    named = os.environ.get(variable, "")
    return (Path(named) if os.path.isabs(named) else Path.home() / usual) / "autocode"


@cache
def code_digest() -> str:
    """Tells one build of autocode from another by content, so that no result outlives a correction to our code.

    It is the same for a wheel and for an editable install of the same code.
    """
    return package_digest(_PACKAGE)


def package_digest(package: Path) -> str:
    files = {}
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = filter(_is_shipped, subfolders)
        prefix = f"{folder}/".removeprefix(f"{package}/")
        if prefix == _EXAMPLES:
            continue
        for name in filter(_is_shipped, names):
            with open(f"{folder}/{name}", "rb") as file:
                files[prefix + name] = hashlib.sha256(file.read()).hexdigest()
    return digest(files)


def _is_shipped(name: str) -> bool:
    """Leaves out bytecode, and what editors and file managers put beside the source."""
    return not (name == "__pycache__" or name.startswith(".") or name.endswith((".pyc", "~")))


def path_for_projects(env: Mapping[str, str]) -> str:
    """The PATH with our own environment last, unless the user has activated it or installed anything else in it.

    `uvx` puts that environment first, where its Python would hide the project's.
    """
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    own_folder = os.path.join(sys.prefix, "bin")
    if own_folder in folders and sys.prefix not in (sys.base_prefix, env.get("VIRTUAL_ENV")) and _holds_only_autocode():
        folders.sort(key=lambda folder: folder == own_folder)
    return os.pathsep.join(folders)


@cache
def _holds_only_autocode() -> bool:
    from importlib.metadata import distributions  # these are slow to load, and seldom needed

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    unexplained = {canonicalize_name(package.name or ""): package.requires or [] for package in distributions()}
    needed = ["autocode-verify", "distributed"]  # the second is what the extra `cluster` adds
    while needed:
        for requirement in map(Requirement, unexplained.pop(canonicalize_name(needed.pop()), [])):
            if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
                needed.append(requirement.name)
    return unexplained.keys() <= _INSTALLERS
