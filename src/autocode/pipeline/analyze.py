"""Searches the change for signs of gaming, and carries out the trials that `--adversarial` and `--challenge` ask for.

Most verifications ask for no trial, so the modules of each are loaded only when it is made.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.runs import Run, RunSpec
from autocode.pipeline.runner import Runner
from autocode.process.concurrency import gather, offload
from autocode.proof.checks import Checked
from autocode.proof.conditions import Trial, absent_trials
from autocode.proof.runs import Untrusted
from autocode.source import language_of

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

        analysis = await challenge(reviews.tests_for(checked), job.plan.auto, reviews.asker(checked))
        observed.challenges[checked.condition.id] = analysis

    if job.settings.adversarial:
        from autocode.adversarial.trials import try_change

        observed.analyses = await try_change(change, met, store, partial(_require_in_time, runner))
    else:
        observed.analyses = await offload(_signs_of_gaming, change, met, store)
    if reviews:
        await gather(partial(challenge_condition, reviews, checked) for checked in lacking("by challenge"))
        await gather(partial(reviews.try_to_fool, checked) for checked in lacking("of the reviewer"))


def _signs_of_gaming(change: ChangeSet, met: Sequence[Checked], store: Store) -> dict[str, Analysis]:
    """As under `--adversarial`, they count against every condition that flips, or against the proof if none does."""
    paths = [edit.path for edit in change.product_edits if edit.after and language_of(edit.path)]
    if all(change.files[path].effect == "none" for path in paths):
        return {PROOF: Analysis()}
    from autocode.adversarial.search import search_change

    searched = search_change(change, met, store)
    names = [check.condition for check in searched.checks] or [PROOF]
    return {PROOF: Analysis()} | dict.fromkeys(names, Analysis(searched.signs))


async def _require_in_time(runner: Runner, condition: str, spec: RunSpec, seconds: float) -> Run:
    from autocode.adversarial.trials import BudgetSpent

    try:
        run = await runner.require(condition, spec, seconds)
    except Untrusted:
        if runner.budget.left(condition) > 0:
            raise
        raise BudgetSpent from None
    if runner.budget.left(condition) <= 0:
        raise BudgetSpent
    return run
