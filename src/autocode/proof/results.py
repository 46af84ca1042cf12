"""Reads a run result by result, and finds the same test in another run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from autocode.inputs import shell
from autocode.model.runs import ENVIRONMENT, Failure, Outcome, Run, TestResult

_VOLATILE = re.compile(r"\[.*\]|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(0x)?[0-9a-f]{8,}|\d+", re.IGNORECASE)
OUR_PATH = re.compile(r"/\S*/ac-\d+/\S*")  # in a scratch checkout or a command's temp folder
_PREPARATIONS = ("cd", "source", ".", "export", "set")
_TASK_RUNNERS = ("make", "just", "task", "tox", "nox", "npm", "pnpm", "yarn")
_NOISE = re.compile(r"(?<!\S)(\S*\d|\W?(\.git/tmp)?/)\S*")  # in an overlay, `.git/tmp` is the temp folder


@dataclass(frozen=True)
class ExitStatus:
    """How a command ended, where no failed test explains that. It is repeated and compared as a test is."""

    command: str
    outcome: Outcome
    failure: Failure | None = None
    file: ClassVar[str] = ""  # so a repeat cannot be narrowed to it

    @property
    def id(self) -> str:
        """What it is listed under."""
        return self.command


Result = TestResult | ExitStatus
PairingKey = Callable[[TestResult], object]


def by_stem(test: TestResult) -> object:
    """What is left of an id without its parameters, numbers, addresses and UUIDs, any of which may vary."""
    return test.file, _VOLATILE.sub("", test.id.removeprefix(test.file))


def by_name(test: TestResult) -> object:
    """For a test that has moved to another file."""
    return test.name if test.name.path else test.id


def by_file(test: TestResult) -> object:
    return test.file


def passed(result: Result | None) -> bool:
    return result is not None and result.outcome == "passed"


def failed(result: Result | None) -> bool:
    return result is not None and result.outcome in ("failed", "broken")


def same_way(first: Result, second: Result) -> bool:
    """Whether two results have one outcome, and one kind of error."""

    def way(result: Result) -> tuple[str, ...]:
        return (result.outcome, result.failure.cause, result.failure.kind) if result.failure else (result.outcome,)

    return way(first) == way(second)


def same_message(first: Result, second: Result) -> bool:
    """For two runs of one tree. Absolute paths, and words with a digit in them, are left out."""
    ours, theirs = (result.failure.message if result.failure else "" for result in (first, second))
    return ours == theirs or _NOISE.sub("", ours) == _NOISE.sub("", theirs)


def is_only_the_runner(run: Run) -> bool:
    """As opposed to a script or a task around it, or a second step beside it."""
    steps = [words for words in shell.programs(run.command) if words[0] not in _PREPARATIONS]
    if len(steps) != 1 or steps[0][0] in _TASK_RUNNERS:
        return False
    programs = {re.split("[: ]", runner)[0] for runner in run.report.runners}
    return not programs.isdisjoint(map(posixpath.basename, steps[0]))


class Results:
    """One run's tests and its exit status."""

    def __init__(self, run: Run, with_unfinished: bool = False) -> None:
        """`with_unfinished` counts the tests that started and never ended, as failures."""
        self.run = run
        self.tests = run.report.tests
        if with_unfinished:
            self.tests = {test.id: test for test in run.report.unfinished} | self.tests
        self.exit_status = _exit_status(run)

    def __iter__(self) -> Iterator[Result]:
        yield from self.tests.values()
        if self.exit_status:
            yield self.exit_status

    @property
    def passing(self) -> list[Result]:
        return list(filter(passed, self))

    @property
    def failing(self) -> list[Result]:
        return list(filter(failed, self))

    def in_file(self, path: str) -> list[TestResult]:
        return self._by_file.get(path, [])

    def of(self, result: Result) -> Result | None:
        """What this run says about another run's result.

        A file that did not load answers for its tests, and tests that ran answer for their file.
        """
        if isinstance(result, ExitStatus):
            return self.exit_status
        if result.id in self.tests:
            return self.tests[result.id]
        if _is_for_a_whole_file(result) and result.file in self._loaded_places:
            return replace(result, outcome="passed", failure=None)
        for place in _places(result.file):
            if place in self._for_whole_files:
                return self._for_whole_files[place]
        return None

    def matching(
        self, results: Iterable[Result], source: "Results", keys: Sequence[PairingKey] = (by_stem,)
    ) -> dict[str, Result | None]:
        """Our result for each of `results`, which are `source`'s. Ids that only one run has are paired by `keys`."""
        matches = {result.id: self.of(result) for result in results}
        if None in matches.values():
            theirs, ours = source._unknown_to(self), self._unknown_to(source)
            for key in keys:
                matches |= {their.id: our for their, our in _take_pairs(theirs, ours, key) if their.id in matches}
        return matches

    def _unknown_to(self, other: "Results") -> dict[str, TestResult]:
        tests = self.run.report.tests.values()
        return {test.id: test for test in tests if not _is_for_a_whole_file(test) and other.of(test) is None}

    @cached_property
    def _by_file(self) -> dict[str, list[TestResult]]:
        by_file = defaultdict(list)
        for test in self.run.report.tests.values():
            by_file[test.file].append(test)
        return by_file

    @cached_property
    def _for_whole_files(self) -> dict[str, TestResult]:
        return {test.file.rstrip("."): test for test in self.run.report.tests.values() if _is_for_a_whole_file(test)}

    @cached_property
    def _loaded_places(self) -> set[str]:
        files = {test.file for test in self.run.report.having("passed", "failed", "xfailed")}
        return {place for file in files for place in _places(file)}


def _exit_status(run: Run) -> ExitStatus | None:
    """A run that was cut short or narrowed has none that could be compared, and failed tests explain a red one."""
    if not run.is_complete or run.spec.only is not None or (run.report.failing and not run.spec.keep_going):
        return None
    if run.succeeded:
        return ExitStatus(run.command, "passed")
    last_lines = Failure("behaviour", "\n".join(run.output_tail.strip().splitlines()[-3:]))
    environment_first = sorted(run.report.failures, key=lambda failure: failure.cause not in ENVIRONMENT)
    return ExitStatus(run.command, "failed", environment_first[0] if environment_first else last_lines)


def _is_for_a_whole_file(test: TestResult) -> bool:
    return test.outcome == "broken" or test.id == test.file


def _places(path: str) -> Iterator[str]:
    """The file, then each folder above it, then "" for the whole project."""
    while path.strip("/"):
        yield path
        path = posixpath.dirname(path)
    yield ""


def _take_pairs(
    theirs: dict[str, TestResult], ours: dict[str, TestResult], key: PairingKey
) -> Iterator[tuple[TestResult, TestResult]]:
    """Takes the pairs out of both. Passes are paired first, so only a change in their number shows."""
    groups: dict[object, list[TestResult]] = defaultdict(list)
    for test in sorted(ours.values(), key=passed):
        groups[key(test)].append(test)
    for test in sorted(theirs.values(), key=passed, reverse=True):
        if group := groups.get(key(test)):
            yield theirs.pop(test.id), ours.pop(group.pop().id)
