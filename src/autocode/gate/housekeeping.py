"""Keeps the gate's own records and state within bounds. It never touches a record that the user asked for."""

import contextlib
import os
import re
import time
from pathlib import Path

from autocode.execution.scratch import remove
from autocode.gate import approvals, storage
from autocode.git.history import history
from autocode.git.run import locate
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.record import reader, upgrade, verdict_file
from autocode.record.reader import PINS_FILE, RECORDS, Record
from autocode.verdict import decide

KEPT = 20
KEPT_WAITING = 100  # further records that wait for a person
_MOST_VERDICTS = 50  # the newest verdict files, whose records are kept too
_SECONDS_UNUSED = 30 * 86_400
_MARK = ".gate"  # a record's seal leaves out hidden files
_WAITING = "waiting\n"
_USUAL_NAME = re.compile(r"\d{8}T[\d.]+-[0-9a-f]{6}")  # a record that was given another name is the user's


def after_verifying(job: Job, record: Record) -> None:
    """Marks `record` as the gate's, and prunes. Whatever fails here is tried again next time, and costs no verdict."""
    with contextlib.suppress(OSError, Refused, Trouble):
        _mark(record)
        _mark_existing_records(job.root)
        _prune_records(job)
        prune_worktrees(unused_for=_SECONDS_UNUSED)


def prune_worktrees(unused_for: float = 0) -> int:
    """Removes the state of worktrees that are gone. One may only be out of reach, hence `unused_for`, in seconds."""
    gone = [folder for folder in storage.folders() if _is_abandoned(folder, unused_for)]
    for folder in gone:
        remove(folder)
    return len(gone)


def _is_abandoned(folder: Path, unused_for: float) -> bool:
    try:
        age = time.time() - folder.stat().st_mtime
        root = storage.root_of(folder) or upgrade.worktree_of_state(folder)
        if root is None:  # without a task, such state is worthless once it is old
            return age > _SECONDS_UNUSED and not (folder / "task.json").exists()
    except OSError:
        return False
    return _is_gone(root) and (not unused_for or age > unused_for)


def _is_gone(root: Path) -> bool:
    try:
        os.lstat(root / ".git")
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _mark(record: Record) -> None:
    verification = record.verification
    waits = decide(verification).verdict == "UNVERIFIED" and approvals.waiting(verdict_file.summarize(verification))
    (record.folder / _MARK).write_text(_WAITING if waits else "")


def _mark_existing_records(root: Path) -> None:
    """Marks the records that `upgrade` takes for the gate's, once in a worktree.

    From then on, a record with no mark is known to be the user's.
    """
    done = storage.folder(root) / "records-marked"
    if done.exists():
        return
    unmarked = [folder for folder in _records(root) if not (folder / _MARK).exists()]
    with history(locate(root)) as past:
        for folder in unmarked:
            with contextlib.suppress(reader.Damaged, Refused):
                record = reader.load_unchecked(folder)
                if upgrade.is_the_gates_record(record.verification, is_commit=lambda name: bool(past.find(name))):
                    _mark(record)
    done.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    done.touch()


def _prune_records(job: Job) -> None:
    marked = [folder for folder in _records(job.root) if (folder / _MARK).is_file()]
    marked.sort(key=lambda folder: (folder / PINS_FILE).stat().st_mtime_ns, reverse=True)
    older = marked[KEPT:]
    if not older:
        return
    waiting = [folder.name for folder in older if (folder / _MARK).read_bytes() == _WAITING.encode()]
    needed = {*waiting[:KEPT_WAITING], *_named_by_verdicts(job.verdict_file.parent)}
    for folder in older:
        if folder.name not in needed:
            remove(folder)


def _named_by_verdicts(state_dir: Path) -> list[str]:
    files = sorted(state_dir.glob("verdict-*.json"), key=lambda path: -path.lstat().st_mtime)
    return [Path(verdict.record).name for verdict in map(verdict_file.read, files[:_MOST_VERDICTS]) if verdict]


def _records(root: Path) -> list[Path]:
    folders = [path.parent for path in (root / RECORDS).glob(f"*/{PINS_FILE}")]
    return [folder for folder in folders if _USUAL_NAME.fullmatch(folder.name) and not folder.is_symlink()]
