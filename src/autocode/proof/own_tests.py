"""Runs the change's own tests ahead of the suite: the gate answers at once if they fail, and a review starts if not."""

from contextlib import suppress
from dataclasses import replace

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.runs import Run, TestResult
from autocode.proof.causes import is_environmental
from autocode.proof.checks import suite_commands
from autocode.proof.results import Results, failed, passed, same_way
from autocode.proof.runs import NotRunYet, RunLog, RunRequest, TestCommand, Untrusted, alone
from autocode.proof.selection import own_tests, with_the_tests_before
from autocode.proof.wording import listed
from autocode.source.tests import changed_tests, names_in, tests_by_name


def own_test_command(log: RunLog, job: Job) -> TestCommand | None:
    """The suite that holds the changed tests, narrowed to them. None if there are none, or several suites hold them."""
    change, suites = log.change, suite_commands(job, log.change)
    if len(suites) > 1:
        holders = [change.package_of(path) for path in change.changed_test_files]
        suites = [suite for suite in suites if all(package and suite.text in package.suites for package in holders)]
    if not (change.changed_test_files and suites):
        return None
    return with_lines_for_a_reviewer(log, own_tests(change, suites[0]))


def with_lines_for_a_reviewer(log: RunLog, command: TestCommand) -> TestCommand:
    """Nobody else needs to know which lines a part of the suite runs."""
    return replace(command, coverage=command.coverage and (command.only is None or log.observed.has_reviewer))


def run_own_tests(log: RunLog, job: Job, command: TestCommand) -> list[Run]:
    """With the change, and without it. The search for a flip asks for the same runs later."""
    ahead = log.charged_to(job.plan.conditions[0].id)  # the first condition's runs go ahead of all others
    now = command.on("candidate")
    return ahead.require_all(RunRequest(now), RunRequest(command.on("flip"), paced_by=now))


def failures_ahead_of_the_suite(log: RunLog, job: Job) -> Assessment:
    """Why the suite need not run yet. It has no findings wherever there is a doubt, which the suite then settles."""
    command = own_test_command(log, job)
    if command is None or command.only is None or log.change.uninstalled:
        return Assessment()
    try:
        with suppress(Untrusted):
            run, _ = run_own_tests(log, job, command)
            if failing := _failing_again(log, command, run):
                return Assessment.of(findings.OWN_TESTS_FAILED(tests=listed(failing), command=run.command))
    except NotRunYet as problem:
        return Assessment.of(problem.finding)
    return Assessment()


def _failing_again(log: RunLog, command: TestCommand, run: Run) -> list[TestResult]:
    """Those that are new or passed on the base, and fail again alone, after their neighbours and with every control."""
    change = log.change
    # What a plugin objects to, with no frame in the project, may come from running so few tests.
    in_the_project = [test for test in run.report.failing if test.failure and test.failure.file in change.paths]
    failing = [test for test in in_the_project if _is_own(test, change)]
    if not (failing and run.is_complete) or any(map(is_environmental, failing)):
        return []
    wider = with_the_tests_before(command, change, failing).on("candidate")
    again = log.require(replace(alone(wider), controls=frozenset(log.observed.controls)))
    if not again.is_complete or not all(_is_own(test, change) for test in again.report.failing):
        return []
    repeats = Results(again).matching(failing, Results(run))
    failing = [test for test in failing if (repeat := repeats[test.id]) and failed(repeat) and same_way(test, repeat)]
    if new := [test for test in failing if _is_new(test, change)]:
        return new
    on_base = Results(log.require(command.on("base"))) if failing else None
    return [test for test in failing if on_base and passed(on_base.of(test))]


def _is_own(test: TestResult, change: ChangeSet) -> bool:
    if test.file not in change.changed_test_files:
        return False
    changed = changed_tests(change.files[test.file].edit)
    return changed is None or not test.name.path or any(own.name in names_in(test) for own in changed)


def _is_new(test: TestResult, change: ChangeSet) -> bool:
    """As opposed to edited or moved, in which case it may have failed on the base too."""
    edit = change.files[test.file].edit
    titles = [name for name in names_in(test) if name in tests_by_name(edit.path, edit.after)]
    old_titles = {name for path, file in change.test_files.items() for name in tests_by_name(path, file.edit.before)}
    return old_titles.isdisjoint(titles) if titles else not old_titles
