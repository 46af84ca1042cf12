"""A batch's folder: its header, one row for each candidate, and their records."""

import hmac
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from autocode.inputs import files
from autocode.model.errors import Refused
from autocode.model.findings import Verdict
from autocode.model.job import digest
from autocode.process.credentials import Mask
from autocode.record import seal

HEADER, RESULTS = "batch.json", "results.jsonl"


class Header(BaseModel):
    """Describes the latest run into a folder."""

    version: Literal[1] = 1
    batch: str  # a digest of what was asked, the same for every shard
    shard: tuple[int, int] = (1, 1)
    candidates: int  # in this shard
    ids: list[str] | None = None  # of those, since the folder may hold other batches' rows too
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

    def masked(self, mask: Mask) -> "BatchResult":
        return self.model_copy(update={"reasons": [mask.text(reason) for reason in self.reasons]})

    def sealed(self, key: bytes | None) -> "BatchResult":
        data = self.model_dump_json(exclude={"seal"}).encode()
        return self.model_copy(update={"seal": seal.mark(key, "batch-result", data) if key else ""})

    def is_sealed_with(self, key: bytes | None) -> bool:
        return key is not None and hmac.compare_digest(self.sealed(key).seal.encode(), self.seal.encode())


def record_name(candidate_id: str) -> str:
    """An id is text, never a path."""
    return f"records/{re.sub(r'[^A-Za-z0-9_]+', '-', candidate_id)[:60].strip('-')}-{digest(candidate_id)[:12]}"


def is_record_of(row: BatchResult) -> bool:
    """Whether the row names a record in a place where a batch would put it."""
    return bool(re.fullmatch(rf"{re.escape(record_name(row.id))}(\.\d+)?", row.record or ""))


def read_header(folder: Path) -> Header:
    try:
        return Header.model_validate_json(files.read_bytes(folder / HEADER, files.RECORD))
    except (OSError, ValidationError) as error:
        raise Refused(f"{folder} is not a batch's folder that this release can read. Name another.") from error


def has_header(folder: Path) -> bool:
    """False also for a batch.json that is the user's own."""
    try:
        return bool(read_header(folder))
    except Refused:
        return False


def read_lines(folder: Path) -> Iterator[tuple[BatchResult, bytes]]:
    """Each row, with its line. Leaves out a last line that a kill has cut short."""
    with suppress(FileNotFoundError), files.opened(folder / RESULTS, files.RECORD) as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield BatchResult.model_validate_json(line), line.removesuffix(b"\n") + b"\n"
            except ValidationError as error:
                is_cut = (
                    not line.endswith(b"\n")
                    and b'{"id":'.startswith(line[:6])
                    and error.errors()[0]["type"] == "json_invalid"
                )
                if line.strip() and not is_cut:
                    raise Refused(
                        f"{folder / RESULTS}, line {number}: this is not a row that autocode wrote."
                        " Take it out, or name another folder."
                    ) from error
