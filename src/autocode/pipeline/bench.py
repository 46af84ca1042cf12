"""What the verifiers of one run share."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

import anyio

from autocode.model.verification import Progress
from autocode.pipeline.executor import Executor
from autocode.pipeline.stage import Stage
from autocode.record.builder import RecordBuilder

T = TypeVar("T")
Watcher = Callable[[Progress], None]


@dataclass(frozen=True)
class Bench:
    stage: Stage
    executor: Executor
    draft: RecordBuilder
    watch: Watcher
    limitations: list[str] = field(default_factory=list)  # what this run did not establish


async def together(steps: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Runs the steps at once, and returns their results in order."""
    results: dict[int, T] = {}

    async def take(number: int, step: Callable[[], Awaitable[T]]) -> None:
        results[number] = await step()

    async with anyio.create_task_group() as group:
        for number, step in enumerate(steps):
            group.start_soon(take, number, step)
    return [results[number] for number in sorted(results)]
