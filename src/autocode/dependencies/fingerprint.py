"""Tells whether dependencies and installed tools have changed, from the sizes and times of their files.

Fingerprints go into the keys of cached runs and installs, and show when a dependency changes during a verification.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from autocode.dependencies.find import DependencyDir, editable_packages, is_apart, linked_packages, python_on_path
from autocode.dependencies.manifests import is_manifest
from autocode.model.errors import Trouble
from autocode.process.capture import capture, stop_if_cancelled

_TOOL_OUTPUT = re.compile(r"/\.(cache|tmp|vite|vite-temp|vitest)")  # what tools keep at the top of node_modules
_NOT_COMPARED = re.compile(rf"{_TOOL_OUTPUT.pattern}|.*/__pycache__")
_NOT_SOURCE = re.compile(r".*/(\.[^/]+|__pycache__)|/target")  # in a linked project, which tools write to as they like
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
_TOOLS = (
    *("bash", "make", "cc", "python", "python3", "pytest", "uv", "node", "npm"),
    *("go", "cargo", "rustc", "java", "ruby", "php"),
)
_PRINT_SITES = (
    "import sys; print(*[path for path in sys.path if path.endswith('-packages')], sys.executable, sep='\\n')"
)

Stamp = tuple[str, int, int]  # a file's real path, size and time


def walk(top: Path, skipped: re.Pattern[str] = _TOOL_OUTPUT) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every entry with its path from `top`, parents first, but for the folders whose path `skipped` matches."""
    waiting = [""]
    for folder in waiting:
        with suppress(PermissionError), os.scandir(f"{top}{folder}") as entries:
            for entry in entries:
                stop_if_cancelled()
                path = f"{folder}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    if skipped.fullmatch(path):
                        continue
                    waiting.append(path)
                yield path, entry


def fingerprint(top: Path, skipped: re.Pattern[str] = _NOT_COMPARED) -> str:
    rows = []
    for path, entry in walk(top, skipped):
        if not entry.is_dir(follow_symlinks=False):
            status = entry.stat(follow_symlinks=False)
            rows.append(f"{path} {status.st_mode} {status.st_size} {status.st_mtime_ns}")
    return hashlib.sha256(os.fsencode("\n".join(sorted(rows)))).hexdigest()


class DependencyFingerprints:
    """One for each dependency folder, and for each piece of code outside the project that the project uses."""

    def __init__(
        self, root: Path, dependency_dirs: Sequence[DependencyDir], neighbours: Sequence[Path], env: Mapping[str, str]
    ) -> None:
        self._root = root
        self._dependency_dirs = dependency_dirs
        searched = [Path(entry) for name in _SEARCH_PATHS for entry in env.get(name, "").split(":")]
        self._linked = {*neighbours, *filter(Path.is_absolute, searched)}
        # A neighbour that is no package may be where a build puts its output.
        self._may_change = {str(path) for path in neighbours if not _is_package(path)}

    @cached_property
    def at_start(self) -> dict[str, str]:
        """Taken at the first use, which must come after we have written our own files and before any command runs."""
        return self._take()

    def changed(self) -> list[str]:
        """The paths whose fingerprint differs from the first."""
        differing = [path for path, current in self._take().items() if current != self.at_start.get(path)]
        return [path for path in differing if path not in self._may_change]

    def _take(self) -> dict[str, str]:
        fingerprints, linked = {}, set(self._linked)
        for dependency in self._dependency_dirs:
            try:
                fingerprints[str(dependency.path)] = fingerprint(dependency.path)
                linked |= linked_packages(dependency, self._root)
            except OSError:  # an install is under way
                fingerprints[str(dependency.path)] = _matching_nothing()
        return fingerprints | _linked_fingerprints(linked, self._root)


def _is_package(folder: Path) -> bool:
    return any(is_manifest(file.name) for file in folder.glob("*"))


def _linked_fingerprints(linked: Iterable[Path], root: Path) -> dict[str, str]:
    return {str(path): _linked_fingerprint(path) for path in sorted(linked) if is_apart(path, root)}


def _linked_fingerprint(path: Path) -> str:
    try:
        return fingerprint(path, _NOT_SOURCE) if path.is_dir() else f"{path.stat().st_size} {path.stat().st_mtime_ns}"
    except OSError as error:
        return str(error)


def _matching_nothing() -> str:
    return os.urandom(8).hex()


def tool_stamps(env: Mapping[str, str]) -> list[Stamp]:
    programs = [shutil.which(name, path=env.get("PATH")) for name in _TOOLS]
    return [_stamp(Path(program)) for program in programs if program]


def path_stamps(env: Mapping[str, str]) -> list[Stamp]:
    """A folder's time changes when a program in it is added, removed or replaced."""
    return [_stamp(Path(folder)) for folder in env.get("PATH", "").split(":") if os.path.isabs(folder)]


def system_python_fingerprint(env: Mapping[str, str], root: Path) -> object:
    """Covers the Python on the PATH, its packages and its editable installs, for a project with no environment."""
    python = python_on_path(env)
    if python is None:
        return None
    try:
        output = capture([python, "-c", _PRINT_SITES], Path("/"), env, timeout=20).stdout
    except Trouble:
        return _matching_nothing()
    sites = [Path(line) for line in os.fsdecode(output).splitlines()]
    stamps, editable = [], set[Path]()
    for site in sites:
        entries = sorted(site.iterdir()) if site.is_dir() else [site]
        stamps += [_stamp(entry) for entry in entries]
        editable.update(path for path in editable_packages(site) if path.parent not in sites)
    return stamps, _linked_fingerprints(editable, root)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0
    return str(path.resolve()), status.st_size, status.st_mtime_ns
