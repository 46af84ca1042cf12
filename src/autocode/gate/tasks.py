"""A task pins one worktree's base, conditions and settings. Standard library only: the Stop hook uses it."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from autocode.gate import storage
from autocode.model.conditions import Condition, Plan, Probe
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.model.settings import Settings


class DamagedTask(Refused):
    """A task is open, but what it pinned is lost."""


@dataclass(frozen=True)
class Task:
    id: str
    opened_at: str
    job: Job


def task_file(root: Path) -> Path:
    return storage.folder(root) / "task.json"


def is_open(root: Path) -> bool:
    """False too where the state folder is out of reach, as in a sandbox."""
    return os.path.lexists(task_file(root))


def open_task(root: Path) -> Task | None:
    if not os.access(storage.folder(root), os.R_OK | os.X_OK):
        return None
    try:
        return _task(storage.load(task_file(root)), root)
    except (ValueError, TypeError, KeyError) as error:
        if not is_open(root):
            return None
        raise DamagedTask(
            f"The open task is damaged ({error}). A person can close it with `autocode task drop --force`."
        ) from error


def pin(task: Task) -> None:
    job = task.job
    pinned = {"root": str(job.root), "base": job.base, "plan": asdict(job.plan), "settings": asdict(job.settings)}
    _set_aside_a_folder(task_file(job.root))
    storage.save(task_file(job.root), {"id": task.id, "opened_at": task.opened_at, **pinned})


def close(root: Path) -> None:
    _set_aside_a_folder(task_file(root))
    task_file(root).unlink(missing_ok=True)


def _set_aside_a_folder(path: Path) -> None:
    """Damage of an odd kind, which must not keep the task open for good."""
    if path.is_dir():
        path.rename(path.with_name(f"damaged-{os.urandom(4).hex()}"))


def _task(stored: dict[str, Any], root: Path) -> Task:
    conditions = tuple(map(_condition, stored["plan"]["conditions"]))
    plan = replace(Plan(**_with_tuples(stored["plan"])), conditions=conditions)
    job = Job(root, stored["base"], plan, Settings(**_with_tuples(stored["settings"])))
    return Task(stored["id"], stored["opened_at"], job)


def _condition(stored: dict[str, Any]) -> Condition:
    return replace(Condition(**stored), probe=stored["probe"] and Probe(**stored["probe"]))


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
