"""Copies of dependency folders and build output that work in another place. None shares a file with the user's."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from autocode.checkout.carried import make_parents
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.scratch import remove
from autocode.runners.python import PTH, PTH_NAME

_BUILD_OUTPUT = re.compile(r"/\.(cache|tmp|vite|vite-temp|vitest)")  # what tools keep at the top of node_modules
_NOT_COMPARED = re.compile(rf"{_BUILD_OUTPUT.pattern}|.*/__pycache__")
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
        return self._old.sub(lambda match: self._new[match[0]], text) if self._new else text


def walk(top: Path, skipped: re.Pattern[str] = _BUILD_OUTPUT) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every entry with its path from `top`, parents first, but for the folders whose path `skipped` matches."""
    waiting = [""]
    for folder in waiting:
        with suppress(PermissionError), os.scandir(f"{top}{folder}") as entries:
            for entry in entries:
                path = f"{folder}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    if skipped.fullmatch(path):
                        continue
                    waiting.append(path)
                yield path, entry


def fingerprint(top: Path, skipped: re.Pattern[str] = _NOT_COMPARED) -> str:
    rows = sorted(
        f"{path} {status.st_mode} {status.st_size} {status.st_mtime_ns}"
        for path, entry in walk(top, skipped)
        if not entry.is_dir(follow_symlinks=False)
        for status in [entry.stat(follow_symlinks=False)]
    )
    return hashlib.sha256(os.fsencode("\n".join(rows))).hexdigest()


class DependencyCloner:
    """Copies a folder once, and gives each checkout hard links to that copy."""

    def __init__(self, dependency: DependencyDir, folder: Path) -> None:
        self._dependency = dependency
        self._folder = folder
        self._master: tuple[Path, str] | None = None
        self._copies = 0
        self._lock = threading.Lock()

    def clone(self, target: Path, rewriter: PathRewriter, private: bool = False) -> None:
        """A `private` clone has no links, so what a build writes in place cannot reach another tree."""
        if private:
            copy_dependency(self._dependency, target, rewriter)
        else:
            _mirror(self._intact_master(), target, rewriter, os.link, os.readlink)
        for site in self._dependency.site_packages:
            (target / site / PTH_NAME).unlink(missing_ok=True)
            (target / site / PTH_NAME).write_text(PTH)

    def _intact_master(self) -> Path:
        with self._lock:
            if self._master is None or fingerprint(self._master[0]) != self._master[1]:
                self._copies += 1
                master = self._folder / str(self._copies)
                copy_dependency(self._dependency, master, PathRewriter({}))
                self._master = (master, fingerprint(master))
            return self._master[0]


def copy_dependency(dependency: DependencyDir, target: Path, rewriter: PathRewriter) -> None:
    source = dependency.files.resolve()
    project = source.parents[dependency.inside.count("/")] if dependency.inside else source

    def pointee(link: str) -> str:
        """A relative link that leaves the project, as npm makes for `file:../lib`, would dangle in a copy."""
        text = os.readlink(link)
        leads_to = os.path.normpath(os.path.join(os.path.dirname(link), text))
        return text if os.path.isabs(text) or leads_to.startswith(f"{project}/") else os.path.realpath(link)

    _mirror(source, target, rewriter, shutil.copy2, pointee)


def _mirror(
    source: Path, target: Path, rewriter: PathRewriter, place: Callable[[str, str], object], read: Callable[[str], str]
) -> None:
    remove(target)
    target.mkdir(parents=True)
    for path, entry in walk(source):
        new = f"{target}{path}"
        if entry.is_symlink():
            os.symlink(rewriter.text(read(entry.path)), new)
        elif entry.is_dir():
            os.mkdir(new)
        elif entry.is_file() and not (_POINTERS.search(path) and _rewrite(entry.path, new, rewriter)):
            place(entry.path, new)


def copy_output(source: Path, paths: Sequence[str], target: Path, rewriter: PathRewriter, when: float) -> None:
    """Repeats in `target` what a build did to `paths`. Build tools go by times, so all get the time `when`."""
    for path in (path for path in paths if make_parents(target, path)):
        old, new = source / path, target / path
        remove(new)
        if old.is_symlink():
            new.symlink_to(rewriter.text(os.readlink(old)))
        elif old.is_dir():  # a repository that the build cloned
            shutil.copytree(old, new, symlinks=True)
        elif old.is_file():
            if not _rewrite(str(old), str(new), rewriter):
                shutil.copy(old, new)
            os.utime(new, (when, when))


def _rewrite(old: str, new: str, rewriter: PathRewriter) -> bool:
    if os.path.getsize(old) > _LARGEST_POINTER or b"\0" in (data := Path(old).read_bytes()):
        return False
    Path(new).write_bytes(os.fsencode(rewriter.text(os.fsdecode(data))))
    shutil.copymode(old, new)
    return True
