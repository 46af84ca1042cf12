"""Appends events to the file that the verifier reads."""

from __future__ import annotations

import io
import os
from _json import encode_basestring_ascii

NESTED = "AUTOCODE_NESTED"
CURRENT_TEST = "AUTOCODE_TEST"
LONGEST_TEXT = 2000

# Read once, and written without `open` or `json`: tests clear the environment and mock those.
_PATH = os.environ.get("AUTOCODE_EVENTS", "")
_files: list[io.FileIO] = []


class State:
    """Of this process."""

    nested = NESTED in os.environ  # this process was started by a test
    running = False  # a runner is at work in this process
    saw_runner = False


def emit(kind: str, **fields: object) -> None:
    line = _encoded({"kind": kind, **fields}) + "\n"
    try:
        if not _files:
            _files.append(io.FileIO(os.open(_PATH, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644), "w", False))
        _files[0].write(line.encode())
    except OSError:
        _files.clear()  # The end mark goes missing too, so this run cannot pass.


def _encoded(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_encoded(key)}:{_encoded(item)}" for key, item in value.items() if item is not None)
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_encoded, value)) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    return encode_basestring_ascii(plain(str(value)))


def plain(text: str) -> str:
    return text[:LONGEST_TEXT].encode("utf-8", "replace").decode()


def may_report() -> bool:
    """False for a runner that a test started: its results are that test's business."""
    return not (State.nested or State.running)


def begin(runner: str) -> str:
    run = os.urandom(8).hex()
    State.running = State.saw_runner = True
    emit("begin", run=run, runner=runner)
    return run


def end(run: str, idle: bool = False) -> None:
    State.running = False
    emit("idle" if idle else "end", run=run)


class Guard:
    """Within it, an error of ours costs the run its end mark, and never reaches the runner or the tests."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception):
            return False
        emit("begin", run="fault", runner="python")
        emit("crash", failure={"cause": "load", "message": f"autocode's reporter failed: {error!r}"})
        return True
