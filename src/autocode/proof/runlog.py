"""How the rules get at runs. A run that is absent or cannot be trusted stops the rule that asked for it.

The rules ask for the runs that they need, and the collector makes whatever was asked for and not found. So there is
one description of the work, and a step that was skipped cannot be mistaken for one that found nothing.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from autocode.model.change import ChangeSet, Trees
from autocode.model.findings import Finding, fail, unavailable
from autocode.model.observations import PROOF, Observations
from autocode.model.runs import NotStarted, Run, RunSpec, Side, TestResult
from autocode.model.text import join_truncated, one_line
from autocode.proof import causes, holdout
from autocode.proof.messages import AGAIN, quoted, where


def limit_from(seconds: float) -> float:
    """How long a run may take, given how long its counterpart took."""
    return 3 * seconds + 5


def paced_limit(pacer: Run) -> float:
    """A suite that is cut short loses results, so it gets more time than a flip does."""
    went_well = pacer.is_complete and (pacer.succeeded or pacer.report.having("passed"))
    return 2 * limit_from(pacer.seconds) if went_well else math.inf


@dataclass(frozen=True)
class TestCommand:
    """A check or a suite, with the trees that it runs on."""

    __test__ = False

    text: str
    trees: Trees
    exclusive: bool = False
    coverage: bool = False  # on the candidate

    def on(self, side: Side) -> RunSpec:
        measured = self.coverage and side == "candidate"
        return RunSpec(self.text, getattr(self.trees, side), side, exclusive=self.exclusive, coverage=measured)


@dataclass(frozen=True)
class RunRequest:
    spec: RunSpec
    seconds: float = math.inf  # the user's limits apply as well
    paced_by: RunSpec | None = None  # once that run has ended well, its time sets this one's limit
    priority: int = 1
    condition: str = PROOF  # whose time it takes


class NoEvidence(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


@dataclass(frozen=True)
class RunLog:
    change: ChangeSet
    observed: Observations
    condition: str = PROOF
    wanted: dict[tuple[str, RunSpec], RunRequest] = field(default_factory=dict)

    def charged_to(self, condition: str) -> "RunLog":
        return replace(self, condition=condition)

    def get(self, spec: RunSpec, seconds: float = math.inf) -> Run:
        return self.need(RunRequest(spec, seconds))[0]

    def need(self, *requests: RunRequest) -> list[Run]:
        """Runs that are asked for together are made together."""
        absent = [each for each in requests if (self.condition, each.spec) not in self.observed.runs]
        for request in absent:
            self.wanted.setdefault((self.condition, request.spec), replace(request, condition=self.condition))
        if absent:
            text = f"{quoted(absent[0].spec.command)} was not run {where(absent[0].spec.side)}."
            raise NoEvidence(unavailable("not-run", text, AGAIN))
        return [self._validated(self.observed.runs[self.condition, each.spec]) for each in requests]

    def all_on(self, tree: str) -> list[Run]:
        """Whatever has been seen on a tree. These runs may only count against the change."""
        runs = (run for (_, spec), run in self.observed.runs.items() if spec.tree == tree and not spec.controls)
        return [holdout.concealed_run(run, self.change) for run in runs]

    def _validated(self, raw: Run) -> Run:
        run = holdout.concealed_run(causes.settled(raw, self.change), self.change)
        if finding := _not_started(run) or _leak(run) or _shadow(run, self.change):
            raise NoEvidence(finding)
        if raw.report.tampering and not self._is_the_projects_own_way(raw):
            what = f"{quoted(run.command)} {where(run.spec.side)}"
            text = f"The results of {what} were interfered with: {join_truncated(run.report.tampering, 3)}."
            raise NoEvidence(fail("tampering", text, "Remove the code that does this, and fix what the tests show."))
        return run

    def _is_the_projects_own_way(self, run: Run) -> bool:
        """What looks like interference on the base too is not the change's doing."""
        base = self.change.trees.base
        if run.spec.tree in (base, self.change.check_trees.base):
            return True
        requests = (RunRequest(RunSpec(text, base, "base")) for text in self.change.suites or [run.command])
        usual = {message for each in self.charged_to(PROOF).need(*requests) for message in each.report.tampering}
        return usual.issuperset(run.report.tampering)


def next_runs(rule: Callable[[RunLog], object], change: ChangeSet, observed: Observations) -> list[RunRequest]:
    """The runs that `rule` still needs. There are none once it has reached its answer."""
    log = RunLog(change, observed)
    with suppress(NoEvidence):
        rule(log)
    return list(log.wanted.values())


def alone(spec: RunSpec, attempt: int = 1, tests: Iterable[TestResult] = ()) -> RunSpec:
    """A repeat with nothing beside it, narrowed to the files of `tests` if they all have one."""
    files = frozenset(test.file for test in tests)
    only = files if files and files.isdisjoint(("", holdout.HELD)) else spec.only
    return replace(spec, only=only, attempt=attempt, exclusive=True, coverage=False)


def _not_started(run: Run) -> Finding | None:
    if not isinstance(run.ending, NotStarted):
        return None
    text = f"{quoted(run.command)} could not start {where(run.spec.side)}: {one_line(run.ending.why).rstrip('.')}."
    return unavailable("setup-failed", text, "Fix the set-up; the record has its log.")


def _leak(run: Run) -> Finding | None:
    if not run.report.leaks:
        return None
    return unavailable(
        "outside-code",
        f"{quoted(run.command)} loaded project code from outside its checkout: {join_truncated(run.report.leaks, 3)}.",
        "Install the project as editable in a virtual environment, or take that path off PYTHONPATH.",
    )


def _shadow(run: Run, change: ChangeSet) -> Finding | None:
    added = [path for path in run.report.shadows if path in change.files and change.files[path].is_added]
    if not added:
        return None
    text = f"The change adds {join_truncated(added)}, which is loaded in place of the test runner."
    return fail("runner-shadowed", text, "Remove or rename it.").at(added[0])
