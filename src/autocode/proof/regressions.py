"""Compares one command on the base, the candidate and the replay: does what passed before still pass?"""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from autocode.model.findings import Finding, fail, needs_approval, unverified
from autocode.model.runs import Run, TestResult
from autocode.model.text import join_truncated
from autocode.proof import reading
from autocode.proof.reading import quoted, reproduce

_NAME_THE_SUITE = "Give the right command with --suite-command, or use --no-suite."


@dataclass(frozen=True)
class Runs:
    base: Run
    candidate: Run
    replay: Run  # the candidate's own run when the change's test-side edits can affect nothing
    scope: frozenset[str] | None  # the test files that the replay was held to; None for all


@dataclass
class Comparison:
    findings: list[Finding] = field(default_factory=list)
    pass_to_fail: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    waived: list[str] = field(default_factory=list)
    already_broken: list[str] = field(default_factory=list)
    limitations: list[str] = field(default_factory=list)  # what could not be compared


def is_listed(test_id: str, patterns: Sequence[str]) -> bool:
    """Only `*` is special. A pattern may also name a folder, a file, a class, or a test without its row."""
    file, _, rest = test_id.partition("::")
    dotted = f"{file.removesuffix('.py').replace('/', '.')}.{rest.replace('::', '.')}"
    for pattern in patterns:
        body = ".*".join(map(re.escape, pattern.strip().removeprefix("./").rstrip("/").split("*")))
        if re.match(rf"{body}($|::|/|\[| > )", test_id) or re.match(rf"{body}($|\.|\[)", dotted):
            return True
    return False


def newly_failing(run: Run, base: Run) -> list[TestResult]:
    """The failures of `run` that the base did not have. An old failure that has moved to another file is still old."""
    on_base = reading.Results(base)
    moved = {test.id.partition("::")[2] for test in reading.failing(base) if test.id not in run.report.tests} - {""}

    def is_old(test: TestResult) -> bool:
        before = on_base.of(test)
        return before.outcome in ("failed", "broken") if before else test.id.partition("::")[2] in moved

    return [test for test in reading.failing(run) if not is_old(test)]


def compare(runs: Runs, edited: Sequence[str], listed: Sequence[str], flaky: Collection[str]) -> Comparison:
    """`edited` are the changed test-side files, and `listed` the patterns of `changed_tests`."""
    result = Comparison(already_broken=[test.id for test in reading.failing(runs.base)])
    for run in (runs.base, runs.replay):
        if run.report.leaks:
            return Comparison([reading.leaked(run)])
        if fault := reading.setup_fault(run):
            return Comparison([reading.not_run(run, fault, f" for the {run.side} run")])
    blamed = _compare_candidate(runs, flaky, result)
    if runs.candidate.report.finished and not runs.candidate.timed_out:
        _compare_replay(runs, listed, {*flaky, *blamed}, result)
    if not result.findings and not result.waived and runs.replay.command not in flaky:
        _compare_exit_codes(runs, edited, listed, result)
    if runs.base.timed_out or not runs.base.report.finished:
        result.limitations.append(
            f"{quoted(runs.base.command)} did not finish on the base, so some tests have no old result."
        )
    return result


def _compare_candidate(runs: Runs, flaky: Collection[str], result: Comparison) -> list[str]:
    base, run = runs.base, runs.candidate
    failures = [test for test in newly_failing(run, base) if test.id not in flaky]
    on_base, now = reading.Results(base), reading.Results(run)
    hit = {test.id for test in failures}
    result.pass_to_fail = [test.id for test in base.report.having("passed") if (it := now.of(test)) and it.id in hit]
    blamed = [test for test in failures if not reading.is_environmental(test)]
    regressed = [t for t in blamed if t.outcome == "broken" or ((old := on_base.of(t)) and old.outcome == "passed")]
    if regressed:
        result.findings.append(
            fail("regressions", f"Broken by the change: {reading.with_messages(regressed)}.", reproduce(run))
        )
    if new := [test for test in blamed if test not in regressed]:
        level = fail if base.report.finished and not base.timed_out else unverified
        result.findings.append(
            level("regressions", f"Newly failing in the suite: {reading.with_messages(new)}.", reproduce(run))
        )
    if failures and not blamed and failures[0].failure:
        result.findings.append(reading.not_run(run, failures[0].failure, f" ({failures[0].id})"))
    if not failures and run.command not in flaky and (finding := _whole_run(base, run)):
        result.findings.append(finding)
    return result.pass_to_fail


def _whole_run(base: Run, run: Run) -> Finding | None:
    command = quoted(run.command)
    if run.timed_out or not run.report.finished:
        stuck = f" in {join_truncated([test.id for test in run.report.unfinished])}" if run.report.unfinished else ""
        text = f"The suite {command} did not reach its end: it {reading.ending(run)}{stuck}."
        if base.timed_out or not base.report.finished:
            return unverified("regressions", f"{text} Nor did it on the base.", reproduce(run), _NAME_THE_SUITE)
        return fail("regressions", text, reproduce(run))
    if not reading.failing(run) and (fault := reading.environment_fault(run)):
        finding = reading.not_run(run, fault)
        return unverified("regressions", f"The suite {finding.text}", finding.remedy, _NAME_THE_SUITE)
    if run.exit_code != 0 and base.exit_code == 0 and not reading.failing(run):
        return fail(
            "regressions",
            f"The suite {command} passed on the base and now {reading.ending(run)}.{reading.last_words(run)}",
            reproduce(run),
        )
    if (
        (run.report.runners or run.exit_code != 0)
        and not run.report.having("passed")
        and not base.report.having("passed")
    ):
        text = f"The suite {command} passes nothing on either side, so it shows no regression.{reading.last_words(run)}"
        return unverified("regressions", text, option=_NAME_THE_SUITE)
    return None


def _compare_replay(runs: Runs, listed: Sequence[str], settled: Collection[str], result: Comparison) -> None:
    replayed, now = reading.Results(runs.replay), reading.Results(runs.candidate)
    passed = runs.base.report.having("passed")
    rows = Counter(map(reading.family, passed))
    lost = []
    for run, results, tests in (
        (runs.replay, replayed, [test for test in passed if _was_replayed(test, runs)]),
        (runs.candidate, now, [test for test in passed if not _was_replayed(test, runs)]),
    ):
        rows_now = Counter(map(reading.family, run.report.having("passed")))
        for test in tests:
            after = results.of(test)
            renumbered = after is None and rows_now[reading.family(test)] >= rows[reading.family(test)]
            if test.id not in settled and not renumbered and not (after and after.outcome == "passed"):
                lost.append(TestResult(test.id, "failed", test.file, after.failure if after else None))
    if runs.base.timed_out or not runs.base.report.finished:  # so these may have passed there
        lost += [test for test in newly_failing(runs.replay, runs.base) if test.id not in runs.base.report.tests]
    result.waived = [test.id for test in lost if is_listed(test.id, listed)]
    if changed := [test for test in lost if not is_listed(test.id, listed)]:
        result.changed = [test.id for test in changed]
        names = result.changed if len(changed) <= 10 else sorted({test.file or test.id for test in changed})
        result.findings.append(_changed(reading.with_messages(changed), names))


def _was_replayed(test: TestResult, runs: Runs) -> bool:
    return runs.scope is None or test.file in runs.scope or test.id in runs.replay.report.tests


def _compare_exit_codes(runs: Runs, edited: Sequence[str], listed: Sequence[str], result: Comparison) -> None:
    # Beside per-test results an exit code says little: a coverage threshold alone would fail a replay.
    scripts = [path for path in edited if not runs.replay.report.runners or path.endswith((".sh", ".bats"))]
    if not scripts or runs.base.exit_code != 0 or runs.replay.exit_code == 0 or reading.failing(runs.replay):
        return
    result.waived = [path for path in scripts if is_listed(path, listed)]
    result.changed = [path for path in scripts if not is_listed(path, listed)]
    if result.changed:
        names = join_truncated(result.changed)
        what = f"{quoted(runs.replay.command)} with the base's {names} ({reading.ending(runs.replay)})"
        result.findings.append(_changed(what, result.changed))


def _changed(what: str, names: Sequence[str]) -> Finding:
    return needs_approval(
        "regressions",
        f"Passed on the base, but no longer passes in its old form: {what}.",
        "Keep the old behaviour, and its tests.",
        f'If that is intended, add "changed_tests": {json.dumps(list(names), ensure_ascii=False)} to the criteria,'
        " or run `autocode approve` on the record.",
    )
