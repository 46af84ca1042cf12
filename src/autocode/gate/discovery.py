"""Which checkouts an event may concern. An agent can change directory before it stops, so there are several."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage, worktrees
from autocode.gate.event import Event


class Places(NamedTuple):
    candidates: list[Path]  # the nearest first
    worktree: Path | None  # the linked worktree that the agent is in
    checkout: Path | None  # the one that the conversation works on

    def task_home(self) -> Path | None:
        """The checkout whose open task applies here."""
        return next(filter(storage.has_task, self.candidates), None)

    def with_a_turn(self, session: str) -> list[Path]:
        return [root for root in self.candidates if storage.has_turn(root, session)]

    def work_of(self, home: Path) -> Path:
        """Where the work on a task of `home` is: a task follows the agent into a worktree of the same repository."""
        is_related = self.worktree and worktrees.common_dir(self.worktree) == worktrees.common_dir(home)
        return self.worktree if self.worktree and is_related else home


def concerned(event: Event) -> Places:
    """No Git is run: this is all the work of a stop that has nothing to guard."""
    here, project = _upwards(event.cwd), _upwards(event.project)
    worktree = here[-1] if here and worktrees.git_dir(here[-1]) else None
    own = [] if any(map(_is_checkout, here)) else _upwards(".")
    checkout = worktree or next(filter(_is_checkout, project + here + ([] if event.cwd else own)), None)
    return Places(list(dict.fromkeys(here + project + _source_of(worktree) + own)), worktree, checkout)


def task_home(root: Path) -> Path:
    """The same for a command, which has no event."""
    return next(filter(storage.has_task, [root, *_source_of(root)]), root)


def _source_of(worktree: Path | None) -> list[Path]:
    main = worktrees.main_checkout(worktree) if worktree and worktrees.is_made_by_a_host(worktree) else None
    return [main] if main else []


def _is_checkout(place: Path) -> bool:
    return os.path.lexists(place / ".git")


def _upwards(directory: str) -> list[Path]:
    """A submodule or a nested repository is part of the work around it. A linked worktree is not."""
    places = []
    with contextlib.suppress(OSError, ValueError):
        start = _as_git_spells_it(directory)
        for place in (start, *start.parents) if directory else ():
            places.append(place)
            if worktrees.git_dir(place):
                break
    return places


def _as_git_spells_it(directory: str) -> Path:
    """State is kept by path, and on macOS a host may name a folder in another letter case or Unicode form."""
    try:
        with contextlib.chdir(directory):
            return Path.cwd()
    except OSError:  # the directory may be gone
        return Path(os.path.realpath(directory))
