"""What an analyzer is given. It returns an `Analysis` for each subject's id, or for PROOF."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from autocode.checkout.store import FILE, Store, Tree
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.job import Job
from autocode.model.observations import Analysis
from autocode.model.runs import Run, RunSpec, TestResult
from autocode.process.offload import offload


@dataclass(frozen=True)
class Subject:
    """A condition that is met so far."""

    condition: Condition
    run: Run | None  # its check, or the suite, on the candidate
    flips: Sequence[TestResult] = ()  # as they passed in `run`; with exit codes only, one named by the command
    base: Run | None = None  # the run in which they did not pass


@dataclass(frozen=True)
class AnalysisContext:
    job: Job
    change: ChangeSet
    subjects: Sequence[Subject]
    store: Store
    run: Callable[[str, RunSpec, float], Awaitable[Run]]  # given the condition whose time it takes, and a limit
    time_left: Callable[[str], float]

    def files(self, tree: str) -> Tree:
        return Tree(self.store, tree)

    async def overlay(self, tree: str, files: Mapping[str, bytes]) -> str:
        """The id of `tree` with these files laid over it."""

        def build() -> str:
            modes = {path: entry.mode for path in files if (entry := self.store.entries(tree).get(path))}
            return self.store.edited(tree, {path: self.store.add(files[path], modes.get(path, FILE)) for path in files})

        return await offload(build)


Analyzer = Callable[[AnalysisContext], Awaitable[Mapping[str, Analysis]]]
