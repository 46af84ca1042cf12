"""What the user's dependencies hold, for the cache's key and to see whether they change during a run."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from autocode.checkout.clones import fingerprint
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.linked import editable_packages, linked_packages
from autocode.runners.dependencies import is_manifest

_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
_NOT_SOURCE = re.compile(r".*/(\.[^/]+|__pycache__)|/target")  # in a linked project, which tools write to as they like


class DependencyState:
    def __init__(
        self, root: Path, dependency_dirs: Sequence[DependencyDir], neighbours: Sequence[Path], env: Mapping[str, str]
    ) -> None:
        self._root = root
        self._dependency_dirs = dependency_dirs
        searched = (Path(entry) for name in _SEARCH_PATHS for entry in env.get(name, "").split(":"))
        self._linked = {*neighbours, *(path for path in searched if path.is_absolute())}
        # A neighbour that is no package may be where a build puts its output.
        self._others = {str(path) for path in neighbours if not any(is_manifest(file.name) for file in path.glob("*"))}
        self.has_changed = False
        self._first: dict[str, str] | None = None
        self._lock = threading.Lock()

    def at_start(self) -> dict[str, str]:
        """A fingerprint for each folder. It is taken on the first call, which must come before any command."""
        with self._lock:
            if self._first is None:
                self._first = self._read()
            return self._first

    def changed(self) -> list[str]:
        first = self.at_start()
        changed = [path for path, now in self._read().items() if now != first.get(path) and path not in self._others]
        self.has_changed = bool(changed)
        return changed

    def editable_in(self, sites: Sequence[Path]) -> dict[str, str]:
        """The same for what is installed as editable into a Python that is no environment."""
        return self._of_linked({path for site in sites for path in editable_packages(site) if path.parent not in sites})

    def _read(self) -> dict[str, str]:
        found, linked = {}, set(self._linked)
        for dependency in self._dependency_dirs:
            try:
                found[str(dependency.path)] = fingerprint(dependency.path)
                linked |= linked_packages(dependency, self._root)
            except OSError:  # an install is under way
                found[str(dependency.path)] = os.urandom(8).hex()
        return found | self._of_linked(linked)

    def _of_linked(self, linked: set[Path]) -> dict[str, str]:
        outside = (path for path in linked if not (path.is_relative_to(self._root) or self._root.is_relative_to(path)))
        return {str(path): _linked_fingerprint(path) for path in sorted(outside)}


def _linked_fingerprint(path: Path) -> str:
    try:
        return fingerprint(path, _NOT_SOURCE) if path.is_dir() else f"{path.stat().st_size} {path.stat().st_mtime_ns}"
    except OSError as error:
        return str(error)
