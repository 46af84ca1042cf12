"""Reads the verdict on file, and holds it against the working tree."""

from autocode.checkout import source
from autocode.checkout.git import locate
from autocode.gate import giving_up
from autocode.gate.decision import Sight
from autocode.gate.tasks import Task
from autocode.model.errors import Trouble
from autocode.record import verdict_file


def look(task: Task) -> Sight:
    job, pins = task.job, task.job.pins
    workspace = locate(job.root)
    if workspace.root != job.root:
        raise Trouble(f"{job.root} is no longer the root of a Git checkout.")
    sealed, gave_up = verdict_file.read(job.verdict_file), giving_up.reason(task)
    if sealed and sealed.source.kind == "worktree" and not source.what_changed(workspace, sealed.source, job.base):
        return Sight(pins, sealed.source.tree, sealed, gave_up=gave_up)
    return Sight(pins, source.tree_now(workspace), sealed, is_stale=True, gave_up=gave_up)
