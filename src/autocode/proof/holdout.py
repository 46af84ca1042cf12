"""Keeps held-out files out of everything that an agent is told."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

from autocode.model.change import ChangeSet
from autocode.model.findings import Assessment, Finding
from autocode.model.runs import Failure, Run, TestResult

HELD = "[held out]"


def concealed_run(run: Run, change: ChangeSet) -> Run:
    """Every message goes, since a test of the author's may quote held-out data."""
    if not change.held or run.spec.tree not in change.check_trees:
        return run

    def conceal(test: TestResult) -> TestResult:
        failure = test.failure and _silent(test.failure)
        if test.file not in change.held:
            return replace(test, failure=failure)
        name = f"{HELD} {hashlib.sha256(test.id.encode()).hexdigest()[:6]}"
        return replace(test, id=name, file=HELD, failure=failure)

    report = replace(
        run.report,
        tests={test.id: test for test in map(conceal, run.report.tests.values())},
        unfinished=tuple(map(conceal, run.report.unfinished)),
        failures=tuple(map(_silent, run.report.failures)),
        tampering=tuple("a test's outcome cannot be trusted" for _ in run.report.tampering[:1]),
    )
    return replace(run, report=report, output_tail="")


def _silent(failure: Failure) -> Failure:
    return replace(failure, message=f"{failure.cause}; details are withheld because of held-out files", file="", line=0)


def concealed(assessment: Assessment, held: Collection[str]) -> Assessment:
    def hide(text: str) -> str:
        for path in sorted(held, key=len, reverse=True):
            text = text.replace(path, HELD)
        return text

    def conceal(finding: Finding) -> Finding:
        placed = finding.at(None) if finding.path in (HELD, *held) else finding
        return replace(placed, text=hide(finding.text), remedy=hide(finding.remedy))

    return replace(assessment, findings=tuple(map(conceal, assessment.findings)))
