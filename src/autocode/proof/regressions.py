"""Puts the comparisons together. Only a comparison that was made is evidence that nothing broke."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from autocode.inputs import shell
from autocode.model.change import ChangeSet
from autocode.model.findings import Assessment, ChangedTest, Finding, unverified
from autocode.model.job import Job
from autocode.model.observations import PROOF
from autocode.model.runs import Outcome, Run, TestResult
from autocode.model.text import count, join_truncated
from autocode.proof import changed_tests
from autocode.proof.comparison import Compared, Comparison, NotCompared, compare
from autocode.proof.conditions import Checked, check_command, suite_commands
from autocode.proof.messages import quoted
from autocode.proof.runlog import RunLog

_DEFERRED = NotCompared(unverified("suite-deferred", "The suite waits until the checks pass."))


def compare_suites(log: RunLog, job: Job) -> list[Comparison]:
    if log.observed.suite_deferred:
        return [_DEFERRED]
    return [compare(log, suite) for suite in suite_commands(job, log.change)]


def compare_checks(log: RunLog, job: Job, checked: Sequence[Checked], suites: Sequence[Comparison]) -> list[Comparison]:
    """A check that has passed is compared too, unless a suite answers for all that it runs."""
    if any(isinstance(suite, NotCompared) for suite in suites):
        return []
    compared = [suite for suite in suites if isinstance(suite, Compared)]
    reached = {(test.id, test.outcome) for suite in compared for test in suite.steady.report.tests.values()}
    files = {test.file for suite in compared for run in suite.runs[1:] for test in run.report.having("passed")}
    edited = (path for path, file in log.change.test_files.items() if file.holds_tests and not file.is_added)
    if not files.issuperset(edited):  # a check may be all that ran its old tests
        reached = set()
    met = {
        each.run.command: (each.condition, each.run)
        for each in checked
        if each.run and each.assessment.is_met_once_approved
    }
    return [
        compare(log, check_command(job, log.change, condition), run)
        for condition, run in met.values()
        if not _is_covered(run, reached, log.change)
    ]


def _is_covered(run: Run, reached: set[tuple[str, Outcome]], change: ChangeSet) -> bool:
    if run.command in change.suites or not (run.report.runners or change.test_files):
        return True
    # A second program, or a script around the runner, may run what no suite does.
    programs = shell.non_inspecting_commands(run.command)
    is_one_runner = len(programs) == 1 and any(
        name.partition(":")[0] in " ".join(programs[0]) for name in run.report.runners
    )
    return is_one_runner and reached.issuperset((test.id, test.outcome) for test in run.report.tests.values())


@dataclass(frozen=True)
class Regressions:
    job: Job
    log: RunLog
    comparisons: Sequence[Comparison]
    checks: Sequence[Run]

    @property
    def compared(self) -> list[Compared]:
        return [each for each in self.comparisons if isinstance(each, Compared)]

    def gathered(self, part: Callable[[Compared], Iterable[TestResult]]) -> list[TestResult]:
        return list({test.id: test for each in self.compared for test in part(each)}.values())

    @cached_property
    def lost(self) -> list[TestResult]:
        return self.gathered(lambda each: each.replayed.lost)

    @cached_property
    def waived(self) -> list[TestResult]:
        return changed_tests.waived(self.lost, self.job.plan.changed_tests)

    @cached_property
    def changed(self) -> list[TestResult]:
        waived = {test.id for test in self.waived}
        return [test for test in self.lost if test.id not in waived]

    @cached_property
    def described(self) -> tuple[ChangedTest, ...]:
        """The changed tests, then the waived ones."""
        return changed_tests.describe([*self.changed, *self.waived], self.log.change)

    @property
    def assessment(self) -> Assessment:
        findings = [each.finding for each in self.comparisons if isinstance(each, NotCompared)]
        findings += [*(finding for each in self.compared for finding in each.findings), *self._unreached()]
        findings = list(dict.fromkeys(findings))
        is_sound = bool(self.compared) and all(finding.needs_approval for finding in findings)
        return Assessment((self._evidence(),) if is_sound else (), (*findings, *self._about_changed_tests()))

    def _evidence(self) -> str:
        commands = join_truncated([quoted(each.candidate.command) for each in self.compared], 3)
        suites = [each for each in self.compared if each.candidate.command in self.log.change.suites]
        held = sum(each.replayed.held for each in suites) or max(each.replayed.held for each in self.compared)
        tests = f": {count(held, 'existing test')} still {'passes' if held == 1 else 'pass'}" if held else ""
        lead = f"Apart from {count(len(self.lost), 'changed test')}, no" if self.lost else "No"
        logs = join_truncated([run.log for each in self.compared for run in each.runs], 3)
        return f"{lead} regression in {commands}{tests} ({logs})."

    def _about_changed_tests(self) -> tuple[Finding, ...]:
        mode, review = self.job.settings.changed_tests, self.log.observed.reviews.get(PROOF)
        if not self.changed or mode == "report" or (mode == "review" and review and review.is_met):
            return ()
        if mode == "review" and review and review.findings:
            return review.findings
        return (
            changed_tests.ask(self.changed, self.described[: len(self.changed)], self.log.change, self.job.plan.auto),
        )

    def _unreached(self) -> list[Finding]:
        change = self.log.change
        if change.suites or self.job.settings.no_suite:
            return []
        reached = {test.file for run in self.checks for test in run.report.tests.values()}
        commands = " ".join(run.command for run in self.checks)
        deleted = {path for path, file in change.files.items() if file.is_deleted} if reached else set()
        unreached = [path for path in change.old_test_files if path not in reached | deleted and path not in commands]
        text = f"No suite was detected, and the checks never reach the tests in {join_truncated(unreached)}."
        option = "Name the suite with --suite-command, or pass --no-suite."
        return [unverified("no-suite", text, option=option).at(unreached[0])] if unreached else []

    @property
    def limitations(self) -> list[str]:
        said = [text for each in self.compared for text in each.limitations]
        if not self.log.change.suites:
            why = "With --no-suite" if self.job.settings.no_suite else "No suite was detected, so"
            said.append(f"{why} only the checks were compared: a regression elsewhere would not be seen.")
        if blind := [quoted(each.candidate.command) for each in self.compared if not each.candidate.report.runners]:
            said.append(f"{join_truncated(blind)} gave no per-test results, so only its exit code was compared.")
        return said

    @property
    def notes(self) -> list[str]:
        if not self.changed or self._about_changed_tests():
            return []
        names = join_truncated([test.id for test in self.changed])
        return [f"The change alters or removes the expectations of {count(len(self.changed), 'old test')}: {names}."]
