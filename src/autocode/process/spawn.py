"""Runs a command under a deadline, with its output in capped files and nothing left behind."""

import contextlib
import marshal
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
import anyio.lowlevel

from autocode.model.errors import Trouble
from autocode.process import standby
from autocode.process.capture import decode_output
from autocode.process.standby import Process

# Python would compile a script at every start, so the supervisor is imported, which uses its bytecode.
_START = "import sys; sys.path.append(sys.argv[1]); import supervisor; supervisor.main()"
SUPERVISOR = (sys.executable, "-I", "-S", "-B", "-c", _START, str(Path(__file__).parent))
_READY = b"\nready\n"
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
    await anyio.lowlevel.checkpoint()
    started, report = anyio.current_time(), bytearray()
    supervisor = standby.take(SUPERVISOR)
    try:
        with limit.scope() as scope:
            await _send_order(supervisor, command)
            await _read_report(supervisor, report)
    finally:
        if report.endswith(_READY):
            standby.give_back(supervisor)
        else:
            with anyio.CancelScope(shield=True):
                await _stop(supervisor, report)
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
    unsent, pipe = marshal.dumps(order), supervisor.stdin.fileno()
    os.set_blocking(pipe, False)
    with contextlib.suppress(BrokenPipeError):
        while unsent:
            await anyio.wait_writable(pipe)
            unsent = unsent[os.write(pipe, unsent) :]


async def _read_report(supervisor: Process, report: bytearray) -> None:
    """Reads until the supervisor is ready for another order, or has ended."""
    assert supervisor.stdout
    while not report.endswith(_READY):
        await anyio.wait_readable(supervisor.stdout)
        if not (more := supervisor.stdout.read(4096)):
            return
        report += more


async def _stop(supervisor: Process, report: bytearray) -> None:
    """Closes the supervisor's stdin, which tells it to stop, and waits for the rest of its report."""
    assert supervisor.stdin
    supervisor.stdin.close()
    with anyio.move_on_after(CLEAN_UP_SECONDS):
        await _read_report(supervisor, report)
    standby.end(supervisor)
    group, *ending = bytes(report).splitlines() or [b""]
    if group.isdigit() and not ending:  # the supervisor was killed before it could end the command's process group
        with contextlib.suppress(OSError):
            os.killpg(int(group), signal.SIGKILL)


def _exit_code(report: bytearray, supervisor: Process) -> int | None:
    *_, last = decode_output(bytes(report.removesuffix(_READY))).splitlines() or ["no cause was given"]
    if last.startswith("exit "):
        return int(last.removeprefix("exit "))
    if last == "stopped" or ((last.isdigit() or not report) and (supervisor.returncode or 0) < 0):
        return None
    raise Trouble(f"A command could not be supervised: {last}.")
