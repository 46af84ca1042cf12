"""The one sentence that stands beside a verdict."""

from autocode.model.text import count, join_truncated, one_line
from autocode.model.verification import Verification
from autocode.record.evidence import proof_kind
from autocode.verdict import Decision

_SHOWN = {  # for the first release's records, which hold no headline
    "bugfix": "a check failed before the change and passes after it",
    "feature": "a check did not pass before the change and passes after it",
    "preserve": "the checks still pass, but no test shows new behaviour",
}
_OBSTACLES = {  # by the code of the first finding; any other code gets a general clause
    "no-flip": "no test fails before the change and passes after it",
    "regression": "the change breaks existing tests",
    "new-test-failed": "a test that the change adds fails",
    "changed-tests": "the change alters what existing tests expect",
    "untested-change": "no test runs the changed code",
    "tampering": "the test results were tampered with",
}


def headline(verification: Verification, decision: Decision) -> str:
    clause = _shown(verification) if decision.verdict == "PASS" else _not_passed(verification, decision)
    return f"{clause[0].upper()}{clause[1:].removesuffix('.')}."


def _shown(verification: Verification) -> str:
    proof = verification.proof
    shown = proof.headline or _SHOWN.get(proof_kind(verification), "every condition is met")
    altered = len({*proof.changed, *proof.waived})
    return f"{shown}; the change alters what is expected by {count(altered, 'existing test')}" if altered else shown


def _not_passed(verification: Verification, decision: Decision) -> str:
    if not decision.rows:
        return "there are no conditions to verify"
    own = {condition.id for condition in verification.plan.conditions if condition.builtin == "own-tests"}
    if blocking := [row.id for row in decision.rows if row.result == decision.verdict and row.id not in own]:
        return _about_conditions(blocking, decision)
    if not verification.plan.commands or not all(row.met for row in decision.rows):
        return _obstacle(decision)
    one = len(verification.plan.commands) == 1
    passes = "your check passes" if one else "your checks pass"
    if _first_code(decision) == "no-flip" and _passed_before(verification):
        return f"{passes}, but {'it also passes' if one else 'they also pass'} without the change"
    return f"{passes}, but {_obstacle(decision)}"


def _passed_before(verification: Verification) -> bool:
    """A check also gives no flip when it failed before for a reason that does not count."""
    commands = set(verification.plan.commands)
    endings = {run.exit_code for run in verification.runs if run.side == "flip" and run.command in commands}
    return endings == {0}


def _about_conditions(blocking: list[str], decision: Decision) -> str:
    one = len(blocking) == 1
    if decision.verdict == "FAIL":
        state = "is not met" if one else "are not met"
    elif _only_a_person_is_missing(decision):
        state = "needs a person's approval" if one else "need a person's approval"
    else:
        state = "could not be verified"
    names = join_truncated([one_line(name, 40) for name in blocking], 3)
    if len(decision.rows) == 1:
        return f"condition {names} {state}"
    return f"{len(blocking)} of {count(len(decision.rows), 'condition')} {state}: {names}"


def _obstacle(decision: Decision) -> str:
    if known := _OBSTACLES.get(_first_code(decision)):
        return known
    if decision.verdict == "FAIL":
        return "there is evidence against the change"
    return "a person must approve the change" if _only_a_person_is_missing(decision) else "some evidence is missing"


def _first_code(decision: Decision) -> str:
    return next((finding.code for _, finding in decision.findings), "")


def _only_a_person_is_missing(decision: Decision) -> bool:
    return all(finding.needs_approval for _, finding in decision.findings)
