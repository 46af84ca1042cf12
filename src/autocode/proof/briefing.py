"""When a condition is ready for its reviewer, and what the reviewer is told of the runs."""

from collections.abc import Sequence
from dataclasses import replace

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.runs import Run
from autocode.model.text import join_truncated, one_line, ranges
from autocode.proof.checks import Checked
from autocode.proof.flips import compare_sides
from autocode.proof.own_tests import own_test_command, run_own_tests
from autocode.proof.reach import changed_lines
from autocode.proof.regressions import Regressions
from autocode.proof.runs import NoEvidence, RunLog, is_pending
from autocode.proof.wording import quoted, summary
from autocode.source.tests import is_edited

_MOST_NAMED = 40


def brief(
    log: RunLog, job: Job, checks: Sequence[Checked], regressions: Regressions, rest: Assessment
) -> list[Checked]:
    """Under --auto, a condition with no check of its own is reviewed once the change's own tests pass.

    `rest` is what the suite and the static checks show so far. A change that they have failed is not worth a call.
    """
    waiting = [check for check in checks if job.plan.auto and _has_no_check(check) and check.wants_review]
    if not (waiting and log.observed.has_reviewer):
        return list(checks)
    results = _own_tests(log, job) or _whole_suite(log.change, regressions, rest)
    is_ready = bool(results) and all(finding.level != "FAIL" for finding in rest.findings)

    def briefed(check: Checked) -> Checked:
        if check.condition.skips_prose and log.change.is_prose_alone:
            exempt = Assessment(("The change is prose alone, so no reviewer was asked.",))
            return replace(check, is_exempt=True).plus(exempt)
        if is_ready or check.condition.id in log.observed.reviews:
            return replace(check, briefing=results)
        pending = next(filter(is_pending, rest.findings), None)
        return check.plus(Assessment.of(pending or findings.REVIEW_DEFERRED()))

    return [briefed(check) if check in waiting else check for check in checks]


def results_for_the_reviewer(check: Checked, change: ChangeSet) -> str:
    lines = [*check.with_flip.evidence, *check.briefing] or ["No command was run for this condition."]
    if check.run and check.run.output_tail:
        lines.append(f"The end of its output: {one_line(check.run.output_tail, 600)}")
    return "\n".join([*lines, *_lines_not_run(change, [check.run] if check.run else [])])


def _has_no_check(check: Checked) -> bool:
    return not (check.condition.command or check.condition.probe or check.run)


def _own_tests(log: RunLog, job: Job) -> tuple[str, ...]:
    """What the changed tests show, if they pass. They go ahead of the suite, so the review can run beside it."""
    change, command = log.change, own_test_command(log, job)
    if command is None:
        return ()
    try:
        now, before = run_own_tests(log, job, command)
    except NoEvidence:
        return ()
    if now.succeeded and not now.report.runners:
        return (f"{quoted(now.command)}: {summary(now)}. With the new tests and the old code: {summary(before)}.",)
    if not (now.is_complete and now.report.having("passed")) or now.report.failing:
        return ()
    flipped = compare_sides("feature", now, before, change).tests
    own = [test.id for test in flipped if is_edited(test, change, unless_known=True)] or [test.id for test in flipped]
    which = f" on the changed tests alone, in {join_truncated(sorted(command.only))}" if command.only else ""
    ran = f"{quoted(now.command)}{which}: {summary(now)}."
    return (
        ran,
        _listed("These tests did not pass without the change, and pass with it", own),
        *_lines_not_run(change, [now]),
    )


def _whole_suite(change: ChangeSet, regressions: Regressions, rest: Assessment) -> tuple[str, ...]:
    if not all(finding.needs_approval for finding in rest.findings):
        return ()
    runs = [compared.steady for compared in regressions.compared]
    ran = [f"{quoted(run.command)}: {summary(run)}." for run in runs] or ["The project has no tests that we could run."]
    gained = [result.id for compared in regressions.compared for result in compared.gained]
    return (
        *ran,
        _listed("These tests pass now, and were absent or failing before", gained),
        *_lines_not_run(change, runs),
    )


def _listed(title: str, ids: Sequence[str]) -> str:
    return f"{title}: {join_truncated(ids, _MOST_NAMED) or 'none'}."


def _lines_not_run(change: ChangeSet, runs: Sequence[Run]) -> list[str]:
    files = changed_lines(change, runs).items()
    missed = [f"{path}:{','.join(ranges(coverage.missed))}" for path, coverage in files if coverage.missed]
    return [f"Changed lines that none of these tests ran: {join_truncated(missed, _MOST_NAMED)}."] if missed else []
