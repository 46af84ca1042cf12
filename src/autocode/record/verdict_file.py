"""verdict-<hash>.json, the file that hooks read. The Stop hook loads this module: standard library only."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from autocode.model.assessment import Finding
from autocode.model.job import CandidateRef, Pins
from autocode.process import atomic, seal
from autocode.record import codec, upgrade

if TYPE_CHECKING:  # the Stop hook usually only reads, and starts faster without it
    from autocode.model.verification import Verification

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
    findings: tuple[tuple[str, Finding], ...]  # each with the id of its condition, or "" for the proof
    record: str
    had_sandbox: bool = True
    headline: str = ""  # what was shown and what was not; an earlier release stored none
    reviewed: bool = False


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write(path: Path, document: dict[str, Any], key: bytes | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(path.parent / ".gitignore"):
        atomic.write(path.parent / ".gitignore", _IGNORE.encode())
    atomic.write(path, seal.sealed(document, "verdict", key))


def read(path: Path) -> VerdictSummary | None:
    """None unless the file is whole, is sealed with our key, and has a form that we know."""
    try:
        document = seal.opened(path.read_bytes(), "verdict", seal.load_key()) if path.is_file() else None
        if document is None or document["schema"] != SCHEMA:
            return None
        return _summary(upgrade.verdict_file(document))
    except (OSError, codec.WrongShape):
        return None


def summarize(verification: "Verification", record: str = "") -> VerdictSummary:
    """What `read` would give for this verification's verdict file."""
    from autocode.record.view import headline  # the Stop hook starts faster without these
    from autocode.verdict import decide

    decision = decide(verification)
    return VerdictSummary(
        passed=decision.verdict == "PASS",
        pins=verification.pins,
        source=verification.source,
        met=sum(row.met for row in decision.rows),
        conditions=len(decision.rows),
        failing_tests=verification.failing_tests,
        findings=tuple(decision.findings),
        record=record,
        had_sandbox=verification.had_sandbox,
        headline=headline(verification, decision),
        reviewed=verification.reviewed,
    )


def _summary(document: dict[str, Any]) -> VerdictSummary:
    digests = document["digests"]
    return VerdictSummary(
        passed=document["gate"]["pass"],
        pins=Pins(document["specHash"], digests["base"], digests["criteria"], digests["settings"]),
        source=codec.decode(CandidateRef, document["source"]),
        met=sum(row["met"] for row in document["perCondition"]),
        conditions=len(document["perCondition"]),
        failing_tests=document["failingTests"],
        findings=tuple(map(_finding, document["findings"])),
        record=document["record"],
        had_sandbox=document["hadSandbox"],
        headline=document.get("headline", ""),
        reviewed=document.get("reviewed", False),
    )


def _finding(stored: dict[str, Any]) -> tuple[str, Finding]:
    condition_id = stored.pop("conditionId")
    stored["needs_approval"] = stored.pop("for_person")
    return condition_id, codec.decode(Finding, stored)
