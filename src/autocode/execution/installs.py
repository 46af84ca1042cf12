"""Keeps what `--install-command` installed, for later runs and for other processes."""

import fcntl
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import orjson

from autocode.checkout.clones import PathRewriter, copy_dependency, walk
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.scratch import remove
from autocode.process.locks import exclusive

INSTALLS = "installs-v1"
MOST_BYTES = 4 << 30
_INDEX = "index.json"  # written last, so an entry that has one is whole


class Installs:
    """An entry holds dependency folders whose paths read as though they lay in the user's checkout."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        """An entry that is claimed stays for as long as `scratch` exists."""
        self._folder = folder
        self._scratch = scratch

    @asynccontextmanager
    async def claim(self, name: str) -> AsyncIterator[None]:
        """Waits until no other process is installing the same."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with exclusive(self._folder / f"{name}.lock"):
            users = self._folder / name / "users"
            users.mkdir(parents=True, exist_ok=True)
            for link in (link for link in users.iterdir() if not link.exists()):
                link.unlink()
            (users / os.urandom(8).hex()).symlink_to(self._scratch)
            os.utime(users.parent)
            yield

    def stamp(self, name: str) -> int:
        """Differs once the entry has been made anew, perhaps with newer packages."""
        with suppress(OSError):
            return (self._folder / name / _INDEX).stat().st_mtime_ns
        return 0

    def find(self, name: str) -> list[DependencyDir] | None:
        entry = self._folder / name
        with suppress(OSError, ValueError):
            rows = orjson.loads((entry / _INDEX).read_bytes())["folders"]
            found = [DependencyDir(Path(path), inside, entry / place) for path, inside, place in rows]
            return found if all(each.files.is_dir() for each in found) else None
        return None

    def keep(self, name: str, installed: Sequence[DependencyDir], rewriter: PathRewriter) -> list[DependencyDir]:
        entry, rows, size = self._folder / name, [], 0
        for number, dependency in enumerate(installed):
            place = f"{number}/{dependency.inside or 'environment'}"
            copy_dependency(dependency, entry / place, rewriter)
            size += sum(file.stat(follow_symlinks=False).st_size for _, file in walk(entry / place))
            rows.append((str(dependency.path), dependency.inside, place))
        (entry / _INDEX).write_bytes(orjson.dumps({"folders": rows, "bytes": size}))
        prune_installs(self._folder, MOST_BYTES)
        return [DependencyDir(Path(path), inside, entry / place) for path, inside, place in rows]


def prune_installs(folder: Path, most_bytes: int) -> int:
    """Removes the entries that were used longest ago, but none that is in use. Returns how many it removed."""
    removed = total = 0
    for _, size, entry in sorted(filter(None, map(_measured, folder.glob("*/"))), reverse=True):
        total += size
        if total >= most_bytes or not size:
            with suppress(OSError), entry.with_suffix(".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not any(link.exists() for link in (entry / "users").iterdir()):
                    (entry / _INDEX).unlink(missing_ok=True)
                    remove(entry)
                    removed += 1
    return removed


def _measured(entry: Path) -> tuple[float, int, Path] | None:
    """Its last use and its size, which is 0 for an install that failed. None if another process has just pruned it."""
    with suppress(OSError, ValueError):
        index = entry / _INDEX
        return entry.stat().st_mtime, 1 + orjson.loads(index.read_bytes())["bytes"] if index.exists() else 0, entry
    return None
