"""The result of a verification: what `--json` prints and the Python API returns."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from autocode.model.findings import Status, Verdict
from autocode.record import verdict_file
from autocode.record.saved import EVIDENCE_JSON, EVIDENCE_MARKDOWN, PINS_FILE, Record
from autocode.verdict import decide


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)


class Gate(_Frozen):
    passed: bool = Field(alias="pass")
    reasons: list[str]


class ConditionResult(_Frozen):
    id: str
    met: bool
    result: Verdict
    evidence: str
    timed_out: bool = Field(alias="timedOut")
    reasons: list[str]


class EvidenceReport(_Frozen):
    json_path: Path
    markdown_path: Path
    json_sha256: str | None
    markdown_sha256: str | None


class Result(_Frozen):
    verdict: Verdict
    status: Status
    gate: Gate
    per_condition: list[ConditionResult] = Field(alias="perCondition")
    reasons: list[str]
    notes: str
    availability: Literal["current", "stale"]
    record: Path
    verdict_file: Path | None
    evidence_report: EvidenceReport


def current(saved: Record) -> Result:
    decision = decide(saved.verification)
    fields = {
        "verdict": decision.verdict,
        "status": decision.status,
        "gate": {"pass": decision.verdict == "PASS", "reasons": decision.reasons},
        "perCondition": [verdict_file.row_fields(row) for row in decision.rows],
        "reasons": decision.reasons,
        "notes": verdict_file.notes(decision, saved.verification.notes),
        "availability": "current",
    }
    return Result.model_validate(fields | _places(saved.folder, saved))


def stale(folder: Path, why: str, saved: Record | None) -> Result:
    reasons = [f"The record is stale: {why}. Run `autocode verify` again."]
    unmet = {"met": False, "result": "UNVERIFIED", "evidence": "", "timedOut": False, "reasons": reasons}
    fields = {
        "verdict": "UNVERIFIED",
        "status": "unverified",
        "gate": {"pass": False, "reasons": reasons},
        "perCondition": [{"id": each.id, **unmet} for each in saved.verification.plan.conditions] if saved else [],
        "reasons": reasons,
        "notes": reasons[0],
        "availability": "stale",
    }
    return Result.model_validate(fields | _places(folder, saved))


def _places(folder: Path, saved: Record | None) -> dict[str, object]:
    files = saved.files if saved else {}
    return {
        "record": folder / PINS_FILE,
        "verdict_file": saved.verification.verdict_file if saved else None,
        "evidence_report": {
            "json_path": folder / EVIDENCE_JSON,
            "markdown_path": folder / EVIDENCE_MARKDOWN,
            "json_sha256": files.get(EVIDENCE_JSON),
            "markdown_sha256": files.get(EVIDENCE_MARKDOWN),
        },
    }
