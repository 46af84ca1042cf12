"""Confines a command with bubblewrap, and finds out how much of that works on this machine."""

import os
import shutil
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from autocode.model.errors import Trouble
from autocode.process.capture import capture, decode_output

# Enough for root to stay root towards files and processes, and not enough to undo a mount.
_ROOT_KEEPS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "KILL", "NET_BIND_SERVICE")


@dataclass(frozen=True)
class Confinement:
    read_only: Collection[Path] = ()
    hidden: Collection[Path] = ()
    no_network: bool = False

    def launcher(self, writable: Sequence[Path], mounts: Sequence[str], cwd: Path) -> list[str]:
        words = [shutil.which("bwrap") or "bwrap", "--dev-bind", "/", "/", "--proc", "/proc"]
        words += ["--unshare-pid", "--die-with-parent", *(["--unshare-net"] if self.no_network else [])]
        if os.getuid() == 0:
            words += ["--cap-drop", "ALL", *(word for name in _ROOT_KEEPS for word in ("--cap-add", f"CAP_{name}"))]
        for path in sorted({path.resolve() for path in self.read_only if path.exists()}):
            words += ["--ro-bind", str(path), str(path)]
        words += [*(word for path in writable for word in ("--bind", str(path), str(path))), *mounts]
        for path in (path.resolve() for path in self.hidden if path.is_dir()):
            words += [] if cwd.is_relative_to(path) else ["--tmpfs", str(path)]
        return [*words, "--chdir", str(cwd), "--"]


def overlay(layers: Sequence[Path], target: Path, upper: Path | None = None) -> list[str]:
    """Mounts `layers`, the last on top. What is written goes to `upper`, or else to memory."""
    words = [word for layer in layers for word in ("--overlay-src", str(layer))]
    if upper is None:
        return [*words, "--tmp-overlay", str(target)]
    work = upper.with_name(f"{upper.name}-work")
    for folder in (upper, work):
        folder.mkdir(parents=True)
    return [*words, "--overlay", str(upper), str(work), str(target)]


def obstacle(no_network: bool = False) -> str | None:
    """Why no command can be confined here, or None when one can."""
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux"
    said = _trial([*Confinement(no_network=no_network).launcher([], [], Path("/")), "true"])
    return said and f"bubblewrap does not work here ({said})"


def has_overlays(folder: Path, no_network: bool = False, for_builds: bool = False) -> bool:
    """They need bubblewrap 0.11. A build's also need `folder` on a file system that is no overlay itself."""
    if sys.platform != "linux":
        return False
    for place in ("layer/inner", "target"):
        (folder / place).mkdir(parents=True)
    mounts = overlay([folder / "layer"], folder / "target", folder / "upper" if for_builds else None)
    launcher = Confinement(no_network=no_network).launcher([], mounts, folder / "target")
    return _trial([*launcher, "sh", "-c", "rmdir inner && mkdir inner"]) is None


def _trial(argv: list[str]) -> str | None:
    try:
        done = capture(argv, timeout=20)
    except Trouble as error:
        return str(error)
    return decode_output(done.stderr).strip() or f"exit code {done.returncode}" if done.returncode else None
