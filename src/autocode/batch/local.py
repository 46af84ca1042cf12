"""Runs candidates in worker processes on this machine."""

import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from autocode.batch.candidates import Candidate
from autocode.batch.verification import Outcome, verify_here
from autocode.batch.worker import Workers

T = TypeVar("T")


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = ThreadPoolExecutor(size)
        self._workers = Workers()
        self._cancelled = threading.Event()
        self._env = dict(os.environ)

    def capacity(self) -> int:
        return 2 * self._size  # so that no worker waits while a row is being written

    def submit(self, candidate: Candidate, out: Path) -> Future[Outcome]:
        """The workers share the CPUs, unless --jobs says how many commands each may run."""
        job = candidate.job
        settings = replace(job.settings, jobs=job.settings.jobs or max(2, cpu_count() // self._size))
        return self.call(partial(verify_here, replace(candidate, job=replace(job, settings=settings)), out))

    def call(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        return self._threads.submit(self._workers.call, work, self._env, self._cancelled.is_set)

    def receive(self, candidate: Candidate, future: Future[Outcome], out: Path) -> Outcome:
        return future.result()

    def close(self) -> None:
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        self._workers.close()
