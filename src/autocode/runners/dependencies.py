"""Which files declare a project's dependencies, and the commands that install and build it."""

import configparser
import re
import tomllib
from functools import cache, reduce
from typing import Any

import orjson

from autocode.runners import table
from autocode.runners.ecosystem import Files
from autocode.runners.manifests import is_sample

# The tables in which a manifest gives the project's own version. Anywhere else, a version is a dependency's.
_ABOUT_THE_PROJECT = ((), ("project",), ("package",), ("workspace", "package"), ("tool", "poetry"), ("packages", ""))
_ABOUT_DEPENDENCIES = re.compile("depend|requir|overrid|source|index")


def is_manifest(path: str) -> bool:
    """Whether a file is a dependency manifest or a lock file."""
    return _manifest_pattern().search(path) is not None and not is_sample(path)


@cache
def _manifest_pattern() -> re.Pattern[str]:
    """One expression for all, since every path of a large repository is tried."""
    globs = (pattern for each in table.CLASSIFIERS for pattern in each.MANIFESTS)
    return re.compile("(?:^|/)(?:{})$".format("|".join(re.escape(glob).replace(r"\*", "[^/]*") for glob in globs)))


def may_change_dependencies(path: str, before: bytes, after: bytes) -> bool:
    """False only where a manifest's edit is known to be harmless: a release's new version, or a linter's settings."""
    try:
        return _for_installers(_parse(path, before)) != _for_installers(_parse(path, after))
    except (ValueError, AttributeError, TypeError, configparser.Error):  # it has another format, or another shape
        return True


def _parse(path: str, content: bytes) -> Any:
    text = content.decode("utf-8-sig")
    if path.endswith(".cfg"):
        sections = configparser.RawConfigParser()
        sections.read_string(text)
        return {"tool": {name: dict(section) for name, section in sections.items()}}
    return tomllib.loads(text) if path.endswith(".toml") else orjson.loads(text)


def _for_installers(manifest: Any) -> object:
    for keys in _ABOUT_THE_PROJECT:
        part = reduce(lambda part, key: part.get(key, {}), keys, manifest)
        part.pop("version", None)
    tools = manifest.pop("tool", {})
    return manifest, [tool for tool in sorted(tools.items()) if _ABOUT_DEPENDENCIES.search(repr(tool))]


def install_commands(files: Files) -> list[str]:
    """Go, Cargo, Maven and Gradle have none: each run fetches what its own tree declares."""
    return [command for each in table.BUILDERS for command in each.install_commands(files)]


def build_commands(files: Files) -> list[str]:
    return [command for each in table.BUILDERS for command in each.build_commands(files)]
