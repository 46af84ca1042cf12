"""What a confined command may do with files, whichever means enforces it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from autocode.process.spawn import Command

Access = Literal["hidden", "read", "write"]
ROOT = Path("/")


@dataclass(frozen=True)
class Policy:
    """A rule covers a path and all below it. The deepest rule decides, and with none a path can only be read."""

    paths: Mapping[Path, Access] = field(default_factory=dict)
    no_network: bool = False
    mounts_below: Sequence[str] = ()  # bubblewrap's words for mounts that the rules' paths are laid over
    mounts_above: Sequence[str] = ()  # and for mounts that are laid over those paths

    @cached_property
    def rules(self) -> dict[Path, Access]:
        """With links resolved, and each folder before what it holds."""
        resolved: dict[Path, Access] = {ROOT: "read"}
        resolved |= {path.resolve(): access for path, access in self.paths.items()}
        return dict(sorted(resolved.items()))

    def access(self, path: Path) -> Access:
        return next(self.rules[place] for place in (path, *path.parents) if place in self.rules)


@dataclass(frozen=True)
class Means:
    """One way of enforcing a policy."""

    name: str
    obstacle: Callable[[bool], str | None]  # why it does not work here; the argument asks for no network as well
    confine: Callable[[Command, Policy], Command]
    denial: str  # a regular expression for the error that a program prints when a write is denied
    can_mount: bool = False
