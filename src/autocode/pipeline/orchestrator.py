"""One verification, from a job to its record."""

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from autocode.checkout.scratch import scratch_space, short_space
from autocode.checkout.source import what_changed
from autocode.model.errors import Refused, Trouble
from autocode.model.findings import Assessment, Finding, unverified
from autocode.model.job import Job, Pins
from autocode.model.runs import Run
from autocode.model.text import join_truncated
from autocode.model.verification import Progress, ProofReport, RunEntry, Verification
from autocode.pipeline.bench import Bench, Watcher
from autocode.pipeline.executor import Executor
from autocode.pipeline.inquiry import Inquiry
from autocode.pipeline.reuse import Reuse
from autocode.pipeline.stage import Stage, prepare_stage
from autocode.process.environment import Mask
from autocode.process.offload import offload
from autocode.record import seal, verdict_file, writer
from autocode.record.builder import RecordBuilder
from autocode.record.cache import Cache
from autocode.record.reader import Record

if TYPE_CHECKING:  # the reviewer's modules are loaded only when there is a review
    from autocode.pipeline.review import Reviewing
    from autocode.review.engines.engine import Engine

_NO_REVIEW = "There was no review: the runner's own evidence decided alone."
_NO_ENGINE = unverified(
    "orchestrator",
    "No reviewer is installed, so nobody has reviewed the change.",
    option="Install OpenCode, Claude Code or Codex, or pass --engine none to let the checks decide alone.",
)


async def verify(
    job: Job, *, task: Pins | None = None, checks_first: bool = False, watch: Watcher | None = None
) -> Record:
    """`task` holds the pins of the open task, if any. `checks_first` runs no suite until the checks pass."""
    writer.refuse_unfit_place(job.root, job.out)
    seal.load_key()
    engine = await offload(_engine, job)
    try:
        with scratch_space(job.root) as folder, short_space(job.root, folder) as temp:
            verification = _Session(job, engine, task, watch or (lambda _: None))
            return await verification.conduct(await offload(prepare_stage, job, folder, temp), checks_first)
    except (OSError, ExceptionGroup) as error:
        cause = _first(error)
        if isinstance(cause, OSError):
            raise Trouble(
                f"The verification could not go on: {cause}. Free some space, or mend the permissions."
            ) from error
        raise cause from None


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _engine(job: Job) -> "Engine | None":
    if job.settings.engine == "none":
        return None
    from autocode.review.engines.table import choose_engine

    return choose_engine(job.settings, job.root)


class _Session:
    def __init__(self, job: Job, engine: "Engine | None", task: Pins | None, watch: Watcher) -> None:
        self.job = job
        self.engine = engine
        self.watch = watch
        self.started_at, self.clock = verdict_file.now(), time.monotonic()
        self.is_the_task = task == job.pins and job.kind == "worktree"
        self.owns_the_file = task is None or self.is_the_task or task.spec_hash != job.pins.spec_hash

    async def conduct(self, stage: Stage, checks_first: bool) -> Record:
        job = self.job
        self._claim()
        key = seal.load_key(create=True)
        draft = RecordBuilder(stage.folder / "record", Mask(os.environ))
        reuse = Reuse(stage, draft, Cache(key), self.is_the_task) if key and not job.settings.no_cache else None
        bench = Bench(stage, Executor(stage, draft, reuse), draft, self.watch)
        self.watch(
            Progress("", f"base {job.base[:12]}, reviewer: {self._engine_name}, isolation: {stage.isolation.name}")
        )
        inquiry = Inquiry(bench, self._reviewing(bench), checks_first)
        proof = await inquiry.conduct()
        proof = replace(proof, assessment=proof.assessment + Assessment.of(*await offload(self._doubts, stage)))
        if reuse:
            reuse.finish()
        verification = self._verification(bench, inquiry, proof, key is not None)
        await offload(_keep_inputs, stage, draft)
        return await offload(draft.finish, verification, job.out or job.root / writer.RECORDS / verification.id, key)

    @property
    def _engine_name(self) -> str:
        return self.engine.name if self.engine else "none"

    def _claim(self) -> None:
        job = self.job
        try:
            if job.out is None or any(
                path.is_relative_to(job.root / writer.HOME) for path in (job.out, job.verdict_file)
            ):
                writer.make_home(job.root)
            if self.owns_the_file:
                verdict_file.withdraw(job)
            (job.out.parent if job.out else job.root / writer.RECORDS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refused(
                f"Cannot write {error.filename}: {error.strerror}. Mend that, or use --state-dir and --out."
            ) from error

    def _reviewing(self, bench: Bench) -> "Reviewing | None":
        if self.engine is None:
            return None
        from autocode.pipeline.review import Reviewing

        return Reviewing(self.engine, bench)

    def _doubts(self, stage: Stage) -> list[Finding]:
        doubts = [_NO_ENGINE] if self.engine is None and self.job.settings.engine != "none" else []
        if change := what_changed(stage.store.workspace, stage.source, self.job.base):
            doubts.append(unverified("orchestrator", f"The source changed during the run: {change}.", "Verify again."))
        return doubts

    def _verification(self, bench: Bench, inquiry: Inquiry, proof: ProofReport, is_sealed: bool) -> Verification:
        job, stage = self.job, bench.stage
        return Verification(
            id=f"{self.started_at[:-1].replace('-', '').replace(':', '')}-{os.urandom(3).hex()}",
            root=str(job.root),
            started_at=self.started_at,
            completed_at=verdict_file.now(),
            seconds=round(time.monotonic() - self.clock, 3),
            pins=job.pins,
            source=stage.source,
            plan=job.plan,
            settings=job.settings,
            isolation=stage.isolation.name + (", no network" if job.settings.no_network else ""),
            engine=self._engine_name,
            conditions=tuple(verifier.report() for verifier in inquiry.verifiers),
            proof=proof,
            runs=tuple(map(_entry, sorted(bench.executor.runs, key=lambda run: run.log))),
            calls=tuple(bench.draft.calls),
            failing_tests=inquiry.failing_tests,
            notes=tuple(self._notes(bench, is_sealed)),
            unverified=tuple(dict.fromkeys(self._about_the_review() + bench.limitations)),
            verdict_file=str(job.verdict_file) if self.owns_the_file else None,
        )

    def _about_the_review(self) -> list[str]:
        provenance = self.job.settings.evidence_provenance
        if self.engine is None:
            return [_NO_REVIEW]
        return (
            []
            if provenance == "live"
            else [f"The review's provenance is {provenance}: it does not show how a real model does."]
        )

    def _notes(self, bench: Bench, is_sealed: bool) -> list[str]:
        notes = [*self.job.warnings, *bench.stage.notes, *([_NO_REVIEW] if self.engine is None else [])]
        if carried := sorted(bench.stage.source.carried):
            notes.append(f"Ignored files came along: {join_truncated(carried, 3)}.")
        if bench.draft.left_out:
            notes.append(
                f"Some artifacts were too large, too many or not plain files: {join_truncated(bench.draft.left_out)}."
            )
        if not is_sealed:
            notes.append(
                f"The verdict is unsealed, and the gate will not trust it: no key can be had in {seal.state_home()}."
            )
        if not self.owns_the_file:
            notes.append("The open task has other settings, so this verdict is kept in its record only.")
        return notes


def _keep_inputs(stage: Stage, draft: RecordBuilder) -> None:
    draft.keep("change.diff", stage.diff.encode())


def _entry(run: Run) -> RunEntry:
    return RunEntry(
        command=run.command,
        side=run.side,
        tree=run.tree,
        exit_code=run.exit_code,
        timed_out=run.timed_out,
        seconds=run.seconds,
        cached=run.cached,
        log=run.log,
        artifacts=run.artifacts,
        runners=run.report.runners,
        finished=run.report.finished,
        tests={name: test.outcome for name, test in run.report.tests.items()},
    )
