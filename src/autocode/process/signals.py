"""Runs async work so that a signal cancels it, and every child is gone before we exit."""

import signal
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import anyio

from autocode.process import interruption
from autocode.process.concurrency import alongside

T = TypeVar("T")
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(work: Callable[[], Awaitable[T]]) -> T:
    """Raises KeyboardInterrupt after SIGINT, SIGTERM or SIGHUP."""

    async def until_a_signal() -> T:
        async def cancel_on_signal() -> None:
            await anext(signals)
            scope.cancel()

        with anyio.open_signal_receiver(*_ENDINGS) as signals, anyio.CancelScope() as scope:
            for ending in _ENDINGS:
                signal.signal(ending, partial(_note_and_pass_on, signal.getsignal(ending)))
            return await alongside(work, cancel_on_signal)
        raise KeyboardInterrupt

    return anyio.run(until_a_signal, backend="trio")


def _note_and_pass_on(handler: Any, *arguments: object) -> None:
    """The event loop hears of a signal only at its next turn, which a long removal would put off."""
    interruption.note()
    handler(*arguments)
