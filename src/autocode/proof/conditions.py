"""Completes each condition with what its own runs cannot say: the suite, the reviewer, the trials and a person."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from autocode import findings
from autocode.model.assessment import Assessment, ChangedTest, Finding
from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition, Plan
from autocode.model.job import Job
from autocode.model.observations import Analysis, Observations
from autocode.model.reviews import Question
from autocode.model.settings import Settings
from autocode.model.text import count, one_line
from autocode.model.verification import ConditionReport, Trials
from autocode.proof import holdout, kinds
from autocode.proof.causes import laid_on_dependencies
from autocode.proof.checks import Checked, is_named
from autocode.proof.flips import Flip
from autocode.proof.regressions import Regressions
from autocode.proof.wording import summary

Trial = Literal["of the change", "by challenge", "of the reviewer"]
OWN_FAILURES = (findings.TESTS_FAILED.code, findings.NEW_TEST_FAILED.code)


def with_builtin(
    check: Checked, change: ChangeSet, regressions: Regressions, stubs: Sequence[Finding] | None
) -> Checked:
    """For conditions that the suite, the replay or the search for stubs decides."""
    condition, suite = check.condition, regressions.assessment
    if condition.proof_kind == "removal":
        check = check.plus(Assessment.of(*kinds.removed(regressions).assessment.findings))
    if condition.builtin in ("no-regressions", "own-tests"):
        return check.plus(suite if suite.evidence or suite.findings else _with_no_suite(change, condition))
    if condition.builtin == "no-stubs" and stubs is not None:
        clean = f"No stub in the lines added to {count(len(change.product_edits), 'product file')}."
        return check.plus(Assessment.of(*stubs) if stubs else Assessment((clean,)))
    return check


def _with_no_suite(change: ChangeSet, condition: Condition) -> Assessment:
    if condition.builtin == "own-tests" and _holds_no_code(change):
        return Assessment(("There is no suite, and the change holds no code for one to run.",))
    return Assessment.of(findings.NO_SUITE())


def _holds_no_code(change: ChangeSet) -> bool:
    return not change.edits_with("code") and not any(file.matters for file in change.test_files.values())


def with_suite_flip(check: Checked, flip: Flip | None, change: ChangeSet) -> Checked:
    """The suite's flip belongs to the author's own tests, or to the condition that those tests name."""
    if flip is None:
        return check
    if named := change.named_tests.get(check.condition.id):
        own = tuple(result for result in flip.listed if is_named(result, named))
        return replace(check, flip=replace(flip, results=own, weaker=()))
    return replace(check, flip=flip, run=flip.candidate) if check.condition.builtin == "own-tests" else check


def unless_dependencies_differ(assessment: Assessment, job: Job, change: ChangeSet) -> Assessment:
    """A branch that is not checked out runs on another tree's dependencies, which may be why its own tests fail."""
    if job.kind != "branch" or not change.uninstalled:
        return assessment
    excused = (
        laid_on_dependencies(finding, change.uninstalled) if finding.code in OWN_FAILURES else finding
        for finding in assessment.findings
    )
    return replace(assessment, findings=tuple(excused))


def with_review(check: Checked, observed: Observations) -> Assessment:
    """A review can lower the result of a check. It supplies the evidence only where there is no check."""
    own, review = check.with_flip, observed.reviews.get(check.condition.id)
    if not check.wants_review:
        return own
    if observed.has_reviewer:
        has_answer = review is not None and (review.evidence or review.findings)
        return own + (review if review and has_answer else Assessment.of(findings.NOT_REVIEWED()))
    if check.run:
        return own
    entry = findings.NO_TEST_NAMES_IT if check.condition.named_by_tests else findings.NO_COMMAND
    return own + Assessment.of(entry())


def question_about(tests: Sequence[ChangedTest], plan: Plan) -> Question:
    """For --changed-tests review."""
    criteria = [condition.criterion for condition in plan.conditions if not condition.builtin] or [plan.goal]
    wanted = "\n".join(f"- {criterion}" for criterion in criteria)
    criterion = f"Every old expectation that this change alters or removes had to change for one of these:\n{wanted}"
    results = "\n\n".join(
        f"{test.id} passed on the base. In its old form now: {test.message}\n{test.diff}" for test in tests
    )
    return Question(Condition("changed-tests", criterion, "The reviewer reads each changed test"), results)


def with_our_error(assessment: Assessment, error: str | None) -> Assessment:
    return assessment + Assessment.of(findings.INTERNAL_ERROR(error=one_line(error))) if error else assessment


def may_be_tried(check: Checked, assessment: Assessment) -> bool:
    return assessment.is_met_once_approved and check.condition.builtin in (None, "own-tests") and not check.is_exempt


def absent_trials(condition: Condition, settings: Settings, observed: Observations) -> list[Trial]:
    """The trials that were asked for and have no result, for a condition that `may_be_tried`."""
    is_reviewed = observed.has_reviewer and not condition.builtin
    absent: list[Trial] = []
    if settings.adversarial and condition.id not in observed.analyses:
        absent.append("of the change")
    if settings.challenge and not condition.builtin and condition.id not in observed.challenges:
        absent.append("by challenge")
    if settings.adversarial and is_reviewed and condition.id not in observed.reviewer_trials:
        absent.append("of the reviewer")
    return absent


def with_trials(assessment: Assessment, observed: Observations, name: str) -> Assessment:
    """A trial can lower a result and never raise one: what it remarks is shown only beside other evidence."""
    analysis = observed.analyses.get(name, Analysis()) + observed.challenges.get(name, Analysis())
    if of_the_reviewer := observed.reviewer_trials.get(name):
        result = of_the_reviewer.assessment
        analysis += Analysis(result.findings, result.evidence, timed_out=result.timed_out)
    remarks = analysis.remarks if assessment.evidence else ()
    return assessment + Assessment(remarks, analysis.findings, analysis.timed_out)


def report(
    check: Checked, assessment: Assessment, settings: Settings, observed: Observations, held_out: frozenset[str]
) -> ConditionReport:
    """`assessment` is the condition's before any trial."""
    condition, flip = check.condition, check.flip
    absent = absent_trials(condition, settings, observed) if may_be_tried(check, assessment) else []
    assessment = with_trials(assessment, observed, condition.id)
    assessment += Assessment.of(*(findings.TRIAL_NOT_MADE(trial=trial) for trial in absent))
    trials = None
    if settings.adversarial and condition.id in observed.analyses:
        reviewer = observed.reviewer_trials.get(condition.id)
        rates = (reviewer.rejection_rate, reviewer.isomorphic_stable) if reviewer else (None, None)
        trials = Trials(*rates, gameable=not assessment.is_met)
    if condition.human_review:
        criterion = one_line(condition.criterion)
        assessment += Assessment.of(
            findings.HUMAN_REVIEW(condition=condition.id, criterion=criterion, subject=f"{condition.id}: {criterion}")
        )
    return ConditionReport(
        id=condition.id,
        assessment=holdout.concealed(assessment, held_out),
        on_base=summary(flip.base) if flip else "",
        on_candidate=summary(check.run) if check.run else "",
        flips=tuple(result.id for result in flip.listed) if flip else (),
        guard=check.is_guard,
        trials=trials,
    )
