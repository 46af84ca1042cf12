"""Finds code outside the project that it depends on: path dependencies, linked packages and editable installs."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.store import LINK, Store
from autocode.runners.dependencies import is_manifest

_UPWARD = re.compile(r"""(?<![\w./-])(?:\./)?(?:\.\./)+[^\s"',;#()<>\[\]]+""")
_ABSOLUTE = re.compile(r"""^(/.*?)\s*$|['"](/[^'"]+)['"]""", re.MULTILINE)


def find_neighbours(store: Store, trees: Iterable[str]) -> list[Path]:
    """What manifests and tracked links name by a relative path that leaves the project."""
    root = store.workspace.root
    listings = [store.entries(tree) for tree in trees]
    manifests = set(filter(is_manifest, set().union(*listings)))
    rows = {
        (path, entry) for each in listings for path, entry in each.items() if entry.mode == LINK or path in manifests
    }
    store.preload([entry for _, entry in rows])
    named = {
        Path(os.path.normpath(root / posixpath.dirname(path) / relative))
        for path, entry in rows
        for relative in _UPWARD.findall(os.fsdecode(store.read(entry)))
    }
    outside = {path for path in named if _is_outside(path, root) and os.path.exists(path)}
    return sorted(path for path in outside if not outside & set(path.parents))


def linked_packages(dependency: DependencyDir, root: Path) -> set[Path]:
    """The folders outside the project that `npm link`, `file:` or `pip install -e` has made part of `dependency`."""
    found = [
        *_links(dependency.files),
        *(path for site in dependency.site_packages for path in editable_packages(dependency.files / site)),
    ]
    real = {Path(os.path.realpath(path)) for path in found if os.path.exists(path)}
    return {path for path in real if _is_outside(path, root) and _is_outside(path, dependency.files.resolve())}


def _is_outside(path: Path, root: Path) -> bool:
    return not (path.is_relative_to(root) or root.is_relative_to(path))


def _links(folder: Path) -> list[Path]:
    """Package managers link a package at the top of the folder, or in a scope's or a vendor's folder."""
    places = [folder, *(child for child in folder.iterdir() if child.name[0] == "@" or folder.name == "vendor")]
    places += folder.glob("lib/python*/site-packages")
    return [child for place in places if place.is_dir() for child in place.iterdir() if child.is_symlink()]


def editable_packages(site: Path) -> Iterator[Path]:
    for pattern in ("*.pth", "*.egg-link", "*editable*.py"):
        for pointer in site.glob(pattern):
            for match in _ABSOLUTE.finditer(os.fsdecode(pointer.read_bytes())):
                yield from (Path(match[1] or match[2]), Path(f"{match[1] or match[2]}.py"))
