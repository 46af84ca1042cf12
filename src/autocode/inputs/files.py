"""Reads a file as people really save it."""

import codecs
from pathlib import Path

from autocode.model.errors import Refused

LARGEST = 4 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read(path: Path, flag: str) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(LARGEST + 1), str(path))
    except OSError as error:
        raise Refused(f"{flag}: cannot read {path}: {error.strerror}. Check the path.") from error


def decode(data: bytes, name: str) -> str:
    if len(data) > LARGEST:
        raise Refused(f"{name} is larger than the limit of 4 MiB. Split it into several verifications.")
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"{name}, line {line}: this is neither UTF-8 nor UTF-16. Save the file as UTF-8.") from error
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    return "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else "utf-8"
