"""The flip: a check that passes on the candidate did not pass on the base, and for the right reason."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autocode.inputs import shell
from autocode.model.conditions import ProofKind
from autocode.model.findings import Finding, fail, unverified
from autocode.model.runs import ENVIRONMENT, Failure, Run, TestResult
from autocode.model.text import join_truncated, one_line
from autocode.proof import reading
from autocode.proof.change import ChangeFacts
from autocode.proof.reading import quoted

_WORTHLESS = {
    "missing-name": "fails on the base only for a name that it cannot find",
    "load": "fails on the base only because it does not load or build",
    "source-text": "only reads product source as text",
}
_LOOKS_TOO = re.compile(r"(^|&&|;)\s*!?\s*(e?grep|rg|(test|\[) +-[a-z]) ")
_UNSAID = Failure("behaviour")


@dataclass(frozen=True)
class Flip:
    """What one command shows by running on both sides."""

    candidate: Run
    base: Run  # with the candidate's test-side files
    tests: tuple[str, ...] = ()  # test ids, or the command itself where exit codes are all there is
    by_exit_code: bool = False
    ran_no_product: bool = False
    rejected: tuple[str, ...] = ()  # why a difference between the sides does not count
    obstacle: Finding | None = None  # why the base gave no answer

    @property
    def only_looks(self) -> bool:
        return self.by_exit_code and self.ran_no_product


def judge_flip(kind: ProofKind, candidate: Run, base: Run, facts: ChangeFacts) -> Flip:
    """When `base` timed out, the caller has confirmed that it hangs."""
    if base.report.leaks:
        return Flip(candidate, base, obstacle=reading.leaked(base))
    if fault := reading.setup_fault(base):
        return Flip(candidate, base, obstacle=reading.not_run(base, fault, " on the base"))
    judge = _Judge(kind, candidate, base, facts)
    flipped = judge.flipped_tests()
    if flipped:
        idle = all(test.ran_product is False for test in flipped)
        return Flip(candidate, base, tuple(test.id for test in flipped), ran_no_product=idle)
    if judge.exit_code_flips():
        return Flip(candidate, base, (candidate.command,), True, _runs_no_product(candidate))
    return Flip(candidate, base, rejected=tuple(judge.rejected), obstacle=judge.obstacle)


def rests_on_a_load_error(flip: Flip) -> bool:
    """Then every test of the file flips, the old ones with the new."""
    return not flip.by_exit_code and any(test not in flip.base.report.tests for test in flip.tests)


def without_bystanders(flip: Flip, plain_base: Run, facts: ChangeFacts) -> Flip:
    """Drops the tests that passed on the base itself, and failed only beside a new import."""
    now = flip.candidate.report.tests
    old = {test.id for test in plain_base.report.having("passed")}
    has_new_tests = not now.keys() <= plain_base.report.tests.keys()

    def stands_by(name: str) -> bool:
        untouched = facts.leaves_as_it_was(now[name]) if now[name].file.endswith(".py") else has_new_tests
        return untouched and name in old and name not in flip.base.report.tests

    tests = tuple(name for name in flip.tests if not stands_by(name))
    vacuous = [f"{test.id} {test.vacuous}" for test in now.values() if test.vacuous]
    rejected = (
        () if tests else (*vacuous, f"{join_truncated(flip.tests, 3)} passed on the base before an import was added")
    )
    return replace(flip, tests=tests, rejected=rejected)


def _runs_no_product(run: Run) -> bool:
    doers = shell.non_inspecting_commands(run.command)
    inline_python = all("python" in words[0] for words in doers)
    return not doers or (inline_python and run.report.ran_product is False)


class _Judge:
    def __init__(self, kind: ProofKind, candidate: Run, base: Run, facts: ChangeFacts) -> None:
        self.kind = kind
        self.candidate = candidate
        self.base = base
        self.facts = facts
        self.rejected: list[str] = []
        self.obstacle: Finding | None = None
        usual = {(failure.cause, failure.subject) for failure in candidate.report.failures}
        self.faults = [failure for failure in base.report.failures if (failure.cause, failure.subject) not in usual]
        gone = [test for test in base.report.tests.values() if test.id not in candidate.report.tests]
        self.renumbered = set(map(reading.family, gone))

    def flipped_tests(self) -> list[TestResult]:
        on_base = reading.Results(self.base)
        return [test for test in self.candidate.report.having("passed") if self._flips(test, on_base.of(test))]

    def _flips(self, test: TestResult, before: TestResult | None) -> bool:
        if before and before.outcome == "passed":
            return False
        could_fail = before and before.failure and before.failure.asserted  # seen, which beats reading the test
        if test.vacuous and not could_fail:
            self.rejected.append(f"{test.id} {test.vacuous}")
            return False
        if before and before.outcome != "skipped":
            return self._counts(before.id, before.failure or _UNSAID)
        if not self.base.report.tests and not self.base.report.unfinished and self.base.exit_code != 0:
            return bool(self.base.timed_out or self.faults or self.kind == "feature") and self._whole_run_counts()
        if self.kind == "bugfix":
            self.rejected.append(f"{test.id} does not run on the base")
            return False
        return self.base.report.finished and reading.family(test) not in self.renumbered

    def exit_code_flips(self) -> bool:
        """For a command with no runner, or with a second program beside tests that pass on both sides."""
        if self.base.exit_code == 0 or reading.failing(self.base) or not self.base.report.finished:
            return False
        return not (self.candidate.report.runners and self._has_one_program()) and self._whole_run_counts()

    def _has_one_program(self) -> bool:
        """Or one that a mere look at files follows, since the exit code cannot say which of them failed."""
        return len(shell.non_inspecting_commands(self.candidate.command)) < 2 or bool(
            _LOOKS_TOO.search(self.candidate.command)
        )

    def _whole_run_counts(self) -> bool:
        return all(self._counts(quoted(self.base.command), fault) for fault in self.faults)

    def _counts(self, name: str, failure: Failure) -> bool:
        if failure.cause in ENVIRONMENT and not self._is_the_products_fault(failure):
            if failure.cause == "program" and self.facts.adds_program(failure.subject):
                self.rejected.append(f"{name} fails on the base only because {failure.subject} is not there")
            else:
                self.obstacle = reading.not_run(self.base, failure, " on the base")
            return False
        if failure.cause == "source-text" or (self.kind == "bugfix" and failure.cause in _WORTHLESS):
            self.rejected.append(f"{name} {_WORTHLESS[failure.cause]} ({one_line(failure.message, 160)})")
            return False
        return True

    def _is_the_products_fault(self, failure: Failure) -> bool:
        if failure.cause == "program":
            return self.kind == "feature" and self.facts.adds_program(failure.subject)
        is_own = self.facts.has_module(failure.subject.partition(".")[0])
        return (
            failure.cause == "dependency"
            and failure.in_product
            and (is_own or not self.facts.declares(failure.subject))
        )


def no_flip(kind: ProofKind, flips: Sequence[Flip], only_tests_changed: bool) -> Finding:
    """Why none of `flips` proves the change."""
    if obstacle := next((flip.obstacle for flip in flips if flip.obstacle), None):
        return unverified("flips", f"The flip could not be shown. {obstacle.text}", obstacle.remedy, obstacle.option)
    rejected = list(dict.fromkeys(reason for flip in flips for reason in flip.rejected))
    commands = list(dict.fromkeys(quoted(flip.candidate.command) for flip in flips))
    why = join_truncated(rejected, 3) or (
        f"what passes in {join_truncated(commands, 3)} passes on the base too" if flips else "no test ran"
    )
    if only_tests_changed:
        option = "If one of them is product code, say so with --test-path '!PATH'."
        return fail(
            "flips", f"No flip: the change touches only test-side files, so {why}.", "Change the product.", option
        )
    if kind == "feature":
        remedy = "Add a test, run by a check, that calls the new behaviour and asserts its result."
        return fail(
            "flips", f"No flip: {why}.", remedy, 'If behaviour is meant to stay the same, use proof_kind "preserve".'
        )
    remedy = "Add a test, run by a check, that fails on the old code because of the bug and passes now."
    return fail(
        "flips",
        f"No flip: {why}.",
        remedy,
        'For new behaviour use proof_kind "feature"; for a refactoring, "preserve".',
    )
