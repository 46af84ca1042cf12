"""Puts the flips and the comparisons together into the proof."""

from collections.abc import Callable, Iterable, Sequence

from autocode.model.findings import Assessment, unverified
from autocode.model.text import count, join_truncated
from autocode.model.verification import ProofReport
from autocode.pipeline.stage import Stage
from autocode.pipeline.suite import Compared
from autocode.pipeline.verifier import Verifier
from autocode.proof import flips, holdout
from autocode.proof.flips import Flip
from autocode.proof.reading import quoted
from autocode.proof.regressions import Comparison

_SAMPLES = {"fixtures", "testdata", "examples", "example", "vendor", "third_party", "node_modules"}


def flip_assessment(stage: Stage, found: Sequence[Flip], all_checks_ran: bool) -> Assessment:
    kind = stage.job.plan.proof_kind
    if kind == "preserve":
        return Assessment(("A change that preserves behaviour needs no flip.",))
    if tests := _distinct(test for flip in found for test in flip.tests):
        return Assessment((f"Did not pass on the base and passes now: {join_truncated(tests)}.",))
    # With a check still unmet, it is too early to say that there is no flip.
    return Assessment.of(flips.no_flip(kind, found, not stage.trees.product)) if all_checks_ran else Assessment()


def regression_assessment(stage: Stage, compared: Sequence[Compared], verifiers: Sequence[Verifier]) -> Assessment:
    findings = tuple(dict.fromkeys(finding for each in compared for finding in each.comparison.findings))
    if not stage.suites and not stage.job.settings.no_suite and (unreached := _unreached(stage, verifiers)):
        text = f"No suite was detected, and the checks never reach the tests in {join_truncated(unreached)}."
        findings += (unverified("proving", text, option="Name the suite with --suite-command, or pass --no-suite."),)
    if findings:
        return holdout.concealed(Assessment.of(*findings), stage.held)
    passed = len({test.id for each in compared for test in each.runs.base.report.having("passed")})
    where = join_truncated([quoted(command) for command in stage.suites]) or "the checks"
    waived = len(_distinct(name for each in compared for name in each.comparison.waived))
    tests = f" ({count(passed, 'test')}{f', {waived} of them waived' if waived else ''})" if passed else ""
    return Assessment((f"No regression in {where}{tests}.",))


def _unreached(stage: Stage, verifiers: Sequence[Verifier]) -> list[str]:
    runs = [verifier.run for verifier in verifiers if verifier.run]
    reached = {test.file for run in runs for test in run.report.tests.values()}
    commands = " ".join(run.command for run in runs)
    base, candidate = stage.store.entries(stage.trees.base), stage.store.entries(stage.trees.candidate)
    return [
        path
        for path in base
        if stage.sides.holds_tests(path) and stage.sides.is_test_side(path) and _SAMPLES.isdisjoint(path.split("/"))
        if path not in reached and path not in commands and (path in candidate or not reached)
    ]


def proof_report(
    stage: Stage, assessment: Assessment, found: Sequence[Flip], compared: Sequence[Compared]
) -> ProofReport:
    def gathered(part: Callable[[Comparison], list[str]]) -> tuple[str, ...]:
        return _distinct(name for each in compared for name in part(each.comparison))

    return ProofReport(
        assessment=holdout.concealed(assessment, stage.held),
        suites=stage.suites,
        fail_to_pass=_distinct(test for flip in found for test in flip.tests),
        pass_to_fail=gathered(lambda comparison: comparison.pass_to_fail),
        changed=gathered(lambda comparison: comparison.changed),
        waived=gathered(lambda comparison: comparison.waived),
        flaky=_distinct(name for each in compared for name in each.flaky),
        already_broken=gathered(lambda comparison: comparison.already_broken),
    )


def limitations(stage: Stage, found: Sequence[Flip], compared: Sequence[Compared]) -> list[str]:
    said = [gap for each in compared for gap in each.comparison.limitations]
    if not stage.suites:
        why = "--no-suite was given" if stage.job.settings.no_suite else "No suite was detected"
        said.append(f"{why}, so the checks stand in for it: a regression elsewhere would not be seen.")
    if idle := [quoted(flip.base.command) for flip in found if flip.tests and flip.ran_no_product]:
        said.append(f"The flip of {join_truncated(idle)} ran no product code.")
    if weak := [quoted(flip.base.command) for flip in found if flip.by_exit_code]:
        said.append(
            f"The flip of {join_truncated(weak)} rests on exit codes alone, which is weaker than per-test results."
        )
    if blind := [quoted(each.runs.candidate.command) for each in compared if not each.runs.candidate.report.runners]:
        said.append(f"{join_truncated(blind)} gave no per-test results, so only its exit code was compared.")
    return said


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
