"""What a record says about how its run went. None of it bears on the verdict."""

from collections.abc import Sequence

from autocode.execution.environment import RunEnvironment
from autocode.model.job import Job
from autocode.model.text import join_truncated
from autocode.process.state import state_home

_NO_REVIEW = "There was no review: the runner's own evidence decided alone."


def opening(environment: RunEnvironment, engine: str) -> str:
    sandbox = environment.confinement.name if environment.confinement.means else "none"
    return f"Comparing with {environment.job.base[:12]}. Reviewer: {engine}. Sandbox: {sandbox}."


def about_the_review(job: Job, was_reviewed: bool) -> list[str]:
    provenance = job.settings.evidence_provenance
    if not was_reviewed:
        trials = "With no reviewer, the trials with fabricated claims and a restatement were not made."
        return [_NO_REVIEW, trials] if job.settings.adversarial else [_NO_REVIEW]
    text = f"The review's provenance is {provenance}: it does not show how a real model does."
    return [] if provenance == "live" else [text]


def _about_the_sandbox(environment: RunEnvironment) -> list[str]:
    confinement = environment.confinement
    if confinement.means is None and environment.job.settings.sandbox == "auto":
        return [f"Commands had a private home but no sandbox, because {confinement.obstacles}."]
    return [
        f"A command needed {folder}, where your project or home lies too, so the sandbox could not guard those."
        for folder in confinement.exposed
    ]


def about_the_run(
    environment: RunEnvironment, left_out: Sequence[str], was_reviewed: bool, is_sealed: bool, owns_the_file: bool
) -> list[str]:
    notes = [*_about_the_sandbox(environment), *([] if was_reviewed else [_NO_REVIEW])]
    if carried := sorted(environment.source.carried):
        notes.append(f"Ignored files came along: {join_truncated(carried, 3)}.")
    if left_out:
        notes.append(f"Some artifacts were too large, too many or not plain files: {join_truncated(left_out)}.")
    if not is_sealed:
        why = f"the key in {state_home()} cannot be read or created"
        notes.append(f"The verdict is unsealed, and the gate will not trust it: {why}.")
    if not owns_the_file:
        notes.append("The open task has other settings, so this verdict is kept in its record only.")
    return notes
