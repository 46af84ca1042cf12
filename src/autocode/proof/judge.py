"""From observations to an assessment of each condition and of the proof."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from autocode.model.change import ChangeSet
from autocode.model.conditions import Condition
from autocode.model.findings import Assessment, Finding, needs_approval, unavailable, unverified
from autocode.model.job import Job
from autocode.model.observations import PROOF, Analysis, Observations
from autocode.model.runs import LineCoverage, TestResult
from autocode.model.text import count, join_truncated, one_line
from autocode.model.verification import ConditionReport, ProofReport, Trials
from autocode.proof import holdout, kinds, lines, messages
from autocode.proof.conditions import Checked, check_condition, is_named, kinds_sought
from autocode.proof.confirm import no_flip
from autocode.proof.flips import Flip
from autocode.proof.kinds import Shown
from autocode.proof.regressions import Regressions, compare_checks, compare_suites
from autocode.proof.runlog import NoEvidence, RunLog

_NO_REVIEWER = unavailable(
    "no-reviewer",
    "No reviewer is installed, so nobody has reviewed the change.",
    option="Install OpenCode, Claude Code or Codex, or pass --engine none to let the checks decide alone.",
)


@dataclass(frozen=True)
class Judgement:
    met: Sequence[Checked]  # the conditions that analyzers may try, each with its flip
    conditions: tuple[ConditionReport, ...]
    proof: ProofReport
    changed_lines: dict[str, LineCoverage]
    failing_tests: int
    notes: tuple[str, ...]
    limitations: tuple[str, ...]


def judge(job: Job, change: ChangeSet, observed: Observations) -> Judgement:
    return judge_log(RunLog(change, observed), job)


def judge_log(log: RunLog, job: Job) -> Judgement:
    change, observed = log.change, log.observed
    checked, flip = kinds.confirm_checks(log, job, [check_condition(log, job, each) for each in job.plan.conditions])
    suites = compare_suites(log, job) if checked else []
    runs = [each.run for each in checked if each.run]
    regressions = Regressions(job, log, [*suites, *compare_checks(log, job, checked, suites)], runs)
    measured = lines.changed_lines(change, [*runs, *(each.candidate for each in regressions.compared)])
    held = regressions.assessment
    shown, flips, suite_flip = _prove(log, job, checked, flip, regressions, measured)
    checked = [_with_suite_flip(_with_builtin(each, log, held, regressions), suite_flip, change) for each in checked]
    reports = tuple(_report(job, log, each) for each in checked)
    # Evidence for one half of the proof must not stand in for the other.
    proof = Assessment(shown.assessment.evidence + held.evidence if shown.assessment.evidence else ())
    proof += Assessment.of(*shown.assessment.findings, *_unsaid(held.findings, reports), *_doubts(job, observed))
    return Judgement(
        met=[each for each, report in zip(checked, reports, strict=True) if _may_be_tried(each, report)],
        conditions=reports,
        proof=_proof_report(
            holdout.concealed(_analysed(proof, observed, PROOF), change.held), shown, flips, regressions
        ),
        changed_lines=measured,
        failing_tests=_failing_tests(checked, regressions),
        notes=(*job.plan.notes, *regressions.notes, *_without_tests(job, change)),
        limitations=(*regressions.limitations, *_limitations(job, log, flips, measured)),
    )


def _prove(
    log: RunLog,
    job: Job,
    checked: Sequence[Checked],
    flip: Flip | None,
    regressions: Regressions,
    measured: Mapping[str, LineCoverage],
) -> tuple[Shown, list[Flip], Flip | None]:
    """What was shown, all the flips that were looked for, and the one that the suite supplied."""
    plan, suite_flip = job.plan, None
    flips = [each.flip for each in checked if each.flip and each.assessment.is_met]
    sought = "preserve" if plan.any_proof else plan.proof_kind
    if not checked:
        return Shown(sought), flips, None
    if not kinds_sought(plan):
        return kinds.removed(regressions) if sought == "removal" else kinds.preserved(), flips, None
    if not all(each.assessment.is_met for each in checked if each.condition.command):
        return Shown(sought), flips, None
    if flip is None and (plan.auto or not plan.commands):
        if not regressions.assessment.evidence and regressions.assessment.findings:
            return Shown(sought), flips, None
        try:
            found, suite_flip = kinds.first_confirmed(log, job, kinds.suite_flips(log, job, regressions.compared))
        except NoEvidence as problem:
            return Shown(sought, Assessment.of(problem.finding)), flips, None
        flips, flip = flips + list(filter(None, found)), suite_flip
    if flip:
        return kinds.flipped(flip, flips, log.change), flips, suite_flip
    # Without a flip the change may still preserve behaviour, but only if the search for one was finished.
    if plan.any_proof and not any(each.obstacle and not each.obstacle.code.startswith("environment") for each in flips):
        return kinds.without_a_flip(log.change, measured), flips, None
    return Shown(sought, Assessment.of(no_flip(plan.proof_kind, flips, log.change))), flips, None


def _with_builtin(checked: Checked, log: RunLog, held: Assessment, regressions: Regressions) -> Checked:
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


def _with_suite_flip(checked: Checked, flip: Flip | None, change: ChangeSet) -> Checked:
    """The suite's flip is the author's own tests', or that of the condition which those tests name."""
    named = change.named_tests.get(checked.condition.id)
    if flip and named:
        return replace(checked, flip=flip.without([test.id for test in flip.results if not is_named(test, named)], ""))
    return (
        replace(checked, flip=flip, run=flip.candidate)
        if flip and checked.condition.builtin == "own-tests"
        else checked
    )


def _may_be_tried(checked: Checked, report: ConditionReport) -> bool:
    is_met = report.assessment.evidence and all(finding.needs_approval for finding in report.assessment.findings)
    return bool(is_met) and checked.condition.builtin in (None, "own-tests")


def _report(job: Job, log: RunLog, checked: Checked) -> ConditionReport:
    condition, observed, flip = checked.condition, log.observed, checked.flip
    assessment = _analysed(reviewed(checked, observed), observed, condition.id)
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
    return not checked.assessment.findings and not checked.condition.builtin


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


def _analysed(assessment: Assessment, observed: Observations, name: str) -> Assessment:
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


def _unsaid(findings: Sequence[Finding], reports: Sequence[ConditionReport]) -> list[Finding]:
    """Without those that a condition has too, as when its check and the suite meet the same failing test."""

    def gist(finding: Finding) -> tuple[str, str]:
        tests = finding.text.partition("\n")[2]
        return finding.level, tests if tests and finding.code in ("check-failed", "new-test-failed") else finding.text

    said = {gist(finding) for report in reports for finding in report.assessment.findings}
    return [finding for finding in findings if gist(finding) not in said]


def _doubts(job: Job, observed: Observations) -> list[Finding]:
    doubts = [unavailable("changed-during-run", text, "Verify again.") for text in observed.drift]
    return doubts + ([_NO_REVIEWER] if not observed.has_reviewer and job.settings.engine != "none" else [])


def _proof_report(assessment: Assessment, shown: Shown, flips: Sequence[Flip], regressions: Regressions) -> ProofReport:
    def ids(tests: Iterable[TestResult]) -> tuple[str, ...]:
        return tuple(test.id for test in tests)

    return ProofReport(
        assessment=assessment,
        kind=shown.kind,
        headline=shown.headline,
        suites=regressions.log.change.suites,
        fail_to_pass=tuple(dict.fromkeys(name for flip in flips for name in flip.tests)),
        pass_to_fail=ids(regressions.gathered(lambda each: each.regressed)),
        changed=ids(regressions.changed),
        waived=ids(regressions.waived),
        flaky=ids(regressions.gathered(lambda each: (*each.flaky, *each.replayed.flaky))),
        already_broken=ids(regressions.gathered(lambda each: each.already_broken)),
        followed=ids(regressions.gathered(lambda each: each.replayed.followed)),
        changed_tests=regressions.described,
    )


def _failing_tests(checked: Sequence[Checked], regressions: Regressions) -> int:
    runs = [*(each.run for each in checked if each.run), *(each.candidate for each in regressions.compared)]
    old = {test.id for test in regressions.gathered(lambda each: each.already_broken)}
    return len(
        ({test.id for run in runs for test in run.report.failing} - old) | {test.id for test in regressions.changed}
    )


def _without_tests(job: Job, change: ChangeSet) -> list[str]:
    names = [each.id for each in job.plan.conditions if each.named_by_tests and not change.named_tests.get(each.id)]
    return [f"No test names these criteria: {join_truncated(names, 20)}."] if names else []


def _limitations(job: Job, log: RunLog, flips: Sequence[Flip], measured: Mapping[str, LineCoverage]) -> list[str]:
    said = [text for analysis in log.observed.analyses.values() for text in analysis.limitations]
    if idle := [messages.quoted(flip.base.command) for flip in flips if flip.ran_no_product]:
        said.append(f"The flip of {join_truncated(idle)} ran no product code.")
    if weak := [messages.quoted(flip.base.command) for flip in flips if flip.by_exit_code]:
        said.append(
            f"The flip of {join_truncated(weak)} rests on exit codes alone, which is weaker than per-test results."
        )
    if (job.plan.auto or job.settings.adversarial) and (paths := lines.unmeasured(log.change, measured)):
        said.append(f"Which changed lines ran was not measured for {join_truncated(paths)}.")
    if log.change.uninstalled:
        said.append(f"{join_truncated(log.change.uninstalled, 3)} changed, but all trees ran on the same dependencies.")
    return said
