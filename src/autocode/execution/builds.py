"""Makes a tree ready for commands: installs its dependencies once for each set of manifests, and builds it once."""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
import orjson

from autocode.dependencies.copy import PathRewriter, copy_dependency
from autocode.dependencies.find import DependencyDir
from autocode.dependencies.install import INSTALL_INTO_THE_CHECKOUT, InstallCommand
from autocode.execution.cache import Cache, size_of
from autocode.execution.checkouts import Checkouts, Contents
from autocode.execution.plain_checkouts import PlainCheckouts
from autocode.execution.sandbox.confinement import Confinement
from autocode.execution.scratch import remove
from autocode.execution.shell import Finished, Logs, Script, Shell
from autocode.model.runs import Exited, NotStarted, RunSpec, Side, TestReport, TimedOut
from autocode.model.text import one_line
from autocode.process.capture import decode_output
from autocode.process.concurrency import exclusive, offload
from autocode.process.spawn import Limit

T = TypeVar("T")

_UNREPORTED = {"AUTOCODE_NESTED": "1"}  # tests that a build runs are no results of ours
_INDEX = "index.json"  # written last, so an install that has one is whole


class NotReady(Exception):
    """The install or the set-up failed."""

    def __init__(self, ending: NotStarted, log: str) -> None:
        super().__init__(ending.why)
        self.ending = ending  # of each run that needed it
        self.log = log


class Installs:
    """Keeps installed dependency folders in a cache, with paths that read as though they lay in the user's project."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._in_use = ExitStack()

    def close(self) -> None:
        """Until then, no process prunes an install that has been claimed here."""
        self._in_use.close()

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        """Waits until no other process is installing the same."""
        entry = self._in_use.enter_context(self._cache.in_use(key))
        async with exclusive(entry / "lock"):
            yield

    def stamp(self, key: str) -> int:
        """Differs once the install has been made anew, perhaps with newer packages."""
        try:
            return (self._cache.folder / key / _INDEX).stat().st_mtime_ns
        except OSError:
            return 0

    def find(self, key: str) -> list[DependencyDir] | None:
        entry = self._cache.folder / key
        try:
            installed = _listed(entry, orjson.loads((entry / _INDEX).read_bytes())["folders"])
        except (OSError, ValueError):
            return None
        return installed if all(dependency.files.is_dir() for dependency in installed) else None

    def keep(self, key: str, installed: Sequence[DependencyDir], rewriter: PathRewriter) -> list[DependencyDir]:
        entry, rows = self._cache.folder / key, []
        for number, dependency in enumerate(installed):
            place = f"{number}/{dependency.inside or 'environment'}"
            remove(entry / place)  # an install that was killed may have left it
            copy_dependency(dependency, entry / place, rewriter)
            rows.append((str(dependency.path), dependency.inside, place))
        (entry / _INDEX).write_bytes(orjson.dumps({"folders": rows, "bytes": size_of(entry)}))
        self._cache.prune(_size_of_install)
        return _listed(entry, rows)


def _listed(entry: Path, rows: Sequence[tuple[str, str | None, str]]) -> list[DependencyDir]:
    return [DependencyDir(Path(path), inside, entry / place) for path, inside, place in rows]


def _size_of_install(entry: Path) -> int:
    """The index gives it at once, where measuring every install would take long."""
    try:
        return int(orjson.loads((entry / _INDEX).read_bytes())["bytes"])
    except (OSError, ValueError):
        return size_of(entry)


class BuildShell:
    """Runs the install and set-up commands. Their log is kept only when they fail."""

    def __init__(self, shell: Shell, confinement: Confinement, logs: Logs, timeout: float) -> None:
        self._shell = shell
        self._confinement = confinement
        self._logs = logs
        self._timeout = timeout

    @asynccontextmanager
    async def run(self, step: str, script: Script) -> AsyncIterator[Finished]:
        async with self._shell.run(script, Limit(self._timeout)) as finished:
            if finished.ending != Exited(0):
                raise NotReady(self._failure(step, finished), self._logs.keep_log(step, finished.output))
            yield finished

    def back_to_the_user(self, tree: str, finished: Finished) -> PathRewriter:
        """Turns the paths of a command's checkout and private home into the user's own."""
        moved = {**finished.checkout.moved, self._confinement.homes.real: self._confinement.home_of(tree)}
        return PathRewriter({ours: users for users, ours in moved.items()})

    def _failure(self, step: str, finished: Finished) -> NotStarted:
        for denial in self._confinement.attributed(TestReport(), decode_output(finished.output)).failures:
            if denial.subject:
                return NotStarted(f"the {step} command could not write in the sandbox", denied_folder=denial.subject)
        if isinstance(finished.ending, TimedOut):
            return NotStarted(f"the {step} command timed out")
        last_output = one_line(decode_output(finished.output[-300:])) or "it printed nothing"
        return NotStarted(f"the {step} command failed: {last_output}")


class Installer:
    """Runs `--install-command`, unless the cache has its result."""

    def __init__(
        self, command: InstallCommand, installs: Installs, checkouts: PlainCheckouts, shell: BuildShell
    ) -> None:
        """It needs plain checkouts, since an installer replaces whole folders, which it cannot do to a mount."""
        self._command = command
        self._installs = installs
        self._checkouts = checkouts
        self._shell = shell
        self._once = _Once()

    async def dependency_dirs(self, tree: str, side: Side) -> tuple[DependencyDir, ...]:
        key = await offload(self._command.key, tree)
        installed = await self._once.result(key, partial(self._install, key, tree, side))
        return await offload(self._command.completed, installed, tree)

    def stamp(self, tree: str) -> int:
        return self._installs.stamp(self._command.key(tree))

    async def _install(self, key: str, tree: str, side: Side) -> list[DependencyDir]:
        async with self._installs.claim(key):
            cached = self._installs.find(key)
            if cached is not None:
                return cached
            spec, contents = RunSpec(self._command.text, tree, side), Contents(tree, self._command.starting_dirs(tree))
            script = Script(spec, self._checkouts, contents, "build", _UNREPORTED | INSTALL_INTO_THE_CHECKOUT)
            async with self._shell.run("install", script) as finished:
                # Only dependency folders are kept, since anything else may have been built from this one tree.
                made = await offload(self._checkouts.changed_dependencies, contents, finished.checkout)
                kept = await offload(self._installs.keep, key, made, self._shell.back_to_the_user(tree, finished))
                await offload(self._checkouts.discard, finished.checkout)
                return kept


class Builds:
    """Gives each tree its dependencies, and runs `--setup-command` on it."""

    def __init__(
        self,
        users_dirs: tuple[DependencyDir, ...],
        installer: Installer | None,
        setup_command: str | None,
        checkouts: Checkouts,
        shell: BuildShell,
    ) -> None:
        self._users_dirs = users_dirs
        self._installer = installer
        self._setup_command = setup_command
        self._checkouts = checkouts
        self._shell = shell
        self._once = _Once()

    async def ready(self, tree: str, side: Side) -> Contents:
        """Raises NotReady when the install or the set-up fails."""
        dependency_dirs = await self._installer.dependency_dirs(tree, side) if self._installer else self._users_dirs
        contents = Contents(tree, dependency_dirs)
        if self._setup_command:
            await self._once.result(contents, partial(self._set_up, RunSpec(self._setup_command, tree, side), contents))
        return contents

    async def _set_up(self, spec: RunSpec, contents: Contents) -> None:
        async with self._shell.run("set-up", Script(spec, self._checkouts, contents, "build", _UNREPORTED)) as finished:
            await offload(self._checkouts.keep, contents, finished.checkout)


class _Once:
    """Does the work for each key once. Later callers wait for it, and get the same result or the same NotReady."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._results: dict[Hashable, Any] = {}

    async def result(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        async with self._locks[key]:
            if key not in self._results:
                try:
                    self._results[key] = await work()
                except NotReady as error:
                    self._results[key] = error
        result: T = self._results[key]
        if isinstance(result, NotReady):
            raise result
        return result
