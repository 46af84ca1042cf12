"""Verifies rival candidates for one task, runs each on the others' new tests, and ranks them."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from autocode.adversarial.added_tests import RunOne, failing_again, results_in, run_added
from autocode.batch.candidates import Candidate, resolve_all
from autocode.batch.clones import Clones
from autocode.batch.driver import RowWatcher, run_batch
from autocode.batch.entries import Entry
from autocode.batch.folder import BatchResult
from autocode.batch.local import LocalBackend, cpu_count
from autocode.git.store import Store
from autocode.model.change import ChangeSet
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.pipeline.verify import open_executor
from autocode.process.credentials import Mask
from autocode.process.spawn import Limit
from autocode.record import reader
from autocode.record.secrets import workspace_mask

T = TypeVar("T")
_SOURCES_OF_CONDITIONS = ("criteria", "criteria_file", "criteria_ref", "spec")
_BEST_FIRST = ("PASS", "UNVERIFIED", "FAIL", "not verified at all")


@dataclass(frozen=True)
class Ranked:
    row: BatchResult
    fails: Mapping[str, list[str]]  # the others' tests that it fails, by their candidate
    own_tests: int = 0


@dataclass(frozen=True)
class _NewTests:
    files: Mapping[str, tuple[bytes, str]] = field(default_factory=dict)  # content and mode, helpers included
    to_run: tuple[str, ...] = ()  # the files that hold tests
    ids: frozenset[str] = frozenset()  # the tests that pass on their own candidate


def compare_candidates(
    names: Sequence[str], options: Mapping[str, Any], out: Path, workers: int | None, watch: RowWatcher
) -> list[Ranked]:
    """The best comes first. Each name is a patch file, or else a revision."""
    has_criteria = any(key in options for key in _SOURCES_OF_CONDITIONS)
    entries = []
    for number, name in enumerate(names, 1):
        kind = "patch" if os.path.isfile(name) else "branch"
        entries.append(Entry(f"Candidate {number}", name, {"auto": not has_criteria, **options, kind: name}))
    rows = run_batch(entries, out, workers, watch=watch)
    with Clones() as clones:
        return rank(_cross_tested(resolve_all(entries, clones, is_local=False), rows, out, workers))


def rank(candidates: Sequence[Ranked]) -> list[Ranked]:
    """A failing candidate's tests may expect the wrong thing, so they only break ties."""
    passing = {candidate.row.id for candidate in candidates if candidate.row.verdict == "PASS"}

    def badness(candidate: Ranked) -> tuple[int, int, int]:
        standing = _BEST_FIRST.index(candidate.row.verdict if candidate.row.record else _BEST_FIRST[-1])
        trusted_failures = sum(len(tests) for rival, tests in candidate.fails.items() if rival in passing)
        return standing, trusted_failures, sum(map(len, candidate.fails.values()))

    return sorted(candidates, key=badness)


def _cross_tested(
    candidates: Sequence[Candidate], rows: Sequence[BatchResult], out: Path, workers: int | None
) -> list[Ranked]:
    """Only candidates that have a record take part."""
    old_tests = {row.id: _old_tests(out / row.record) for row in rows if row.record}
    jobs = {candidate.id: candidate.job for candidate in candidates if candidate.id in old_tests}
    size = 1 if any(candidate.is_exclusive for candidate in candidates) else workers or cpu_count()
    mask = workspace_mask(candidates[0].job.root)
    with closing(LocalBackend(size)) as backend:
        searches = {name: partial(_new_tests, job, old_tests[name]) for name, job in jobs.items()}
        new_tests = _in_workers(backend, searches, mask)
        cross_runs = {}
        for name, job in jobs.items():
            rivals = {rival: tests for rival, tests in new_tests.items() if rival != name and tests.ids}
            cross_runs[name] = partial(_failures, job, rivals)
        failures = _in_workers(backend, cross_runs, mask)
    unranked = []
    for row in rows:
        fails = {rival: list(map(mask.text, tests)) for rival, tests in failures.get(row.id, {}).items()}
        unranked.append(Ranked(row, fails, len(new_tests[row.id].ids) if row.record else 0))
    return unranked


def _old_tests(record: Path) -> frozenset[str]:
    """The tests that passed on the base already."""
    try:
        verification = reader.load(record).verification
    except reader.Damaged:  # there is no key to seal it with, so every test in its changed files counts
        return frozenset()
    base_runs = [run for run in verification.runs if run.side == "base"]
    passed = {test_id for run in base_runs for test_id, outcome in run.tests.items() if outcome == "passed"}
    return frozenset(passed - set(verification.proof.fail_to_pass))


def _in_workers(backend: LocalBackend, work: Mapping[str, Callable[[], Awaitable[T]]], mask: Mask) -> dict[str, T]:
    """Does each candidate's work in a worker process, and gives the results by candidate."""
    futures = {name: backend.call(partial(_or_trouble, call)) for name, call in work.items()}
    results = {}
    for name, future in futures.items():
        result: T | Trouble = future.result()
        if isinstance(result, Trouble):
            raise Trouble(mask.text(f"{name} could not be compared with the others: {result}"))
        results[name] = result
    return results


async def _or_trouble(work: Callable[[], Awaitable[T]]) -> T | Trouble:
    """An error that left this function would end its worker process."""
    try:
        return await work()
    except (Refused, Trouble, OSError) as error:
        return Trouble(str(error))


async def _new_tests(job: Job, old_tests: frozenset[str]) -> _NewTests:
    async with _opened(job) as (store, change, run):
        paths = [path for path, file in change.files.items() if file.role == "test" and not file.is_deleted]
        to_run = tuple(path for path in paths if change.files[path].holds_tests)
        if not to_run:
            return _NewTests()
        first_run = await run_added(run, change, job.plan.commands, change.trees.candidate, to_run, ())
        results = results_in(first_run, to_run) if first_run else []
        passed = {test.id for test in results if test.outcome == "passed"}
        entries = store.entries(change.trees.candidate)
        files = {path: (store.read(entries[path]), entries[path].mode) for path in paths}
        return _NewTests(files, to_run, frozenset(passed - old_tests))


async def _failures(job: Job, rivals: Mapping[str, _NewTests]) -> dict[str, list[str]]:
    """The tests of each rival that fail here. One that does not load, or needs a name that is absent, is left out."""
    failures = {}
    async with _opened(job) as (store, change, run):
        for rival, tests in rivals.items():
            added = {path: store.add(content, mode) for path, (content, mode) in tests.files.items()}
            tree = store.edited(change.trees.candidate, added)
            first_run = await run_added(run, change, job.plan.commands, tree, tests.to_run, tests.files)
            failed = await failing_again(run, change, first_run, tests.to_run) if first_run else []
            failures[rival] = [test.id for test in failed if test.id in tests.ids]
    return failures


@asynccontextmanager
async def _opened(job: Job) -> AsyncIterator[tuple[Store, ChangeSet, RunOne]]:
    async with open_executor(job) as opened:
        yield opened.store, opened.change, lambda spec: opened.executor.run(spec, Limit(job.settings.check_timeout))
