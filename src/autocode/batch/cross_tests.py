"""Runs one candidate on another's new tests, inside a worker."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from autocode.adversarial.added_tests import RunOne, failing_again, results_in, run_added
from autocode.checkout.scratch import scratch_space
from autocode.execution.environment import RunEnvironment, prepare_environment
from autocode.execution.launcher import Launcher
from autocode.execution.local import LocalExecutor
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.runs import Run, RunSpec
from autocode.process.concurrency import offload
from autocode.process.installation import state_home
from autocode.process.spawn import Limit
from autocode.record.builder import RecordBuilder
from autocode.record.secrets import change_mask


@dataclass(frozen=True)
class NewTests:
    files: Mapping[str, tuple[bytes, str]] = field(default_factory=dict)  # content and mode, helpers included
    to_run: tuple[str, ...] = ()
    ids: frozenset[str] = frozenset()  # those that pass on their own candidate


async def own_tests(job: Job, old: frozenset[str]) -> NewTests | Trouble:
    """`old` are the tests that the base had already."""
    try:
        async with _opened(job) as (environment, run):
            change, store = environment.change, environment.store
            entries = store.entries(change.trees.candidate)
            paths = [path for path, file in change.files.items() if file.role == "test" and not file.is_deleted]
            to_run = tuple(path for path in paths if change.files[path].holds_tests)
            if not to_run:
                return NewTests()
            ran = await run_added(run, change, job.plan.commands, change.trees.candidate, to_run, ())
            passed = {test.id for test in results_in(ran, to_run) if test.outcome == "passed"} if ran else set()
            files = {path: (store.read(entries[path]), entries[path].mode) for path in paths}
            return NewTests(files, to_run, frozenset(passed - old))
    except (Refused, Trouble, OSError) as error:
        return Trouble(str(error))


async def failures(job: Job, rivals: Mapping[str, NewTests]) -> dict[str, list[str]] | Trouble:
    """By rival. A test that does not load here, or needs a name that this candidate lacks, is not among them."""
    try:
        async with _opened(job) as (environment, run):
            return {name: await _failures(environment, run, tests) for name, tests in rivals.items()}
    except (Refused, Trouble, OSError) as error:
        return Trouble(str(error))


async def _failures(environment: RunEnvironment, run: RunOne, tests: NewTests) -> list[str]:
    change, store = environment.change, environment.store
    tree = store.edited(change.trees.candidate, {path: store.add(*file) for path, file in tests.files.items()})
    ran = await run_added(run, change, environment.job.plan.commands, tree, tests.to_run, tests.files)
    failed = await failing_again(run, change, ran, tests.to_run) if ran else []
    return [test.id for test in failed if test.id in tests.ids]


@asynccontextmanager
async def _opened(job: Job) -> AsyncIterator[tuple[RunEnvironment, RunOne]]:
    with scratch_space(job.root) as folder:
        environment = await offload(prepare_environment, job, folder, state_home())
        logs = RecordBuilder(folder / "record", await offload(change_mask, environment))
        executor = LocalExecutor(Launcher(environment, logs).launch, 1)

        async def run(spec: RunSpec) -> Run:
            return await executor.run(spec, Limit(job.settings.check_timeout))

        yield environment, run
