"""How the rules get their runs.

A rule calls `RunLog.require`. If that run has not been made, the request is noted and the rule stops. The collector
makes what was noted, and the rule starts again. So the work is described once, by the rules themselves, and a step
that was skipped cannot be mistaken for one that found nothing.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.model.assessment import Finding
from autocode.model.change import ChangeSet, Trees
from autocode.model.observations import PROOF, Observations
from autocode.model.runs import NotStarted, Run, RunSpec, Side
from autocode.model.text import join_truncated, one_line
from autocode.proof import causes, holdout
from autocode.proof.results import Result
from autocode.proof.wording import WHERE, about

_MOST_PICKED = 60  # tests; their names go into a variable


class NoEvidence(Exception):
    """Stops a rule. `finding` stands in the place of its answer."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class NotRunYet(NoEvidence):
    """The run has been asked for, and the rule can go on once it is made."""


class Untrusted(NoEvidence):
    """A run was made, and nothing in it may count in the change's favour."""

    def __init__(self, finding: Finding, run: Run | None = None) -> None:
        super().__init__(finding)
        self.run = run  # if it failed validation


def is_pending(finding: Finding) -> bool:
    """Whether it stands for work that has not been done. It stays in the verdict only if that work is never done."""
    return finding.code == findings.NOT_RUN.code


@dataclass(frozen=True)
class TestCommand:
    """A check or a suite, with the trees that it runs on."""

    __test__ = False

    text: str
    trees: Trees
    exclusive: bool = False
    coverage: bool = False  # on the candidate
    only: frozenset[str] | None = None
    only_tests: frozenset[tuple[str, ...]] = frozenset()
    keep_going: bool = False

    def on(self, side: Side) -> RunSpec:
        return RunSpec(
            self.text,
            getattr(self.trees, side),
            side,
            only=self.only,
            only_tests=self.only_tests,
            keep_going=self.keep_going,
            exclusive=self.exclusive,
            coverage=self.coverage and side == "candidate",
        )


@dataclass(frozen=True)
class RunRequest:
    spec: RunSpec
    seconds: float = math.inf  # the user's limits apply as well
    paced_by: RunSpec | None = None  # once that run has ended well, its time sets this one's limit
    priority: int = 1  # the lowest goes first
    condition: str = PROOF  # whose time it takes

    @property
    def key(self) -> tuple[str, RunSpec]:
        return self.condition, self.spec


@dataclass(frozen=True)
class RunLog:
    change: ChangeSet
    observed: Observations
    condition: str = PROOF
    wanted: dict[tuple[str, RunSpec], RunRequest] = field(default_factory=dict)

    def charged_to(self, condition: str) -> "RunLog":
        """The same log, whose requests take that condition's time."""
        return replace(self, condition=condition)

    def require(self, spec: RunSpec, seconds: float = math.inf) -> Run:
        return self.require_all(RunRequest(spec, seconds))[0]

    def require_all(self, *requests: RunRequest) -> list[Run]:
        """Runs that are asked for together are made together. Raises `NotRunYet` or `Untrusted`."""
        charged = [replace(request, condition=self.condition) for request in requests]
        absent = [request for request in charged if request.key not in self.observed.runs]
        for request in absent:
            self.wanted.setdefault(request.key, request)
        if absent:
            raise NotRunYet(findings.NOT_RUN(command=absent[0].spec.command, where=WHERE[absent[0].spec.side]))
        return [self._validated(self.observed.runs[request.key]) for request in charged]

    def all_on(self, tree: str) -> list[Run]:
        """Whatever has been seen on a tree. These runs are not validated, so they may only count against the change."""
        runs = (run for (_, spec), run in self.observed.runs.items() if spec.tree == tree and not spec.controls)
        return [holdout.concealed_run(run, self.change) for run in runs]

    def _validated(self, raw: Run) -> Run:
        run = holdout.concealed_run(causes.with_own_modules_recognised(raw, self.change), self.change)
        report, files = run.report, self.change.files
        if isinstance(run.ending, NotStarted):
            why, folder = one_line(run.ending.why).rstrip("."), one_line(run.ending.denied_folder, 4096)
            entry = findings.SETUP_DENIED_A_FOLDER if folder else findings.SETUP_FAILED
            raise Untrusted(entry(**about(run), why=why, folder=folder), run)
        if report.leaks:
            raise Untrusted(findings.OUTSIDE_CODE(command=run.command, files=join_truncated(report.leaks, 3)), run)
        if added := [path for path in report.shadows if path in files and files[path].is_added]:
            raise Untrusted(findings.RUNNER_SHADOWED(files=join_truncated(added), path=added[0]), run)
        if report.tampering and not self._is_the_projects_own_way(raw):
            raise Untrusted(findings.TAMPERING(**about(run), signs=join_truncated(report.tampering, 3)), run)
        return run

    def _is_the_projects_own_way(self, run: Run) -> bool:
        """What looks like interference on the base too is not the change's doing. Telling takes a run of the base."""
        base = self.change.trees.base
        if run.spec.tree in (base, self.change.check_trees.base):
            return True
        is_apart = not self.change.suites or run.command in self.change.possible_suites
        commands = [run.command] if is_apart else self.change.suites
        requests = (RunRequest(RunSpec(command, base, "base")) for command in commands)
        on_base = self.charged_to(PROOF).require_all(*requests)
        usual = {sign for base_run in on_base for sign in base_run.report.tampering}
        return usual.issuperset(run.report.tampering)


def alone(spec: RunSpec, attempt: int = 1, results: Iterable[Result] = ()) -> RunSpec:
    """A repeat with nothing beside it, narrowed to the files of `results` if they all have one."""
    return replace(spec, only=files_of(results) or spec.only, attempt=attempt, exclusive=True, coverage=False)


def files_of(results: Iterable[Result]) -> frozenset[str] | None:
    """None unless a run can be narrowed to them."""
    files = frozenset(result.file for result in results)
    return files if files and files.isdisjoint(("", holdout.HELD)) else None


def picked(paths: Collection[tuple[str, ...]]) -> frozenset[tuple[str, ...]]:
    """For `only_tests`. If one of the tests has no name, or they are too many, whole files are run."""
    distinct = frozenset(paths)
    return distinct if () not in distinct and len(distinct) <= _MOST_PICKED else frozenset()


def limit_from(seconds: float) -> float:
    """How long a run may take, given how long its counterpart took."""
    return 3 * seconds + 5


def paced_limit(pacer: Run) -> float:
    """A suite that is cut short loses results, so it gets more time than a flip does."""
    went_well = pacer.is_complete and (pacer.succeeded or pacer.report.having("passed"))
    return 2 * limit_from(pacer.seconds) if went_well else math.inf
