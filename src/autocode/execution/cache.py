"""The folders in which work is kept for later verifications, each under a size limit. Any of them may be deleted."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from autocode.dependencies.fingerprint import walk
from autocode.execution.scratch import IF_UNUSED, locked, remove
from autocode.process import atomic, bytecode

_BLOCK = 4096  # what the smallest entry takes on disk


def size_of(entry: Path) -> int:
    if not entry.is_dir():
        return entry.stat().st_size
    return sum(file.stat(follow_symlinks=False).st_size for _, file in walk(entry))


@dataclass(frozen=True)
class Cache:
    """A folder of named entries that processes share. An entry is a file or a folder, and its time is its last use."""

    folder: Path
    most_bytes: int

    def read(self, name: str) -> bytes | None:
        try:
            content = (self.folder / name).read_bytes()
            os.utime(self.folder / name)
        except OSError:
            return None
        return content

    def write(self, name: str, content: bytes) -> None:
        """Writes the file whole or not at all. A failure is no error, since a cache only ever saves time."""
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(self.folder / name, content, 0o600)

    def drop(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(self.folder / name)

    @contextmanager
    def in_use(self, name: str) -> Iterator[Path]:
        """Gives the entry as a folder, which no process prunes until the block ends."""
        entry = self.folder / name
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as lock:
            with locked(self.folder.resolve()):  # so that nobody prunes the entry between its creation and its lock
                entry.mkdir(mode=0o700, exist_ok=True)
                lock.enter_context(locked(entry, fcntl.LOCK_SH))
            os.utime(entry)
            yield entry

    def prune(self, measure: Callable[[Path], int] = size_of) -> int:
        """Keeps the most recently used entries that fit the limit, and any in use. Returns how many it removed."""
        last_used = {}
        for entry in self.folder.glob("*"):
            with suppress(OSError):  # another process has just removed it
                last_used[entry] = entry.lstat().st_mtime_ns
        total = removed = 0
        for entry in sorted(last_used, key=last_used.__getitem__, reverse=True):
            with suppress(OSError):
                if total < self.most_bytes:
                    total += max(measure(entry), _BLOCK)
                if total >= self.most_bytes:
                    self._remove_unused(entry)
                    removed += 1
        return removed

    def _remove_unused(self, entry: Path) -> None:
        """Raises OSError for an entry that is in use. A folder is renamed first, so that nobody finds half of it."""
        if entry.is_dir():
            with locked(self.folder.resolve()), locked(entry, IF_UNUSED):
                entry = entry.rename(self.folder / f"removed-{os.urandom(8).hex()}")
        remove(entry)


def result_cache(state: Path) -> Cache:
    """Holds the results of runs, and of searches that take long."""
    return Cache(state / "cache-v2", 256 << 20)


def install_cache(state: Path) -> Cache:
    """Holds what `--install-command` installed."""
    return Cache(state / "installs-v1", 4 << 30)


def build_cache(state: Path) -> Cache:
    """Holds, for each repository, the caches that compilers and package managers fill."""
    return Cache(state / "build-caches-v1", 8 << 30)


def clear_caches(state: Path) -> int:
    """Removes all that is not in use. Returns the number of results and installs that it removed."""
    Cache(build_cache(state).folder, most_bytes=0).prune()
    remove(state / bytecode.FOLDER)
    # Each format of cached results has its own folder, and nothing else prunes those of other formats.
    folders = [*state.glob("cache-v*"), install_cache(state).folder]
    return sum(Cache(folder, most_bytes=0).prune() for folder in folders)
