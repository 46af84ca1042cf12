"""Checkouts as bubblewrap overlays, mounted at the workspace's own path so that every absolute path leads into them."""

import os
import shutil
import sys
import threading
from collections.abc import Collection, Sequence
from pathlib import Path

from autocode.checkout import dependencies
from autocode.checkout.git import joined
from autocode.checkout.isolation import Checkout, CheckoutInputs
from autocode.model.errors import Trouble
from autocode.process.capture import capture, decode_output
from autocode.runners.python import PTH, PTH_NAME

# Enough for root to stay root towards files and processes, and not enough to undo a mount.
_ROOT_KEEPS = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETUID", "SETGID", "KILL", "NET_BIND_SERVICE")


def _bubblewrap(no_network: bool) -> list[str]:
    words = [shutil.which("bwrap") or "bwrap", "--dev-bind", "/", "/", "--proc", "/proc"]
    words += ["--unshare-pid", "--die-with-parent"]
    if os.getuid() == 0:
        words += ["--cap-drop", "ALL", *(word for name in _ROOT_KEEPS for word in ("--cap-add", f"CAP_{name}"))]
    return words + (["--unshare-net"] if no_network else [])


def _overlay(layers: Sequence[Path], target: Path) -> list[str]:
    return [word for layer in layers for word in ("--overlay-src", str(layer))] + ["--tmp-overlay", str(target)]


def obstacle(folder: Path, no_network: bool = False) -> str | None:
    """Why the sandbox does not work here, or None when it does. `folder` is an empty scratch folder."""
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux"
    (folder / "layer/inner").mkdir(parents=True)
    trial = [*_bubblewrap(no_network), *_overlay([folder / "layer"], folder), "sh", "-c", 'rmdir "$0" && mkdir "$0"']
    try:
        done = capture([*trial, str(folder / "inner")], timeout=20)
    except Trouble as error:
        return str(error)
    said = decode_output(done.stderr).strip()
    if "--overlay-src" in said:
        return "bubblewrap is older than 0.11"
    return f"bubblewrap does not work here ({said})" if done.returncode else None


class Sandbox:
    """The files that all trees share are written once. Each tree adds a thin layer, so none needs to hide a file."""

    name = "bubblewrap"

    def __init__(
        self,
        inputs: CheckoutInputs,
        folder: Path,
        shared_tree: str,
        guarded: Collection[Path],
        hidden: Collection[Path],
        no_network: bool,
    ) -> None:
        self._inputs = inputs
        self._store = inputs.store
        self._root = self._store.workspace.root
        self._folder = folder
        self._shared_tree = shared_tree
        self._layers: dict[str, Path] = {}
        self._lock = threading.Lock()
        # The overlay covers the user's .git, so its objects are mounted again elsewhere.
        self._borrowed = {folder / f"objects-{number}": path for number, path in enumerate(self._store.borrowed)}
        for place in self._borrowed:
            place.mkdir(parents=True)
        self._before = _bubblewrap(no_network) + self._guards(guarded)
        self._after = self._dependency_mounts() + [word for path in hidden for word in self._cover(path)]

    def acquire(self, tree: str, writable: Sequence[Path]) -> Checkout:
        with self._lock:
            layers = [self._shared_layer(), self._layer(tree)]
        own = [word for path in writable for word in ("--bind", str(path), str(path))] + _overlay(layers, self._root)
        return Checkout(self._root, [*self._before, *own, *self._after, "--chdir", str(self._root), "--"], {})

    def release(self, checkout: Checkout) -> None:
        """What the command wrote was in memory, and went with its mounts."""

    def _guards(self, guarded: Collection[Path]) -> list[str]:
        real = [path.resolve() for path in guarded if path.exists()]
        outside = [path for path in real if not path.is_relative_to(self._root)]
        pairs = [(path, path) for path in outside] + [(path, place) for place, path in self._borrowed.items()]
        return [word for source, target in pairs for word in ("--ro-bind", str(source), str(target))]

    def _cover(self, path: Path) -> list[str]:
        return ["--tmpfs", str(path.resolve())] if path.is_dir() and not self._root.is_relative_to(path) else []

    def _dependency_mounts(self) -> list[str]:
        words = []
        for number, dependency in enumerate(self._inputs.dependency_dirs):
            ours = self._folder / f"dependencies-{number}"
            ours.mkdir()
            for site in dependency.site_packages:
                (ours / site).mkdir(parents=True)
                (ours / site / PTH_NAME).write_text(PTH)
            real = dependency.path.resolve()
            for target in dict.fromkeys([dependency.path, real] if dependency.inside else [real]):
                words += _overlay([real, ours], target)
        return words

    def _shared_layer(self) -> Path:
        if "shared" not in self._layers:
            layer = self._folder / "shared"
            self._store.export(self._shared_tree, layer)
            dependencies.carry(self._root, self._inputs.carried, layer)
            self._layers["shared"] = layer
        return self._layers["shared"]

    def _layer(self, tree: str) -> Path:
        if tree not in self._layers:
            layer = self._folder / f"tree-{len(self._layers)}-{tree[:8]}"
            layer.mkdir()
            index = self._store.new_index(tree)
            own = [path for path, change in self._store.changes(self._shared_tree, tree).items() if change.after]
            self._store.git("checkout-index", "-z", "--stdin", index=index, work_tree=layer, stdin=joined(own))
            self._inputs.git_dirs.write(layer, tree, index, list(self._borrowed))
            self._layers[tree] = layer
        return self._layers[tree]
