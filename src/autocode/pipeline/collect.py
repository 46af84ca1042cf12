"""The order of work in one verification: checks and suites, reviews, confirmations, then any analyzers."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

import anyio

from autocode.checkout.store import Store
from autocode.execution.executor import Executor
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.findings import Assessment
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.verification import Progress, Watcher
from autocode.pipeline.runner import Runner
from autocode.process.concurrency import gather
from autocode.process.offload import offload
from autocode.proof.comparison import compare
from autocode.proof.conditions import Checked, check_condition, suite_commands
from autocode.proof.judge import judge, judge_log
from autocode.proof.kinds import confirm_checks
from autocode.proof.reports import reviewed, wants_review
from autocode.proof.runlog import RunLog
from autocode.verdict import merge

if TYPE_CHECKING:  # the reviewer's modules are loaded only when there is a review
    from autocode.pipeline.review import Reviews


class Collector:
    """Fills `observed`. An error of ours is noted there, and costs only the condition that met it."""

    def __init__(
        self,
        job: Job,
        change: ChangeSet,
        executor: Executor,
        observed: Observations,
        reviews: "Reviews | None",
        watch: Watcher,
    ) -> None:
        self._job = job
        self._log = RunLog(change, observed)
        self._runner = Runner(job, change, executor, observed)
        self._reviews = reviews
        self._watch = watch
        self._checked = {condition.id: anyio.Event() for condition in job.plan.conditions}

    async def collect(self, store: Store, checks_first: bool = False) -> None:
        """`checks_first` runs no suite until the checks pass."""
        if not self._job.plan.conditions:
            return
        steps = [partial(self._guarded, each.id, partial(self._verify, each)) for each in self._job.plan.conditions]
        await gather([partial(self._guarded, PROOF, partial(self._prove, checks_first)), *steps])
        await self._guarded(PROOF, partial(self._finish, store))

    async def _guarded(self, name: str, step: Callable[[], Awaitable[None]]) -> None:
        try:
            await step()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self._log.observed.errors[name] = f"{type(error).__name__}: {error}"

    def _all_checked(self, log: RunLog) -> list[Checked]:
        return [check_condition(log, self._job, condition) for condition in self._job.plan.conditions]

    async def _verify(self, condition: Condition) -> None:
        try:
            await self._runner.satisfy(partial(check_condition, job=self._job, condition=condition))
        finally:
            self._checked[condition.id].set()
        checked, observed = check_condition(self._log, self._job, condition), self._log.observed
        if self._reviews and not self._job.settings.decomposed:
            return
        if self._reviews and wants_review(checked):
            await self._reviews.review([checked], self._runner.budget)
        if not condition.builtin:
            (row,) = merge([condition.id], {condition.id: reviewed(checked, observed)}, Assessment()).rows
            self._watch(Progress(condition.id, "", row.result))

    async def _prove(self, checks_first: bool) -> None:
        if checks_first:
            await self._wait_for_checks()
            self._log.observed.suite_deferred = any(each.assessment.findings for each in self._all_checked(self._log))
        suites = [] if self._log.observed.suite_deferred else suite_commands(self._job, self._log.change)
        steps = [partial(self._runner.satisfy, partial(compare, command=suite)) for suite in suites]
        await gather([*steps, partial(self._confirm)])
        await self._runner.satisfy(partial(judge_log, job=self._job))

    async def _wait_for_checks(self) -> None:
        for event in self._checked.values():
            await event.wait()

    async def _confirm(self) -> None:
        """Starts while the suite still runs, so that the repeats use cores that it leaves idle."""
        await self._wait_for_checks()
        await self._runner.satisfy(lambda log: confirm_checks(log, self._job, self._all_checked(log)))

    async def _finish(self, store: Store) -> None:
        job, change, observed, budget = self._job, self._log.change, self._log.observed, self._runner.budget
        if self._reviews and not job.settings.decomposed:
            await self._reviews.review(list(filter(wants_review, self._all_checked(self._log))), budget)
        if self._reviews and job.settings.changed_tests == "review":
            await self._reviews.review_changed_tests(judge(job, change, observed).proof, budget)
        if any(condition.builtin == "no-stubs" for condition in job.plan.conditions):
            from autocode.adversarial.stubs import stubs

            observed.stubs = tuple(await offload(stubs, change.product_edits))
        if job.settings.adversarial or job.settings.challenge:
            from autocode.pipeline.analyze import analyze

            await analyze(job, self._log, store, self._runner, self._reviews)
