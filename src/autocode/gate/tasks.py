"""Opening, updating, giving up and dropping a task. An unfinished one never goes away without the user being told."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from autocode.gate import guards, messages, storage, turns, unfinished, watched
from autocode.gate.guards import DamagedTask, Guard
from autocode.gate.ledger import Ledger, edited_ledger, write_ledger
from autocode.gate.watched import Watched
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.text import one_line
from autocode.record.secrets import workspace_mask
from autocode.record.verdict_file import now

NO_TASK = "There is no open task in this worktree."
_FORCED = {
    "drop": "autocode: {title} was dropped with --force, and is not done.",
    "replace": "autocode: {title} was replaced with --force before it was finished.",
}


def start(job: Job, force: bool, inputs: list[Path], spec: Path | None) -> Guard:
    """`inputs` are the files that its conditions and settings were read from, and `spec` is one of them."""
    root = job.root
    names = {path: watched.name_of(path.resolve(), root) for path in inputs if path.is_file()}  # a pipe is no file
    accepted = watched.undone(watched.observe(root, names.values()), watched.keep_edits(root))
    task = Guard("task", os.urandom(8).hex(), now(), root, job, accepted)
    if spec and spec in names:
        task = task._replace(spec=names[spec], spec_criteria=guards.criteria_digest(spec))
    with edited_ledger(root) as ledger:
        if storage.has_task(root):
            _account_for(root, ledger, force, "replace")
        ledger.counts.clear()
        ledger.stops.clear()
        guards.save(storage.task_file(root), task)
    return task


def drop(home: Path, force: bool) -> None:
    with edited_ledger(home) as ledger:
        _account_for(home, ledger, force, "drop")
        guards.close_task(home)


def drop_unfinished_work(root: Path, force: bool) -> None:
    """From then on, what earlier turns left as not done is part of the base, like the user's own edits."""
    if not (works := unfinished.read(root)):
        raise Refused(NO_TASK)
    goal = turns.goal_of([prompt for work in works for prompt in work.prompts])
    with edited_ledger(root) as ledger:
        _demand_force(root, ledger, force, "drop", f'the change for "{one_line(workspace_mask(root).text(goal), 80)}"')
        unfinished.forget(root, [work.turn for work in works])


def give_up(root: Path, reason: str) -> None:
    """Leaves a note for the next stop. With no task, it applies to the unfinished turn."""
    from autocode.record import writer  # slow to load, and a prompt under a task loads this module

    work = guards.open_task(root) or turns.latest(root)
    if work is None:
        raise Refused(NO_TASK)
    writer.refuse_unfit_place(root, None)
    writer.make_home(root)
    storage.save(storage.give_up_file(root), {"task": work.id, "reason": workspace_mask(root).text(reason)})


def adopt_users_edits(root: Path) -> None:
    """At a prompt that begins a turn, whatever has changed in the watched files since the last stop is the user's."""
    with storage.locked(root):
        if task := _intact_task(root):
            files = {name: parts for name, parts in _observe(task).items() if name in task.watched}
            _accept(task, watched.undone(files, watched.keep_edits(root)))


@contextlib.contextmanager
def adding_to_the_hook(root: Path) -> Iterator[None]:
    """What is installed meanwhile needs no approval under the open task, unless its file had been edited before."""
    task = _intact_task(root)
    before = _observe(task) if task else {}
    yield
    if task is None:
        return
    with storage.locked(root):
        if _intact_task(root) == task:
            untouched = [name for name, parts in task.watched.items() if before.get(name) == parts]
            _accept(task, {name: parts for name, parts in _observe(task).items() if name in untouched})


def _account_for(home: Path, ledger: Ledger, force: bool, verb: Literal["drop", "replace"]) -> None:
    task = _intact_task(home)
    if task and _is_finished(task):
        return
    _demand_force(home, ledger, force, verb, messages.title(messages.masked_guard(task, workspace_mask(home))))


def _demand_force(home: Path, ledger: Ledger, force: bool, verb: Literal["drop", "replace"], title: str) -> None:
    if not force:
        raise Refused(f"Cannot {verb} {title}: it is unfinished.", f"A person can {verb} it with --force.")
    ledger.notices.append(_FORCED[verb].format(title=title))
    write_ledger(home, ledger)  # before the task goes, in case we are killed in between


def _is_finished(task: Guard) -> bool:
    try:
        return guards.look(task, guards.waiting_edits(task)).is_verified
    except (Refused, Trouble):
        return False


def _intact_task(home: Path) -> Guard | None:
    with contextlib.suppress(DamagedTask):
        return guards.of_task(home, home)
    return None


def _observe(task: Guard) -> Watched:
    return watched.observe(task.home, watched.whole_files(task.watched))


def _accept(task: Guard, files: Watched) -> None:
    accepted = {**task.watched, **files}
    if accepted == task.watched:
        return
    if accepted.get(task.spec) != task.watched.get(task.spec):
        task = task._replace(spec_criteria=guards.criteria_digest(task.home / task.spec))
    guards.save(storage.task_file(task.home), task._replace(watched=accepted))
