"""The stable keys of the verdict file and of evidence.json. Nested objects may hold more."""

from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from autocode.model.findings import Status, Verdict
from autocode.model.runs import Outcome, Side
from autocode.model.settings import Provenance
from autocode.model.verification import CallEntry
from autocode.record.result import ConditionResult, Gate


def _object(name: str, /, **keys: Any) -> Any:
    return create_model(name, **{key: (kind, ...) for key, kind in keys.items()})  # type: ignore[call-overload]


def _many(kind: Any) -> Any:
    return list[kind]


_Trial = _object("Trial", conditionId=str, rejectionRate=float | None, isomorphicStable=bool | None, gameable=bool)
_Digests = _object("Digests", source=str, base=str, criteria=str, settings=str)
_Results = _object("Results", runners=list[str], finished=bool, counts=dict[Outcome, int], tests=dict[str, Outcome])
_Check = _object(
    "Check",
    command=str,
    side=Side,
    exit_code=int | None,
    timed_out=bool,
    duration_seconds=float,
    cached=bool,
    output=str,
    output_sha256=str,
    results=_Results,
)
_Criterion = _object(
    "Criterion",
    id=str,
    criterion=str,
    verification_method=str,
    status=Verdict,
    evidence=str,
    human_review=bool,
    human_reviewed=bool,
)
_FORMAT: Any = Literal["autocode.verdict/1"]
_TRANSITIONS = ("fail_to_pass", "pass_to_fail", "changed", "waived", "flaky", "already_broken")

VerdictFile: type[BaseModel] = create_model(
    "VerdictFile",
    __doc__="verdict-<hash>.json. A file written at the start of a run has no `digests`.",
    format=(_FORMAT, Field(alias="schema")),
    specHash=(str, ...),
    goal=(str, ...),
    verifiedAt=(str, ...),
    verdict=(Status, ...),
    allConditionIds=(list[str], ...),
    perCondition=(list[ConditionResult], ...),
    notes=(str, ...),
    gate=(Gate, ...),
    digests=(_Digests | None, None),
    adversarial=(_many(_Trial) | None, None),
    seal=(str | None, ...),
)
Evidence: type[BaseModel] = _object(
    "Evidence",
    version=Literal[1],
    kind=Literal["verification"],
    binding=str,
    run=_object("Run", id=str, status=Status, started_at=str, completed_at=str, elapsed_seconds=float, isolation=str),
    provenance=_object("Provenance", kind=Provenance),
    plan=_object("Plan", intended_outcome=str, criteria_revision=str),
    revision=_object("Revision", base_commit=str, source_revision=str),
    criteria=_many(_Criterion),
    checks=_many(_Check),
    regression_proof=_object("Proof", verdict=Verdict, **dict.fromkeys(_TRANSITIONS, list[str])),
    test_cases=_many(_object("TestCase", id=str, transition=str)),
    findings=_many(_object("Finding", condition=str, level=Verdict, text=str)),
    attempts=list[CallEntry],
    usage=_object(
        "TotalUsage", calls=int, input_tokens=int, cached_tokens=int, output_tokens=int, cost_usd=float | None
    ),
    children=_many(_object("Reply", conditions=list[str], reply=str, sha256=str)),
    workflow_result=_object("WorkflowResult", outcome=Verdict),
    unverified=list[str],
)
