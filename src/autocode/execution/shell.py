"""Runs one script in a pristine checkout, with our reporters set up."""

import itertools
import shlex
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from autocode.checkout.clones import PathRewriter
from autocode.checkout.dependencies import activated
from autocode.checkout.isolation import Checkout, Contents, Isolation, Use
from autocode.checkout.scratch import numbered_space, remove
from autocode.execution.environment import RunEnvironment
from autocode.execution.progress import RunTracker
from autocode.model.runs import Ending, Exited, NotStarted, RunSpec, Signalled, TimedOut
from autocode.model.text import one_line
from autocode.process import spawn
from autocode.process.capture import decode_output
from autocode.process.offload import offload
from autocode.process.spawn import Command, Limit
from autocode.runners import reporting
from autocode.runners.ecosystem import ReporterPaths

# The mark tells a command that failed from one that the sandbox never let start.
_START = ': > "$2"; exec bash -c "$1"'
_NOT_INHERITED = ("PYTHONPYCACHEPREFIX", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__", "UV_PROJECT_ENVIRONMENT")


@dataclass(frozen=True)
class Script:
    spec: RunSpec
    isolation: Isolation
    contents: Contents
    use: Use
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Finished:
    checkout: Checkout
    paths: ReporterPaths
    artifacts: Path
    ending: Ending
    seconds: float
    output: bytes


class Shell:
    def __init__(self, environment: RunEnvironment, tracker: RunTracker) -> None:
        self._tracker = tracker
        self._environment = environment
        self._numbers = itertools.count()

    @asynccontextmanager
    async def run(self, script: Script, limit: Limit) -> AsyncIterator[Finished]:
        """What the script left is there until the block ends."""
        confinement = self._environment.confinement
        while True:
            concessions = len(confinement.concessions)
            async with self._attempt(script, limit) as finished:
                has_failed = isinstance(finished.ending, Exited) and finished.ending.code != 0
                output = decode_output(finished.output) if has_failed else ""
                is_worth_repeating = await offload(confinement.make_room, output, concessions) if output else False
                if not is_worth_repeating:
                    yield finished
                    return
            if script.use != "build":  # a build is queued as it starts
                self._tracker.queue()

    @asynccontextmanager
    async def _attempt(self, script: Script, limit: Limit) -> AsyncIterator[Finished]:
        folder, resources = self._environment.folder / f"r{next(self._numbers)}", ExitStack()
        try:
            checkout, paths, command = await offload(self._prepare, script, folder, resources)
            if script.use == "build":
                self._tracker.queue()
            with self._tracker.running(script.spec, paths.channel):
                ended = await spawn.spawn(command, limit)
            output = command.log.read_bytes()
            ending = _ending(ended, limit) if (folder / "began").exists() else _not_started(output)
            yield Finished(checkout, paths, folder / "artifacts", ending, round(ended.seconds, 3), output)
        finally:
            with anyio.CancelScope(shield=True):
                await offload(resources.close)

    def _prepare(self, script: Script, folder: Path, resources: ExitStack) -> tuple[Checkout, ReporterPaths, Command]:
        shared, log = self._environment, folder.with_suffix(".log")
        shared.dependency_state.at_start()
        for place in (folder / "artifacts", folder / "channel"):
            place.mkdir(parents=True)
        for place in (folder, log):
            resources.callback(remove, place)
        temp = resources.enter_context(numbered_space(shared.job.root))
        checkout = script.isolation.acquire(script.contents, temp, script.use)
        if script.use != "build":
            resources.callback(script.isolation.release, checkout)
        move = PathRewriter(checkout.moved).text
        inherited = activated(shared.inherited, shared.job.root, script.contents.dependency_dirs)
        env = {name: move(value) for name, value in inherited.items() if name not in _NOT_INHERITED}
        env |= resources.enter_context(shared.confinement.variables(script.contents.tree, checkout.temp))
        env |= script.variables
        env |= {"PWD": str(checkout.root), "AUTOCODE_SLOT": temp.name}
        env["AUTOCODE_ARTIFACTS"] = str(folder / "artifacts")
        if checkout.moved:
            env["AUTOCODE_WORKSPACE"] = str(shared.job.root)
        if script.spec.only is not None:
            env["AUTOCODE_ONLY"] = reporting.write_list(folder / "only.list", script.spec.only)
        paths = ReporterPaths(shared.reporters, folder / "channel", checkout.root, added_tests=script.spec.added_tests)
        text = reporting.wrapped(restored_for_macos(env) + move(script.spec.command), paths)
        argv = [*checkout.prefix, "bash", "-c", _START, "bash", text, str(folder / "began")]
        command = Command(argv, checkout.root, reporting.instrumented(paths, env), log)
        return checkout, paths, shared.confinement.confine(command, script.contents.tree, checkout, folder)


def restored_for_macos(env: Mapping[str, str]) -> str:
    """macOS takes the dynamic linker's variables from a system shell as it starts, so the shell sets them again."""
    names = (name for name in env if name.startswith("DYLD_") and name.isidentifier())
    return "".join(f"export {name}={shlex.quote(env[name])}; " for name in names)


def _ending(ended: spawn.Ending, limit: Limit) -> Ending:
    if ended.timed_out:
        return TimedOut(limit.seconds)
    if ended.exit_code is None:  # its supervisor was told to stop, or was killed
        return Signalled(signal.SIGTERM.value)
    return Exited(ended.exit_code) if ended.exit_code >= 0 else Signalled(-ended.exit_code)


def _not_started(output: bytes) -> NotStarted:
    return NotStarted(f"starting it failed: {one_line(decode_output(output[-300:])) or 'there was no time left'}")
