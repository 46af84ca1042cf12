"""The one sentence that stands beside a verdict."""

from autocode.model.text import count, join_truncated, one_line
from autocode.model.verification import Verification
from autocode.record.evidence import proof_kind
from autocode.verdict import Decision

_SHOWN = {  # for the first release's records, which hold no headline
    "bugfix": "A check failed before the change and passes after it.",
    "feature": "A check did not pass before the change and passes after it.",
    "preserve": "The checks still pass. No test shows new behaviour.",
}
_DESPITE_PASSING = {
    "no-flip": "{it} also {passes} without the change",
    "regression": "the change breaks existing tests",
    "changed-tests": "the change alters what existing tests expect",
}


def headline(verification: Verification, decision: Decision) -> str:
    if decision.verdict == "PASS":
        return verification.proof.headline or _SHOWN.get(proof_kind(verification), "Every condition is met.")
    if not decision.rows:
        return "There are no conditions to verify."
    blocking = [one_line(row.id, 40) for row in decision.rows if row.result == decision.verdict]
    if blocking:
        return _about_conditions(blocking, decision)
    one = len(decision.rows) == 1
    but = _obstacle(decision).format(it="it" if one else "they", passes="passes" if one else "pass")
    if not all(row.met for row in decision.rows):
        return "There is evidence against the change."
    if not verification.plan.commands:
        return f"The {'condition is' if one else 'conditions are'} met, but {but}."
    return f"Your {'check passes' if one else 'checks pass'}, but {but}."


def _about_conditions(blocking: list[str], decision: Decision) -> str:
    one = len(blocking) == 1
    if decision.verdict == "FAIL":
        state = "is not met" if one else "are not met"
    elif _only_a_person_is_missing(decision):
        state = "needs a person's approval" if one else "need a person's approval"
    else:
        state = "could not be verified"
    if len(decision.rows) == 1:
        return f"Condition {blocking[0]} {state}."
    return f"{len(blocking)} of {count(len(decision.rows), 'condition')} {state}: {join_truncated(blocking, 3)}."


def _obstacle(decision: Decision) -> str:
    if decision.findings and (known := _DESPITE_PASSING.get(decision.findings[0][1].code)):
        return known
    if decision.verdict == "FAIL":
        return "there is other evidence against the change"
    return "a person must approve the change" if _only_a_person_is_missing(decision) else "some evidence is missing"


def _only_a_person_is_missing(decision: Decision) -> bool:
    return all(finding.needs_approval for _, finding in decision.findings)
