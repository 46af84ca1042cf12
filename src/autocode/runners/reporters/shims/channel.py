"""Appends events to the file that the verifier reads, and names files as it does."""

from __future__ import annotations

import json
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Iterable

LONGEST_TEXT = 2000

_PORT = re.compile(r"address already in use|AddrInUse", re.IGNORECASE)
_PROGRAM = re.compile(r'exec: "([^"]+)": executable file not found')


def emit(kind: str, **fields: object) -> None:
    line = json.dumps({"kind": kind, **fields}) + "\n"
    with open(os.environ["AUTOCODE_EVENTS"], "ab", buffering=0) as events:
        events.write(line.encode())


def begin(runner: str) -> str:
    run = os.urandom(8).hex()
    emit("begin", run=run, runner=runner)
    return run


def failure(cause: str, message: str, **fields: object) -> dict[str, object]:
    """A Failure. A fault of the machine that the message tells of overrides `cause`."""
    if _PORT.search(message):
        cause, fields = "port", {}
    elif program := _PROGRAM.search(message):
        cause, fields = "program", {"subject": program[1]}
    return {"cause": cause, "message": message.replace(f"{root()}/", "").strip()[:LONGEST_TEXT], **fields}


def place(spots: Iterable[tuple[Path, str]]) -> dict[str, object]:
    """The `file` and `line` of a Failure: the first of these that lies in the project."""
    for path, line in spots:
        if is_product(path) or (relative(path) in listed("AUTOCODE_SIDES") and path.is_file()):
            return {"file": relative(path), "line": int(line)}
    return {}


def root() -> Path:
    return Path(os.environ["AUTOCODE_ROOT"]).resolve()


def relative(path: Path) -> str:
    return os.path.relpath(path.resolve(), root())


def is_product(path: Path) -> bool:
    name = relative(path)
    outside = name.startswith("../") or "vendor" in name.split("/")
    return not outside and name not in listed("AUTOCODE_SIDES") and path.is_file()


@lru_cache(maxsize=None)
def listed(variable: str) -> frozenset[str]:
    """The NUL-separated names in the file that `variable` points to."""
    return frozenset(read(Path(os.environ.get(variable, os.devnull))).split("\0"))


def only_tests() -> list[list[str]]:
    """The parts of the name of each test that the run picks. With none, it runs whole files."""
    return list(json.loads(os.environ.get("AUTOCODE_ONLY_TESTS", "[]")))


def keeps_going() -> bool:
    """Whether failed tests are not to turn the exit status red."""
    return bool(os.environ.get("AUTOCODE_KEEP_GOING"))


def is_changed(path: Path) -> bool:
    return relative(path) in listed("AUTOCODE_CHANGED")


@lru_cache(maxsize=256)
def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
