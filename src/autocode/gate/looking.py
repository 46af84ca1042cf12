"""Reads the verdict on file, and holds it against the working tree."""

import importlib
import threading

from autocode.checkout import source
from autocode.checkout.git import Workspace, locate
from autocode.checkout.glance import Glance
from autocode.gate import giving_up
from autocode.gate.decision import Sight
from autocode.gate.tasks import Task
from autocode.model.errors import Trouble
from autocode.model.job import Source


def look(task: Task) -> Sight:
    job, pins = task.job, task.job.pins
    # Loading the verdict's types takes about as long as Git does on a large repository, so they overlap.
    threading.Thread(target=importlib.import_module, args=("autocode.record.verdict_file",)).start()
    workspace = locate(job.root)
    if workspace.root != job.root:
        raise Trouble(f"{job.root} is no longer the root of a Git checkout.")
    seen = source.glance_at(workspace)
    from autocode.record.verdict_file import read

    sealed, gave_up = read(job.verdict_file), giving_up.reason(task)
    if sealed and sealed.source.kind == "worktree" and _is_current(sealed.source, seen, workspace, job.base):
        return Sight(pins, sealed.source.tree, sealed, gave_up=gave_up)
    return Sight(pins, source.tree_now(workspace), sealed, is_stale=True, gave_up=gave_up)


def _is_current(verified: Source, seen: Glance | None, workspace: Workspace, base: str) -> bool:
    if source.confirms(seen, verified):
        return source.file_digests(workspace.root, verified.carried) == verified.carried
    return source.what_changed(workspace, verified, base) is None
