"""What travels to a Dask worker and back, and what runs there."""

import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from autocode.batch.candidates import Candidate, files_under, working_tree
from autocode.batch.clones import Clones
from autocode.batch.verification import Outcome, verify_candidate, without_record
from autocode.batch.worker import Workers
from autocode.git.history import history
from autocode.git.patch import read_patch
from autocode.git.run import locate
from autocode.model.errors import Refused, Trouble
from autocode.model.verification import Verification
from autocode.model.version import __version__
from autocode.process.concurrency import offload
from autocode.process.credentials import is_credential
from autocode.process.installation import code_digest
from autocode.record.reader import PINS_FILE

Files = Mapping[str, tuple[int, bytes]]  # the mode and the content of each

# These describe a machine or its logins, so a worker keeps its own.
_MACHINE = re.compile(r"HOME|USER|LOGNAME|HOSTNAME|TMPDIR|(XDG|SSH|AUTOCODE)_.*|CODEX_HOME|CUDA_VISIBLE_DEVICES")
_WORKERS = Workers()


@dataclass(frozen=True, repr=False)  # Dask logs the arguments of a task that fails
class Shipment:
    candidate: Candidate  # with its patch's bytes
    holdout: Files
    env: Mapping[str, str]


@dataclass(frozen=True)
class Returned:
    outcome: Outcome
    verification: Verification | None = None
    files: Files = field(default_factory=dict)


def pack(candidate: Candidate, env: Mapping[str, str]) -> Shipment:
    """A credential travels only when --pass-env names it."""
    job = candidate.job
    if job.kind == "patch" and job.origin:
        job = replace(job, patch=read_patch(Path(job.origin)), origin="")
    elif job.kind == "branch":
        job = replace(job, origin=candidate.content)
    sent = {name: value for name, value in env.items() if name in job.settings.pass_env or not _stays(name, value)}
    holdout = read_files(job.root / job.settings.holdout) if job.settings.holdout else {}
    return Shipment(replace(candidate, job=job), holdout, sent)


def environment(sent: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """The client's variables, and so none that Dask sets for its workers, such as PYTHONHASHSEED."""
    folders = [folder for each in (sent, own) for folder in each.get("PATH", "").split(os.pathsep) if folder]
    kept = {name: value for name, value in own.items() if _stays(name, value)}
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
            raise Trouble(f"A file from the cluster, {name}, lies outside its folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode & 0o755)


def _stays(name: str, value: str) -> bool:
    return bool(_MACHINE.fullmatch(name)) or is_credential(name, value)


async def _verify(shipment: Shipment) -> Returned:
    with tempfile.TemporaryDirectory(prefix="autocode-") as name, Clones() as clones:
        folder = Path(name).resolve()
        try:
            candidate = await offload(_unpack, shipment, clones, folder / "holdout")
        except (Refused, Trouble, OSError) as error:
            reason = f"The worker on {os.uname().nodename} lacks the repository as the client has it. {error}"
            return Returned(without_record(shipment.candidate, reason, is_to_blame=False))
        outcome, record = await verify_candidate(candidate, folder)
        if record is None:
            return Returned(outcome)
        (record.folder / PINS_FILE).unlink()
        return Returned(outcome, record.verification, read_files(record.folder))


def _unpack(shipment: Shipment, clones: Clones, holdout: Path) -> Candidate:
    candidate, job = shipment.candidate, shipment.candidate.job
    commits = [job.base, *([job.origin] if job.kind == "branch" else [])]
    workspace = locate(clones.root(candidate.url, commits) if candidate.url else job.root)
    with history(workspace) as past:
        for commit in commits:
            past.commit(commit, str(workspace.root))
    if job.kind == "worktree" and working_tree(workspace.root) != candidate.content:
        raise Trouble("Its working tree differs. Give the candidate as a patch or a branch.")
    write_files(holdout, shipment.holdout)
    settings = replace(job.settings, holdout=str(holdout)) if shipment.holdout else job.settings
    return replace(candidate, job=replace(job, root=workspace.root, settings=settings))
