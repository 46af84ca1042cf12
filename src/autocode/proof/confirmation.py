"""Which flips earn credit: a failure on the base must recur with nothing else running, and be the product's."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace

from autocode import findings
from autocode.inputs import shell
from autocode.model.assessment import Assessment, Finding
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF
from autocode.model.runs import Failure, Run, RunSpec, TestResult
from autocode.model.text import join_truncated
from autocode.proof.attribution import REPEATS
from autocode.proof.changed_lines import is_only_words
from autocode.proof.checks import Checked, commands_pass
from autocode.proof.flips import FLIPPING, Flip, compare_sides, kinds_sought, no_flip
from autocode.proof.results import Result, Results, by_file, by_stem, passed
from autocode.proof.runs import NoEvidence, RunLog, RunRequest, alone, limit_from
from autocode.source import parse
from autocode.source.nodes import lines
from autocode.source.tests import asserts, imports_test_library

QUICK_SECONDS = 3  # a check that takes less is repeated on both sides


def confirm_checks(log: RunLog, job: Job, checks: Sequence[Checked]) -> tuple[list[Checked], Flip | None]:
    """Confirms each flip that a criterion or adversarial mode demands, and one for the change as a whole."""
    thorough = job.settings.adversarial
    checks = [_with_own_proof(log, check, thorough) for check in _without_mere_looks(checks, log.change)]
    if not kinds_sought(job.plan) or not commands_pass(checks):
        return checks, None
    flips, confirmed = first_confirmed(log, [check.flip for check in checks], thorough)
    return [replace(check, flip=flip) for check, flip in zip(checks, flips, strict=True)], confirmed


def first_confirmed(log: RunLog, flips: Sequence[Flip | None], thorough: bool) -> tuple[list[Flip | None], Flip | None]:
    """The flips, without what failed to recur, and the strongest that did recur."""
    flips = list(flips)
    promising = {number: flip for number, flip in enumerate(flips) if flip and flip.results}
    for number in sorted(promising, key=lambda number: _weakness(promising[number], log.change)):
        flips[number] = flip = _confirmed(log, promising[number], thorough)
        if flip.results:
            return flips, flip
        if flip.obstacle:
            break
    return flips, None


def _weakness(flip: Flip, change: ChangeSet) -> tuple[bool, ...]:
    is_doubtful = weakened_helper(flip, change) is not None
    return is_doubtful, flip.ran_no_product, flip.kind != "bugfix", flip.by_exit_code, flip.base.timed_out


def _with_own_proof(log: RunLog, check: Checked, thorough: bool) -> Checked:
    flip = check.flip
    if flip is None or check.assessment.findings:
        return check
    if check.condition.proof_kind not in FLIPPING and not (thorough and flip.results):
        return check
    if flip.results:
        flip = _confirmed(log, flip, thorough)
    finding = weakened_helper(flip, log.change) if flip.results else no_flip(flip.kind, [flip], log.change)
    check = replace(check, flip=flip)
    return check.plus(Assessment.of(finding)) if finding else check


def _without_mere_looks(checks: Sequence[Checked], change: ChangeSet) -> list[Checked]:
    """Where any criterion runs tests, one that only looks at files cannot supply the flip."""

    def discounted(check: Checked) -> Checked:
        flip = check.flip
        if flip and flip.by_exit_code and flip.ran_no_product:
            return replace(check, flip=flip.without(flip.ids, "only looks at files, and other checks run tests"))
        return check

    any_runs_tests = any(check.run and _runs_tests(check.run, change) for check in checks)
    return list(map(discounted, checks) if any_runs_tests else checks)


def _runs_tests(run: Run, change: ChangeSet) -> bool:
    if run.report.runners or run.command in change.suites:
        return True
    programs = shell.non_inspecting_commands(run.command)
    return any(posixpath.normpath(word) in change.test_side for words in programs for word in words[:2])


def _confirmed(log: RunLog, flip: Flip, thorough: bool) -> Flip:
    try:
        return _repeated(log.charged_to(PROOF), flip, thorough)
    except NoEvidence as problem:
        return replace(flip, results=(), obstacle=problem.finding)


def _repeated(log: RunLog, flip: Flip, thorough: bool) -> Flip:
    """`flip` with only the results that flip every time.

    The base runs once more, alone. If the check is quick, or we are to be `thorough`, both sides are repeated too.
    """
    now, limit = Results(flip.candidate), 2 * limit_from(flip.candidate.seconds)
    repeats_both_sides = (thorough or flip.candidate.seconds < QUICK_SECONDS) and not flip.base.timed_out
    attempts = range(1, REPEATS + 1) if repeats_both_sides else range(0)
    first = flip.base.spec.attempt
    on_base = [replace(flip.base.spec, attempt=first + attempt) for attempt in attempts[1:]]
    on_candidate = [replace(flip.candidate.spec, attempt=attempt, coverage=False) for attempt in attempts]
    repeats = (RunRequest(spec, limit, priority=2) for spec in on_base + on_candidate)
    base_alone, *_ = log.require_all(RunRequest(alone(flip.base.spec, first + 1), limit, priority=3), *repeats)
    if flip.base.timed_out and not base_alone.timed_out:  # it was slow, not hung, so this is its first real result
        flip = compare_sides(flip.kind, flip.candidate, base_alone, log.change)
        return _repeated(log, flip, thorough) if flip.results else flip

    def failing_in(run: Run) -> set[str]:
        if _how_it_ended(run) != _how_it_ended(flip.base):
            return set()
        return set(compare_sides(flip.kind, flip.candidate, run, log.change).ids)

    def passing_in(run: Run) -> set[str]:
        if run.command != flip.candidate.command:
            return {name for name in flip.ids if passed(run.report.tests.get(name))}
        again = Results(run).matching(flip.results, now, (by_stem, by_file))
        return {name for name, result in again.items() if passed(result)}

    ids = set(flip.ids)
    always_failing = _in_every_repeat(log, on_base, limit, failing_in, failing_in(base_alone) & ids)
    for run in log.all_on(flip.base.spec.tree):
        always_failing -= passing_in(run)
    always_passing = _in_every_repeat(log, on_candidate, limit, passing_in, always_failing)
    steady_on_base = flip.without(ids - always_failing, "did not fail on the base every time")
    return steady_on_base.without(ids - always_passing, "did not pass with the change every time")


def _how_it_ended(run: Run) -> tuple[bool, bool, set[object]]:
    """A hang or a crash has recurred only if it was in the same test."""
    return run.timed_out, run.is_complete, set(map(by_stem, run.report.unfinished))


def _in_every_repeat(
    log: RunLog, specs: Sequence[RunSpec], limit: float, holding_in: Callable[[Run], set[str]], ids: set[str]
) -> set[str]:
    """The repeats share the machine. Only if that may have spoilt them are they all made again, one at a time."""
    runs = [log.require(spec, limit) for spec in specs]
    steady = ids.intersection(*map(holding_in, runs))
    if steady or not ids or not any(run.crowded for run in runs):
        return steady
    runs = log.require_all(*(RunRequest(alone(spec, REPEATS + spec.attempt), limit) for spec in specs))
    return ids.intersection(*map(holding_in, runs))


def weakened_helper(flip: Flip, change: ChangeSet) -> Finding | None:
    """The flip may come from the change's edit to a helper, if every failure on the base was that helper's verdict."""
    if not flip.results:
        return None
    failure = flip.failures[flip.ids[0]]
    if failure and all(_failed_by_a_helper(result, flip.failures[result.id], change) for result in flip.results):
        path, line = failure.file, failure.line
    elif helper := _only_an_asserting_helper(change):
        path, line = helper, 0
    else:
        return None
    names = join_truncated(flip.ids, 3)
    return findings.HELPER_WEAKENED(names=names, path=path, line=line, subject=f"{names} {path}")


def _only_an_asserting_helper(change: ChangeSet) -> str | None:
    """Go lays a helper's failure on the test that called it, so there the helper is known by what it imports."""
    edits = [edit for edit in change.product_edits if not is_only_words(edit)]
    only_for_tests = [edit for edit in edits if change.files[edit.path].is_test_only]
    helpers = [edit.path for edit in only_for_tests if imports_test_library(edit.path, edit.before)]
    return helpers[0] if helpers and len(helpers) == len(edits) else None


def _failed_by_a_helper(result: Result, failure: Failure | None, change: ChangeSet) -> bool:
    if failure is None or failure.file not in change.files or not change.files[failure.file].is_test_only:
        return False
    if failure.asserted or "assert" in failure.kind.lower():
        return True
    leaves_checking_to_it = isinstance(result, TestResult) and not asserts(result, change)
    return leaves_checking_to_it and _was_raised_on_purpose(failure, change)


def _was_raised_on_purpose(failure: Failure, change: ChangeSet) -> bool:
    """As opposed to a crash. Where that cannot be told, it may have been."""
    syntax = parse(failure.file, change.files[failure.file].edit.before)
    if syntax is None or not failure.line:
        return True
    return any(failure.line in lines(node) for node in syntax.testing["raise"])
