"""Opening, replacing and dropping a task. An unfinished one never goes away without the user being told."""

import os
from collections.abc import Callable
from pathlib import Path

from autocode.gate import ledger, messages, storage, task_settings, tasks
from autocode.gate.decision import GateState
from autocode.gate.ledger import Ledger
from autocode.gate.state import read_state
from autocode.gate.tasks import DamagedTask, Task
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.record.verdict_file import now


def start(job: Job, force: bool, inputs: list[Path], spec: Path | None) -> Task:
    """`inputs` are the files that its conditions and settings were read from; `spec` is one of them."""
    task = task_settings.noted(Task(os.urandom(8).hex(), now(), job), inputs, spec)
    with ledger.edited(job.root) as kept:
        if storage.has_task(job.root):
            _account_for(job.root, kept, force, "replace", messages.replaced)
        kept.counts.clear()
        kept.stops.clear()
        tasks.save(storage.task_file(job.root), task)
    return task


def drop(root: Path, force: bool) -> None:
    if not storage.has_task(root):
        raise Refused("There is no open task in this worktree.")
    with ledger.edited(root) as kept:
        _account_for(root, kept, force, "drop", messages.dropped)
        tasks.close(root)


def _account_for(root: Path, kept: Ledger, force: bool, verb: str, notice: Callable[[Job | None], str]) -> None:
    try:
        task = tasks.pinned(root, root)
    except DamagedTask:
        task = None
    if task and _is_finished(task):
        return
    job, _ = messages.masked(task.job if task else None, GateState(), root)
    if not force:
        raise Refused(f"Cannot {verb} {messages.title(job)}: it is unfinished. A person can {verb} it with --force.")
    kept.notices.append(notice(job))
    ledger.write(root, kept)  # before the task goes, in case we are killed in between


def _is_finished(task: Task) -> bool:
    try:
        return read_state(task).is_verified
    except (Refused, Trouble):
        return False
