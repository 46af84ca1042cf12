"""Runs one script in a pristine checkout, confined, and with our reporters set up."""

import itertools
import json
import shlex
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import anyio

from autocode.dependencies.copy import PathRewriter
from autocode.dependencies.find import activated
from autocode.execution.checker_caches import checker_cache
from autocode.execution.checkouts import Checkout, Checkouts, Contents, Use
from autocode.execution.progress import RunTracker
from autocode.execution.sandbox.confinement import Confinement
from autocode.execution.scratch import numbered_space, remove
from autocode.model.runs import Ending, Exited, NotStarted, RunSpec, Signalled, TimedOut
from autocode.model.text import one_line
from autocode.process import spawn
from autocode.process.capture import decode_output
from autocode.process.concurrency import offload
from autocode.process.credentials import Mask
from autocode.process.environment import JOB_FILES
from autocode.process.spawn import Command, Limit
from autocode.runners import reporting
from autocode.runners.ecosystem import ReporterPaths
from autocode.runners.projects import folder_of

# This creates the empty file $2 and then runs the command $1. If the file is missing afterwards, the command never
# started, as when the sandbox could not be set up.
_START = ': > "$2"; exec bash -c "$1"'
_NOT_INHERITED = ("PYTHONPYCACHEPREFIX", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__", "UV_PROJECT_ENVIRONMENT")


class Logs(Protocol):
    """Where the output of scripts is kept. The names returned are relative to `folder`."""

    folder: Path
    mask: Mask

    def keep_log(self, side: str, data: bytes) -> str: ...

    def keep_artifacts(self, log: str, source: Path) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Script:
    spec: RunSpec
    checkouts: Checkouts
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
    is_truncated: bool  # the middle of the output was dropped


class Shell:
    def __init__(
        self,
        root: Path,
        scratch: Path,
        reporters: Path,
        inherited: Mapping[str, str],
        confinement: Confinement,
        tracker: RunTracker,
    ) -> None:
        """`root` is the user's project, and `inherited` has those of our variables that commands may see."""
        self._root = root
        self._scratch = scratch
        self._reporters = reporters
        self._inherited = inherited
        self._confinement = confinement
        self._tracker = tracker
        self._numbers = itertools.count()
        self._filling = anyio.Lock()
        self._stores_filled = 0

    @asynccontextmanager
    async def run(self, script: Script, limit: Limit) -> AsyncIterator[Finished]:
        """What the script left is there until the block ends.

        A script that the sandbox denied a write is run again if that path can safely be made writable.
        """
        while True:
            writable_before = len(self._confinement.made_writable)
            async with self._attempt(script, limit) as finished:
                if not await self._is_worth_repeating(finished, writable_before):
                    yield finished
                    return

    async def _is_worth_repeating(self, finished: Finished, writable_before: int) -> bool:
        has_failed = isinstance(finished.ending, Exited) and finished.ending.code != 0
        if not (has_failed and finished.output):
            return False
        output = decode_output(finished.output)
        return await offload(self._confinement.make_denied_paths_writable, output, writable_before)

    @asynccontextmanager
    async def _attempt(self, script: Script, limit: Limit) -> AsyncIterator[Finished]:
        folder, resources = self._scratch / f"r{next(self._numbers)}", ExitStack()
        stores_replaced = self._confinement.stores_replaced
        try:
            checkout, paths, command = await offload(self._prepare, script, folder, resources)
            async with self._turn(0 if script.spec.static else stores_replaced):
                with self._tracker.running(script.spec, paths.channel):
                    ended = await spawn.spawn(command, limit)
            output = command.log.read_bytes()
            ending = _ending(ended, limit) if (folder / "began").exists() else _not_started(output)
            seconds, is_truncated = round(ended.seconds, 3), len(output) > command.cap
            yield Finished(checkout, paths, folder / "artifacts", ending, seconds, output, is_truncated)
        finally:
            with anyio.CancelScope(shield=True):
                await offload(resources.close)

    @asynccontextmanager
    async def _turn(self, stores_replaced: int) -> AsyncIterator[None]:
        """The first command that gets a store of ours in place of the user's fills it, while later ones wait.

        pnpm names its downloads by its process id, which is the same in every sandbox, so two at once would ruin them.
        A static check downloads nothing, so it cannot be the one that fills a store.
        """
        async with self._filling:
            if stores_replaced > self._stores_filled:
                yield
                self._stores_filled = stores_replaced
                return
        yield

    def _prepare(self, script: Script, folder: Path, resources: ExitStack) -> tuple[Checkout, ReporterPaths, Command]:
        spec, tree, log = script.spec, script.contents.tree, folder.with_suffix(".log")
        for place in (folder / "artifacts", folder / "channel"):
            place.mkdir(parents=True)
        for place in (folder, log):
            resources.callback(remove, place)
        temp = resources.enter_context(numbered_space(self._root))
        checkout = script.checkouts.acquire(script.contents, temp, script.use)
        if script.use != "build":
            resources.callback(script.checkouts.release, checkout)

        rewriter = PathRewriter(checkout.moved)
        inherited = activated(self._inherited, self._root, script.contents.dependency_dirs, folder_of(spec.command))
        env = {name: rewriter.text(value) for name, value in inherited.items() if name not in _NOT_INHERITED}
        env |= resources.enter_context(self._confinement.variables(tree, checkout.temp))
        env |= script.variables
        for name in filter(JOB_FILES.fullmatch, inherited):
            (folder / name).touch()
            env[name] = str(folder / name)
        env |= {"PWD": str(checkout.root), "AUTOCODE_SLOT": temp.name, "AUTOCODE_ARTIFACTS": str(folder / "artifacts")}
        caches_as_seen = self._confinement.cache_folder_as_seen
        env["AUTOCODE_BYTECODE"] = str(caches_as_seen / "bytecode")
        if checkout.moved:
            env["AUTOCODE_WORKSPACE"] = str(self._root)
        if spec.only is not None:
            env["AUTOCODE_ONLY"] = reporting.write_list(folder / "only.list", spec.only)
        if spec.only_tests:
            env["AUTOCODE_ONLY_TESTS"] = json.dumps(sorted(spec.only_tests))
        if spec.keep_going:
            env["AUTOCODE_KEEP_GOING"] = "1"
        first = restored_for_macos(env)
        if spec.static:
            cache = resources.enter_context(checker_cache(self._confinement.cache_folder, caches_as_seen, spec.command))
            env, first = env | cache.variables, first + cache.first

        paths = ReporterPaths(self._reporters, folder / "channel", checkout.root, added_tests=spec.added_tests)
        text = reporting.wrapped(first + rewriter.text(spec.command), paths)
        argv = [*checkout.prefix, "bash", "-c", _START, "bash", text, str(folder / "began")]
        command = Command(argv, checkout.root, reporting.instrumented(paths, env), log)
        return checkout, paths, self._confinement.confine(command, tree, checkout, folder)


def restored_for_macos(env: Mapping[str, str]) -> str:
    """macOS takes the dynamic linker's variables from a system shell as it starts, so the shell sets them again."""
    names = (name for name in env if name.startswith("DYLD_") and name.isidentifier())
    return "".join(f"export {name}={shlex.quote(env[name])}; " for name in names)


def _ending(ended: spawn.ProcessEnd, limit: Limit) -> Ending:
    if ended.timed_out:
        return TimedOut(limit.seconds)
    if ended.exit_code is None:  # its supervisor was told to stop, or was killed
        return Signalled(signal.SIGTERM.value)
    return Exited(ended.exit_code) if ended.exit_code >= 0 else Signalled(-ended.exit_code)


def _not_started(output: bytes) -> NotStarted:
    cause = one_line(decode_output(output[-300:])) or "there was no time left"
    return NotStarted(f"starting it failed: {cause}")
