"""evidence.json."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import orjson

from autocode.model.conditions import Condition
from autocode.model.job import digest
from autocode.model.reviews import Usage
from autocode.model.verification import CallEntry, ConditionReport, RunEntry, Verification
from autocode.verdict import APPROVED, Decision, Row


def render(verification: Verification, decision: Decision, files: Mapping[str, str]) -> bytes:
    calls, proof = verification.calls, asdict(verification.proof)
    reviewed = {name for call in calls for name in call.conditions}
    del proof["assessment"]
    document = {
        "version": 1,
        "kind": "verification",
        "binding": digest([asdict(verification.pins), verification.source.digest, decision.verdict]),
        "run": {
            "id": verification.id,
            "status": decision.status,
            "started_at": verification.started_at,
            "completed_at": verification.completed_at,
            "elapsed_seconds": verification.seconds,
            "isolation": verification.isolation,
        },
        "provenance": {"kind": verification.settings.evidence_provenance, "engine": verification.engine},
        "plan": {"intended_outcome": verification.plan.goal, "criteria_revision": verification.pins.criteria},
        "revision": {
            "base_commit": verification.pins.base,
            "source_revision": verification.source.digest,
            "tree": verification.source.tree,
        },
        "criteria": list(map(_criterion, verification.plan.conditions, verification.conditions, decision.rows)),
        "checks": [_check(run, files) for run in verification.runs],
        "regression_proof": {
            "verdict": decision.proof.result,
            "proof_kind": verification.plan.proof_kind,
            "evidence": decision.proof.assessment.evidence,
            "reasons": [finding.reason for finding in decision.proof.assessment.findings],
            **proof,
        },
        "test_cases": [{"id": test, "transition": name} for name in proof if name != "suites" for test in proof[name]],
        "findings": [{"condition": name, **asdict(finding)} for name, finding in decision.findings if name in reviewed],
        "attempts": [asdict(call) for call in calls],
        "usage": {"calls": len(calls), **asdict(total_usage(calls))},
        "children": [
            {"conditions": call.conditions, "purpose": call.purpose, "reply": call.reply, "sha256": files[call.reply]}
            for call in calls
            if call.reply
        ],
        "workflow_result": {"outcome": decision.verdict, "reasons": decision.reasons},
        "unverified": verification.unverified,
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def total_usage(calls: Sequence[CallEntry]) -> Usage:
    costs = [call.usage.cost_usd for call in calls if call.usage.cost_usd is not None]
    return Usage(
        sum(call.usage.input_tokens for call in calls),
        sum(call.usage.cached_tokens for call in calls),
        sum(call.usage.output_tokens for call in calls),
        sum(costs) if costs else None,
    )


def _criterion(condition: Condition, report: ConditionReport, row: Row) -> dict[str, Any]:
    return {
        "id": condition.id,
        "criterion": condition.criterion,
        "verification_method": condition.method,
        "status": row.result,
        "evidence": " ".join(row.assessment.evidence),
        "human_review": condition.human_review,
        "human_reviewed": APPROVED in row.assessment.evidence,
        "guard": report.guard,
        "fail_to_pass": report.flips,
    }


def _check(run: RunEntry, files: Mapping[str, str]) -> dict[str, Any]:
    return {
        "command": run.command,
        "side": run.side,
        "tree": run.tree,
        "exit_code": run.exit_code,
        "timed_out": run.timed_out,
        "duration_seconds": run.seconds,
        "cached": run.cached,
        "output": run.log,
        "output_sha256": files[run.log],
        "artifacts": run.artifacts,
        "results": {
            "runners": run.runners,
            "finished": run.finished,
            "counts": Counter(run.tests.values()),
            "tests": run.tests,
        },
    }
