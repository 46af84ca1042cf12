"""Finds the last commit from before a spec was written. Ids restart with each spec, so its tests mean another's."""

import itertools
import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from autocode.git.history import History
from autocode.git.run import git, names
from autocode.inputs.files import decode_user_file
from autocode.model.conditions import Plan
from autocode.model.errors import Refused


class _Version(NamedTuple):
    commit: str
    path: str


def commit_before(spec: Path, plan: Plan, read: Callable[[str], Plan], root: Path, past: History, base: str) -> str:
    """It is `base` or an ancestor, or "" if the spec is as old as the repository. `read` parses a version of it."""

    def is_this_spec(version: _Version) -> bool:
        try:
            earlier = read(decode_user_file(past.file(version.commit, version.path) or b"", version.path))
        except Refused:
            return False
        return _is_same_spec(earlier, plan, spec)

    versions = list(_versions(root, base, spec.resolve()))[::-1]
    if not versions or not is_this_spec(versions[-1]):
        return _last_commit_at(root, base, spec.stat().st_mtime)
    first = versions[bisect_left(versions, True, hi=len(versions) - 1, key=is_this_spec)].commit
    return past.find(f"{first}^") or (first if _is_cut_off(root, first) else "")


def _is_same_spec(earlier: Plan, plan: Plan, spec: Path) -> bool:
    """A file such as prd.json is written anew for each feature. A spec with no title has its file's name as a goal."""
    old, new = ({(row.id, row.criterion) for row in version.conditions} for version in (earlier, plan))
    return earlier.goal == plan.goal != spec.stem or 2 * len(old & new) >= max(min(len(old), len(new)), 1)


def _versions(root: Path, base: str, spec: Path) -> Iterator[_Version]:
    """The newest comes first. Renames are followed, and copies are not: a spec often starts as a copy of the last."""
    if not spec.is_relative_to(root):
        return
    options = ("-z", "-m", "--first-parent", "--follow", "--name-status", "--no-show-signature", "--format=%H")
    fields = iter(names(git(root, "log", *options, base, "--", f":(literal){spec.relative_to(root)}")))
    for commit in fields:
        status = next(fields).strip()[0]
        *_, path = itertools.islice(fields, 2 if status in "RC" else 1)
        yield _Version(commit, path)
        if status in "ACD":
            return


def _last_commit_at(root: Path, base: str, seconds: float) -> str:
    """For a spec that the base does not hold, only the time at which it was saved can tell."""
    line = ("rev-list", "--first-parent", base)
    if commit := git(root, *line, "-1", f"--min-age={int(seconds)}", "--").strip():
        return os.fsdecode(commit)
    oldest = os.fsdecode(git(root, *line, "--max-parents=0", "--").strip())
    return oldest if _is_cut_off(root, oldest) else ""


def _is_cut_off(root: Path, parentless: str) -> bool:
    """Whether a shallow clone hides the commit's parents. Its tests may then be of any age."""
    header = git(root, "cat-file", "commit", parentless).partition(b"\n\n")[0]
    return b"\nparent " in header
