"""Runs a trusted helper program, such as Git, to its end. Standard library only: the Stop hook uses it."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from autocode.model.errors import Trouble
from autocode.process import standby

_PROBE_SECONDS = 20
# Each line names the process group to kill if no further line comes, and an empty one names none.
_GUARD = ("/bin/sh", "-c", 'while read line; do group=$line; done; [ -z "$group" ] || kill -s KILL -- "-$group"')


class Helpers:
    """The programs that one worker thread is waiting for, so that a cancellation can end them."""

    def __init__(self) -> None:
        self.running: set[subprocess.Popen[bytes]] = set()
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True
        for child in list(self.running):
            _kill_group(child)


HELPERS: ContextVar[Helpers | None] = ContextVar("helpers", default=None)


def stop_if_cancelled() -> None:
    """For a long loop in a worker thread, which nothing else can interrupt."""
    helpers = HELPERS.get()
    if helpers and helpers.cancelled:
        raise Trouble("The work was cancelled.")


def capture(
    argv: Sequence[str],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Raises Trouble when the program cannot start, runs out of time or is cancelled."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    except OSError as error:
        raise Trouble(f"{argv[0]} could not be run: {error.strerror}. Install it, or put it on PATH.") from error
    with child, guarded(child), cancellable(child, argv[0]):
        try:
            stdout, stderr = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as error:
            raise Trouble(f"{argv[0]} gave no answer in {timeout:g} s.") from error
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)


def why_it_fails(argv: Sequence[str]) -> str | None:
    """Tries a program that should end at once. Returns None when it succeeds."""
    try:
        done = capture(argv, timeout=_PROBE_SECONDS)
    except Trouble as error:
        return str(error)
    if done.returncode == 0:
        return None
    return decode_output(done.stderr).strip() or f"exit code {done.returncode}"


def decode_output(output: bytes) -> str:
    """The text of what a program printed."""
    return output.decode(errors="replace")


@contextmanager
def guarded(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Kills the process group of a child that is still running when the block ends, or when we are killed.

    A shell waits on a pipe from us. If we are killed, the pipe closes and the shell kills the group, which includes
    Git's filters.
    """
    try:
        guard = standby.take(_GUARD)
    except BaseException:
        _kill_group(child)
        raise
    try:
        _tell(guard, str(child.pid))
        yield
    finally:
        _kill_group(child)
        _tell(guard, "")
        standby.give_back(guard)


def _tell(guard: standby.Process, group: str) -> None:
    assert guard.stdin
    with suppress(BrokenPipeError):  # somebody has killed it, and the next child gets a new one
        guard.stdin.write(f"{group}\n".encode())


@contextmanager
def cancellable(child: subprocess.Popen[bytes], name: str) -> Iterator[None]:
    """Within the block, cancelling this thread's work kills the child and raises Trouble."""
    helpers = HELPERS.get() or Helpers()
    helpers.running.add(child)
    try:
        if helpers.cancelled:
            raise Trouble(f"{name} was cancelled.")
        yield
    finally:
        helpers.running.discard(child)
    if helpers.cancelled:  # the child may have answered just before it was killed
        raise Trouble(f"{name} was cancelled.")


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
