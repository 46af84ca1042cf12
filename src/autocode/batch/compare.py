"""Verifies rival candidates for one task, runs each on the others' new tests, and ranks them."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from autocode.batch import cross_tests
from autocode.batch.candidates import Candidate, resolve_all
from autocode.batch.clones import Clones
from autocode.batch.driver import Watcher, run_batch
from autocode.batch.entries import Entry
from autocode.batch.local import LocalPool, cpu_count
from autocode.batch.results import BatchResult
from autocode.model.errors import Trouble
from autocode.process.credentials import Mask
from autocode.record import reader
from autocode.record.secrets import workspace_mask

T = TypeVar("T")
_SOURCES_OF_CONDITIONS = ("criteria", "criteria_file", "criteria_ref", "spec")


@dataclass(frozen=True)
class Ranked:
    row: BatchResult
    fails: Mapping[str, list[str]]  # the others' tests that it fails, by their candidate
    own_tests: int = 0


def compare(
    names: Sequence[str], options: Mapping[str, Any], out: Path, workers: int | None, watch: Watcher
) -> list[Ranked]:
    """The best first. Each name is a patch file, or else a revision."""
    shared = {"auto": not any(key in options for key in _SOURCES_OF_CONDITIONS), **options}
    entries = [
        Entry(f"Candidate {number}", name, {**shared, "patch" if os.path.isfile(name) else "branch": name})
        for number, name in enumerate(names, 1)
    ]
    rows = run_batch(entries, out, workers, watch=watch)
    with Clones() as clones:
        return rank(_cross_tested(resolve_all(entries, clones, is_local=False), rows, out, workers))


def _cross_tested(
    candidates: Sequence[Candidate], rows: Sequence[BatchResult], out: Path, workers: int | None
) -> list[Ranked]:
    jobs = {each.id: each.job for each, row in zip(candidates, rows, strict=True) if row.record}
    old = {row.id: _old_tests(out / row.record) for row in rows if row.record}
    size = 1 if any(each.is_exclusive for each in candidates) else workers or cpu_count()
    mask = workspace_mask(candidates[0].job.root)
    with closing(LocalPool(size)) as pool:
        tests = _results(
            {name: pool.call(partial(cross_tests.own_tests, jobs[name], old[name])) for name in jobs}, mask
        )
        rivals = {name: {other: each for other, each in tests.items() if other != name and each.ids} for name in jobs}
        fails = _results(
            {name: pool.call(partial(cross_tests.failures, jobs[name], rivals[name])) for name in jobs}, mask
        )
    shown = {
        name: {rival: list(map(mask.text, failed)) for rival, failed in by_rival.items()}
        for name, by_rival in fails.items()
    }
    return [Ranked(row, shown.get(row.id, {}), len(tests[row.id].ids) if row.record else 0) for row in rows]


def rank(found: Sequence[Ranked]) -> list[Ranked]:
    """A failing candidate's tests may expect the wrong thing, so they only break ties."""
    passing = {each.row.id for each in found if each.row.verdict == "PASS"}

    def place(each: Ranked) -> tuple[int, ...]:
        standing = ("PASS", "UNVERIFIED", "FAIL").index(each.row.verdict) if each.row.record else 3
        trusted = sum(len(tests) for name, tests in each.fails.items() if name in passing)
        return standing, trusted, sum(map(len, each.fails.values()))

    return sorted(found, key=place)


def _old_tests(record: Path) -> frozenset[str]:
    try:
        verification = reader.load(record).verification
    except reader.Damaged:  # there is no key to seal it with, so every test in its changed files counts
        return frozenset()
    on_base = {
        name for run in verification.runs if run.side == "base" for name in run.tests if run.tests[name] == "passed"
    }
    return frozenset(on_base - set(verification.proof.fail_to_pass))


def _results(futures: Mapping[str, Future[T | Trouble]], mask: Mask) -> dict[str, T]:
    found = {}
    for name, future in futures.items():
        if isinstance(result := future.result(), Trouble):
            raise Trouble(mask.text(f"{name} could not be compared with the others: {result}"))
        found[name] = result
    return found
