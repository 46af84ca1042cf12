"""Writes into a batch's folder, which may hold other batches' rows and the user's own files, and loses none of them."""

import fcntl
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from autocode.batch import results
from autocode.batch.results import HEADER, RESULTS, BatchResult, Header
from autocode.batch.swebench import reports
from autocode.checkout.scratch import remove
from autocode.model.errors import Refused
from autocode.record import atomic, outputs, reader


class BatchFolder:
    def __init__(self, path: Path, graded: Iterable[str]) -> None:
        """Refuses a folder in which this run would replace a file of the user's. `graded` are its SWE-bench ids."""
        self.path = path
        self._tracked = outputs.tracked(path)
        self._tracked_folders = {parent for file in self._tracked for parent in file.parents}
        self._refuse_foreign_files(reports.paths(path, graded))
        self._lines: dict[str, bytes] = {}  # as they were written, so that a key that the user added stays
        self.rows: dict[str, BatchResult] = {}
        for row, line in results.read_lines(path):
            self.rows[row.id], self._lines[row.id] = row, line

    def withdraw(self, ids: Iterable[str]) -> None:
        """Takes out the rows that are about to be made again, so that an interrupted run leaves none out of date."""
        for name in ids:
            self.rows.pop(name, None)
            self._lines.pop(name, None)
        self._write(self._lines.values())

    def add(self, row: BatchResult) -> None:
        self.rows[row.id], self._lines[row.id] = row, row.dumps()
        with (self.path / RESULTS).open("ab") as file:
            file.write(self._lines[row.id])

    def finish(self, header: Header) -> None:
        """Puts this run's rows last, in their order. That also drops any line that a candidate's own code added."""
        ours = {name: self._lines.pop(name) for name in header.ids or ()}
        self._lines |= ours
        self._write(self._lines.values())
        reports.write_summaries(self.path, self.rows, ours, header.instances)

    def free_record_name(self, candidate_id: str) -> str:
        """Removes the candidate's earlier record. One that was edited, added to or committed stays where it is."""
        usual = results.record_name(candidate_id)
        for name in itertools.chain([usual], (f"{usual}.{number}" for number in itertools.count(2))):
            record = self.path / name
            if record in self._tracked_folders:
                continue
            if _is_as_written(record):
                remove(record.rename(record.with_name(f".{os.urandom(6).hex()}.partial")))  # whole or gone, if killed
            if not os.path.lexists(record):
                break
        return name

    def _write(self, lines: Iterable[bytes]) -> None:
        atomic.write(self.path / RESULTS, b"".join(lines))

    def _refuse_foreign_files(self, report_paths: Iterable[Path]) -> None:
        own = (self.path / HEADER, self.path / RESULTS)
        for path in (*own, *report_paths):
            if path in self._tracked:
                raise Refused(f"The batch would replace {path}, which Git tracks. Name another directory with --out.")
            for step in (self.path / step for step in path.relative_to(self.path).parents[:-1]):
                if step.is_symlink() or step.is_file():
                    raise Refused(f"The batch needs {step} as a plain folder. Move it away, or name another --out.")
            if path.is_symlink() or (path.is_dir() if path in own else not reports.is_replaceable(path)):
                raise Refused(
                    f"The batch would replace {path}, which autocode did not write, or which was edited since."
                    " Move it away, or name another --out."
                )


@contextmanager
def claimed(path: Path, header: Header, graded: Iterable[str] = ()) -> Iterator[BatchFolder]:
    """Makes the folder, or goes on in an earlier batch's, and keeps other batches out of it."""
    if os.path.lexists(path) and not (path.is_dir() and (results.has_header(path) or not os.listdir(path))):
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
        folder = BatchFolder(path, graded)
        atomic.write(path / HEADER, orjson.dumps(header.model_dump()))
        yield folder
    finally:
        os.close(lock)


def _is_as_written(record: Path) -> bool:
    if record.is_symlink() or not (record / reader.PINS_FILE).is_file():
        return False
    try:
        files = reader.load_unchecked(record).files
    except (reader.Damaged, Refused):
        return False
    return reader.digests(record) == files and not any(record.glob(".*"))
