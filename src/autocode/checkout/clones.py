"""Private clones of dependency folders, for checkouts that have no sandbox."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.scratch import remove
from autocode.runners.python import PTH, PTH_NAME

_BUILD_OUTPUT = (".cache", ".vite", ".vite-temp")
_POINTERS = re.compile(
    r"\.pth$|\.egg-link$|/(__editable__|_+editable_)[^/]*\.py$|/direct_url\.json$|^/(bin/[^/]+|pyvenv\.cfg)$"
    r"|/\.bin/[^/]+$|^/\.(modules\.yaml|pnpm-workspace-state[^/]*)$"
)
_LARGEST_POINTER = 1 << 20


class PathRewriter:
    """Rewrites absolute paths in text from where things were to where they are."""

    def __init__(self, places: Mapping[Path, Path]) -> None:
        self._new = {spell(str(old)): spell(str(new)) for old, new in places.items() for spell in (quote, str)}
        longest_first = sorted(self._new, key=len, reverse=True)
        self._old = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w.-])")

    def text(self, text: str) -> str:
        return self._old.sub(lambda match: self._new[match[0]], text)


def walk(top: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every entry with its path from `top`, parents first. Build output that tools keep here is left out."""
    waiting = [""]
    for folder in waiting:
        with os.scandir(f"{top}{folder}") as entries:
            for entry in entries:
                if folder or entry.name not in _BUILD_OUTPUT:
                    yield f"{folder}/{entry.name}", entry
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{folder}/{entry.name}")


def fingerprint(top: Path) -> str:
    rows = sorted(
        f"{path} {status.st_mode} {status.st_size} {status.st_mtime_ns}"
        for path, entry in walk(top)
        if not path.endswith(".pyc") and not entry.is_dir(follow_symlinks=False)
        for status in [entry.stat(follow_symlinks=False)]
    )
    return hashlib.sha256(os.fsencode("\n".join(rows))).hexdigest()


class DependencyCloner:
    """Copies a folder once, and gives each checkout hard links to that copy."""

    def __init__(self, dependency: DependencyDir, folder: Path) -> None:
        self.dependency = dependency
        self._folder = folder
        self._master: tuple[Path, str] | None = None
        self._copies = 0
        self._lock = threading.Lock()

    def clone(self, target: Path, moves: PathRewriter) -> None:
        _mirror(self._intact_master(), target, moves)
        for site in self.dependency.site_packages:
            (target / site / PTH_NAME).unlink(missing_ok=True)
            (target / site / PTH_NAME).write_text(PTH)

    def _intact_master(self) -> Path:
        with self._lock:
            if self._master is None or fingerprint(self._master[0]) != self._master[1]:
                self._copies += 1
                master = self._folder / str(self._copies)
                _mirror(self.dependency.path, master)
                self._master = (master, fingerprint(master))
            return self._master[0]


def _mirror(source: Path, target: Path, moves: PathRewriter | None = None) -> None:
    """Without `moves` this copies the user's files. With them, it links to our own copy."""
    remove(target)
    target.mkdir(parents=True)
    for path, entry in walk(source):
        new = f"{target}{path}"
        if entry.is_symlink():
            pointee = os.readlink(entry)
            os.symlink(moves.text(pointee) if moves else pointee, new)
        elif entry.is_dir():
            os.mkdir(new)
        elif entry.is_file() and not (moves and _POINTERS.search(path) and _rewrite(entry, new, moves)):
            (os.link if moves else shutil.copy2)(entry.path, new)


def _rewrite(entry: os.DirEntry[str], new: str, moves: PathRewriter) -> bool:
    if entry.stat().st_size > _LARGEST_POINTER or b"\0" in (data := Path(entry).read_bytes()):
        return False
    Path(new).write_bytes(os.fsencode(moves.text(os.fsdecode(data))))
    shutil.copymode(entry, new)
    return True
