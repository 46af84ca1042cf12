"""Everything that one verification established. The verdict and every report are derived from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from autocode.model.conditions import Plan, ProofKind
from autocode.model.findings import Assessment, ChangedTest, Verdict
from autocode.model.job import CandidateRef, Pins
from autocode.model.reviews import Attempt
from autocode.model.runs import Exited, LineCoverage, Outcome, Run, RunSpec, Side, Signalled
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
    kind: ProofKind | Literal["none"] | None = None  # what was shown, or sought; None in the first release's records
    headline: str = ""  # the same in plain words, once it has been shown
    suites: tuple[str, ...] = ()
    fail_to_pass: tuple[str, ...] = ()
    pass_to_fail: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()  # tests whose old form no longer passes
    waived: tuple[str, ...] = ()  # the same, but listed in `changed_tests`
    flaky: tuple[str, ...] = ()
    already_broken: tuple[str, ...] = ()
    followed: tuple[str, ...] = ()  # tests that only follow the change's own move or rename
    changed_tests: tuple[ChangedTest, ...] = ()  # those of `changed` and `waived`, with their diffs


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
    messages: dict[str, str] = field(default_factory=dict)  # of the tests that failed
    attempt: int = 0

    @classmethod
    def of(cls, run: Run) -> "RunEntry":
        spec, report, ending = run.spec, run.report, run.ending
        code = ending.code if isinstance(ending, Exited) else -ending.number if isinstance(ending, Signalled) else None
        return cls(
            *(spec.command, spec.side, spec.tree, code, run.timed_out, run.seconds, run.cached, run.log, run.artifacts),
            runners=report.runners,
            finished=report.finished,
            tests={name: test.outcome for name, test in report.tests.items()},
            messages={test.id: test.failure.message for test in report.failing if test.failure},
            attempt=spec.attempt,
        )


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
    approved: tuple[str, ...] = ()  # what a person has lifted: findings by their texts, changed tests by their keys
    changed_lines: dict[str, LineCoverage] = field(default_factory=dict)


@dataclass(frozen=True)
class RunProgress:
    """A run that has started. A watcher calls the two functions whenever it wants their present values."""

    number: int
    spec: RunSpec
    total: Callable[[], int]  # the runs asked for so far; their results may call for more
    tests_done: Callable[[], int]


@dataclass(frozen=True)
class Progress:
    """A step of a verification under way, for whoever is watching."""

    subject: str  # a condition's id, or "" for the run as a whole
    text: str
    result: Verdict | None = None
    run: RunProgress | None = None
    ended: bool = False  # the run is over


Watcher = Callable[[Progress], None]
