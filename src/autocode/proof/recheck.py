"""Before a failure is blamed on the change: is it luck, a collision between our own runs, or our checkout's doing?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from autocode.model.findings import Finding, unavailable
from autocode.model.runs import Control, Failure, Run, RunSpec, TestResult
from autocode.proof import messages
from autocode.proof.results import Results, by_file, by_stem, failed, passed, same_message, same_way
from autocode.proof.runlog import NoEvidence, RunLog, alone, limit_from

REPEATS = 3
_PATIENCE = 60  # seconds: tests that were skipped, or failed at once, may now do real work


@dataclass(frozen=True)
class Recheck:
    persistent: Sequence[TestResult] = ()  # failed again, for no cause of ours
    cleared: Sequence[TestResult] = ()  # passed every repeat
    ours: Sequence[TestResult] = ()
    findings: tuple[Finding, ...] = ()  # about `ours`
    last: Run | None = None  # the last repeat of the whole command


def recheck(
    log: RunLog, first: Results, suspects: Sequence[TestResult], may_clear: bool = True, with_controls: bool = True
) -> Recheck:
    """`suspects` failed or were skipped in `first`. A failure that is real costs one run, of their files alone."""
    controls = frozenset(log.observed.controls if with_controls and suspects else ())
    if not any(map(failed, suspects)):
        controls -= {"mounts"}
    if not suspects or not (controls or (may_clear and any(map(failed, suspects)))):
        return Recheck(list(filter(failed, suspects)))
    narrowed = alone(first.run.spec, tests=suspects)
    unsteady = _differing(log, replace(narrowed, controls=controls), first, suspects)
    plain = _again(log, narrowed, first, unsteady) if unsteady else {}
    lucky = [test for test in unsteady if failed(test) and passed(plain[test.id])]
    steady = [test for test in unsteady if not _differs(first, test, plain[test.id])]
    ours, findings = _trace(log, narrowed, controls, first, steady)
    cleared, last = _repeat(log, first, lucky if may_clear else [])
    settled = {test.id for test in (*ours, *cleared)}
    persistent = [test for test in suspects if failed(test) and test.id not in settled]
    return Recheck(persistent, cleared, ours, findings, last)


def finished(log: RunLog, run: Run) -> Run:
    """A run that died early, or its repeat if it finishes alone. Our checkout may be what killed it."""
    if run.is_complete or run.timed_out:
        return run
    controls, spec, limit = frozenset(log.observed.controls), alone(run.spec), _limit(run)
    if not (controls or run.crowded) or not log.get(replace(spec, controls=controls), limit).is_complete:
        return run
    if (plain := log.get(spec, limit)).is_complete:
        return plain if run.crowded else run
    singly = (
        each for each in sorted(controls) if log.get(replace(spec, controls=frozenset({each})), limit).is_complete
    )
    control = next(singly, min(controls))
    died = TestResult(run.command, "failed", failure=Failure("behaviour", messages.last_output(run).strip()))
    raise NoEvidence(messages.our_doing(control, log.observed.controls[control], [died], run))


def _limit(first: Run) -> float:
    return _PATIENCE + 4 * limit_from(first.seconds)


def _trace(
    log: RunLog, spec: RunSpec, controls: frozenset[Control], first: Results, tests: Sequence[TestResult]
) -> tuple[list[TestResult], tuple[Finding, ...]]:
    """Tries one control at a time, to name the cure. What no single one changes needs all of them."""
    ours: dict[str, TestResult] = {}
    findings = []
    for tried in dict.fromkeys([*(frozenset({control}) for control in sorted(controls)), controls]):
        left = [test for test in tests if test.id not in ours]
        if hit := _follow(log, spec, tried, first, left):
            ours |= {test.id: test for test in hit}
            findings += [
                messages.our_doing(each, log.observed.controls[each], hit, first.run) for each in sorted(tried)
            ]
    return list(ours.values()), tuple(findings)


def _follow(
    log: RunLog, spec: RunSpec, controls: frozenset[Control], first: Results, tests: Sequence[TestResult]
) -> Sequence[TestResult]:
    """The tests that differ whenever `controls` apply, and at no other time. A flaky one does so by chance."""
    for attempt in (2, 3):
        if tests:
            tests = _differing(log, replace(spec, controls=controls, attempt=attempt), first, tests)
        if tests:
            unsteady = _differing(log, replace(spec, attempt=attempt), first, tests)
            tests = [test for test in tests if test not in unsteady]
    return tests


def _repeat(log: RunLog, first: Results, tests: Sequence[TestResult]) -> tuple[Sequence[TestResult], Run | None]:
    """The whole command is repeated, since a test that fails only after another would pass by itself."""
    spec = None
    for attempt in range(1, REPEATS + 1):
        if tests:
            spec = alone(first.run.spec, attempt)
            results = _again(log, spec, first, tests)
            tests = [test for test in tests if passed(results[test.id])]
    return tests, log.get(spec) if spec else None


def _again(log: RunLog, spec: RunSpec, first: Results, tests: Sequence[TestResult]) -> dict[str, TestResult | None]:
    again = log.get(spec, _limit(first.run))
    if not again.is_complete:
        raise NoEvidence(_cut_short(again, tests))
    return Results(again).matching(tests, first, (by_stem, by_file))


def _cut_short(run: Run, tests: Sequence[TestResult]) -> Finding:
    text = f"{messages.quoted(run.command)} {messages.ending(run)} when it was repeated for:{messages.listing(tests)}"
    return unavailable("repeat-unfinished", text, messages.reproduce(run))


def _differing(log: RunLog, spec: RunSpec, first: Results, tests: Sequence[TestResult]) -> list[TestResult]:
    results = _again(log, spec, first, tests)
    return [test for test in tests if _differs(first, test, results[test.id])]


def _differs(first: Results, test: TestResult, again: TestResult | None) -> bool:
    if first.is_exit_status(test):
        is_named_error = bool(test.failure and test.failure.kind)  # any other message is only the end of a log
        return again is None or not same_way(test, again) or (is_named_error and not same_message(test, again))
    return again is not None and not (same_way(test, again) and same_message(test, again))
