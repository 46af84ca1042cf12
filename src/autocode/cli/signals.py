"""Runs async work so that a signal cancels it, and every child is gone before we exit."""

import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

T = TypeVar("T")


def run(work: Callable[[], Awaitable[T]]) -> T:
    """Raises KeyboardInterrupt after SIGINT, SIGTERM or SIGHUP."""
    results: list[T] = []
    errors: list[Exception] = []

    async def until_a_signal() -> None:
        async def work_then_stop() -> None:
            try:
                results.append(await work())
            except Exception as error:  # carried past the task group, which would wrap it
                errors.append(error)
            group.cancel_scope.cancel()

        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as group:
                group.start_soon(work_then_stop)
                await anext(signals)
                group.cancel_scope.cancel()

    anyio.run(until_a_signal, backend="trio")
    if errors:
        raise errors[0]
    if not results:
        raise KeyboardInterrupt
    return results[0]
