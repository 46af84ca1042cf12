"""Runs the real tool, hands its lines to a listener, and ends as the tool did."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
from typing import Iterable, NoReturn, Protocol

from . import channel

QUIET_SECONDS = 0.3
DRAIN_READS = 64
LONGEST_LINE = 1 << 20
STDOUT, STDERR = 1, 2


class Listener(Protocol):
    only_tests_failed: bool  # once it is closed: the results that it reported are all that turned the status red

    def line(self, stream: int, text: str) -> None:
        """A line of the tool's output, with its newline. The listener shows it, if the user is to see it."""

    def quiet(self, partial: str) -> None:
        """The tool has been silent for a while, after this start of a line."""

    def close(self, code: int | None) -> None:
        """The tool ended; None when we were told to stop first."""


def show(stream: int, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    with contextlib.suppress(BrokenPipeError):  # `go test | head` closes early, and the results still count
        while data:
            data = data[os.write(stream, data) :]


def printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def hand_over(argv: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(argv[0], argv)


def relay(calls: Iterable[list[str]], listener: Listener, merged: bool, env: dict[str, str]) -> NoReturn:
    """Makes the calls in turn, and ends as the first that failed.

    `merged` keeps the order between the tool's two streams, and gives every line as STDOUT.
    """
    errors = subprocess.STDOUT if merged else subprocess.PIPE
    env = {**os.environ, **env, "AUTOCODE_NESTED": "1"}
    code, stopped = 0, []

    def pass_on(number: int, _: object) -> None:
        stopped.append(number)
        child.send_signal(number)

    for argv in calls:
        child = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=errors, env=env, close_fds=False)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, pass_on)
        pipes = {pipe.fileno(): stream for pipe, stream in ((child.stdout, STDOUT), (child.stderr, STDERR)) if pipe}
        _copy(child, pipes, listener)
        ended_with = child.wait()
        code = code or ended_with
        if stopped:
            break
    listener.close(None if stopped else code)
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(0 if channel.keeps_going() and listener.only_tests_failed else code)


def _copy(child: subprocess.Popen[bytes], pipes: dict[int, int], listener: Listener) -> None:
    """Reads until the tool ends, and not until its pipes close: a daemon that a test left may hold them."""
    partial = dict.fromkeys(pipes.values(), b"")
    reads_left = DRAIN_READS
    while pipes and reads_left:
        ended = child.poll() is not None
        ready = select.select(list(pipes), [], [], 0 if ended else QUIET_SECONDS)[0]
        if ended:
            reads_left = reads_left - 1 if ready else 0
        elif not ready:
            listener.quiet(_decoded(partial[STDOUT]))
        for pipe in ready:
            stream, data = pipes[pipe], os.read(pipe, 1 << 16)
            if not data:
                del pipes[pipe]
            partial[stream] = _deliver(stream, partial[stream] + data, listener)
    for stream, rest in partial.items():
        if rest:
            listener.line(stream, _decoded(rest))


def _deliver(stream: int, data: bytes, listener: Listener) -> bytes:
    *lines, rest = data.split(b"\n")
    for line in lines:
        listener.line(stream, _decoded(line + b"\n"))
    if len(rest) < LONGEST_LINE:
        return rest
    listener.line(stream, _decoded(rest))
    return b""


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
