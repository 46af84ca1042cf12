"""Confinement for a reviewer. It keeps the user's real home, since an engine renews its login there."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autocode.execution.sandbox.policy import ROOT, Access, Means, Policy
from autocode.process.spawn import Command
from autocode.process.state import state_home


@dataclass(frozen=True)
class ReviewerConfinement:
    """A reviewer cannot read our state, which holds the sealing key, and cannot write to the project."""

    means: Means | None
    guarded: Sequence[Path]

    def confine(self, command: Command, folder: Path) -> Command:
        """`folder` is the reviewer's own."""
        if self.means is None:
            return command
        rules: dict[Path, Access] = {ROOT: "write"}
        rules |= dict.fromkeys(self.guarded, "read")
        rules |= {state_home(): "hidden", folder: "write"}
        return self.means.confine(command, Policy(rules))
