"""The flip: a test that passes on the candidate did not pass on the base, and for the right reason."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from autocode.inputs import shell
from autocode.model.change import ChangeSet
from autocode.model.conditions import ProofKind
from autocode.model.findings import Finding, unverified
from autocode.model.observations import PROOF
from autocode.model.runs import ENVIRONMENT, Failure, Run, TestResult, TimedOut
from autocode.model.text import join_truncated, one_line
from autocode.proof import causes, messages
from autocode.proof.messages import quoted
from autocode.proof.results import Results, by_file, by_stem, passed
from autocode.proof.runlog import RunLog, RunRequest, TestCommand, alone, limit_from
from autocode.source import tests as test_source

_WORTHLESS = {
    "missing-name": "fails on the base only for a name that it cannot find",
    "load": "fails on the base only because it does not load or build",
    "source-text": "only reads product source as text",
}
_LOOKS_TOO = re.compile(r"(^|&&|;)\s*!?\s*(e?grep|rg|(test|\[) +-[a-z]) ")
_SUBTEST = re.compile(r" \[|/| > ")
_UNSAID = Failure("behaviour")


@dataclass(frozen=True)
class Flip:
    """What one command shows by running on both sides. It is not evidence until it has been confirmed."""

    kind: ProofKind
    candidate: Run
    base: Run  # with the candidate's test-side files
    tests: dict[str, Failure | None] = field(default_factory=dict)  # by id, with how each failed on the base
    rejected: tuple[str, ...] = ()  # why a difference between the sides does not count
    obstacle: Finding | None = None  # why the base gave no answer

    @property
    def by_exit_code(self) -> bool:
        return self.candidate.command in self.tests

    @property
    def results(self) -> list[TestResult]:
        """The flipping tests, as they passed on the candidate."""
        now = Results(self.candidate).tests
        return [now[name] for name in self.tests]

    @property
    def ran_no_product(self) -> bool:
        if not self.by_exit_code:
            return bool(self.tests) and all(test.ran_product is False for test in self.results)
        programs = shell.non_inspecting_commands(self.candidate.command)
        return not programs or (len(programs) == 1 and self.candidate.report.ran_product is False)

    def without(self, names: Iterable[str], why: str) -> "Flip":
        dropped = dict.fromkeys(name for name in names if name in self.tests)
        tests = {name: failure for name, failure in self.tests.items() if name not in dropped}
        shown = [quoted(name) if self.by_exit_code else name for name in dropped]
        rejected = (*self.rejected, f"{join_truncated(shown, 3)} {why}") if dropped else self.rejected
        return replace(self, tests=tests, rejected=rejected)


def find_flip(log: RunLog, kind: ProofKind, command: TestCommand, candidate: Run) -> Flip:
    spec, limit = replace(command.on("flip"), only=candidate.spec.only), limit_from(candidate.seconds)
    flip = compare_sides(kind, candidate, log.get(spec, limit), log.change)
    if not flip.tests and (flip.base.timed_out or (flip.base.crowded and (flip.obstacle or flip.rejected))):
        flip = compare_sides(kind, candidate, log.get(alone(spec), 2 * limit), log.change)
    if isinstance(flip.base.ending, TimedOut) and flip.base.ending.limit < limit:
        text = f"{quoted(command.text)} had too little time on the base to tell a hang from a slow run."
        return Flip(
            kind, candidate, flip.base, obstacle=unverified("out-of-time", text, option="Raise the time limit.")
        )
    return _without_old_passes(log.charged_to(PROOF), flip, command)


def _without_old_passes(log: RunLog, flip: Flip, command: TestCommand) -> Flip:
    """An unedited test that passes on the base itself was only slow, or only stood beside a new import."""
    doubtful = [
        test
        for test in flip.results
        if (failure := flip.tests[test.id]) and test.id not in flip.base.report.tests and not flip.by_exit_code
        if failure.cause != "behaviour" or flip.kind == "feature"
    ]
    if not doubtful or flip.base.spec.tree == command.trees.base:
        return flip
    request = RunRequest(command.on("base"), paced_by=command.on("candidate"))
    plain, now = Results(log.need(request)[0]), Results(flip.candidate)
    before = plain.matching(now.passing, now)
    has_new_tests = None in before.values()
    old = [
        test.id
        for test in doubtful
        if passed(before[test.id])
        or (before[test.id] is None and not plain.run.is_complete and not flip.base.timed_out)
        if not test_source.is_edited(test, log.change, unless_known=not has_new_tests)
    ]
    return flip.without(old, f"passed on the base{'' if flip.base.timed_out else ' before an import was added'}")


def compare_sides(kind: ProofKind, candidate: Run, base: Run, change: ChangeSet) -> Flip:
    """A run of the base that timed out is taken for a hang, which only a confirmation can bear out."""
    now, before = Results(candidate), Results(base)
    before.tests = {test.id: test for test in base.report.unfinished} | before.tests
    usual = {(failure.cause, failure.subject) for failure in candidate.report.failures}
    faults = [failure for failure in base.report.failures if (failure.cause, failure.subject) not in usual]
    passing = candidate.report.having("passed")
    old = before.matching(passing, now, (by_stem, by_file))
    answers = {test.id: _answer(kind, test, old[test.id], base, faults, change) for test in passing}
    for name in _parents_of_unmet_rows(before, now) & answers.keys():
        answers[name] = f"{name} has a subtest that failed on the base and does not pass now"
    if not any(isinstance(answer, _Counts) for answer in answers.values()) and _exit_code_flips(candidate, base):
        answers[candidate.command] = _weigh(kind, quoted(base.command), faults or [_UNSAID], base, change)
    return Flip(
        kind,
        candidate,
        base,
        {name: answer.failure for name, answer in answers.items() if isinstance(answer, _Counts)},
        tuple(dict.fromkeys(answer for answer in answers.values() if isinstance(answer, str))),
        next((answer for answer in answers.values() if isinstance(answer, Finding)), None),
    )


def _parents_of_unmet_rows(before: Results, now: Results) -> set[str]:
    """A test with subtests passes when the ones that failed are merely skipped."""
    rows = now.matching(before.failing, before, (by_stem, by_file))
    unmet = [name for name, result in rows.items() if not passed(result)]
    return {name[: joint.start()] for name in unmet for joint in _SUBTEST.finditer(name)}


@dataclass(frozen=True)
class _Counts:
    failure: Failure | None


_Answer = _Counts | str | Finding | None  # a flip, why it is none, why the base gave no answer, or no difference


def _answer(
    kind: ProofKind, test: TestResult, before: TestResult | None, base: Run, faults: list[Failure], change: ChangeSet
) -> _Answer:
    if passed(before):
        return None
    could_fail = before and before.failure and before.failure.asserted  # seen, which beats reading the test
    if test.vacuous and not could_fail:
        return f"{test.id} {test.vacuous}"
    if before and before.outcome != "skipped":
        return _weigh(kind, before.id, [before.failure or _UNSAID], base, change)
    if not base.report.tests and not base.report.unfinished and not base.succeeded:
        unknown = Failure("hang") if base.timed_out else Failure("load", messages.last_output(base).strip())
        return _weigh(kind, quoted(base.command), faults or [unknown], base, change)
    if kind == "bugfix":
        return f"{test.id} does not run on the base"
    return _Counts(None) if base.is_complete else None


def _exit_code_flips(candidate: Run, base: Run) -> bool:
    """For a command with no runner, or with a second program beside tests that pass on both sides."""
    if base.succeeded or base.report.failing or not base.report.finished or candidate.spec.only is not None:
        return False
    if not candidate.report.runners:
        return candidate.succeeded
    # The exit code cannot say whether it was a program or a mere look at files that failed.
    several = len(shell.non_inspecting_commands(candidate.command)) > 1 and not _LOOKS_TOO.search(candidate.command)
    return several and candidate.succeeded and bool(base.report.tests)


def _weigh(kind: ProofKind, name: str, failures: list[Failure], base: Run, change: ChangeSet) -> _Answer:
    for failure in failures:
        if causes.adds_program(change, failure):
            if kind == "bugfix":
                return f"{name} fails on the base only because {failure.subject} is not there"
        elif failure.cause == "access":
            continue  # the same test got its file with the change, so the change is the likelier cause
        elif failure.cause in ENVIRONMENT and not causes.is_a_wrong_import(change, failure):
            return messages.environment_fault(base, failure)
        elif failure.cause == "source-text" or (kind == "bugfix" and failure.cause in _WORTHLESS):
            return f"{name} {_WORTHLESS[failure.cause]} ({one_line(failure.message, 160)})"
    return _Counts(failures[0])
