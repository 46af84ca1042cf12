"""Reads a file as people really save it. The Stop hook loads this module, so it uses the standard library only."""

import json
from pathlib import Path
from typing import Any

from autocode.model.errors import Refused

MAX_BYTES = 4 << 20


def read(path: Path, flag: str) -> str:
    try:
        with path.open("rb") as file:
            return decode_user_file(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise Refused(f"{flag}: cannot read {path}: {error.strerror}. Check the path.") from error


def decode_user_file(data: bytes, name: str, errors: str = "strict") -> str:
    if len(data) > MAX_BYTES:
        raise Refused(f"{name} is larger than the limit of 4 MiB. Split it into several verifications.")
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
