"""Plain checkouts: a pool of folders that Git resets between commands. It works wherever Git does."""

import itertools
import os
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from autocode.checkout.carried import carry, files_under, is_env_file, make_parents
from autocode.checkout.clones import DependencyCloner, PathRewriter, copy_output, fingerprint
from autocode.checkout.dependencies import DependencyDir, find_dependency_dirs
from autocode.checkout.git import GitFailed, names
from autocode.checkout.isolation import Checkout, CheckoutInputs, Contents, Use
from autocode.checkout.scratch import remove
from autocode.checkout.spares import MOST_SPARES
from autocode.model.job import digest


@dataclass(eq=False)
class _Slot:
    folder: Path
    root: Path
    contents: Contents | None = None
    clones: dict[Path, tuple[DependencyDir, str]] = field(default_factory=dict)  # with their fingerprints as made

    @property
    def index(self) -> Path:
        return self.folder.with_suffix(".index")  # where a confined command cannot write

    def parked(self, dependency: DependencyDir) -> Path:
        return self.folder / f"dependencies-{digest(str(dependency.path))[:8]}"

    def place(self, dependency: DependencyDir) -> Path:
        return self.root / dependency.inside if dependency.inside else self.parked(dependency)


@dataclass(frozen=True)
class _Build:
    slot: _Slot  # no command runs in it again
    output: list[str]  # the paths that it wrote or removed, apart from dependencies
    dependency_dirs: tuple[DependencyDir, ...]


class Pool:
    def __init__(self, inputs: CheckoutInputs, stem: Path, is_mounted: bool) -> None:
        """The folders that it makes have paths that begin with `stem`. The sandbox may make each one a mount."""
        self._inputs = inputs
        self._store = inputs.store
        self._root = self._store.workspace.root
        # A checkout lies as deep in its slot as it must for every relative path to a neighbour to stay inside.
        self._top = Path(os.path.commonpath([self._root.parent, *(path.parent for path in inputs.neighbours)]))
        self._is_mounted = is_mounted
        self._stem = stem
        self._numbers = itertools.count()
        self._cloners: dict[DependencyDir, DependencyCloner] = {}
        self._builds: dict[Contents, _Build] = {}
        self._free: list[_Slot] = []
        self._taken: dict[Path, _Slot] = {}
        self._lock = threading.Lock()

    def acquire(self, contents: Contents, temp: Path, use: Use = "command") -> Checkout:
        slot = self._new_slot() if use == "build" else self._take(contents)
        try:
            self._reset(slot, contents.tree)
        except (OSError, GitFailed):  # the last command left something that Git cannot clear
            self._reset(slot := self._new_slot(), contents.tree)
        moved = self._fill(slot, contents, private=use == "build")
        self._taken[slot.root] = slot
        if not self._is_mounted:
            return Checkout(slot.root, temp, [slot.folder, temp], moved)
        temp = slot.folder / "t"  # a file cannot be renamed from one mount to another
        remove(temp)
        temp.mkdir()
        return Checkout(slot.root, temp, [slot.folder], moved)

    def release(self, checkout: Checkout) -> None:
        with self._lock:
            self._free.append(self._taken.pop(checkout.root))

    def keep(self, contents: Contents, checkout: Checkout) -> None:
        changed = self.changed_dependencies(contents, checkout)
        slot = self._taken.pop(checkout.root)
        unchanged = [each for each in contents.dependency_dirs if each.path not in {new.path for new in changed}]
        for dependency in unchanged:
            remove(slot.place(dependency))
        skipped = [f"--exclude=/{each.inside}" for each in changed if each.inside] + ["--exclude=__pycache__"]
        listed = names(self._store.git("ls-files", "-z", "-o", *skipped, index=slot.index, work_tree=slot.root))
        listed += names(self._store.git("ls-files", "-z", "-m", index=slot.index, work_tree=slot.root))
        self._builds[contents] = _Build(slot, listed, (*unchanged, *changed))

    def close(self) -> None:
        for slot in self._free[:MOST_SPARES]:
            self._inputs.spares.keep(slot.root, slot.index)
        self._free.clear()

    def discard(self, checkout: Checkout) -> None:
        remove(self._taken.pop(checkout.root).folder)

    def changed_dependencies(self, contents: Contents, checkout: Checkout) -> list[DependencyDir]:
        """The dependency folders that a build made or changed, each with the checkout's copy as its source."""
        slot = self._taken[checkout.root]
        inside = find_dependency_dirs(slot.root, self._store.entries(contents.tree), {"PATH": ""})
        made = [DependencyDir(self._root / each.inside, each.inside) for each in inside if each.inside]
        return [
            replace(each, source=place)
            for each in {each.path: each for each in (*made, *contents.dependency_dirs)}.values()
            if (place := slot.place(each)).is_dir() and slot.clones.get(each.path) != (each, fingerprint(place))
        ]

    def _take(self, contents: Contents) -> _Slot:
        with self._lock:
            self._free.sort(key=lambda slot: bool(slot.contents and slot.contents.tree == contents.tree))
            # Making a slot costs less than replacing the dependencies in one, time after time.
            wanted = self._dependency_dirs(contents)
            fitting = [slot for slot in self._free if slot.contents and slot.contents.dependency_dirs == wanted]
            if fitting:
                self._free.remove(fitting[-1])
        return fitting[-1] if fitting else self._new_slot()

    def _dependency_dirs(self, contents: Contents) -> tuple[DependencyDir, ...]:
        return self._builds.get(contents, contents).dependency_dirs

    def _new_path(self) -> Path:
        return Path(f"{self._stem}{next(self._numbers)}")

    def _new_slot(self) -> _Slot:
        folder = self._new_path()
        slot = _Slot(folder, folder / "w" / self._root.relative_to(self._top))
        slot.root.mkdir(parents=True)
        self._inputs.spares.take(slot.root, slot.index)
        for neighbour in self._inputs.neighbours:
            if make_parents(folder / "w", path := str(neighbour.relative_to(self._top))):
                (folder / "w" / path).symlink_to(neighbour)
        return slot

    def _reset(self, slot: _Slot, tree: str) -> None:
        if slot.root.resolve() != slot.root or not slot.root.is_dir():
            raise FileNotFoundError(slot.root)
        if slot.contents:
            for dependency in slot.contents.dependency_dirs:
                place = slot.place(dependency)
                if place.resolve() == place and place.is_dir() and not slot.parked(dependency).exists():
                    place.rename(slot.parked(dependency))
            remove(slot.root / ".git")
            self._store.git("clean", "-xdffq", index=slot.index, work_tree=slot.root)
        available = self._store.available(tree)
        self._store.git("read-tree", "--reset", "-u", available, index=slot.index, work_tree=slot.root)
        self._inputs.git_dirs.write(slot.root, tree, slot.index, self._store.borrowed)

    def _fill(self, slot: _Slot, contents: Contents, private: bool) -> dict[Path, Path]:
        """Adds what Git does not hold. Returns where the user's paths now lie."""
        slot.contents = replace(contents, dependency_dirs=self._dependency_dirs(contents))
        moved = {self._root: slot.root}
        for dependency in slot.contents.dependency_dirs:
            moved |= dict.fromkeys((dependency.path.resolve(), dependency.path), slot.place(dependency))
        build = self._builds.get(contents)
        rewriter = PathRewriter(moved | ({build.slot.folder: slot.folder} if build else {}))
        for dependency in slot.contents.dependency_dirs:
            self._add_dependency(slot, dependency, rewriter, private)
        if build:
            copy_output(build.slot.root, build.output, slot.root, rewriter, time.time())
        else:
            carry(self._root, self._inputs.carried, slot.root)
            self._point_env_files_at(slot.root, moved)
        if contents.extra:
            lacking = [path for path in files_under(contents.extra, ".") if not os.path.lexists(slot.root / path)]
            copy_output(contents.extra, lacking, slot.root, rewriter, contents.extra.stat().st_mtime)
        return moved

    def _point_env_files_at(self, checkout: Path, moved: dict[Path, Path]) -> None:
        """The project's own path in a `.env` file leads into the checkout, also when it starts from the home folder."""
        home = Path.home().resolve()
        from_home = {
            Path(start, old.relative_to(home)): new
            for old, new in moved.items()
            for start in ("~", "$HOME", "${HOME}", Path.home())
            if home in old.parents
        }
        rewriter = PathRewriter(moved | from_home)
        for path in filter(is_env_file, self._inputs.carried):
            if (file := checkout / path).resolve() == file and file.is_file():
                text = os.fsdecode(file.read_bytes())
                file.chmod(0o600)
                file.write_bytes(os.fsencode(rewriter.text(text)))

    def _add_dependency(self, slot: _Slot, dependency: DependencyDir, rewriter: PathRewriter, private: bool) -> None:
        clone = slot.parked(dependency)
        if not clone.is_dir() or slot.clones.get(dependency.path) != (dependency, fingerprint(clone)):
            cloner = self._cloners.setdefault(dependency, DependencyCloner(dependency, self._new_path()))
            cloner.clone(clone, rewriter, private)
            slot.clones[dependency.path] = (dependency, fingerprint(clone))
        place = slot.place(dependency)
        if dependency.inside and not os.path.lexists(place) and make_parents(slot.root, dependency.inside):
            clone.rename(place)
