"""Puts a brief to an engine: a room of its own, our time limits, and a few retries."""

import os
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, stop_after_attempt, wait_exponential, wait_random

from autocode.model.errors import Trouble
from autocode.model.findings import Assessment
from autocode.model.reviews import Attempt, Purpose, Review, ReviewRequest
from autocode.model.settings import Settings
from autocode.process.environment import Mask
from autocode.process.offload import offload
from autocode.review.blindness import blind_environment
from autocode.review.call import call
from autocode.review.engines.engine import Answer, Engine, Fault, Request
from autocode.review.faults import RETRYABLE, describe, unanswered
from autocode.review.independence import edited_reviewer
from autocode.review.judgement import weigh
from autocode.review.prompt import judge_prompt, restate_prompt
from autocode.review.reply import JUDGE_SCHEMA, RESTATE_SCHEMA, Malformed, Row, read_restatement, read_rows
from autocode.review.wording import encodable
from autocode.review.workspace import ReviewWorkspace, remove

CALLS = 3
BACKOFF = wait_exponential(multiplier=1, exp_base=4) + wait_random(0, 0.5)


@dataclass
class ReviewSession:
    """One brief put to the engine, with what has come of it so far."""

    brief: ReviewRequest
    purpose: Purpose
    deadline: float
    attempts: list[Attempt] = field(default_factory=list)
    rows: dict[str, Row] = field(default_factory=dict)  # what it said, before any citation was checked
    restatement: str | None = None
    assessments: dict[str, Assessment] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(question.condition.id for question in self.brief.questions)

    @property
    def time_left(self) -> float:
        return self.deadline - anyio.current_time()


class Reviewer:
    def __init__(
        self, engine: Engine, settings: Settings, folder: Path, export: Callable[[str, Path], Awaitable[None]]
    ) -> None:
        self._engine = engine
        self._settings = settings
        self._folder = folder.resolve()
        self._export = export
        self._seats = anyio.Semaphore(engine.at_once)
        self._environment = blind_environment(settings.pass_env)
        self._mask = Mask(os.environ).text
        self._obstacle = engine.obstacle  # also set by a refused login, so that those still queued need not try

    async def judge(self, brief: ReviewRequest, limit: float) -> Review:
        """An assessment for every question. `limit` is in seconds, and starts when the queueing is over."""
        hearing = await self.hear(brief, "judge", limit)
        return Review(hearing.assessments, tuple(hearing.attempts), hearing.seconds)

    async def hear(self, brief: ReviewRequest, purpose: Purpose, limit: float) -> ReviewSession:
        async with self._seats:
            started = anyio.current_time()
            hearing = ReviewSession(brief, purpose, started + min(limit, self._settings.max_seconds))
            try:
                fault = self._obstacle or await self._in_a_room(hearing)
            except (OSError, Trouble) as error:
                fault = Fault("broken", f"its checkout could not be used: {error}")
            if fault:
                outcome = unanswered(self._engine.name, fault, len(hearing.attempts))
                hearing.rows, hearing.assessments = {}, dict.fromkeys(hearing.ids, outcome)
            hearing.seconds = anyio.current_time() - started
            return hearing

    async def _in_a_room(self, hearing: ReviewSession) -> Fault | None:
        folder = Path(tempfile.mkdtemp(prefix="review-", dir=self._folder))
        try:
            room = ReviewWorkspace(folder / "room", hearing.brief.questions)
            request = await self._prepare(hearing, room)
            if request is None or hearing.time_left <= 0:
                return Fault("timeout", "before it could be called", "Raise --condition-timeout and --max-seconds.")
            if name := edited_reviewer(self._engine.own_files, hearing.brief.diff, room.checkout):
                option = "Point --engine-command at a copy outside the workspace."
                return Fault("broken", f"the change edits {name}, which is the reviewer itself", option)
            fault: Fault | None = await self._retrying(hearing)(self._attempt, hearing, request)
            if fault is None and request.task == "judge":
                await offload(self._weigh, hearing, room)
            return fault
        finally:
            with anyio.CancelScope(shield=True):
                await offload(remove, folder)

    async def _prepare(self, hearing: ReviewSession, room: ReviewWorkspace) -> Request | None:
        room.root.mkdir()
        with anyio.CancelScope(deadline=hearing.deadline):
            await self._export(hearing.brief.tree, room.checkout)
            return await offload(_request, hearing, room)
        return None

    def _retrying(self, hearing: ReviewSession) -> AsyncRetrying:
        def out_of_time(state: RetryCallState) -> bool:
            return state.upcoming_sleep >= hearing.time_left

        return AsyncRetrying(
            retry=retry_if_result(lambda fault: fault is not None and fault.kind in RETRYABLE),
            stop=lambda state: stop_after_attempt(CALLS)(state) or out_of_time(state),
            wait=BACKOFF,
            sleep=anyio.sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )

    async def _attempt(self, hearing: ReviewSession, request: Request) -> Fault | None:
        started = anyio.current_time()
        seconds = max(0.0, min(self._settings.max_stage_seconds, hearing.time_left))
        answer = await call(self._engine, request, self._environment, seconds)
        fault = answer.fault or _take_reply(hearing, answer.reply or "")
        if fault:
            fault = replace(fault, detail=self._mask(fault.detail))
            self._obstacle = fault if fault.kind == "login" else self._obstacle
        hearing.attempts.append(self._account(hearing, request, replace(answer, fault=fault), started))
        return fault

    def _account(self, hearing: ReviewSession, request: Request, answer: Answer, started: float) -> Attempt:
        return Attempt(
            conditions=hearing.ids,
            purpose=hearing.purpose,
            engine=self._engine.name,
            model=encodable(answer.model) if answer.model else self._settings.model,
            seconds=anyio.current_time() - started,
            usage=answer.usage,
            prompt=self._mask(request.prompt),
            reply=None if answer.reply is None else self._mask(encodable(answer.reply)),
            error=f"The reviewer {describe(answer.fault)}" if answer.fault else "",
        )

    def _weigh(self, hearing: ReviewSession, room: ReviewWorkspace) -> None:
        hearing.assessments = {name: weigh(hearing.rows.get(name), room, self._mask) for name in hearing.ids}


def _request(hearing: ReviewSession, room: ReviewWorkspace) -> Request:
    room.furnish()
    conditions = tuple(question.condition for question in hearing.brief.questions)
    if hearing.purpose == "restate":
        request = Request("restate", restate_prompt(conditions[0]), conditions, RESTATE_SCHEMA, room)
    else:
        request = Request("judge", judge_prompt(hearing.brief, room), conditions, JUDGE_SCHEMA, room)
    room.seal()
    return request


def _take_reply(hearing: ReviewSession, reply: str) -> Fault | None:
    try:
        if hearing.purpose == "restate":
            hearing.restatement = read_restatement(reply, hearing.brief.questions[0].condition.criterion)
        else:
            hearing.rows = read_rows(reply, hearing.ids)
    except Malformed as problem:
        return Fault("malformed", str(problem))
    return None
