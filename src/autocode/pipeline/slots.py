"""Decides which commands run now."""

import heapq
import itertools
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio


def default_jobs() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cpus, 2), 8)  # test runners start workers of their own


@dataclass(order=True)
class _Waiter:
    rank: int
    arrival: int
    alone: bool = field(compare=False)
    admitted: anyio.Event = field(compare=False, default_factory=anyio.Event)
    slot: int | None = field(compare=False, default=None)


class Slots:
    """Hands out the smallest free number, lowest rank first. A command may ask to have nothing beside it."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._running: dict[int, bool] = {}
        self._waiting: list[_Waiter] = []
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def take(self, rank: int, alone: bool) -> AsyncIterator[int]:
        waiter = _Waiter(rank, next(self._arrivals), alone)
        heapq.heappush(self._waiting, waiter)
        try:
            await anyio.sleep(0.002)  # lets commands that were ordered together be ranked together
            self._admit()
            await waiter.admitted.wait()
            assert waiter.slot is not None
            yield waiter.slot
        finally:
            if waiter.slot is None:
                self._waiting.remove(waiter)
                heapq.heapify(self._waiting)
            else:
                del self._running[waiter.slot]
            self._admit()

    def _admit(self) -> None:
        while self._waiting and len(self._running) < self._jobs and not any(self._running.values()):
            if self._waiting[0].alone and self._running:
                return
            waiter = heapq.heappop(self._waiting)
            waiter.slot = next(number for number in itertools.count() if number not in self._running)
            self._running[waiter.slot] = waiter.alone
            waiter.admitted.set()
