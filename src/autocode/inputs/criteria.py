"""The criteria file: JSON in which each criterion has the command that checks it."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from autocode.inputs import documents, files, shell
from autocode.inputs.documents import Strict, Text
from autocode.model.conditions import Condition, Plan, Probe, ProbeTool, ProofKind
from autocode.model.errors import Refused
from autocode.model.text import one_line


def _narrow(pattern: str) -> str:
    """Refuses a pattern such as `tests/**/*.py`, which would let the change rewrite any test."""
    if "*" in pattern and not re.sub(r"\.py\b|tests?|[\W_]", "", pattern):
        raise ValueError("matches every test; name the tests or files that are meant to change")
    return pattern


class Interactive(Strict):
    """A probe: a script that must exit 0 and print `expect`."""

    tool: ProbeTool
    script: Text
    expect: Text
    timeout_ms: float = Field(120_000, alias="timeoutMs", gt=0)

    def probe(self) -> Probe:
        return Probe(self.tool, self.script, self.expect, self.timeout_ms / 1000)


class Criterion(Strict):
    id: Text  # kept as typed, spaces too: hooks compute the verdict file's name from it
    criterion: Text = Field(description="What must be true, in words")
    verification_method: Text = Field(description="A shell command that fails when it is not true")
    human_review: bool = Field(description="Whether a person must approve it too")
    proof_kind: ProofKind | None = Field(None, description="The proof that this criterion's own check must give")
    timeout_seconds: float | None = Field(None, gt=0, description="A time limit for this criterion alone")
    exclusive: bool = Field(False, description="Whether its commands must run while no other command does")
    interactive: Interactive | None = None


class Criteria(Strict):
    """Acceptance criteria for one change."""

    intended_outcome: Text
    proof_kind: ProofKind = "bugfix"
    acceptance_criteria: list[Criterion] = Field(min_length=1, max_length=files.MAX_CONDITIONS)
    changed_tests: list[Annotated[Text, AfterValidator(_narrow)]] = Field(
        [], description="Test ids or files whose old expectations this change is meant to alter or remove"
    )


def read_criteria(text: str, name: str, search_path: str | None = None, only_stated_kind: bool = False) -> Plan:
    """`name` is for messages, and `search_path` is the PATH that checks get.

    With `only_stated_kind`, a file that states no proof kind demands none.
    """
    criteria = documents.validate(Criteria, documents.parse(text, name), name, "acceptance_criteria")
    documents.refuse_duplicates((row.id for row in criteria.acceptance_criteria), name)
    conditions = tuple(_condition(row, name, search_path) for row in criteria.acceptance_criteria)
    any_proof = only_stated_kind and "proof_kind" not in criteria.model_fields_set
    changed_tests = tuple(criteria.changed_tests)
    return Plan(criteria.intended_outcome, conditions, criteria.proof_kind, changed_tests, any_proof=any_proof)


def _condition(row: Criterion, name: str, search_path: str | None) -> Condition:
    if error := shell.validation_error(row.verification_method, search_path):
        raise Refused(f"{name}: the verification_method of {one_line(row.id)} {error}")
    return Condition(
        id=row.id,
        criterion=row.criterion,
        method=row.verification_method,
        command=row.verification_method,
        human_review=row.human_review,
        proof_kind=row.proof_kind,
        timeout_seconds=row.timeout_seconds,
        exclusive=row.exclusive,
        probe=row.interactive.probe() if row.interactive else None,
    )
