"""Builds evidence.json: all that a verification ran and concluded, for programs to read."""

from collections import Counter
from collections.abc import Mapping, Sequence

from autocode.model.assessment import Verdict
from autocode.model.conditions import Condition
from autocode.model.digest import digest
from autocode.model.reviews import Attempt
from autocode.model.verification import ProofReport, RunEntry, Verification
from autocode.record import formats
from autocode.verdict import DecidedReport, Decision, worst

_TRANSITIONS = ("fail_to_pass", "pass_to_fail", "changed", "waived", "flaky", "already_broken", "followed")


def build(verification: Verification, decision: Decision, files: Mapping[str, str]) -> formats.Evidence:
    calls, proof, pins, source = verification.calls, verification.proof, verification.pins, verification.source
    return formats.Evidence(
        binding=digest([vars(pins), source.digest, decision.verdict]),
        run=formats.RunFacts.of(verification, status=decision.status, elapsed_seconds=verification.seconds),
        provenance=formats.ReviewOrigin(kind=verification.settings.evidence_provenance, engine=verification.engine),
        plan=formats.PlanFacts(intended_outcome=verification.plan.goal, criteria_revision=pins.criteria),
        revision=formats.Revision(base_commit=pins.base, source_revision=source.digest, tree=source.tree),
        criteria=list(map(_criterion, verification.plan.conditions, decision.rows)),
        checks=[_run(run, files[run.log]) for run in verification.runs],
        regression_proof=formats.RegressionProof.of(
            proof,
            verdict=_result_of_the_proof(verification, decision),
            proof_kind=proof.kind,
            changed_lines=verification.changed_lines,
            evidence=decision.proof.assessment.evidence,
            reasons=[finding.reason for finding in decision.proof.assessment.findings],
        ),
        test_cases=_transitions(proof),
        findings=_review_findings(decision, calls),
        attempts=list(calls),
        usage=total_usage(calls),
        children=[formats.StoredReply.of(call, sha256=files[call.reply]) for call in calls if call.reply],
        workflow_result=formats.WorkflowResult(outcome=decision.verdict, reasons=decision.reasons),
        unverified=list(verification.unverified),
    )


def _result_of_the_proof(verification: Verification, decision: Decision) -> Verdict:
    """What the suite shows is reported under the conditions that stand for it, where there are such."""
    conditions = verification.plan.conditions
    ids = {condition.id for condition in conditions if condition.builtin in ("no-regressions", "own-tests")}
    return worst(row.result for row in (decision.proof, *(row for row in decision.rows if row.id in ids)))


def total_usage(calls: Sequence[Attempt]) -> formats.TotalUsage:
    costs = [call.usage.cost_usd for call in calls if call.usage.cost_usd is not None]
    return formats.TotalUsage(
        input_tokens=sum(call.usage.input_tokens for call in calls),
        cached_tokens=sum(call.usage.cached_tokens for call in calls),
        output_tokens=sum(call.usage.output_tokens for call in calls),
        cost_usd=sum(costs) if costs else None,
        calls=sum(not call.is_recalled for call in calls),
    )


def _transitions(proof: ProofReport) -> list[formats.Transition]:
    return [formats.Transition(id=test, transition=name) for name in _TRANSITIONS for test in getattr(proof, name)]


def _review_findings(decision: Decision, calls: Sequence[Attempt]) -> list[formats.ReviewFinding]:
    """The findings of every condition that a reviewer was asked about."""
    reviewed = {name for call in calls for name in call.conditions}
    return [
        formats.ReviewFinding(**vars(finding), condition=name)
        for name, finding in decision.findings
        if name in reviewed
    ]


def _criterion(condition: Condition, row: DecidedReport) -> formats.CriterionResult:
    return formats.CriterionResult.of(
        condition,
        verification_method=condition.method,
        status=row.result,
        evidence=" ".join(row.assessment.evidence),
        human_reviewed=row.met and bool(row.lifted),
        guard=row.guard,
        fail_to_pass=row.flips,
    )


def _run(run: RunEntry, sha256: str) -> formats.EvidenceRun:
    results = formats.RunTests.of(run, counts=Counter(run.tests.values()))
    return formats.EvidenceRun.of(
        run, duration_seconds=run.seconds, output=run.log, output_sha256=sha256, results=results
    )
