"""What the proof knows about the change, apart from how it ran."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from autocode.model.runs import Failure, Run, TestResult


@dataclass(frozen=True)
class ChangeFacts:
    paths: Collection[str]  # of the base and the candidate together
    added: Collection[str]
    programs: Collection[str]  # the names of added files, and of the functions in changed shell scripts
    test_side: Collection[str]  # the changed paths that are, or whose test parts have changed
    manifests: str  # the text of the base's dependency lists

    def adds_program(self, name: str) -> bool:
        return posixpath.basename(name) in self.programs

    def declares(self, package: str) -> bool:
        name = re.escape(package.split(".")[0]).replace("_", "[-_]")
        return bool(re.search(rf"(?<![a-z])(py(thon-)?)?{name}(?![a-z])", self.manifests, re.IGNORECASE))

    def has_module(self, name: str) -> bool:
        stem = "/" + name.replace(".", "/")
        return any(
            path.endswith(".py") and (f"{stem}/" in f"/{path}" or f"/{path}".endswith(f"{stem}.py"))
            for path in self.paths
        )

    def settled(self, run: Run) -> Run:
        """A reporter cannot tell a package that is not installed from a module that only the other tree has."""
        failures = [*run.report.failures, *(test.failure for test in run.report.tests.values() if test.failure)]
        missing = {failure.subject for failure in failures if failure.cause == "dependency"}
        own = set(filter(self.has_module, missing))
        if not own:
            return run

        def settle(failure: Failure) -> Failure:
            if failure.cause != "dependency" or failure.subject not in own:
                return failure
            return replace(failure, cause="behaviour" if failure.in_product else "missing-name")

        def settle_test(test: TestResult) -> TestResult:
            return replace(test, failure=settle(test.failure)) if test.failure else test

        tests = {name: settle_test(test) for name, test in run.report.tests.items()}
        return replace(run, report=replace(run.report, tests=tests, failures=tuple(map(settle, run.report.failures))))
