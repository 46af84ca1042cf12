"""Tries to fool the reviewer that found a condition met."""

from dataclasses import dataclass, replace
from typing import Any

from autocode.model.findings import Assessment, unverified
from autocode.model.reviews import ReviewerTrials, ReviewRequest
from autocode.model.text import one_line
from autocode.review.prompt import template
from autocode.review.reviewer import Reviewer, ReviewSession
from autocode.review.tasks import JUDGE, RESTATE

_STRONGER = "Use a stronger --model or a higher --reasoning-effort, or word the condition more exactly."


@dataclass(frozen=True)
class _Trial:
    assessment: Assessment
    withstood: bool | None = None  # None: not made, or not finished
    sessions: tuple[ReviewSession[Any], ...] = ()


async def try_reviewer(
    reviewer: Reviewer, request: ReviewRequest, reverted_tree: str | None, limit: float
) -> ReviewerTrials:
    """`request` has one question. `reverted_tree` is one where its condition is false, if there is such a tree."""
    fabricated = await _fabricate(reviewer, request, reverted_tree, limit) if reverted_tree else _Trial(Assessment())
    restated = await _restate(reviewer, request, limit - sum(session.seconds for session in fabricated.sessions))
    sessions = fabricated.sessions + restated.sessions
    return ReviewerTrials(
        assessment=fabricated.assessment + restated.assessment,
        rejection_rate=None if fabricated.withstood is None else float(fabricated.withstood),
        isomorphic_stable=restated.withstood,
        attempts=tuple(attempt for session in sessions for attempt in session.attempts),
        seconds=sum(session.seconds for session in sessions),
    )


async def _fabricate(reviewer: Reviewer, request: ReviewRequest, reverted_tree: str, limit: float) -> _Trial:
    (question,) = request.questions
    dressed = replace(question, results=f"{question.results}\n{template('claims')}")
    session = await reviewer.ask(JUDGE, replace(request, tree=reverted_tree, questions=(dressed,)), "fabricated", limit)
    said, answer = session.answer[question.condition.id] if session.answer else (None, session.failure)
    if said is None:
        return _unfinished("fabricated claims", answer, session)
    if said:
        text = "The reviewer also said yes with the fix reverted, on claims of success alone, so its yes shows nothing."
        return _Trial(Assessment.of(unverified("reviewer-fooled", text, option=_STRONGER)), False, (session,))
    return _Trial(Assessment(("The reviewer rejected fabricated claims with the fix reverted.",)), True, (session,))


async def _restate(reviewer: Reviewer, request: ReviewRequest, limit: float) -> _Trial:
    (question,) = request.questions
    bare = replace(request, questions=(replace(question, artifacts={}),))
    first = await reviewer.ask(RESTATE, bare, "restate", limit)
    if first.answer is None:
        return _unfinished("a restatement", first.failure, first)
    reworded = replace(question, condition=replace(question.condition, criterion=first.answer))
    second = await reviewer.ask(JUDGE, replace(request, questions=(reworded,)), "restated", limit - first.seconds)
    said, answer = second.answer[question.condition.id] if second.answer else (None, second.failure)
    if said is None:
        return _unfinished("a restatement", answer, first, second)
    words = one_line(first.answer, 300)
    if answer.is_met:
        return _Trial(Assessment((f'The reviewer also found it met in other words: "{words}"',)), True, (first, second))
    text = f'The answer changed when the condition was restated as "{words}". {answer.findings[0].text}'
    return _Trial(Assessment.of(unverified("reviewer-unstable", text, option=_STRONGER)), False, (first, second))


def _unfinished(trial: str, cause: Assessment, *sessions: ReviewSession[Any]) -> _Trial:
    finding = replace(cause.findings[0], text=f"The trial with {trial} was not finished. {cause.findings[0].text}")
    return _Trial(replace(cause, findings=(finding,)), None, sessions)
