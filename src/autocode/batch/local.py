"""Verifies candidates in worker processes on this machine, and turns whatever happens to one into its row.

A Dask worker calls `verify_candidate` too, on its own machine.
"""

import hashlib
import os
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from autocode.batch.candidates import Candidate, Contents, holdout_digest, refuse_unfit_machine, tree_of
from autocode.batch.folder import BatchResult
from autocode.batch.swebench import Grade, Prediction, grading
from autocode.batch.worker import Workers
from autocode.execution.scratch import remove
from autocode.git.patch import read_patch
from autocode.model.assessment import Finding, Verdict
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.text import strip_controls
from autocode.model.verification import RunEntry
from autocode.pipeline.verify import verify
from autocode.process.concurrency import offload
from autocode.record.reader import Record
from autocode.verdict import decide

T = TypeVar("T")
_REVIEWERS_NO = ("review-objection", "review-uncited-objection", "review-doubt", "challenge-failed")


@dataclass(frozen=True)
class Finished:
    """What came of one candidate."""

    row: BatchResult
    grade: Grade | None = None  # for SWE-bench
    verified: Contents | None = None  # None if that is not known, so that the row is never reused
    may_have_collided: bool = False  # another candidate's commands could have caused its failure


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalBackend:
    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = ThreadPoolExecutor(size)
        self._workers = Workers()
        self._cancelled = threading.Event()
        self._env = dict(os.environ)

    def capacity(self) -> int:
        return 2 * self._size  # so that no worker waits while a row is being written

    def is_parallel(self) -> bool:
        return self._size > 1

    def submit(self, candidate: Candidate, out: Path) -> Future[Finished]:
        """The workers share the CPUs, unless --jobs says how many commands each may run."""
        settings = candidate.job.settings
        share = max(2, cpu_count() // self._size)
        job = replace(candidate.job, settings=replace(settings, jobs=settings.jobs or share))
        return self.call(partial(_verify_here, replace(candidate, job=job), out))

    def call(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        return self._threads.submit(self._workers.call, work, self._env, self._cancelled.is_set)

    def receive(self, candidate: Candidate, future: Future[Finished], out: Path) -> Finished:
        return future.result()

    def close(self) -> None:
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        self._workers.close()


def reward(verdict: Verdict, findings: Sequence[Finding]) -> Literal[0, 1] | None:
    """None when only the environment or an outage stood in the way, which says nothing about the candidate."""
    if verdict == "PASS":
        return 1
    is_outage = bool(findings) and all(finding.retryable for finding in findings)
    return None if verdict == "UNVERIFIED" and is_outage else 0


def without_record(candidate: Candidate, reason: str, is_to_blame: bool) -> Finished:
    earned: Literal[0] | None = 0 if is_to_blame else None
    return Finished(BatchResult(id=candidate.id, verdict="UNVERIFIED", reward=earned, reasons=[strip_controls(reason)]))


async def _verify_here(candidate: Candidate, out: Path) -> Finished:
    finished, _ = await verify_candidate(candidate, out)
    return finished


async def verify_candidate(candidate: Candidate, out: Path) -> tuple[Finished, Record | None]:
    assert candidate.record
    started = time.monotonic()
    record_folder = out / candidate.record
    job, contents = replace(candidate.job, out=record_folder), None
    if candidate.url:
        os.environ.update(candidate.url.secrets)  # so that every mask in this worker hides them
    try:
        remove(record_folder)  # the name was free, so this can only be what a worker that died has left
        if job.kind == "patch" and job.origin and not candidate.prediction:
            job = replace(job, patch=read_patch(Path(job.origin)))
        contents = await offload(_contents_now, job, candidate.prediction)
        if candidate.prediction:
            record, grade = await grading.grade(job, candidate.prediction)
        else:
            record, grade = await verify(job), None
    except Refused as error:
        is_to_blame = contents is not None and await offload(_machine_is_fit, job)
        return replace(without_record(candidate, str(error), is_to_blame), verified=contents), None
    except Exception as error:
        reason = str(error) if isinstance(error, Trouble | OSError) else f"Internal error ({error!r})."
        return without_record(candidate, reason, is_to_blame=False), None

    decision, source = decide(record.verification), record.verification.source
    all_findings = [finding for _, finding in decision.findings]
    row = BatchResult(
        id=candidate.id,
        verdict=decision.verdict,
        reward=reward(decision.verdict, all_findings) if grade is None or grade.could_be_graded else None,
        reasons=decision.reasons,
        record=candidate.record,
        proof_kind=record.verification.proof.kind,
        seconds=round(time.monotonic() - started, 3),
    )
    verified = Contents(contents.change if job.kind == "patch" else source.tree, contents.holdout, source.carried)
    is_steady = contents.holdout == await offload(holdout_digest, job)
    may_have_collided = row.verdict != "PASS" and _rests_on_a_failed_run(record.verification.runs, all_findings)
    return Finished(row, grade, verified if is_steady else None, may_have_collided), record


def _contents_now(job: Job, prediction: Prediction | None) -> Contents:
    if prediction:
        return Contents(prediction.digest, holdout_digest(job))
    return Contents(tree_of(job) or hashlib.sha256(job.patch or b"").hexdigest(), holdout_digest(job))


def _rests_on_a_failed_run(runs: Sequence[RunEntry], all_findings: Sequence[Finding]) -> bool:
    """A reviewer's no stands whatever the runs do, and is never asked for again."""
    has_failed = any(run.exit_code != 0 and run.side in ("candidate", "replay", "base") for run in runs)
    return has_failed and not any(finding.code in _REVIEWERS_NO for finding in all_findings)


def _machine_is_fit(job: Job) -> bool:
    """False when a refusal may be this machine's doing, and not the candidate's."""
    try:
        refuse_unfit_machine(job)
    except Refused:
        return False
    return True
