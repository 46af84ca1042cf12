"""Keeps autocode's own Python from hiding the project's, as it would under `uvx`, which puts it first on the PATH."""

import os
import re
import sys
from collections.abc import Mapping
from functools import cache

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
