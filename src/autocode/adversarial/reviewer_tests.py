"""Runs a test file that a reviewer wrote, on the candidate and on the base. Objections and challenges both use it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from autocode.adversarial.added_tests import failing_again, results_in, run_added
from autocode.adversarial.patching import RequireRun, with_files
from autocode.git.store import Store
from autocode.model.assessment import ListedTest
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.runs import Run, RunSpec, TestResult
from autocode.model.text import one_line
from autocode.process.concurrency import offload
from autocode.proof.runs import Untrusted
from autocode.review.reply import TestFile
from autocode.source import parse

_NAME = re.compile(r"(?!-|\.\.?$|\.git$)[\w.@+\[\]() -]{1,100}", re.IGNORECASE)  # of a file or folder

# pytest and unittest also collect what a file imports, which after `from library import *` can be a whole suite.
_OWN_TESTS_ONLY = """

for _name, _value in list(globals().items()):
    if callable(_value) and getattr(_value, "__module__", __name__) != __name__ and _name not in {used!r}:
        if _name.lower().startswith("test") or hasattr(_value, "assertEqual"):
            del globals()[_name]
_name = _value = None
"""


@dataclass(frozen=True)
class Tried:
    """A file that ran, with the results of its tests."""

    file: TestFile
    passed: Sequence[TestResult]
    failed: Sequence[TestResult]  # by the product's behaviour, twice
    has_errors: bool  # some test neither passed nor failed in that way
    on_base: Sequence[TestResult]  # empty if none failed
    name_in_record: str

    @property
    def shows_a_regression(self) -> bool:
        passed_before = {test.id for test in self.on_base if test.outcome == "passed"}
        return any(test.id in passed_before for test in self.failed)

    @property
    def failures(self) -> list[ListedTest]:
        before = {test.id: test for test in self.on_base}
        return [
            ListedTest(test.id, f"{_outcome(test)}; before the change it {_outcome(before.get(test.id))}")
            for test in self.failed
        ]


@dataclass(frozen=True)
class Unusable:
    file: TestFile
    problem: str  # a clause that follows the file's name


@dataclass(frozen=True)
class ReviewerTests:
    """Runs the files that were written for one condition."""

    condition: Condition
    change: ChangeSet
    store: Store
    require: RequireRun
    seconds: float  # for one run, since a test may show a fault by hanging
    keep: Callable[[str, bytes], str]  # puts a file in the record, and returns its name there

    async def run(self, file: TestFile) -> Tried | Unusable:
        change, paths, contents = self.change, [file.path], {file.path: _as_run(file)}
        if problem := path_problem(file.path, change):
            return Unusable(file, problem)
        checks = [self.condition.command] if self.condition.command else []
        candidate = await offload(with_files, self.store, change.trees.candidate, contents)
        try:
            first = await run_added(self._run, change, checks, candidate, paths, paths)
            if first is None:
                return Unusable(file, "is of a kind that no known test runner runs")
            failed = await failing_again(self._run, change, first, paths)
        except Untrusted as untrusted:
            return Unusable(file, f"gave a run that cannot be trusted ({one_line(untrusted.finding.text, 400)})")
        results = results_in(first, paths)
        passed = [test for test in results if test.outcome == "passed" and not test.vacuous]
        if not failed and not passed:
            return Unusable(file, _why_unusable(first, file.path))
        on_base = await self._on_the_base(first.spec, contents) if failed else []
        has_errors = any(test.outcome != "passed" and test not in failed for test in results)
        return Tried(file, passed, failed, has_errors, on_base, self.keep(file.path, file.content.encode()))

    async def _on_the_base(self, spec: RunSpec, contents: dict[str, bytes]) -> list[TestResult]:
        base = await offload(with_files, self.store, self.change.trees.flip, contents)
        try:
            run = await self.require(self.condition.id, replace(spec, tree=base), self.seconds)
            return results_in(run, [*contents, ""])
        except Untrusted:
            return []

    async def _run(self, spec: RunSpec) -> Run:
        """Of a run that cannot be trusted only the failures count, or else tampering could hide them."""
        spec = replace(spec, exclusive=spec.exclusive or self.condition.exclusive)
        try:
            run = await self.require(self.condition.id, spec, self.seconds)
        except Untrusted as untrusted:
            made = untrusted.run
            if made is None or made.spec != spec or not (failed := made.report.having("failed")):
                raise
            run = replace(made, report=replace(made.report, tests={test.id: test for test in failed}))
        return await self._with_its_file_named(run)

    async def _with_its_file_named(self, run: Run) -> Run:
        """TAP and some reports name no files. The added file's results are then those that a run without it lacks."""
        (path,), tests = run.spec.added_tests, run.report.tests
        if results_in(run, [path]) or all(test.file for test in tests.values()):
            return run
        spec = RunSpec(run.command, self.change.trees.candidate, "candidate", exclusive=self.condition.exclusive)
        others = (await self.require(self.condition.id, spec, self.seconds)).report.tests
        named = {
            name: replace(test, file=path)
            for name, test in tests.items()
            if not test.file and (name not in others or others[name].outcome != test.outcome)
        }
        return replace(run, report=replace(run.report, tests=tests | named))


def path_problem(path: str, change: ChangeSet) -> str:
    """Why no new file may be written at this path; empty if one may. Case is ignored, as some file systems do."""
    if not all(map(_NAME.fullmatch, path.split("/"))) or len(path) > 300:
        return "is not a plain path inside the checkout"
    taken = {name.casefold() for name in (*change.paths, *change.held)}
    wanted = PurePosixPath(path.casefold())
    meets_a_file = any(str(part) in taken for part in (wanted, *wanted.parents))
    is_a_folder = any(name.startswith(f"{wanted}/") for name in taken)
    return "exists already" if meets_a_file or is_a_folder else ""


def _as_run(file: TestFile) -> bytes:
    source = file.content.encode()
    syntax = parse(file.path, source) if file.path.endswith(".py") else None
    if syntax is None:
        return source
    tokens = [token for function in syntax.functions for token in syntax.tokens_in(function.node)]
    used = {token.text for token in tokens if token.kind == "name"}
    return source + _OWN_TESTS_ONLY.format(used=sorted(used)).encode()


def _why_unusable(run: Run, path: str) -> str:
    for test in results_in(run, [path]) or run.report.having("broken"):
        if test.failure:
            message = one_line(test.failure.message, 400)
            return f"did not load, has an error of its own, or failed only once in two runs ({message})"
    return f"ran no test that checks something ({one_line(run.output_tail[-300:])})"


def _outcome(test: TestResult | None) -> str:
    if test is None:
        return "did not run"
    return f"{test.outcome} ({one_line(test.failure.message, 200)})" if test.failure else test.outcome
