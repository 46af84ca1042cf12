"""evidence.json."""

from collections import Counter
from collections.abc import Mapping, Sequence

from autocode.model.conditions import Condition
from autocode.model.job import digest
from autocode.model.reviews import Attempt
from autocode.model.verification import ConditionReport, RunEntry, Verification
from autocode.record.formats import v1
from autocode.verdict import APPROVED, Decision, Row

_TRANSITIONS = ("fail_to_pass", "pass_to_fail", "changed", "waived", "flaky", "already_broken", "followed")


def build(verification: Verification, decision: Decision, files: Mapping[str, str]) -> v1.Evidence:
    calls, proof, pins, source = verification.calls, verification.proof, verification.pins, verification.source
    reviewed = {name for call in calls for name in call.conditions}
    return v1.Evidence(
        binding=digest([vars(pins), source.digest, decision.verdict]),
        run=v1.RunFacts.of(verification, status=decision.status, elapsed_seconds=verification.seconds),
        provenance=v1.Origin(kind=verification.settings.evidence_provenance, engine=verification.engine),
        plan=v1.PlanFacts(intended_outcome=verification.plan.goal, criteria_revision=pins.criteria),
        revision=v1.Revision(base_commit=pins.base, source_revision=source.digest, tree=source.tree),
        criteria=list(map(_criterion, verification.plan.conditions, verification.conditions, decision.rows)),
        checks=[_check(run, files[run.log]) for run in verification.runs],
        regression_proof=v1.Proof.of(
            proof,
            verdict=decision.proof.result,
            proof_kind=proof_kind(verification),
            changed_lines=verification.changed_lines,
            evidence=decision.proof.assessment.evidence,
            reasons=[finding.reason for finding in decision.proof.assessment.findings],
        ),
        test_cases=[v1.Transition(id=it, transition=name) for name in _TRANSITIONS for it in getattr(proof, name)],
        findings=[v1.ReviewFinding(**vars(it), condition=name) for name, it in decision.findings if name in reviewed],
        attempts=list(calls),
        usage=total_usage(calls),
        children=[v1.Reply.of(call, sha256=files[call.reply]) for call in calls if call.reply],
        workflow_result=v1.WorkflowResult(outcome=decision.verdict, reasons=decision.reasons),
        unverified=list(verification.unverified),
    )


def proof_kind(verification: Verification) -> str:
    """The first release's records hold only the kind that was demanded."""
    return verification.proof.kind or verification.plan.proof_kind


def total_usage(calls: Sequence[Attempt]) -> v1.TotalUsage:
    costs = [call.usage.cost_usd for call in calls if call.usage.cost_usd is not None]
    return v1.TotalUsage(
        sum(call.usage.input_tokens for call in calls),
        sum(call.usage.cached_tokens for call in calls),
        sum(call.usage.output_tokens for call in calls),
        sum(costs) if costs else None,
        len(calls),
    )


def _criterion(condition: Condition, report: ConditionReport, row: Row) -> v1.Criterion:
    return v1.Criterion.of(
        condition,
        verification_method=condition.method,
        status=row.result,
        evidence=" ".join(row.assessment.evidence),
        human_reviewed=APPROVED in row.assessment.evidence,
        guard=report.guard,
        fail_to_pass=report.flips,
    )


def _check(run: RunEntry, sha256: str) -> v1.Check:
    results = v1.TestResults.of(run, counts=Counter(run.tests.values()))
    return v1.Check.of(run, duration_seconds=run.seconds, output=run.log, output_sha256=sha256, results=results)
