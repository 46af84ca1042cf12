"""Keeps held-out files out of everything that an agent is told."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace

from autocode.model.assessment import Assessment, Finding, ListedTest
from autocode.model.change import ChangeSet
from autocode.model.runs import Failure, NotStarted, Run, TestName, TestResult

HELD = "[held out]"

_WITHHELD = "details are withheld because of held-out files"
# A title can be computed from data too, so anything after a bracket or a slash goes, and not only the known row.
_MAY_QUOTE_DATA = re.compile(r" ?[\[(].*|(?<=/).+", re.DOTALL)


def concealed_run(run: Run, change: ChangeSet) -> Run:
    """Every message and parameter goes, since a test of the author's may quote held-out data."""
    if not change.held or not (run.held_out or run.spec.tree in change.check_trees):
        return run
    tests = [_concealed_test(test, change.held) for test in run.report.tests.values()]
    report = replace(
        run.report,
        tests={test.id: test for test in tests},
        unfinished=tuple(_concealed_test(test, change.held) for test in run.report.unfinished),
        failures=tuple(map(_concealed_failure, run.report.failures)),
        tampering=("a test's outcome cannot be trusted",) if run.report.tampering else (),
    )
    ending = NotStarted(_WITHHELD) if isinstance(run.ending, NotStarted) else run.ending
    return replace(run, ending=ending, report=report, output_tail="", artifacts=())


def _concealed_test(test: TestResult, held_out: Collection[str]) -> TestResult:
    failure = test.failure and _concealed_failure(test.failure)
    if test.file in held_out:
        stand_in = _short_digest(test.id)
        return replace(test, id=f"{HELD} {stand_in}", file=HELD, name=TestName((stand_in,)), failure=failure)
    if not test.name.path:
        return replace(test, failure=failure)
    after_file = len(test.file) if test.id.startswith(test.file) else 0
    start = max(test.id.find(test.name.path[0], after_file), after_file)
    name = TestName(tuple(map(_without_data, test.name.path)), tuple(map(_short_digest, test.name.row)))
    return replace(test, id=test.id[:start] + _without_data(test.id[start:]), name=name, failure=failure)


def _without_data(text: str) -> str:
    return _MAY_QUOTE_DATA.sub(lambda data: f"[row {_short_digest(data[0])}]", text, count=1)


def _short_digest(text: str) -> str:
    """Long enough that no two tests of a run share one, which would let a pass hide a failure."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def _concealed_failure(failure: Failure) -> Failure:
    return replace(failure, message=f"{failure.cause}; {_WITHHELD}", file="", line=0)


def concealed(assessment: Assessment, held_out: Collection[str]) -> Assessment:
    """The runs are concealed already, but a command or a reviewer may still name a held-out file."""
    if not held_out:
        return assessment
    longest_first = sorted(held_out, key=len, reverse=True)

    def masked(text: str) -> str:
        for path in longest_first:
            text = text.replace(path, HELD)
        return text

    def conceal_test(test: ListedTest) -> ListedTest:
        return ListedTest(masked(test.id), masked(test.message))

    def conceal(finding: Finding) -> Finding:
        if finding.path == HELD or finding.path in held_out:
            finding = replace(finding, path=None, line=None)
        return replace(
            finding,
            text=masked(finding.text),
            remedy=masked(finding.remedy),
            command=masked(finding.command),
            tests=tuple(map(conceal_test, finding.tests)),
        )

    return replace(assessment, findings=tuple(map(conceal, assessment.findings)))
