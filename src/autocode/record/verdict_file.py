"""verdict-<hash>.json, the file that hooks read. Standard library only: the Stop hook uses it."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autocode.model.conditions import Plan
from autocode.model.findings import Assessment, Finding, unverified
from autocode.model.job import CandidateRef, Job, Pins
from autocode.record import atomic, seal
from autocode.verdict import Decision, Row, decide, merge

if TYPE_CHECKING:  # the Stop hook only reads
    from autocode.model.verification import Verification

SCHEMA = "autocode.verdict/1"
_IGNORE = "/.gitignore\n/verdict-*.json\n/.verdict-*.tmp\n"


@dataclass(frozen=True)
class VerdictSummary:
    """What the gate needs from a verdict."""

    passed: bool
    pins: Pins
    source: CandidateRef
    met: int
    conditions: int
    failing_tests: int
    findings: tuple[tuple[str, Finding], ...]
    record: str


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def row_fields(row: Row) -> dict[str, Any]:
    return {
        "id": row.id,
        "met": row.met,
        "result": row.result,
        "evidence": " ".join(row.assessment.evidence),
        "timedOut": row.assessment.timed_out,
        "reasons": [finding.reason for finding in row.assessment.findings],
    }


def notes(decision: Decision, remarks: tuple[str, ...]) -> str:
    unmet = [row.id for row in decision.rows if not row.met]
    return " ".join(([f"Not met: {', '.join(unmet)}."] if unmet else []) + list(remarks))


def _common(plan: Plan, pins: Pins, decision: Decision, remarks: tuple[str, ...]) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "specHash": pins.spec_hash,
        "goal": plan.goal,
        "verifiedAt": now(),
        "verdict": decision.status,
        "allConditionIds": [condition.id for condition in plan.conditions],
        "perCondition": [row_fields(row) for row in decision.rows],
        "notes": notes(decision, remarks),
        "gate": {"pass": decision.verdict == "PASS", "reasons": decision.reasons},
    }


def withdraw(job: Job) -> None:
    """Replaces any earlier verdict, so that an interrupted run leaves no PASS."""
    waiting = Assessment.of(
        unverified("interrupted", "The verification is under way, or was interrupted.", "Run `autocode verify`.")
    )
    ids = [condition.id for condition in job.plan.conditions]
    decision = merge(ids, dict.fromkeys(ids, waiting), Assessment())
    job.verdict_file.unlink(missing_ok=True)  # first, because on a full disk the write would fail
    _write(job.verdict_file, seal.sealed(_common(job.plan, job.pins, decision, ()), "verdict", None))


def publish(path: Path, verification: "Verification", record: Path, key: bytes | None) -> None:
    decision, pins = decide(verification), verification.pins
    document = _common(verification.plan, pins, decision, verification.notes) | {
        "digests": {
            "source": verification.source.digest,
            "base": pins.base,
            "criteria": pins.criteria,
            "settings": pins.settings,
        },
        "source": asdict(verification.source),
        "findings": [{"conditionId": name, **asdict(finding)} for name, finding in decision.findings],
        "failingTests": verification.failing_tests,
        "record": str(record),
    }
    if verification.settings.adversarial:
        document["adversarial"] = [
            {
                "conditionId": report.id,
                "rejectionRate": report.trials.rejection_rate,
                "isomorphicStable": report.trials.isomorphic_stable,
                "gameable": report.trials.gameable,
            }
            for report in verification.conditions
            if report.trials
        ]
    _write(path, seal.sealed(document, "verdict", key))


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (path.parent / ".gitignore").exists():
        atomic.write(path.parent / ".gitignore", _IGNORE.encode())
    atomic.write(path, data)


def read(path: Path) -> VerdictSummary | None:
    """None unless the file is whole, and sealed with our key."""
    try:
        found = seal.opened(path.read_bytes(), "verdict", seal.load_key()) if path.is_file() else None
    except OSError:
        return None
    if found is None or found["schema"] != SCHEMA:
        return None
    digests = found["digests"]
    return VerdictSummary(
        passed=found["gate"]["pass"],
        pins=Pins(found["specHash"], digests["base"], digests["criteria"], digests["settings"]),
        source=CandidateRef(**found["source"] | {"stageable": tuple(found["source"]["stageable"])}),
        met=sum(row["met"] for row in found["perCondition"]),
        conditions=len(found["perCondition"]),
        failing_tests=found["failingTests"],
        findings=tuple((row.pop("conditionId"), Finding(**row)) for row in found["findings"]),
        record=found["record"],
    )


def standing(verification: "Verification", record: str = "") -> VerdictSummary:
    decision = decide(verification)
    met = sum(row.met for row in decision.rows)
    passed, findings = decision.verdict == "PASS", tuple(decision.findings)
    return VerdictSummary(
        passed,
        verification.pins,
        verification.source,
        met,
        len(decision.rows),
        verification.failing_tests,
        findings,
        record,
    )
