"""One verification, from its job to its record: change, observations, findings, verdict, record."""

import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from autocode.change.capture import capture_change, snapshot_trees
from autocode.change.carried import carried_files
from autocode.dependencies.find import DependencyDir, activated
from autocode.execution import env_files
from autocode.execution.assembly import Execution
from autocode.execution.cache import result_cache
from autocode.execution.controls import Controls
from autocode.execution.environments import find_dependencies
from autocode.execution.executor import Executor, default_jobs
from autocode.execution.progress import RunTracker
from autocode.execution.sandbox.confinement import Confinement
from autocode.execution.scratch import scratch_space
from autocode.git.run import locate
from autocode.git.snapshot import nested_repository
from autocode.git.staleness import file_digests, stageable, what_changed
from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused, Trouble
from autocode.model.job import CandidateRef, Job, Pins
from autocode.model.observations import Observations
from autocode.model.settings import Settings
from autocode.model.text import join_truncated, one_line
from autocode.model.verification import Progress, RunEntry, Verification, Watcher
from autocode.pipeline.collect import Collector
from autocode.pipeline.runner import Runner
from autocode.process import atomic, environment, seal
from autocode.process.concurrency import offload
from autocode.process.credentials import Mask
from autocode.process.installation import state_home
from autocode.proof.holdout import concealed_run
from autocode.proof.judge import Judgement, judge
from autocode.record import held_out, outputs, verdict_file, writer
from autocode.record.reader import HOME, RECORDS, Record
from autocode.record.secrets import change_mask, masked_errors, workspace_mask
from autocode.record.writer import RecordBuilder

if TYPE_CHECKING:  # the reviewer's modules are loaded only when there is a review
    from autocode.review.engines.engine import Engine

_NO_REVIEW = "There was no review, so the results of the commands decided alone."


class Captured(NamedTuple):
    """What is read from the user's project before any command runs."""

    change: ChangeSet
    source: CandidateRef
    dependency_dirs: tuple[DependencyDir, ...]
    mask: Mask
    commit: str = ""  # of a branch


class OpenExecutor(NamedTuple):
    store: Store
    change: ChangeSet
    executor: Executor
    controls: Controls
    mask: Mask


async def verify(
    job: Job,
    *,
    task_pins: Pins | None = None,
    checks_first: bool = False,
    watch: Watcher | None = None,
) -> Record:
    """`task_pins` are those of the open task, if any. `checks_first` runs no suite until the checks pass."""
    with masked_errors(job.root, job.patch):
        writer.refuse_unfit_place(job.root, job.out)
        seal.load_key()  # refuses an unfit AUTOCODE_KEY before any work is done
        engine = await offload(_engine, job)
        watch = watch or (lambda _: None)
        try:
            with scratch_space(job.root) as scratch, closing(await offload(_open_store, job, scratch)) as store:
                return await _verify(job, engine, store, scratch, task_pins, checks_first, watch)
        except OSError as error:
            cause = one_line(str(error), 300)
            text = f"The verification could not go on: {cause}. Free some space, or fix the permissions."
            raise Trouble(text) from error


async def _verify(
    job: Job,
    engine: "Engine | None",
    store: Store,
    scratch: Path,
    task_pins: Pins | None,
    checks_first: bool,
    watch: Watcher,
) -> Record:
    started_at, clock = verdict_file.now(), time.monotonic()
    is_the_task = task_pins == job.pins and job.kind == "worktree"
    # An open task with the same conditions has the same verdict file, which a run with other settings leaves alone.
    has_the_tasks_conditions = task_pins is not None and task_pins.spec_hash == job.pins.spec_hash
    yields_to_the_task = has_the_tasks_conditions and not is_the_task
    owns_verdict_file = not (yields_to_the_task or job.record_only)

    # Capture the change. The last refusals happen here.
    with _old_verdict_withdrawn(job, owns_verdict_file):
        captured = await offload(_capture, job, store)
        change, source, mask = captured.change, captured.source, captured.mask
        record, watch = RecordBuilder(scratch / "record", mask), _masked(watch, mask)
        execution = await offload(_assemble, job, store, captured, scratch, record, RunTracker(watch))
    _claim_outputs(job, owns_verdict_file, mask)
    key, confinement = seal.load_key(create=True), execution.confinement
    await _take_first_fingerprints(execution)  # only now, since the verdict file or the key may lie in a dependency
    engine_name, sandbox_name = engine.name if engine else "none", confinement.name if confinement.means else "none"
    for text in (*job.warnings, f"Comparing with {job.base[:12]}. Reviewer: {engine_name}. Sandbox: {sandbox_name}."):
        watch(Progress("", text))

    # Observe it: run the commands, ask the reviewer, and see whether anything changed meanwhile.
    cache = execution.run_cache(key, resumable=is_the_task) if key and not job.settings.no_cache else None
    jobs = job.settings.jobs or default_jobs()
    executor = Executor(execution.launcher.launch, jobs, cache, execution.collisions(), bool(change.old_test_files))
    readers = change.test_side & await offload(execution.controls.files_naming_variables)
    observed = Observations(controls=execution.controls, variable_readers=readers, has_reviewer=engine is not None)
    runner, reviews = Runner(job, change, executor, observed), None
    if engine:
        from autocode.pipeline.review import Reviews, reviewer_in

        reviewer = reviewer_in(scratch / "review", engine, job.settings, store, mask, confinement.for_reviewers())
        objections = result_cache(state_home()) if is_the_task else None
        reviews = Reviews(reviewer, job, change, store, runner, record, observed, watch, objections)
    with closing(execution):
        await Collector(job, change, runner, observed, reviews, watch).collect(store, checks_first)
        observed.collided = await executor.find_collision()
    await offload(execution.keep_spares)
    observed.source_change = await offload(what_changed, store.workspace, source, job.base)
    observed.changed_dependencies = tuple(await offload(execution.dependencies.changed))
    if cache:
        cache.finish(dependencies_changed=bool(observed.changed_dependencies))

    # Judge the observations. The verdict follows from the findings, by the merge in verdict.py.
    judgement = judge(job, change, observed)

    # Write the record, and then the verdict file.
    verification_id = f"{started_at[:-1].replace('-', '').replace(':', '')}-{os.urandom(3).hex()}"
    notes = [*job.warnings, *judgement.notices, *judgement.notes, *_sandbox_notes(confinement, job.settings)]
    notes += _record_notes(source, record.left_out, bool(record.calls), key is not None, yields_to_the_task)
    notes += [nested_repository(str(folder.relative_to(store.workspace.root))) for folder in sorted(store.nested)]
    if change.held:
        notes.append(await offload(held_out.move_out, record.folder, executor.runs, verification_id))
    runs = sorted(executor.runs, key=lambda run: run.log)
    limitations = [*_review_limitations(job.settings, bool(record.calls)), *judgement.limitations]
    verification = Verification(
        id=verification_id,
        root=str(job.root),
        started_at=started_at,
        completed_at=verdict_file.now(),
        seconds=round(time.monotonic() - clock, 3),
        pins=job.pins,
        source=source,
        plan=job.plan,
        settings=job.settings,
        isolation=confinement.name + (", no network" if job.settings.no_network else ""),
        engine=engine_name,
        conditions=judgement.conditions,
        proof=judgement.proof,
        runs=tuple(RunEntry.of(concealed_run(run, change)) for run in runs),
        calls=tuple(record.calls),
        failing_tests=judgement.failing_tests,
        notes=tuple(notes),
        notices=judgement.notices,
        unverified=tuple(dict.fromkeys(limitations)),
        verdict_file=str(job.verdict_file) if owns_verdict_file else None,
        approved=_applicable_approvals(job.approved, source.digest, judgement),
        changed_lines=judgement.changed_lines,
        commit=captured.commit,
    )
    record.keep("change.diff", await offload(store.diff, change.trees.base, change.trees.candidate))
    if job.patch is not None:
        record.keep("change.patch", env_files.without_packed_files(job.patch))
    return await offload(record.finish, verification, job.out or job.root / RECORDS / verification_id, key)


@asynccontextmanager
async def open_executor(
    job: Job, capture: Callable[[Job, Store], Captured] | None = None
) -> AsyncIterator[OpenExecutor]:
    """For a caller that only runs commands: one at a time, with no cache and no record.

    They run on the job's change, or on the one that `capture` gives.
    """
    with scratch_space(job.root) as scratch, closing(await offload(_open_store, job, scratch)) as store:
        captured = await offload(capture or _capture, job, store)
        logs = RecordBuilder(scratch / "record", captured.mask)
        execution = await offload(_assemble, job, store, captured, scratch, logs, RunTracker())
        with closing(execution):
            await _take_first_fingerprints(execution)
            executor = Executor(execution.launcher.launch, jobs=1)
            yield OpenExecutor(store, captured.change, executor, execution.controls, captured.mask)


def _engine(job: Job) -> "Engine | None":
    if job.settings.engine in (None, "none"):
        return None
    from autocode.review.engines.table import choose_engine

    return choose_engine(job.settings, job.root)


def _open_store(job: Job, scratch: Path) -> Store:
    store = Store(locate(job.root), scratch / "store")
    store.borrowed += job.objects
    return store


def _capture(job: Job, store: Store) -> Captured:
    commit = store.resolve(f"{job.origin}^{{commit}}") if job.kind == "branch" else ""
    base, candidate = snapshot_trees(replace(job, origin=commit or job.origin), store)
    env = environment.for_checks(job.settings.pass_env)
    dependency_dirs, missing = find_dependencies(job.root, candidate.paths, env, job.settings.no_cache)
    change = capture_change(job, store, base, candidate, activated(env, job.root, dependency_dirs), missing)
    carried = file_digests(job.root, carried_files(job, store, change))
    may_be_staged: tuple[str, ...] = ()
    if job.kind == "worktree":
        may_be_staged = stageable(store, candidate.id, store.changes(base.id, candidate.id))
    source = CandidateRef(job.kind, candidate.id, job.origin, carried, may_be_staged)
    return Captured(change, source, dependency_dirs, change_mask(job, store, change.trees, carried), commit)


def _assemble(
    job: Job, store: Store, captured: Captured, scratch: Path, logs: RecordBuilder, tracker: RunTracker
) -> Execution:
    carried = captured.source.carried
    return Execution(job, store, captured.change, carried, captured.dependency_dirs, scratch, logs, tracker)


async def _take_first_fingerprints(execution: Execution) -> None:
    await offload(lambda: execution.dependencies.at_start)


@contextmanager
def _old_verdict_withdrawn(job: Job, owns_verdict_file: bool) -> Iterator[None]:
    """A run that is interrupted while it captures the change leaves no PASS. A refusal leaves all as it was."""
    if owns_verdict_file:
        outputs.refuse_tracked_state(job.verdict_file)
    if not (owns_verdict_file and job.verdict_file.is_file()):
        yield
        return
    old = job.verdict_file.read_bytes()
    _claim_outputs(job, owns_verdict_file, workspace_mask(job.root))
    try:
        yield
    except Refused:
        atomic.write(job.verdict_file, old)
        raise


def _claim_outputs(job: Job, owns_verdict_file: bool, mask: Mask) -> None:
    """Makes the folders that the results will go to, and a verdict file that says that there is no verdict yet."""
    home = job.root / HOME
    is_record_in_home = job.out is None or job.out.is_relative_to(home)
    is_verdict_in_home = owns_verdict_file and home in job.verdict_file.parents
    records = job.out.parent if job.out else job.root / RECORDS
    try:
        if is_record_in_home or is_verdict_in_home:
            writer.make_home(job.root)
        if owns_verdict_file:
            writer.withdraw_verdict(job, mask)
        records.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        text = f"Cannot write {error.filename}: {error.strerror}."
        raise Refused(text, option="Fix that, or use --state-dir and --out.") from error


def _masked(watch: Watcher, mask: Mask) -> Watcher:
    """Progress goes to the screen, so it is masked like the record."""

    def watch_masked(step: Progress) -> None:
        run = step.run
        if run:
            run = replace(run, spec=replace(run.spec, command=mask.text(run.spec.command)))
        watch(replace(step, text=mask.text(step.text), run=run))

    return watch_masked


def _applicable_approvals(approved: Collection[str], source_digest: str, judgement: Judgement) -> tuple[str, ...]:
    """The keys that lift something here. One that was given for a single source begins with its digest."""
    findings = list(judgement.proof.assessment.findings)
    for report in judgement.conditions:
        findings += report.assessment.findings
    keys = [finding.key for finding in findings] + [test.key for finding in findings for test in finding.changed]
    given = {key.removeprefix(f"{source_digest} ") for key in approved}
    return tuple(dict.fromkeys(key for key in keys if key in given))


def _sandbox_notes(confinement: Confinement, settings: Settings) -> list[str]:
    if confinement.means is None and settings.sandbox == "auto":
        return [f"Commands had a private home but no sandbox, because {confinement.obstacles}."]
    return [
        f"A command had to write to {folder}, so the sandbox could not guard your project or home, which lies there."
        for folder in confinement.exposed
    ]


def _record_notes(
    source: CandidateRef, left_out: Sequence[str], was_reviewed: bool, is_sealed: bool, yields_to_the_task: bool
) -> list[str]:
    """None of these bears on the verdict."""
    notes = [] if was_reviewed else [_NO_REVIEW]
    if source.carried:
        notes.append(
            f"These ignored files were copied into each checkout: {join_truncated(sorted(source.carried), 3)}."
        )
    if left_out:
        names = join_truncated(left_out)
        notes.append(f"These artifacts were not kept, being too large, too many or not plain files: {names}.")
    if not is_sealed:
        why = f"the key in {state_home()} cannot be read or created"
        notes.append(f"The verdict is unsealed, and the gate will not trust it: {why}.")
    if yields_to_the_task:
        notes.append("The open task has other settings, so this verdict is kept in its record only.")
    return notes


def _review_limitations(settings: Settings, was_reviewed: bool) -> list[str]:
    if not was_reviewed:
        trials = "With no reviewer, the trials with fabricated claims and a restatement were not made."
        return [_NO_REVIEW, trials] if settings.adversarial else [_NO_REVIEW]
    if settings.evidence_provenance == "live":
        return []
    return [f"The review's provenance is {settings.evidence_provenance}, so it may not have come from a real model."]
