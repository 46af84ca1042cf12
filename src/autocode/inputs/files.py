"""Reads a file as people really save it, and refuses one that is past a limit.

The Stop hook loads this module, so it uses the standard library only.
"""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from autocode.model.errors import Refused

_CHUNK = 1 << 20


class SizeLimit(NamedTuple):
    mebibytes: int
    remedy: str

    @property
    def most_bytes(self) -> int:
        return self.mebibytes << 20

    def check(self, size: int, name: object) -> None:
        if size > self.most_bytes:
            raise Refused(f"{name} is larger than the limit of {self.mebibytes} MiB. {self.remedy}")


DOCUMENT = SizeLimit(4, "Check that it is the right file, or shorten it.")  # criteria, a spec, a goal or settings
PATCH = SizeLimit(128, "Leave generated files out of it, or commit the change and verify its branch.")
BATCH = SizeLimit(256, "Split it into several batches.")
DATA_SET = SizeLimit(1024, "Split it into several batches.")
RECORD = SizeLimit(1024, "It is not what autocode wrote, so verify again.")

# A file's size alone does not bound the time and memory that parsing it takes, so its structure has limits too.
# A file of 1,000 criteria, in the wordiest format, comes to less than half of each.
MAX_CONDITIONS = 1000
MAX_LINES = 100_000
MAX_PARTS = 50_000  # JSON's values; Markdown's blocks; Gherkin's steps, tags and cells
MAX_TEXT = 100_000  # the characters of one criterion or hint
MAX_TEXT_IN_ALL = 4 << 20  # a title or a background is repeated in each criterion under it


def refuse_past(limit: int, amount: int, unit: str, name: str) -> None:
    if amount > limit:
        raise Refused(
            f"{name} is past the limit of {limit} {unit}. Split it into files of at most {MAX_CONDITIONS} criteria,"
            " and leave out what they do not need."
        )


@contextmanager
def opened(path: Path, limit: SizeLimit) -> Iterator[IO[bytes]]:
    with path.open("rb") as file, bounded(file, limit, path) as checked:
        yield checked


@contextmanager
def bounded(file: IO[bytes], limit: SizeLimit, name: object) -> Iterator[IO[bytes]]:
    """Gives `file` once it is known to be within the limit. A pipe is copied to disk, so that it can seek too."""
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode):
        limit.check(status.st_size, name)
        yield file
        return
    from tempfile import SpooledTemporaryFile  # slow to load, and seldom needed

    with SpooledTemporaryFile(8 * _CHUNK) as copy:
        while chunk := file.read(_CHUNK):
            limit.check(copy.tell() + len(chunk), name)
            copy.write(chunk)
        copy.seek(0)
        yield copy


def read_bytes(path: Path, limit: SizeLimit) -> bytes:
    with opened(path, limit) as file:
        return file.read()


def read(path: Path, flag: str) -> str:
    """The text of the file that the user named with `flag`."""
    try:
        return decode_user_file(read_bytes(path, DOCUMENT), str(path))
    except OSError as error:
        raise Refused(f"{flag}: cannot read {path}: {error.strerror}. Check the path.") from error


def decode_user_file(data: bytes, name: str, errors: str = "strict") -> str:
    """Takes UTF-8 or UTF-16, with or without a byte order mark, and with any kind of line end."""
    DOCUMENT.check(len(data), name)
    try:
        return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"{name}, line {line}: the text is neither UTF-8 nor UTF-16. Save the file as UTF-8.") from error


class DuplicateKey(ValueError):
    pass


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for the json module, which would otherwise keep a repeated key's last value."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise DuplicateKey(f'duplicate key "{key}"')
        members[key] = value
    return members
