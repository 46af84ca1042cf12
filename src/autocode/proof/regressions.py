"""Puts the comparisons together. Only a comparison that was made is evidence that nothing broke."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autocode import findings
from autocode.model.assessment import Assessment, ChangedTest, Finding
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF, Analysis
from autocode.model.runs import Outcome, Run
from autocode.model.settings import ChangedTestsMode
from autocode.model.text import count, join_truncated
from autocode.proof import changed_tests
from autocode.proof.accounting import further_suites, packages_left_out, tests_not_run
from autocode.proof.checks import Checked, check_command, suite_commands
from autocode.proof.comparison import Compared, Comparison, NotCompared, compare
from autocode.proof.idle_tests import FOR_ANOTHER_PLATFORM, NEEDS_A_PACKAGE, SKIPPED_BEFORE
from autocode.proof.results import Result, is_only_the_runner
from autocode.proof.runs import NoEvidence, RunLog, TestCommand
from autocode.proof.wording import ending, quoted


@dataclass(frozen=True)
class Regressions:
    """Whether what passed on the base still passes, over the suites and the checks."""

    compared: Sequence[Compared]
    assessment: Assessment
    changed: Sequence[Result]  # old tests whose old form no longer passes
    waived: Sequence[Result]  # the same, but listed in `changed_tests`
    described: tuple[ChangedTest, ...]  # the changed ones, and then the waived ones
    notes: Sequence[str]
    limitations: Sequence[str]

    @property
    def is_undecided(self) -> bool:
        """Something stands in the way of saying that nothing broke."""
        return not self.assessment.evidence and bool(self.assessment.findings)


def distinct(groups: Iterable[Iterable[Result]]) -> list[Result]:
    """A check and a suite may run the same test."""
    return list({result.id: result for group in groups for result in group}.values())


def find_regressions(log: RunLog, job: Job, checks: Sequence[Checked], defer_suites: bool) -> Regressions:
    change = log.change
    if defer_suites:
        comparisons: list[Comparison] = [NotCompared(findings.SUITE_DEFERRED())]
    else:
        comparisons = _compare_suites(log, suite_commands(job, change) if checks else [])
    not_started = _not_started(comparisons, change)
    comparisons = [comparison for comparison in comparisons if comparison not in not_started]
    comparisons += _compare_checks(log, job, checks, comparisons)
    compared = [comparison for comparison in comparisons if isinstance(comparison, Compared)]

    found = [comparison.finding for comparison in comparisons if isinstance(comparison, NotCompared)]
    found += [finding for comparison in compared for finding in comparison.findings]
    if not change.suites and not job.settings.no_suite:
        found += _tests_not_reached(change, [check.run for check in checks if check.run])
    unaccounted = Analysis()
    if compared and not job.settings.no_suite and all(finding.needs_approval for finding in found):
        unaccounted = _unaccounted_for(log, compared, checks)
    found += unaccounted.findings
    holds = bool(compared) and all(finding.needs_approval for finding in found)

    lost = distinct(comparison.replayed.lost for comparison in compared)
    waived = changed_tests.waived(lost, job.plan.changed_tests)
    waived_ids = {result.id for result in waived}
    changed = [result for result in lost if result.id not in waived_ids]
    described = changed_tests.describe([*changed, *waived], change)
    notes = []
    if changed:
        waiting = changed_tests.for_a_person(changed, described[: len(changed)], change, job.plan.auto)
        objections = _objections(job.settings.changed_tests, waiting, log.observed.reviews.get(PROOF))
        found += objections
        if not objections:
            names = join_truncated([result.id for result in changed])
            notes = [f"The change alters or removes the expectations of {count(len(changed), 'old test')}: {names}."]

    evidence = (_evidence(compared, len(lost), change.possible_suites),) if holds else ()
    assessment = Assessment(evidence, tuple(dict.fromkeys(found)))
    limitations = _limitations(compared, change.suites, job.settings.no_suite)
    limitations += unaccounted.limitations
    limitations += [
        f"{quoted(suite)} only drives a browser, so it is no part of the suite." for suite in change.browser_suites
    ]
    limitations += [
        f"{quoted(dead.candidate.command)} fails before any test on both sides, so we ran the tests without it."
        for dead in not_started
    ]
    return Regressions(compared, assessment, changed, waived, described, notes, limitations)


def _compare_suites(log: RunLog, suites: Sequence[TestCommand]) -> list[Comparison]:
    """The project's suites, and then those of the packages that they turn out to leave out."""
    comparisons = [compare(log, suite) for suite in suites]
    runs = [comparison.steady for comparison in comparisons if isinstance(comparison, Compared)]
    if not suites or len(runs) < len(suites):
        return comparisons
    further = [compare(log, suite) for suite in further_suites(suites[0], log.change, runs)]
    return comparisons + [comparison for comparison in further if not _has_no_tests(comparison)]


def _has_no_tests(comparison: Comparison) -> bool:
    """For a command of ours that found nothing to run. A test that should have run is missed elsewhere."""
    if not isinstance(comparison, Compared) or any(run.report.tests for run in comparison.runs):
        return False
    return comparison.command.only is not None or (
        comparison.candidate.succeeded and bool(comparison.candidate.report.runners)
    )


def _not_started(comparisons: Sequence[Comparison], change: ChangeSet) -> list[Compared]:
    """A target that dies before any test, and in the same way on the base. The runners then stand in for it.

    They cannot stand in for test scripts, which it may have been about to run.
    """
    stands_for_the_root = any(not package.folder for package in change.packages)
    if len(comparisons) < 2 or not stands_for_the_root or change.has_test_scripts:
        return []
    target = comparisons[0]
    if not isinstance(target, Compared) or any(run.succeeded or run.report.tests for run in target.runs):
        return []
    return [target] if target.already_broken else []


def candidate_runs(compared: Sequence[Compared], checks: Sequence[Checked]) -> list[Run]:
    """Those of the suites come first."""
    return [comparison.steady for comparison in compared] + [check.run for check in checks if check.run]


def _unaccounted_for(log: RunLog, compared: Sequence[Compared], checks: Sequence[Checked]) -> Analysis:
    if not all(check.run for check in checks if check.condition.command):
        return Analysis()  # that check has a finding of its own, and may be what runs a test
    now = candidate_runs(compared, checks)
    try:
        idle = tests_not_run(log, now, [run for comparison in compared for run in comparison.runs[1:]])
    except NoEvidence as problem:
        return Analysis((problem.finding,))
    excuses = {FOR_ANOTHER_PLATFORM}
    if any(comparison.gained for comparison in compared):  # the change does not rest on the idle tests alone
        excuses |= {NEEDS_A_PACKAGE, SKIPPED_BEFORE}
    excused = [f"{test.id} ({test.message})" for test in idle if test.message in excuses]
    idle = [test for test in idle if test.message not in excuses]
    found = [findings.TESTS_NOT_RUN(tests=idle)] if idle else []
    named = [f"These new or edited tests did not run: {join_truncated(excused)}."] if excused else []
    return Analysis((*found, *packages_left_out(log.change, now)), limitations=tuple(named))


def _compare_checks(log: RunLog, job: Job, checks: Sequence[Checked], suites: Sequence[Comparison]) -> list[Comparison]:
    """A check that has passed is compared too, unless a suite answers for all that it runs."""
    compared = [suite for suite in suites if isinstance(suite, Compared)]
    if len(compared) < len(suites):
        return []
    reached = {(test.id, test.outcome) for suite in compared for test in suite.steady.report.tests.values()}
    with_old_tests = (run for suite in compared for run in suite.runs[1:])
    old_files_reached = {test.file for run in with_old_tests for test in run.report.having("passed")}
    edited = (path for path, file in log.change.test_files.items() if file.holds_tests and not file.is_added)
    if not old_files_reached.issuperset(edited):  # a check may be all that ran the old tests of such a file
        reached = set()
    by_command = {
        check.run.command: (check.condition, check.run)
        for check in checks
        if check.run and check.assessment.is_met_once_approved
    }
    return [
        compare(log, check_command(job, log.change, condition), run)
        for condition, run in by_command.values()
        if not _is_covered(run, reached, log.change)
    ]


def _is_covered(run: Run, reached: set[tuple[str, Outcome]], change: ChangeSet) -> bool:
    if run.command in change.suites or not (run.report.runners or change.test_files):
        return True
    # A second program, or a script around the runner, may run what no suite does.
    return is_only_the_runner(run) and reached.issuperset((test.id, test.outcome) for test in run.report.tests.values())


def _tests_not_reached(change: ChangeSet, runs: Sequence[Run]) -> list[Finding]:
    """With no suite, the checks stand in for it only if they reach every old test file."""
    accounted_for = {test.file for run in runs for test in run.report.tests.values()}
    if accounted_for:
        accounted_for |= {path for path, file in change.files.items() if file.is_deleted}
    commands = " ".join(run.command for run in runs)
    unreached = [path for path in change.old_test_files if path not in accounted_for and path not in commands]
    return [findings.TESTS_NOT_REACHED(files=join_truncated(unreached), path=unreached[0])] if unreached else []


def _objections(mode: ChangedTestsMode, for_a_person: Finding, review: Assessment | None) -> Sequence[Finding]:
    """What changed tests stand in the way of. Without a review, "review" leaves them to a person."""
    if mode == "report":
        return ()
    if mode == "review" and review and (review.is_met or review.findings):
        return review.findings
    return (for_a_person,)


def _evidence(compared: Sequence[Compared], lost: int, suites: Sequence[str]) -> str:
    in_suites = [comparison for comparison in compared if comparison.candidate.command in suites]
    passing = sum(comparison.replayed.still_passing for comparison in in_suites)
    passing = passing or max(comparison.replayed.still_passing for comparison in compared)
    tests = f": {count(passing, 'existing test')} still {'passes' if passing == 1 else 'pass'}" if passing else ""
    lead = f"Apart from {count(lost, 'changed test')}, no" if lost else "No"
    commands = join_truncated([quoted(comparison.candidate.command) for comparison in compared], 3)
    logs = join_truncated([run.log for comparison in compared for run in comparison.runs], 3)
    return f"{lead} regression in {commands}{tests} ({logs})."


def _limitations(compared: Sequence[Compared], suites: Sequence[str], no_suite: bool) -> list[str]:
    limitations = []
    for comparison in compared:
        command = quoted(comparison.candidate.command)
        if not comparison.base_finished:
            limitations.append(f"{command} did not finish on the base, so some tests have no old result.")
        if replay := comparison.replayed.below_threshold:
            limitations.append(
                f"{command} {ending(replay)} with the old tests, which pass but do not reach the coverage threshold."
            )
    if not suites:
        why = "With --no-suite" if no_suite else "No suite was detected, so"
        limitations.append(f"{why} only the checks were compared: a regression elsewhere would not be seen.")
    runs = (comparison.candidate for comparison in compared)
    if commands := [quoted(run.command) for run in runs if not run.report.runners]:
        limitations.append(f"{join_truncated(commands)} gave no per-test results, so only its exit code was compared.")
    return limitations
