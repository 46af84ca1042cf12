"""Verifies candidates on a Dask cluster: the client's side, what travels, and the worker's side.

Records come back as data and are sealed by the client, so no key travels.
"""

import logging
import os
import re
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from autocode.batch.candidates import Candidate, files_under, tree_of
from autocode.batch.clones import Clones
from autocode.batch.local import Finished, verify_candidate, without_record
from autocode.batch.worker import Workers
from autocode.git.history import history
from autocode.git.patch import read_patch
from autocode.git.run import locate
from autocode.model.errors import Refused, Trouble
from autocode.model.verification import Verification
from autocode.model.version import __version__
from autocode.process import seal
from autocode.process.concurrency import offload
from autocode.process.credentials import is_credential
from autocode.process.installation import code_digest
from autocode.record import writer
from autocode.record.reader import PINS_FILE

CONNECT_SECONDS = 30
NO_WORKER_SECONDS = 1800  # a queueing system may take a while to start them

Files = Mapping[str, tuple[int, bytes]]  # the mode and the content, by path

# These describe a machine or its logins, so a worker keeps its own.
_MACHINE = re.compile(r"HOME|USER|LOGNAME|HOSTNAME|TMPDIR|(XDG|SSH|AUTOCODE)_.*|CODEX_HOME|CUDA_VISIBLE_DEVICES")
_WORKERS = Workers()


@dataclass(frozen=True, repr=False)  # Dask logs the arguments of a task that fails
class Shipment:
    """What a worker is sent."""

    candidate: Candidate  # with its patch's bytes
    holdout: Files
    env: Mapping[str, str]


@dataclass(frozen=True)
class Returned:
    """What a worker sends back."""

    finished: Finished
    verification: Verification | None = None
    files: Files = field(default_factory=dict)  # of the record


class ClusterBackend:
    def __init__(self, address: str) -> None:
        self._env = dict(os.environ)
        try:
            dask = import_module("distributed")
        except ImportError as error:
            raise Refused(
                "--scheduler needs Dask. Install it with `pip install 'autocode-verify[cluster]'`."
            ) from error
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a traceback for a lost scheduler
        try:
            self._client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise Refused(
                f"--scheduler: {error}. Start `dask scheduler`, and give the address that it prints."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._saw_a_worker = time.monotonic()
        self._most_threads = 0

    def capacity(self) -> int:
        """Asked again and again, since workers come and go."""
        try:
            threads: int = sum(self._client.nthreads().values())
        except Exception as error:  # a closed client raises several kinds
            raise _lost_scheduler() from error
        self._most_threads = max(threads, self._most_threads)
        if threads:
            self._saw_a_worker = time.monotonic()
        elif time.monotonic() - self._saw_a_worker > NO_WORKER_SECONDS:
            raise Trouble("The cluster has had no worker for 30 minutes. Start some, and run the batch again.")
        return 2 * threads + 8  # tasks that wait are what makes an adaptive cluster grow

    def is_parallel(self) -> bool:
        self.capacity()
        return self._most_threads > 1

    def submit(self, candidate: Candidate, out: Path) -> Future[Any]:
        shipment = pack(candidate, self._env)
        try:
            future: Future[Any] = self._executor.submit(partial(run_on_worker, release(), shipment))
        except Exception as error:  # a closed client raises several kinds
            raise _lost_scheduler() from error
        return future

    def receive(self, candidate: Candidate, future: Future[Any], out: Path) -> Finished:
        if future.cancelled():
            raise _lost_scheduler()
        returned: Returned = future.result()
        if returned.verification and returned.finished.row.record:
            _seal(candidate, returned, out / candidate.record)
        return returned.finished

    def close(self) -> None:
        """The scheduler cancels a departed client's tasks, and each worker then ends its commands."""
        self._client.close()


def _lost_scheduler() -> Trouble:
    return Trouble("The Dask scheduler has gone. The finished rows are kept: run the batch again to go on.")


def _seal(candidate: Candidate, returned: Returned, folder: Path) -> None:
    """The record is made to name this machine's paths, so that it can be rechecked here."""
    theirs, job = returned.verification, candidate.job
    assert theirs
    settings = replace(theirs.settings, holdout=job.settings.holdout)
    pins = replace(job, plan=theirs.plan, settings=settings).pins
    source = replace(theirs.source, origin=job.origin)
    ours = replace(theirs, root=str(job.root), source=source, settings=settings, pins=pins)
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="autocode-") as staging:
        write_files(Path(staging), returned.files)
        writer.write(ours, Path(staging), folder, seal.load_key(create=True))


def pack(candidate: Candidate, env: Mapping[str, str]) -> Shipment:
    """A credential travels only when --pass-env names it."""
    job = candidate.job
    if job.kind == "patch" and job.origin:
        job = replace(job, patch=read_patch(Path(job.origin)), origin="")
    elif job.kind == "branch":
        with history(locate(job.root)) as past:
            job = replace(job, origin=past.commit(job.origin, "--branch"))
    passed = job.settings.pass_env
    sent = {name: value for name, value in env.items() if name in passed or not _stays_on_its_machine(name, value)}
    holdout = read_files(job.root / job.settings.holdout) if job.settings.holdout else {}
    return Shipment(replace(candidate, job=job), holdout, sent)


def environment(sent: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """The client's variables with the worker's own logins. Those that Dask sets, such as PYTHONHASHSEED, are gone."""
    search_path = sent.get("PATH", "").split(os.pathsep) + own.get("PATH", "").split(os.pathsep)
    folders = [folder for folder in search_path if folder]
    kept = {name: value for name, value in own.items() if _stays_on_its_machine(name, value)}
    return {**kept, **sent, "PATH": os.pathsep.join(dict.fromkeys(folders))}


def release() -> str:
    return f"{__version__} (code {code_digest()[:16]})"


def run_on_worker(clients_release: str, shipment: Shipment) -> Returned:
    """The Dask task. The verification has a process of its own, which outlives neither the task nor the worker."""
    from distributed import get_worker

    if clients_release != release():
        raise Trouble(
            f"A worker has autocode {release()}, and the client {clients_release}."
            " Install the same on both, and start the worker again."
        )
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    env = environment(shipment.env, os.environ)
    return _WORKERS.call(partial(_verify, shipment), env, lambda: task.state == "cancelled")


def read_files(folder: Path) -> Files:
    return {name: ((folder / name).stat().st_mode, (folder / name).read_bytes()) for name in files_under(folder)}


def write_files(folder: Path, files: Files) -> None:
    for name, (mode, content) in files.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise Trouble(f"A file from the cluster, {name}, lies outside its folder. Check what runs on the workers.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode & 0o755)


def _stays_on_its_machine(name: str, value: str) -> bool:
    return bool(_MACHINE.fullmatch(name)) or is_credential(name, value)


async def _verify(shipment: Shipment) -> Returned:
    with tempfile.TemporaryDirectory(prefix="autocode-") as name, Clones() as clones:
        folder = Path(name).resolve()
        try:
            candidate = await offload(_unpack, shipment, clones, folder / "holdout")
        except (Refused, Trouble, OSError) as error:
            reason = f"The worker on {os.uname().nodename} does not have the same repository as the client. {error}"
            return Returned(without_record(shipment.candidate, reason, is_to_blame=False))
        finished, record = await verify_candidate(candidate, folder)
        if record is None:
            return Returned(finished)
        (record.folder / PINS_FILE).unlink()
        return Returned(finished, record.verification, read_files(record.folder))


def _unpack(shipment: Shipment, clones: Clones, holdout: Path) -> Candidate:
    candidate, job = shipment.candidate, shipment.candidate.job
    commits = [job.base, job.origin] if job.kind == "branch" else [job.base]
    workspace = locate(clones.root(candidate.url, commits) if candidate.url else job.root)
    with history(workspace) as past:
        for commit in commits:
            past.commit(commit, str(workspace.root))
    if job.kind == "worktree" and tree_of(replace(job, root=workspace.root)) != candidate.contents.change:
        raise Trouble("Its working tree differs. Give the candidate as a patch or a branch.")
    write_files(holdout, shipment.holdout)
    settings = replace(job.settings, holdout=str(holdout)) if shipment.holdout else job.settings
    return replace(candidate, job=replace(job, root=workspace.root, settings=settings))
