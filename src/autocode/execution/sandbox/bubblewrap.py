"""Confinement by bubblewrap, which mounts the whole disk read-only and opens only what the policy names."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from autocode.checkout.overlays import overlay
from autocode.execution.sandbox.policy import ROOT, Means, Policy
from autocode.process.capture import why_it_fails
from autocode.process.spawn import Command
from autocode.process.supervisor import ROOT_KEEPS

_BIND = {"read": "--ro-bind", "write": "--bind"}


def _confine(command: Command, policy: Policy) -> Command:
    return replace(command, argv=[*_launcher(policy, command.cwd), *command.argv], cwd=ROOT)


def _launcher(policy: Policy, cwd: Path) -> list[str]:
    words = [shutil.which("bwrap") or "bwrap", _BIND[policy.access(ROOT)], "/", "/", "--dev-bind", "/dev", "/dev"]
    words += ["--proc", "/proc", "--unshare-pid", "--die-with-parent"]
    if policy.no_network:
        words.append("--unshare-net")
    if os.getuid() == 0:
        words += ["--cap-drop", "ALL", *(word for name in ROOT_KEEPS for word in ("--cap-add", f"CAP_{name}"))]
    words += policy.mounts_below
    for path, access in policy.rules.items():
        if path != ROOT and os.path.exists(path):
            words += ["--tmpfs", str(path)] if access == "hidden" else [_BIND[access], str(path), str(path)]
    return [*words, *policy.mounts_above, "--chdir", str(cwd), "--"]


def _obstacle(no_network: bool) -> str | None:
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux"
    said = why_it_fails([*_launcher(Policy(no_network=no_network), ROOT), "true"])
    return said and f"bubblewrap does not work here ({said})"


def has_overlays(folder: Path, no_network: bool = False, for_builds: bool = False) -> bool:
    """They need bubblewrap 0.11. A build's also need `folder` on a file system that is no overlay itself."""
    for place in ("layer/inner", "target"):
        (folder / place).mkdir(parents=True)
    mounts = overlay([folder / "layer"], folder / "target", folder / "upper" if for_builds else None)
    launcher = _launcher(Policy(no_network=no_network, mounts_above=mounts), folder / "target")
    return why_it_fails([*launcher, "sh", "-c", "rmdir inner && mkdir inner"]) is None


BUBBLEWRAP = Means("bubblewrap", _obstacle, _confine, r"read-?only ?file ?system|EROFS", can_mount=True)
