"""Runs a trusted helper program, such as Git, to its end. Standard library only: the Stop hook uses it."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
    with child, _ended_with_us(child.pid):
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


def why_it_fails(argv: Sequence[str]) -> str | None:
    """Tries a program that should end at once. None when it succeeds."""
    try:
        done = capture(argv, timeout=20)
    except Trouble as error:
        return str(error)
    return decode_output(done.stderr).strip() or f"exit code {done.returncode}" if done.returncode else None


@contextmanager
def _ended_with_us(group: int) -> Iterator[None]:
    """A shell waits on a pipe from us. If we are killed the pipe closes, and it ends the group, Git's filters too."""
    argv = ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.kill()


def decode_output(output: bytes) -> str:
    """The text of what a program printed."""
    return output.decode(errors="replace")


def _end(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
