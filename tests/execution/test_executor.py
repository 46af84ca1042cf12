"""Collisions between our own runs."""

import anyio
import pytest

from autocode.execution.cache import result_cache
from autocode.execution.collisions import Collisions
from autocode.execution.executor import Executor
from autocode.model.runs import Exited, Run, RunSpec, TestReport, TestResult
from autocode.process.concurrency import gather
from autocode.process.spawn import Limit

pytestmark = pytest.mark.anyio
PASSED = TestReport(tests={"t": TestResult("t", "passed")})


async def run_together(launch, number):
    executor = Executor(launch, number, has_tests=True)
    runs = await gather(lambda n=n: executor.run(RunSpec(str(n), "tree", "base"), Limit(9)) for n in range(number))
    return runs, executor.runs


async def test_a_run_that_dies_beside_another_before_any_test_is_made_again_alone():
    database = anyio.Lock()

    async def launch(spec, limit):
        if database.locked():
            return Run(spec, Exited(2), 0.0, TestReport(), "log")
        async with database:
            await anyio.wait_all_tasks_blocked()
            await anyio.sleep(0.05)
        return Run(spec, Exited(0), 0.0, PASSED, "log")

    runs, made = await run_together(launch, 3)
    assert all(run.succeeded and not run.spec.exclusive for run in runs) and len(made) == 5


async def test_commands_that_run_no_tests_are_not_all_repeated():
    async def launch(spec, limit):
        await anyio.sleep(0.01)
        return Run(spec, Exited(1), 0.0, TestReport(), "log")

    runs, made = await run_together(launch, 20)
    assert not any(run.succeeded for run in runs) and len(made) <= 23


def test_collisions_are_forgotten_once_the_project_uses_slots(tmp_path):
    def collisions(*lines):
        return Collisions(result_cache(tmp_path), tmp_path / "repository", lambda: lines)

    assert not collisions().are_known
    collisions().remember()
    assert collisions().are_known and not collisions("NAME = os.environ['AUTOCODE_SLOT']").are_known
