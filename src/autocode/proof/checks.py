"""Whether a check or a probe is met on the candidate."""

from collections.abc import Collection

from autocode.model.conditions import Probe
from autocode.model.findings import Assessment, Finding, fail, unverified
from autocode.model.runs import Run
from autocode.model.text import count, join_truncated, one_line
from autocode.proof import reading
from autocode.proof.change import ChangeFacts
from autocode.proof.reading import quoted, reproduce


def judge_check(run: Run, facts: ChangeFacts, old_tampering: Collection[str] = ()) -> Assessment:
    finding = interference(run, facts, old_tampering) or _failure(run) or _nothing_passed(run)
    if finding:
        return Assessment(findings=(finding,), timed_out=run.timed_out)
    if run.report.runners:
        passed = count(len(run.report.having("passed")), "test")
        return Assessment((f"{quoted(run.command)}: {passed} passed ({', '.join(run.report.runners)}).",))
    return Assessment((f"{quoted(run.command)} exited 0 (weaker evidence: no test runner was seen).",))


def interference(run: Run, facts: ChangeFacts, old_tampering: Collection[str]) -> Finding | None:
    """Whatever makes a run's results worthless, whether they are green or red."""
    if fault := reading.setup_fault(run):
        return reading.not_run(run, fault)
    if run.report.leaks:
        return reading.leaked(run)
    if shadows := [path for path in run.report.shadows if path in facts.added]:
        return fail(
            "checks",
            f"The change adds {join_truncated(shadows)}, which is loaded in place of the test runner.",
            "Remove or rename it.",
        )
    if tampering := [message for message in run.report.tampering if message not in old_tampering]:
        text = f"The results of {quoted(run.command)} were interfered with: {join_truncated(tampering, 3)}."
        return fail("checks", text, "Remove the code that does this, and mend what the tests then show.")
    return None


def _failure(run: Run) -> Finding | None:
    command = quoted(run.command)
    if run.timed_out:
        stuck = f" in {join_truncated([test.id for test in run.report.unfinished])}" if run.report.unfinished else ""
        return fail("checks", f"{command} {reading.ending(run)}{stuck}.", reproduce(run))
    failing = reading.failing(run)
    if blamed := [test for test in failing if not reading.is_environmental(test)]:
        hidden = " The command still exited 0." if run.exit_code == 0 else ""
        return fail("checks", f"Failed: {reading.with_messages(blamed)}.{hidden}", reproduce(run))
    if fault := failing[0].failure if failing else reading.environment_fault(run):
        return reading.not_run(run, fault)
    if not run.report.finished:
        stuck = (
            f" during {join_truncated([test.id for test in run.report.unfinished])}" if run.report.unfinished else ""
        )
        return fail(
            "checks",
            f"The test run of {command} ended before its end mark{stuck}; it {reading.ending(run)}.",
            reproduce(run),
        )
    if run.exit_code != 0:
        return fail("checks", f"{command} {reading.ending(run)}.{reading.last_words(run)}", reproduce(run))
    return None


def _nothing_passed(run: Run) -> Finding | None:
    if not run.report.runners or run.report.having("passed"):
        return None
    idle = [f"{test.id} {test.vacuous or f'was {test.outcome}'}" for test in run.report.tests.values()]
    text = f"No test passed in {quoted(run.command)}: {join_truncated(idle, 3) or 'it ran none'}."
    return unverified("checks", text, f"Make it run a test that passes. {reproduce(run)}")


def runner_vanished(candidate: Run, flip: Run) -> Finding | None:
    """A change that exits before the runner starts leaves only an exit code of 0."""
    if candidate.report.runners or not flip.report.tests:
        return None
    text = f"{quoted(candidate.command)} runs tests on the base, but ends on the candidate before any is reported."
    return fail("checks", text, f"Let the test runner finish. {reproduce(candidate)}")


def judge_probe(probe: Probe, run: Run, output: str, facts: ChangeFacts) -> Assessment:
    if finding := interference(run, facts, ()):
        return Assessment.of(finding)
    if fault := reading.environment_fault(run):
        return Assessment.of(reading.not_run(run, fault))
    again = f"Its script: {one_line(probe.script, 600)}"
    if run.exit_code != 0:
        finding = fail("checks", f"The {probe.tool} probe {reading.ending(run)}.{reading.last_words(run)}", again)
        return Assessment(findings=(finding,), timed_out=run.timed_out)
    if probe.expect not in output:
        return Assessment.of(
            fail(
                "checks",
                f'The {probe.tool} probe did not print "{one_line(probe.expect)}".{reading.last_words(run)}',
                again,
            )
        )
    return Assessment((f'The {probe.tool} probe exited 0 and printed "{one_line(probe.expect)}".',))
