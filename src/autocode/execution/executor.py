"""The one way to run a command on a tree. It decides which commands run now, and which need not run at all."""

import heapq
import itertools
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import anyio

from autocode.execution.collisions import Collisions, failed_only_crowded
from autocode.execution.run_cache import RunCache
from autocode.model.runs import Exited, Run, RunSpec, TimedOut
from autocode.process.concurrency import gather, offload
from autocode.process.spawn import Limit

Launch = Callable[[RunSpec, Limit], Awaitable[Run]]
_MOST_GUESSES = 3  # repeats in vain, of commands that may run no tests at all
_TRIAL = 100  # the first `attempt` of the runs that try for a collision


def default_jobs() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A suite has three trees, which leave no core idle if they share two. Test runners start workers of their own.
    return min(max(cpus, 3), 8)


@dataclass
class _Pending:
    done: anyio.Event = field(default_factory=anyio.Event)
    run: Run | None = None


class Executor:
    """Equal specs share one run, and the base's results come from the cache."""

    def __init__(
        self,
        launch: Launch,
        jobs: int,
        cache: RunCache | None = None,
        collisions: Collisions | None = None,
        has_tests: bool = False,
    ) -> None:
        """`has_tests` says that the project has tests of a runner that reports each one."""
        self._collisions = collisions
        self._suspect: Run | None = None  # it failed beside another command, and not alone
        self._guesses_left = _MOST_GUESSES if has_tests else 0
        self.runs: list[Run] = []
        self._launch = launch
        self._cache = cache
        self._scheduler = _Scheduler(jobs)
        self._latest: dict[RunSpec, _Pending] = {}
        self._first: dict[RunSpec, _Pending] = defaultdict(_Pending)

    async def run(self, spec: RunSpec, limit: Limit, priority: int = 0) -> Run:
        """The lowest priority goes first. Time spent queued does not count against the limit."""
        while pending := self._latest.get(spec):
            await pending.done.wait()
            shared = pending.run and _under_limit(pending.run, limit.seconds)
            if shared:
                return replace(shared, spec=spec)
            if self._latest.get(spec) is pending:  # it had less time than this caller allows
                del self._latest[spec]
        pending = self._latest[spec] = _Pending()
        try:
            pending.run = run = await self._obtain(spec, limit, priority)
        finally:
            pending.done.set()
        if not (run.crowded or run.cached or self._suspect):
            self._suspect = next((earlier for earlier in self.runs if failed_only_crowded(earlier, run)), None)
        if self._suspect:
            self._scheduler.serialize()
        self.runs.append(run)
        self._first[spec].run = self._first[spec].run or run
        self._first[spec].done.set()
        return run

    async def result(self, spec: RunSpec) -> Run:
        """Waits for a run that someone else asks for."""
        await self._first[spec].done.wait()
        run = self._first[spec].run
        assert run is not None
        return run

    async def find_collision(self) -> tuple[str, ...]:
        """For when all is done. Gives what fails when a suspected command runs twice at once, and not when it is alone.

        A flaky test seldom does that. The project's later verifications then run one command at a time.
        """
        if self._suspect is None or self._collisions is None or self._collisions.are_known:
            return ()
        spec, seconds = replace(self._suspect.spec, coverage=False), 60 + 4 * self._suspect.seconds
        same = (run for run in self.runs if replace(run.spec, attempt=spec.attempt, exclusive=False) == spec)
        by_itself = [run for run in same if not (run.crowded or run.cached)]
        by_itself = by_itself or [await self.run(replace(spec, attempt=_TRIAL, exclusive=True), Limit(seconds))]
        if not all(failed_only_crowded(self._suspect, run) for run in by_itself):
            return ()
        pair = await gather(partial(self._launch, replace(spec, attempt=_TRIAL + n), Limit(seconds)) for n in (1, 2))
        self.runs += pair
        collided = {name for run in pair for name in failed_only_crowded(replace(run, crowded=True), by_itself[0])}
        if collided:
            self._collisions.remember()
        return tuple(sorted(collided))

    async def _obtain(self, spec: RunSpec, limit: Limit, priority: int) -> Run:
        cache = self._cache
        if cache is None:
            return await self._make(spec, limit, priority)
        async with cache.turn(spec) if cache.applies(spec) else nullcontext():
            cached = await offload(cache.find, spec) if cache.applies(spec) else None
            if cached and cached.seconds < limit.seconds:
                return cached
            run = await self._make(spec, limit, priority)
            await offload(cache.keep, run)
            return run

    async def _make(self, spec: RunSpec, limit: Limit, priority: int) -> Run:
        """A run that fails beside another before any test is made again alone: the other may have had its database.

        If its tests then run, that result counts, and all later commands run one at a time.
        """
        run = await self._in_a_slot(spec, limit, priority)
        has_failed = isinstance(run.ending, Exited) and run.ending.code != 0
        if spec.static or not (run.crowded and has_failed and not run.report.tests):
            return run
        is_known_to_run_tests = any(earlier.command == spec.command and earlier.report.tests for earlier in self.runs)
        if not is_known_to_run_tests:
            if self._guesses_left <= 0:
                return run
            self._guesses_left -= 1
        alone = await self._in_a_slot(replace(spec, exclusive=True), limit, priority)
        if not alone.report.tests:
            self.runs.append(alone)
            return run
        self.runs.append(run)
        self._guesses_left += 1
        self._suspect = self._suspect or run
        return replace(alone, spec=spec)

    async def _in_a_slot(self, spec: RunSpec, limit: Limit, priority: int) -> Run:
        shared = self._collisions if self._collisions and self._collisions.are_known else None
        if shared:
            self._scheduler.serialize()
        async with self._scheduler.take(priority, spec.exclusive) as slot, shared.turn() if shared else nullcontext():
            return replace(await self._launch(spec, limit), crowded=slot.crowded)


def _under_limit(run: Run, limit: float) -> Run | None:
    """How `run` would have ended under another limit, or None when only a new run can tell."""
    if isinstance(run.ending, TimedOut):
        return run if run.ending.limit >= limit else None
    return run if run.seconds <= limit else replace(run, ending=TimedOut(limit), seconds=limit)


@dataclass(order=True)
class _Slot:
    priority: int
    arrival: int
    exclusive: bool = field(compare=False)
    admitted: anyio.Event = field(compare=False, default_factory=anyio.Event)
    crowded: bool = field(compare=False, default=False)  # another command has run beside this one


class _Scheduler:
    """Admits the lowest priority first. A command may ask to have nothing beside it."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._running: dict[int, _Slot] = {}
        self._waiting: list[_Slot] = []
        self._arrivals = itertools.count()

    def serialize(self) -> None:
        """From now on, commands run one at a time."""
        self._jobs = 1

    @asynccontextmanager
    async def take(self, priority: int, exclusive: bool) -> AsyncIterator[_Slot]:
        slot = _Slot(priority, next(self._arrivals), exclusive)
        heapq.heappush(self._waiting, slot)
        try:
            await anyio.sleep(0.002)  # lets commands that were asked for together be ranked together
            self._admit()
            await slot.admitted.wait()
            yield slot
        finally:
            if slot.admitted.is_set():
                del self._running[slot.arrival]
            else:
                self._waiting.remove(slot)
                heapq.heapify(self._waiting)
            self._admit()

    def _admit(self) -> None:
        while self._waiting and len(self._running) < self._jobs:
            if self._running and any(slot.exclusive for slot in (self._waiting[0], *self._running.values())):
                return
            slot = heapq.heappop(self._waiting)
            self._running[slot.arrival] = slot
            for running in self._running.values():
                running.crowded |= len(self._running) > 1
            slot.admitted.set()
