"""Reads the verdict on file, and holds it against the working tree."""

import tempfile
from pathlib import Path

from autocode.checkout import snapshot, source
from autocode.checkout.git import locate
from autocode.checkout.store import Store
from autocode.checkout.tree_hash import WorktreeStatus
from autocode.gate import approvals, give_up, settings_edits, task_settings
from autocode.gate.decision import GateState
from autocode.gate.settings_edits import Edit
from autocode.gate.status import PendingStatus
from autocode.gate.tasks import Task
from autocode.model.errors import Trouble
from autocode.model.job import CandidateRef
from autocode.record import verdict_file
from autocode.record.verdict_file import VerdictSummary


def read_state(task: Task, status: PendingStatus | None = None, edits: tuple[Edit, ...] | None = None) -> GateState:
    """Takes one snapshot of the working tree, or none if `status` shows the source that was verified."""
    job, pins = task.job, task.job.pins
    sealed = verdict_file.read(job.verdict_file)
    verified = sealed.source if sealed else CandidateRef("worktree", "")
    seen = status() if sealed and status else None
    if seen is None or not source.confirms(seen, verified):
        seen = _snapshot(job.root, verified.tree)
    is_current = source.confirms(seen, verified) and source.file_digests(job.root, verified.carried) == verified.carried
    edits = task_settings.waiting(task) if edits is None else edits
    is_stale = not is_current or bool(sealed and _is_wrong_about(edits, sealed))
    state = GateState(pins, seen.tree, sealed, is_stale, give_up.reason(job.root, task.id), edits=edits)
    state = state._replace(is_unchanged=task.base_tree == seen.tree != "")
    return state._replace(refusals=approvals.refusals(job.root, state.verdict, edits))


def _is_wrong_about(edits: tuple[Edit, ...], verdict: VerdictSummary) -> bool:
    """An ignored file can be edited or restored with the tree unchanged. That is no cause to ask about a FAIL again."""
    findings = [finding for _, finding in verdict.findings]
    named = sum(finding.code == settings_edits.CODE for finding in findings)
    return named != len(edits) and all(finding.level != "FAIL" for finding in findings)


def _snapshot(root: Path, verified_tree: str) -> WorktreeStatus:
    """What is staged matters only if the tree is the verified one."""
    workspace = locate(root)
    if workspace.root != root:
        raise Trouble(f"{root} is no longer the root of a Git checkout.")
    with tempfile.TemporaryDirectory(prefix="autocode-") as folder:
        store = Store(workspace, Path(folder))
        tree = snapshot.working_tree(store)
        staged = source.staged_otherwise(store, tree) if tree == verified_tree else {}
    return WorktreeStatus(tree, {path: change.after for path, change in staged.items() if change.after})
