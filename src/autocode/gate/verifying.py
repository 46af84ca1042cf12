"""Verifies a task from inside the hook. The one slow import of the gate, loaded only when a verdict is needed."""

from dataclasses import replace

import anyio

from autocode.gate import approvals, housekeeping
from autocode.gate.clock import Deadline
from autocode.model.errors import Trouble
from autocode.model.job import Job
from autocode.pipeline import orchestrator
from autocode.process.state import state_home
from autocode.record import seal, verdict_file
from autocode.record.verdict_file import VerdictSummary


async def verify(job: Job, deadline: Deadline) -> VerdictSummary | None:
    """None when the time ran out."""
    with anyio.move_on_after(deadline.left):
        job = replace(job, approved=approvals.approved(job))
        saved = await orchestrator.verify(job, task=job.pins, checks_first=True)
        housekeeping.after_verifying(job, saved)
        standing = verdict_file.summarize(saved.verification, str(saved.folder))
        if standing.passed and seal.load_key() is None:
            raise Trouble(f"The verdict cannot be sealed: the key in {state_home()} is damaged or out of reach.")
        return standing
    return None
