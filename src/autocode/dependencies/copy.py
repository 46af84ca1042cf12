"""Copies of dependency folders that work in another place. None shares a file with the user's."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

from autocode.dependencies.find import DependencyDir
from autocode.dependencies.fingerprint import fingerprint, walk
from autocode.runners.python import PTH, PTH_NAME

# The files in which installers write absolute paths: editable installs, scripts and the installers' own notes.
_HOLDS_PATHS = re.compile(
    r"\.pth$|\.egg-link$|/(__editable__|_+editable_)[^/]*\.py$|/direct_url\.json$|^/(bin/[^/]+|pyvenv\.cfg)$"
    r"|/\.bin/[^/]+$|^/\.(modules\.yaml|pnpm-workspace-state[^/]*)$"
)
_LARGEST_TEXT = 1 << 20


class PathRewriter:
    """Rewrites absolute paths, also inside URLs, from where things were to where they are."""

    def __init__(self, places: Mapping[Path, Path]) -> None:
        self._new = {spell(str(old)): spell(str(new)) for old, new in places.items() for spell in (quote, str)}
        longest_first = sorted(self._new, key=len, reverse=True)
        self._old = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w.-])")

    def text(self, text: str) -> str:
        return self._old.sub(lambda match: self._new[match[0]], text) if self._new else text

    def copy_text_file(self, source: str | Path, target: str | Path) -> bool:
        """Writes a rewritten copy. For a large or binary file it writes nothing, and returns False."""
        if os.path.getsize(source) > _LARGEST_TEXT:
            return False
        content = Path(source).read_bytes()
        if b"\0" in content:
            return False
        Path(target).write_bytes(os.fsencode(self.text(os.fsdecode(content))))
        shutil.copymode(source, target)
        return True


class DependencyCloner:
    """Copies a folder once, and gives each checkout hard links to that master copy."""

    def __init__(self, dependency: DependencyDir, folder: Path) -> None:
        self._dependency = dependency
        self._folder = folder
        self._master: Path | None = None
        self._master_fingerprint = ""
        self._copies = 0
        self._lock = threading.Lock()

    def clone(self, target: Path, rewriter: PathRewriter, private: bool) -> None:
        """A `private` clone has no links, so what a build writes in place cannot reach another tree."""
        if private:
            copy_dependency(self._dependency, target, rewriter)
        else:
            _mirror(self._intact_master(), target, rewriter, os.link, os.readlink)
        add_python_reporter(self._dependency, target)

    def _intact_master(self) -> Path:
        """A command that writes to a linked file changes the master too, which is then copied anew."""
        with self._lock:
            if self._master is None or fingerprint(self._master) != self._master_fingerprint:
                self._copies += 1
                master = self._folder / str(self._copies)
                copy_dependency(self._dependency, master, PathRewriter({}))
                self._master, self._master_fingerprint = master, fingerprint(master)
            return self._master


def add_python_reporter(dependency: DependencyDir, folder: Path) -> None:
    """Makes Python load our reporter from `folder`, which is a copy of `dependency` or a layer over it."""
    for site in dependency.site_packages:
        (folder / site).mkdir(parents=True, exist_ok=True)
        (folder / site / PTH_NAME).unlink(missing_ok=True)  # it may be a hard link
        (folder / site / PTH_NAME).write_text(PTH)


def copy_dependency(dependency: DependencyDir, target: Path, rewriter: PathRewriter) -> None:
    """`target` must not exist yet."""
    source = dependency.files.resolve()
    project = source.parents[dependency.inside.count("/")] if dependency.inside else source

    def read_link(link: str) -> str:
        """A relative link that leaves the project, as npm makes for `file:../lib`, would dangle in a copy."""
        text = os.readlink(link)
        leads_to = os.path.normpath(os.path.join(os.path.dirname(link), text))
        return text if os.path.isabs(text) or leads_to.startswith(f"{project}/") else os.path.realpath(link)

    _mirror(source, target, rewriter, shutil.copy2, read_link)


def _mirror(
    source: Path,
    target: Path,
    rewriter: PathRewriter,
    copy_file: Callable[[str, str], object],
    read_link: Callable[[str], str],
) -> None:
    target.mkdir(parents=True)
    for path, entry in walk(source):
        new = f"{target}{path}"
        if entry.is_symlink():
            os.symlink(rewriter.text(read_link(entry.path)), new)
        elif entry.is_dir():
            os.mkdir(new)
        elif entry.is_file():
            is_rewritten = _HOLDS_PATHS.search(path) and rewriter.copy_text_file(entry.path, new)
            if not is_rewritten:
                copy_file(entry.path, new)
