"""One batch, from its entries to its rows: what is still to do, on which workers, and in what order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from autocode.batch import shards
from autocode.batch.candidates import Candidate, refuse_impossible_name, resolve_all
from autocode.batch.clones import Clones
from autocode.batch.entries import Entry, from_objects, refuse_repeats
from autocode.batch.folder import BatchFolder, BatchResult, Header, claimed
from autocode.batch.local import Finished, LocalBackend, cpu_count, without_record
from autocode.batch.swebench import reports
from autocode.git.staleness import file_digests
from autocode.model.errors import Refused, Trouble
from autocode.process import seal
from autocode.record import reader, writer
from autocode.record.secrets import workspace_mask

RowWatcher = Callable[[BatchResult | None, int, int], None]  # a new row (None at the start), rows so far, rows in all
_WAKE_SECONDS = 5  # how often a waiting batch asks for the capacity again
_ROUND_PER_PLACE = 25  # failures are repeated after each round, so that an interruption loses few of them


class Backend(Protocol):
    """Where candidates are verified: on this machine, or on a cluster."""

    def capacity(self) -> int:
        """How many candidates may be submitted and unfinished."""

    def is_parallel(self) -> bool:
        """Whether several candidates may have run at once."""

    def submit(self, candidate: Candidate, out: Path) -> Future[Any]: ...

    def receive(self, candidate: Candidate, future: Future[Any], out: Path) -> Finished: ...

    def close(self) -> None:
        """Cancels what is under way."""


def verify_many(
    candidates: Iterable[Mapping[str, Any]],
    out: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: str = "1/1",
    **defaults: Any,
) -> list[BatchResult]:
    """`autocode batch` as a function. Each candidate has an `id` and the keywords of `verify`, over the `defaults`."""
    objects = ((f"Candidate {number}", candidate) for number, candidate in enumerate(candidates, 1))
    return run_batch(from_objects(objects, defaults), Path(out), workers, scheduler, shard)


def run_batch(
    entries: Sequence[Entry],
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: str = "1/1",
    instances: Sequence[str] = (),
    watch: RowWatcher = lambda *_: None,
) -> list[BatchResult]:
    """The rows of this shard, in the entries' order. `instances` are the ids of all SWE-bench instances."""
    _refuse_bad_usage(entries, workers, scheduler)
    number, count = shards.parse_shard(shard)
    ours = [entry for entry in entries if shards.shard_of(entry.id, count) == number]
    refuse_impossible_name("--out", out)
    out = Path(os.path.abspath(out))
    ids = [entry.id for entry in ours]
    report_paths = reports.paths(out, [entry.id for entry in ours if entry.prediction])
    with ExitStack() as stack:
        clones = stack.enter_context(Clones())
        candidates = resolve_all(ours, clones, is_local=scheduler is None)
        batch = shards.batch_digest(entries)
        header = Header(batch=batch, shard=(number, count), candidates=len(ids), ids=ids, instances=list(instances))
        _prepare_place(out, {candidate.job.root for candidate in candidates})
        size = min(workers or cpu_count(), len(ours) or 1)
        backend = stack.enter_context(closing(_backend(size, scheduler)))
        key = seal.load_key(create=True)
        folder = stack.enter_context(claimed(out, header, report_paths))
        due = [candidate for candidate in candidates if not _has_reusable_row(candidate, folder, key)]
        folder.withdraw(candidate.id for candidate in due)
        kept = len(candidates) - len(due)
        watch(None, kept, len(candidates))
        for done, row in enumerate(_rows(backend, due, folder), kept + 1):
            folder.add(row.sealed(key))
            watch(row, done, len(candidates))
        folder.finish(header)
        reports.write_summaries(folder, header)
    return [folder.rows[name] for name in ids]


def _refuse_bad_usage(entries: Sequence[Entry], workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise Refused("--workers is for this machine, and --scheduler for a cluster. Give one of them.")
    if workers is not None and workers < 1:
        raise Refused(f"--workers must be a positive number, not {workers}.")
    if not entries:
        raise Refused("The batch has no candidates. Give it at least one.")
    refuse_repeats(entries)


def _prepare_place(out: Path, roots: Iterable[Path]) -> None:
    """Refuses `out` wherever a repository would refuse a single record."""
    for root in roots:
        writer.refuse_unfit_place(root, out / "records" / "new" if out.is_dir() else out)
        if out.is_relative_to(root / reader.HOME):
            writer.make_home(root)


def _backend(size: int, scheduler: str | None) -> Backend:
    if scheduler is None:
        return LocalBackend(size)
    from autocode.batch.remote import ClusterBackend  # only a cluster needs it

    return ClusterBackend(scheduler)


def _has_reusable_row(candidate: Candidate, folder: BatchFolder, key: bytes | None) -> bool:
    """A row with no reward is tried again, and one that we did not seal is not believed."""
    row = folder.rows.get(candidate.id)
    if row is None or row.reward is None or not row.is_sealed_with(key):
        return False
    if row.resolved is not None and not (folder.path / row.id / reports.REPORT).is_file():
        return False
    try:
        carried = reader.load_unchecked(folder.path / row.record).verification.source.carried if row.record else {}
    except (reader.Damaged, Refused):
        return False
    return row.digest == candidate.digest(
        replace(candidate.contents, carried=file_digests(candidate.job.root, carried))
    )


def _rows(backend: Backend, candidates: Sequence[Candidate], folder: BatchFolder) -> Iterator[BatchResult]:
    mask_of = cache(workspace_mask)
    for candidate, finished in _verify_all(backend, candidates, folder):
        row = finished.row.model_copy(
            update={"digest": candidate.digest(finished.verified) if finished.verified else ""}
        )
        if row.record is None:  # a record's reasons are masked already
            row = row.masked(mask_of(candidate.job.root))
        if candidate.prediction:
            row = reports.write_report(folder.path, row, candidate.prediction, finished.grade)
        yield row


def _verify_all(
    backend: Backend, candidates: Sequence[Candidate], folder: BatchFolder
) -> Iterator[tuple[Candidate, Finished]]:
    """A candidate that fails beside others is verified again alone. Those with an exclusive condition come last."""
    for candidate in candidates:
        if candidate.obstacle:
            folder.free_record_name(candidate.id)
            finished = without_record(candidate, candidate.obstacle, is_to_blame=True)
            yield candidate, replace(finished, verified=candidate.contents)
    runnable = [candidate for candidate in candidates if not candidate.obstacle]
    sharing = [candidate for candidate in runnable if not candidate.is_exclusive]
    while sharing:
        size = _ROUND_PER_PLACE * backend.capacity()
        this_round, sharing, failed = sharing[:size], sharing[size:], []
        for candidate, finished in _completed(backend, this_round, folder, backend.capacity):
            if finished.may_have_collided and len(this_round) > 1 and backend.is_parallel():
                failed.append(candidate)
            else:
                yield candidate, finished
        yield from _completed(backend, failed, folder, lambda: min(1, backend.capacity()))
    exclusive = [candidate for candidate in runnable if candidate.is_exclusive]
    yield from _completed(backend, exclusive, folder, lambda: min(1, backend.capacity()))


def _completed(
    backend: Backend, candidates: Sequence[Candidate], folder: BatchFolder, capacity: Callable[[], int]
) -> Iterator[tuple[Candidate, Finished]]:
    waiting = deque(candidates)
    running: dict[Future[Any], Candidate] = {}
    while waiting or running:
        places = capacity()
        while waiting and len(running) < places:
            candidate = waiting.popleft()
            candidate = replace(candidate, record=folder.free_record_name(candidate.id))
            try:
                running[backend.submit(candidate, folder.path)] = candidate
            except (Refused, OSError) as error:  # its files have gone while it waited
                yield candidate, without_record(candidate, str(error), is_to_blame=False)
        for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
            candidate = running.pop(future)
            if not future.cancelled() and (failure := future.exception()):
                reason = str(failure) if isinstance(failure, Trouble) else f"Its worker failed: {failure!r}."
                yield candidate, without_record(candidate, reason, is_to_blame=False)
            else:
                yield candidate, backend.receive(candidate, future, folder.path)
