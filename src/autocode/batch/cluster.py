"""Runs candidates on a Dask cluster. Their records come back as data and are sealed here, so no key travels."""

import os
import tempfile
import time
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from autocode.batch import remote
from autocode.batch.candidates import Candidate
from autocode.batch.verification import Outcome
from autocode.model.errors import Refused, Trouble
from autocode.record import seal, writer

CONNECT_SECONDS = 30
NO_WORKER_SECONDS = 1800  # a queueing system may take a while to start them


class ClusterPool:
    def __init__(self, address: str) -> None:
        self._env = dict(os.environ)
        try:
            dask = import_module("distributed")
        except ImportError as error:
            raise Refused(
                "--scheduler needs Dask. Install it with `pip install 'autocode-verify[cluster]'`."
            ) from error
        try:
            self._client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Refused(
                f"--scheduler: {error}. Start `dask scheduler`, and give the address that it prints."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._saw_a_worker = time.monotonic()

    def capacity(self) -> int:
        """Asked again and again, since workers come and go."""
        try:
            threads: int = sum(self._client.nthreads().values())
        except Exception as error:  # a closed client raises several kinds
            raise _lost_scheduler() from error
        if threads:
            self._saw_a_worker = time.monotonic()
        elif time.monotonic() - self._saw_a_worker > NO_WORKER_SECONDS:
            raise Trouble("The cluster has had no worker for 30 minutes. Start some, and run the batch again.")
        return 2 * threads + 8  # tasks that wait are what makes an adaptive cluster grow

    def submit(self, candidate: Candidate, out: Path) -> Future[Any]:
        shipment = remote.pack(candidate, self._env)
        future: Future[Any] = self._executor.submit(partial(remote.run_on_worker, remote.release(), shipment))
        return future

    def receive(self, candidate: Candidate, future: Future[Any], out: Path) -> Outcome:
        if future.cancelled():
            raise _lost_scheduler()
        returned: remote.Returned = future.result()
        if returned.verification and returned.outcome.row.record:
            _seal(candidate, returned, out / candidate.record)
        return returned.outcome

    def close(self) -> None:
        """The scheduler cancels a departed client's tasks, and each worker then ends its commands."""
        self._client.close()


def _lost_scheduler() -> Trouble:
    return Trouble("The Dask scheduler has gone. The finished rows are kept: run the batch again to go on.")


def _seal(candidate: Candidate, returned: remote.Returned, folder: Path) -> None:
    """The record is made to name this machine's paths, so that it can be rechecked here."""
    theirs, job = returned.verification, candidate.job
    assert theirs
    settings = replace(theirs.settings, holdout=job.settings.holdout)
    pins = replace(job, plan=theirs.plan, settings=settings).pins
    source = replace(theirs.source, origin=job.origin)
    ours = replace(theirs, root=str(job.root), source=source, settings=settings, pins=pins)
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="autocode-") as staging:
        remote.write_files(Path(staging), returned.files)
        writer.write(ours, Path(staging), folder, seal.load_key(create=True))
