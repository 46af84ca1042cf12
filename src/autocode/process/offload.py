"""Runs blocking work in a thread, such that cancelling it ends the programs that it is waiting for."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.lowlevel
import anyio.to_thread

from autocode.process.capture import HELPERS, Helpers

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


async def offload(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    helpers = Helpers()
    results: list[T] = []
    errors: list[Exception] = []

    def in_thread() -> None:
        HELPERS.set(helpers)
        try:
            results.append(work(*arguments))
        except Exception as error:  # carried past the task group, which would wrap it
            errors.append(error)

    async def end_helpers_when_cancelled() -> None:
        try:
            await anyio.sleep_forever()
        finally:
            helpers.cancel()

    async with anyio.create_task_group() as group:
        group.start_soon(end_helpers_when_cancelled)
        await anyio.to_thread.run_sync(in_thread)
        group.cancel_scope.cancel()
    await anyio.lowlevel.checkpoint_if_cancelled()
    if errors:
        raise errors[0]
    return results[0]
