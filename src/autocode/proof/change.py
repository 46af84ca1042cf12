"""What the proof knows about the change, apart from how it ran."""

import ast
import posixpath
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from autocode.model.edits import Edit
from autocode.model.runs import Failure, Run, TestResult


@dataclass(frozen=True)
class ChangeFacts:
    paths: Collection[str]  # of the base and the candidate together
    added: Collection[str]
    programs: Collection[str]  # named after added files, or defined in changed shell scripts and Makefiles
    test_side: Collection[str]  # the changed paths that are, or whose test parts have changed
    python_tests: Mapping[str, Edit]  # the changed test-side Python files
    manifests: str  # the text of the base's dependency lists

    def adds_program(self, name: str) -> bool:
        return posixpath.basename(name) in self.programs

    def leaves_as_it_was(self, test: TestResult) -> bool:
        """For a Python test: neither it nor any helper beside it has been edited."""
        edited = _edited_functions(self.python_tests[test.file]) if test.file in self.python_tests else set()
        name = test.id.partition("[")[0].rpartition("::")[2]
        return all(other != name and other.startswith("test") for other in edited)

    def declares(self, package: str) -> bool:
        name = re.escape(package.split(".")[0]).replace("_", "[-_]")
        return bool(re.search(rf"(?<![a-z])(py(thon-)?)?{name}(?![a-z])", self.manifests, re.IGNORECASE))

    def has_module(self, name: str) -> bool:
        """One nested in a package does not count: `backends/redis.py` is not what `import redis` finds."""
        module = re.compile(rf"(.*/)?{re.escape(name.replace('.', '/'))}(/.*)?\.py")
        roots = (match[1] or "" for path in self.paths if (match := module.fullmatch(path)))
        return any(f"{root}__init__.py" not in self.paths for root in roots)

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


@lru_cache(maxsize=64)
def _edited_functions(edit: Edit) -> set[str]:
    return {name for name, _ in _functions(edit.after) - _functions(edit.before)}


def _functions(source: bytes) -> set[tuple[str, str]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(source))
        return {
            (node.name, ast.dump(node)) for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }
    except (SyntaxError, ValueError, RecursionError):  # newer syntax than ours: take every function for edited
        return {("", source.hex())}
