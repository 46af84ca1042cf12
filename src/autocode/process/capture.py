"""Runs a trusted helper program, such as Git, to its end. Standard library only: the Stop hook uses it."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from autocode.model.errors import Trouble


class Helpers:
    """The programs that one worker thread is waiting for, so that a cancellation can end them."""

    def __init__(self) -> None:
        self.running: set[subprocess.Popen[bytes]] = set()
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True
        for child in list(self.running):
            _end(child)


HELPERS: ContextVar[Helpers | None] = ContextVar("helpers", default=None)


def capture(
    argv: Sequence[str],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Raises Trouble when the program cannot start, runs out of time or is cancelled."""
    helpers = HELPERS.get() or Helpers()
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    except OSError as error:
        raise Trouble(f"{argv[0]} could not be run: {error.strerror}. Install it, or put it on PATH.") from error
    with child:
        helpers.running.add(child)
        try:
            if helpers.cancelled:
                raise Trouble(f"{argv[0]} was cancelled.")
            out, err = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as error:
            raise Trouble(f"{argv[0]} gave no answer in {timeout:g} s.") from error
        finally:
            helpers.running.discard(child)
            _end(child)
    return subprocess.CompletedProcess(argv, child.returncode, out, err)


def decode_output(output: bytes) -> str:
    """The text of what a program printed."""
    return output.decode(errors="replace")


def _end(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
