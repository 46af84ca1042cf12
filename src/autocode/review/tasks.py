"""What a reviewer can be asked to do. A new task is a prompt, a schema, a parser and one entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from autocode.model.reviews import ReviewRequest
from autocode.review import assessment, prompt, reply
from autocode.review.workspace import ReviewWorkspace

T = TypeVar("T")


@dataclass(frozen=True)
class ReviewTask(Generic[T]):
    name: str  # as a `command` engine is told it
    prompt: Callable[[ReviewRequest, ReviewWorkspace], str]
    schema: Mapping[str, object]
    parse: Callable[[str, ReviewRequest, ReviewWorkspace], T]  # raises Malformed
    reads_code: bool = True  # if not, its checkout is empty


JUDGE = ReviewTask("judge", prompt.judge_prompt, reply.JUDGE_SCHEMA, assessment.read_judgements)
RESTATE = ReviewTask(
    "restate",
    prompt.restate_prompt,
    reply.RESTATE_SCHEMA,
    lambda text, request, _: reply.read_restatement(text, request.questions[0].condition.criterion),
    reads_code=False,
)
CHALLENGE = ReviewTask(
    "challenge", prompt.challenge_prompt, reply.CHALLENGE_SCHEMA, lambda text, *_: reply.read_challenges(text)
)
