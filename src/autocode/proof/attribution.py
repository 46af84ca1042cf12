"""Before a failure is blamed on the change: is it luck, a collision between our own runs, or our checkout's doing?

A control run takes away the ways in which our checkout differs from the user's own. A test that behaves differently
in every control run, and in no plain one, fails because of us.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.model.assessment import Finding
from autocode.model.runs import Control, Failure, Run, RunSpec, TestResult
from autocode.model.text import join_truncated
from autocode.proof.results import ExitStatus, Result, Results, by_file, by_stem, failed, passed, same_message, same_way
from autocode.proof.runs import RunLog, Untrusted, alone, limit_from, picked
from autocode.proof.wording import about, last_output, listed

REPEATS = 3
_PATIENCE = 60  # seconds: tests that were skipped, or failed at once, may now do real work
_OUTCOMES = {"skipped": "skipped", "passed": "took another path"}
_ENTRIES = {
    "ignored": findings.NEEDS_IGNORED_FILES,
    "variables": findings.NEEDS_WITHHELD_VARIABLES,
    "mounts": findings.NEEDS_A_PLAIN_FOLDER,
}


@dataclass(frozen=True)
class Attribution:
    persistent: Sequence[Result] = ()  # failed again, for no cause of ours
    flaky: Sequence[Result] = ()  # passed every repeat
    by_control: dict[Control, Sequence[Result]] = field(default_factory=dict)  # failed or skipped because of us
    findings: tuple[Finding, ...] = ()  # about those
    last_repeat: Run | None = None  # of the whole command

    @property
    def ours(self) -> list[Result]:
        return [result for results in self.by_control.values() for result in results]


def attribute(
    log: RunLog, first: Results, suspects: Sequence[Result], may_be_flaky: bool = True, with_controls: bool = True
) -> Attribution:
    """`suspects` failed or were skipped in `first`. A failure that is real costs one run, of their files alone."""
    failing = list(filter(failed, suspects))
    controls = frozenset(log.observed.controls if with_controls and suspects else ())
    if not failing:
        controls -= {"mounts"}
    if not controls and not (may_be_flaky and failing):
        return Attribution(failing)

    narrowed = alone(first.run.spec, results=suspects)
    if narrowed.only and not failing:  # a skip does not depend on the tests before it, as a failure may
        names = [test.name.path for test in suspects if isinstance(test, TestResult) and test.name.path]
        narrowed = replace(narrowed, only_tests=picked(names))
    # A failure that a repeat never got to has not recurred.
    again = _repeated(log, replace(narrowed, controls=controls), first, suspects)
    changed = [
        result for result in suspects if _differs(result, again[result.id]) or (failed(result) and not again[result.id])
    ]
    plain = _repeated(log, narrowed, first, changed) if changed else {}
    changed_by_controls = [result for result in changed if not _differs(result, plain[result.id])]
    by_control = _controls_to_blame(log, narrowed, controls, first, changed_by_controls)
    passed_alone = [
        result for result in changed if failed(result) and (not plain[result.id] or passed(plain[result.id]))
    ]
    flaky, last_repeat = _passing_every_repeat(log, first, passed_alone if may_be_flaky else [])

    excused = {result.id for results in (flaky, *by_control.values()) for result in results}
    return Attribution(
        persistent=[result for result in failing if result.id not in excused],
        flaky=flaky,
        by_control=by_control,
        findings=tuple(_our_doing(log, control, results, first.run) for control, results in by_control.items()),
        last_repeat=last_repeat,
    )


def opted_out(log: RunLog, first: Results) -> list[Finding]:
    """A test may pass only because it returns early without a withheld variable. With a stand-in, it really runs."""
    readers = log.observed.variable_readers
    passing = first.run.report.having("passed")
    if all(path in log.change.old_test_files or first.in_file(path) for path in readers):
        passing = [test for test in passing if test.file in readers]
    if not passing:
        return []
    spec, controls = alone(first.run.spec, results=passing), frozenset[Control]({"variables"})
    again = _repeated(log, replace(spec, controls=controls, exclusive=first.run.spec.exclusive), first, passing)
    affected = _changed_only_by(log, spec, controls, first, [test for test in passing if failed(again[test.id])])
    return [_our_doing(log, "variables", affected, first.run)] if affected else []


def finished(log: RunLog, run: Run) -> Run:
    """The run, or if it died early beside others and finishes alone, that repeat."""
    if control := _control_that_revives(log, run):
        death = ExitStatus(run.command, "failed", Failure("behaviour", last_output(run)))
        raise Untrusted(_our_doing(log, control, [death], run))
    if run.crowded and _finishes_with_every_control(log, run):
        return log.require(alone(run.spec), _limit(run))
    return run


@dataclass(frozen=True)
class Explanation:
    controls: tuple[Control, ...] = ()  # the differences between our checkout and the user's that matter
    is_unsteady: bool = False


def explain(log: RunLog, run: Run) -> Explanation:
    """Why a run failed or skipped tests, for someone who is setting the project up."""
    if not run.is_complete:
        control = _control_that_revives(log, run)
        return Explanation((control,) if control else ())
    results = Results(run)
    attribution = attribute(log, results, [*results.failing, *run.report.having("skipped")])
    return Explanation(tuple(attribution.by_control), is_unsteady=bool(attribution.flaky))


def _finishes_with_every_control(log: RunLog, run: Run) -> bool:
    """For a run that died early. A run that finished or timed out is not repeated."""
    controls = frozenset(log.observed.controls)
    if run.is_complete or run.timed_out or not (controls or run.crowded):
        return False
    return log.require(replace(alone(run.spec), controls=controls), _limit(run)).is_complete


def _control_that_revives(log: RunLog, run: Run) -> Control | None:
    spec, limit = alone(run.spec), _limit(run)
    if not _finishes_with_every_control(log, run) or log.require(spec, limit).is_complete:
        return None
    for control in sorted(log.observed.controls):
        if log.require(replace(spec, controls=frozenset({control})), limit).is_complete:
            return control
    return min(log.observed.controls)


def _limit(first: Run) -> float:
    return _PATIENCE + 4 * limit_from(first.seconds)


def _controls_to_blame(
    log: RunLog, spec: RunSpec, controls: frozenset[Control], first: Results, suspects: Sequence[Result]
) -> dict[Control, Sequence[Result]]:
    """Tries one control at a time, to name the cure. What no single one changes needs all of them."""
    singly = [frozenset({control}) for control in sorted(controls)]
    by_control: dict[Control, Sequence[Result]] = {}
    for tried in dict.fromkeys([*singly, controls]):
        if affected := _changed_only_by(log, spec, tried, first, suspects):
            by_control |= {control: [*by_control.get(control, ()), *affected] for control in sorted(tried)}
            suspects = _without(suspects, affected)
    return by_control


def _changed_only_by(
    log: RunLog, spec: RunSpec, controls: frozenset[Control], first: Results, suspects: Sequence[Result]
) -> Sequence[Result]:
    """Those that differ whenever `controls` apply, and at no other time. A flaky test may do so once, by chance."""
    for attempt in (2, 3):
        if suspects:
            suspects = _differing(log, replace(spec, controls=controls, attempt=attempt), first, suspects)
        if suspects:
            suspects = _without(suspects, _differing(log, replace(spec, attempt=attempt), first, suspects))
    return suspects


def _without(results: Sequence[Result], unwanted: Sequence[Result]) -> list[Result]:
    ids = {result.id for result in unwanted}
    return [result for result in results if result.id not in ids]


def _passing_every_repeat(
    log: RunLog, first: Results, suspects: Sequence[Result]
) -> tuple[Sequence[Result], Run | None]:
    """The whole command is repeated, since a test that fails only after another would pass by itself."""
    spec = None
    for attempt in range(1, REPEATS + 1):
        if suspects:
            spec = alone(first.run.spec, attempt)
            again = _repeated(log, spec, first, suspects)
            suspects = [result for result in suspects if passed(again[result.id])]
    return suspects, log.require(spec) if spec else None


def _repeated(log: RunLog, spec: RunSpec, first: Results, suspects: Sequence[Result]) -> dict[str, Result | None]:
    repeat = log.require(spec, _limit(first.run))
    if not repeat.is_complete:
        raise Untrusted(findings.REPEAT_UNFINISHED(**about(repeat), tests=listed(suspects)))
    return Results(repeat).matching(suspects, first, (by_stem, by_file))


def _differing(log: RunLog, spec: RunSpec, first: Results, suspects: Sequence[Result]) -> list[Result]:
    again = _repeated(log, spec, first, suspects)
    return [result for result in suspects if _differs(result, again[result.id])]


def _differs(result: Result, again: Result | None) -> bool:
    if again is None:
        return isinstance(result, ExitStatus)  # this time the command got as far as a test that failed
    # The message of an exit status is only the end of a log, unless it names an error.
    has_message = not isinstance(result, ExitStatus) or bool(result.failure and result.failure.kind)
    return not same_way(result, again) or (has_message and not same_message(result, again))


def mentioned(names: Sequence[str], run: Run, failures: Sequence[Failure]) -> list[str]:
    """Of ignored files or withheld variables, those that the output or a failure names. They are likely needed."""
    output = " ".join([run.output_tail, *(failure.message for failure in failures)])
    return [name for name in names if name.rstrip("/").rpartition("/")[2] in output]


def _our_doing(log: RunLog, control: Control, results: Sequence[Result], run: Run) -> Finding:
    lacking = log.observed.controls[control]
    likely_needed = set(mentioned(lacking, run, [result.failure for result in results[:50] if result.failure]))
    names = sorted(lacking, key=lambda name: name not in likely_needed)
    outcome, *other_outcomes = {result.outcome for result in results}
    return _ENTRIES[control](
        tests=listed(results),
        command=run.command,
        outcome=_OUTCOMES.get(outcome, "failed") if not other_outcomes else "failed",
        names=join_truncated(names),
        first=names[0] if names else "",
    )
