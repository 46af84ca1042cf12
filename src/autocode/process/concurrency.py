"""Runs async steps side by side."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import anyio

T = TypeVar("T")


async def gather(steps: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Runs the steps at once, and returns their results in order."""
    results: dict[int, T] = {}

    async def take(number: int, step: Callable[[], Awaitable[T]]) -> None:
        results[number] = await step()

    async with anyio.create_task_group() as group:
        for number, step in enumerate(steps):
            group.start_soon(take, number, step)
    return [results[number] for number in sorted(results)]
