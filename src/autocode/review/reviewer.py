"""Puts a request to an engine: a workspace of its own, our time limits, and a few retries."""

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
from autocode.review.assessment import assess_reply
from autocode.review.blindness import blind_environment
from autocode.review.call import call
from autocode.review.engines.engine import Answer, Engine, EngineRequest, Fault
from autocode.review.faults import RETRYABLE, describe, unanswered
from autocode.review.independence import edited_reviewer
from autocode.review.prompt import judge_prompt, restate_prompt
from autocode.review.reply import JUDGE_SCHEMA, RESTATE_SCHEMA, ConditionReply, Malformed, read_restatement, read_rows
from autocode.review.wording import encodable
from autocode.review.workspace import ReviewWorkspace, remove

CALLS = 3
BACKOFF = wait_exponential(multiplier=1, exp_base=4) + wait_random(0, 0.5)


@dataclass
class ReviewSession:
    """One request put to the engine, with what has come of it so far."""

    request: ReviewRequest
    purpose: Purpose
    deadline: float
    attempts: list[Attempt] = field(default_factory=list)
    rows: dict[str, ConditionReply] = field(default_factory=dict)  # what it said, before any citation was checked
    restatement: str | None = None
    assessments: dict[str, Assessment] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(question.condition.id for question in self.request.questions)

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
        self._slots = anyio.Semaphore(engine.at_once)
        self._environment = blind_environment(settings.pass_env)
        self._mask = Mask(os.environ).text
        self._obstacle = engine.obstacle  # also set by a refused login, so that those still queued need not try

    async def judge(self, request: ReviewRequest, limit: float) -> Review:
        """An assessment for every question. `limit` is in seconds, and starts when the queueing is over."""
        session = await self.ask(request, "judge", limit)
        return Review(session.assessments, tuple(session.attempts), session.seconds)

    async def ask(self, request: ReviewRequest, purpose: Purpose, limit: float) -> ReviewSession:
        async with self._slots:
            started = anyio.current_time()
            session = ReviewSession(request, purpose, started + min(limit, self._settings.max_seconds))
            try:
                fault = self._obstacle or await self._in_workspace(session)
            except (OSError, Trouble) as error:
                fault = Fault("broken", f"its checkout could not be used: {error}")
            if fault:
                outcome = unanswered(self._engine.name, fault, len(session.attempts))
                session.rows, session.assessments = {}, dict.fromkeys(session.ids, outcome)
            session.seconds = anyio.current_time() - started
            return session

    async def _in_workspace(self, session: ReviewSession) -> Fault | None:
        folder = Path(tempfile.mkdtemp(prefix="review-", dir=self._folder))
        try:
            workspace = ReviewWorkspace(folder / "workspace", session.request.questions)
            engine_request = await self._prepare(session, workspace)
            if engine_request is None or session.time_left <= 0:
                return Fault("timeout", "before it could be called", "Raise --condition-timeout and --max-seconds.")
            if name := edited_reviewer(self._engine.own_files, session.request.diff, workspace.checkout):
                option = "Point --engine-command at a copy outside the workspace."
                return Fault("broken", f"the change edits {name}, which is the reviewer itself", option)
            fault: Fault | None = await self._retrying(session)(self._attempt, session, engine_request)
            if fault is None and engine_request.task == "judge":
                await offload(self._assess, session, workspace)
            return fault
        finally:
            with anyio.CancelScope(shield=True):
                await offload(remove, folder)

    async def _prepare(self, session: ReviewSession, workspace: ReviewWorkspace) -> EngineRequest | None:
        workspace.root.mkdir()
        with anyio.CancelScope(deadline=session.deadline):
            await self._export(session.request.tree, workspace.checkout)
            return await offload(_request, session, workspace)
        return None

    def _retrying(self, session: ReviewSession) -> AsyncRetrying:
        def out_of_time(state: RetryCallState) -> bool:
            return state.upcoming_sleep >= session.time_left

        return AsyncRetrying(
            retry=retry_if_result(lambda fault: fault is not None and fault.kind in RETRYABLE),
            stop=lambda state: stop_after_attempt(CALLS)(state) or out_of_time(state),
            wait=BACKOFF,
            sleep=anyio.sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )

    async def _attempt(self, session: ReviewSession, engine_request: EngineRequest) -> Fault | None:
        started = anyio.current_time()
        seconds = max(0.0, min(self._settings.max_stage_seconds, session.time_left))
        answer = await call(self._engine, engine_request, self._environment, seconds)
        fault = answer.fault or _take_reply(session, answer.reply or "")
        if fault:
            fault = replace(fault, detail=self._mask(fault.detail))
            self._obstacle = fault if fault.kind == "login" else self._obstacle
        session.attempts.append(self._account(session, engine_request, replace(answer, fault=fault), started))
        return fault

    def _account(
        self, session: ReviewSession, engine_request: EngineRequest, answer: Answer, started: float
    ) -> Attempt:
        return Attempt(
            conditions=session.ids,
            purpose=session.purpose,
            engine=self._engine.name,
            model=encodable(answer.model) if answer.model else self._settings.model,
            seconds=anyio.current_time() - started,
            usage=answer.usage,
            prompt=self._mask(engine_request.prompt),
            reply=None if answer.reply is None else self._mask(encodable(answer.reply)),
            error=f"The reviewer {describe(answer.fault)}" if answer.fault else "",
        )

    def _assess(self, session: ReviewSession, workspace: ReviewWorkspace) -> None:
        session.assessments = {
            name: assess_reply(session.rows.get(name), workspace, self._mask) for name in session.ids
        }


def _request(session: ReviewSession, workspace: ReviewWorkspace) -> EngineRequest:
    workspace.populate()
    conditions = tuple(question.condition for question in session.request.questions)
    if session.purpose == "restate":
        engine_request = EngineRequest("restate", restate_prompt(conditions[0]), conditions, RESTATE_SCHEMA, workspace)
    else:
        engine_request = EngineRequest(
            "judge", judge_prompt(session.request, workspace), conditions, JUDGE_SCHEMA, workspace
        )
    workspace.seal()
    return engine_request


def _take_reply(session: ReviewSession, reply: str) -> Fault | None:
    try:
        if session.purpose == "restate":
            session.restatement = read_restatement(reply, session.request.questions[0].condition.criterion)
        else:
            session.rows = read_rows(reply, session.ids)
    except Malformed as problem:
        return Fault("malformed", str(problem))
    return None
