"""Everything that one verification established. The verdict and every report are derived from it."""

from dataclasses import dataclass

from autocode.model.conditions import Plan
from autocode.model.findings import Assessment, Verdict
from autocode.model.job import CandidateRef, Pins
from autocode.model.reviews import Attempt
from autocode.model.runs import Outcome, Side
from autocode.model.settings import Settings


@dataclass(frozen=True)
class Trials:
    """How a condition stood up to adversarial mode. None: the reviewer was not put to that trial."""

    rejection_rate: float | None
    isomorphic_stable: bool | None
    gameable: bool


@dataclass(frozen=True)
class ConditionReport:
    id: str
    assessment: Assessment
    on_base: str = ""  # in a few words
    on_candidate: str = ""
    flips: tuple[str, ...] = ()
    guard: bool = False
    trials: Trials | None = None


@dataclass(frozen=True)
class ProofReport:
    assessment: Assessment
    suites: tuple[str, ...] = ()
    fail_to_pass: tuple[str, ...] = ()
    pass_to_fail: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()  # tests whose old form no longer passes
    waived: tuple[str, ...] = ()  # the same, but listed in `changed_tests`
    flaky: tuple[str, ...] = ()
    already_broken: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunEntry:
    command: str
    side: Side
    tree: str
    exit_code: int | None
    timed_out: bool
    seconds: float
    cached: bool
    log: str
    artifacts: tuple[str, ...]
    runners: tuple[str, ...]
    finished: bool
    tests: dict[str, Outcome]


@dataclass(frozen=True)
class Verification:
    id: str
    root: str
    started_at: str
    completed_at: str
    seconds: float
    pins: Pins
    source: CandidateRef
    plan: Plan
    settings: Settings
    isolation: str
    engine: str
    conditions: tuple[ConditionReport, ...]
    proof: ProofReport
    runs: tuple[RunEntry, ...]
    calls: tuple[Attempt, ...]
    failing_tests: int
    notes: tuple[str, ...]
    unverified: tuple[str, ...]  # what this run did not establish
    verdict_file: str | None  # None when an open task owns that file
    approved: tuple[str, ...] = ()  # the texts of the findings that a person has lifted


@dataclass(frozen=True)
class Progress:
    """A step of a verification under way, for whoever is watching."""

    subject: str  # a condition's id, or "" for the run as a whole
    text: str
    result: Verdict | None = None
