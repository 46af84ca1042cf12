"""A record on disk, and the check that it is as we wrote it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from autocode.checkout.source import file_digests
from autocode.inputs.files import RECORD
from autocode.model.errors import Refused
from autocode.model.text import join_truncated
from autocode.model.verification import Verification
from autocode.record import seal
from autocode.record.formats import v1

PINS_FILE = "verification.json"
EVIDENCE_JSON, EVIDENCE_MARKDOWN, DIFF_FILE = "evidence.json", "evidence.md", "change.diff"


class Damaged(Exception):
    """The record cannot be trusted. The message says why."""


@dataclass(frozen=True)
class Record:
    verification: Verification
    folder: Path
    files: dict[str, str]  # every other file in the folder, with its digest


def digests(folder: Path) -> dict[str, str]:
    found = (os.path.relpath(f"{parent}/{name}", folder) for parent, _, names in os.walk(folder) for name in names)
    return file_digests(folder, sorted(path for path in found if path != PINS_FILE and not path.startswith(".")))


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
    data = _pins(folder)
    if seal.opened(data, "record", seal.load_key()) is None:
        raise Damaged(f"{PINS_FILE} is unsealed, was edited, or was sealed with another key")
    record = _parse(data, folder)
    now, then = digests(folder), record.files
    if differing := sorted(name for name in now.keys() | then.keys() if now.get(name) != then.get(name)):
        raise Damaged(f"its evidence has changed: {join_truncated(differing)}")
    return record


def load_unchecked(path: Path) -> Record:
    """What a record claims, for showing only. Nothing may be decided from it."""
    folder = folder_of(path)
    return _parse(_pins(folder), folder)


def _pins(folder: Path) -> bytes:
    try:
        return (folder / PINS_FILE).read_bytes()
    except OSError as error:
        raise Damaged(f"{PINS_FILE} cannot be read ({error.strerror})") from error


def _parse(data: bytes, folder: Path) -> Record:
    try:
        stored = v1.RecordFile.model_validate(json.loads(data))  # only `json` reads a path that is not UTF-8
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{PINS_FILE} is corrupt, or was written by a later release of autocode") from error
    return Record(stored.dossier, folder, stored.files)
