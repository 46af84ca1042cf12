"""Completes each condition with what its own runs cannot say: the suite, the reviewer, analyzers and a person."""

from dataclasses import replace

from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.findings import Assessment, Finding, needs_approval, unavailable, unverified
from autocode.model.job import Job
from autocode.model.observations import Analysis, Observations
from autocode.model.text import count, one_line
from autocode.model.verification import ConditionReport, Trials
from autocode.proof import holdout, kinds, lines, messages
from autocode.proof.conditions import Checked, is_named
from autocode.proof.flips import Flip
from autocode.proof.regressions import Regressions
from autocode.proof.runlog import RunLog


def with_builtin(checked: Checked, log: RunLog, held: Assessment, regressions: Regressions) -> Checked:
    condition, change, stubs = checked.condition, log.change, log.observed.stubs
    if condition.proof_kind == "removal":
        checked = checked.plus(Assessment.of(*kinds.removed(regressions).assessment.findings))
    if condition.builtin in ("no-regressions", "own-tests"):
        return checked.plus(held if held.evidence or held.findings else _nothing_to_compare(change, condition))
    if condition.builtin == "no-stubs" and stubs is not None:
        clean = f"No stub in the lines added to {count(len(change.product_edits), 'product file')}."
        return checked.plus(Assessment.of(*stubs) if stubs else Assessment((clean,)))
    if condition.builtin == "types-lint" and not change.linters:
        option = "Configure one, or give a criterion of your own the id prc-types-lint."
        text = "The project has no linter or type checker that we know."
        return checked.plus(Assessment.of(unverified("no-linter", text, option=option)))
    return checked


def _nothing_to_compare(change: ChangeSet, condition: Condition) -> Assessment:
    if condition.builtin == "own-tests" and all(lines.is_only_words(file.edit) for file in change.files.values()):
        return Assessment(("There is no suite, and the change holds no code for one to run.",))
    text = "No test suite was found, so no test was run."
    return Assessment.of(unverified("no-suite", text, option="Name it with --suite-command."))


def with_suite_flip(checked: Checked, flip: Flip | None, change: ChangeSet) -> Checked:
    """The suite's flip is the author's own tests', or that of the condition which those tests name."""
    named = change.named_tests.get(checked.condition.id)
    if flip and named:
        return replace(checked, flip=flip.without([test.id for test in flip.results if not is_named(test, named)], ""))
    return (
        replace(checked, flip=flip, run=flip.candidate)
        if flip and checked.condition.builtin == "own-tests"
        else checked
    )


def may_be_tried(checked: Checked, report: ConditionReport) -> bool:
    return report.assessment.is_met_once_approved and checked.condition.builtin in (None, "own-tests")


def report(job: Job, log: RunLog, checked: Checked) -> ConditionReport:
    condition, observed, flip = checked.condition, log.observed, checked.flip
    assessment = analysed(unless_stale(reviewed(checked, observed), job, log.change), observed, condition.id)
    trials = _trials(assessment, observed, condition.id) if job.settings.adversarial else None
    if condition.human_review:
        text = f"A person must approve {condition.id}: {one_line(condition.criterion)}"
        assessment += Assessment.of(
            needs_approval("human-review", text, option="(Run `autocode approve` at a terminal.)")
        )
    return ConditionReport(
        id=condition.id,
        assessment=holdout.concealed(assessment, log.change.held),
        on_base=messages.summary(flip.base) if flip else "",
        on_candidate=messages.summary(checked.run) if checked.run else "",
        flips=tuple(flip.tests) if flip else (),
        guard=checked.is_guard,
        trials=trials,
    )


def wants_review(checked: Checked) -> bool:
    return all(finding.needs_approval for finding in checked.assessment.findings) and not checked.condition.builtin


def reviewed(checked: Checked, observed: Observations) -> Assessment:
    """A review can lower the result of a check. It supplies the evidence only where there is no check."""
    own, review = checked.with_flip, observed.reviews.get(checked.condition.id)
    if not wants_review(checked):
        return own
    if observed.has_reviewer:
        absent = unavailable("not-run", "It was not reviewed.", messages.AGAIN)
        return own + (review if review and (review.evidence or review.findings) else Assessment.of(absent))
    if checked.run:
        return own
    what = "No test names it" if checked.condition.named_by_tests else "It has no command"
    how = "name its id in a test" if checked.condition.named_by_tests else "give it a command"
    text = f"{what}, so only a reviewer can judge it, and there is none."
    return own + Assessment.of(unverified("no-check", text, option=f"Choose an --engine, or {how}."))


def unless_stale(assessment: Assessment, job: Job, change: ChangeSet) -> Assessment:
    """A branch that is not checked out runs on another tree's dependencies, which may be why its own tests fail."""

    def excused(finding: Finding) -> Finding:
        is_own_test = finding.code in ("check-failed", "new-test-failed")
        return messages.needs_an_install(finding.text, change.uninstalled) if is_own_test else finding

    is_stale = job.kind == "branch" and change.uninstalled
    return replace(assessment, findings=tuple(map(excused, assessment.findings))) if is_stale else assessment


def analysed(assessment: Assessment, observed: Observations, name: str) -> Assessment:
    analysis = observed.analyses.get(name, Analysis())
    remarks = analysis.remarks if assessment.evidence else ()
    assessment += Assessment(remarks, analysis.findings, analysis.timed_out)
    if trials := observed.reviewer_trials.get(name):
        assessment += trials.assessment
    if error := observed.errors.get(name):
        assessment += Assessment.of(
            unavailable("internal-error", f"Internal error: {one_line(error)}.", messages.AGAIN)
        )
    return assessment


def _trials(assessment: Assessment, observed: Observations, name: str) -> Trials | None:
    if name not in observed.analyses:
        return None
    seen = observed.reviewer_trials.get(name)
    return Trials(
        seen.rejection_rate if seen else None, seen.isomorphic_stable if seen else None, not assessment.is_met
    )
