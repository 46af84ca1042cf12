"""The hook's deadline. A host takes a hook that runs over its timeout as permission to stop."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

SECONDS_TO_REMEMBER = 10  # for writing the ledger, after the deadline
_LONGEST_ALARM = 86_400.0


class OutOfTime(BaseException):
    """Like KeyboardInterrupt, it must pass every handler of ordinary errors on its way up."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._at - time.monotonic()


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Interrupts blocking work, such as a wait for Git or for a lock. Not for use around an event loop."""
    before = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 0.001), _LONGEST_ALARM))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def _ring(*_: object) -> NoReturn:
    raise OutOfTime
