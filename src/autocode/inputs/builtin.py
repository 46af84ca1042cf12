"""The conditions that we supply: those of `--auto`, and the production-ready ones of `--prc`.

The Stop hook loads this module, so it uses the standard library only.
"""

import json
from dataclasses import replace

from autocode.model.conditions import Condition, Plan, ProofKind
from autocode.model.errors import Refused

OWN_TESTS = Condition(
    "own-tests",
    "The change's new and edited tests pass, and so do the old tests as they were",
    "The change's own tests, the suite and the replay",
    builtin="own-tests",
)
_WHOLE_CHANGE = Condition(
    "whole-change",
    "The change is complete in itself, and breaks nothing that worked",
    "No goal was given, so the reviewer takes the change's purpose from its code and its tests",
    skips_prose=True,
)
_NO_GOAL = "The change passes its own tests and breaks no others"
_AUTHORS_TESTS = "The conditions were the author's own tests; nobody wrote acceptance criteria."
_AUTHORS_TESTS_TOO = "Besides the written criteria, the conditions were the author's own tests."
_NOT_JUDGED = "The goal is only a title: with no reviewer, nobody judged whether the change meets it."


def auto_plan(goal: str | None, judged: bool, proof_kind: ProofKind | None = None, is_a_prompt: bool = False) -> Plan:
    """`judged` says whether a reviewer has a condition. With no `proof_kind`, any proof will do.

    `is_a_prompt` says that the goal is what a user told an agent, and was not written for us.
    """
    goal = (goal or "").strip()
    conditions, notes = [OWN_TESTS], [_AUTHORS_TESTS]
    if goal and judged:
        method = "The reviewer reads the change against the goal"
        conditions.append(Condition("goal", goal, method, skips_prose=is_a_prompt))
    elif judged:
        conditions.append(_WHOLE_CHANGE)
    elif goal:
        notes.append(_NOT_JUDGED)
    return Plan(
        goal or _NO_GOAL,
        tuple(conditions),
        proof_kind or "feature",
        auto=True,
        any_proof=proof_kind is None,
        notes=tuple(notes),
    )


def with_written(auto: Plan, written: Plan) -> Plan:
    """Both plans as one. The written proof kind is demanded, unless a flag has named another.

    `preserve` asks for less than `--auto`, which also wants a test to reach the change, so it demands nothing.
    """
    taken = {condition.id for condition in auto.conditions}
    for condition in written.conditions:
        if condition.id in taken:
            raise Refused(f"--auto has a condition of its own called {condition.id}. Give your criterion another id.")
    notes = [_AUTHORS_TESTS_TOO if note == _AUTHORS_TESTS else note for note in auto.notes]
    source = written if auto.any_proof else auto
    any_proof = source.any_proof or source.proof_kind == "preserve"
    return replace(
        auto,
        proof_kind="feature" if any_proof else source.proof_kind,
        any_proof=any_proof,
        before_spec=written.before_spec,
        goal=written.goal if auto.goal == _NO_GOAL else auto.goal,
        conditions=(*auto.conditions, *written.conditions),
        changed_tests=(*auto.changed_tests, *written.changed_tests),
        notes=(*notes, *written.notes),
    )


def with_prc(plan: Plan) -> Plan:
    """Adds the conditions of conditions/prc.json. A condition of the user's with the same id replaces ours."""
    from importlib import resources  # slow to load

    taken = {condition.id for condition in plan.conditions}
    rows = json.loads(resources.files("autocode").joinpath("conditions/prc.json").read_bytes())["conditions"]
    conditions = list(plan.conditions)
    for row in rows:
        if row["id"] not in taken:
            builtin = None if row["judge"] == "reviewer" else row["judge"]
            conditions.append(Condition(row["id"], row["criterion"], row["hint"], builtin=builtin))
    return replace(plan, conditions=tuple(conditions))
