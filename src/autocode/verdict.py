"""The default-FAIL merge: a pure function, and the only place that can say PASS."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from autocode.model.findings import Assessment, Finding, Status, Verdict, unverified

if TYPE_CHECKING:  # the Stop hook loads this module, and has no verification
    from autocode.model.verification import Verification

APPROVED = "A person approved it."


@dataclass(frozen=True)
class Row:
    id: str
    result: Verdict
    assessment: Assessment  # after approvals

    @property
    def met(self) -> bool:
        return self.result == "PASS"


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    status: Status
    rows: tuple[Row, ...]
    proof: Row

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each with the id of its condition, or "" for the proof. Evidence against the change comes first."""
        found = [(row.id, finding) for row in (*self.rows, self.proof) for finding in row.assessment.findings]
        return sorted(found, key=lambda pair: pair[1].level != "FAIL")

    @property
    def reasons(self) -> list[str]:
        return [f"{name}: {finding.reason}" if name else finding.reason for name, finding in self.findings]


def merge(
    ids: Sequence[str], conditions: Mapping[str, Assessment], proof: Assessment, approved: Collection[str] = ()
) -> Decision:
    rows = tuple(_row(name, conditions.get(name, Assessment()), approved) for name in ids)
    if not rows:
        proof += Assessment(
            findings=(unverified("no-conditions", "There are no conditions to verify.", option="Add at least one."),)
        )
    whole = _row("", proof, approved, explained=not all(row.met for row in rows))
    verdict = _worst(row.result for row in (*rows, whole))
    return Decision(verdict, _status(verdict, rows), rows, whole)


def decide(verification: "Verification") -> Decision:
    ids = [condition.id for condition in verification.plan.conditions]
    assessments = {report.id: report.assessment for report in verification.conditions}
    return merge(ids, assessments, verification.proof.assessment, verification.approved)


def _row(name: str, assessment: Assessment, approved: Collection[str], explained: bool = False) -> Row:
    standing = tuple(finding for finding in assessment.findings if not _is_lifted(finding, approved))
    evidence = tuple(text for text in assessment.evidence if text.strip())
    if evidence and not standing and not assessment.timed_out:
        return Row(name, "PASS", Assessment(evidence + ((APPROVED,) if assessment.findings else ())))
    if not standing and not explained:
        standing = (unverified("no-evidence", "No evidence was gathered.", "Run the verification again."),)
    result = _worst(["UNVERIFIED", *(finding.level for finding in standing)])
    return Row(name, result, Assessment(evidence, standing, assessment.timed_out))


def _is_lifted(finding: Finding, approved: Collection[str]) -> bool:
    keys = [test.key for test in finding.changed]
    is_approved = (finding.key or finding.text) in approved or (bool(keys) and all(key in approved for key in keys))
    return finding.needs_approval and finding.level != "FAIL" and is_approved


def _worst(results: Iterable[Verdict]) -> Verdict:
    seen = set(results)
    return "FAIL" if "FAIL" in seen else "PASS" if seen == {"PASS"} else "UNVERIFIED"


def _status(verdict: Verdict, rows: Sequence[Row]) -> Status:
    if verdict == "PASS":
        return "verified"
    if len({row.met for row in rows}) == 2:
        return "partial"
    return "failed" if verdict == "FAIL" else "unverified"
