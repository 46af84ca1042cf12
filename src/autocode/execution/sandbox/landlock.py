"""Confinement by Landlock, which needs no privilege and no program. The supervisor applies the ruleset made here.

Landlock can only grant a right on a folder and all below it. To leave out one path, we grant its siblings one by one.
"""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from autocode.execution.sandbox.policy import Access, Means, Policy
from autocode.process.spawn import Command, Ruleset
from autocode.process.supervisor import LANDLOCK_CREATE_RULESET

_WRITE_FILE, _READ_FILE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))  # to remove, make and move entries of every kind
_OLDEST_VERSION = 2  # before Linux 5.19, no confined program could move a file to another folder
_VERSION_WITH_TRUNCATE = 3
_DEVICES = ("/dev", "/proc")  # their files may be written, as /dev/null is, and none may be made or removed


@cache
def _version() -> int:
    """Below 1 where the kernel has no Landlock, or a container forbids it."""
    import ctypes  # slow to load, and not needed where bubblewrap works

    return int(ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), 1))


def _obstacle(no_network: bool) -> str | None:
    if no_network:
        return "Landlock cannot give a command a network of its own"
    if sys.platform != "linux" or _version() < _OLDEST_VERSION:
        return "Landlock is not available (it needs Linux 5.19)"
    return None


def _confine(command: Command, policy: Policy) -> Command:
    write_file = _WRITE_FILE | (_TRUNCATE if _version() >= _VERSION_WITH_TRUNCATE else 0)
    grants = [(path, _READ_FILE) for path in granted(policy, {"read", "write"})]
    grants += [(path, write_file) for path in _DEVICES]
    for path in granted(policy, {"write"}):
        grants.append((path, write_file | (_CHANGE_FOLDER if os.path.isdir(path) else 0)))
    return replace(command, landlock=Ruleset(_READ_FILE | write_file | _CHANGE_FOLDER, grants))


def granted(policy: Policy, wanted: Collection[Access]) -> Iterator[str]:
    """Paths that together cover what has the `wanted` access, and nothing else."""
    exceptions = {path for path, access in policy.rules.items() if access not in wanted}
    split = {folder for path in exceptions for folder in path.parents}
    waiting = [path for path in policy.rules if path not in exceptions]
    for path in waiting:
        if path in split:
            # A folder that cannot be listed still leads to the rules below it.
            children = _children(path) | {folder for folder in split if folder.parent == path != folder}
            waiting += sorted(children - policy.rules.keys())
        else:
            yield str(path)


def _children(folder: Path) -> set[Path]:
    """Without links, since a grant on a link is a grant on what it leads to."""
    with suppress(OSError), os.scandir(folder) as entries:
        return {folder / entry.name for entry in entries if not entry.is_symlink()}
    return set()


LANDLOCK = Means("landlock", _obstacle, _confine, r"permission ?denied|EACCES|AccessDeniedException")
