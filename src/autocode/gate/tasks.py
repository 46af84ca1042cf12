"""A task pins one worktree's base, conditions and settings. Standard library only: the Stop hook uses it."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from autocode.gate import discovery, storage
from autocode.gate.storage import task_file
from autocode.gate.watched import NOTHING, Watched
from autocode.model.conditions import Condition, Plan, Probe
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.model.settings import Settings


class DamagedTask(Refused):
    """A task is open, but what it pinned is lost."""


class Task(NamedTuple):
    id: str
    opened_at: str
    job: Job
    base_tree: str = ""  # only for a turn, which may end with nothing changed
    watched: Watched = NOTHING  # our settings and our hook as the user left them; empty in a task of an earlier release
    spec: str = ""  # the file of --spec
    spec_criteria: str = ""  # the digest of the criteria in it
    opened_in: str = ""  # another checkout than the job's, once the task has followed an agent


def open_task(root: Path) -> Task | None:
    """The task of this checkout, or the one that has followed an agent into it."""
    return pinned(discovery.task_home(root), root)


def pinned(home: Path, root: Path) -> Task | None:
    """The task that was opened in `home`, for work that is done in `root`."""
    if not os.access(storage.folder(home), os.R_OK | os.X_OK):
        return None
    try:
        return _task(storage.load(task_file(home)), root)
    except (ValueError, TypeError, KeyError) as error:
        if not storage.has_task(home):
            return None
        raise DamagedTask(
            f"The open task is damaged ({error}). A person can close it with `autocode task drop --force`."
        ) from error


def of_turn(root: Path, session: str) -> Task | None:
    """None until the turn has changed something."""
    try:
        return _task(storage.load(storage.turn_folder(root, session) / "task.json"), root)
    except (ValueError, TypeError, KeyError):
        return None


def of_latest_turn(root: Path) -> Task | None:
    from autocode.gate.turns import latest  # a stop under a task does not need it

    if (turn := latest(root)) is None or (task := of_turn(root, turn.session)) is None:
        return None
    return task._replace(watched=turn.watched if turn.is_open else {})  # after its end, an edit is the user's


def save(path: Path, task: Task) -> None:
    job = task.job
    stored: dict[str, Any] = {
        "root": str(job.root),
        "base": job.base,
        "plan": asdict(job.plan),
        "settings": asdict(job.settings),
        "watched": task.watched,
        "spec": task.spec,
        "spec_criteria": task.spec_criteria,
    }
    if task.base_tree:
        stored |= {
            "base_tree": task.base_tree,
            "objects": [*map(str, job.objects)],
            "verdict_file": str(job.verdict_file),
        }
    _set_aside_a_folder(path)
    storage.save(path, {"id": task.id, "opened_at": task.opened_at, **stored})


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
    job = replace(job, objects=tuple(map(Path, stored.get("objects", ()))))
    later = {name: stored[name] for name in ("base_tree", "watched", "spec", "spec_criteria") if name in stored}
    return Task(stored["id"], stored["opened_at"], job, opened_in=stored["root"], **later)


def _condition(stored: dict[str, Any]) -> Condition:
    return replace(Condition(**stored), probe=stored["probe"] and Probe(**stored["probe"]))


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
