"""What kind of proof holds: a confirmed flip, a removal, preserved behaviour, or only a change of words."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from autocode.inputs import shell
from autocode.model.change import ChangeSet
from autocode.model.conditions import ProofKind
from autocode.model.findings import Assessment, fail
from autocode.model.job import Job
from autocode.model.runs import LineCoverage, Run
from autocode.model.text import count, join_truncated
from autocode.proof import lines
from autocode.proof.comparison import Compared
from autocode.proof.conditions import FLIPPING, Checked, is_named, kinds_sought, strongest_flip, suite_commands
from autocode.proof.confirm import confirm, no_flip, weakened_helper
from autocode.proof.flips import Flip
from autocode.proof.messages import quoted
from autocode.proof.regressions import Regressions
from autocode.proof.results import failed
from autocode.proof.runlog import NoEvidence, RunLog, TestCommand


@dataclass(frozen=True)
class Shown:
    """With neither evidence nor a finding, it is too early to say: something else is unmet."""

    kind: ProofKind | Literal["none"]
    assessment: Assessment = field(default_factory=Assessment)
    headline: str = ""


def confirm_checks(log: RunLog, job: Job, checked: Sequence[Checked]) -> tuple[list[Checked], Flip | None]:
    """Confirms each flip that a criterion or adversarial mode demands, and one for the change as a whole."""
    checked = [_with_own_proof(log, job, each) for each in _without_mere_looks(checked, log.change)]
    if not kinds_sought(job.plan) or not all(
        each.assessment.is_met_once_approved for each in checked if each.condition.command
    ):
        return checked, None
    flips, best = first_confirmed(log, job, [each.flip for each in checked])
    return [replace(each, flip=flip) for each, flip in zip(checked, flips, strict=True)], best


def first_confirmed(log: RunLog, job: Job, flips: Sequence[Flip | None]) -> tuple[list[Flip | None], Flip | None]:
    """The flips, without what failed to recur, and the strongest that did."""
    flips = list(flips)
    found = {number: flip for number, flip in enumerate(flips) if flip and flip.tests}
    for number in sorted(found, key=lambda number: _weakness(found[number], log.change)):
        flips[number] = flip = _confirmed(log, job, found[number])
        if flip.tests or flip.obstacle:
            return flips, flip if flip.tests else None
    return flips, None


def _weakness(flip: Flip, change: ChangeSet) -> tuple[bool, ...]:
    is_doubtful = weakened_helper(flip, change) is not None
    return is_doubtful, flip.ran_no_product, flip.kind != "bugfix", flip.by_exit_code, flip.base.timed_out


def _confirmed(log: RunLog, job: Job, flip: Flip) -> Flip:
    try:
        return confirm(log, flip, job.settings.adversarial)
    except NoEvidence as problem:
        return replace(flip, tests={}, obstacle=problem.finding)


def _with_own_proof(log: RunLog, job: Job, checked: Checked) -> Checked:
    flip = checked.flip
    is_demanded = checked.condition.proof_kind in FLIPPING or (job.settings.adversarial and flip and flip.tests)
    if flip is None or not is_demanded or checked.assessment.findings:
        return checked
    flip = _confirmed(log, job, flip) if flip.tests else flip
    finding = weakened_helper(flip, log.change) if flip.tests else no_flip(flip.kind, [flip], log.change)
    return replace(checked, flip=flip).plus(Assessment.of(finding) if finding else Assessment())


def _without_mere_looks(checked: Sequence[Checked], change: ChangeSet) -> list[Checked]:
    """Where any criterion runs tests, one that only looks at files cannot supply the flip."""

    def discounted(flip: Flip | None) -> Flip | None:
        is_a_look = flip is not None and flip.by_exit_code and flip.ran_no_product
        return (
            flip.without(flip.tests, "only looks at files, and other checks run tests") if flip and is_a_look else flip
        )

    if not any(each.run and _runs_tests(each.run, change) for each in checked):
        return list(checked)
    return [replace(each, flip=discounted(each.flip)) for each in checked]


def _runs_tests(run: Run, change: ChangeSet) -> bool:
    named = {posixpath.normpath(word) for words in shell.non_inspecting_commands(run.command) for word in words[:2]}
    return bool(run.report.runners or named & change.test_side or run.command in change.suites)


def suite_flips(log: RunLog, job: Job, compared: Sequence[Compared]) -> list[Flip]:
    """For conditions with no command. Where tests name the conditions, only those tests count."""
    suites = {suite.text: suite for suite in suite_commands(job, log.change)}
    named = tuple(test for tests in log.change.named_tests.values() for test in tests) if not job.plan.auto else ()
    flips = []
    for each in compared if log.change.product_edits else ():
        if (suite := suites.get(each.candidate.command)) and (flip := _suite_flip(log, job, suite, each)):
            unnamed = [test.id for test in flip.results if named and not is_named(test, named)]
            flips.append(flip.without(unnamed, "names no criterion").without(each.replayed.successors, "only moved"))
    return flips


def _suite_flip(log: RunLog, job: Job, suite: TestCommand, compared: Compared) -> Flip | None:
    """Only the files that can flip are run: those that changed, and those with a test that did not pass before."""
    change, candidate = log.change, compared.steady
    ran = {test.file for test in candidate.report.tests.values()}
    files = {test.file for test in compared.gained} | (ran & change.test_files.keys())
    has_support = any(not file.holds_tests for file in change.test_files.values())
    if not files and not has_support:
        return None
    if not has_support and "" not in files and ran - files:
        candidate = log.get(replace(suite.on("candidate"), only=frozenset(files), coverage=False))
    return strongest_flip(log, kinds_sought(job.plan), suite, candidate if candidate.is_complete else compared.steady)


def flipped(flip: Flip, others: Sequence[Flip], change: ChangeSet) -> Shown:
    names = list(dict.fromkeys(name for each in (flip, *others) for name in each.tests))
    before = "failed" if flip.kind == "bugfix" else "did not pass"
    what = quoted(flip.candidate.command) if flip.by_exit_code else count(len(names), "test")
    headline = (
        f"{what} {before} without the change and now {'passes' if len(names) == 1 or flip.by_exit_code else 'pass'}"
    )
    doubt = weakened_helper(flip, change)
    evidence = f"Did not pass on the base and passes now: {join_truncated(names)}."
    return Shown(flip.kind, Assessment((evidence,), (doubt,) if doubt else ()), headline)


def removed(regressions: Regressions) -> Shown:
    if gone := [test.id for test in regressions.waived if failed(test)]:
        evidence = (
            f"Passed on the base and fails with the change, as changed_tests says it should: {join_truncated(gone)}."
        )
        return Shown("removal", Assessment((evidence,)), "the removed behaviour is gone")
    if not regressions.assessment.evidence and regressions.assessment.findings:
        return Shown("removal")
    text = (
        "No test listed in changed_tests passed on the base and fails with the change, so nothing is shown to be gone."
    )
    return Shown("removal", Assessment.of(fail("no-removal", text, "Remove the behaviour itself, not only its tests.")))


def preserved() -> Shown:
    evidence = "A change that preserves behaviour needs no flip."
    return Shown("preserve", Assessment((evidence,)), "the tests still pass, but none of them shows new behaviour")


def without_a_flip(change: ChangeSet, measured: Mapping[str, LineCoverage]) -> Shown:
    """The most that can be said under --auto."""
    if all(lines.is_only_words(file.edit) for file in change.files.values()):
        return Shown("none", Assessment(("Only prose and comments changed.",)), "only prose and comments changed")
    ran = sum(len(each.run) for each in measured.values())
    what = f"The tests ran {count(ran, 'changed line')}" if ran else "No changed line was seen to run"
    evidence = f"{what if change.product_edits else 'Only tests changed'}, and no test shows new behaviour."
    finding = lines.untested(change, measured)
    return replace(preserved(), assessment=Assessment((evidence,), (finding,) if finding else ()))
