"""What the runs show about one condition: its check, its probe, and whether its check flips."""

from dataclasses import dataclass, field, replace

from autocode.model.change import ChangeSet, NamedTest
from autocode.model.conditions import Condition, Plan, ProofKind
from autocode.model.findings import Assessment
from autocode.model.job import Job
from autocode.model.observations import PROOF
from autocode.model.runs import Run, TestResult
from autocode.model.text import join_truncated
from autocode.proof import checks, messages
from autocode.proof.flips import Flip, find_flip
from autocode.proof.recheck import recheck
from autocode.proof.results import Results, failed
from autocode.proof.runlog import NoEvidence, RunLog, RunRequest, TestCommand
from autocode.source import tests as test_source

FLIPPING: tuple[ProofKind, ...] = ("bugfix", "feature")


@dataclass(frozen=True)
class Checked:
    condition: Condition
    assessment: Assessment = field(default_factory=Assessment)
    run: Run | None = None
    flip: Flip | None = None
    artifacts: tuple[str, ...] = ()

    @property
    def is_guard(self) -> bool:
        return self.flip is not None and not self.flip.tests and not self.flip.obstacle

    def plus(self, assessment: Assessment) -> "Checked":
        return replace(self, assessment=self.assessment + assessment)

    @property
    def with_flip(self) -> Assessment:
        """The assessment, saying also what the base did."""
        if self.flip is None or not self.assessment.is_met or self.flip.obstacle:
            return self.assessment
        if self.is_guard:
            return self.assessment + Assessment(("It is a guard: it gives no flip, so it shows nothing new.",))
        what = "It" if self.flip.by_exit_code else join_truncated(list(self.flip.tests))
        return self.assessment + Assessment((f"{what} did not pass on the base ({messages.summary(self.flip.base)}).",))


def check_command(job: Job, change: ChangeSet, condition: Condition) -> TestCommand:
    return TestCommand(condition.command or "", change.check_trees, condition.exclusive, _measures_lines(job))


def suite_commands(job: Job, change: ChangeSet) -> list[TestCommand]:
    exclusive = any(condition.exclusive for condition in job.plan.conditions)  # the suite holds their tests too
    return [TestCommand(text, change.trees, exclusive, _measures_lines(job)) for text in change.suites]


def _measures_lines(job: Job) -> bool:
    return job.plan.auto or job.settings.adversarial


def kinds_sought(plan: Plan, own: ProofKind | None = None) -> tuple[ProofKind, ...]:
    """The kinds of flip to look for, strongest first."""
    if own and own in FLIPPING:
        return (own,)
    return FLIPPING if plan.any_proof else tuple(kind for kind in FLIPPING if kind == plan.proof_kind)


def strongest_flip(log: RunLog, kinds: tuple[ProofKind, ...], command: TestCommand, candidate: Run) -> Flip:
    flip = find_flip(log, kinds[0], command, candidate)
    return flip if flip.tests or len(kinds) == 1 else strongest_flip(log, kinds[1:], command, candidate)


def check_condition(log: RunLog, job: Job, condition: Condition) -> Checked:
    log, checked = log.charged_to(condition.id), Checked(condition)
    command, kinds = check_command(job, log.change, condition), kinds_sought(job.plan, condition.proof_kind)
    try:
        if condition.builtin == "types-lint":
            return checked.plus(_lint(log, command))
        if named := log.change.named_tests.get(condition.id):
            checked = _named_tests(log.charged_to(PROOF), job, checked, named)
        if condition.command:
            run, assessment = checks.judge_check(log, command.on("candidate"))
            checked = Checked(condition, assessment, run, artifacts=run.artifacts)
        if condition.probe and not checked.assessment.findings:
            run, assessment = checks.judge_probe(log, condition.probe, command.on("candidate"))
            checked = replace(checked.plus(assessment), artifacts=checked.artifacts + run.artifacts)
        if condition.command and checked.run and kinds and not checked.assessment.findings:
            checked = _with_its_flip(checked, strongest_flip(log, kinds, command, checked.run))
    except NoEvidence as problem:
        return checked.plus(Assessment.of(problem.finding))
    return checked


def _with_its_flip(checked: Checked, flip: Flip) -> Checked:
    checked = replace(checked, flip=flip).plus(checks.runner_vanished(flip.candidate, flip.base))
    if flip.obstacle and flip.obstacle.code == "out-of-time":
        return checked.plus(Assessment(findings=(flip.obstacle,), timed_out=True))
    return checked


def _lint(log: RunLog, like: TestCommand) -> Assessment:
    specs = [replace(like, text=text, coverage=False).on("candidate") for text in log.change.linters]
    log.need(*map(RunRequest, specs))
    return sum((checks.judge_check(log, spec)[1] for spec in specs), Assessment())


def is_named(test: TestResult, named: tuple[NamedTest, ...]) -> bool:
    return any(each.path == test.file and each.name in ("", *test_source.names_in(test)) for each in named)


def _named_tests(log: RunLog, job: Job, checked: Checked, named: tuple[NamedTest, ...]) -> Checked:
    """The tests that name the condition are its check, and the suite has run them."""
    paths = {each.path for each in named}
    for run in log.need(*(RunRequest(suite.on("candidate"), priority=0) for suite in suite_commands(job, log.change))):
        results = Results(run)
        own = [test for path in paths for test in results.in_file(path) if is_named(test, named) or test.id == path]
        if own and run.is_complete:
            again = recheck(log, results, list(filter(failed, own)))
            counted = [test for test in own if test not in again.ours and test not in again.cleared]
            checked = replace(checked, run=run).plus(checks.judge_tests(run, counted) + Assessment.of(*again.findings))
    return checked
