"""Chooses the ignored files that come along into every checkout: generated sources, `.env` files, and any asked for."""

import os
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from autocode.change.built_packages import built_packages
from autocode.change.classify import import_names, language_glob
from autocode.git.ignored import files_under, ignored_paths, is_env_file
from autocode.git.store import Store, Tree
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.process.capture import decode_output
from autocode.runners.sides import Sides
from autocode.source import language_of

_GENERATED_SUFFIXES = (".py", ".pyi", ".go", ".rs", ".ts", ".js", ".mjs", ".cjs", ".h")
_MOST_BYTES = 256 << 10


def carried_files(job: Job, store: Store, change: ChangeSet) -> list[str]:
    """Unless it is asked for, a file stays behind if it is large or test-side, or if only the change needs it."""
    root = store.workspace.root
    base, candidate = Tree(store, change.trees.base), Tree(store, change.trees.candidate)

    def comes_along(path: str) -> bool:
        file = root / path
        if not file.is_file() or file.stat().st_size > _MOST_BYTES:
            return False
        if Sides(base, candidate, job.settings.test_path).is_test_side(path):
            return False
        return is_env_file(path) or not _only_the_change_needs(store, change, path)

    ignored = ignored_paths(store)
    detected = _generated_sources(ignored, candidate.paths)
    if job.kind == "worktree":
        detected += filter(is_env_file, ignored)
    chosen = [path for path in detected if comes_along(path)]
    chosen += [path for path in ignored if path.endswith(".egg-info/")]
    chosen += built_packages(job, store, change).carried
    for pattern in job.settings.carry:
        chosen += _asked_for(root, pattern)
    files = {file for path in chosen for file in files_under(root, path)}
    return sorted(files - candidate.paths.keys())


def may_be_carried(store: Store, patterns: Collection[str]) -> list[str]:
    """The paths from which `carried_files` chooses for any change, built packages aside."""
    root, endings = store.workspace.root, (*_GENERATED_SUFFIXES, ".egg-info/")
    paths = [path for path in ignored_paths(store) if path.endswith(endings) or is_env_file(path)]
    for pattern in patterns:
        with suppress(Refused):  # the verification says so
            paths += (file for path in _asked_for(root, pattern) for file in files_under(root, path))
    return sorted(paths)


def _generated_sources(ignored: list[str], tracked: Collection[str]) -> list[str]:
    """The ignored sources beside tracked ones of their own kind. One with a tracked namesake was compiled from that."""
    sources = [path for path in ignored if path.endswith(_GENERATED_SUFFIXES)]
    if not sources:
        return []
    kinds = set(map(_folder_and_suffix, tracked))
    stems = {posixpath.splitext(path)[0] for path in tracked if not path.endswith(".pyi")}
    beside_their_kind = [path for path in sources if _folder_and_suffix(path) in kinds]
    return [path for path in beside_their_kind if posixpath.splitext(path.removesuffix(".d.ts"))[0] not in stems]


def _folder_and_suffix(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), posixpath.splitext(path)[1]


def _only_the_change_needs(store: Store, change: ChangeSet, path: str) -> bool:
    """Whether the added lines use the file and the base does not. Such a file was left out of the change by mistake."""
    used_names = import_names(path, (store.workspace.root / path).read_bytes()) & _added_words(change)
    return bool(used_names) and not store.mentions(change.trees.base, used_names, [language_glob(path)])


def _added_words(change: ChangeSet) -> set[str]:
    words: set[str] = set()
    for edit in change.product_edits:
        if language_of(edit.path):
            lines = edit.after.split(b"\n")
            for number in edit.added_lines:
                words.update(re.findall(r"[\w-]+", decode_output(lines[number - 1])))
    return words


def _asked_for(root: Path, pattern: str) -> list[str]:
    relative = os.path.relpath(root / pattern, root)
    if relative.split("/")[0] in ("..", ".", ".git", ".autocode"):
        raise Refused(f"--carry {pattern}: give a path inside the repository, relative to its root.")
    matches = [root / relative] if os.path.lexists(root / relative) else list(root.glob(relative))
    if not matches:
        raise Refused(f"--carry {pattern}: there is no such file under {root}. Create it, or drop the flag.")
    return [path.relative_to(root).as_posix() for path in matches]
