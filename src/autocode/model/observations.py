"""What collecting saw. The judge turns it into findings, and gives no credit for anything that is absent here."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from autocode.model.assessment import Assessment, Finding
from autocode.model.reviews import ReviewerTrials
from autocode.model.runs import Control, Run, RunSpec

PROOF = ""  # stands in the place of a condition's id for work that serves the change as a whole


@dataclass(frozen=True)
class Analysis:
    """What an analyzer found. It has no evidence, so it can lower a result and never raise one."""

    findings: tuple[Finding, ...] = ()
    remarks: tuple[str, ...] = ()  # shown beside the evidence of a condition that is met anyway
    limitations: tuple[str, ...] = ()
    timed_out: bool = False

    def __add__(self, other: "Analysis") -> "Analysis":
        return Analysis(
            self.findings + other.findings,
            self.remarks + other.remarks,
            self.limitations + other.limitations,
            self.timed_out or other.timed_out,
        )


@dataclass
class Observations:
    runs: dict[tuple[str, RunSpec], Run] = field(default_factory=dict)  # with the condition whose time they took
    controls: Mapping[Control, tuple[str, ...]] = field(default_factory=dict)  # those that apply, and to what
    variable_readers: frozenset[str] = frozenset()  # the test-side files that name a withheld variable
    has_reviewer: bool = False
    reviews: dict[str, Assessment] = field(default_factory=dict)  # PROOF: the review of the changed tests
    reviewer_trials: dict[str, ReviewerTrials] = field(default_factory=dict)
    analyses: dict[str, Analysis] = field(default_factory=dict)  # the adversarial trials of the check and the code
    challenges: dict[str, Analysis] = field(default_factory=dict)
    stubs: tuple[Finding, ...] | None = None  # None: not searched for
    errors: dict[str, str] = field(default_factory=dict)  # our own, by the condition that they cost
    abandoned: set[Hashable] = field(default_factory=set)  # the keys of the work that met those errors
    source_change: str | None = None  # how the source changed while the commands ran
    changed_dependencies: tuple[str, ...] = ()  # the paths of those that changed meanwhile
    collided: tuple[str, ...] = ()  # the tests or commands that were just found to fail beside another run
    checks_first: bool = False  # the gate runs no suite until the checks pass
