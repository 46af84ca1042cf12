"""Verifies one candidate inside a worker, and turns whatever happens into its row."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from autocode.batch.candidates import Candidate, refuse_unfit_machine
from autocode.batch.results import BatchResult
from autocode.batch.swebench import grading
from autocode.batch.swebench.instance import Grade
from autocode.checkout.scratch import remove
from autocode.model.errors import Refused, Trouble
from autocode.model.findings import Finding, Verdict
from autocode.model.job import Job
from autocode.model.text import strip_controls
from autocode.pipeline import orchestrator
from autocode.process.concurrency import offload
from autocode.record.reader import Record
from autocode.verdict import decide


@dataclass(frozen=True)
class Outcome:
    row: BatchResult
    grade: Grade | None = None


def reward(verdict: Verdict, findings: Iterable[Finding]) -> Literal[0, 1] | None:
    if verdict == "PASS":
        return 1
    retryable = {finding.retryable for finding in findings}
    return None if verdict == "UNVERIFIED" and retryable == {True} else 0


def without_record(candidate: Candidate, reason: str, is_to_blame: bool) -> Outcome:
    earned: Literal[0] | None = 0 if is_to_blame else None
    return Outcome(BatchResult(id=candidate.id, verdict="UNVERIFIED", reward=earned, reasons=[strip_controls(reason)]))


async def verify_here(candidate: Candidate, out: Path) -> Outcome:
    outcome, _ = await verify_candidate(candidate, out)
    return outcome


async def verify_candidate(candidate: Candidate, out: Path) -> tuple[Outcome, Record | None]:
    assert candidate.record
    started, name = time.monotonic(), candidate.record
    job = replace(candidate.job, out=out / name)
    os.environ.update(candidate.url.secrets if candidate.url else {})  # so that every mask in this worker hides them
    try:
        remove(out / name)  # the name was free, so this can only be what a worker that died has left
        if candidate.prediction:
            record, grade = await grading.verify(job, candidate.prediction)
        else:
            record, grade = await orchestrator.verify(job), None
    except Refused as error:
        return without_record(candidate, str(error), is_to_blame=await offload(_machine_is_fit, job)), None
    except Exception as error:
        reason = str(error) if isinstance(error, Trouble | OSError) else f"Internal error ({error!r})."
        return without_record(candidate, reason, is_to_blame=False), None
    decision = decide(record.verification)
    row = BatchResult(
        id=candidate.id,
        verdict=decision.verdict,
        reward=reward(decision.verdict, (finding for _, finding in decision.findings)),
        reasons=decision.reasons,
        record=name,
        proof_kind=record.verification.proof.kind,
        seconds=round(time.monotonic() - started, 3),
    )
    return Outcome(row, grade), record


def _machine_is_fit(job: Job) -> bool:
    """False when a refusal may be this machine's doing, and not the candidate's."""
    try:
        refuse_unfit_machine(job)
    except Refused:
        return False
    return True
