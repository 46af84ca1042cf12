"""One verification, from a job to its record: capture, collect, judge, write."""

import os
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from autocode.checkout.scratch import scratch_space
from autocode.checkout.store import Store
from autocode.execution import env_files
from autocode.execution.cache import RunCache
from autocode.execution.environment import RunEnvironment, prepare_environment
from autocode.execution.launcher import Launcher
from autocode.execution.local import LocalExecutor
from autocode.execution.progress import RunTracker
from autocode.execution.sandbox.reviewers import ReviewerConfinement
from autocode.execution.scheduler import default_jobs
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job, Pins
from autocode.model.observations import Observations
from autocode.model.runs import Run
from autocode.model.text import one_line
from autocode.model.verification import Progress, RunEntry, Verification, Watcher
from autocode.pipeline import notes
from autocode.pipeline.collect import Collector
from autocode.process.capture import decode_output
from autocode.process.credentials import Mask
from autocode.process.offload import offload
from autocode.process.state import state_home
from autocode.proof.holdout import concealed_run
from autocode.proof.judge import Judgement, judge
from autocode.record import atomic, held_out, outputs, seal, verdict_file, writer
from autocode.record.builder import RecordBuilder
from autocode.record.cache import Cache
from autocode.record.reader import Record
from autocode.record.secrets import change_mask, masked_errors, workspace_mask

if TYPE_CHECKING:  # the reviewer's modules are loaded only when there is a review
    from autocode.review.engines.engine import Engine


async def verify(
    job: Job,
    *,
    task: Pins | None = None,
    checks_first: bool = False,
    watch: Watcher | None = None,
) -> Record:
    """`task` holds the pins of the open task, if any. `checks_first` runs no suite until the checks pass."""
    with masked_errors(job.root, job.patch):
        writer.refuse_unfit_place(job.root, job.out)
        seal.load_key()
        return await _verify(_Session(job, await offload(_engine, job), task, watch), checks_first)


async def _verify(session: "_Session", checks_first: bool) -> Record:
    job = session.job
    try:
        with scratch_space(job.root) as folder:
            with session.old_verdict_withdrawn():
                environment = await offload(prepare_environment, job, folder, state_home())
                session.mask = await offload(change_mask, environment)
            return await session.conduct(environment, checks_first)
    except OSError as error:
        cause = one_line(str(error), 300)
        raise Trouble(f"The verification could not go on: {cause}. Free some space, or fix the permissions.") from error


@asynccontextmanager
async def open_executor(job: Job) -> AsyncIterator[tuple[Store, ChangeSet, LocalExecutor]]:
    """Captures the change for a caller that only runs commands on it: one at a time, with no cache and no record."""
    with scratch_space(job.root) as folder:
        environment = await offload(prepare_environment, job, folder, state_home())
        logs = RecordBuilder(folder / "record", await offload(change_mask, environment))
        yield environment.store, environment.change, LocalExecutor(Launcher(environment, logs).launch, 1)


def _engine(job: Job) -> "Engine | None":
    if job.settings.engine == "none":
        return None
    from autocode.review.engines.table import choose_engine

    return choose_engine(job.settings, job.root)


def _applicable(approved: Collection[str], source: str, judgement: Judgement) -> tuple[str, ...]:
    """The keys that lift something here. One that was given for a single source begins with its digest."""
    found = sum((report.assessment for report in judgement.conditions), judgement.proof.assessment).findings
    keys = [each.key for each in found] + [test.key for each in found for test in each.changed]
    given = {key.removeprefix(f"{source} ") for key in approved}
    return tuple(dict.fromkeys(key for key in keys if key in given))


class _Session:
    def __init__(self, job: Job, engine: "Engine | None", task: Pins | None, watch: Watcher | None) -> None:
        self.job = job
        self.engine = engine
        self.engine_name = engine.name if engine else "none"
        self._watcher = watch
        self.started_at, self.clock = verdict_file.now(), time.monotonic()
        self.is_the_task = task == job.pins and job.kind == "worktree"
        self.yields_to_the_task = task is not None and not self.is_the_task and task.spec_hash == job.pins.spec_hash
        self.owns_the_file = not (self.yields_to_the_task or job.record_only)

    @cached_property
    def mask(self) -> Mask:
        """The workspace's, until the change is captured and its own takes over."""
        return workspace_mask(self.job.root)

    def watch(self, step: Progress) -> None:
        """This is the way out to the screen, so it is masked."""
        if self._watcher:
            run, hide = step.run, self.mask.text
            run = run and replace(run, spec=replace(run.spec, command=hide(run.spec.command)))
            self._watcher(replace(step, text=hide(step.text), run=run))

    @contextmanager
    def old_verdict_withdrawn(self) -> Iterator[None]:
        """A run that is interrupted while it captures the change leaves no PASS. A refusal leaves all as it was."""
        path = self.job.verdict_file
        if self.owns_the_file:
            outputs.refuse_tracked_state(path)
        old = path.read_bytes() if self.owns_the_file and path.is_file() else None
        if old is not None:
            self._claim()
        try:
            yield
        except Refused:
            if old is not None:
                atomic.write(path, old)
            raise
        self._claim()

    def _claim(self) -> None:
        job, home = self.job, self.job.root / writer.HOME
        try:
            if (
                job.out is None
                or job.out.is_relative_to(home)
                or (self.owns_the_file and home in job.verdict_file.parents)
            ):
                writer.make_home(job.root)
            if self.owns_the_file:
                verdict_file.withdraw(job, self.mask)
            (job.out.parent if job.out else job.root / writer.RECORDS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            text = f"Cannot write {error.filename}: {error.strerror}. Fix that, or use --state-dir and --out."
            raise Refused(text) from error

    async def conduct(self, environment: RunEnvironment, checks_first: bool) -> Record:
        job, key = self.job, seal.load_key(create=True)
        builder = RecordBuilder(environment.folder / "record", self.mask)
        use_cache = key is not None and not job.settings.no_cache
        cache = RunCache(environment, builder, Cache(key), self.is_the_task) if key and use_cache else None
        tracker, jobs = RunTracker(self.watch), job.settings.jobs or default_jobs()
        launch, has_tests = Launcher(environment, builder, tracker).launch, bool(environment.change.old_test_files)
        executor = LocalExecutor(launch, jobs, cache, tracker, has_tests)
        for text in (*job.warnings, notes.opening(environment, self.engine_name)):
            self.watch(Progress("", text))
        observed = await self._collect(environment, executor, builder, checks_first)
        if cache:
            cache.finish()
        verification = self._verification(environment, observed, executor.runs, builder, key is not None)
        if environment.change.held:
            where = await offload(held_out.move_out, builder.folder, executor.runs, verification.id)
            verification = replace(verification, notes=(*verification.notes, where))
        builder.keep("change.diff", await offload(lambda: environment.diff))
        if job.patch is not None:
            builder.keep("change.patch", env_files.without_packed_files(job.patch))
        return await offload(builder.finish, verification, job.out or job.root / writer.RECORDS / verification.id, key)

    async def _collect(
        self, environment: RunEnvironment, executor: LocalExecutor, builder: RecordBuilder, checks_first: bool
    ) -> Observations:
        observed, reviews = Observations(controls=environment.controls, has_reviewer=self.engine is not None), None
        if self.engine:
            from autocode.pipeline.review import Reviews, reviewer_in

            confinement = ReviewerConfinement(environment.confinement.means, environment.confinement.places.guarded)
            store, folder = environment.store, environment.folder / "review"
            reviewer = reviewer_in(folder, self.engine, self.job.settings, store, self.mask, confinement)
            diff = decode_output(await offload(lambda: environment.diff))
            reviews = Reviews(reviewer, self.job, environment.change.trees, diff, builder, observed, self.watch)
        collector = Collector(self.job, environment.change, executor, observed, reviews, self.watch)
        await collector.collect(environment.store, checks_first)
        await offload(environment.isolation.close)
        observed.drift = await offload(environment.drift)
        return observed

    def _verification(
        self,
        environment: RunEnvironment,
        observed: Observations,
        runs: list[Run],
        builder: RecordBuilder,
        is_sealed: bool,
    ) -> Verification:
        job, judgement = self.job, judge(self.job, environment.change, observed)
        own_notes = notes.about_the_run(
            environment, builder.left_out, self.engine is not None, is_sealed, not self.yields_to_the_task
        )
        return Verification(
            id=f"{self.started_at[:-1].replace('-', '').replace(':', '')}-{os.urandom(3).hex()}",
            root=str(job.root),
            started_at=self.started_at,
            completed_at=verdict_file.now(),
            seconds=round(time.monotonic() - self.clock, 3),
            pins=job.pins,
            source=environment.source,
            plan=job.plan,
            settings=job.settings,
            isolation=environment.confinement.name + (", no network" if job.settings.no_network else ""),
            engine=self.engine_name,
            conditions=judgement.conditions,
            proof=judgement.proof,
            runs=tuple(
                RunEntry.of(concealed_run(run, environment.change)) for run in sorted(runs, key=lambda run: run.log)
            ),
            calls=tuple(builder.calls),
            failing_tests=judgement.failing_tests,
            notes=(*job.warnings, *judgement.notes, *own_notes),
            unverified=tuple(
                dict.fromkeys((*notes.about_the_review(job, self.engine is not None), *judgement.limitations))
            ),
            verdict_file=str(job.verdict_file) if self.owns_the_file else None,
            approved=_applicable(job.approved, environment.source.digest, judgement),
            changed_lines=judgement.changed_lines,
        )
