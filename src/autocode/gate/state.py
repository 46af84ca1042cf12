"""Reads the verdict on file, and holds it against the working tree."""

import importlib
import threading

from autocode.checkout import source
from autocode.checkout.git import Workspace, locate
from autocode.checkout.tree_hash import WorktreeStatus
from autocode.gate import give_up
from autocode.gate.decision import GateState
from autocode.gate.tasks import Task
from autocode.model.errors import Trouble
from autocode.model.job import CandidateRef


def read_state(task: Task) -> GateState:
    job, pins = task.job, task.job.pins
    # Loading the verdict's types takes about as long as Git does on a large repository, so they overlap.
    threading.Thread(target=importlib.import_module, args=("autocode.record.verdict_file",)).start()
    workspace = locate(job.root)
    if workspace.root != job.root:
        raise Trouble(f"{job.root} is no longer the root of a Git checkout.")
    seen = source.worktree_status(workspace)
    from autocode.record.verdict_file import read

    sealed, gave_up = read(job.verdict_file), give_up.reason(task)
    if sealed and sealed.source.kind == "worktree" and _is_current(sealed.source, seen, workspace, job.base):
        return GateState(pins, sealed.source.tree, sealed, gave_up=gave_up)
    return GateState(pins, source.tree_now(workspace), sealed, is_stale=True, gave_up=gave_up)


def _is_current(verified: CandidateRef, seen: WorktreeStatus | None, workspace: Workspace, base: str) -> bool:
    if source.confirms(seen, verified):
        return source.file_digests(workspace.root, verified.carried) == verified.carried
    return source.what_changed(workspace, verified, base) is None
