"""Checkouts as plain folders, which Git resets between commands. They work wherever Git does.

Such a checkout lies at another path than the project, so the project's path is rewritten in all that is copied to it.
"""

import itertools
import os
import shutil
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autocode.dependencies.copy import DependencyCloner, PathRewriter
from autocode.dependencies.find import DependencyDir, find_dependency_dirs
from autocode.dependencies.fingerprint import fingerprint
from autocode.execution.checkouts import MOST_SPARES, Checkout, CheckoutInputs, Contents, Use
from autocode.execution.scratch import remove
from autocode.git.ignored import carry, files_under, is_env_file, make_parents
from autocode.git.run import GitFailed, names
from autocode.model.digest import digest
from autocode.process.capture import stop_if_cancelled


@dataclass(eq=False)
class _Folder:
    """Holds one checkout at a time, and its copies of the dependency folders."""

    path: Path
    root: Path  # of the checkout, inside `path`
    contents: Contents | None = None
    clones: dict[Path, tuple[DependencyDir, str]] = field(default_factory=dict)  # with their fingerprints as made

    @property
    def index(self) -> Path:
        return self.path.with_suffix(".index")  # where a confined command cannot write

    def parked(self, dependency: DependencyDir) -> Path:
        """Where the copy waits while Git cleans the checkout."""
        return self.path / f"dependencies-{digest(str(dependency.path))[:8]}"

    def place(self, dependency: DependencyDir) -> Path:
        """Where a command finds the copy."""
        return self.root / dependency.inside if dependency.inside else self.parked(dependency)

    def is_intact(self, dependency: DependencyDir, clone: Path) -> bool:
        return self.clones.get(dependency.path) == (dependency, fingerprint(clone))


@dataclass(frozen=True)
class _Build:
    folder: _Folder  # no command runs in it again
    output: list[str]  # the paths that it wrote or removed, apart from dependencies
    dependency_dirs: tuple[DependencyDir, ...]


class PlainCheckouts:
    def __init__(self, inputs: CheckoutInputs, stem: Path, is_mounted: bool) -> None:
        """The folders that it makes have paths that begin with `stem`. The sandbox may make each one a mount."""
        self._inputs = inputs
        self._store = inputs.store
        self._root = self._store.workspace.root
        # A checkout lies as deep in its folder as it must for every relative path to a neighbour to stay inside.
        self._top = Path(os.path.commonpath([self._root.parent, *(path.parent for path in inputs.neighbours)]))
        self._is_mounted = is_mounted
        self._stem = stem
        self._numbers = itertools.count()
        self._cloners: dict[DependencyDir, DependencyCloner] = {}
        self._builds: dict[Contents, _Build] = {}
        self._free: list[_Folder] = []
        self._taken: dict[Path, _Folder] = {}
        self._lock = threading.Lock()

    def acquire(self, contents: Contents, temp: Path, use: Use) -> Checkout:
        folder = self._new_folder() if use == "build" else self._take(contents)
        try:
            self._reset(folder, contents.tree)
        except (OSError, GitFailed):  # the last command left something that Git cannot clear
            folder = self._new_folder()
            self._reset(folder, contents.tree)
        moved = self._fill(folder, contents, private=use == "build")
        self._taken[folder.root] = folder
        if not self._is_mounted:
            return Checkout(folder.root, temp, [folder.path, temp], moved)
        temp = folder.path / "t"  # a file cannot be renamed from one mount to another
        remove(temp)
        temp.mkdir()
        return Checkout(folder.root, temp, [folder.path], moved)

    def release(self, checkout: Checkout) -> None:
        with self._lock:
            self._free.append(self._taken.pop(checkout.root))

    def keep(self, contents: Contents, checkout: Checkout) -> None:
        changed = self.changed_dependencies(contents, checkout)
        folder = self._taken.pop(checkout.root)
        changed_paths = {dependency.path for dependency in changed}
        unchanged = [dependency for dependency in contents.dependency_dirs if dependency.path not in changed_paths]
        for dependency in unchanged:
            remove(folder.place(dependency))
        excluded = [f"--exclude=/{dependency.inside}" for dependency in changed if dependency.inside]
        added = names(self._git(folder, "ls-files", "-z", "--others", "--exclude=__pycache__", *excluded))
        edited = names(self._git(folder, "ls-files", "-z", "--modified"))
        # Git lists files, and of empty folders only the topmost new one.
        new = names(self._git(folder, "ls-files", "-z", "--others", "--directory", "--exclude=__pycache__", *excluded))
        walked = (step for name in new if name.endswith("/") for step in os.walk(folder.root / name))
        empty = [os.path.relpath(path, folder.root) for path, folders, files in walked if not (folders or files)]
        self._builds[contents] = _Build(folder, added + edited + empty, (*unchanged, *changed))

    def close(self) -> None:
        for folder in self._free[:MOST_SPARES]:
            self._inputs.spares.keep(folder.root, folder.index)
        self._free.clear()

    def discard(self, checkout: Checkout) -> None:
        remove(self._taken.pop(checkout.root).path)

    def changed_dependencies(self, contents: Contents, checkout: Checkout) -> list[DependencyDir]:
        """The dependency folders that a build made or changed, each with the checkout's copy as its source."""
        folder = self._taken[checkout.root]
        present = find_dependency_dirs(folder.root, self._store.entries(contents.tree), {"PATH": ""})
        names_inside = [dependency.inside for dependency in present if dependency.inside]
        by_path = {self._root / name: DependencyDir(self._root / name, name) for name in names_inside}
        by_path |= {dependency.path: dependency for dependency in contents.dependency_dirs}
        changed = []
        for dependency in by_path.values():
            place = folder.place(dependency)
            if place.is_dir() and not folder.is_intact(dependency, place):
                changed.append(replace(dependency, source=place))
        return changed

    def _git(self, folder: _Folder, *arguments: str) -> bytes:
        return self._store.git(*arguments, index=folder.index, work_tree=folder.root)

    def _take(self, contents: Contents) -> _Folder:
        """A free folder with the same dependencies, and if possible with the same tree. Otherwise a new one."""
        with self._lock:
            self._free.sort(key=lambda folder: bool(folder.contents and folder.contents.tree == contents.tree))
            # Making a folder costs less than replacing the dependencies in one, time after time.
            wanted = self._dependency_dirs(contents)
            fitting = [folder for folder in self._free if folder.contents and folder.contents.dependency_dirs == wanted]
            if fitting:
                self._free.remove(fitting[-1])
        return fitting[-1] if fitting else self._new_folder()

    def _dependency_dirs(self, contents: Contents) -> tuple[DependencyDir, ...]:
        return self._builds.get(contents, contents).dependency_dirs

    def _new_path(self) -> Path:
        return Path(f"{self._stem}{next(self._numbers)}")

    def _new_folder(self) -> _Folder:
        path = self._new_path()
        top = path / "w"
        folder = _Folder(path, top / self._root.relative_to(self._top))
        folder.root.mkdir(parents=True)
        self._inputs.spares.take(folder.root, folder.index)
        for neighbour in self._inputs.neighbours:
            link = neighbour.relative_to(self._top)
            if make_parents(top, str(link)):
                (top / link).symlink_to(neighbour)
        return folder

    def _reset(self, folder: _Folder, tree: str) -> None:
        if folder.root.resolve() != folder.root or not folder.root.is_dir():
            raise FileNotFoundError(folder.root)
        if folder.contents:
            for dependency in folder.contents.dependency_dirs:
                place = folder.place(dependency)
                if place.resolve() == place and place.is_dir() and not folder.parked(dependency).exists():
                    place.rename(folder.parked(dependency))
            remove(folder.root / ".git")
            self._git(folder, "clean", "-xdffq")
        has_the_tree = folder.contents and folder.contents.tree == tree
        if not has_the_tree or self._git(folder, "diff-files", "--name-only"):  # which is far quicker than a reset
            self._git(folder, "read-tree", "--reset", "-u", self._store.available(tree))
        self._inputs.git_dirs.write(folder.root, tree, folder.index, self._store.borrowed)

    def _fill(self, folder: _Folder, contents: Contents, private: bool) -> dict[Path, Path]:
        """Adds what Git does not hold. Returns where the user's paths now lie."""
        folder.contents = replace(contents, dependency_dirs=self._dependency_dirs(contents))
        moved = {self._root: folder.root}
        for dependency in folder.contents.dependency_dirs:
            moved |= dict.fromkeys(self._spellings(dependency), folder.place(dependency))
        build = self._builds.get(contents)
        moved_build = {build.folder.path: folder.path} if build else {}
        rewriter = PathRewriter(moved | moved_build)
        for dependency in folder.contents.dependency_dirs:
            self._add_dependency(folder, dependency, rewriter, private)
        if build:
            _copy_output(build.folder.root, build.output, folder.root, rewriter, time.time())
        else:
            carry(self._root, self._inputs.carried, folder.root)
            self._point_env_files_at(folder.root, moved)
        if contents.extra:
            lacking = [path for path in files_under(contents.extra, ".") if not os.path.lexists(folder.root / path)]
            _copy_output(contents.extra, lacking, folder.root, rewriter, contents.extra.stat().st_mtime)
        return moved

    def _spellings(self, dependency: DependencyDir) -> list[Path]:
        """Every path by which a command may know the user's folder. One that we miss would let it write there."""
        real, active = dependency.path.resolve(), self._inputs.active_environment
        if active and active.is_absolute() and active.resolve() == real:
            return [active, real, dependency.path]
        return [real, dependency.path]

    def _point_env_files_at(self, checkout: Path, moved: dict[Path, Path]) -> None:
        """The project's own path in a `.env` file leads into the checkout, also when it starts from the home folder."""
        home = Path.home().resolve()
        from_home = {}
        for old, new in moved.items():
            if home in old.parents:
                for start in ("~", "$HOME", "${HOME}", Path.home()):
                    from_home[Path(start, old.relative_to(home))] = new
        rewriter = PathRewriter(moved | from_home)
        for path in filter(is_env_file, self._inputs.carried):
            file = checkout / path
            if file.resolve() == file and file.is_file():
                text = os.fsdecode(file.read_bytes())
                file.chmod(0o600)
                file.write_bytes(os.fsencode(rewriter.text(text)))

    def _add_dependency(
        self, folder: _Folder, dependency: DependencyDir, rewriter: PathRewriter, private: bool
    ) -> None:
        clone = folder.parked(dependency)
        if not clone.is_dir() or not folder.is_intact(dependency, clone):
            remove(clone)
            cloner = self._cloners.setdefault(dependency, DependencyCloner(dependency, self._new_path()))
            cloner.clone(clone, rewriter, private)
            folder.clones[dependency.path] = (dependency, fingerprint(clone))
        place = folder.place(dependency)
        if dependency.inside and not os.path.lexists(place) and make_parents(folder.root, dependency.inside):
            clone.rename(place)


def _copy_output(source: Path, paths: Sequence[str], target: Path, rewriter: PathRewriter, when: float) -> None:
    """Repeats in `target` what a build did to `paths`. Build tools go by times, so all get the time `when`."""
    for path in paths:
        stop_if_cancelled()
        if not make_parents(target, path):
            continue
        old, new = source / path, target / path
        remove(new)
        if old.is_symlink():
            new.symlink_to(rewriter.text(os.readlink(old)))
        elif old.is_dir():  # an empty folder, or a repository that the build cloned
            shutil.copytree(old, new, symlinks=True, copy_function=_copy_unless_cancelled)
        elif old.is_file():
            if not rewriter.copy_text_file(old, new):
                shutil.copy(old, new)
            os.utime(new, (when, when))


def _copy_unless_cancelled(source: str, target: str) -> None:
    stop_if_cancelled()
    shutil.copy2(source, target)
