"""Reads a run test by test, and finds the same test in another run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from autocode.model.runs import ENVIRONMENT, Failure, Run, TestResult

Key = Callable[[TestResult], object]
_VOLATILE = re.compile(r"\[.*\]|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(0x)?[0-9a-f]{8,}|\d+", re.IGNORECASE)
_NOISE = re.compile(r"(?<!\S)(\S*\d|\W?/)\S*")


def by_stem(test: TestResult) -> object:
    """What is left of an id without its parameters, numbers, addresses and UUIDs."""
    return test.file, _VOLATILE.sub("", test.id.removeprefix(test.file))


def by_name(test: TestResult) -> object:
    return test.id.partition("::")[2] or test.id


def by_file(test: TestResult) -> object:
    return test.file


def passed(test: TestResult | None) -> bool:
    return test is not None and test.outcome == "passed"


def failed(test: TestResult | None) -> bool:
    return test is not None and test.outcome in ("failed", "broken")


def same_way(one: TestResult, other: TestResult) -> bool:
    """Whether two results have one outcome, and one kind of error."""
    return _way(one) == _way(other)


def same_message(one: TestResult, other: TestResult) -> bool:
    first, second = (test.failure.message if test.failure else "" for test in (one, other))
    return first == second or without_noise(first) == without_noise(second)


def without_noise(message: str) -> str:
    """Absolute paths, and words with a digit in them, are left out, since they differ from run to run."""
    return _NOISE.sub("", message)


def _way(test: TestResult) -> tuple[str, ...]:
    return (test.outcome, test.failure.cause, test.failure.kind) if test.failure else (test.outcome,)


class Results:
    """The command's exit status counts as one more test, named by the command, unless a failed test explains it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.tests = dict(run.report.tests)
        if run.is_complete and run.spec.only is None and not run.report.failing:
            self.tests[run.command] = _exit_status(run)

    @property
    def passing(self) -> list[TestResult]:
        return list(filter(passed, self.tests.values()))

    @property
    def failing(self) -> list[TestResult]:
        return list(filter(failed, self.tests.values()))

    def is_exit_status(self, test: TestResult) -> bool:
        return test.id == self.run.command

    def of(self, test: TestResult) -> TestResult | None:
        """A file that did not load answers for its tests, and tests that ran answer for their file."""
        if test.id in self.tests or self.is_exit_status(test):
            return self.tests.get(test.id)
        if _is_unit(test) and test.file in self._loaded:
            return replace(test, outcome="passed", failure=None)
        return next((self._units[place] for place in _places(test.file) if place in self._units), None)

    def in_file(self, path: str) -> list[TestResult]:
        return self._by_file.get(path, [])

    def matching(
        self, tests: Iterable[TestResult], source: "Results", keys: Sequence[Key] = (by_stem,)
    ) -> dict[str, TestResult | None]:
        """Our result for each of `tests`, which are `source`'s. Ids that only one run has are paired by `keys`."""
        found = {test.id: self.of(test) for test in tests}
        if None in found.values():
            theirs, ours = source._only_here(self), self._only_here(source)
            for key in keys:
                found |= {one.id: other for one, other in _pairs(theirs, ours, key) if one.id in found}
        return found

    def _only_here(self, other: "Results") -> dict[str, TestResult]:
        tests = self.run.report.tests.values()
        return {test.id: test for test in tests if not _is_unit(test) and other.of(test) is None}

    @cached_property
    def _by_file(self) -> dict[str, list[TestResult]]:
        found = defaultdict(list)
        for test in self.run.report.tests.values():
            found[test.file].append(test)
        return found

    @cached_property
    def _units(self) -> dict[str, TestResult]:
        return {test.file.rstrip("."): test for test in self.run.report.tests.values() if _is_unit(test)}

    @cached_property
    def _loaded(self) -> set[str]:
        ran = {test.file for test in self.run.report.having("passed", "failed", "xfailed")}
        return {place for file in ran for place in _places(file)}


def _exit_status(run: Run) -> TestResult:
    if run.succeeded:
        return TestResult(run.command, "passed")
    faults = sorted(run.report.failures, key=lambda failure: failure.cause not in ENVIRONMENT)
    last_lines = Failure("behaviour", "\n".join(run.output_tail.strip().splitlines()[-3:]))
    return TestResult(run.command, "failed", failure=faults[0] if faults else last_lines)


def _is_unit(test: TestResult) -> bool:
    return test.outcome == "broken" or test.id == test.file


def _places(path: str) -> Iterator[str]:
    """The file, then each folder above it, then "" for the whole project."""
    while path.strip("/"):
        yield path
        path = posixpath.dirname(path)
    yield ""


def _pairs(
    theirs: dict[str, TestResult], ours: dict[str, TestResult], key: Key
) -> Iterator[tuple[TestResult, TestResult]]:
    """Takes the pairs out of both. Passes are paired first, so only a change in their number shows."""
    groups: dict[object, list[TestResult]] = defaultdict(list)
    for test in sorted(ours.values(), key=passed):
        groups[key(test)].append(test)
    for test in sorted(theirs.values(), key=passed, reverse=True):
        if group := groups.get(key(test)):
            yield theirs.pop(test.id), ours.pop(group.pop().id)
