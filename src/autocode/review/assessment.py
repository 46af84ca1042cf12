"""Decides what one answer of a reviewer is worth."""

from collections.abc import Callable

from autocode.model.findings import Assessment, fail, unverified
from autocode.review.citations import flaw, place
from autocode.review.reply import ConditionReply
from autocode.review.wording import sentence
from autocode.review.workspace import ReviewWorkspace

LEAST_CONFIDENCE = 0.8
AGAIN = "Run the verification again."


def assess_reply(row: ConditionReply | None, workspace: ReviewWorkspace, mask: Callable[[str], str]) -> Assessment:
    if row is None:
        return Assessment.of(
            unverified("review-inconclusive", "The reviewer gave no answer for this condition.", AGAIN)
        )
    checked = [(mask(place(citation, workspace)), flaw(citation, workspace, row.id)) for citation in row.evidence]
    found = ", ".join(dict.fromkeys(where for where, problem in checked if not problem))
    flaws = [f"{where}: {mask(problem)}" for where, problem in checked if problem]
    reason = sentence(mask(row.reason).strip() or "It gave no reason")
    return _approval(row.confidence, reason, found, flaws) if row.met else _objection(reason, found)


def _objection(reason: str, found: str) -> Assessment:
    if found:
        return Assessment.of(
            fail("review-objection", f"The reviewer objects, citing {found}: {reason}", "Mend that, and verify again.")
        )
    text = f"The reviewer did not find this met, but cited nothing that the runner could find: {reason}"
    return Assessment.of(unverified("review-uncited-objection", text, "Mend that if it is right, and verify again."))


def _approval(confidence: float, reason: str, found: str, flaws: list[str]) -> Assessment:
    if flaws:
        return Assessment.of(
            unverified(
                "review-inconclusive",
                f"The reviewer said yes on a citation that does not check out ({flaws[0]}).",
                AGAIN,
            )
        )
    if not found:
        return Assessment.of(unverified("review-inconclusive", "The reviewer said yes and cited no evidence.", AGAIN))
    if confidence < LEAST_CONFIDENCE:
        text = f"The reviewer's confidence is {confidence:g}, below {LEAST_CONFIDENCE:g}: {reason}"
        return Assessment.of(
            unverified("review-inconclusive", text, "Add a test that shows the condition plainly, and verify again.")
        )
    return Assessment(
        evidence=(f"The reviewer found it met (confidence {confidence:g}; citations checked: {found}): {reason}",)
    )
