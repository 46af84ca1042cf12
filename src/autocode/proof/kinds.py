"""What kind of proof holds: a confirmed flip, a removal, preserved behaviour, or only a change of words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.change import ChangeSet
from autocode.model.conditions import ProofKind
from autocode.model.job import Job
from autocode.model.text import count, join_truncated
from autocode.proof.causes import FAULT_CODES
from autocode.proof.changed_lines import Coverage, holds_no_code, untested
from autocode.proof.checks import Checked, commands_pass, is_named, suite_commands
from autocode.proof.comparison import Compared
from autocode.proof.confirmation import first_confirmed, weakened_helper
from autocode.proof.flips import Flip, kinds_sought, no_flip, strongest_flip
from autocode.proof.regressions import Regressions
from autocode.proof.results import failed
from autocode.proof.runs import NoEvidence, RunLog, TestCommand, is_pending
from autocode.proof.wording import quoted

_NOTHING_NEW = "the tests still pass, but none of them shows new behaviour"


@dataclass(frozen=True)
class Shown:
    """With neither evidence nor a finding, it is too early to say: something else is unmet."""

    kind: ProofKind | Literal["none"]
    assessment: Assessment = field(default_factory=Assessment)
    headline: str = ""
    flips: Sequence[Flip] = ()  # all that were looked for
    suite_flip: Flip | None = None  # the confirmed one, if the suite supplied it


def prove(
    log: RunLog, job: Job, checks: Sequence[Checked], flip: Flip | None, regressions: Regressions, coverage: Coverage
) -> Shown:
    """`flip` is the confirmed flip of the checks, if they have one."""
    plan, change = job.plan, log.change
    flips = [check.flip for check in checks if check.flip and check.assessment.is_met_once_approved]
    too_early = Shown("preserve" if plan.any_proof else plan.proof_kind, flips=flips)
    if not checks:
        return too_early
    if not kinds_sought(plan):
        return replace(removed(regressions) if plan.proof_kind == "removal" else _preserved(), flips=flips)
    if not commands_pass(checks):
        return too_early
    if flip:
        return _flipped(flip, flips, change)

    is_being_confirmed = any(flip.obstacle and is_pending(flip.obstacle) for flip in flips)
    if (plan.auto or not plan.commands) and not is_being_confirmed:
        if regressions.is_undecided:
            return too_early
        try:
            in_suites = _suite_flips(log, job, regressions.compared)
        except NoEvidence as problem:
            return replace(too_early, assessment=Assessment.of(problem.finding))
        tried, flip = first_confirmed(log, in_suites, job.settings.adversarial)
        flips = [*flips, *filter(None, tried)]
        if flip:
            return replace(_flipped(flip, flips, change), suite_flip=flip)

    # Without a flip the change may still preserve behaviour, but only if the search for one was finished.
    was_finished = all(flip.obstacle is None or flip.obstacle.code in FAULT_CODES for flip in flips)
    if plan.any_proof and was_finished:
        return replace(_without_a_flip(change, coverage), flips=flips)
    return Shown(too_early.kind, Assessment.of(no_flip(plan.proof_kind, flips, change)), flips=flips)


def _suite_flips(log: RunLog, job: Job, compared: Sequence[Compared]) -> list[Flip]:
    """For conditions with no command. Where tests name the conditions, only those tests count."""
    if not log.change.product_edits:
        return []
    suites = {suite.text: suite for suite in suite_commands(job, log.change)}
    named = [] if job.plan.auto else [test for tests in log.change.named_tests.values() for test in tests]
    flips = []
    for comparison in compared:
        suite = suites.get(comparison.candidate.command)
        if suite and (flip := _suite_flip(log, kinds_sought(job.plan), suite, comparison)):
            unnamed = [result.id for result in flip.results if named and not is_named(result, named)]
            flip = flip.without(unnamed, "names no criterion")
            flips.append(flip.without(comparison.replayed.successors, "only moved"))
    return flips


def _suite_flip(log: RunLog, kinds: Sequence[ProofKind], suite: TestCommand, compared: Compared) -> Flip | None:
    """Only the files that can flip are run: those that changed, and those with a test that did not pass before."""
    test_files, candidate = log.change.test_files, compared.steady
    files_run = {test.file for test in candidate.report.tests.values()}
    may_flip = {result.file for result in compared.gained} | (files_run & test_files.keys())
    support_changed = any(not file.holds_tests for file in test_files.values())
    if not may_flip and not support_changed:
        return None
    if not support_changed and "" not in may_flip and files_run - may_flip:
        narrowed = log.require(replace(suite.on("candidate"), only=frozenset(may_flip), coverage=False))
        candidate = narrowed if narrowed.is_complete else candidate
    return strongest_flip(log, kinds, suite, candidate)


def _flipped(confirmed: Flip, flips: Sequence[Flip], change: ChangeSet) -> Shown:
    ids = list(dict.fromkeys(name for flip in (confirmed, *flips) for name in flip.ids))
    subject = quoted(confirmed.candidate.command) if confirmed.by_exit_code else count(len(ids), "test")
    before = "failed" if confirmed.kind == "bugfix" else "did not pass"
    now = "passes" if len(ids) == 1 or confirmed.by_exit_code else "pass"
    doubt = weakened_helper(confirmed, change)
    evidence = f"Did not pass on the base and passes now: {join_truncated(ids)}."
    assessment = Assessment((evidence,), (doubt,) if doubt else ())
    return Shown(confirmed.kind, assessment, f"{subject} {before} without the change and now {now}", flips)


def removed(regressions: Regressions) -> Shown:
    if gone := [result.id for result in regressions.waived if failed(result)]:
        names = join_truncated(gone)
        evidence = f"Passed on the base and fails with the change, as changed_tests says it should: {names}."
        return Shown("removal", Assessment((evidence,)), "the removed behaviour is gone")
    return Shown("removal") if regressions.is_undecided else Shown("removal", Assessment.of(findings.NO_REMOVAL()))


def _preserved() -> Shown:
    return Shown("preserve", Assessment(("A change that preserves behaviour needs no flip.",)), _NOTHING_NEW)


def _without_a_flip(change: ChangeSet, coverage: Coverage) -> Shown:
    """The most that can be said under --auto."""
    if holds_no_code(change):
        return Shown("none", Assessment(("Only prose and comments changed.",)), "only prose and comments changed")
    lines_run = sum(len(file.run) for file in coverage.values())
    if not change.product_edits:
        seen = "Only tests changed"
    else:
        seen = f"The tests ran {count(lines_run, 'changed line')}" if lines_run else "No changed line was seen to run"
    finding = untested(change, coverage)
    assessment = Assessment((f"{seen}, and no test shows new behaviour.",), (finding,) if finding else ())
    return Shown("preserve", assessment, _NOTHING_NEW)
