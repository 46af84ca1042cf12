"""Runs a command under a deadline, with its output in capped files and nothing left behind."""

import contextlib
import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.abc import Process

from autocode.model.errors import Trouble
from autocode.process.capture import decode_output

SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))
CLEAN_UP_SECONDS = 10


@dataclass(frozen=True)
class Ruleset:
    """For Landlock. A command loses the `handled` rights, except on the paths where they are granted."""

    handled: int
    grants: Sequence[tuple[str, int]]


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    log: Path  # stderr, and stdout too unless that has a file of its own
    stdout: Path | None = None
    stdin: Path | None = None
    cap: int = 2 << 20  # bytes kept of each output: half from its start, half from its end
    landlock: Ruleset | None = None


@dataclass(frozen=True)
class ProcessEnd:
    exit_code: int | None  # negative for a signal; None when it was stopped; 127 when it could not start
    timed_out: bool
    seconds: float


class Limit:
    """Seconds that a command may take, counted from its start. It can be lowered while the command runs."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._running: tuple[anyio.CancelScope, float] | None = None

    def lower(self, seconds: float) -> None:
        self.seconds = min(self.seconds, seconds)
        if self._running:
            scope, started = self._running
            scope.deadline = started + self.seconds

    def scope(self) -> anyio.CancelScope:
        now = anyio.current_time()
        scope = anyio.CancelScope(deadline=now + self.seconds)
        self._running = (scope, now)
        return scope


async def spawn(command: Command, limit: Limit) -> ProcessEnd:
    """Returns, or lets a cancellation through, only when the command and all that it started are gone."""
    started = anyio.current_time()
    supervisor = await anyio.open_process(SUPERVISOR, stderr=subprocess.STDOUT, cwd="/", start_new_session=True)
    try:
        with limit.scope() as scope:
            await _send_order(supervisor, command)
            await supervisor.wait()
    finally:
        with anyio.CancelScope(shield=True):
            report = await _release(supervisor)
    seconds = anyio.current_time() - started
    if scope.cancelled_caught:
        return ProcessEnd(None, True, seconds)
    return ProcessEnd(_exit_code(report, supervisor), False, seconds)


async def _send_order(supervisor: Process, command: Command) -> None:
    assert supervisor.stdin
    outputs = [str(path) for path in (command.stdout, command.log) if path]
    stdin = str(command.stdin or os.devnull)
    ruleset = (command.landlock.handled, list(command.landlock.grants)) if command.landlock else None
    order = (list(command.argv), str(command.cwd), dict(command.env), stdin, outputs, command.cap // 2, ruleset)
    with contextlib.suppress(anyio.BrokenResourceError):
        await supervisor.stdin.send(marshal.dumps(order))


async def _release(supervisor: Process) -> list[str]:
    """Closes the supervisor's stdin, which tells it to stop, waits for it, and returns the lines that it wrote."""
    assert supervisor.stdin
    assert supervisor.stdout
    await supervisor.stdin.aclose()
    with anyio.move_on_after(CLEAN_UP_SECONDS):
        await supervisor.wait()
    if supervisor.returncode is None:
        supervisor.kill()
        await supervisor.wait()
    chunks = [chunk async for chunk in supervisor.stdout]
    report = decode_output(b"".join(chunks)).splitlines()
    await supervisor.aclose()
    if (supervisor.returncode or 0) < 0 and report and report[0].isdigit():
        # The supervisor was killed before it could end the command's process group.
        with contextlib.suppress(OSError):
            os.killpg(int(report[0]), signal.SIGKILL)
    return report


def _exit_code(report: list[str], supervisor: Process) -> int | None:
    if supervisor.returncode == 0:
        return None if report[-1] == "stopped" else int(report[-1])
    if (supervisor.returncode or 0) < 0:
        return None
    raise Trouble(f"A command could not be supervised: {report[-1] if report else 'no cause was given'}.")
