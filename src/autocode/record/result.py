"""A verdict in the two forms that programs read: the `Result`, and the verdict file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autocode.model.conditions import Condition, Plan
from autocode.model.findings import Assessment, Finding, unverified
from autocode.model.job import Pins
from autocode.model.verification import Verification
from autocode.record.evidence import proof_kind
from autocode.record.formats import v1
from autocode.record.formats.v1 import Result as Result
from autocode.record.reader import EVIDENCE_JSON, EVIDENCE_MARKDOWN, PINS_FILE, Damaged, Record, load_unchecked
from autocode.record.verdict_file import SCHEMA, now
from autocode.verdict import Decision, Row, decide

_VERDICT_NOUNS = {"PASS": "a PASS", "FAIL": "a FAIL", "UNVERIFIED": "UNVERIFIED"}


def current(record: Record) -> Result:
    return _result(decide(record.verification), record.verification.notes, "current", record.folder, record)


def stale(folder: Path, why: str, record: Record | None) -> Result:
    finding = unverified("stale-record", _what_it_was(folder, why, record), "Run `autocode verify` again.")
    decision = undecided(record.verification.plan.conditions if record else (), finding)
    return _result(decision, (finding.reason,), "stale", folder, record)


def _what_it_was(folder: Path, why: str, record: Record | None) -> str:
    if record:
        was = _VERDICT_NOUNS[decide(record.verification).verdict]
        return f"This was {was}. The source has changed since ({why}), so the record is stale."
    try:
        claimed = decide(load_unchecked(folder).verification).verdict
    except Damaged:
        return f"The record is stale: {why}."
    return f"The record says {claimed}, but it is stale and cannot be trusted: {why}."


def undecided(conditions: Sequence[Condition], why: Finding) -> Decision:
    rows = tuple(Row(condition.id, "UNVERIFIED", Assessment()) for condition in conditions)
    return Decision("UNVERIFIED", "unverified", rows, Row("", "UNVERIFIED", Assessment.of(why)))


def _result(decision: Decision, notes: Sequence[str], availability: str, folder: Path, record: Record | None) -> Result:
    files, explained = record.files if record else {}, zip(decision.findings, decision.reasons, strict=True)
    return Result.of(
        decision,
        **_outcome(decision, notes),
        reasons=decision.reasons,
        findings=[v1.ResultFinding.of(finding, message=reason) for (_, finding), reason in explained],
        proof_kind=proof_kind(record.verification) if record else None,
        changed_lines=record.verification.changed_lines if record else {},
        availability=availability,
        record=folder / PINS_FILE,
        verdict_file=record.verification.verdict_file if record else None,
        evidence_report=v1.EvidenceReport(
            json_path=folder / EVIDENCE_JSON,
            markdown_path=folder / EVIDENCE_MARKDOWN,
            json_sha256=files.get(EVIDENCE_JSON),
            markdown_sha256=files.get(EVIDENCE_MARKDOWN),
        ),
    )


def _outcome(decision: Decision, notes: Sequence[str]) -> dict[str, Any]:
    unmet = ", ".join(row.id for row in decision.rows if not row.met)
    return {
        "per_condition": [_row(row, decision) for row in decision.rows],
        "notes": " ".join([f"Not met: {unmet}.", *notes] if unmet else notes),
        "gate": v1.Gate(passed=decision.verdict == "PASS", reasons=decision.reasons),
    }


def _row(row: Row, decision: Decision) -> v1.ConditionResult:
    found = row.assessment
    reasons = [] if row.met else [finding.reason for finding in found.findings or decision.proof.assessment.findings]
    return v1.ConditionResult.of(
        row, met=row.met, evidence=" ".join(found.evidence), timed_out=found.timed_out, reasons=reasons
    )


def verdict_document(plan: Plan, pins: Pins, decision: Decision, notes: Sequence[str] = (), **more: Any) -> Any:
    return v1.VerdictFile(
        schema=SCHEMA,
        specHash=pins.spec_hash,
        goal=plan.goal,
        verifiedAt=now(),
        verdict=decision.status,
        allConditionIds=[row.id for row in decision.rows],
        **_outcome(decision, notes),
        **more,
    ).model_dump(by_alias=True, exclude_unset=True)


def final_verdict_document(verification: Verification, record: str) -> Any:
    decision, pins, source = decide(verification), verification.pins, verification.source
    more: dict[str, Any] = {
        "digests": {"source": source.digest, "base": pins.base, "criteria": pins.criteria, "settings": pins.settings},
        "findings": [v1.VerdictFinding(**vars(finding), conditionId=name) for name, finding in decision.findings],
        "failingTests": verification.failing_tests,
    }
    if verification.settings.adversarial:
        more["adversarial"] = [v1.Trial.of(it.trials, conditionId=it.id) for it in verification.conditions if it.trials]
    return verdict_document(verification.plan, pins, decision, verification.notes, source=source, record=record, **more)
