"""The conditions of `--auto`, which come from the change itself. Standard library only: the Stop hook uses it."""

from dataclasses import replace

from autocode.model.conditions import Condition, Plan, ProofKind
from autocode.model.errors import Refused

OWN_TESTS = Condition(
    "own-tests",
    "The change's new and edited tests pass, and so do the old tests as they were",
    "The change's own tests, the suite and the replay",
    builtin="own-tests",
)
_NO_GOAL = "The change passes its own tests and breaks no others"
_AUTHORS_TESTS = "The conditions were the author's own tests; nobody wrote acceptance criteria."
_AUTHORS_TESTS_TOO = "Besides the written criteria, the conditions were the author's own tests."
_NOT_JUDGED = "The goal is only a title: with no reviewer, nobody judged whether the change meets it."


def auto_plan(goal: str | None, judged: bool, proof_kind: ProofKind | None = None) -> Plan:
    """`judged` says whether there is a reviewer for the goal. With no `proof_kind`, any proof will do."""
    goal = (goal or "").strip()
    for_reviewer = (
        [Condition("goal", goal, "The reviewer reads the change against the goal")] if goal and judged else []
    )
    return Plan(
        goal or _NO_GOAL,
        (OWN_TESTS, *for_reviewer),
        proof_kind or "feature",
        auto=True,
        any_proof=proof_kind is None,
        notes=(_AUTHORS_TESTS, _NOT_JUDGED) if goal and not judged else (_AUTHORS_TESTS,),
    )


def with_written(auto: Plan, written: Plan) -> Plan:
    """Both plans as one. Written criteria may outlive their change, so their overall proof kind is not demanded."""
    taken = {condition.id for condition in auto.conditions}
    for condition in written.conditions:
        if condition.id in taken:
            raise Refused(f"--auto has a condition of its own called {condition.id}. Give your criterion another id.")
    notes = [_AUTHORS_TESTS_TOO if note == _AUTHORS_TESTS else note for note in auto.notes]
    return replace(
        auto,
        goal=written.goal if auto.goal == _NO_GOAL else auto.goal,
        conditions=(*auto.conditions, *written.conditions),
        changed_tests=(*auto.changed_tests, *written.changed_tests),
        notes=(*notes, *written.notes),
    )
