"""The one way to run a command on a tree."""

from pathlib import Path
from typing import Protocol

from autocode.model.runs import Run, RunSpec
from autocode.process.credentials import Mask
from autocode.process.spawn import Limit


class Executor(Protocol):
    async def run(self, spec: RunSpec, limit: Limit, priority: int = 0) -> Run:
        """The lowest priority goes first. Time spent queued does not count against the limit."""

    async def result(self, spec: RunSpec) -> Run:
        """Waits for a run that someone else asks for."""


class Logs(Protocol):
    """Where runs leave their files. The names returned are relative to `folder`."""

    folder: Path
    mask: Mask

    def keep_log(self, side: str, data: bytes) -> str: ...

    def keep_artifacts(self, log: str, source: Path) -> tuple[str, ...]: ...
