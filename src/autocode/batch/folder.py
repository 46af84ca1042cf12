"""A batch's folder: its header, one row for each candidate, and their records.

The folder may also hold other batches' rows and the user's own files, and none of those is lost.
"""

import fcntl
import hmac
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from autocode.execution.scratch import remove
from autocode.inputs import files
from autocode.model.assessment import Verdict
from autocode.model.digest import digest
from autocode.model.errors import Refused
from autocode.process import atomic, seal
from autocode.process.credentials import Mask
from autocode.record import outputs, reader, upgrade

HEADER = "batch.json"


class Header(BaseModel):
    """Describes the latest run into a folder."""

    version: Literal[1] = 1
    batch: str  # a digest of what was asked, the same for every shard
    shard: tuple[int, int] = (1, 1)
    candidates: int  # in this shard
    ids: list[str]  # of those, since the folder may hold other batches' rows too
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
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", candidate_id)[:60].strip("-")
    return f"records/{readable}-{digest(candidate_id)[:12]}"


def is_record_of(row: BatchResult) -> bool:
    """Whether the row names a record in a place where a batch would put it."""
    return bool(re.fullmatch(rf"{re.escape(record_name(row.id))}(\.\d+)?", row.record or ""))


def read_header(folder: Path) -> Header:
    header = _header(folder, lambda: [row.id for row, _ in read_rows(folder)])
    if header is None:
        raise Refused(f"{folder} is not a batch's folder that this release can read. Name one that a batch wrote.")
    return header


def _header(folder: Path, row_ids: Callable[[], list[str]] = list) -> Header | None:
    """None also for a batch.json that is the user's own."""
    try:
        document = orjson.loads(files.read_bytes(folder / HEADER, files.RECORD))
    except (OSError, orjson.JSONDecodeError, Refused):
        return None
    try:
        return Header.model_validate(upgrade.batch_header(document, row_ids))
    except ValidationError:
        return None


def read_rows(folder: Path) -> Iterator[tuple[BatchResult, bytes]]:
    """Each row, with its line as it was written."""
    with suppress(FileNotFoundError), files.opened(folder / reader.RESULTS_FILE, files.RECORD) as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield BatchResult.model_validate_json(line), line.removesuffix(b"\n") + b"\n"
            except ValidationError as error:
                if line.strip() and not _is_cut_short(line, error):
                    raise Refused(
                        f"{folder / reader.RESULTS_FILE}, line {number}: this is not a row that autocode wrote."
                        " Take it out, or name another folder."
                    ) from error


def _is_cut_short(line: bytes, error: ValidationError) -> bool:
    """Whether this is the start of a last row, which a killed batch did not finish writing."""
    starts_like_a_row = b'{"id":'.startswith(line[:6])
    return starts_like_a_row and not line.endswith(b"\n") and error.errors()[0]["type"] == "json_invalid"


class BatchFolder:
    def __init__(self, path: Path, reports: Iterable[Path]) -> None:
        """Refuses a folder in which this run would replace a file of the user's."""
        self.path = path
        self._tracked = outputs.tracked(path)
        self._tracked_folders = {parent for file in self._tracked for parent in file.parents}
        self._refuse_foreign_files(reports)
        self._lines: dict[str, bytes] = {}  # as they were written, so that a key that the user added stays
        self.rows: dict[str, BatchResult] = {}
        for row, line in read_rows(path):
            self.rows[row.id], self._lines[row.id] = row, line

    def withdraw(self, ids: Iterable[str]) -> None:
        """Takes out the rows that are about to be made again, so that an interrupted run leaves none out of date."""
        for name in ids:
            self.rows.pop(name, None)
            self._lines.pop(name, None)
        self._write(self._lines.values())

    def add(self, row: BatchResult) -> None:
        self.rows[row.id], self._lines[row.id] = row, row.dumps()
        with (self.path / reader.RESULTS_FILE).open("ab") as file:
            file.write(self._lines[row.id])

    def finish(self, header: Header) -> None:
        """Puts this run's rows last, in their order. That also drops any line that a candidate's own code added."""
        ours = {name: self._lines.pop(name) for name in header.ids}
        self._lines |= ours
        self._write(self._lines.values())

    def free_record_name(self, candidate_id: str) -> str:
        """Removes the candidate's earlier record. One that was edited, added to or committed stays where it is."""
        usual = record_name(candidate_id)
        for number in itertools.count(1):
            name = usual if number == 1 else f"{usual}.{number}"
            record = self.path / name
            if record in self._tracked_folders:
                continue
            if _is_as_written(record):
                # It is renamed first, so that a kill leaves no half of a record under a record's name.
                remove(record.rename(record.with_name(f".{os.urandom(6).hex()}.partial")))
            if not os.path.lexists(record):
                break
        return name

    def _write(self, lines: Iterable[bytes]) -> None:
        atomic.write(self.path / reader.RESULTS_FILE, b"".join(lines))

    def _refuse_foreign_files(self, reports: Iterable[Path]) -> None:
        for path in (self.path / HEADER, self.path / reader.RESULTS_FILE):
            self._refuse_unfit_place(path)
            if path.is_symlink() or path.is_dir():
                raise _not_ours(path)
        for path in reports:
            self._refuse_unfit_place(path)
            if not outputs.is_replaceable(path, upgrade.is_swebench_report_without_checksum):
                raise _not_ours(path)

    def _refuse_unfit_place(self, path: Path) -> None:
        if path in self._tracked:
            raise Refused(f"The batch would replace {path}, which Git tracks. Name another directory with --out.")
        for parent in path.relative_to(self.path).parents[:-1]:
            folder = self.path / parent
            if folder.is_symlink() or folder.is_file():
                raise Refused(f"The batch needs {folder} as a plain folder. Move it away, or name another --out.")


def _not_ours(path: Path) -> Refused:
    return Refused(
        f"The batch would replace {path}, which autocode did not write, or which was edited since."
        " Move it away, or name another --out."
    )


@contextmanager
def claimed(path: Path, header: Header, reports: Iterable[Path] = ()) -> Iterator[BatchFolder]:
    """Makes the folder, or goes on in an earlier batch's. `reports` are the SWE-bench reports that will be written.

    The folder itself is locked, so that other batches stay out and no lock file is left in it.
    """
    is_usable = path.is_dir() and (_header(path) or not os.listdir(path))
    if os.path.lexists(path) and not is_usable:
        raise Refused(f"--out {path} exists and is not a batch's folder that this release can read. Name a new one.")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Name another directory with --out.") from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Refused(f"Another batch is writing to {path}. Wait for it, or name another --out.") from error
        folder = BatchFolder(path, reports)
        atomic.write(path / HEADER, orjson.dumps(header.model_dump()))
        yield folder
    finally:
        os.close(lock)


def _is_as_written(record: Path) -> bool:
    if record.is_symlink() or not (record / reader.PINS_FILE).is_file():
        return False
    try:
        written = reader.load_unchecked(record).files
    except (reader.Damaged, Refused):
        return False
    return reader.digests(record) == written and not any(record.glob(".*"))
