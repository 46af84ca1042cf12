"""The one view of a record that every report format is rendered from. It decides what is said, and they decide how."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autocode.model.findings import ChangedTest, Finding, Verdict
from autocode.model.runs import LineCoverage
from autocode.model.text import count, strip_controls
from autocode.model.verification import RunEntry, Verification
from autocode.record.evidence import proof_kind, total_usage
from autocode.record.formats.v1 import Result
from autocode.record.headline import headline
from autocode.record.reader import Record
from autocode.verdict import Decision, decide

TREES = {
    "base": "base",
    "flip": "base with the new tests",
    "candidate": "candidate",
    "replay": "candidate with the old tests",
    "mutant": "candidate broken on purpose",
}


@dataclass(frozen=True)
class Reason:
    level: Verdict
    code: str
    summary: str  # what happened
    details: tuple[str, ...] = ()  # one test, or one line of output, each
    advice: tuple[str, ...] = ()  # what to do
    path: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""

    @property
    def lines(self) -> tuple[str, ...]:
        return (self.summary, *self.details, *self.advice)


@dataclass(frozen=True)
class Row:
    """A condition, or the proof."""

    id: str
    result: Verdict
    criterion: str = ""
    command: str = ""
    before: str = ""
    now: str = ""
    guard: bool = False
    evidence: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()


@dataclass(frozen=True)
class Expectation:
    """An old test that no longer passes in its old form."""

    test: str
    status: str
    path: str = ""
    message: str = ""
    diff: str = ""
    allowed: bool = False


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    headline: str  # a sentence
    folder: Path
    conditions: tuple[Row, ...]
    proof: Row
    goal: str = ""
    stale: str = ""  # a warning that the verdict may no longer hold
    flips: tuple[str, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    listed_tests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by a title
    changed_lines: Mapping[str, LineCoverage] = field(default_factory=dict)
    limitations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    runs: tuple[RunEntry, ...] = ()
    root: str = ""

    @property
    def reasons(self) -> list[Reason]:
        """Evidence against the change comes first."""
        found = [reason for row in (*self.conditions, self.proof) for reason in row.reasons]
        return sorted(found, key=lambda reason: reason.level != "FAIL")

    @property
    def missed(self) -> dict[str, str]:
        """The changed lines that no test ran, such as "3-5, 9", by file."""
        return {
            path: ", ".join(f"{first}-{last}" if last > first else str(first) for first, last in spans(lines.missed))
            for path, lines in self.changed_lines.items()
            if lines.missed
        }


def build(record: Record, stale: str = "") -> Report:
    """`stale` says why the record no longer describes the source, if it does not."""
    verification, decision = record.verification, decide(record.verification)
    proof, shown = verification.proof, decision.proof.assessment
    listed = {
        "Followed a move or a rename": proof.followed,
        "Flaky: failed, then passed when repeated": proof.flaky,
        "Already failing on the base": proof.already_broken,
    }
    return Report(
        verdict=decision.verdict,
        headline=headline(verification, decision),
        folder=record.folder,
        conditions=tuple(_conditions(verification, decision)),
        proof=Row(
            "Proof",
            decision.proof.result,
            proof_kind(verification),
            evidence=shown.evidence,
            reasons=tuple(map(_reason, shown.findings)),
        ),
        goal=verification.plan.goal,
        stale=f"This record is stale, so its verdict may no longer hold: {stale}." if stale else "",
        flips=proof.fail_to_pass,
        expectations=tuple(_expectations(verification, decision)),
        listed_tests={title: tests for title, tests in listed.items() if tests},
        changed_lines=verification.changed_lines,
        limitations=verification.unverified,
        notes=tuple(_notes(verification, decision)),
        facts=_facts(verification),
        runs=verification.runs,
        root=verification.root,
    )


def of_stale(result: Result) -> Report:
    """A recheck that failed has a reason, and nothing else that still holds."""
    (finding,) = result.findings
    reasons = (Reason("UNVERIFIED", finding.code, finding.message),)
    rows = tuple(Row(row.id, "UNVERIFIED", reasons=reasons) for row in result.per_condition)
    return Report(result.verdict, finding.message, result.record.parent, rows, Row("", "UNVERIFIED", reasons=reasons))


def spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = found.pop()[0] if found and found[-1][1] == number - 1 else number
        found.append((first, number))
    return found


def outcome(run: RunEntry) -> str:
    ending = "timed out" if run.timed_out else "did not finish" if run.exit_code is None else f"exit {run.exit_code}"
    counts = [f"{number:,} {name}" for name, number in sorted(Counter(run.tests.values()).items())]
    took = "cached" if run.cached else f"{run.seconds:.1f} s"
    return ", ".join([ending, *counts, took]) + (" (a repeat)" if run.attempt else "")


def _conditions(verification: Verification, decision: Decision) -> Iterator[Row]:
    reports = {report.id: report for report in verification.conditions}
    for condition, row in zip(verification.plan.conditions, decision.rows, strict=True):
        report = reports.get(row.id)
        ran = (report.on_base, report.on_candidate, report.guard) if report else ("", "", False)
        prefix = "" if condition.builtin == "own-tests" else f"{row.id}: "  # the user never chose that name
        reasons = tuple(_reason(finding, prefix) for finding in row.assessment.findings)
        yield Row(
            row.id, row.result, condition.criterion, condition.command or "", *ran, row.assessment.evidence, reasons
        )


def _reason(finding: Finding, prefix: str = "") -> Reason:
    summary, *details = _lines(finding.description) or [finding.code]
    advice = (*_lines(finding.remedy), *_lines(finding.option))
    return Reason(finding.level, finding.code, prefix + summary, tuple(details), advice, finding.path, finding.line)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in strip_controls(text).split("\n") if line.strip()]


def _expectations(verification: Verification, decision: Decision) -> Iterator[Expectation]:
    proof = verification.proof
    waiting = {test.id: test for _, finding in decision.findings for test in finding.changed}
    known = waiting | {test.id: test for test in proof.changed_tests}
    waived, approved = set(proof.waived), set(verification.approved)
    for name in dict.fromkeys((*waiting, *proof.changed, *proof.waived, *known)):
        test = known.get(name)  # the first release kept only the name
        if name in waived:
            status, allowed = "allowed by changed_tests", True
        elif test and test.key in approved:
            status, allowed = "approved by a person", True
        elif name in waiting:
            status, allowed = "needs approval", False
        else:
            status, allowed = "changed", decision.verdict == "PASS"
        yield Expectation(name, status, *((test.path, test.message, _diff(test)) if test else ("", "", "")), allowed)


def _diff(test: ChangedTest) -> str:
    """The test's name already says which file a diff of its own is about."""
    header = f"--- a/{test.path}\n+++ b/{test.path}\n@@"
    return test.diff.removeprefix(header).partition("\n")[2] if test.diff.startswith(header) else test.diff


def _notes(verification: Verification, decision: Decision) -> Iterator[str]:
    limitations = set(verification.unverified)
    yield from (
        note for note in dict.fromkeys((*verification.plan.notes, *verification.notes)) if note not in limitations
    )
    open_findings = {finding for _, finding in decision.findings}
    for assessment in (*(report.assessment for report in verification.conditions), verification.proof.assessment):
        lifted = (finding for finding in assessment.findings if finding not in open_findings)
        yield from (f"A person approved this: {finding.text}" for finding in lifted)


def _facts(verification: Verification) -> dict[str, str]:
    return {
        "Verified": f"{verification.completed_at[:16].replace('T', ' ')} UTC, in {verification.seconds:.1f} s",
        "Base": verification.pins.base[:12],
        "Tree": verification.source.tree[:12],
        "Isolation": verification.isolation,
        "Reviewer": _reviewer(verification),
    }


def _reviewer(verification: Verification) -> str:
    if not verification.calls:
        return "none"
    usage = total_usage(verification.calls)
    tokens = usage.input_tokens + usage.cached_tokens + usage.output_tokens
    cost = "cost not reported" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"{verification.engine}, {count(usage.calls, 'call')}, {tokens:,} tokens, {cost}"
