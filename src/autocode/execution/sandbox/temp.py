"""What a command finds at `/tmp` and `/var/tmp`, which programs write to whatever TMPDIR says."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from autocode.execution.sandbox import copies

_NAMES = ("/tmp", "/var/tmp", "/private/var/folders")  # the last is where the compilers of macOS write
_MOST_MOUNTS = 40  # each costs every command some time, and a temp folder can hold thousands of leftovers


def temp_folders() -> list[Path]:
    return list(dict.fromkeys(Path(name).resolve() for name in _NAMES if os.path.isdir(name)))


class PrivateTemp:
    """A folder of our own, mounted in the place of the real one.

    Small entries are copies. Those that are needed, and the newest of the rest, are mounted read-only.
    """

    def __init__(self, real: Path, needed: Collection[Path]) -> None:
        self._real = real
        self._name = "-".join(real.parts[1:])
        entries = []
        with suppress(OSError):
            entries = [real / name for name in os.listdir(real)]
        self._links = {path: os.readlink(path) for path in entries if path.is_symlink()}
        places = {place for path in (*needed, *_sockets()) for place in (path, *path.parents)}
        others = [path for path in entries if path not in places and path not in self._links]
        self._copied = copies.smallest(others)
        newest = copies.newest_first(path for path in others if path not in self._copied)[:_MOST_MOUNTS]
        self._mounted = [*(path for path in entries if path in places and path not in self._links), *newest]

    def make(self, parent: Path) -> None:
        folder = parent / self._name
        folder.mkdir()
        folder.chmod(0o1777)
        for path, target in self._links.items():
            (folder / path.name).symlink_to(target)
        for path in self._copied:
            copies.copy(path, folder / path.name)

    def mounts(self, parent: Path) -> Sequence[str]:
        shown = (word for path in self._mounted for word in ("--ro-bind-try", str(path), str(path)))
        return ["--bind", str(parent / self._name), str(self._real), *shown]


class SharedTemp:
    """The real folder, where we cannot mount. If the user's project or home lies in it, it opens only when it must."""

    def __init__(self, real: Path, users: Collection[Path], opened: Collection[Path]) -> None:
        self.real = real
        self._holds_the_user = any(path.is_relative_to(real) for path in users)
        self.is_open = not self._holds_the_user or real in opened

    @property
    def exposes_the_user(self) -> bool:
        return self.is_open and self._holds_the_user

    def open_for(self, denied: Path) -> bool:
        """Opens it if a command wanted an entry of its own there, and not if it wanted somebody's folder."""
        if denied == self.real or (denied.parent == self.real and not os.path.isdir(denied)):
            self.is_open = True
            return True
        return False


def _sockets() -> list[Path]:
    """Where local servers listen, as PostgreSQL and X do in `/tmp`."""
    with suppress(OSError):
        rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        return [Path(path) for path in {row.split(maxsplit=7)[-1] for row in rows} if path.startswith("/")]
    return []
