"""Lists the files that Git ignores, and copies such files into a checkout."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from weakref import WeakKeyDictionary

from autocode.git.run import names
from autocode.git.snapshot import copy_of_index
from autocode.git.store import Store
from autocode.process.capture import stop_if_cancelled

_listings: WeakKeyDictionary[Store, list[str]] = WeakKeyDictionary()


def ignored_paths(store: Store) -> list[str]:
    """As they were when first asked for. A folder that is ignored as a whole is one entry, which ends in a slash."""
    if store not in _listings:
        index = copy_of_index(store, store.workspace)
        options = ("-z", "-o", "-i", "--exclude-standard", "--directory")
        _listings[store] = names(store.git("ls-files", *options, index=index))
    return list(_listings[store])


def is_env_file(path: str) -> bool:
    return re.search(r"(^|/)(\.env(\.[\w.-]+)?|[\w.-]+\.env)$", path) is not None


def files_under(root: Path, top: str) -> Iterator[str]:
    """The files in the folder `top`, or `top` itself if it is no folder. Paths start at `root`."""
    if not (root / top).is_dir():
        yield top
    for folder, _, files in os.walk(root / top):
        stop_if_cancelled()
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in files)


def carry(root: Path, carried: Iterable[str], checkout: Path) -> None:
    """Copies files from the user's checkout at `root`. Nothing that is in `checkout` is replaced."""
    for path in carried:
        stop_if_cancelled()
        target = checkout / path
        if not os.path.lexists(target) and make_parents(checkout, path):
            shutil.copy(root / path, target, follow_symlinks=(root / path).is_file())


def make_parents(checkout: Path, path: str) -> bool:
    """Creates the folders above `path`. Returns False when a file or a link of the tree is in the way."""
    parent = (checkout / path).parent
    if parent.resolve() != parent:
        return False
    try:
        parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True
