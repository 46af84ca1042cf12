"""What a condition's own runs show: its check, its probe, and whether its check flips."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.model.assessment import Assessment, Finding
from autocode.model.change import ChangeSet, NamedTest
from autocode.model.conditions import Condition, Probe
from autocode.model.job import Job
from autocode.model.observations import PROOF
from autocode.model.paths import pictures
from autocode.model.runs import Run, RunSpec, TestResult
from autocode.model.text import count, join_truncated, one_line
from autocode.proof.accounting import further_suites
from autocode.proof.attribution import attribute, finished
from autocode.proof.causes import first_environment_fault, is_environmental
from autocode.proof.flips import Flip, kinds_sought, strongest_flip
from autocode.proof.results import ExitStatus, Result, Results, failed, passed
from autocode.proof.runs import NoEvidence, RunLog, RunRequest, TestCommand, Untrusted, limit_from
from autocode.proof.static import assess_linters
from autocode.proof.wording import about, listed, place_of, quoted, summary
from autocode.source.tests import names_in


@dataclass(frozen=True)
class Checked:
    """A condition with what the runs show about it."""

    condition: Condition
    assessment: Assessment = field(default_factory=Assessment)
    run: Run | None = None  # of its check, on the candidate
    flip: Flip | None = None
    artifacts: tuple[str, ...] = ()
    pictures_before: tuple[str, ...] = ()  # the images that the same commands left on the old code
    briefing: tuple[str, ...] = ()  # what the change's tests show, for the reviewer of a condition with no check
    is_exempt: bool = False  # from its review

    def plus(self, assessment: Assessment) -> "Checked":
        return replace(self, assessment=self.assessment + assessment)

    @property
    def wants_review(self) -> bool:
        is_reviewed = not (self.condition.builtin or self.is_exempt)
        return is_reviewed and all(finding.needs_approval for finding in self.assessment.findings)

    @property
    def is_guard(self) -> bool:
        return self.flip is not None and not self.flip.results and not self.flip.obstacle

    @property
    def with_flip(self) -> Assessment:
        """The assessment, saying also what the base did."""
        flip = self.flip
        if flip is None or not self.assessment.is_met or flip.obstacle:
            return self.assessment
        if self.is_guard:
            sentence = "No test of this check goes from failing to passing, so it is a guard and shows nothing new."
        else:
            subject = "It" if flip.by_exit_code else join_truncated(flip.ids)
            sentence = f"{subject} did not pass on the base ({summary(flip.base)})."
        return self.assessment + Assessment((sentence,))


def check_command(job: Job, change: ChangeSet, condition: Condition) -> TestCommand:
    return TestCommand(condition.command or "", change.check_trees, condition.exclusive, job.measures_lines)


def suite_commands(job: Job, change: ChangeSet) -> list[TestCommand]:
    exclusive = any(condition.exclusive for condition in job.plan.conditions)  # the suite holds their tests too
    return [TestCommand(text, change.trees, exclusive, job.measures_lines) for text in change.suites]


def commands_pass(checks: Sequence[Checked]) -> bool:
    return all(check.assessment.is_met_once_approved for check in checks if check.condition.command)


def check_condition(log: RunLog, job: Job, condition: Condition) -> Checked:
    log, checked = log.charged_to(condition.id), Checked(condition)
    command, kinds = check_command(job, log.change, condition), kinds_sought(job.plan, condition.proof_kind)
    try:
        if condition.builtin == "types-lint":
            return checked.plus(assess_linters(log))
        if named := log.change.named_tests.get(condition.id):
            checked = _by_named_tests(log.charged_to(PROOF), suite_commands(job, log.change), checked, named)
        made: list[tuple[RunSpec, Run]] = []
        if condition.command:
            run, assessment = _assess_check(log, command.on("candidate"))
            made.append((command.on("flip"), run))
            checked = Checked(condition, assessment, run, artifacts=run.artifacts)
        if condition.probe and not checked.assessment.findings:
            run, assessment = _assess_probe(log, condition.probe, command.on("candidate"))
            made.append((replace(run.spec, tree=command.trees.flip, side="flip"), run))
            checked = replace(checked.plus(assessment), artifacts=checked.artifacts + run.artifacts)
        if condition.command and checked.run and kinds and not checked.assessment.findings:
            flip = strongest_flip(log, kinds, command, checked.run)
            checked = replace(checked, flip=flip).plus(_doubts_from_the_base(flip))
        before = [picture for spec, run in made for picture in _pictures_before(log, spec, run)]
        checked = replace(checked, pictures_before=tuple(before))
    except NoEvidence as problem:
        return checked.plus(Assessment.of(problem.finding))
    return checked


def _pictures_before(log: RunLog, on_the_base: RunSpec, now: Run) -> list[str]:
    """A command that left images is run on the old code too. How it ends there decides nothing."""
    if not pictures(now.artifacts) or now.timed_out or on_the_base.tree == now.spec.tree:
        return []
    try:
        return list(pictures(log.require(on_the_base, limit_from(now.seconds)).artifacts).values())
    except Untrusted:
        return []


def _assess_check(log: RunLog, spec: RunSpec) -> tuple[Run, Assessment]:
    """A check that failed beside other commands, and passes every repeat alone, is judged by its last repeat."""
    run = finished(log, log.require(spec))
    if not run.is_complete:
        return run, Assessment(findings=(_unfinished(run),), timed_out=run.timed_out)
    results = Results(run)
    attribution = attribute(log, results, results.failing, may_be_flaky=run.crowded)
    if attribution.persistent or attribution.ours:
        return run, Assessment.of(*_failures(run, attribution.persistent), *attribution.findings)
    run = attribution.last_repeat or run
    if failing := Results(run).failing:
        return run, Assessment.of(*_failures(run, failing))
    if not run.report.runners:
        return run, Assessment((f"{quoted(run.command)} exited 0 (weaker evidence: no test runner was seen).",))
    return run, _assess_tests(run, list(run.report.tests.values()))


def _assess_tests(run: Run, tests: Sequence[TestResult]) -> Assessment:
    """Met when one of `tests` passed and none failed."""
    if failing := list(filter(failed, tests)):
        return Assessment.of(*_failures(run, failing))
    if passing := list(filter(passed, tests)):
        runners = ", ".join(run.report.runners)
        return Assessment((f"{quoted(run.command)}: {count(len(passing), 'test')} passed ({runners}).",))
    idle = [f"{test.id} {test.vacuous or f'was {test.outcome}'}" for test in tests]
    return Assessment.of(findings.NO_TEST_PASSED(command=run.command, why=join_truncated(idle, 3) or "it ran none"))


def _failures(run: Run, failing: Sequence[Result]) -> list[Finding]:
    blamed = [result for result in failing if not is_environmental(result)]
    if not blamed:
        return first_environment_fault(run, failing)
    if isinstance(blamed[0], ExitStatus):
        path, line = place_of(blamed[0])
        entry = findings.CHECK_RAN_NO_TEST if run.report.runners and not run.report.tests else findings.CHECK_FAILED
        return [entry(**about(run), path=path, line=line)]
    entry = findings.TESTS_FAILED_UNNOTICED if run.succeeded else findings.TESTS_FAILED
    return [entry(tests=listed(blamed), command=run.command)]


def _unfinished(run: Run) -> Finding:
    if run.timed_out:
        return findings.CHECK_TIMED_OUT(**about(run))
    return (findings.CHECK_FAILED if run.report.finished else findings.NO_END_MARK)(**about(run))


def _doubts_from_the_base(flip: Flip) -> Assessment:
    doubts = Assessment()
    if flip.base.report.tests and not flip.candidate.report.runners:
        # A change that exits before the runner starts leaves only an exit code of 0.
        doubts += Assessment.of(findings.RUNNER_NEVER_STARTED(command=flip.candidate.command))
    if flip.obstacle and flip.obstacle.code == findings.BASE_OUT_OF_TIME.code:
        doubts += Assessment(findings=(flip.obstacle,), timed_out=True)
    return doubts


def _assess_probe(log: RunLog, probe: Probe, like: RunSpec) -> tuple[Run, Assessment]:
    script = probe.script if probe.tool == "shell" else f"node --input-type=module -e {shlex.quote(probe.script)}"
    run = log.require(replace(like, command=script, expect=probe.expect, coverage=False), probe.timeout_seconds)
    if faults := first_environment_fault(run, Results(run).failing):
        return run, Assessment.of(*faults)
    expected = one_line(probe.expect)
    if run.succeeded and run.printed_expected:
        return run, Assessment((f'The {probe.tool} probe exited 0 and printed "{expected}".',))
    entry = findings.PROBE_DID_NOT_PRINT if run.succeeded else findings.PROBE_FAILED
    finding = entry(**about(run), tool=probe.tool, expected=expected, script=one_line(probe.script, 600))
    return run, Assessment(findings=(finding,), timed_out=run.timed_out)


def is_named(result: Result, named: Sequence[NamedTest]) -> bool:
    """Whether it is one of the tests that name a criterion."""
    if isinstance(result, ExitStatus):
        return False
    return any(test.path == result.file and test.name in ("", *names_in(result)) for test in named)


def _by_named_tests(log: RunLog, suites: list[TestCommand], checked: Checked, named: Sequence[NamedTest]) -> Checked:
    """The tests that name the condition are its check, and the suite has run them."""
    paths = {test.path for test in named}
    runs = log.require_all(*(RunRequest(suite.on("candidate"), priority=0) for suite in suites))
    further = further_suites(suites[0], log.change, runs) if suites else []
    for run in runs + log.require_all(*(RunRequest(suite.on("candidate")) for suite in further)):
        results = Results(run)
        in_their_files = [test for path in paths for test in results.in_file(path)]
        own = [test for test in in_their_files if is_named(test, named) or test.id == test.file]
        if own and run.is_complete:
            attribution = attribute(log, results, list(filter(failed, own)))
            excused = {result.id for result in (*attribution.ours, *attribution.flaky)}
            assessment = _assess_tests(run, [test for test in own if test.id not in excused])
            checked = replace(checked, run=run).plus(assessment + Assessment.of(*attribution.findings))
    return checked
