"""A lock between processes whose wait can be cancelled."""

import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio


@asynccontextmanager
async def exclusive(path: Path) -> AsyncIterator[bool]:
    """Gives True if another process had it first."""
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
