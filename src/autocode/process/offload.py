"""Runs blocking work in a thread, such that cancelling it ends the programs that it is waiting for."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar, TypeVarTuple

import anyio
import anyio.lowlevel
import anyio.to_thread

from autocode.process.capture import HELPERS, Helpers

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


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
