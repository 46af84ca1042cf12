"""What a reviewer is given, and what comes of asking it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from autocode.model.assessment import Assessment
from autocode.model.conditions import Condition

Purpose = Literal["judge", "fabricated", "restate", "restated", "challenge", "challenged", "refuted"]


@dataclass(frozen=True)
class Question:
    """One condition as put to a reviewer."""

    condition: Condition
    results: str  # the runner's results in words, saying so when the check is a guard
    artifacts: dict[str, Path] = field(default_factory=dict)  # what its commands left, by name


@dataclass(frozen=True)
class ReviewRequest:
    """All that one reviewer may know."""

    goal: str
    questions: tuple[Question, ...]
    tree: str  # the Git tree that its checkout holds
    diff: str
    unshown: tuple[str, ...] = ()  # the changed files that the diff leaves out, since they may hold the author's story
    context: tuple[str, ...] = ()  # what the user said before they gave the goal

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(question.condition.id for question in self.questions)


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # cached ones aside
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None: the engine does not say


@dataclass(frozen=True)
class Attempt:
    """One call of an engine. In a record, `prompt` and `reply` are the paths of the files that hold them."""

    conditions: tuple[str, ...]
    purpose: Purpose
    engine: str
    model: str | None
    seconds: float
    usage: Usage
    prompt: str
    reply: str | None  # None when no reply came
    error: str = ""
    is_recalled: bool = False  # no call was made, since the reviewer had already said no to this source


@dataclass(frozen=True)
class Review:
    """An assessment for every condition that was asked about, and the calls that it took."""

    assessments: dict[str, Assessment]
    attempts: tuple[Attempt, ...]
    seconds: float  # time spent queued aside


@dataclass(frozen=True)
class ReviewerTrials:
    """How the reviewer stood up to the adversarial trials. None: that trial was not made or not finished."""

    assessment: Assessment
    rejection_rate: float | None
    isomorphic_stable: bool | None
    attempts: tuple[Attempt, ...]
    seconds: float
