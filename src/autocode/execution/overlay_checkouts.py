"""Checkouts as bubblewrap overlays, mounted at the workspace's own path so that every absolute path leads into them."""

import itertools
import threading
from collections.abc import Sequence
from pathlib import Path

from autocode.dependencies.copy import add_python_reporter
from autocode.dependencies.find import DependencyDir
from autocode.execution.checkouts import Checkout, CheckoutInputs, Contents, Use
from autocode.execution.sandbox.means import overlay_mount
from autocode.git.ignored import carry
from autocode.git.run import joined

_COPY_FIRST = 'cp -a "$0/." . && mkdir .git/tmp && exec "$@"'


class OverlayCheckouts:
    """The files that all trees share are written once. Each tree adds a thin layer, so none needs to hide a file."""

    def __init__(self, inputs: CheckoutInputs, folder: Path, shared_tree: str, covers: Sequence[str]) -> None:
        """`covers` are bubblewrap's arguments for mounts that lie above all others."""
        self._covers = covers
        self._inputs = inputs
        self._store = inputs.store
        self._root = self._store.workspace.root
        self._folder = folder
        self._shared_tree = self._store.available(shared_tree)
        self._shared_index = self._store.new_index()
        self._layers: dict[str | DependencyDir, Path] = {}
        self._building: dict[Contents, Path] = {}
        self._built: dict[Contents, Path] = {}  # a folder with one more layer for each mount
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        # The overlay covers the user's .git, so its objects are mounted again elsewhere.
        self._borrowed = {self._new_folder(): path for path in self._store.borrowed}
        self._copy_source = self._new_folder()

    def acquire(self, contents: Contents, temp: Path, use: Use) -> Checkout:
        with self._lock:
            mounts = self._mounts(contents)
        arguments = []
        for place, objects in self._borrowed.items():
            arguments += ["--ro-bind", str(objects), str(place)]
        if use == "build":
            self._building[contents] = self._new_folder()
        for number, (target, layers) in enumerate(mounts):
            if use == "build":
                arguments += overlay_mount(layers, target, upper=self._building[contents] / str(number))
            elif use == "no-overlay" and number == 0:  # the command first copies the overlay into an empty folder
                arguments += [*overlay_mount(layers, self._copy_source), "--tmpfs", str(target)]
            else:
                arguments += overlay_mount(layers, target)
        arguments += self._covers
        if use == "no-overlay":
            copy_first = ["sh", "-c", _COPY_FIRST, str(self._copy_source)]
            return Checkout(self._root, self._root / ".git/tmp", [], mounts=arguments, prefix=copy_first)
        return Checkout(self._root, temp, [temp], mounts=arguments)

    def release(self, checkout: Checkout) -> None:
        """What the command wrote was in memory, and went with its mounts."""

    def keep(self, contents: Contents, checkout: Checkout) -> None:
        self._built[contents] = self._building[contents]

    def close(self) -> None:
        if layer := self._layers.pop("shared", None):
            self._inputs.spares.keep(layer, self._shared_index, is_clean=True)

    def _mounts(self, contents: Contents) -> list[tuple[Path, list[Path]]]:
        """Each target with its layers, the workspace first."""
        extra = [contents.extra] if contents.extra else []
        mounts = [(self._root, [*extra, self._carried_layer(), self._shared_layer(), self._tree_layer(contents.tree)])]
        for dependency in contents.dependency_dirs:
            layers = [dependency.files.resolve(), self._reporter_layer(dependency)]
            real = dependency.path.resolve()
            if dependency.inside and dependency.path != real:  # the workspace's overlay hides the user's link
                mounts.append((dependency.path, layers))
            mounts.append((real, layers))
        if built := self._built.get(contents):
            return [(target, [*layers, built / str(number)]) for number, (target, layers) in enumerate(mounts)]
        return mounts

    def _new_folder(self) -> Path:
        folder = self._folder / str(next(self._numbers))
        folder.mkdir(parents=True)
        return folder

    def _reporter_layer(self, dependency: DependencyDir) -> Path:
        if dependency not in self._layers:
            layer = self._new_folder()
            add_python_reporter(dependency, layer)
            self._layers[dependency] = layer
        return self._layers[dependency]

    def _shared_layer(self) -> Path:
        if "shared" not in self._layers:
            layer = self._new_folder()
            self._inputs.spares.take(layer, self._shared_index)
            self._store.git("read-tree", "--reset", "-u", self._shared_tree, index=self._shared_index, work_tree=layer)
            self._layers["shared"] = layer
        return self._layers["shared"]

    def _carried_layer(self) -> Path:
        if "carried" not in self._layers:
            layer = self._new_folder()
            carry(self._root, self._inputs.carried, layer)
            self._layers["carried"] = layer
        return self._layers["carried"]

    def _tree_layer(self, tree: str) -> Path:
        if tree not in self._layers:
            layer, available = self._new_folder(), self._store.available(tree)
            index = self._store.new_index(available)
            own = [path for path, change in self._store.changes(self._shared_tree, available).items() if change.after]
            self._store.git("checkout-index", "-z", "--stdin", index=index, work_tree=layer, stdin=joined(own))
            self._inputs.git_dirs.write(layer, tree, index, list(self._borrowed))
            self._layers[tree] = layer
        return self._layers[tree]
