"""A failure on the base earns credit only when it recurs with nothing else running."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from autocode.model.change import ChangeSet
from autocode.model.conditions import ProofKind
from autocode.model.findings import Finding, fail, needs_approval
from autocode.model.observations import PROOF
from autocode.model.runs import Failure, Run, RunSpec, TestResult
from autocode.model.text import join_truncated
from autocode.proof import messages
from autocode.proof.flips import Flip, compare_sides
from autocode.proof.lines import is_only_words
from autocode.proof.messages import quoted
from autocode.proof.recheck import REPEATS
from autocode.proof.results import Results, by_file, by_stem, passed
from autocode.proof.runlog import RunLog, RunRequest, alone, limit_from
from autocode.source import parse
from autocode.source import tests as test_source
from autocode.source.nodes import lines

QUICK_SECONDS = 3


def confirm(log: RunLog, flip: Flip, thorough: bool) -> Flip:
    """`flip` with only the tests that flip every time. It is repeated on both sides if it is quick or `thorough`."""
    log, now, limit = log.charged_to(PROOF), Results(flip.candidate), 2 * limit_from(flip.candidate.seconds)
    is_repeated = (thorough or flip.candidate.seconds < QUICK_SECONDS) and not flip.base.timed_out
    attempts = range(1, REPEATS + 1) if is_repeated else range(0)
    first = flip.base.spec.attempt
    on_base = [replace(flip.base.spec, attempt=first + attempt) for attempt in attempts[1:]]
    on_candidate = [replace(flip.candidate.spec, attempt=attempt, coverage=False) for attempt in attempts]
    repeats = (RunRequest(spec, limit, priority=2) for spec in on_base + on_candidate)
    by_itself, *_ = log.need(RunRequest(alone(flip.base.spec, first + 1), limit, priority=3), *repeats)
    if flip.base.timed_out and not by_itself.timed_out:  # it was slow, not hung, so this is its first real result
        seen = compare_sides(flip.kind, flip.candidate, by_itself, log.change)
        return confirm(log, seen, thorough) if seen.tests else seen

    def fails_again(run: Run) -> set[str]:
        is_as_before = _how_it_ended(run) == _how_it_ended(flip.base)
        return set(compare_sides(flip.kind, flip.candidate, run, log.change).tests) if is_as_before else set()

    def passes_again(run: Run) -> set[str]:
        found = Results(run).matching(flip.results, now, (by_stem, by_file))
        return {name for name, test in found.items() if passed(test)}

    failing = _in_every_repeat(log, on_base, limit, fails_again, fails_again(by_itself) & flip.tests.keys())
    for run in log.all_on(flip.base.spec.tree):
        failing -= passes_again(run) if run.command == flip.candidate.command else _passes(run)
    steady = _in_every_repeat(log, on_candidate, limit, passes_again, failing)
    flip = flip.without(flip.tests.keys() - failing, "did not fail on the base every time")
    return flip.without(flip.tests.keys() - steady, "did not pass with the change every time")


def _how_it_ended(run: Run) -> tuple[bool, bool, set[object]]:
    """A hang or a crash has recurred only if it was in the same test."""
    return run.timed_out, run.is_complete, set(map(by_stem, run.report.unfinished))


def _passes(run: Run) -> set[str]:
    return {test.id for test in run.report.having("passed")}


def _in_every_repeat(
    log: RunLog, specs: Sequence[RunSpec], limit: float, holding: Callable[[Run], set[str]], names: set[str]
) -> set[str]:
    """The repeats share the machine. Only if that may have spoilt them are they all made again, one at a time."""
    runs = [log.get(spec, limit) for spec in specs]
    found = names.intersection(*map(holding, runs))
    if found or not names or not any(run.crowded for run in runs):
        return found
    runs = log.need(*(RunRequest(alone(spec, REPEATS + spec.attempt), limit) for spec in specs))
    return names.intersection(*map(holding, runs))


def weakened_helper(flip: Flip, change: ChangeSet) -> Finding | None:
    """The flip may come from the change's edit to a helper, if every failure on the base was that helper's verdict."""
    failure = next(iter(flip.tests.values()), None)
    if failure and all(_by_a_helper(test, flip.tests[test.id], change) for test in flip.results):
        path, line = failure.file, failure.line or None
    elif flip.tests and (helper := _only_an_asserting_helper(change)):
        path, line = helper, None
    else:
        return None
    return needs_approval(
        "helper-weakened",
        f"{join_truncated(list(flip.tests), 3)} may pass only because {path} checks less: the change edits"
        " that file, and only tests use it.",
        f"Leave {path} as it was, and fix the product.",
        f"If it is product code, pass --test-path '!{path}', or run `autocode approve`.",
    ).at(path, line)


def _only_an_asserting_helper(change: ChangeSet) -> str | None:
    """Go lays a helper's failure on the test that called it, so there the helper is known by what it imports."""
    edits = [edit for edit in change.product_edits if not is_only_words(edit)]
    helpers = [edit.path for edit in edits if change.files[edit.path].is_test_only and b'"testing"' in edit.before]
    return helpers[0] if helpers and len(helpers) == len(edits) else None


def _by_a_helper(test: TestResult, failure: Failure | None, change: ChangeSet) -> bool:
    if failure is None or failure.file not in change.files or not change.files[failure.file].is_test_only:
        return False
    if failure.asserted or "assert" in failure.kind.lower():
        return True
    return _was_raised_on_purpose(failure, change) and not test_source.asserts(test, change)


def _was_raised_on_purpose(failure: Failure, change: ChangeSet) -> bool:
    """As opposed to a crash. Where that cannot be told, it may have been."""
    syntax = parse(failure.file, change.files[failure.file].edit.before)
    if syntax is None or not failure.line:
        return True
    return any(failure.line in lines(node) for node in syntax.roles["raise"])


def no_flip(kind: ProofKind, flips: Sequence[Flip], change: ChangeSet) -> Finding:
    """Why none of `flips` proves the change."""
    if obstacle := next((flip.obstacle for flip in flips if flip.obstacle), None):
        return obstacle
    rejected = list(dict.fromkeys(reason for flip in flips for reason in flip.rejected))
    commands = join_truncated(list(dict.fromkeys(quoted(flip.candidate.command) for flip in flips)), 3)
    why = join_truncated(rejected, 3) or (f"{commands} also passes without the change" if flips else "no new test ran")
    text = f"No test failed before the change and passes after it: {why}."
    if change.uninstalled:
        return messages.needs_an_install(text, change.uninstalled)
    if not change.product_edits:
        option = "If one of them is product code, say so with --test-path '!PATH'."
        return fail("no-flip", f"{text} The change touches only test-side files.", "Change the product.", option)
    if kind == "feature":
        remedy = "Add a test, run by a check, that calls the new behaviour and asserts its result."
        return fail("no-flip", text, remedy, 'If behaviour is meant to stay the same, use proof_kind "preserve".')
    remedy = "Add a test, run by a check, that fails on the old code because of the bug and passes now."
    return fail("no-flip", text, remedy, 'For new behaviour use proof_kind "feature"; for a refactoring, "preserve".')
