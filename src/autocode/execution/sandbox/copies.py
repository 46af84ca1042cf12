"""Chooses and makes the copies that let a command change what it finds in the home folder and in `/tmp`.

A test that has been run by hand has often left a file there, which it will overwrite or remove in our run too.
"""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_OWNER_ONLY = stat.S_IRGRP | stat.S_IROTH


@dataclass(frozen=True)
class Size:
    entries: int
    bytes: int

    def __add__(self, other: "Size") -> "Size":
        return Size(self.entries + other.entries, self.bytes + other.bytes)

    def fits(self, limit: "Size") -> bool:
        return self.entries <= limit.entries and self.bytes <= limit.bytes


SMALL = Size(50, 1 << 20)  # one file or folder that is copied in advance
ALL_SMALL = Size(400, 8 << 20)  # all of those together
LARGE = Size(20_000, 256 << 20)  # one that is copied because a command was denied a write to it


def newest_first(paths: Iterable[Path]) -> list[Path]:
    times = {}
    for path in paths:
        with suppress(OSError):  # it has gone, or is a link that leads nowhere
            times[path] = path.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def smallest(paths: Iterable[Path]) -> set[Path]:
    """The small ones that fit the limit together. What a test left is likely to be recent, so those come first."""
    chosen, total = set(), Size(0, 0)
    for path in newest_first(paths):
        size = measure(path, SMALL)
        if size and (total + size).fits(ALL_SMALL):
            chosen.add(path)
            total += size
    return chosen


def measure(top: Path, limit: Size) -> Size | None:
    """None when it is over the limit, or when a copy could not stand in for it: it holds a socket or is not ours."""
    waiting, size = [str(top.resolve())], 0
    try:
        for path in waiting:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
            elif stat.S_ISREG(status.st_mode):
                size += status.st_size
            elif not stat.S_ISLNK(status.st_mode):
                return None
            if status.st_uid != os.getuid() or not Size(len(waiting), size).fits(limit):
                return None
    except OSError:
        return None
    return Size(len(waiting), size)


def copy(source: Path, target: Path, link_private_files: bool = False) -> None:
    """With `link_private_files`, a file that only its owner may read is linked, so that no key is spread around."""

    def place(old: str | Path, new: str | Path) -> None:
        if link_private_files and not os.stat(old).st_mode & _OWNER_ONLY:
            os.symlink(old, new)
        else:
            shutil.copy2(old, new)

    with suppress(FileNotFoundError, PermissionError):  # other programs are at work in these folders
        if source.is_dir():
            with suppress(shutil.Error):
                shutil.copytree(source, target, symlinks=True, copy_function=place)
        else:
            place(source, target)
