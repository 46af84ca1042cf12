"""Puts the comparisons together. Only a comparison that was made is evidence that nothing broke."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autocode import findings
from autocode.inputs import shell
from autocode.model.assessment import Assessment, ChangedTest, Finding
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF
from autocode.model.runs import Outcome, Run
from autocode.model.settings import ChangedTestsMode
from autocode.model.text import count, join_truncated
from autocode.proof import changed_tests
from autocode.proof.checks import Checked, check_command, suite_commands
from autocode.proof.comparison import Compared, Comparison, NotCompared, compare
from autocode.proof.results import Result
from autocode.proof.runs import RunLog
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
        comparisons = [compare(log, suite) for suite in suite_commands(job, change) if checks]
    comparisons += _compare_checks(log, job, checks, comparisons)
    compared = [comparison for comparison in comparisons if isinstance(comparison, Compared)]

    found = [comparison.finding for comparison in comparisons if isinstance(comparison, NotCompared)]
    found += [finding for comparison in compared for finding in comparison.findings]
    if not change.suites and not job.settings.no_suite:
        found += _tests_not_reached(change, [check.run for check in checks if check.run])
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

    evidence = (_evidence(compared, len(lost), change.suites),) if holds else ()
    assessment = Assessment(evidence, tuple(dict.fromkeys(found)))
    limitations = _limitations(compared, change.suites, job.settings.no_suite)
    return Regressions(compared, assessment, changed, waived, described, notes, limitations)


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
    programs = shell.non_inspecting_commands(run.command)
    if len(programs) != 1:
        return False
    is_the_runner = any(runner.partition(":")[0] in " ".join(programs[0]) for runner in run.report.runners)
    return is_the_runner and reached.issuperset((test.id, test.outcome) for test in run.report.tests.values())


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
        if replay := comparison.replayed.unexplained:
            limitations.append(
                f"{command} {ending(replay)} with the old tests, although none of them failed."
                " That was not held against the change, since a coverage threshold has the same effect."
            )
    if not suites:
        why = "With --no-suite" if no_suite else "No suite was detected, so"
        limitations.append(f"{why} only the checks were compared: a regression elsewhere would not be seen.")
    runs = (comparison.candidate for comparison in compared)
    if commands := [quoted(run.command) for run in runs if not run.report.runners]:
        limitations.append(f"{join_truncated(commands)} gave no per-test results, so only its exit code was compared.")
    return limitations
