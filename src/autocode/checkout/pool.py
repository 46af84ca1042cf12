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
    prints: dict[int, str] = field(default_factory=dict)  # of each loan's clone as it was made

    def parked(self, loan: int) -> Path:
        return self.folder / f".loan-{loan}"


class Pool:
    name = "checkout"

    def __init__(self, materials: CheckoutInputs, folder: Path) -> None:
        self._materials = materials
        self._store = materials.store
        self._folder = folder
        self._lenders = [
            DependencyCloner(loan, folder / f"master-{number}") for number, loan in enumerate(materials.loans)
        ]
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
        moved = self._lend(slot)
        dependencies.carry(self._store.workspace.root, self._materials.carried, slot.root)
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
            self._park_loans(slot)
            remove(slot.root / ".git")
            self._store.git("clean", "-xdffq", index=index, work_tree=slot.root)
        self._store.git("read-tree", "--reset", "-u", tree, index=index, work_tree=slot.root)
        self._materials.git_dirs.write(slot.root, tree, index, self._store.borrowed)
        slot.tree = tree

    def _park_loans(self, slot: _Slot) -> None:
        for number, loan in enumerate(self._materials.loans):
            place = slot.root / (loan.inside or "")
            if loan.inside and place.resolve() == place and place.is_dir() and not slot.parked(number).exists():
                place.rename(slot.parked(number))

    def _lend(self, slot: _Slot) -> dict[Path, Path]:
        loans = self._materials.loans
        places = [slot.root / loan.inside if loan.inside else slot.parked(number) for number, loan in enumerate(loans)]
        moved = {self._store.workspace.root: slot.root}
        for loan, place in zip(loans, places, strict=True):
            moved |= {loan.path: place, loan.path.resolve(): place}
        for number, (lender, place) in enumerate(zip(self._lenders, places, strict=True)):
            clone = slot.parked(number)
            if not clone.is_dir() or fingerprint(clone) != slot.prints.get(number):
                lender.clone(clone, PathRewriter(moved))
                slot.prints[number] = fingerprint(clone)
            inside = lender.loan.inside
            if inside and not os.path.lexists(place) and dependencies.make_room(slot.root, inside):
                clone.rename(place)
        return moved
