"""From observations to an assessment of each condition and of the proof, and to the work that is still wanted.

This is the one place that states the order of work. The collector calls `judge`, supplies what it wants, and calls it
again until it wants nothing more. Whatever is still absent then is a finding.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from autocode import findings
from autocode.model.assessment import Assessment, Finding
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import PROOF, Observations
from autocode.model.reviews import Question
from autocode.model.runs import LineCoverage, Run
from autocode.model.text import join_truncated
from autocode.model.verification import ConditionReport, ProofReport
from autocode.proof import conditions, holdout
from autocode.proof.briefing import brief
from autocode.proof.causes import missing_environments
from autocode.proof.checks import Checked, check_condition, suite_commands
from autocode.proof.confirmation import confirm_checks
from autocode.proof.kinds import Shown, prove
from autocode.proof.own_tests import failures_ahead_of_the_suite
from autocode.proof.reach import Coverage, changed_lines
from autocode.proof.regressions import Regressions, distinct, find_regressions
from autocode.proof.results import Result
from autocode.proof.runs import RunLog, RunRequest, is_pending
from autocode.proof.static import StaticResult, compare_static
from autocode.proof.weakened import weakened_tests
from autocode.proof.wording import quoted


@dataclass(frozen=True)
class Step:
    """A piece of work that is not a run."""

    kind: Literal["review", "changed-tests review", "stub search", "trials"]
    condition: str = PROOF  # whose result an error would cost
    checks: Sequence[Checked] = ()  # to review in one call, or to try
    question: Question | None = None  # about the changed tests

    @property
    def key(self) -> tuple[str, str]:
        return self.condition, self.kind


Work = RunRequest | Step


@dataclass(frozen=True)
class Judgement:
    wanted: Sequence[Work]  # what can be started now
    early: dict[str, Assessment]  # for progress: the conditions whose own check and review are in
    conditions: tuple[ConditionReport, ...]
    proof: ProofReport
    changed_lines: dict[str, LineCoverage]
    failing_tests: int
    notes: tuple[str, ...]
    notices: tuple[str, ...]
    limitations: tuple[str, ...]


def judge(job: Job, change: ChangeSet, observed: Observations) -> Judgement:
    log = RunLog(change, observed)

    # Each condition's check, on the candidate and then on the base; a flip is then confirmed. In the gate, the suite
    # waits for the checks and for the change's own tests.
    unconfirmed = [check_condition(log, job, condition) for condition in job.plan.conditions]
    own_failures = failures_ahead_of_the_suite(log, job) if observed.checks_first and job.plan.auto else Assessment()
    has_failures = own_failures.findings or any(check.assessment.findings for check in unconfirmed)
    defer_suites = observed.checks_first and bool(has_failures)
    suites = () if defer_suites else tuple(suite.on("candidate") for suite in suite_commands(job, change))
    checks, flip = confirm_checks(log, job, unconfirmed, suites)

    # Beside those, the suite and the replay.
    regressions = find_regressions(log, job, checks, defer_suites)
    regressions = replace(regressions, assessment=own_failures + regressions.assessment)
    static = StaticResult() if defer_suites or not checks else compare_static(log)
    on_candidate = [check.run for check in checks if check.run]
    on_candidate += [comparison.candidate for comparison in regressions.compared]
    coverage = changed_lines(change, on_candidate)

    # A condition with no check is reviewed once the change's own tests pass, while the suite may still be running.
    rest = regressions.assessment + static.assessment + Assessment.of(*change.broken_imports)
    checks = brief(log, job, checks, regressions, rest)
    to_review = [check if check.condition.command else later for check, later in zip(unconfirmed, checks, strict=True)]

    # The proof, for which the suite may have to supply the flip.
    shown = prove(log, job, checks, flip, regressions, coverage)
    # Lines that seem missed may have run in another process, if the tests notice when they are broken.
    coverage = {path: file for path, file in coverage.items() if path not in shown.reach.noticed or not file.missed}
    checks = [conditions.with_builtin(check, change, regressions, observed.stubs) for check in checks]
    checks = [conditions.with_suite_flip(check, shown.suite_flip, change) for check in checks]

    # The reviews, and last the trials of the conditions that are still met.
    reports, to_try = [], []
    for check in checks:
        assessment = conditions.unless_dependencies_differ(conditions.with_review(check, observed), job, change)
        assessment = conditions.with_our_error(assessment, observed.errors.get(check.condition.id))
        reports.append(conditions.report(check, assessment, job.settings, observed, change.held))
        if conditions.may_be_tried(check, assessment):
            to_try.append(check)

    proof = _assess_proof(job, change, observed, shown, regressions, static, reports)
    return Judgement(
        wanted=_wanted(job, log, to_review, regressions, to_try),
        early=_early_results(to_review, observed),
        conditions=tuple(reports),
        proof=_proof_report(proof, shown, regressions, change, observed),
        changed_lines=coverage,
        failing_tests=_failing_tests(on_candidate, regressions)
        + sum(found.test_count for found in own_failures.findings),
        notes=(*job.plan.notes, *regressions.notes, *_criteria_without_tests(job, change)),
        notices=_about_collisions(observed.collided),
        limitations=(
            *regressions.limitations,
            *static.limitations,
            *_limitations(job, change, observed, shown, coverage),
        ),
    )


def _wanted(
    job: Job, log: RunLog, checks: Sequence[Checked], regressions: Regressions, to_try: Sequence[Checked]
) -> list[Work]:
    """The first of three stages that still has work."""
    settings, observed = job.settings, log.observed
    reviewable = [check for check in checks if observed.has_reviewer and check.wants_review]
    unreviewed = [check for check in reviewable if check.condition.id not in observed.reviews]

    at_once: list[Work] = [*log.wanted.values()]
    if settings.decomposed:
        at_once += [Step("review", check.condition.id, [check]) for check in unreviewed]

    after_the_runs: list[Work] = []
    if unreviewed and not settings.decomposed:
        after_the_runs.append(Step("review", checks=unreviewed))
    changed = regressions.described[: len(regressions.changed)]
    if changed and settings.changed_tests == "review" and observed.has_reviewer and PROOF not in observed.reviews:
        after_the_runs.append(Step("changed-tests review", question=conditions.question_about(changed, job.plan)))
    if observed.stubs is None and checks:
        at_once.append(Step("stub search"))

    lacks_a_trial = any(conditions.absent_trials(check.condition, settings, observed) for check in to_try)
    last: list[Work] = [Step("trials", checks=to_try)] if lacks_a_trial or _code_is_untried(job, observed) else []

    for stage in (at_once, after_the_runs, last):
        if work := [request for request in stage if request.key not in observed.abandoned]:
            return work
    return []


def _code_is_untried(job: Job, observed: Observations) -> bool:
    """The search for signs of gaming is made in every mode, even where no condition has a flip to try."""
    return bool(job.plan.conditions) and PROOF not in observed.analyses


def _early_results(checks: Sequence[Checked], observed: Observations) -> dict[str, Assessment]:
    early = {}
    for check in checks:
        assessment = conditions.with_review(check, observed)
        if not any(map(is_pending, assessment.findings)) and not check.condition.builtin:
            early[check.condition.id] = assessment
    return early


def _assess_proof(
    job: Job,
    change: ChangeSet,
    observed: Observations,
    shown: Shown,
    regressions: Regressions,
    static: StaticResult,
    reports: Sequence[ConditionReport],
) -> Assessment:
    suite = conditions.unless_dependencies_differ(regressions.assessment, job, change)
    suite = holdout.concealed(suite + static.assessment + Assessment.of(*change.broken_imports), change.held)
    doubts = [findings.SOURCE_CHANGED(how=observed.source_change)] if observed.source_change else []
    doubts += [findings.DEPENDENCY_CHANGED(dependency=path) for path in observed.changed_dependencies]
    doubts += job.waiting
    doubts += missing_environments(change, [suite, *(report.assessment for report in reports)])
    if not observed.has_reviewer and job.settings.engine != "none":
        doubts.append(findings.NO_REVIEWER())
    if _code_is_untried(job, observed):
        doubts.append(findings.TRIAL_NOT_MADE(trial="of the change"))
    # Evidence that nothing broke must not stand in for evidence that the change does its job.
    holds = shown.assessment.evidence and all(finding.needs_approval for finding in suite.findings)
    evidence = shown.assessment.evidence + suite.evidence if holds else ()
    proof = Assessment(evidence, (*shown.assessment.findings, *_not_yet_reported(suite.findings, reports), *doubts))
    proof = conditions.with_our_error(conditions.with_trials(proof, observed, PROOF), observed.errors.get(PROOF))
    return holdout.concealed(proof, change.held)


def _not_yet_reported(found: Sequence[Finding], reports: Sequence[ConditionReport]) -> list[Finding]:
    """Without those that a condition has too, as when its check and the suite meet the same failing test."""

    def gist(finding: Finding) -> object:
        lists_own_failures = finding.tests and finding.code in conditions.OWN_FAILURES
        return (finding.tests, finding.test_count) if lists_own_failures else finding

    reported = {gist(finding) for report in reports for finding in report.assessment.findings}
    return [finding for finding in found if gist(finding) not in reported]


def _proof_report(
    assessment: Assessment, shown: Shown, regressions: Regressions, change: ChangeSet, observed: Observations
) -> ProofReport:
    def ids(groups: Iterable[Iterable[Result]]) -> tuple[str, ...]:
        return tuple(result.id for result in distinct(groups))

    compared = regressions.compared
    followed = ids(comparison.replayed.followed for comparison in compared)
    return ProofReport(
        assessment=assessment,
        kind=shown.kind,
        headline=shown.headline,
        suites=change.suites,
        fail_to_pass=ids(flip.listed for flip in shown.flips),
        pass_to_fail=ids(comparison.regressed for comparison in compared),
        changed=ids([regressions.changed]),
        waived=ids([regressions.waived]),
        flaky=() if observed.collided else ids([*suite.flaky, *suite.replayed.flaky] for suite in compared),
        already_broken=ids(comparison.already_broken for comparison in compared),
        followed=followed,
        changed_tests=regressions.described,
        weakened=weakened_tests(change, compared, {*followed, *(test.id for test in regressions.described)}),
        unreached=tuple(shown.reach.places),
        stubs=tuple(f"{stub.path}:{stub.line}" for stub in observed.stubs or ()),
    )


def _failing_tests(on_candidate: Sequence[Run], regressions: Regressions) -> int:
    """The gate measures an agent's progress by this."""
    failing = {test.id for run in on_candidate for test in run.report.failing}
    failing -= {result.id for comparison in regressions.compared for result in comparison.already_broken}
    return len(failing | {result.id for result in regressions.changed})


def _about_collisions(collided: Sequence[str]) -> tuple[str, ...]:
    text = (
        "Two runs of this project's tests collide, as they would on one database or port: "
        f"{join_truncated(collided, 2)} failed only beside another run. From now on they run one at a time, whatever "
        "--jobs says. To have them run side by side again, give each its own database or port by the number in "
        "$AUTOCODE_SLOT, and run `autocode clean`."
    )
    return (text,) if collided else ()


def _criteria_without_tests(job: Job, change: ChangeSet) -> list[str]:
    checked_by_name = [condition.id for condition in job.plan.conditions if condition.named_by_tests]
    names = [name for name in checked_by_name if not change.named_tests.get(name)]
    return [f"No test names these criteria: {join_truncated(names, 20)}."] if names else []


def _limitations(job: Job, change: ChangeSet, observed: Observations, shown: Shown, coverage: Coverage) -> list[str]:
    flips, reach = shown.flips, shown.reach
    analyses = (*observed.analyses.values(), *observed.challenges.values())
    limitations = [text for analysis in analyses for text in analysis.limitations]
    if commands := [quoted(flip.base.command) for flip in flips if flip.ran_no_product]:
        limitations.append(f"The flip of {join_truncated(commands)} ran no product code.")
    if commands := [quoted(flip.base.command) for flip in flips if flip.by_exit_code]:
        limitations.append(
            f"The flip of {join_truncated(commands)} rests on exit codes alone, which is weaker than per-test results."
        )
    known = {*coverage, *(edit.path for edit in reach.unreached)}
    paths = [edit.path for edit in change.edits_with("code") if edit.added_lines and edit.path not in known]
    if job.measures_lines and paths:
        limitations.append(f"We could not measure which changed lines ran in {join_truncated(paths)}.")
    if change.uninstalled:
        manifests = join_truncated(change.uninstalled, 3)
        limitations.append(f"{manifests} changed, but all trees ran on the same dependencies.")
    return limitations
