"""The flip: a test that passes on the candidate did not pass on the base, and for the right reason."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.inputs import shell
from autocode.model.assessment import Finding
from autocode.model.change import ChangeSet
from autocode.model.conditions import Plan, ProofKind
from autocode.model.observations import PROOF
from autocode.model.runs import ENVIRONMENT, Failure, Run, RunSpec, TestResult, TimedOut
from autocode.model.text import join_truncated, one_line
from autocode.proof import causes
from autocode.proof.renames import followers
from autocode.proof.results import ExitStatus, Result, Results, by_file, by_stem, passed
from autocode.proof.runs import RunLog, RunRequest, TestCommand, alone, limit_from
from autocode.proof.wording import last_output, quoted
from autocode.source.tests import is_edited

FLIPPING: tuple[ProofKind, ...] = ("bugfix", "feature")  # the strongest first

_NO_BUG = {
    "missing-name": "fails on the base only for a name that it cannot find",
    "load": "fails on the base only because it does not load or build",
    "source-text": "only reads product source as text",
}
_ALSO_LOOKS_AT_FILES = re.compile(r"(^|&&|;)\s*!?\s*(e?grep|rg|(test|\[) +-[a-z]) ")
_UNEXPLAINED = Failure("behaviour")


@dataclass(frozen=True)
class Flip:
    """What one command shows by running on both sides. It is not evidence until it has been confirmed."""

    kind: ProofKind
    candidate: Run
    base: Run  # with the candidate's test-side files
    results: tuple[Result, ...] = ()  # those that flip, as they passed on the candidate: tests, or the exit status
    weaker: tuple[TestResult, ...] = ()  # beside a bugfix's flips, those that would do only for a feature
    failures: dict[str, Failure | None] = field(default_factory=dict)  # how each of those failed on the base
    rejected: tuple[str, ...] = ()  # why a difference between the sides does not count
    obstacle: Finding | None = None  # why the base gave no answer
    suites: tuple[RunSpec, ...] = ()  # runs on the candidate that are made anyway, and may stand for a repeat
    is_second_try: bool = False  # its tests did not pass with the change in a narrower run

    @property
    def ids(self) -> list[str]:
        return [result.id for result in self.results]

    @property
    def tests(self) -> list[TestResult]:
        """Every test that flips, of either kind."""
        return [result for result in (*self.results, *self.weaker) if isinstance(result, TestResult)]

    @property
    def listed(self) -> list[Result]:
        return [*self.results, *self.weaker] if self.results else []

    @property
    def by_exit_code(self) -> bool:
        return any(isinstance(result, ExitStatus) for result in self.results)

    @property
    def ran_no_product(self) -> bool:
        if not self.by_exit_code:
            return bool(self.tests) and all(test.ran_product is False for test in self.tests)
        programs = shell.non_inspecting_commands(self.candidate.command)
        return not programs or (len(programs) == 1 and self.candidate.report.ran_product is False)

    def without(self, ids: Iterable[str], why: str) -> "Flip":
        """`why` is a clause that follows their names."""
        unwanted = set(ids)
        dropped = [quoted(name) if self.by_exit_code else name for name in self.ids if name in unwanted]
        flip = replace(self, weaker=tuple(test for test in self.weaker if test.id not in unwanted))
        if not dropped:
            return flip
        kept = tuple(result for result in self.results if result.id not in unwanted)
        return replace(flip, results=kept, rejected=(*self.rejected, f"{join_truncated(dropped, 3)} {why}"))


def kinds_sought(plan: Plan, own: ProofKind | None = None) -> tuple[ProofKind, ...]:
    """The kinds of flip to look for, the strongest first. `own` is a criterion's own kind."""
    if own and own in FLIPPING:
        return (own,)
    return FLIPPING if plan.any_proof else tuple(kind for kind in FLIPPING if kind == plan.proof_kind)


def strongest_flip(log: RunLog, kinds: Sequence[ProofKind], command: TestCommand, candidate: Run) -> Flip:
    for kind in kinds:
        flip = _find_flip(log, kind, command, candidate)
        if flip.results:
            break
    if flip.kind != "bugfix" or not flip.tests:
        return flip
    as_a_feature = compare_sides("feature", candidate, flip.base, log.change).without(flip.ids, "")
    weaker = [test for test in as_a_feature.tests if as_a_feature.failures[test.id]]
    as_a_feature = _without_old_passes(log.charged_to(PROOF), replace(as_a_feature, results=tuple(weaker)), command)
    return replace(flip, weaker=tuple(as_a_feature.tests))


def _find_flip(log: RunLog, kind: ProofKind, command: TestCommand, candidate: Run) -> Flip:
    spec = replace(command.on("flip"), only=candidate.spec.only, only_tests=candidate.spec.only_tests)
    limit = limit_from(candidate.seconds)
    flip = compare_sides(kind, candidate, log.require(spec, limit), log.change)
    may_have_collided = flip.base.crowded and (flip.obstacle or flip.rejected)
    if not flip.results and (flip.base.timed_out or may_have_collided):
        flip = compare_sides(kind, candidate, log.require(alone(spec), 2 * limit), log.change)
    if isinstance(flip.base.ending, TimedOut) and flip.base.ending.limit < limit:
        return Flip(kind, candidate, flip.base, obstacle=findings.BASE_OUT_OF_TIME(command=command.text))
    return _without_old_passes(log.charged_to(PROOF), flip, command)


def _without_old_passes(log: RunLog, flip: Flip, command: TestCommand) -> Flip:
    """An old test gets no result beside new ones if the run is slow, or if their file imports what the base lacks.

    It may also stand behind a new test that fails, or lack a name in a shared helper. That is no flip, and a
    run of the base with its own tests shows it.
    """

    def got_no_result(test: TestResult) -> bool:
        failure = flip.failures[test.id]
        if failure is None:
            return True
        if test.id in flip.base.report.tests:
            return failure.cause == "missing-name"
        return failure.cause != "behaviour" or flip.kind == "feature"

    flip = flip.without(followers(log, command, flip.candidate, flip.failures), "only follows a move or a rename")
    doubtful = list(filter(got_no_result, flip.tests))
    if not doubtful or flip.base.spec.tree == command.trees.base:
        return flip
    (base,) = log.require_all(RunRequest(command.on("base"), paced_by=command.on("candidate")))
    now = Results(flip.candidate)
    before = Results(base).matching(now.passing, now)
    has_new_tests = None in before.values()

    def is_an_old_pass(test: TestResult) -> bool:
        may_have_passed = before[test.id] is None and not base.is_complete and not flip.base.timed_out
        if not (passed(before[test.id]) or may_have_passed):
            return False
        was_not_tried = flip.failures[test.id] is None and test.id not in flip.base.report.tests
        return was_not_tried or not is_edited(test, log.change, unless_known=not has_new_tests)

    why = "already passed on the base"
    if not flip.base.timed_out:
        why += ", and failed there with the new tests only because of another test or file"
    return flip.without([test.id for test in doubtful if is_an_old_pass(test)], why)


@dataclass(frozen=True)
class _Flipped:
    failure: Failure | None  # how it failed on the base; None if it did not run there


@dataclass(frozen=True)
class _Rejected:
    why: str


_Answer = _Flipped | _Rejected | Finding | None  # a finding says why the base gave no answer; None is no difference


def compare_sides(kind: ProofKind, candidate: Run, base: Run, change: ChangeSet) -> Flip:
    """A run of the base that timed out is taken for a hang, which only a confirmation can bear out."""
    now, before = Results(candidate), Results(base, with_unfinished=True)
    on_both_sides = {(failure.cause, failure.subject) for failure in candidate.report.failures}
    faults = [failure for failure in base.report.failures if (failure.cause, failure.subject) not in on_both_sides]
    passing = candidate.report.having("passed")
    old = before.matching(passing, now, (by_stem, by_file))
    hollow = _parents_of_unmet_subtests(before, now)

    answers: list[tuple[Result, _Answer]] = []
    for test in passing:
        if test.id in hollow:
            answers.append((test, _Rejected(f"{test.id} has a subtest that failed on the base and does not pass now")))
        else:
            answers.append((test, _answer(kind, test, old[test.id], base, faults, change)))
    if not any(isinstance(answer, _Flipped) for _, answer in answers) and _exit_code_flips(candidate, base):
        answer = _weigh(kind, quoted(base.command), faults or [_UNEXPLAINED], base, change)
        answers.append((ExitStatus(candidate.command, "passed"), answer))

    flipped = [(result, answer.failure) for result, answer in answers if isinstance(answer, _Flipped)]
    return Flip(
        kind,
        candidate,
        base,
        results=tuple(result for result, _ in flipped),
        failures={result.id: failure for result, failure in flipped},
        rejected=tuple(dict.fromkeys(answer.why for _, answer in answers if isinstance(answer, _Rejected))),
        obstacle=next((answer for _, answer in answers if isinstance(answer, Finding)), None),
    )


def _parents_of_unmet_subtests(before: Results, now: Results) -> set[str]:
    """Their ids. A test with subtests passes when the ones that failed are merely skipped."""
    failing = [result for result in before.failing if isinstance(result, TestResult)]
    current = now.matching(failing, before, (by_stem, by_file))
    unmet = [test for test in failing if not passed(current[test.id])]
    parents = {(parent, test.file) for test in unmet for parent in test.name.parents}
    names = {name for name, _ in parents}

    def is_a_parent(test: TestResult) -> bool:
        """A JUnit report may give a file for a test and none for its subtest, or the other way round."""
        if not test.file:
            return test.name in names
        return (test.name, test.file) in parents or (test.name, "") in parents

    return {test.id for test in now.tests.values() if is_a_parent(test)}


def _answer(
    kind: ProofKind, test: TestResult, before: Result | None, base: Run, faults: list[Failure], change: ChangeSet
) -> _Answer:
    if passed(before):
        return None
    was_seen_to_fail = before and before.failure and before.failure.asserted  # which beats reading the test
    if test.vacuous and not was_seen_to_fail:
        return _Rejected(f"{test.id} {test.vacuous}")
    if before and before.outcome != "skipped":
        return _weigh(kind, before.id, [before.failure or _UNEXPLAINED], base, change)
    if not base.report.tests and not base.report.unfinished and not base.succeeded:
        likeliest = Failure("hang") if base.timed_out else Failure("load", last_output(base))
        return _weigh(kind, quoted(base.command), faults or [likeliest], base, change)
    if kind == "bugfix":
        return _Rejected(f"{test.id} does not run on the base")
    return _Flipped(None) if base.is_complete else None


def _exit_code_flips(candidate: Run, base: Run) -> bool:
    """For a command with no runner, or with a second program beside tests that pass on both sides."""
    if base.succeeded or base.report.failing or not base.report.finished:
        return False
    if not candidate.succeeded or candidate.spec.only is not None:
        return False
    if not candidate.report.runners:
        return True
    if _ALSO_LOOKS_AT_FILES.search(candidate.command):
        return False  # the exit code cannot say whether it was a program or a mere look at files that failed
    return len(shell.non_inspecting_commands(candidate.command)) > 1 and bool(base.report.tests)


def _weigh(kind: ProofKind, name: str, failures: list[Failure], base: Run, change: ChangeSet) -> _Answer:
    """Whether these failures on the base count for that kind of proof."""
    for failure in failures:
        if causes.adds_program(change, failure):
            if kind == "bugfix":
                return _Rejected(f"{name} fails on the base only because {failure.subject} is not there")
        elif failure.cause == "access":
            continue  # the same test got its file with the change, so the change is the likelier cause
        elif failure.cause in ENVIRONMENT and not causes.is_a_wrong_import(change, failure):
            return causes.environment_fault(base, failure)
        elif failure.cause == "source-text" or (kind == "bugfix" and failure.cause in _NO_BUG):
            return _Rejected(f"{name} {_NO_BUG[failure.cause]} ({one_line(failure.message, 160)})")
    return _Flipped(failures[0])


def no_flip(kind: ProofKind, flips: Sequence[Flip], change: ChangeSet) -> Finding:
    """Why none of `flips` proves the change."""
    for flip in flips:
        if flip.obstacle:
            return flip.obstacle
    rejected = list(dict.fromkeys(reason for flip in flips for reason in flip.rejected))
    commands = list(dict.fromkeys(quoted(flip.candidate.command) for flip in flips))
    if rejected:
        why = join_truncated(rejected, 3)
    else:
        why = f"{join_truncated(commands, 3)} also passes without the change" if commands else "no new test ran"
    finding = (findings.NO_FLIP_FOR_A_FEATURE if kind == "feature" else findings.NO_FLIP_FOR_A_BUGFIX)(why=why)
    if change.uninstalled:
        return causes.laid_on_dependencies(finding, change.uninstalled)
    return finding if change.product_edits else findings.NO_PRODUCT_CHANGE(why=why)
