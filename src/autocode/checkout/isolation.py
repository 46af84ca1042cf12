"""What the two ways of giving a command a pristine checkout have in common."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.gitdir import GitDirs
from autocode.checkout.spares import Spares
from autocode.checkout.store import Store

Use = Literal[
    "command",
    "build",  # what the command writes is kept, once `keep` is called
    "no-overlay",  # the checkout and the temp directory are ordinary folders on one file system
]


@dataclass(frozen=True)
class CheckoutInputs:
    """What all checkouts are made from."""

    store: Store
    git_dirs: GitDirs
    carried: Collection[str]
    neighbours: Sequence[Path]  # what the project reaches by a relative path that leaves it
    spares: Spares


@dataclass(frozen=True)
class Contents:
    """What one checkout holds."""

    tree: str
    dependency_dirs: tuple[DependencyDir, ...]
    extra: Path | None = field(default=None, compare=False)  # files that are added after any build, where it left none


@dataclass(frozen=True)
class Checkout:
    root: Path  # as the command sees it
    temp: Path
    writable: Sequence[Path]  # the real folders that the command needs to write in
    moved: Mapping[Path, Path] = field(default_factory=dict)  # the user's paths that lie elsewhere for this command
    mounts: Sequence[str] = ()  # bubblewrap's words for the mounts that make the checkout
    prefix: Sequence[str] = ()  # words to put before the command


class Isolation(Protocol):
    def acquire(self, contents: Contents, temp: Path, use: Use = "command") -> Checkout:
        """A pristine checkout for one command, with `temp` as its temp folder if that suits. It blocks."""

    def release(self, checkout: Checkout) -> None: ...

    def keep(self, contents: Contents, checkout: Checkout) -> None:
        """Takes the place of `release` after a build: later checkouts of `contents` hold what it wrote."""

    def close(self) -> None:
        """Keeps files for the next verification. No command may be running."""
