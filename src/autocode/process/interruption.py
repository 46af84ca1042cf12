"""Whether we were told to end, for clean-up that no cancellation reaches. Standard library only."""

import math
import time

_SECONDS_TO_TIDY = 2
_deadline = math.inf


def note() -> None:
    global _deadline
    _deadline = min(_deadline, time.monotonic() + _SECONDS_TO_TIDY)


def is_overdue() -> bool:
    return time.monotonic() > _deadline
