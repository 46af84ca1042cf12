"""Runs async steps side by side, runs blocking work in a thread, and waits for other processes."""

import fcntl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import anyio
import anyio.lowlevel
import anyio.to_thread

from autocode.process.capture import HELPERS, Helpers

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


async def gather(steps: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Runs the steps at once, and returns their results in order."""
    results: dict[int, T] = {}

    async def take(number: int, step: Callable[[], Awaitable[T]]) -> None:
        results[number] = await step()

    async with anyio.create_task_group() as group:
        for number, step in enumerate(steps):
            group.start_soon(take, number, step)
    return [results[number] for number in sorted(results)]


async def alongside(work: Callable[[], Awaitable[T]], companion: Callable[[], Coroutine[Any, Any, None]]) -> T:
    """Runs `companion` for as long as `work` runs. An error from either arrives bare, not in an exception group."""
    try:
        async with anyio.create_task_group() as group:
            group.start_soon(companion)
            result = await work()
            group.cancel_scope.cancel()
    except BaseExceptionGroup as errors:
        error = errors.exceptions[0]
        raise error from error.__cause__
    return result


async def offload(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Runs blocking work in a thread. Cancelling it ends the programs that the thread is waiting for."""
    helpers = Helpers()

    async def end_helpers_when_cancelled() -> None:
        try:
            await anyio.sleep_forever()
        finally:
            helpers.cancel()

    def in_thread() -> T:
        HELPERS.set(helpers)
        return work(*arguments)

    try:
        return await alongside(lambda: anyio.to_thread.run_sync(in_thread), end_helpers_when_cancelled)
    finally:
        await anyio.lowlevel.checkpoint_if_cancelled()  # a cancellation outranks the error that it caused


@asynccontextmanager
async def exclusive(path: Path) -> AsyncIterator[bool]:
    """Holds a lock between processes, and gives True if another process had it first. The wait can be cancelled."""
    waited = False
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                waited = True
                await anyio.sleep(0.05)
        yield waited
