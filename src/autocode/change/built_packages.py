"""Provides the packages of a Node workspace that other members import in built form, such as from `dist/`.

Where the change leaves a package alone, every tree has the same sources for it, so the user's own build serves them
all as a dependency would. Otherwise each tree runs its `prepare` script, as an install does, or else `build`.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from autocode.git.ignored import files_under
from autocode.git.store import Store, Tree
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.runners.node import Member, workspace_members

_SECONDS_OF_A_BUILD = 30
_MOST_FILES = 2000  # of one package's output, since each is copied and pinned


class BuiltPackages(NamedTuple):
    carried: list[str]
    command: str  # builds the others, and is empty when there are none


def built_packages(job: Job, store: Store, change: ChangeSet) -> BuiltPackages:
    """A set-up command of the user's builds everything instead."""
    candidate = Tree(store, change.trees.candidate)
    members = {} if job.settings.setup_command else workspace_members(candidate)
    needed = {name for member in members.values() for name in member.dependencies}
    tested = [member for member in members.values() if any(_lies_in(path, [member]) for path in change.test_side)]
    needed_by_tests = _with_dependencies((name for member in tested for name in member.dependencies), members)
    edited = [path for path, file in change.files.items() if file.matters and file.role != "test"]
    is_shared_file_edited = any(not _lies_in(path, members.values()) for path in edited)
    carried, commands = [], []
    for name in _with_dependencies(sorted(needed), members):
        member, sources = members[name], [members[other] for other in _with_dependencies([name], members)]
        folders = [folder for folder in member.untracked_entries if (job.root / folder).is_dir()]
        output = [file for folder in folders for file in files_under(job.root, folder)]
        if not output:  # it is not built by hand either, so the tests do without
            continue
        inputs = [path for path in candidate.paths if _lies_in(path, sources) and path not in change.test_side]
        is_alike = not is_shared_file_edited and not any(_lies_in(path, sources) for path in edited)
        is_current = job.kind == "worktree" and _is_one_build(_times(job.root, output), _times(job.root, inputs))
        is_in_every_tree = f"{member.folder}/package.json" in store.entries(change.trees.base)
        if is_alike and is_current and len(output) <= _MOST_FILES:
            carried += output
        elif is_in_every_tree and member.prepare:
            commands.append(f"({member.prepare})")
        elif is_in_every_tree and member.build and name in needed_by_tests:
            # The tests may reach its sources by an alias instead, so it is for them to say whether a failure matters.
            commands.append(f"({member.build} || true)")
    return BuiltPackages(carried, " && ".join(commands))


def _with_dependencies(names: Iterable[str], members: Mapping[str, Member]) -> list[str]:
    """Each comes after those that it depends on."""
    ordered, seen = [], set()

    def visit(name: str) -> None:
        if name in members and name not in seen:
            seen.add(name)
            for dependency in members[name].dependencies:
                visit(dependency)
            ordered.append(name)

    for name in names:
        visit(name)
    return ordered


def _lies_in(path: str, members: Iterable[Member]) -> bool:
    return path.startswith(tuple(f"{member.folder}/" for member in members))


def _is_one_build(output: list[float], inputs: list[float]) -> bool:
    """Whether all of the output was written together, after its sources. A later file may have been edited by hand."""
    return bool(output) and max(inputs, default=0) <= min(output) and max(output) - min(output) <= _SECONDS_OF_A_BUILD


def _times(root: Path, paths: Iterable[str]) -> list[float]:
    return [os.lstat(root / path).st_mtime for path in paths if os.path.lexists(root / path)]
