"""Reads a file as people really save it. The Stop hook loads this module, so it uses the standard library only."""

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


@contextmanager
def opened(path: Path, limit: SizeLimit) -> Iterator[IO[bytes]]:
    with path.open("rb") as file, bounded(file, limit, path) as checked:
        yield checked


@contextmanager
def bounded(file: IO[bytes], limit: SizeLimit, name: object) -> Iterator[IO[bytes]]:
    """`file`, known to be within the limit, and able to seek. A pipe is measured on disk, so it takes no memory."""
    if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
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
    try:
        return decode_user_file(read_bytes(path, DOCUMENT), str(path))
    except OSError as error:
        raise Refused(f"{flag}: cannot read {path}: {error.strerror}. Check the path.") from error


def decode_user_file(data: bytes, name: str, errors: str = "strict") -> str:
    DOCUMENT.check(len(data), name)
    try:
        return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"{name}, line {line}: this is neither UTF-8 nor UTF-16. Save the file as UTF-8.") from error


class DuplicateKey(ValueError):
    pass


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for the json module, which would otherwise keep a repeated key's last value."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise DuplicateKey(f'duplicate key "{key}"')
        found[key] = value
    return found
