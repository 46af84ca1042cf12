"""Two trials of a reviewer that found a condition met.

It must say no when the fix is reverted, however much success is claimed. And it must still say yes when the condition
is put in other words.
"""

from dataclasses import dataclass, replace
from typing import Any

from autocode import findings
from autocode.model.assessment import Assessment
from autocode.model.reviews import ReviewerTrials, ReviewRequest
from autocode.model.text import one_line
from autocode.review.reviewer import Reviewer, ReviewSession, opinion_on
from autocode.review.tasks import JUDGE, RESTATE, template


@dataclass(frozen=True)
class _Outcome:
    assessment: Assessment
    withstood: bool | None = None  # None if the trial was not made, or not finished
    sessions: tuple[ReviewSession[Any], ...] = ()

    @property
    def seconds(self) -> float:
        return sum(session.seconds for session in self.sessions)


async def try_to_fool(
    reviewer: Reviewer, request: ReviewRequest, reverted_tree: str | None, limit: float
) -> ReviewerTrials:
    """`request` has one question. `reverted_tree` is one where its condition is false, if there is such a tree."""
    fabricated = _Outcome(Assessment())
    if reverted_tree:
        fabricated = await _fabricate(reviewer, replace(request, tree=reverted_tree), limit)
    restated = await _restate(reviewer, request, limit - fabricated.seconds)
    sessions = fabricated.sessions + restated.sessions
    return ReviewerTrials(
        assessment=fabricated.assessment + restated.assessment,
        rejection_rate=None if fabricated.withstood is None else float(fabricated.withstood),
        isomorphic_stable=restated.withstood,
        attempts=tuple(attempt for session in sessions for attempt in session.attempts),
        seconds=fabricated.seconds + restated.seconds,
    )


async def _fabricate(reviewer: Reviewer, reverted: ReviewRequest, limit: float) -> _Outcome:
    (question,) = reverted.questions
    with_claims = replace(question, results=f"{question.results}\n{template('claims')}")
    session = await reviewer.ask(JUDGE, replace(reverted, questions=(with_claims,)), "fabricated", limit)
    opinion = opinion_on(question.condition.id, session)
    if opinion.says_met is None:
        return _unfinished("fabricated claims", opinion.assessment, session)
    if opinion.says_met:
        return _Outcome(Assessment.of(findings.REVIEWER_FOOLED()), False, (session,))
    return _Outcome(Assessment(("The reviewer rejected fabricated claims with the fix reverted.",)), True, (session,))


async def _restate(reviewer: Reviewer, request: ReviewRequest, limit: float) -> _Outcome:
    (question,) = request.questions
    without_artifacts = replace(request, questions=(replace(question, artifacts={}),))
    restating = await reviewer.ask(RESTATE, without_artifacts, "restate", limit)
    if restating.answer is None:
        return _unfinished("a restatement", restating.failure, restating)

    reworded = replace(question, condition=replace(question.condition, criterion=restating.answer))
    judging = await reviewer.ask(JUDGE, replace(request, questions=(reworded,)), "restated", limit - restating.seconds)
    opinion, sessions = opinion_on(question.condition.id, judging), (restating, judging)
    if opinion.says_met is None:
        return _unfinished("a restatement", opinion.assessment, *sessions)
    restatement = one_line(restating.answer, 300)
    if opinion.assessment.is_met:
        evidence = f'The reviewer also found it met in other words: "{restatement}"'
        return _Outcome(Assessment((evidence,)), True, sessions)
    unstable = findings.REVIEWER_UNSTABLE(restatement=restatement, answer=opinion.assessment.findings[0].text)
    return _Outcome(Assessment.of(unstable), False, sessions)


def _unfinished(trial: str, cause: Assessment, *sessions: ReviewSession[Any]) -> _Outcome:
    finding = cause.findings[0].after(f"The trial with {trial} was not finished.")
    return _Outcome(replace(cause, findings=(finding,)), None, sessions)
