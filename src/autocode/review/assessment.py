"""Decides what one answer of a reviewer is worth."""

from typing import NamedTuple

from autocode.model.findings import Assessment, fail, unverified
from autocode.model.reviews import ReviewRequest
from autocode.review.citations import flaw, place
from autocode.review.faults import sentence
from autocode.review.reply import ConditionReply, read_rows
from autocode.review.workspace import ReviewWorkspace

LEAST_CONFIDENCE = 0.8


class Judgement(NamedTuple):
    said: bool | None  # before any citation was checked; None when it left the condition out
    assessment: Assessment


def read_judgements(text: str, request: ReviewRequest, workspace: ReviewWorkspace) -> dict[str, Judgement]:
    omitted = Judgement(None, _inconclusive("The reviewer gave no answer for this condition."))
    rows = read_rows(text, request.ids).values()
    answered = {row.id: Judgement(row.met, assess_reply(row, workspace)) for row in rows}
    return dict.fromkeys(request.ids, omitted) | answered


def assess_reply(row: ConditionReply, workspace: ReviewWorkspace) -> Assessment:
    checked = [(place(citation, workspace), flaw(citation, workspace, row.id)) for citation in row.evidence]
    found = ", ".join(dict.fromkeys(where for where, problem in checked if not problem))
    flaws = [f"{where}: {problem}" for where, problem in checked if problem]
    reason = sentence(workspace.mask.text(row.reason).strip() or "It gave no reason")
    return _approval(row.confidence, reason, found, flaws) if row.met else _objection(reason, found)


def _objection(reason: str, found: str) -> Assessment:
    if found:
        text = f"The reviewer objects, citing {found}: {reason}"
        return Assessment.of(fail("review-objection", text, "Fix that, and verify again."))
    text = f"The reviewer did not find this met, but cited nothing that the runner could find: {reason}"
    return Assessment.of(unverified("review-uncited-objection", text, "Fix that if it is right, and verify again."))


def _approval(confidence: float, reason: str, found: str, flaws: list[str]) -> Assessment:
    if flaws:
        return _inconclusive(f"The reviewer said yes on a citation that does not check out ({flaws[0]}).")
    if not found:
        return _inconclusive("The reviewer said yes and cited no evidence.")
    if confidence < LEAST_CONFIDENCE:
        text = f"The reviewer's confidence is {confidence:g}, below {LEAST_CONFIDENCE:g}: {reason}"
        return _inconclusive(text, "Add a test that shows the condition plainly, and verify again.")
    return Assessment((f"The reviewer found it met (confidence {confidence:g}; citations checked: {found}): {reason}",))


def _inconclusive(text: str, remedy: str = "Run the verification again.") -> Assessment:
    return Assessment.of(unverified("review-inconclusive", text, remedy))
