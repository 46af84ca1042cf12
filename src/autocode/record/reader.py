"""Reads back what we wrote: a checkout's records, with the check that each is unchanged, and a batch's results."""

import json
import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from autocode.git.staleness import file_digests
from autocode.inputs.files import RECORD, opened
from autocode.model.assessment import Verdict
from autocode.model.errors import Refused
from autocode.model.text import join_truncated
from autocode.model.verification import Verification
from autocode.process import seal
from autocode.record import upgrade
from autocode.record.formats import RecordFile

HOME = ".autocode"
RECORDS = f"{HOME}/verification"

# The files of a record. The first is sealed, and holds the digests of all the others.
PINS_FILE = "verification.json"
EVIDENCE_JSON = "evidence.json"
EVIDENCE_MARKDOWN = "evidence.md"
DIFF_FILE = "change.diff"

RESULTS_FILE = "results.jsonl"  # of a batch

_ID = re.compile(r"\d{8}T\d{6}\.\d{3}-[0-9a-f]{6}")
_CORRUPT = f"{PINS_FILE} is corrupt, or was written by a later release of autocode"


class Damaged(Exception):
    """The record cannot be trusted. The message says why."""


@dataclass(frozen=True)
class Record:
    verification: Verification
    folder: Path
    files: dict[str, str]  # every other file in the folder, with its digest


def folders(root: Path) -> list[Path]:
    """A checkout's own records, newest first."""
    return sorted((path.parent for path in (root / RECORDS).glob(f"[!.]*/{PINS_FILE}")), key=_id, reverse=True)


def _id(folder: Path) -> str:
    """A record's id begins with the time at which its run started. It is the folder's name, unless --out gave one."""
    if _ID.fullmatch(folder.name):
        return folder.name
    try:
        return load_unchecked(folder).verification.id
    except (Damaged, Refused):  # it may be the newest, and then an older verdict must not be shown in its place
        return time.strftime("%Y%m%dT%H%M%S.999", time.gmtime(folder.stat().st_mtime))


def digests(folder: Path) -> dict[str, str]:
    paths = (os.path.relpath(f"{parent}/{name}", folder) for parent, _, names in os.walk(folder) for name in names)
    return file_digests(folder, sorted(path for path in paths if path != PINS_FILE and not path.startswith(".")))


def folder_of(path: Path) -> Path:
    folder = path.parent if path.name == PINS_FILE else path
    if not (folder / PINS_FILE).is_file() and not (folder / EVIDENCE_JSON).is_file():
        raise Refused(f"There is no record at {path}. Name a record's folder, or the {PINS_FILE} in it.")
    for file in (folder / PINS_FILE, folder / EVIDENCE_JSON):
        RECORD.check(file.stat().st_size if file.is_file() else 0, file)
    return folder.resolve()


def load(path: Path) -> Record:
    """The record, provided that it is byte for byte what we sealed."""
    folder = folder_of(path)
    document = seal.opened(_read(folder), "record", seal.load_key())
    if document is None:
        raise Damaged(f"{PINS_FILE} is unsealed, was edited, or was sealed with another key")
    record = _record(document, folder)
    now, then = digests(folder), record.files
    if differing := sorted(name for name in now.keys() | then.keys() if now.get(name) != then.get(name)):
        raise Damaged(f"its evidence has changed: {join_truncated(differing)}")
    return record


def load_unchecked(path: Path) -> Record:
    """What a record claims, for showing only. Nothing may be decided from it."""
    folder = folder_of(path)
    try:
        document = json.loads(_read(folder))  # only `json` reads a path that is not UTF-8
    except (ValueError, RecursionError) as error:
        raise Damaged(_CORRUPT) from error
    return _record(document, folder)


def _read(folder: Path) -> bytes:
    try:
        return (folder / PINS_FILE).read_bytes()
    except OSError as error:
        raise Damaged(f"{PINS_FILE} cannot be read ({error.strerror})") from error


def _record(document: Any, folder: Path) -> Record:
    try:
        stored = RecordFile.model_validate(upgrade.record(document))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:  # it may have any shape
        raise Damaged(_CORRUPT) from error
    return Record(stored.dossier, folder, stored.files)


class BatchRow(BaseModel):
    """What `autocode show` needs from a line of results.jsonl."""

    id: str
    verdict: Verdict
    reasons: list[str] = []
    record: str | None = None
    reward: float | None = None
    seconds: float | None = None
    proof_kind: str | None = None
    resolved: bool | None = None


@dataclass(frozen=True)
class Batch:
    folder: Path
    rows: list[BatchRow]
    waiting: int = 0  # candidates that have no row yet


def read_batch(path: Path, ids: Collection[str] = ()) -> Batch:
    """`ids` are those of the latest run. A later line about the same candidate replaces an earlier one."""
    rows = {}
    with opened(path, RECORD) as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = BatchRow.model_validate_json(line)
            except ValidationError as error:
                if line.strip() and line.endswith(b"\n"):  # a running batch may be halfway through its last line
                    raise Refused(f"Line {number} of {path} is not a result. Take it out.") from error
            else:
                rows[row.id] = row
    return Batch(path.parent.resolve(), list(rows.values()), len(set(ids) - rows.keys()))
