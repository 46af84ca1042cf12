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
class Slot:
    priority: int
    arrival: int
    exclusive: bool = field(compare=False)
    admitted: anyio.Event = field(compare=False, default_factory=anyio.Event)
    crowded: bool = field(compare=False, default=False)  # another command has run beside this one


class Scheduler:
    """Admits the lowest priority first. A command may ask to have nothing beside it."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._running: dict[int, Slot] = {}
        self._waiting: list[Slot] = []
        self._arrivals = itertools.count()

    def serialize(self) -> None:
        """From now on, commands run one at a time."""
        self._jobs = 1

    @asynccontextmanager
    async def take(self, priority: int, exclusive: bool) -> AsyncIterator[Slot]:
        slot = Slot(priority, next(self._arrivals), exclusive)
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
            for each in self._running.values():
                each.crowded |= len(self._running) > 1
            slot.admitted.set()
