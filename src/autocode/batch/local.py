"""Verifies candidates in worker processes on this machine, and turns whatever happens to one into its row.

A Dask worker calls `verify_candidate` too, on its own machine.
"""

import os
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from autocode.batch.candidates import Candidate, refuse_unfit_machine
from autocode.batch.folder import BatchResult
from autocode.batch.swebench import Grade, grading
from autocode.batch.worker import Workers
from autocode.execution.scratch import remove
from autocode.model.assessment import Finding, Verdict
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.text import strip_controls
from autocode.pipeline.verify import verify
from autocode.process.concurrency import offload
from autocode.record.reader import Record
from autocode.verdict import decide

T = TypeVar("T")


@dataclass(frozen=True)
class Finished:
    """What came of one candidate."""

    row: BatchResult
    grade: Grade | None = None  # for SWE-bench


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
    job = replace(candidate.job, out=record_folder)
    if candidate.url:
        os.environ.update(candidate.url.secrets)  # so that every mask in this worker hides them
    try:
        remove(record_folder)  # the name was free, so this can only be what a worker that died has left
        if candidate.prediction:
            record, grade = await grading.grade(job, candidate.prediction)
        else:
            record, grade = await verify(job), None
    except Refused as error:
        return without_record(candidate, str(error), is_to_blame=await offload(_machine_is_fit, job)), None
    except Exception as error:
        reason = str(error) if isinstance(error, Trouble | OSError) else f"Internal error ({error!r})."
        return without_record(candidate, reason, is_to_blame=False), None
    decision = decide(record.verification)
    row = BatchResult(
        id=candidate.id,
        verdict=decision.verdict,
        reward=reward(decision.verdict, [finding for _, finding in decision.findings]),
        reasons=decision.reasons,
        record=candidate.record,
        proof_kind=record.verification.proof.kind,
        seconds=round(time.monotonic() - started, 3),
    )
    return Finished(row, grade), record


def _machine_is_fit(job: Job) -> bool:
    """False when a refusal may be this machine's doing, and not the candidate's."""
    try:
        refuse_unfit_machine(job)
    except Refused:
        return False
    return True
