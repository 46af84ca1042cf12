"""Everything that one verification established. The verdict and every report are derived from it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from autocode.model.assessment import Assessment, ChangedTest, Verdict
from autocode.model.conditions import Plan, ShownKind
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
    """What the judge established about one condition, as it is stored and shown. `verdict.py` adds its result."""

    id: str
    assessment: Assessment
    on_base: str = ""  # how its check ended there, in a few words
    on_candidate: str = ""
    flips: tuple[str, ...] = ()  # the tests that did not pass on the base and pass on the candidate
    guard: bool = False  # its check also passes without the change
    trials: Trials | None = None


@dataclass(frozen=True)
class ProofReport:
    assessment: Assessment
    kind: ShownKind = "none"  # what was shown, or else what was sought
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
    weakened: tuple[str, ...] = ()  # a line for each old test that is deleted, or has lost an assertion
    unreached: tuple[str, ...] = ()  # the places of changed code that no test reached
    stubs: tuple[str, ...] = ()  # the places of added stubs and TODOs


@dataclass(frozen=True)
class RunEntry:
    """A run as it is stored."""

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
    narrowed: bool = False  # to some of the command's tests

    @classmethod
    def of(cls, run: Run) -> "RunEntry":
        spec, report, ending = run.spec, run.report, run.ending
        files = {test.file for test in report.tests.values()}
        exit_code = None
        if isinstance(ending, Exited):
            exit_code = ending.code
        elif isinstance(ending, Signalled):
            exit_code = -ending.number
        return cls(
            command=spec.command,
            side=spec.side,
            tree=spec.tree,
            exit_code=exit_code,
            timed_out=run.timed_out,
            seconds=run.seconds,
            cached=run.cached,
            log=run.log,
            artifacts=run.artifacts,
            runners=report.runners,
            finished=report.finished,
            tests={name: test.outcome for name, test in report.tests.items()},
            messages={test.id: test.failure.message for test in report.failing if test.failure},
            attempt=spec.attempt,
            narrowed=bool(files and spec.only and files <= spec.only),  # not every runner can be narrowed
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
    isolation: str  # the sandbox's name, or "checkout" for none; ", no network" may follow
    engine: str
    conditions: tuple[ConditionReport, ...]
    proof: ProofReport
    runs: tuple[RunEntry, ...]
    calls: tuple[Attempt, ...]
    failing_tests: int
    notes: tuple[str, ...]
    unverified: tuple[str, ...]  # what this run did not establish
    verdict_file: str | None  # None when an open task owns that file
    approved: tuple[str, ...] = ()  # the keys of the findings and changed tests that a person has approved
    changed_lines: dict[str, LineCoverage] = field(default_factory=dict)
    rejections: dict[str, str] = field(default_factory=dict)  # the note for each no of a person's, by approval key
    notices: tuple[str, ...] = ()  # the notes that will not come up again, which the gate passes on to the user
    commit: str = ""  # the candidate's, if it was named as a revision

    @property
    def had_sandbox(self) -> bool:
        return not self.isolation.startswith("checkout")

    @property
    def reviewed(self) -> bool:
        """Whether a reviewer gave an answer about the change."""
        return any(call.purpose == "judge" and not call.error for call in self.calls)


@dataclass(frozen=True)
class RunProgress:
    """A run that has started. A watcher calls `tests_done` whenever it wants the present count."""

    number: int
    spec: RunSpec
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
