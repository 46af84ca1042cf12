"""Plain checkouts: a pool of folders that Git resets between commands. It works wherever Git does."""

import itertools
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autocode.checkout import dependencies
from autocode.checkout.clones import DependencyCloner, PathRewriter, fingerprint
from autocode.checkout.git import GitFailed
from autocode.checkout.isolation import Checkout, CheckoutInputs
from autocode.checkout.scratch import remove


@dataclass
class _Slot:
    folder: Path
    root: Path
    tree: str = ""
    fingerprints: dict[int, str] = field(default_factory=dict)  # of each clone as it was made

    def parked(self, number: int) -> Path:
        return self.folder / f".dependencies-{number}"


class Pool:
    name = "checkout"

    def __init__(self, inputs: CheckoutInputs, folder: Path) -> None:
        self._inputs = inputs
        self._store = inputs.store
        self._folder = folder
        self._cloners = [DependencyCloner(each, folder / f"copy-{n}") for n, each in enumerate(inputs.dependency_dirs)]
        self._numbers = itertools.count()
        self._free: list[_Slot] = []
        self._taken: dict[Path, _Slot] = {}
        self._lock = threading.Lock()

    def acquire(self, tree: str, writable: Sequence[Path]) -> Checkout:
        slot = self._take(tree)
        try:
            self._reset(slot, tree)
        except (OSError, GitFailed):  # the last command left something that Git cannot clear
            slot = self._new_slot()
            self._reset(slot, tree)
        moved = self._add_dependencies(slot)
        dependencies.carry(self._store.workspace.root, self._inputs.carried, slot.root)
        self._taken[slot.root] = slot
        return Checkout(slot.root, (), moved)

    def release(self, checkout: Checkout) -> None:
        with self._lock:
            self._free.append(self._taken.pop(checkout.root))

    def _take(self, tree: str) -> _Slot:
        with self._lock:
            self._free.sort(key=lambda slot: slot.tree == tree)
            return self._free.pop() if self._free else self._new_slot()

    def _new_slot(self) -> _Slot:
        folder = self._folder / str(next(self._numbers))
        root = folder / self._store.workspace.root.name
        root.mkdir(parents=True)
        return _Slot(folder, root)

    def _reset(self, slot: _Slot, tree: str) -> None:
        index = slot.folder / ".index"
        if slot.root.resolve() != slot.root or not slot.root.is_dir():
            raise FileNotFoundError(slot.root)
        if slot.tree:
            self._park_dependencies(slot)
            remove(slot.root / ".git")
            self._store.git("clean", "-xdffq", index=index, work_tree=slot.root)
        self._store.git("read-tree", "--reset", "-u", tree, index=index, work_tree=slot.root)
        self._inputs.git_dirs.write(slot.root, tree, index, self._store.borrowed)
        slot.tree = tree

    def _park_dependencies(self, slot: _Slot) -> None:
        for number, dependency in enumerate(self._inputs.dependency_dirs):
            place = slot.root / (dependency.inside or "")
            if dependency.inside and place.resolve() == place and place.is_dir() and not slot.parked(number).exists():
                place.rename(slot.parked(number))

    def _add_dependencies(self, slot: _Slot) -> dict[Path, Path]:
        folders = self._inputs.dependency_dirs
        places = [slot.root / each.inside if each.inside else slot.parked(n) for n, each in enumerate(folders)]
        moved = {self._store.workspace.root: slot.root}
        for dependency, place in zip(folders, places, strict=True):
            moved |= {dependency.path: place, dependency.path.resolve(): place}
        for number, (cloner, place) in enumerate(zip(self._cloners, places, strict=True)):
            clone = slot.parked(number)
            if not clone.is_dir() or fingerprint(clone) != slot.fingerprints.get(number):
                cloner.clone(clone, PathRewriter(moved))
                slot.fingerprints[number] = fingerprint(clone)
            inside = cloner.dependency.inside
            if inside and not os.path.lexists(place) and dependencies.make_parents(slot.root, inside):
                clone.rename(place)
        return moved
