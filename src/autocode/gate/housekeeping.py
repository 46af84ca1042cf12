"""Keeps the gate's own records and state within bounds. It never touches a record that the user asked for."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from autocode.checkout.git import locate
from autocode.checkout.repository import history
from autocode.checkout.scratch import remove
from autocode.gate import approvals, storage
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.verification import Verification
from autocode.record import reader, verdict_file
from autocode.record.reader import PINS_FILE, Record
from autocode.record.writer import RECORDS
from autocode.verdict import decide

KEPT = 20
KEPT_WAITING = 100
_MOST_VERDICTS = 50
_SECONDS_UNUSED = 30 * 86_400
_MARK = ".gate"  # a record's seal leaves out hidden files
_WAITING = "waiting\n"
_USUAL_NAME = re.compile(r"\d{8}T[\d.]+-[0-9a-f]{6}")  # a record that was given another name is the user's


def after_verifying(job: Job, record: Record) -> None:
    """Marks `record` as the gate's, and prunes. Whatever fails here is tried again next time, and costs no verdict."""
    with contextlib.suppress(OSError, Refused, Trouble):
        _mark(record)
        _mark_earlier_releases(job.root)
        _prune_records(job)
        prune_worktrees(unused_for=_SECONDS_UNUSED)


def prune_worktrees(unused_for: float = 0) -> int:
    """Removes the state of worktrees that are gone. One may only be out of reach, hence `unused_for`, in seconds."""
    gone = [folder for folder in storage.folders() if _is_abandoned(folder, unused_for)]
    for folder in gone:
        remove(folder)
    return len(gone)


def _is_abandoned(folder: Path, unused_for: float) -> bool:
    """Earlier releases noted the worktree only with a task or an approval. The rest is worthless once it is old."""
    try:
        age, root = time.time() - folder.stat().st_mtime, storage.root_of(folder)
        if root is None:
            return age > _SECONDS_UNUSED and not (folder / "task.json").exists()
    except OSError:
        return False
    try:
        os.lstat(root / ".git")
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError) and (not unused_for or age > unused_for)
    return False


def _mark(record: Record) -> None:
    verification = record.verification
    waits = decide(verification).verdict == "UNVERIFIED" and approvals.waiting(verdict_file.summarize(verification))
    (record.folder / _MARK).write_text(_WAITING if waits else "")


def _prune_records(job: Job) -> None:
    marked = [folder for folder in _records(job.root) if (folder / _MARK).is_file()]
    marked.sort(key=lambda folder: (folder / PINS_FILE).stat().st_mtime_ns, reverse=True)
    older = marked[KEPT:]
    waiting = [folder for folder in older if (folder / _MARK).read_bytes() == _WAITING.encode()]
    needed = {*(folder.name for folder in waiting[:KEPT_WAITING]), *(_named_by_verdicts(job) if older else ())}
    for folder in older:
        if folder.name not in needed:
            remove(folder)


def _named_by_verdicts(job: Job) -> Iterator[str]:
    files = sorted(job.verdict_file.parent.glob("verdict-*.json"), key=lambda path: -path.lstat().st_mtime)
    return (Path(verdict.record).name for verdict in map(verdict_file.read, files[:_MOST_VERDICTS]) if verdict)


def _records(root: Path) -> list[Path]:
    folders = (path.parent for path in (root / RECORDS).glob(f"*/{PINS_FILE}"))
    return [folder for folder in folders if _USUAL_NAME.fullmatch(folder.name) and not folder.is_symlink()]


def _mark_earlier_releases(root: Path) -> None:
    """Done once, since from then on a record with no mark is known to be the user's."""
    done = storage.folder(root) / "records-marked"
    if done.exists():
        return
    with history(locate(root)) as past:
        for folder in (folder for folder in _records(root) if not (folder / _MARK).exists()):
            with contextlib.suppress(reader.Damaged, Refused):
                record = reader.load_unchecked(folder)
                found = record.verification
                if _deferred_the_suite(found) or (_may_be_a_turn(found) and not past.find(found.pins.base)):
                    _mark(record)
    done.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    done.touch()


def _deferred_the_suite(verification: Verification) -> bool:
    return any(finding.code == "suite-deferred" for _, finding in decide(verification).findings)


def _may_be_a_turn(verification: Verification) -> bool:
    """A turn's base is no commit of the user's. Where `verify --auto` has guessed a base, a note says so."""
    guessed = any(note.startswith("The base is ") for note in verification.notes)
    return verification.plan.auto and verification.source.kind == "worktree" and not guessed
