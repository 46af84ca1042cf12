"""Runs the analyzers, and the reviewer's trials, on the conditions that are met so far."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from autocode.adversarial.context import AnalysisContext, Subject
from autocode.adversarial.trials import adversarial
from autocode.checkout.store import Store
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.pipeline.runner import Runner
from autocode.process.concurrency import gather
from autocode.proof.checks import Checked

if TYPE_CHECKING:
    from autocode.pipeline.review import Reviews


async def analyze(
    job: Job,
    change: ChangeSet,
    met: Sequence[Checked],
    store: Store,
    runner: Runner,
    reviews: "Reviews | None",
    observed: Observations,
) -> None:
    subjects = [
        Subject(check.condition, check.flip.candidate, check.flip.results, check.flip.base)  # type: ignore[arg-type]
        if check.flip and check.flip.results
        else Subject(check.condition, check.run)
        for check in met
    ]
    context = AnalysisContext(job, change, subjects, store, runner.run, runner.budget.left)
    if job.settings.adversarial:
        nothing_found = dict.fromkeys([PROOF, *(check.condition.id for check in met)], Analysis())
        observed.analyses = nothing_found | await adversarial(context)
    reviewed = [check for check in met if not check.condition.builtin]
    if reviews and job.settings.challenge:
        await gather(partial(reviews.challenge, context, check, runner.budget) for check in reviewed)
    if reviews and job.settings.adversarial:
        await gather(partial(reviews.try_to_fool, check, runner.budget) for check in reviewed)
