"""Version 1 of all that we store or print as JSON. A key may be added, and never renamed or removed.

Types from `model/` are stored under their fields' names. If you rename such a field, add a row to `STORED_AS`, which
keeps its key; the golden files in `fixtures/stored/` fail until you do. If you add one, give it a default or fill it in
`upgrade.py`, so that older records still open.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field

from autocode.model.assessment import ChangedTest, Finding, Status, Verdict
from autocode.model.job import CandidateRef
from autocode.model.reviews import Attempt, Usage
from autocode.model.runs import LineCoverage, Outcome, Side
from autocode.model.settings import Provenance
from autocode.model.text import printable_json, strip_controls
from autocode.model.verification import Verification

STORED_AS = {"needs_approval": "for_person", "passed": "pass", "per_condition": "perCondition"}


class Wire(BaseModel):
    model_config = ConfigDict(
        frozen=True, populate_by_name=True, defer_build=True, alias_generator=lambda name: STORED_AS.get(name, name)
    )

    @classmethod
    def of(cls, source: object, /, **fields: object) -> Self:
        """Takes from `source` the fields that have the same name there, and the rest from `fields`."""
        return cls.model_validate(vars(source) | fields)

    def dumps(self, indent: bool = False) -> bytes:
        option = orjson.OPT_APPEND_NEWLINE | (orjson.OPT_INDENT_2 if indent else 0)
        data = orjson.dumps(self.model_dump(by_alias=True), lambda path: strip_controls(str(path)), option)
        return printable_json(data)


class RecordFile(Wire):
    """verification.json, without its seal."""

    version: Literal[1] = 1
    verdict: Verdict
    files: dict[str, str]
    dossier: Verification


class GateResult(Wire):
    passed: bool
    reasons: list[str]


class ConditionResult(Wire):
    id: str
    met: bool
    result: Verdict
    evidence: str
    timed_out: bool = Field(alias="timedOut")
    reasons: list[str]


class ResultFinding(Wire):
    code: str
    message: str
    path: str | None
    line: int | None
    retryable: bool


class EvidenceReport(Wire):
    json_path: Path
    markdown_path: Path
    json_sha256: str | None
    markdown_sha256: str | None


class Result(Wire):
    """The result of a verification: what `--json` prints and the Python API returns."""

    verdict: Verdict
    status: Status
    gate: GateResult
    per_condition: list[ConditionResult]
    reasons: list[str]
    findings: list[ResultFinding]
    proof_kind: str | None
    reviewed: bool
    changed_lines: dict[str, LineCoverage]
    notes: str
    availability: Literal["current", "stale"]
    record: Path
    verdict_file: Path | None
    evidence_report: EvidenceReport


@dataclass(frozen=True)
class VerdictFinding(Finding):
    conditionId: str = ""  # empty for the proof


class AdversarialResult(Wire):
    conditionId: str
    rejection_rate: float | None = Field(alias="rejectionRate")
    isomorphic_stable: bool | None = Field(alias="isomorphicStable")
    gameable: bool


class VerdictFile(Wire):
    """verdict-<hash>.json. The one that is written at the start of a run ends with `gate`."""

    format: Literal["autocode.verdict/1"] = Field(alias="schema")
    specHash: str
    goal: str
    verifiedAt: str
    verdict: Status
    allConditionIds: list[str]
    per_condition: list[ConditionResult]
    notes: str
    gate: GateResult
    digests: dict[Literal["source", "base", "criteria", "settings"], str] | None = None
    source: CandidateRef | None = None
    findings: list[VerdictFinding] | None = None
    failingTests: int | None = None
    record: str | None = None
    hadSandbox: bool | None = None
    headline: str | None = None
    reviewed: bool | None = None
    adversarial: list[AdversarialResult] | None = None
    seal: str | None = None


class RunFacts(Wire):
    id: str
    status: Status
    started_at: str
    completed_at: str
    elapsed_seconds: float
    isolation: str


class ReviewOrigin(Wire):
    kind: Provenance
    engine: str


class PlanFacts(Wire):
    intended_outcome: str
    criteria_revision: str


class Revision(Wire):
    base_commit: str
    source_revision: str
    tree: str


class CriterionResult(Wire):
    id: str
    criterion: str
    verification_method: str
    status: Verdict
    evidence: str
    human_review: bool
    human_reviewed: bool
    guard: bool
    fail_to_pass: list[str]


class RunTests(Wire):
    runners: list[str]
    finished: bool
    counts: dict[Outcome, int]
    tests: dict[str, Outcome]


class EvidenceRun(Wire):
    command: str
    side: Side
    tree: str
    exit_code: int | None
    timed_out: bool
    duration_seconds: float
    cached: bool
    output: str
    output_sha256: str
    artifacts: list[str]
    results: RunTests


class RegressionProof(Wire):
    verdict: Verdict
    proof_kind: str
    evidence: list[str]
    reasons: list[str]
    suites: list[str]
    fail_to_pass: list[str]
    pass_to_fail: list[str]
    changed: list[str]
    waived: list[str]
    flaky: list[str]
    already_broken: list[str]
    followed: list[str] = []
    headline: str = ""
    changed_tests: list[ChangedTest] = []
    changed_lines: dict[str, LineCoverage] = {}


@dataclass(frozen=True)
class ReviewFinding(Finding):
    condition: str = ""


@dataclass(frozen=True)
class TotalUsage(Usage):
    calls: int = 0


class Transition(Wire):
    id: str
    transition: str


class StoredReply(Wire):
    conditions: list[str]
    purpose: str
    reply: str
    sha256: str


class WorkflowResult(Wire):
    outcome: Verdict
    reasons: list[str]


class Evidence(Wire):
    """evidence.json."""

    version: Literal[1] = 1
    kind: Literal["verification"] = "verification"
    binding: str
    run: RunFacts
    provenance: ReviewOrigin
    plan: PlanFacts
    revision: Revision
    criteria: list[CriterionResult]
    checks: list[EvidenceRun]
    regression_proof: RegressionProof
    test_cases: list[Transition]
    findings: list[ReviewFinding]
    attempts: list[Attempt]
    usage: TotalUsage
    children: list[StoredReply]
    workflow_result: WorkflowResult
    unverified: list[str]
