"""Whether a check or a probe is met on the candidate."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from autocode.model.conditions import Probe
from autocode.model.findings import Assessment, Finding, fail, unverified
from autocode.model.runs import Run, RunSpec, TestResult
from autocode.model.text import count, join_truncated, one_line
from autocode.proof import messages
from autocode.proof.causes import is_environmental
from autocode.proof.messages import quoted, reproduce
from autocode.proof.recheck import finished, recheck
from autocode.proof.results import Results, failed, passed
from autocode.proof.runlog import RunLog


def judge_check(log: RunLog, spec: RunSpec) -> tuple[Run, Assessment]:
    """A check that failed beside other commands, and passes every repeat alone, is judged by its last repeat."""
    run = finished(log, log.get(spec))
    if not run.is_complete:
        return run, Assessment(findings=(_unfinished(run),), timed_out=run.timed_out)
    results = Results(run)
    again = recheck(log, results, results.failing, may_clear=run.crowded)
    if again.persistent or again.ours:
        return run, Assessment.of(*failure_findings(run, again.persistent), *again.findings)
    if again.last:
        run, results = again.last, Results(again.last)
    if results.failing:
        return run, Assessment.of(*failure_findings(run, results.failing))
    if not run.report.runners:
        return run, Assessment((f"{quoted(run.command)} exited 0 (weaker evidence: no test runner was seen).",))
    return run, judge_tests(run, list(run.report.tests.values()))


def judge_tests(run: Run, tests: Sequence[TestResult]) -> Assessment:
    """Met when one of `tests` passed and none failed."""
    if failing := list(filter(failed, tests)):
        return Assessment.of(*failure_findings(run, failing))
    if number := sum(map(passed, tests)):
        return Assessment(
            (f"{quoted(run.command)}: {count(number, 'test')} passed ({', '.join(run.report.runners)}).",)
        )
    idle = [f"{test.id} {test.vacuous or f'was {test.outcome}'}" for test in tests]
    text = f"No test passed in {quoted(run.command)}: {join_truncated(idle, 3) or 'it ran none'}."
    return Assessment.of(unverified("no-test-passed", text, f"Make it run a test that passes. {reproduce(run)}"))


def failure_findings(run: Run, failing: Sequence[TestResult]) -> list[Finding]:
    blamed = [test for test in failing if not is_environmental(test)]
    if not blamed:
        return [messages.environment_fault(run, test.failure) for test in failing[:1] if test.failure]
    if blamed[0].id == run.command and run.report.runners and not run.report.tests:
        text = f"{quoted(run.command)} ran no test and {messages.ending(run)}.{messages.last_output(run)}"
    elif blamed[0].id == run.command:
        text = f"{quoted(run.command)} {messages.ending(run)}.{messages.last_output(run)}"
    else:
        hidden = ", although the command exited 0" if run.succeeded else ""
        text = f"{count(len(blamed), 'test')} failed{hidden}:{messages.listing(blamed)}"
    return [messages.located(fail("check-failed", text, reproduce(run)), blamed[0])]


def _unfinished(run: Run) -> Finding:
    command, stuck = quoted(run.command), messages.stuck(run)
    if run.timed_out:
        return fail("check-timed-out", f"{command} {messages.ending(run)}{stuck}.", reproduce(run))
    if run.report.finished:
        return fail("check-failed", f"{command} {messages.ending(run)}.{messages.last_output(run)}", reproduce(run))
    text = f"The test run of {command} ended before its end mark{stuck}; it {messages.ending(run)}."
    return fail("no-end-mark", text, reproduce(run))


def runner_vanished(candidate: Run, flip: Run) -> Assessment:
    """A change that exits before the runner starts leaves only an exit code of 0."""
    if candidate.report.runners or not flip.report.tests:
        return Assessment()
    text = f"{quoted(candidate.command)} runs tests on the base, but with the change it ends before any is reported."
    return Assessment.of(fail("no-end-mark", text, f"Let the test runner finish. {reproduce(candidate)}"))


def judge_probe(log: RunLog, probe: Probe, like: RunSpec) -> tuple[Run, Assessment]:
    script = probe.script if probe.tool == "shell" else f"node --input-type=module -e {shlex.quote(probe.script)}"
    run = log.get(replace(like, command=script, expect=probe.expect, coverage=False), probe.timeout_seconds)
    if faults := [test.failure for test in Results(run).failing if test.failure and is_environmental(test)]:
        return run, Assessment.of(messages.environment_fault(run, faults[0]))
    if run.succeeded and run.printed_expected:
        return run, Assessment((f'The {probe.tool} probe exited 0 and printed "{one_line(probe.expect)}".',))
    what = f'did not print "{one_line(probe.expect)}"' if run.succeeded else messages.ending(run)
    text = f"The {probe.tool} probe {what}.{messages.last_output(run)}"
    finding = fail("probe-failed", text, f"Its script: {one_line(probe.script, 600)}")
    return run, Assessment(findings=(finding,), timed_out=run.timed_out)
