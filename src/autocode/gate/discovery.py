"""Which worktrees a stop may concern. An agent can change directory before it stops, so there are several."""

import contextlib
import os
from pathlib import Path

from autocode.gate.event import Event


def concerned(event: Event) -> list[Path]:
    """The nearest first. No Git is run: this is all the work of a stop that has no task."""
    places = _upwards(event.cwd)
    is_in_a_checkout = any(os.path.lexists(place / ".git") for place in places)
    places += _upwards(os.environ.get("CLAUDE_PROJECT_DIR", ""))
    return list(dict.fromkeys(places if is_in_a_checkout else places + _upwards(".")))


def _upwards(directory: str) -> list[Path]:
    """A submodule or a nested repository is part of the work around it. A linked worktree has its own tasks."""
    places = []
    with contextlib.suppress(OSError, ValueError):  # the directory may be gone
        start = Path(os.path.realpath(directory))
        for place in (start, *start.parents) if directory else ():
            places.append(place)
            if _is_linked_worktree(place):
                break
    return places


def _is_linked_worktree(place: Path) -> bool:
    if not os.path.isfile(place / ".git"):
        return False
    git_dir = os.fsdecode((place / ".git").read_bytes()).removeprefix("gitdir:").strip()
    return os.path.exists(place / git_dir / "commondir")
