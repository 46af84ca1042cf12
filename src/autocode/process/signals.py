"""Runs async work so that a signal cancels it, and every child is gone before we exit."""

import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from autocode.process.concurrency import alongside

T = TypeVar("T")


def run(work: Callable[[], Awaitable[T]]) -> T:
    """Raises KeyboardInterrupt after SIGINT, SIGTERM or SIGHUP."""

    async def until_a_signal() -> T:
        async def cancel_on_signal() -> None:
            await anext(signals)
            scope.cancel()

        with (
            anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals,
            anyio.CancelScope() as scope,
        ):
            return await alongside(work, cancel_on_signal)
        raise KeyboardInterrupt

    return anyio.run(until_a_signal, backend="trio")
