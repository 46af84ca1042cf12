"""Makes the runs that a rule asks for, within the time that their condition has left."""

from collections.abc import Callable
from functools import partial

from autocode.execution.executor import Executor
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.runs import Run, RunSpec
from autocode.process.concurrency import gather
from autocode.process.offload import alongside
from autocode.process.spawn import Limit
from autocode.proof.runlog import RunLog, RunRequest, next_runs, paced_limit


class TimeBudget:
    """Each condition's own wall clock. Only work counts against it, not time spent queued."""

    def __init__(self, job: Job) -> None:
        usual = job.settings.condition_timeout
        self._left = {each.id: each.timeout_seconds or usual for each in job.plan.conditions} | {PROOF: float("inf")}

    def left(self, condition: str) -> float:
        return self._left[condition]

    def spend(self, condition: str, seconds: float) -> None:
        self._left[condition] -= seconds


class Runner:
    def __init__(self, job: Job, change: ChangeSet, executor: Executor, observed: Observations) -> None:
        self.budget = TimeBudget(job)
        self._most = job.settings.check_timeout
        self._first = next((each.id for each in job.plan.conditions), None)
        self._change = change
        self._executor = executor
        self._observed = observed

    async def satisfy(self, rule: Callable[[RunLog], object]) -> None:
        """Returns when `rule` has every run that it asks for."""
        while requests := next_runs(rule, self._change, self._observed):
            await gather(partial(self._observe, request) for request in requests)

    async def run(self, condition: str, spec: RunSpec, seconds: float) -> Run:
        """For analyzers. The judge never sees these runs, so they cannot become evidence."""
        return await self._make(RunRequest(spec, seconds, condition=condition))

    async def _observe(self, request: RunRequest) -> None:
        self._observed.runs.setdefault((request.condition, request.spec), await self._make(request))

    async def _make(self, request: RunRequest) -> Run:
        spec, name = request.spec, request.condition
        limit = Limit(max(min(request.seconds, self._most, self.budget.left(name)), 0.001))
        # One check goes ahead of the suites, so that the repeats of its flip can use the cores that they leave idle.
        priority = -1 if name == self._first else request.priority
        run = await alongside(
            partial(self._executor.run, spec, limit, priority), partial(self._pace, request.paced_by, limit)
        )
        self.budget.spend(name, 0 if run.cached else run.seconds)
        return run

    async def _pace(self, pacer: RunSpec | None, limit: Limit) -> None:
        if pacer is not None:
            limit.lower(paced_limit(await self._executor.result(pacer)))
