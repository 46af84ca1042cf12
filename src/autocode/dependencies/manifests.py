"""Which files declare a project's dependencies, and whether an edit to one can change what is installed.

Each ecosystem's module in runners/ names its own manifests and lock files. The narrower lists are all here.
"""

import configparser
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

import orjson

from autocode.runners import table
from autocode.runners.projects import is_sample

# The manifests of the ecosystems that install into a folder beside them, such as .venv or node_modules.
_INSTALL_BESIDE = (
    "package.json",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "Pipfile",
    "manage.py",
    "setup.cfg",
    "composer.json",
    "Gemfile",
)
_DEPENDENCY_LIST = re.compile(
    r"(?P<folder>(.*/)??)(pyproject\.toml|setup\.(py|cfg)|package\.json|Pipfile|requirements[\w/-]*\.txt)"
)
_OTHER_INSTALLER_INPUTS = (".tgz", ".whl", ".tar.gz", ".gem", ".patch", ".npmrc")

# The tables in which a manifest gives the project's own version. Anywhere else, a version is a dependency's.
_ABOUT_THE_PROJECT = ((), ("project",), ("package",), ("workspace", "package"), ("tool", "poetry"), ("packages", ""))
_ABOUT_DEPENDENCIES = re.compile("depend|requir|overrid|source|index")


def is_manifest(path: str) -> bool:
    """Whether a file is a dependency manifest or a lock file."""
    return _manifest_pattern().search(f"/{path}") is not None and not is_sample(path)


@cache
def _manifest_pattern() -> re.Pattern[str]:
    """One expression covers all ecosystems, since every path of a large repository is tried."""
    globs = [glob for ecosystem in table.CLASSIFIERS for glob in ecosystem.MANIFESTS]
    names = "|".join(re.escape(glob).replace(r"\*", "[^/]*") for glob in globs)
    return re.compile(f"/(?:{names})$")


def may_have_dependencies_beside(path: str) -> bool:
    return path.endswith(_INSTALL_BESIDE)


def lists_dependencies(path: str, changed: Iterable[str]) -> bool:
    """Whether a file names the Python or Node packages of the root's project, or of one that holds a changed file."""
    match = _DEPENDENCY_LIST.fullmatch(path)
    return match is not None and any(file.startswith(match["folder"]) for file in changed)


def is_read_by_installers(path: str) -> bool:
    return is_manifest(path) or path.endswith(_OTHER_INSTALLER_INPUTS)


def may_change_dependencies(path: str, before: bytes, after: bytes) -> bool:
    """False only where a manifest's edit is known to be harmless: a release's new version, or a linter's settings."""
    try:
        return _part_for_installers(_parse(path, before)) != _part_for_installers(_parse(path, after))
    except (ValueError, AttributeError, TypeError, configparser.Error):  # it has another format, or another shape
        return True


def _parse(path: str, content: bytes) -> Any:
    text = content.decode("utf-8-sig")
    if path.endswith(".cfg"):
        sections = configparser.RawConfigParser()
        sections.read_string(text)
        return {"tool": {name: dict(section) for name, section in sections.items()}}
    return tomllib.loads(text) if path.endswith(".toml") else orjson.loads(text)


def _part_for_installers(manifest: Any) -> object:
    for keys in _ABOUT_THE_PROJECT:
        section = manifest
        for key in keys:
            section = section.get(key, {})
        section.pop("version", None)
    tools = manifest.pop("tool", {})
    return manifest, [tool for tool in sorted(tools.items()) if _ABOUT_DEPENDENCIES.search(repr(tool))]
