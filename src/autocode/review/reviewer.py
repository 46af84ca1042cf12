"""Puts a request to an engine, with a workspace of its own, our time limits and a few retries."""

import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, Protocol

import anyio
from tenacity import AsyncRetrying, retry_if_result, stop_after_attempt, wait_exponential, wait_random

from autocode.execution.sandbox.confinement import ReviewerConfinement
from autocode.execution.scratch import remove
from autocode.model.assessment import Assessment
from autocode.model.errors import Trouble
from autocode.model.reviews import Attempt, Purpose, Question, Review, ReviewRequest
from autocode.model.settings import Settings
from autocode.process.concurrency import offload
from autocode.process.credentials import Mask
from autocode.process.spawn import Command, Limit, spawn
from autocode.review.engines.engine import Answer, Engine, EngineRequest, Fault, Output
from autocode.review.independence import blind_environment, edited_reviewer
from autocode.review.opinions import Opinion
from autocode.review.reply import Malformed
from autocode.review.tasks import JUDGE, ReviewTask, T
from autocode.review.workspace import ReviewWorkspace

MOST_CALLS = 3
BACKOFF = wait_exponential(multiplier=1, exp_base=4) + wait_random(0, 0.5)
OUTPUT_BYTES = 16 << 20  # event streams repeat every file that the reviewer reads


@dataclass
class ReviewSession(Generic[T]):
    """One request put to the engine, with what has come of it so far."""

    task: ReviewTask[T]
    request: ReviewRequest
    purpose: Purpose
    deadline: float
    recalled: str | None = None  # an earlier reply, which takes the place of the first call
    attempts: list[Attempt] = field(default_factory=list)
    answer: T | None = None
    failure: Assessment = field(default_factory=Assessment)  # why there is no answer
    seconds: float = 0.0

    @property
    def time_left(self) -> float:
        return self.deadline - anyio.current_time()


class Ask(Protocol):
    async def __call__(self, task: ReviewTask[T], purpose: Purpose, addition: str) -> ReviewSession[T]:
        """Asks about a condition that was chosen beforehand. `addition` is shown after the runner's results."""


def opinion_on(condition_id: str, session: ReviewSession[dict[str, Opinion]]) -> Opinion:
    """If the reviewer did not answer, the opinion's assessment says why."""
    return session.answer[condition_id] if session.answer else Opinion(session.failure)


class Reviewer:
    """`export` writes a tree into a folder. Every workspace is made in `folder`, and is removed after its request."""

    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        folder: Path,
        export: Callable[[str, Path], Awaitable[None]],
        mask: Mask,
        confinement: ReviewerConfinement,
    ) -> None:
        self._engine = engine
        self._settings = settings
        self._folder = folder.resolve()
        self._export = export
        self._slots = anyio.Semaphore(engine.at_once)
        self._environment = blind_environment(settings.pass_env)
        self._mask = mask
        self._confinement = confinement
        self._obstacle = engine.obstacle  # also set by a refused login, so that those still queued need not try

    async def judge(self, request: ReviewRequest, limit: float) -> Review:
        """An assessment for every question. `limit` is in seconds, and starts when the queueing is over."""
        session = await self.ask(JUDGE, request, "judge", limit)
        assessments = {name: opinion_on(name, session).assessment for name in request.ids}
        return Review(assessments, tuple(session.attempts), session.seconds)

    async def ask(
        self, task: ReviewTask[T], request: ReviewRequest, purpose: Purpose, limit: float, recalled: str | None = None
    ) -> ReviewSession[T]:
        async with self._slots:
            started = anyio.current_time()
            session = ReviewSession(task, request, purpose, started + min(limit, self._settings.max_seconds), recalled)
            try:
                fault = self._obstacle or await self._in_workspace(session)
            except (OSError, Trouble) as error:
                fault = Fault("broken", f"its checkout could not be used: {error}")
            if fault:
                finding = fault.finding(self._engine.name, calls=len(session.attempts))
                session.failure = Assessment(findings=(finding,), timed_out=fault.kind == "timeout")
            session.seconds = anyio.current_time() - started
            return session

    async def _in_workspace(self, session: ReviewSession[T]) -> Fault | None:
        folder = Path(tempfile.mkdtemp(prefix="review-", dir=self._folder))
        try:
            workspace = ReviewWorkspace(folder / "workspace", session.request.questions, self._mask)
            request = await self._prepare(session, workspace)
            if isinstance(request, Fault):
                return request
            return await _retrying(session)(self._attempt, session, request)
        finally:
            with anyio.CancelScope(shield=True):
                await offload(remove, folder)

    async def _prepare(self, session: ReviewSession[T], workspace: ReviewWorkspace) -> EngineRequest | Fault:
        workspace.root.mkdir()
        with anyio.CancelScope(deadline=session.deadline):
            if session.task.reads_code:
                await self._export(session.request.tree, workspace.checkout)
            if name := edited_reviewer(self._engine.own_files, session.request.diff, workspace.checkout):
                option = "Point --engine-command at a copy outside the workspace."
                return Fault("broken", f"the change edits {name}, which is the reviewer itself", option)
            request = await offload(_engine_request, session.task, session.request, workspace)
            if session.time_left > 0:
                return request
        return Fault("timeout", "before it could be called", "Raise --condition-timeout and --max-seconds.")

    async def _attempt(self, session: ReviewSession[T], request: EngineRequest) -> Fault | None:
        started = anyio.current_time()
        is_recalled = session.recalled is not None and not session.attempts
        seconds = max(0.0, min(self._settings.max_stage_seconds, session.time_left))
        answer = Answer(session.recalled) if is_recalled else await self._call(request, seconds)
        fault = answer.fault or await offload(_parse, session, answer.reply or "", request.workspace)
        if fault:
            fault = replace(fault, detail=self._mask.text(fault.detail))
            if fault.kind == "login":
                self._obstacle = fault
        attempt = Attempt(
            conditions=session.request.ids,
            purpose=session.purpose,
            engine=self._engine.name,
            model=answer.model or self._settings.model,
            seconds=anyio.current_time() - started,
            usage=answer.usage,
            prompt=request.prompt,
            reply=answer.reply and self._mask.text(answer.reply),
            error=fault.finding(self._engine.name).text if fault else "",
            is_recalled=is_recalled,
        )
        session.attempts.append(attempt)
        return fault

    async def _call(self, request: EngineRequest, seconds: float) -> Answer:
        """Runs the engine once. Its answer is void if it changed anything in the sealed workspace."""
        review_folder = request.workspace.root.parent
        folder = Path(tempfile.mkdtemp(prefix="call-", dir=review_folder))
        temp_dir, stdin, stdout, stderr = (folder / name for name in ("temp_dir", "stdin", "stdout", "stderr"))
        temp_dir.mkdir()
        launch = self._engine.launch(request, temp_dir)
        stdin.write_bytes(launch.stdin.encode())
        # OpenCode believes PWD over its real directory, and Git would look for a repository above the workspace.
        folders = {"PWD": str(launch.cwd), "GIT_CEILING_DIRECTORIES": str(review_folder), "TMPDIR": str(temp_dir)}
        env = {**self._environment, **folders, **launch.env}
        command = Command(launch.argv, launch.cwd, env, stderr, stdout, stdin, OUTPUT_BYTES)
        if not self._engine.has_own_sandbox:
            command = await offload(self._confinement.confine, command, review_folder)
        ending = await spawn(command, Limit(seconds))

        answer = self._engine.read(Output(ending.exit_code, _text(stdout), _text(stderr)))
        if changed := await offload(request.workspace.first_change):
            return replace(answer, fault=Fault("void", changed, "Use a reviewer that only reads."))
        if ending.timed_out:
            option = "Raise --max-stage-seconds and --max-seconds if it needs longer."
            return replace(answer, fault=Fault("timeout", f"after {round(seconds, 1):g} s", option))
        return answer


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""


def _retrying(session: ReviewSession[T]) -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_result(lambda fault: fault is not None and fault.is_worth_another_call),
        stop=lambda state: stop_after_attempt(MOST_CALLS)(state) or state.upcoming_sleep >= session.time_left,
        wait=BACKOFF,
        sleep=anyio.sleep,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )


def _masked(request: ReviewRequest, hide: Callable[[str], str]) -> ReviewRequest:
    def masked(question: Question) -> Question:
        stated = question.condition
        condition = replace(stated, criterion=hide(stated.criterion), method=hide(stated.method))
        return replace(question, condition=condition, results=hide(question.results))

    questions = tuple(map(masked, request.questions))
    unshown, context = tuple(map(hide, request.unshown)), tuple(map(hide, request.context))
    return ReviewRequest(hide(request.goal), questions, request.tree, hide(request.diff), unshown, context)


def _engine_request(task: ReviewTask[T], raw: ReviewRequest, workspace: ReviewWorkspace) -> EngineRequest:
    """Everything that a model is told passes through here, so this is where secrets are masked."""
    request = _masked(raw, workspace.mask.text)
    workspace.populate()
    prompt = task.prompt(request, workspace)
    workspace.seal()
    conditions = tuple(question.condition for question in request.questions)
    return EngineRequest(task.name, prompt, conditions, task.schema, workspace)


def _parse(session: ReviewSession[T], reply: str, workspace: ReviewWorkspace) -> Fault | None:
    try:
        session.answer = session.task.parse(reply, session.request, workspace)
    except Malformed as problem:
        return Fault("malformed", str(problem))
    return None
