"""Makes the runs that rules and analyzers ask for, within the time that their condition has left."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from autocode.execution.executor import Executor
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.runs import Run, RunSpec
from autocode.process.concurrency import alongside, gather
from autocode.process.spawn import Limit
from autocode.proof.runs import NotRunYet, RunLog, RunRequest, paced_limit

T = TypeVar("T")


class TimeBudget:
    """Each condition's own wall clock. Only work counts against it, not time spent queued."""

    def __init__(self, job: Job) -> None:
        usual = job.settings.condition_timeout
        self._left = {condition.id: condition.timeout_seconds or usual for condition in job.plan.conditions}
        self._left[PROOF] = math.inf

    def left(self, condition: str) -> float:
        return self._left[condition]

    def limit(self, *conditions: str) -> float:
        """For work that serves all of them. A limit must be positive, also once the time is spent."""
        return max(min(map(self.left, conditions)), 0.001)

    def spend(self, condition: str, seconds: float) -> None:
        self._left[condition] -= seconds


class Runner:
    def __init__(self, job: Job, change: ChangeSet, executor: Executor, observed: Observations) -> None:
        self.budget = TimeBudget(job)
        self._check_timeout = job.settings.check_timeout
        self._first_condition = job.plan.conditions[0].id if job.plan.conditions else None
        self._change = change
        self._executor = executor
        self._observed = observed

    async def require(self, condition: str, spec: RunSpec, seconds: float) -> Run:
        """`RunLog.require` for an analyzer, which waits for the run where a rule would stop. Raises `Untrusted`."""
        return await self.satisfy(lambda log: log.charged_to(condition).require(spec, seconds))

    async def satisfy(self, rule: Callable[[RunLog], T]) -> T:
        """The answer of `rule`, once it has every run that it asks for."""
        while True:
            log = RunLog(self._change, self._observed)
            with suppress(NotRunYet):
                answer = rule(log)
                if not log.wanted:
                    return answer
            await gather(partial(self.make, request) for request in log.wanted.values())

    async def make(self, request: RunRequest) -> None:
        condition = request.condition
        limit = Limit(min(request.seconds, self._check_timeout, self.budget.limit(condition)))
        # One check goes ahead of the suites, so that the repeats of its flip can use the cores that they leave idle.
        priority = -1 if condition == self._first_condition else request.priority
        run = await alongside(
            partial(self._executor.run, request.spec, limit, priority), partial(self._pace, request.paced_by, limit)
        )
        self.budget.spend(condition, 0 if run.cached else run.seconds)
        self._observed.runs.setdefault(request.key, run)

    async def _pace(self, pacer: RunSpec | None, limit: Limit) -> None:
        if pacer is not None:
            limit.lower(paced_limit(await self._executor.result(pacer)))
