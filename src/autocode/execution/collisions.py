"""Tells when a project's runs get in each other's way, as on one database, and remembers that they must take turns."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache
from pathlib import Path

from autocode.execution.cache import Cache
from autocode.model.digest import digest
from autocode.model.runs import Run
from autocode.process.concurrency import exclusive


def failed_only_crowded(crowded: Run, alone: Run) -> list[str]:
    """The tests that failed beside another command and passed with none, or else the command if that did."""

    def subject(run: Run) -> object:
        return run.command, run.spec.tree, run.spec.broken, run.spec.restored

    if not crowded.crowded or alone.crowded or crowded.spec.static or subject(crowded) != subject(alone):
        return []
    if failing := {test.id for test in crowded.report.failing if test.outcome == "failed"}:
        return [test.id for test in alone.report.having("passed") if test.id in failing]
    got_further = bool(alone.report.having("passed")) and not crowded.report.having("passed")
    has_recovered = got_further or (alone.succeeded and alone.spec.only == crowded.spec.only)
    return [crowded.command] if has_recovered and not crowded.succeeded else []


class Collisions:
    """What is known of one repository, in all its worktrees. It is forgotten when its use of slots changes."""

    def __init__(self, results: Cache, repository: Path, uses_of_slots: Callable[[], object]) -> None:
        self._cache = results
        self._name = digest(["collisions", str(repository)])
        self._uses_of_slots = cache(lambda: digest(uses_of_slots()).encode())

    @property
    def are_known(self) -> bool:
        """Another verification may find them at any moment."""
        remembered = self._cache.read(self._name)
        return remembered is not None and remembered == self._uses_of_slots()

    def remember(self) -> None:
        self._cache.write(self._name, self._uses_of_slots())

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits until no other verification of the repository is running a command."""
        async with AsyncExitStack() as lock:
            with suppress(OSError):  # as inside an agent's own sandbox
                await lock.enter_async_context(exclusive(self._cache.folder.with_name(f"turn-{self._name}.lock")))
            yield
