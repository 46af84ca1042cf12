"""Notices a change that edits the very program that is to review it."""

import filecmp
from collections.abc import Sequence
from pathlib import Path


def edited_reviewer(own_files: Sequence[Path], diff: str, checkout: Path) -> str | None:
    """A file of the reviewer that the diff touches, and that would be run as the candidate has it."""
    headers = [line.rstrip('"') for line in diff.split("\n") if line.startswith("diff --git ")] if own_files else []
    for file in (path for own in own_files for path in (own, own.resolve())):
        for name in ("/".join(file.parts[start:]) for start in range(1, len(file.parts))):
            touched = any(header.endswith((f"b/{name}", f"b/{_quoted(name)}")) for header in headers)
            if touched and (checkout / name).is_file() and filecmp.cmp(file, checkout / name, shallow=False):
                return name
    return None


def _quoted(name: str) -> str:
    """As Git writes a name that is not ASCII."""
    return "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in name.encode(errors="surrogateescape"))
