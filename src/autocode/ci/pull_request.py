"""The job for a pull request: `--auto`, with the target branch's criteria and those that the author adds."""

from dataclasses import dataclass, replace
from pathlib import Path

from autocode.ci.code_host import Acceptance, CodeHost, Commits, HistoryMissing
from autocode.gate import approvals
from autocode.git.history import History, history
from autocode.inputs import documents, files
from autocode.inputs.criteria import read_criteria
from autocode.model.conditions import Condition, Plan
from autocode.model.errors import Refused
from autocode.model.job import Job
from autocode.model.text import join_truncated, strip_controls
from autocode.pipeline import resolve
from autocode.pipeline.request import Request
from autocode.record import verdict_file, writer
from autocode.record.reader import Record

DEFAULT_CRITERIA = "criteria.json"


@dataclass(frozen=True)
class PullRequest:
    root: Path
    commits: Commits
    acceptance: Acceptance


def look_up(host: CodeHost, request: Request, label: str) -> PullRequest:
    """A base that was named stands for the target branch."""
    workspace = resolve.find_workspace(request)
    with history(workspace) as past:
        if request.base is None:
            commits = host.commits(past)
        else:
            commits = Commits(request.base, past.commit(request.base, "--base"), _head(host, past))
    return PullRequest(workspace.root, commits, host.acceptance(label, commits.head))


def _head(host: CodeHost, past: History) -> str:
    try:
        return host.commits(past).head
    except HistoryMissing:  # the named base replaces that history
        return past.commit("HEAD", "The checkout")


def job_for(pull: PullRequest, goal: str, request: Request, criteria_path: str | None) -> Job:
    if request.goal is None and request.goal_file is None:
        request = replace(request, goal=strip_controls(goal).strip() or None)
    if pull.acceptance.accepted:
        request = replace(request, settings={**request.settings, "changed_tests": "report"})
    request = replace(request, auto=True, branch="HEAD", base=pull.commits.base, merge_base=True)
    written = None if request.written_sources else _criteria(pull, request, criteria_path)
    job = resolve.prepare(request, written=written)
    notes = (*job.plan.notes, pull.acceptance.note) if pull.acceptance.note else job.plan.notes
    return replace(job, plan=replace(job.plan, notes=notes))


def waiting_keys(record: Record) -> list[str]:
    """What `autocode approve` would ask a person about."""
    return [item.key for item in approvals.waiting(verdict_file.summarize(record.verification))]


def with_late_label(host: CodeHost, pull: PullRequest, label: str) -> PullRequest:
    """A label that was added during the run counts, or this run's comment would undo that of the label's own run."""
    return pull if pull.acceptance.accepted else replace(pull, acceptance=host.acceptance(label, pull.commits.head))


def with_label(pull: PullRequest, record: Record) -> Record:
    """A maintainer's label stands in for `autocode approve`. It goes into this record alone, so no later run has it."""
    keys = waiting_keys(record) if pull.acceptance.accepted else []
    return writer.approve(record, keys) if keys else record


def _criteria(pull: PullRequest, request: Request, named: str | None) -> Plan | None:
    """The criteria that the target branch holds, with any that the pull request adds."""
    path, target = named or DEFAULT_CRITERIA, pull.commits.target
    with history(resolve.find_workspace(request)) as past:
        agreed = past.file(target, path) if target else None
        proposed = past.file(past.commit("HEAD", "The checkout"), path)
        inherited = past.file(past.commit(pull.commits.base, "--base"), path) if pull.commits.base else None
    if named and agreed is None and proposed is None:
        raise Refused(f"Neither the target branch nor the pull request has the criteria file {named}. Check its path.")
    plan = _read(agreed, f"{path} on the target branch", pull.root)
    if proposed == inherited:  # the author has not touched the file
        return plan
    authors = _read(proposed, f"{path} in the pull request", pull.root)
    if authors is None:
        return plan
    return _with_authors(plan or Plan(authors.goal, (), any_proof=True), authors, pull.acceptance.accepted)


def _read(content: bytes | None, name: str, root: Path) -> Plan | None:
    """The file outlives the change that it was written for, so the default proof kind would not suit the next."""
    if content is None:
        return None
    text = files.decode_user_file(content, name)
    return read_criteria(text, name, resolve.path_for_checks(root), only_stated_kind=True)


def _with_authors(agreed: Plan, authors: Plan, accepted: bool) -> Plan:
    """The author can add conditions but replace none, and waives old tests only with a maintainer's label."""
    known = set(agreed.conditions)
    added = [_as_authors(condition, accepted) for condition in authors.conditions if condition not in known]
    conditions = (*agreed.conditions, *added)
    documents.refuse_duplicates((condition.id for condition in conditions), "The pull request's criteria")
    names = join_truncated([condition.id for condition in added])
    demands_nothing = agreed.any_proof or agreed.proof_kind == "preserve"
    if demands_nothing and not authors.any_proof and authors.proof_kind in ("bugfix", "feature"):
        agreed = replace(agreed, proof_kind=authors.proof_kind, any_proof=False)
    return replace(
        agreed,
        conditions=conditions,
        changed_tests=(*agreed.changed_tests, *(authors.changed_tests if accepted else ())),
        notes=(f"The pull request's author wrote these criteria: {names}.",) if added else (),
    )


def _as_authors(condition: Condition, accepted: bool) -> Condition:
    kind = None if condition.proof_kind == "removal" and not accepted else condition.proof_kind
    return replace(condition, id=f"{condition.id} (author's)", proof_kind=kind)
