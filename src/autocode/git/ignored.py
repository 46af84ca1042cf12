"""The ignored files that come along into every checkout: generated sources, `.env` files, and those asked for."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from autocode.git.run import names
from autocode.git.snapshot import copy_of_index
from autocode.git.store import Store
from autocode.model.errors import Refused

_GENERATED = (".py", ".pyi", ".go", ".rs", ".ts", ".js", ".mjs", ".cjs", ".h")
_LARGEST = 256 << 10


def ignored_paths(store: Store) -> list[str]:
    """A folder that is ignored as a whole is one entry, which ends in a slash."""
    index = copy_of_index(store, store.workspace)
    return names(store.git("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory", index=index))


def is_env_file(path: str) -> bool:
    return re.search(r"(^|/)(\.env(\.[\w.-]+)?|[\w.-]+\.env)$", path) is not None


def find_carried(
    store: Store, paths: Collection[str], asked: Sequence[str], stays_behind: Callable[[str], bool], with_env: bool
) -> list[str]:
    """`stays_behind` has no say over the files that were `asked` for."""
    root, ignored = store.workspace.root, ignored_paths(store)
    found = _generated([path for path in ignored if path.endswith(_GENERATED)], paths)
    found += filter(is_env_file, ignored if with_env else ())
    tops = [path for path in found if _is_small(root / path) and not stays_behind(path)]
    tops += [path for path in ignored if path.endswith(".egg-info/")]
    tops += [path for pattern in asked for path in _matches(root, pattern)]
    return sorted({file for top in tops for file in files_under(root, top) if file not in paths})


def _is_small(file: Path) -> bool:
    return file.is_file() and file.stat().st_size <= _LARGEST


def _generated(ignored: list[str], paths: Collection[str]) -> list[str]:
    """Those beside tracked sources of their own kind. One with a tracked namesake was compiled from that."""
    if not ignored:
        return []
    kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in paths}
    stems = {posixpath.splitext(path)[0] for path in paths if not path.endswith(".pyi")}
    return [
        path
        for path in ignored
        if (posixpath.dirname(path), posixpath.splitext(path)[1]) in kinds
        and posixpath.splitext(path.removesuffix(".d.ts"))[0] not in stems
    ]


def _matches(root: Path, pattern: str) -> list[str]:
    relative = os.path.relpath(root / pattern, root)
    if relative.split("/")[0] in ("..", ".", ".git", ".autocode"):
        raise Refused(f"--carry {pattern}: give a path inside the repository, relative to its root.")
    found = [root / relative] if os.path.lexists(root / relative) else list(root.glob(relative))
    if not found:
        raise Refused(f"--carry {pattern}: there is no such file under {root}. Create it, or drop the flag.")
    return [path.relative_to(root).as_posix() for path in found]


def files_under(root: Path, top: str) -> Iterator[str]:
    if not (root / top).is_dir():
        yield top
    for folder, _, files in os.walk(root / top):
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in files)


def carry(root: Path, carried: Iterable[str], checkout: Path) -> None:
    for path in carried:
        target = checkout / path
        if not os.path.lexists(target) and make_parents(checkout, path):
            shutil.copy(root / path, target, follow_symlinks=(root / path).is_file())


def make_parents(checkout: Path, path: str) -> bool:
    """Creates the folders above `path`. False when a file or a link of the tree is in the way."""
    parent = (checkout / path).parent
    if parent.resolve() != parent:
        return False
    try:
        parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True
