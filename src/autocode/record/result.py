"""Puts a verdict into the two forms that programs read: the `Result`, and the document in the verdict file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autocode import findings
from autocode.model.assessment import Finding
from autocode.record import formats, view
from autocode.record.formats import Result as Result
from autocode.record.reader import EVIDENCE_JSON, EVIDENCE_MARKDOWN, PINS_FILE, Damaged, Record, load_unchecked
from autocode.record.verdict_file import SCHEMA, now
from autocode.verdict import DecidedReport, Decision, decide, undecided

_VERDICT_NOUNS = {"PASS": "a PASS", "FAIL": "a FAIL", "UNVERIFIED": "UNVERIFIED"}


def current(record: Record) -> Result:
    return _result(decide(record.verification), record.verification.notes, "current", record.folder, record)


def stale(folder: Path, why: str, record: Record | None) -> Result:
    """`record` is None when the record itself cannot be trusted, and is given when only the source has changed."""
    finding = _why_stale(folder, why, record)
    ids = [condition.id for condition in record.verification.plan.conditions] if record else []
    return _result(undecided(ids, finding), [finding.reason], "stale", folder, record)


def _why_stale(folder: Path, why: str, record: Record | None) -> Finding:
    if record:
        return findings.STALE_RECORD(verdict=_VERDICT_NOUNS[decide(record.verification).verdict], why=why)
    try:
        return findings.EDITED_RECORD(verdict=decide(load_unchecked(folder).verification).verdict, why=why)
    except Damaged:
        return findings.UNREADABLE_RECORD(why=why)


def _result(decision: Decision, notes: Sequence[str], availability: str, folder: Path, record: Record | None) -> Result:
    files = record.files if record else {}
    explained = zip(decision.findings, decision.reasons, strict=True)
    return Result.of(
        decision,
        **_shared_fields(decision, notes),
        reasons=decision.reasons,
        findings=[formats.ResultFinding.of(finding, message=reason) for (_, finding), reason in explained],
        proof_kind=record.verification.proof.kind if record else None,
        reviewed=record.verification.reviewed if record else False,
        changed_lines=record.verification.changed_lines if record else {},
        availability=availability,
        record=folder / PINS_FILE,
        verdict_file=record.verification.verdict_file if record else None,
        evidence_report=formats.EvidenceReport(
            json_path=folder / EVIDENCE_JSON,
            markdown_path=folder / EVIDENCE_MARKDOWN,
            json_sha256=files.get(EVIDENCE_JSON),
            markdown_sha256=files.get(EVIDENCE_MARKDOWN),
        ),
    )


def verdict_document(goal: str, spec_hash: str, decision: Decision, notes: Sequence[str] = (), **more: Any) -> Any:
    """The keys that every verdict file has, even one that is written at the start of a run, and any `more`."""
    return formats.VerdictFile(
        schema=SCHEMA,
        specHash=spec_hash,
        goal=goal,
        verifiedAt=now(),
        verdict=decision.status,
        allConditionIds=[row.id for row in decision.rows],
        **_shared_fields(decision, notes),
        **more,
    ).model_dump(by_alias=True, exclude_unset=True)


def final_verdict_document(record: Record) -> Any:
    verification = record.verification
    decision, pins, source = decide(verification), verification.pins, verification.source
    more: dict[str, Any] = {
        "digests": {"source": source.digest, "base": pins.base, "criteria": pins.criteria, "settings": pins.settings},
        "source": source,
        "findings": [formats.VerdictFinding(**vars(finding), conditionId=name) for name, finding in decision.findings],
        "failingTests": verification.failing_tests,
        "record": str(record.folder),
        "hadSandbox": verification.had_sandbox,
        "headline": view.headline(verification, decision),
        "reviewed": verification.reviewed,
    }
    if verification.settings.adversarial:
        tried = [row for row in decision.rows if row.trials]
        more["adversarial"] = [formats.AdversarialResult.of(row.trials, conditionId=row.id) for row in tried]
    return verdict_document(verification.plan.goal, pins.spec_hash, decision, verification.notes, **more)


def _shared_fields(decision: Decision, notes: Sequence[str]) -> dict[str, Any]:
    if unmet := ", ".join(row.id for row in decision.rows if not row.met):
        notes = [f"Not met: {unmet}.", *notes]
    return {
        "per_condition": [_condition_result(row, decision.proof) for row in decision.rows],
        "notes": " ".join(notes),
        "gate": formats.GateResult(passed=decision.verdict == "PASS", reasons=decision.reasons),
    }


def _condition_result(row: DecidedReport, proof: DecidedReport) -> formats.ConditionResult:
    """An unmet condition with no finding of its own, as in a stale record, takes its reasons from the proof."""
    obstacles = () if row.met else row.assessment.findings or proof.assessment.findings
    return formats.ConditionResult.of(
        row,
        met=row.met,
        evidence=" ".join(row.assessment.evidence),
        timed_out=row.assessment.timed_out,
        reasons=[finding.reason for finding in obstacles],
    )
