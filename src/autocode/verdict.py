"""The default-FAIL merge: a pure function, and the only place that can say PASS."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from autocode import findings
from autocode.model.assessment import Assessment, Finding, Status, Verdict
from autocode.model.verification import ConditionReport, Verification


@dataclass(frozen=True)
class DecidedReport(ConditionReport):
    """A report with its result. Its assessment holds only the findings that still stand."""

    result: Verdict = "UNVERIFIED"
    lifted: tuple[Finding, ...] = ()  # the findings that a person has approved

    @property
    def met(self) -> bool:
        return self.result == "PASS"


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    status: Status
    rows: tuple[DecidedReport, ...]  # one for each condition
    proof: DecidedReport  # its id is ""

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """Each with the id of its condition, or "" for the proof. Evidence against the change comes first.

        That the review was put off only follows from the others, so it is no reason beside them.
        """
        standing = [(row.id, finding) for row in (*self.rows, self.proof) for finding in row.assessment.findings]
        causes = [pair for pair in standing if pair[1].code != findings.REVIEW_DEFERRED.code]
        return sorted(causes or standing, key=lambda pair: pair[1].level != "FAIL")

    @property
    def reasons(self) -> list[str]:
        return [f"{name}: {finding.reason}" if name else finding.reason for name, finding in self.findings]


def decide(verification: Verification) -> Decision:
    ids = [condition.id for condition in verification.plan.conditions]
    return _merge(ids, verification.conditions, verification.proof.assessment, verification.approved)


def merge(
    ids: Sequence[str], conditions: Mapping[str, Assessment], proof: Assessment, approved: Collection[str] = ()
) -> Decision:
    """The same decision from bare assessments, for a verification that is not finished yet."""
    reports = [ConditionReport(name, assessment) for name, assessment in conditions.items()]
    return _merge(ids, reports, proof, approved)


def undecided(ids: Sequence[str], why: Finding) -> Decision:
    """The decision when there is nothing to go on, as for a stale record."""
    rows = tuple(DecidedReport(name, Assessment()) for name in ids)
    return Decision("UNVERIFIED", "unverified", rows, DecidedReport("", Assessment.of(why)))


def _merge(
    ids: Sequence[str], reports: Iterable[ConditionReport], proof: Assessment, approved: Collection[str]
) -> Decision:
    reported = {report.id: report for report in reports}
    rows = tuple(_decided(reported.get(name, ConditionReport(name, Assessment())), approved) for name in ids)
    if not rows:
        proof += Assessment.of(findings.NO_CONDITIONS())
    # While a condition is unmet, that is reason enough for the proof to lack evidence.
    decided_proof = _decided(ConditionReport("", proof), approved, is_explained=not all(row.met for row in rows))
    verdict = worst(row.result for row in (*rows, decided_proof))
    return Decision(verdict, _status(verdict, rows), rows, decided_proof)


def _decided(report: ConditionReport, approved: Collection[str], is_explained: bool = False) -> DecidedReport:
    assessment = report.assessment
    lifted = tuple(finding for finding in assessment.findings if _is_lifted(finding, approved))
    standing = tuple(finding for finding in assessment.findings if not _is_lifted(finding, approved))
    evidence = tuple(text for text in assessment.evidence if text.strip())
    result: Verdict
    if evidence and not standing and not assessment.timed_out:
        result = "PASS"
        if lifted:
            evidence += ("A person approved it.",)
    else:
        if not standing and not is_explained:
            standing = (findings.NO_EVIDENCE(),)
        result = worst(["UNVERIFIED", *(finding.level for finding in standing)])
    report = replace(report, assessment=Assessment(evidence, standing, assessment.timed_out))
    return DecidedReport(**vars(report), result=result, lifted=lifted)


def _is_lifted(finding: Finding, approved: Collection[str]) -> bool:
    if finding.level == "FAIL" or not finding.needs_approval:
        return False
    is_approved_test_by_test = bool(finding.changed) and all(test.key in approved for test in finding.changed)
    return finding.key in approved or is_approved_test_by_test


def worst(results: Iterable[Verdict]) -> Verdict:
    seen = set(results)
    if "FAIL" in seen:
        return "FAIL"
    return "PASS" if seen == {"PASS"} else "UNVERIFIED"


def _status(verdict: Verdict, rows: Sequence[DecidedReport]) -> Status:
    if verdict == "PASS":
        return "verified"
    if any(row.met for row in rows) and not all(row.met for row in rows):
        return "partial"
    return "failed" if verdict == "FAIL" else "unverified"
