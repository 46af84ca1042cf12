"""What the settings, the hook and a task's own input files are held against while that task is open."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from autocode.gate import settings_edits, storage, tasks, watched, worktrees
from autocode.gate.settings_edits import Edit
from autocode.gate.tasks import DamagedTask, Task
from autocode.gate.watched import Watched
from autocode.model.digest import digest
from autocode.model.errors import Refused


def noted(task: Task, inputs: list[Path], spec: Path | None) -> Task:
    """`task` with the files as they are now. Conditions that came from a pipe have no file."""
    root = task.job.root
    names = {path: watched.name_of(path.resolve(), root) for path in inputs if path.is_file()}
    accepted = settings_edits.without(watched.observe(root, names.values()), settings_edits.keep(root))
    task = task._replace(watched=accepted)
    return task._replace(spec=names[spec], spec_criteria=_criteria_in(spec)) if spec and spec in names else task


def accepted(task: Task) -> Watched:
    """A spec may be ticked off, and an input file outside the project may be cleared away."""
    root, found = task.job.root, dict(task.watched)
    if found and task.opened_in not in ("", str(root)):
        found |= watched.in_worktree(found, root, worktrees.first_commit(root, since=0) or task.job.base)
    if task.spec:
        now = watched.observe(root, [task.spec])[task.spec]
        if now != found[task.spec] and _criteria_in(root / task.spec) == task.spec_criteria:
            found[task.spec] = now
    gone = [name for name, parts in found.items() if watched.WHOLE in parts and not (root / name).exists()]
    return {name: parts for name, parts in found.items() if not (name in gone and Path(name).is_absolute())}


def waiting(task: Task) -> tuple[Edit, ...]:
    return settings_edits.waiting(task.job.root, accepted(task))


def adopt_users_edits(root: Path) -> None:
    """For a prompt that begins a turn: what has changed since the agent's last stop is the user's."""
    with storage.locked(root):
        if task := _open_in(root):
            now = {name: parts for name, parts in _observed(task).items() if name in task.watched}
            _save(task, settings_edits.without(now, settings_edits.keep(root)))


@contextlib.contextmanager
def adding_to_the_hook(root: Path) -> Iterator[None]:
    """What is installed meanwhile needs no approval under the open task."""
    task = _open_in(root)
    before = _observed(task) if task else {}
    yield
    if task:
        with storage.locked(root):
            if _open_in(root) == task:
                untouched = [name for name, parts in task.watched.items() if before.get(name) == parts]
                now = _observed(task)
                _save(task, {name: now[name] for name in untouched if name in now})


def _observed(task: Task) -> Watched:
    return watched.observe(task.job.root, [name for name, parts in task.watched.items() if watched.WHOLE in parts])


def _open_in(root: Path) -> Task | None:
    with contextlib.suppress(DamagedTask):
        return tasks.pinned(root, root)
    return None


def _save(task: Task, now: Watched) -> None:
    if (updated := {**task.watched, **now}) == task.watched:
        return
    if updated.get(task.spec) != task.watched.get(task.spec):
        task = task._replace(spec_criteria=_criteria_in(task.job.root / task.spec))
    tasks.save(storage.task_file(task.job.root), task._replace(watched=updated))


def _criteria_in(spec: Path) -> str:
    from autocode.inputs.spec import load_spec  # slow to load, and needed only once the spec has changed

    try:
        return digest([(row.id, row.criterion, row.method) for row in load_spec(spec, "--spec").conditions])
    except Refused:
        return ""
