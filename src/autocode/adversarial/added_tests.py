"""Runs test files that are no part of a change, with the project's own runner."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import replace

from autocode.inputs.shell import command_for_tests
from autocode.model.change import ChangeSet
from autocode.model.runs import Failure, Run, RunSpec, TestResult
from autocode.proof.causes import with_own_modules_recognised

RunOne = Callable[[RunSpec], Awaitable[Run]]


async def run_added(
    run: RunOne, change: ChangeSet, checks: Iterable[str], tree: str, files: Collection[str], added: Collection[str]
) -> Run | None:
    """Runs `files` with the first command that reaches them: a suite, a check, or their runner's usual command.

    `added` holds every path that was laid over `tree`. None means that there is no command to try.
    """
    commands = [*change.suites, *checks]
    if usual := command_for_tests(" ".join(files)):
        commands.append(usual)
    last = None
    for command in dict.fromkeys(commands):
        spec = RunSpec(command, tree, "added", only=frozenset(files), added_tests=frozenset(added))
        last = with_own_modules_recognised(await run(spec), change)
        if results_in(last, files):
            break
    return last


async def failing_again(run: RunOne, change: ChangeSet, first: Run, files: Collection[str]) -> list[TestResult]:
    """The tests that failed by the product's behaviour, and did so again with nothing beside them."""
    failed = [test for test in results_in(first, files) if _failed_by_behaviour(test)]
    if not failed:
        return []
    again = with_own_modules_recognised(await run(replace(first.spec, attempt=1, exclusive=True)), change)
    confirmed = {test.id for test in results_in(again, files) if _failed_by_behaviour(test)}
    return [test for test in failed if test.id in confirmed]


def results_in(run: Run, files: Collection[str]) -> list[TestResult]:
    """A test that was under way when time ran out has failed by hanging."""
    hang = Failure("hang", "it did not finish in time")
    hung = [replace(test, outcome="failed", failure=hang) for test in run.report.unfinished if run.timed_out]
    return [test for test in (*run.report.tests.values(), *hung) if test.file in files]


def _failed_by_behaviour(test: TestResult) -> bool:
    """As opposed to a name that the test cannot find, a file that does not load, or the environment."""
    return test.outcome == "failed" and (test.failure is None or test.failure.cause in ("behaviour", "hang"))
