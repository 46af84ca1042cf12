"""Reads the verdict on file, and holds it against the working tree."""

import tempfile
from pathlib import Path

from autocode.checkout import snapshot, source
from autocode.checkout.git import locate
from autocode.checkout.store import Store
from autocode.checkout.tree_hash import WorktreeStatus, read_status
from autocode.gate import give_up
from autocode.gate.decision import GateState
from autocode.gate.tasks import Task
from autocode.model.errors import Trouble
from autocode.model.job import CandidateRef
from autocode.record import verdict_file


def read_state(task: Task) -> GateState:
    job, workspace = task.job, locate(task.job.root)
    if workspace.root != job.root:
        raise Trouble(f"{job.root} is no longer the root of a Git checkout.")
    sealed = verdict_file.read(job.verdict_file)
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        tree, is_current = _compare(Store(workspace, Path(folder)), sealed.source if sealed else None)
    return GateState(job.pins, tree, sealed, not is_current, give_up.reason(task))


def _compare(store: Store, verified: CandidateRef | None) -> tuple[str, bool]:
    """The working tree's id, and whether it is the verified source. This takes one snapshot at most."""
    if not (verified and source.confirms(read_status(store), verified)):
        tree = snapshot.working_tree(store)
        if verified is None or tree != verified.tree:
            return tree, False
        staged = {path: change.after for path, change in source.staged_otherwise(store, tree).items() if change.after}
        if not source.confirms(WorktreeStatus(tree, staged), verified):
            return tree, False
    return verified.tree, source.file_digests(store.workspace.root, verified.carried) == verified.carried
