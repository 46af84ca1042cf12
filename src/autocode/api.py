"""The Python API: `autocode verify` as a function."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, TypedDict, Unpack

import anyio

from autocode.gate import approvals, guards
from autocode.model.conditions import ProofKind
from autocode.model.job import Job, Pins
from autocode.model.settings import ChangedTestsMode, Effort, EngineName, Provenance, SandboxMode
from autocode.pipeline import resolve
from autocode.pipeline import verify as pipeline
from autocode.pipeline.request import Request
from autocode.process.concurrency import offload
from autocode.process.standby import reusing_processes
from autocode.record import result
from autocode.record.result import Result
from autocode.record.secrets import masked_errors

AnyPath = str | PathLike[str]


class Options(TypedDict, total=False):
    """Each keyword is the flag of `autocode verify` with the same name."""

    workspace: AnyPath
    auto: bool
    goal: str
    goal_file: AnyPath
    base: str
    merge_base: bool
    branch: str
    patch: AnyPath
    criteria: str | Mapping[str, Any]
    criteria_file: AnyPath
    criteria_ref: str
    spec: AnyPath
    select: str | Sequence[str]
    proof_kind: ProofKind
    config: AnyPath
    out: AnyPath
    state_dir: AnyPath
    ignore_git_env: bool
    engine: EngineName
    provider: str
    model: str
    reasoning_effort: Effort
    engine_command: str
    evidence_provenance: Provenance
    decomposed: bool
    suite_command: str | Sequence[str]
    no_suite: bool
    static_command: str | Sequence[str]
    no_static: bool
    check_timeout: float
    max_stage_seconds: float
    max_seconds: float
    condition_timeout: float
    jobs: int
    adversarial: bool
    challenge: bool
    changed_tests: ChangedTestsMode
    untested: str | Sequence[str]
    holdout: AnyPath
    prc: bool
    setup_command: str
    install_command: str
    carry: Sequence[str]
    test_path: Sequence[str]
    pass_env: Sequence[str]
    sandbox: SandboxMode
    allow_write: Sequence[str]
    no_network: bool
    no_cache: bool
    allow_reserved: Sequence[str]


def verify(**options: Unpack[Options]) -> Result:
    """Verifies a change and writes its record. Raises `Refused` for bad input and `Trouble` for a failing machine."""
    return anyio.run(partial(verify_async, **options), backend="trio")


async def verify_async(**options: Unpack[Options]) -> Result:
    """The same, under trio or asyncio. Cancelling it ends every command that it started."""
    with reusing_processes():
        job, task_pins = await offload(resolve_job, Request.of(options))
        return result.current(await pipeline.verify(job, task_pins=task_pins))


def resolve_job(request: Request) -> tuple[Job, Pins | None]:
    """The job that a request asks for, and the pins of the worktree's open task, or else of its unfinished turn."""
    root = resolve.find_workspace(request).root
    with masked_errors(root):
        task = guards.current(root)
        job = resolve.prepare(request, task.job if task else None)
    # Edits to the settings that wait for approval hold back the task's own verification, and no other.
    if task and (job.pins, job.kind) == (task.job.pins, "worktree"):
        job = replace(job, waiting=tuple(edit.finding for edit in guards.waiting_edits(task)))
    return replace(job, approved=approvals.approved(job)), task.job.pins if task else None
