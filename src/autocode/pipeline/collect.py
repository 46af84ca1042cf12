"""Supplies whatever the judge wants, as soon as it wants it. The order of work is in `proof/judge.py`."""

import time
from collections.abc import Hashable
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from autocode.execution.executor import default_jobs
from autocode.git.store import Store
from autocode.model.assessment import Assessment
from autocode.model.change import ChangeSet
from autocode.model.job import Job
from autocode.model.observations import Observations
from autocode.model.verification import Progress, Watcher
from autocode.pipeline.runner import Runner
from autocode.process.concurrency import offload
from autocode.proof.judge import Judgement, Step, Work, judge
from autocode.proof.runs import RunRequest
from autocode.verdict import merge

if TYPE_CHECKING:  # the reviewer's modules are loaded only when there is a review
    from autocode.pipeline.review import Reviews

_PAUSE_AFTER_JUDGING = 4  # times as long as that took, so that a thousand conditions do not keep us from their runs


class Collector:
    """Fills `observed`. An error of ours is noted there, and costs only the condition that met it."""

    def __init__(
        self,
        job: Job,
        change: ChangeSet,
        runner: Runner,
        observed: Observations,
        reviews: "Reviews | None",
        watch: Watcher,
    ) -> None:
        self._job = job
        self._change = change
        self._observed = observed
        self._runner = runner
        self._reviews = reviews
        self._watch = watch
        self._started: set[Hashable] = set()
        self._announced: set[str] = set()
        self._slots = job.settings.jobs or default_jobs()
        self._under_way = 0
        self._some_ended = anyio.Event()
        self._a_slot_is_idle = anyio.Event()

    async def collect(self, store: Store, checks_first: bool = False) -> None:
        """`checks_first` runs no suite until the checks pass."""
        self._observed.checks_first = checks_first
        try:
            async with anyio.create_task_group() as tasks:
                await self._judge_until_done(tasks, store)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _judge_until_done(self, tasks: TaskGroup, store: Store) -> None:
        while True:
            self._some_ended, self._a_slot_is_idle = anyio.Event(), anyio.Event()
            began = time.thread_time()
            judgement = judge(self._job, self._change, self._observed)
            pause = _PAUSE_AFTER_JUDGING * (time.thread_time() - began)
            self._announce(judgement)
            self._start(judgement, tasks, store)
            if not self._under_way:
                return
            with anyio.move_on_after(pause):
                await self._a_slot_is_idle.wait()
            await self._some_ended.wait()

    def _announce(self, judgement: Judgement) -> None:
        for name, assessment in judgement.early.items():
            if name not in self._announced:
                self._announced.add(name)
                (row,) = merge([name], {name: assessment}, Assessment()).rows
                self._watch(Progress(name, "", row.result))

    def _start(self, judgement: Judgement, tasks: TaskGroup, store: Store) -> None:
        for work in judgement.wanted:
            if work.key not in self._started:
                self._started.add(work.key)
                self._under_way += 1
                tasks.start_soon(self._attempt, work, store)

    async def _attempt(self, work: Work, store: Store) -> None:
        try:
            await self._do(work, store)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self._observed.errors.setdefault(work.condition, f"{type(error).__name__}: {error}")
            self._observed.abandoned.add(work.key)
        self._under_way -= 1
        self._some_ended.set()
        if self._under_way < self._slots:
            self._a_slot_is_idle.set()

    async def _do(self, work: Work, store: Store) -> None:
        """The analyzers and their parsers are slow to load, and most verifications need none of them."""
        match work:
            case RunRequest():
                await self._runner.make(work)
            case Step("review") if self._reviews:
                await self._reviews.review(work.checks)
            case Step("changed-tests review") if self._reviews and work.question:
                await self._reviews.review_changed_tests(work.question)
            case Step("stub search"):
                from autocode.adversarial.stubs import stubs

                self._observed.stubs = tuple(await offload(stubs, self._change.product_edits))
            case Step("trials"):
                from autocode.pipeline.analyze import analyze

                await analyze(self._job, self._change, work.checks, store, self._runner, self._reviews, self._observed)
