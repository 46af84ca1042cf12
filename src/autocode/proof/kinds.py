"""What kind of proof holds: a confirmed flip, a removal, preserved behaviour, or no change of code."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.change import ChangeSet
from autocode.model.conditions import ProofKind, ShownKind
from autocode.model.job import Job
from autocode.model.runs import Run
from autocode.model.text import count, join_truncated, one_line
from autocode.proof.causes import FAULT_CODES
from autocode.proof.checks import Checked, commands_pass, is_named
from autocode.proof.comparison import Compared
from autocode.proof.confirmation import first_confirmed, weakened_helper
from autocode.proof.flips import Flip, kinds_sought, no_flip, strongest_flip
from autocode.proof.own_tests import with_lines_for_a_reviewer
from autocode.proof.reach import Coverage, Reach, find_reach, noticed_files
from autocode.proof.regressions import Regressions, candidate_runs
from autocode.proof.renames import Renames
from autocode.proof.results import Results, failed, passed
from autocode.proof.runs import NoEvidence, RunLog, is_pending
from autocode.proof.selection import narrowings, that_may_flip
from autocode.proof.wording import quoted

_NOTHING_NEW = "the tests still pass, but none of them shows new behaviour"


@dataclass(frozen=True)
class Shown:
    """With neither evidence nor a finding, it is too early to say: something else is unmet."""

    kind: ShownKind
    assessment: Assessment = field(default_factory=Assessment)
    headline: str = ""
    flips: Sequence[Flip] = ()  # all that were looked for
    suite_flip: Flip | None = None  # the confirmed one, if the suite supplied it
    reach: Reach = field(default_factory=Reach)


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
    runs = _passing_runs(checks, regressions)
    if flip:
        shown = _flipped(flip, flips, change)
        return _with_reach(log, shown, runs, coverage) if plan.auto and not regressions.is_undecided else shown

    is_being_confirmed = any(flip.obstacle and is_pending(flip.obstacle) for flip in flips)
    if (plan.any_proof or not plan.commands) and not is_being_confirmed:
        if regressions.is_undecided:
            return too_early
        try:
            in_suites = _suite_flips(log, job, regressions.compared)
        except NoEvidence as problem:
            return replace(too_early, assessment=Assessment.of(problem.finding))
        tried, flip = first_confirmed(log, in_suites, job.settings.adversarial)
        flips = [*flips, *filter(None, tried)]
        if flip:
            shown = replace(_flipped(flip, flips, change), suite_flip=flip)
            return _with_reach(log, shown, runs, coverage) if plan.auto else shown

    # Without a flip the change may still preserve behaviour, but only if the search for one was finished.
    was_finished = all(flip.obstacle is None or flip.obstacle.code in FAULT_CODES for flip in flips)
    if plan.any_proof and was_finished:
        try:
            return replace(_without_a_flip(log, runs, coverage), flips=flips)
        except NoEvidence as problem:
            return replace(too_early, assessment=Assessment.of(problem.finding))
    return Shown(too_early.kind, Assessment.of(no_flip(plan.proof_kind, flips, change)), flips=flips)


def _passing_runs(checks: Sequence[Checked], regressions: Regressions) -> list[Run]:
    """One on the candidate for each command, the suites first."""
    return list({run.command: run for run in candidate_runs(regressions.compared, checks)}.values())


def _suite_flips(log: RunLog, job: Job, compared: Sequence[Compared]) -> list[Flip]:
    """For conditions with no command. Where tests name the conditions, only those tests count."""
    if not log.change.product_edits:
        return []
    named = [] if job.plan.any_proof else [test for tests in log.change.named_tests.values() for test in tests]
    flips = []
    for comparison in compared:
        is_a_suite = comparison.command.text in log.change.possible_suites
        if is_a_suite and (flip := _suite_flip(log, kinds_sought(job.plan), comparison)):
            unnamed = [result.id for result in flip.listed if named and not is_named(result, named)]
            flip = flip.without(unnamed, "names no criterion")
            flips.append(flip.without(comparison.replayed.successors, "only moved"))
    return flips


def _suite_flip(log: RunLog, kinds: Sequence[ProofKind], compared: Compared) -> Flip | None:
    """Only the tests that may flip are run, as narrowly as they pass. A changed helper or data file may flip any."""
    change, suite, whole = log.change, compared.command, Results(compared.steady)
    tests, flip, is_second_try = that_may_flip(change, compared), None, False
    for command in narrowings(change, suite, tests):
        narrowed = log.require(with_lines_for_a_reviewer(log, command).on("candidate"))
        outcomes = Results(narrowed).matching(tests, whole).values()
        if narrowed.is_complete and all(map(passed, outcomes)):
            flip = strongest_flip(log, kinds, suite, narrowed)
            break
        is_second_try = True
    could_not_be_narrowed = flip is None and (tests or compared.gained)
    if could_not_be_narrowed or (not (flip and flip.results) and _has_changed_support(change, compared)):
        flip = strongest_flip(log, kinds, suite, compared.steady)
    return flip and replace(flip, suites=(compared.candidate.spec,), is_second_try=is_second_try)


def _has_changed_support(change: ChangeSet, compared: Compared) -> bool:
    """Whether a helper or a data file does more than follow a rename."""
    support = [path for path, file in change.test_files.items() if not file.holds_tests]
    if not compared.replayed.followed:
        return bool(support)
    return not all(map(Renames(change, Results(compared.steady), is_strict=True).follows_file, support))


def _flipped(confirmed: Flip, flips: Sequence[Flip], change: ChangeSet) -> Shown:
    ids = list(dict.fromkeys(result.id for flip in (confirmed, *flips) for result in flip.listed))
    subject = quoted(confirmed.candidate.command) if confirmed.by_exit_code else count(len(ids), "test")
    before = "failed" if confirmed.kind == "bugfix" and not confirmed.weaker else "did not pass"
    now = "passes" if len(ids) == 1 or confirmed.by_exit_code else "pass"
    doubt = weakened_helper(confirmed, change)
    evidence = f"Did not pass on the base and passes now: {join_truncated(ids)}."
    assessment = Assessment((evidence,), (doubt,) if doubt else ())
    names = "" if confirmed.by_exit_code else f": {join_truncated([one_line(name, 100) for name in ids], 2)}"
    return Shown(confirmed.kind, assessment, f"{subject} {before} without the change and now {now}{names}", flips)


def removed(regressions: Regressions) -> Shown:
    if gone := [result.id for result in regressions.waived if failed(result)]:
        names = join_truncated(gone)
        evidence = f"Passed on the base and fails with the change, as changed_tests says it should: {names}."
        return Shown("removal", Assessment((evidence,)), "the removed behaviour is gone")
    return Shown("removal") if regressions.is_undecided else Shown("removal", Assessment.of(findings.NO_REMOVAL()))


def _preserved() -> Shown:
    return Shown("preserve", Assessment(("A change that preserves behaviour needs no flip.",)), _NOTHING_NEW)


def _with_reach(log: RunLog, shown: Shown, runs: Sequence[Run], coverage: Coverage) -> Shown:
    """Beside a flip, code that no test reaches is named and blocks nothing."""
    try:
        return replace(shown, reach=find_reach(log, runs, coverage, has_flip=True))
    except NoEvidence as problem:
        return replace(shown, assessment=shown.assessment + Assessment.of(problem.finding))


def _without_a_flip(log: RunLog, runs: Sequence[Run], coverage: Coverage) -> Shown:
    """The most that can be said under --auto."""
    change = log.change
    if change.edits_with("code"):
        if not runs:
            return Shown("preserve")  # there is no suite, which is a finding of its own
        reach = find_reach(log, runs, coverage, has_flip=False)
        if reach.lines_run:
            seen = f"the tests run {count(reach.lines_run, 'changed line')}"
        elif reach.noticed:
            which = "the changed code" if len(reach.noticed) == 1 else "some of the changed code"
            seen = f"the tests reach {which} in {join_truncated(reach.noticed, 3)}"
        else:
            untested = Assessment(("The tests still pass.",), (reach.untested(),))
            return Shown("preserve", untested, _NOTHING_NEW, reach=reach)
        return replace(_shown("preserve", f"{seen}, but no test shows new behaviour"), reach=reach)
    if read := noticed_files(log, runs, change.edits_with("data")):
        which = read[0] if len(read) == 1 else f"at least one of {join_truncated(read, 3)}"
        return _shown("preserve", f"the tests depend on {which}, but no test shows new behaviour")
    unseen = join_truncated([edit.path for edit in change.edits_with("data", "unseen")], 3)
    if any(file.matters for file in change.test_files.values()):
        changed = f"tests and {unseen}" if unseen else "tests"
        return _shown("preserve", f"only {changed} changed, so no test shows new behaviour")
    if unseen:
        return _shown("untested", f"the change is to {unseen}, which no test is shown to see")
    return _shown("none", "the program is the same, since only prose, layout, types or unused code changed")


def _shown(kind: ShownKind, clause: str) -> Shown:
    return Shown(kind, Assessment((f"{clause[0].upper()}{clause[1:]}.",)), clause)
