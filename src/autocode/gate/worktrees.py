"""Which checkouts an event concerns. An agent can change directory before it stops, so there may be several.

This is all the work of a stop that has nothing to guard, so `concerned` reads Git's files and never runs Git.
"""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.gate.event import Event


class Places(NamedTuple):
    candidates: list[Path]  # every folder that may have a task or a turn, the nearest first
    worktree: Path | None  # the linked worktree that the agent is in
    checkout: Path | None  # the one that the conversation works on

    def task_home(self) -> Path | None:
        """The checkout whose open task applies here."""
        return next(filter(storage.has_task, self.candidates), None)

    def with_a_turn(self, session: str) -> list[Path]:
        return [root for root in self.candidates if storage.has_turn(root, session)]

    def work_of(self, home: Path) -> Path:
        """Where the work on a task of `home` is: a task follows the agent into a worktree of the same repository."""
        if self.worktree and _common_dir(self.worktree) == _common_dir(home):
            return self.worktree
        return home


def concerned(event: Event) -> Places:
    from_agent, from_project = _upwards(event.cwd), _upwards(event.project)
    # The hook's own directory counts only if the agent's is in no checkout.
    from_hook = [] if any(map(_is_checkout, from_agent)) else _upwards(".")
    worktree = from_agent[-1] if from_agent and _git_dir(from_agent[-1]) else None

    searched = from_project + (from_agent if event.cwd else from_hook)
    checkout = worktree or next(filter(_is_checkout, searched), None)
    candidates = from_agent + from_project + _origin_of(worktree) + from_hook
    return Places(list(dict.fromkeys(candidates)), worktree, checkout)


def for_each_root(event: Event) -> list[Event]:
    """One event for each checkout of a workspace that has several roots. Each root may have a hook entry of its own."""
    checkouts: dict[Path, Event] = {}
    for root in event.roots:
        if checkout := next(filter(_is_checkout, _upwards(root)), None):
            checkouts.setdefault(checkout, event._replace(cwd=root, project=root, entry=event.entry + os.getcwd()))
    return list(checkouts.values()) or [event]


def task_home(root: Path) -> Path:
    """The checkout whose open task applies to a command that is run in `root`. With no task, that is `root`."""
    return next(filter(storage.has_task, [root, *_origin_of(root)]), root)


def main_checkout(place: Path) -> Path | None:
    """None unless `place` is a linked worktree of a repository that has a checkout of its own."""
    common = _common_dir(place)
    return common.parent if _git_dir(place) and common.name == ".git" else None


def first_commit(place: Path, since: float) -> str | None:
    """The commit at which a linked worktree was made, if that was after the time `since`."""
    git_dir = _git_dir(place)
    if git_dir is None or (git_dir / "commondir").stat().st_mtime < since:
        return None
    from autocode.git.run import GitFailed, git  # few stops need it

    with contextlib.suppress(GitFailed):
        visited = git(place, "rev-list", "--walk-reflogs", "HEAD", "--").split()
        # Where reflogs are switched off, the fork point from the main checkout stands in.
        return (visited[-1] if visited else git(place, "merge-base", "HEAD", "main-worktree/HEAD").strip()).decode()
    return None


def has_touched_head(root: Path, since: float) -> bool:
    """Whether Git has moved HEAD, begun a merge or made a worktree after `since`. A file's time may lag a little."""
    paths = [_own_git_dir(root) / name for name in ("logs/HEAD", "reftable", "MERGE_HEAD")]
    paths += [_common_dir(root) / name for name in ("worktrees", "refs/heads")]
    return any(path.exists() and path.stat().st_mtime > since - 0.02 for path in paths)


def _own_git_dir(root: Path) -> Path:
    if not os.path.isfile(root / ".git"):
        return root / ".git"
    return root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()


def _origin_of(worktree: Path | None) -> list[Path]:
    """The main checkout of a worktree that a host made. Any other linked worktree has tasks of its own."""
    main = main_checkout(worktree) if worktree and is_made_by_a_host(worktree) else None
    return [main] if main else []


def is_made_by_a_host(worktree: Path) -> bool:
    """Hosts keep theirs in a hidden folder of their own, as in .claude/worktrees/ and ~/.codex/worktrees/."""
    owners = [folder.parent for folder in worktree.parents if folder.name == "worktrees"]
    return any(owner.name.startswith(".") or str(owner) == os.environ.get("CODEX_HOME") for owner in owners)


def _upwards(directory: str) -> list[Path]:
    """A submodule or a nested repository is part of the work around it. A linked worktree is not."""
    if not directory:
        return []
    places = []
    with contextlib.suppress(OSError, ValueError):
        start = _as_git_spells_it(directory)
        for place in (start, *start.parents):
            places.append(place)
            if _git_dir(place):
                break
    return places


def _as_git_spells_it(directory: str) -> Path:
    """State is kept by path, and on macOS a host may name a folder in another letter case or Unicode form."""
    try:
        with contextlib.chdir(directory):
            return Path.cwd()
    except OSError:  # the directory may be gone
        return Path(os.path.realpath(directory))


def _is_checkout(place: Path) -> bool:
    return os.path.lexists(place / ".git")


def _git_dir(place: Path) -> Path | None:
    """The folder in which Git keeps a linked worktree's HEAD. It is None for any other place."""
    if not os.path.isfile(place / ".git"):
        return None
    folder = _own_git_dir(place)
    return folder if os.path.isfile(folder / "commondir") else None


def _common_dir(place: Path) -> Path:
    git_dir = _git_dir(place)
    if git_dir is None:
        return (place / ".git").resolve()
    return (git_dir / os.fsdecode((git_dir / "commondir").read_bytes()).strip()).resolve()
