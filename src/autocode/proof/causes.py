"""Tells the environment's faults from the change's, where a reporter cannot without knowing the change."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from autocode import findings
from autocode.model.assessment import Assessment, Finding
from autocode.model.change import ChangeSet
from autocode.model.runs import CONFINEMENT, ENVIRONMENT, Failure, Run
from autocode.model.text import join_truncated, one_line
from autocode.proof.results import Result
from autocode.proof.wording import about

_FAULTS = {
    "dependency": findings.MISSING_DEPENDENCY,
    "program": findings.MISSING_PROGRAM,
    "port": findings.PORT_IN_USE,
}
FAULT_CODES = {entry.code for entry in (*_FAULTS.values(), findings.SANDBOX_DENIED)}


def is_environmental(result: Result) -> bool:
    return result.failure is not None and result.failure.cause in ENVIRONMENT


def environment_fault(run: Run, fault: Failure) -> Finding:
    if fault.cause in CONFINEMENT:
        entry = findings.SANDBOX_DENIED_A_FOLDER if fault.subject else findings.SANDBOX_DENIED
    else:
        entry = _FAULTS[fault.cause]
    return entry(**about(run), message=one_line(fault.message).rstrip("."), folder=shlex.quote(fault.subject))


def first_environment_fault(run: Run, results: Iterable[Result]) -> list[Finding]:
    """One finding at most, since the other faults are likely to have the same cause."""
    for result in results:
        if result.failure and is_environmental(result):
            return [environment_fault(run, result.failure)]
    return []


def missing_environments(change: ChangeSet, assessments: Iterable[Assessment]) -> tuple[Finding, ...]:
    """They are a reason only once a command has lacked something, since the Python on the PATH may serve as well."""
    lacking = {entry.code for entry in (findings.MISSING_DEPENDENCY, findings.MISSING_PROGRAM, findings.NOT_INSTALLED)}
    codes = {finding.code for assessment in assessments for finding in assessment.findings}
    return change.missing_environments if codes & lacking else ()


def laid_on_dependencies(finding: Finding, manifests: Sequence[str]) -> Finding:
    """With edited manifests and no install command, what `finding` says may be the dependencies' doing."""
    excuse = findings.DEPENDENCIES_CHANGED(
        manifests=join_truncated(manifests, 3), problem=finding.text, command=finding.command, path=manifests[0]
    )
    return replace(excuse, tests=finding.tests, test_count=finding.test_count)


def with_own_modules_recognised(run: Run, change: ChangeSet) -> Run:
    """A reporter cannot tell a package that is not installed from a module that only the other tree has."""
    missing = {failure.subject for failure in run.report.all_failures if failure.cause == "dependency"}
    own_modules = {name for name in missing if _has_module(change, name)}
    if not own_modules:
        return run

    def corrected(failure: Failure) -> Failure:
        if failure.cause != "dependency" or failure.subject not in own_modules:
            return failure
        return replace(failure, cause="behaviour" if failure.in_product else "missing-name")

    tests = {
        test.id: replace(test, failure=corrected(test.failure)) if test.failure else test
        for test in run.report.tests.values()
    }
    return replace(run, report=replace(run.report, tests=tests, failures=tuple(map(corrected, run.report.failures))))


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
    folders = (match[1] or "" for match in map(module.fullmatch, change.paths) if match)
    return any(f"{folder}__init__.py" not in change.paths for folder in folders)
