"""verdict-<hash>.json, the file that hooks read. Reading it takes the standard library only, for the Stop hook."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from autocode.model.findings import ChangedTest, Finding, ListedTest, unverified
from autocode.model.job import CandidateRef, Job, Pins
from autocode.record import atomic, seal

if TYPE_CHECKING:  # the Stop hook only reads
    from autocode.model.verification import Verification
    from autocode.process.credentials import Mask

SCHEMA: Final = "autocode.verdict/1"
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


def withdraw(job: Job, mask: "Mask") -> None:
    """Replaces any earlier verdict, so that an interrupted run leaves no PASS."""
    from autocode.record.masking import masked_plan
    from autocode.record.result import undecided, verdict_document

    plan = masked_plan(job.plan, mask)
    why = unverified("interrupted", "The verification is under way, or was interrupted.", "Run `autocode verify`.")
    job.verdict_file.unlink(missing_ok=True)  # first, because on a full disk the write would fail
    write(job.verdict_file, verdict_document(plan, job.pins, undecided(plan.conditions, why)), None)


def write(path: Path, document: dict[str, Any], key: bytes | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(path.parent / ".gitignore"):
        atomic.write(path.parent / ".gitignore", _IGNORE.encode())
    atomic.write(path, seal.sealed(document, "verdict", key))


def read(path: Path) -> VerdictSummary | None:
    """None unless the file is whole, and sealed with our key."""
    try:
        found = seal.opened(path.read_bytes(), "verdict", seal.load_key()) if path.is_file() else None
    except OSError:
        return None
    return _summary(found) if found and found["schema"] == SCHEMA else None


def summarize(verification: "Verification", record: str = "") -> VerdictSummary:
    from autocode.record.result import final_verdict_document

    return _summary(final_verdict_document(verification, record))


def _summary(found: dict[str, Any]) -> VerdictSummary:
    digests = found["digests"]
    return VerdictSummary(
        passed=found["gate"]["pass"],
        pins=Pins(found["specHash"], digests["base"], digests["criteria"], digests["settings"]),
        source=CandidateRef(**found["source"] | {"stageable": tuple(found["source"]["stageable"])}),
        met=sum(row["met"] for row in found["perCondition"]),
        conditions=len(found["perCondition"]),
        failing_tests=found["failingTests"],
        findings=tuple((row.pop("conditionId"), _finding(**row)) for row in found["findings"]),
        record=found["record"],
    )


def _finding(for_person: bool, changed: Iterable[dict[str, str]] = (), **rest: Any) -> Finding:
    rest["tests"] = tuple(ListedTest(**test) for test in rest.get("tests", ()))
    return Finding(needs_approval=for_person, changed=tuple(ChangedTest(**test) for test in changed), **rest)
