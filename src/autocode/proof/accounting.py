"""Accounts for the tests that must run: those of each package that the change touches, and those that it writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from autocode import findings
from autocode.model.assessment import Finding, ListedTest
from autocode.model.change import SCRIPTS, ChangeSet, Package
from autocode.model.runs import Run, TestResult
from autocode.model.text import join_truncated
from autocode.proof.idle_tests import idle_tests
from autocode.proof.reach import is_noticed
from autocode.proof.results import is_only_the_runner
from autocode.proof.runs import RunLog, TestCommand
from autocode.source.tests import names_in

_MOST_ASKED_SINGLY = 5


def further_suites(like: TestCommand, change: ChangeSet, runs: Sequence[Run]) -> list[TestCommand]:
    """Commands for what the suites' `runs` left out: a whole package, or else its changed test files."""
    heard = {test.file for run in runs for test in run.report.tests.values()}
    made = {run.command for run in runs}
    commands: dict[str, TestCommand] = {}
    for package in change.packages:
        files = frozenset(path for path in change.changed_test_files if change.package_of(path) == package) - heard
        is_touched = package.folder or any(path.endswith(package.suffixes) for path in change.files)
        if not _was_heard(package, runs) and (is_touched or not heard):
            commands |= {text: replace(like, text=text) for text in package.suites}
        elif files and "" not in heard:
            commands |= {text: replace(like, text=text, only=files) for text in package.suites}
    return [command for text, command in commands.items() if text not in made]


def _was_heard(package: Package, runs: Sequence[Run]) -> bool:
    """Tests with no file may be anywhere."""
    reports = [run.report for run in runs if not set(run.report.runners).isdisjoint(package.runners)]
    return any(package.holds(test.file) or not test.file for report in reports for test in report.tests.values())


def packages_left_out(change: ChangeSet, runs: Sequence[Run]) -> list[Finding]:
    """For a suite that the user has named, beside which we run nothing unasked."""
    if not all(map(_names_its_files, runs)):
        return []
    folders = sorted(
        {package.folder for package in change.packages if not (package.suites or _was_heard(package, runs))}
    )
    return [findings.PACKAGE_NOT_TESTED(folders=join_truncated(folders), subject=" ".join(folders))] if folders else []


def _names_its_files(run: Run) -> bool:
    return bool(run.report.runners) and all(test.file for test in run.report.tests.values())


def tests_not_run(log: RunLog, now: Sequence[Run], with_old_tests: Sequence[Run]) -> list[ListedTest]:
    """The tests that the change adds or edits, and that no run on the candidate ran.

    A command that may run a file without naming it is asked with that file broken on purpose: each new file by itself,
    and the edited ones together.
    """
    change, results, old_results = log.change, _by_file(now), _by_file(with_old_tests)
    titles = {
        name for tests in results.values() for test in tests if test.outcome != "skipped" for name in names_in(test)
    }
    idle = {
        path: tests
        for path in change.changed_test_files
        if (tests := idle_tests(change.files[path], results[path], old_results[path], titles))
    }
    unheard = [path for path in idle if not results[path]]
    added = [path for path in unheard if change.files[path].is_added][:_MOST_ASKED_SINGLY]
    for paths in filter(None, [*(frozenset({path}) for path in added), frozenset(unheard).difference(added)]):
        is_a_script = all(path.endswith(SCRIPTS) for path in paths)
        able = [run for run in now if not _names_its_files(run) or (is_a_script and not is_only_the_runner(run))]
        if any(_is_named_by(run, paths) for run in able) or any(is_noticed(log, run, paths) for run in able):
            idle = {path: tests for path, tests in idle.items() if path not in paths}
    return [test for tests in idle.values() for test in tests]


def _by_file(runs: Sequence[Run]) -> defaultdict[str, list[TestResult]]:
    by_file = defaultdict(list)
    for run in runs:
        for test in run.report.tests.values():
            by_file[test.file].append(test)
    return by_file


def _is_named_by(run: Run, paths: frozenset[str]) -> bool:
    return run.succeeded and all(path in run.command for path in paths)
