"""Keeps held-out files out of everything that an agent is told."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace

from autocode.model.change import ChangeSet
from autocode.model.findings import Assessment, Finding
from autocode.model.runs import Failure, NotStarted, Run, TestResult

HELD = "[held out]"

_WITHHELD = "details are withheld because of held-out files"
_ROW = re.compile(r" ?[\[(].*|(?<=/).+", re.DOTALL)  # a test's parameters, or the name of a subtest


def concealed_run(run: Run, change: ChangeSet) -> Run:
    """Every message and parameter goes, since a test of the author's may quote held-out data."""
    if not change.held or not (run.held_out or run.spec.tree in change.check_trees):
        return run

    def conceal(test: TestResult) -> TestResult:
        failure = test.failure and _silent(test.failure)
        if test.file in change.held:
            return replace(test, id=f"{HELD} {_short_digest(test.id)}", file=HELD, failure=failure)
        place, separator, name = test.id.partition("::")
        without_row = _ROW.sub(lambda row: f"[row {_short_digest(row[0])}]", name, count=1)
        return replace(test, id=place + separator + without_row, failure=failure)

    report = replace(
        run.report,
        tests={test.id: test for test in map(conceal, run.report.tests.values())},
        unfinished=tuple(map(conceal, run.report.unfinished)),
        failures=tuple(map(_silent, run.report.failures)),
        tampering=tuple("a test's outcome cannot be trusted" for _ in run.report.tampering[:1]),
    )
    ending = NotStarted(_WITHHELD) if isinstance(run.ending, NotStarted) else run.ending
    return replace(run, ending=ending, report=report, output_tail="", artifacts=())


def _short_digest(text: str) -> str:
    """Long enough that no two tests of a run share one, which would let a pass hide a failure."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def _silent(failure: Failure) -> Failure:
    return replace(failure, message=f"{failure.cause}; {_WITHHELD}", file="", line=0)


def concealed(assessment: Assessment, held: Collection[str]) -> Assessment:
    def hide(text: str) -> str:
        for path in sorted(held, key=len, reverse=True):
            text = text.replace(path, HELD)
        return text

    def conceal(finding: Finding) -> Finding:
        placed = finding.at(None) if finding.path in (HELD, *held) else finding
        return replace(placed, text=hide(finding.text), remedy=hide(finding.remedy))

    return replace(assessment, findings=tuple(map(conceal, assessment.findings)))
