"""A batch's folder: its header, one row for each candidate, and their records."""

import fcntl
import hmac
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from autocode.model.errors import Refused
from autocode.model.findings import Verdict
from autocode.model.job import digest
from autocode.record import atomic, seal

HEADER, RESULTS = "batch.json", "results.jsonl"


class Header(BaseModel):
    version: Literal[1] = 1
    batch: str  # a digest of what was asked, the same for every shard
    shard: tuple[int, int] = (1, 1)
    candidates: int  # in this shard
    instances: list[str] = []  # the ids of all SWE-bench instances, for its summary


class BatchResult(BaseModel):
    """One row of results.jsonl."""

    model_config = ConfigDict(frozen=True)

    id: str
    verdict: Verdict
    reward: Literal[0, 1] | None  # None: only the environment or an outage stood in the way
    reasons: list[str]
    record: str | None = None  # a folder, relative to the batch's
    proof_kind: str | None = None
    seconds: float = 0
    resolved: bool | None = None  # for SWE-bench
    digest: str = ""  # of what was verified
    seal: str = ""

    def dumps(self) -> bytes:
        return orjson.dumps(self.model_dump(), option=orjson.OPT_APPEND_NEWLINE)

    def sealed(self, key: bytes | None) -> "BatchResult":
        data = self.model_dump_json(exclude={"seal"}).encode()
        return self.model_copy(update={"seal": seal.mark(key, "batch-result", data) if key else ""})

    def is_sealed_with(self, key: bytes | None) -> bool:
        return key is not None and hmac.compare_digest(self.sealed(key).seal.encode(), self.seal.encode())


def record_name(candidate_id: str) -> str:
    """An id is text, never a path."""
    return f"records/{re.sub(r'[^A-Za-z0-9_]+', '-', candidate_id)[:60].strip('-')}-{digest(candidate_id)[:12]}"


def read_header(folder: Path) -> Header:
    try:
        return Header.model_validate_json((folder / HEADER).read_bytes())
    except (OSError, ValidationError) as error:
        raise Refused(f"{folder} is not a batch's folder that this release can read. Name another.") from error


def read_rows(folder: Path) -> Iterator[BatchResult]:
    """Leaves out a line that a kill has cut short."""
    with suppress(FileNotFoundError), (folder / RESULTS).open("rb") as lines:
        for line in lines:
            with suppress(ValidationError):
                yield BatchResult.model_validate_json(line)


def write_rows(folder: Path, rows: Iterable[BatchResult]) -> None:
    atomic.write(folder / RESULTS, b"".join(row.dumps() for row in rows))


def append_row(folder: Path, row: BatchResult) -> None:
    with (folder / RESULTS).open("ab") as file:
        file.write(row.dumps())


@contextmanager
def claimed(folder: Path, header: Header) -> Iterator[None]:
    """Makes the folder, or takes over an earlier batch's, and keeps other batches out of it."""
    if os.path.lexists(folder) and not (folder.is_dir() and ((folder / HEADER).exists() or not os.listdir(folder))):
        raise Refused(f"--out {folder} exists and is not a batch's folder. Name a new directory.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise Refused(f"Cannot write {folder}: {error.strerror}. Name another directory with --out.") from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Refused(f"Another batch is writing to {folder}. Wait for it, or name another --out.") from error
        atomic.write(folder / HEADER, orjson.dumps(header.model_dump()))
        yield
    finally:
        os.close(lock)
