"""Which flips earn credit: a failure on the base must recur with nothing else running, and be the product's."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from autocode import findings
from autocode.inputs import shell
from autocode.model.assessment import Assessment, Finding
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF
from autocode.model.runs import Failure, Run, RunSpec, TestResult
from autocode.model.text import join_truncated
from autocode.proof.checks import Checked, commands_pass
from autocode.proof.flips import FLIPPING, Flip, compare_sides, kinds_sought, no_flip
from autocode.proof.holdout import HELD
from autocode.proof.results import Result, Results, by_file, by_stem, passed
from autocode.proof.runs import NoEvidence, RunLog, RunRequest, Untrusted, alone, limit_from, picked
from autocode.source import parse
from autocode.source.nodes import lines
from autocode.source.tests import asserts, is_an_assertion_helper

# With the first run on each side these make seven, which a coin-toss test gets through once in 128 times.
_REPEATS = 5
_REPEATS_ON_THE_BASE = 3
# A test that has failed with the change gets another chance only at this many repeats, which keeps the sum of all its
# chances under one in a hundred.
_REPEATS_OF_A_SECOND_TRY = 5
_NOT_EVERY_TIME = "did not fail on the base every time"


def confirm_checks(
    log: RunLog, job: Job, checks: Sequence[Checked], suites: tuple[RunSpec, ...]
) -> tuple[list[Checked], Flip | None]:
    """Confirms each flip that a criterion or adversarial mode demands, and one for the change as a whole.

    `suites` are the suites' runs on the candidate, unless they are deferred.
    """
    thorough = job.settings.adversarial
    checks = [replace(check, flip=check.flip and replace(check.flip, suites=suites)) for check in checks]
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
    if run.report.runners or run.command in change.possible_suites:
        return True
    programs = shell.non_inspecting_commands(run.command)
    return any(posixpath.normpath(word) in change.test_side for words in programs for word in words[:2])


def _confirmed(log: RunLog, flip: Flip, thorough: bool) -> Flip:
    try:
        return _repeated(log.charged_to(PROOF), flip, thorough)
    except NoEvidence as problem:
        return replace(flip, results=(), obstacle=problem.finding)


def _repeated(log: RunLog, flip: Flip, thorough: bool) -> Flip:
    """`flip` with only the results that flip every time. Unless we are to be `thorough`, one test is enough.

    If that test cannot flip by itself, the whole command is repeated for the others and for it.
    """
    test = next((test for test in flip.tests if test in flip.results and test.file not in ("", HELD)), None)
    if test and not thorough and not flip.base.timed_out:
        only_it = replace(flip, results=(test,))
        if _steady(log, only_it, test).results:
            return _without_passes_on_the_base(log, flip)
        flip = _without_passes_on_the_base(log, replace(flip, is_second_try=True))
    return _steady(log, flip) if flip.results else flip


def _steady(log: RunLog, flip: Flip, only: TestResult | None = None) -> Flip:
    """The base runs once alone, and the other repeats share the machine. A hang is dear, so it is repeated once."""

    def repeat(run: Run, number: int) -> RunSpec:
        spec = replace(run.spec, attempt=run.spec.attempt + number, coverage=False)
        return replace(spec, only=frozenset({only.file}), only_tests=picked([only.name.path])) if only else spec

    limit = 2 * limit_from(flip.candidate.seconds)
    base_repeats = 1 if flip.base.timed_out else _REPEATS_ON_THE_BASE
    first, *on_base = (repeat(flip.base, number + 1) for number in range(base_repeats))
    candidate_repeats = _REPEATS_OF_A_SECOND_TRY if flip.is_second_try else _REPEATS - base_repeats
    on_candidate = [repeat(flip.candidate, number + 1) for number in range(candidate_repeats)]
    own = flip.candidate.spec
    suites = [spec for spec in flip.suites if spec.tree == own.tree and spec != own and not flip.by_exit_code]
    unless_in_a_suite = [on_candidate.pop()] if suites and not flip.is_second_try else []
    repeats = (RunRequest(spec, limit, priority=2) for spec in on_base + on_candidate)
    base_alone, *_ = log.require_all(RunRequest(alone(first, first.attempt), limit, priority=3), *repeats)
    if flip.base.timed_out and not base_alone.timed_out:  # it was slow, not hung, so this is its first real result
        first_result = compare_sides(flip.kind, flip.candidate, base_alone, log.change)
        flip = replace(first_result, is_second_try=flip.is_second_try)
        return _steady(log, flip) if flip.results else flip

    def failing_in(run: Run) -> set[str]:
        if _how_it_ended(run) != _how_it_ended(flip.base):
            return set()
        again = compare_sides(flip.kind, flip.candidate, run, log.change).failures
        return {name for name in flip.ids if name in again and bool(again[name]) == bool(flip.failures[name])}

    ids = set(flip.ids)
    always_failing = _in_every_repeat(log, on_base, limit, failing_in, failing_in(base_alone))
    steady = _without_passes_on_the_base(log, flip.without(ids - always_failing, _NOT_EVERY_TIME))
    if steady.results and not _pass_in_a_suite(log, steady, suites):
        on_candidate += unless_in_a_suite
    always_passing = _in_every_repeat(log, on_candidate, limit, partial(_passing_in, flip), set(steady.ids))
    return steady.without(ids - always_passing, "did not pass with the change every time")


def _pass_in_a_suite(log: RunLog, flip: Flip, suites: Sequence[RunSpec]) -> bool:
    """A suite that runs the tests anyway is one of their repeats."""
    try:
        runs = log.require_all(*(RunRequest(spec, priority=0) for spec in suites))
    except Untrusted:
        return False
    return any(_passing_in(flip, run).issuperset(flip.ids) for run in runs)


def _without_passes_on_the_base(log: RunLog, flip: Flip) -> Flip:
    runs = log.all_on(flip.base.spec.tree)
    return flip.without({name for run in runs for name in _passing_in(flip, run)}, _NOT_EVERY_TIME)


def _passing_in(flip: Flip, run: Run) -> set[str]:
    if run.command != flip.candidate.command:
        return {result.id for result in flip.listed if passed(run.report.tests.get(result.id))}
    again = Results(run).matching(flip.listed, Results(flip.candidate), (by_stem, by_file))
    return {name for name, result in again.items() if passed(result)}


def _how_it_ended(run: Run) -> tuple[bool, bool, set[object]]:
    """A hang or a crash has recurred only if it was in the same test."""
    return run.timed_out, run.is_complete, set(map(by_stem, run.report.unfinished))


def _in_every_repeat(
    log: RunLog, specs: Sequence[RunSpec], limit: float, holding_in: Callable[[Run], set[str]], ids: set[str]
) -> set[str]:
    """The repeats share the machine. Only if that may have spoilt them is there a second try, one run at a time."""
    runs = [log.require(spec, limit) for spec in specs]
    steady = ids.intersection(*map(holding_in, runs))
    if steady or not ids or not any(run.crowded for run in runs):
        return steady
    for number in range(_REPEATS_OF_A_SECOND_TRY):
        ids = ids and ids & holding_in(log.require(alone(specs[0], specs[-1].attempt + 1 + number), limit))
    return ids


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
    """Go and the shell do not say in which helper a test failed, so there the helper is known by its source."""
    edits = change.edits_with("code", "data", "unseen")
    only_for_tests = [edit for edit in edits if change.files[edit.path].is_test_only]
    helpers = [edit.path for edit in only_for_tests if is_an_assertion_helper(edit.path, edit.before)]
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
