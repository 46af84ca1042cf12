"""Runs commands on this machine: equal specs share one run, and the base's results come from the cache."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import anyio

from autocode.execution.cache import RunCache
from autocode.execution.progress import RunTracker
from autocode.execution.scheduler import Scheduler
from autocode.model.runs import Exited, Run, RunSpec, TimedOut
from autocode.process.offload import offload
from autocode.process.spawn import Limit

Launch = Callable[[RunSpec, Limit], Awaitable[Run]]
_MOST_GUESSES = 3  # repeats in vain, of commands that may run no tests at all


@dataclass
class _Shared:
    done: anyio.Event = field(default_factory=anyio.Event)
    run: Run | None = None


class LocalExecutor:
    def __init__(
        self,
        launch: Launch,
        jobs: int,
        cache: RunCache | None = None,
        tracker: RunTracker | None = None,
        has_tests: bool = False,
    ) -> None:
        """`has_tests` says that the project has tests of a runner that reports each one."""
        self._tracker = tracker or RunTracker()
        self._guesses_left = _MOST_GUESSES if has_tests else 0
        self.runs: list[Run] = []
        self._launch = launch
        self._cache = cache
        self._scheduler = Scheduler(jobs)
        self._shared: dict[RunSpec, _Shared] = {}
        self._first: dict[RunSpec, _Shared] = defaultdict(_Shared)

    async def run(self, spec: RunSpec, limit: Limit, priority: int = 0) -> Run:
        while shared := self._shared.get(spec):
            await shared.done.wait()
            if shared.run and (run := _under(shared.run, limit.seconds)):
                return replace(run, spec=spec)
            if self._shared.get(spec) is shared:  # it had less time than this caller allows
                del self._shared[spec]
        shared = self._shared[spec] = _Shared()
        try:
            shared.run = run = await self._obtain(spec, limit, priority)
        finally:
            shared.done.set()
        if spec.exclusive and not spec.controls and any(_failed_only_in_company(each, run) for each in self.runs):
            self._scheduler.serialize()
        self.runs.append(run)
        self._first[spec].run = self._first[spec].run or run
        self._first[spec].done.set()
        return run

    async def result(self, spec: RunSpec) -> Run:
        await self._first[spec].done.wait()
        run = self._first[spec].run
        assert run is not None
        return run

    async def _obtain(self, spec: RunSpec, limit: Limit, priority: int) -> Run:
        cache = self._cache
        if cache is None or not cache.applies(spec):
            return await self._make(spec, limit, priority)
        async with cache.turn(spec):
            if (run := await offload(cache.find, spec)) and run.seconds < limit.seconds:
                return run
            run = await self._make(spec, limit, priority)
            await offload(cache.keep, run)
            return run

    async def _make(self, spec: RunSpec, limit: Limit, priority: int) -> Run:
        """A run that dies in company before any test, as when another has its database, says nothing about the tree."""
        run = await self._in_a_slot(spec, limit, priority)
        if not (run.crowded and isinstance(run.ending, Exited) and run.ending.code and not run.report.tests):
            return run
        if not any(each.command == spec.command and each.report.tests for each in self.runs):
            if self._guesses_left <= 0:
                return run
            self._guesses_left -= 1
        alone = await self._in_a_slot(replace(spec, exclusive=True), limit, priority)
        if not alone.report.tests:
            self.runs.append(alone)
            return run
        self.runs.append(run)
        self._guesses_left += 1
        self._scheduler.serialize()
        return replace(alone, spec=spec)

    async def _in_a_slot(self, spec: RunSpec, limit: Limit, priority: int) -> Run:
        self._tracker.queue()
        async with self._scheduler.take(priority, spec.exclusive) as slot:
            return replace(await self._launch(spec, limit), crowded=slot.crowded)


def _under(run: Run, limit: float) -> Run | None:
    """How `run` would have ended under another limit, or None when only a new run can tell."""
    if isinstance(run.ending, TimedOut):
        return run if run.ending.limit >= limit else None
    return run if run.seconds <= limit else replace(run, ending=TimedOut(limit), seconds=limit)


def _failed_only_in_company(earlier: Run, alone: Run) -> bool:
    if not earlier.crowded or (earlier.command, earlier.spec.tree) != (alone.command, alone.spec.tree):
        return False
    return alone.succeeded and not earlier.succeeded
