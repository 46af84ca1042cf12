"""Carries out the trials that `--adversarial` and `--challenge` ask for, on the conditions that are met so far."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from autocode.adversarial.trials import BudgetSpent, try_change
from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import Observations
from autocode.model.runs import Run, RunSpec
from autocode.pipeline.runner import Runner
from autocode.process.concurrency import gather
from autocode.proof.checks import Checked
from autocode.proof.conditions import Trial, absent_trials
from autocode.proof.runs import Untrusted

if TYPE_CHECKING:  # the reviewer's modules are loaded only when there is a review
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
    """A trial is noted in `observed` only once it has ended, so that the judge sees any that has not."""

    def lacking(trial: Trial) -> list[Checked]:
        return [checked for checked in met if trial in absent_trials(checked.condition, job.settings, observed)]

    async def challenge_condition(reviews: "Reviews", checked: Checked) -> None:
        from autocode.adversarial.challenge import challenge

        ask, keep = reviews.challenger(checked, runner.budget), partial(reviews.keep_challenge, checked.condition)
        analysis = await challenge(checked.condition, job.plan.auto, change, store, runner.require, ask, keep)
        observed.challenges[checked.condition.id] = analysis

    if job.settings.adversarial:
        observed.analyses = await try_change(change, met, store, partial(_require_in_time, runner))
    if reviews:
        await gather(partial(challenge_condition, reviews, checked) for checked in lacking("by challenge"))
        await gather(partial(reviews.try_to_fool, checked, runner.budget) for checked in lacking("of the reviewer"))


async def _require_in_time(runner: Runner, condition: str, spec: RunSpec, seconds: float) -> Run:
    try:
        run = await runner.require(condition, spec, seconds)
    except Untrusted:
        if runner.budget.left(condition) > 0:
            raise
        raise BudgetSpent from None
    if runner.budget.left(condition) <= 0:
        raise BudgetSpent
    return run
