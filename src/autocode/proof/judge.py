"""From observations to an assessment of each condition and of the proof."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from autocode.model.change import ChangeSet
from autocode.model.findings import Assessment, Finding, unavailable
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.runs import LineCoverage, TestResult
from autocode.model.text import join_truncated
from autocode.model.verification import ConditionReport, ProofReport
from autocode.proof import holdout, kinds, lines, messages, reports
from autocode.proof.conditions import Checked, check_condition, kinds_sought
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
    held = reports.unless_stale(regressions.assessment, job, change)
    shown, flips, suite_flip = _prove(log, job, checked, flip, regressions, measured)
    checked = [
        reports.with_suite_flip(reports.with_builtin(each, log, held, regressions), suite_flip, change)
        for each in checked
    ]
    rows = tuple(reports.report(job, log, each) for each in checked)
    # Evidence for one half of the proof must not stand in for the other.
    proof = Assessment(shown.assessment.evidence + held.evidence if shown.assessment.evidence else ())
    proof += Assessment.of(*shown.assessment.findings, *_unsaid(held.findings, rows), *_doubts(job, observed))
    return Judgement(
        met=[each for each, report in zip(checked, rows, strict=True) if reports.may_be_tried(each, report)],
        conditions=rows,
        proof=_proof_report(
            holdout.concealed(reports.analysed(proof, observed, PROOF), change.held), shown, flips, regressions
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
    flips = [each.flip for each in checked if each.flip and each.assessment.is_met_once_approved]
    sought = "preserve" if plan.any_proof else plan.proof_kind
    if not checked:
        return Shown(sought), flips, None
    if not kinds_sought(plan):
        return kinds.removed(regressions) if sought == "removal" else kinds.preserved(), flips, None
    if not all(each.assessment.is_met_once_approved for each in checked if each.condition.command):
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


def _unsaid(findings: Sequence[Finding], rows: Sequence[ConditionReport]) -> list[Finding]:
    """Without those that a condition has too, as when its check and the suite meet the same failing test."""

    def gist(finding: Finding) -> tuple[str, str]:
        tests = finding.text.partition("\n")[2]
        return finding.level, tests if tests and finding.code in ("check-failed", "new-test-failed") else finding.text

    said = {gist(finding) for row in rows for finding in row.assessment.findings}
    return [finding for finding in findings if gist(finding) not in said]


def _doubts(job: Job, observed: Observations) -> list[Finding]:
    doubts = [unavailable("changed-during-run", text, "Verify again.") for text in observed.drift]
    return [*doubts, *job.waiting] + (
        [_NO_REVIEWER] if not observed.has_reviewer and job.settings.engine != "none" else []
    )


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
