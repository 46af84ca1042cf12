"""Whose doing a failure is, where a reporter cannot tell without knowing the change."""

import posixpath
import re
from dataclasses import replace

from autocode.model.change import ChangeSet
from autocode.model.runs import ENVIRONMENT, Failure, Run, TestResult


def settled(run: Run, change: ChangeSet) -> Run:
    """A reporter cannot tell a package that is not installed from a module that only the other tree has."""
    missing = {failure.subject for failure in run.report.all_failures if failure.cause == "dependency"}
    own = {name for name in missing if _has_module(change, name)}
    if not own:
        return run

    def settle(failure: Failure) -> Failure:
        if failure.cause != "dependency" or failure.subject not in own:
            return failure
        return replace(failure, cause="behaviour" if failure.in_product else "missing-name")

    tests = {
        name: replace(test, failure=test.failure and settle(test.failure)) for name, test in run.report.tests.items()
    }
    return replace(run, report=replace(run.report, tests=tests, failures=tuple(map(settle, run.report.failures))))


def is_environmental(test: TestResult) -> bool:
    return test.failure is not None and test.failure.cause in ENVIRONMENT


def adds_program(change: ChangeSet, failure: Failure) -> bool:
    return failure.cause == "program" and posixpath.basename(failure.subject) in change.programs


def is_a_wrong_import(change: ChangeSet, failure: Failure) -> bool:
    """Product code imports something that is the project's own, or that the base never asked to have installed."""
    if failure.cause != "dependency" or not failure.in_product:
        return False
    package = failure.subject.partition(".")[0]
    name = re.escape(package).replace("_", "[-_]")
    is_declared = re.search(rf"(?<![a-z])(py(thon-)?)?{name}(?![a-z])", change.declared, re.IGNORECASE)
    return _has_module(change, package) or not is_declared


def _has_module(change: ChangeSet, name: str) -> bool:
    """One nested in a package does not count: `backends/redis.py` is not what `import redis` finds."""
    module = re.compile(rf"(.*/)?{re.escape(name.replace('.', '/'))}(/.*)?\.py")
    roots = (match[1] or "" for path in change.paths if (match := module.fullmatch(path)))
    return any(f"{root}__init__.py" not in change.paths for root in roots)
