"""What the two ways of giving a command a pristine checkout have in common."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.gitdir import GitDirs
from autocode.checkout.store import Store


@dataclass(frozen=True)
class CheckoutInputs:
    """What checkouts are made from."""

    store: Store
    git_dirs: GitDirs
    dependency_dirs: Sequence[DependencyDir]
    carried: Collection[str]


@dataclass(frozen=True)
class Checkout:
    root: Path  # as the command sees it
    launcher: Sequence[str]  # words to put before the command
    moved: Mapping[Path, Path]  # the user's paths that lie elsewhere for this command


class Isolation(Protocol):
    name: str

    def acquire(self, tree: str, writable: Sequence[Path]) -> Checkout:
        """A pristine checkout of `tree` for one command, which may also write in `writable`. It blocks."""

    def release(self, checkout: Checkout) -> None: ...
