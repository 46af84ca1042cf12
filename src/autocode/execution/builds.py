"""Makes a tree ready for commands: its dependencies once for each set of manifests, and its build once."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

import anyio

from autocode.checkout.clones import PathRewriter
from autocode.checkout.dependencies import DependencyDir
from autocode.checkout.isolation import Contents
from autocode.checkout.pool import Pool
from autocode.execution.environment import RunEnvironment
from autocode.execution.executor import Logs
from autocode.execution.shell import Finished, Script, Shell
from autocode.model.runs import Exited, RunSpec, TestReport, TimedOut
from autocode.model.text import one_line
from autocode.process.capture import decode_output
from autocode.process.offload import offload
from autocode.process.spawn import Limit
from autocode.runners.dependencies import is_manifest

T = TypeVar("T")

_UNREPORTED = {"AUTOCODE_NESTED": "1"}
# Installers must put a Python environment in the checkout, and leave the system's own alone.
_INTO_THE_CHECKOUT = {
    "PIP_REQUIRE_VIRTUALENV": "1",
    "POETRY_VIRTUALENVS_IN_PROJECT": "1",
    "PIPENV_VENV_IN_PROJECT": "1",
}


class NotReady(Exception):
    def __init__(self, why: str, log: str) -> None:
        super().__init__(why)
        self.log = log


class Builder:
    def __init__(self, environment: RunEnvironment, shell: Shell, logs: Logs) -> None:
        self._environment = environment
        self._settings = environment.job.settings
        self._shell = shell
        self._logs = logs
        # An installer replaces whole folders, which it cannot do to a mount.
        self._install_pool = Pool(environment.inputs, environment.folder / "i", environment.confinement.can_mount)
        self._locks: dict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._results: dict[Hashable, Any] = {}

    async def ready(self, tree: str, spec: RunSpec) -> Contents:
        """Raises NotReady when the install or the set-up fails."""
        shared = self._environment
        contents = Contents(tree, shared.dependency_dirs)
        if install := self._settings.install_command:
            name = await offload(shared.install_name, tree)
            installed = await self._once(name, lambda: self._installed(name, RunSpec(install, tree, spec.side)))
            contents = Contents(tree, await offload(self._with_the_users, installed, tree))
        if setup := self._settings.setup_command:
            await self._once(contents, lambda: self._set_up(contents, RunSpec(setup, tree, spec.side)))
        if "ignored" in spec.controls:
            return replace(contents, extra=await offload(shared.controls.ignored_files))
        return contents

    def _with_the_users(self, installed: list[DependencyDir], tree: str) -> tuple[DependencyDir, ...]:
        """The user's folders fill the gaps, but for those in a workspace's members, which that install has covered."""
        root, paths = self._environment.job.root, self._environment.store.entries(tree)
        manifests = Counter((root / path).parent for path in paths if is_manifest(path))

        def is_covered(own: DependencyDir, new: DependencyDir) -> bool:
            is_member = own.path.is_relative_to(new.path.parent) and manifests[own.path.parent] < 2  # no lock file
            return own.path == new.path or (own.path.name == new.path.name == "node_modules" and is_member)

        kept = (own for own in self._environment.dependency_dirs if not any(is_covered(own, new) for new in installed))
        return (*kept, *installed)

    async def _once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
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

    async def _set_up(self, contents: Contents, spec: RunSpec) -> None:
        isolation = self._environment.isolation
        script = Script(spec, isolation, contents, "build", _UNREPORTED)
        async with self._shell.run(script, Limit(self._settings.check_timeout)) as finished:
            self._require_success("set-up", finished)
            await offload(isolation.keep, contents, finished.checkout)

    async def _installed(self, name: str, spec: RunSpec) -> list[DependencyDir]:
        installs, pool = self._environment.installs, self._install_pool
        async with installs.claim(name):
            if (found := installs.find(name)) is not None:
                return found
            contents = Contents(spec.tree, self._environment.environments_to_install_into(spec.tree))
            variables = _UNREPORTED | _INTO_THE_CHECKOUT
            script = Script(spec, pool, contents, "build", variables)
            async with self._shell.run(script, Limit(self._settings.check_timeout)) as finished:
                self._require_success("install", finished)
                # Only dependency folders are kept, since anything else may have been built from this one tree.
                made = await offload(pool.changed_dependencies, contents, finished.checkout)
                confinement = self._environment.confinement
                moved = {**finished.checkout.moved, confinement.homes.real: confinement.home_of(spec.tree)}
                back = PathRewriter({place: path for path, place in moved.items()})
                kept = await offload(installs.keep, name, made, back)
                await offload(pool.discard, finished.checkout)
                return kept

    def _require_success(self, step: str, finished: Finished) -> None:
        if finished.ending != Exited(0):
            said = one_line(decode_output(finished.output[-300:])) or "it printed nothing"
            how = "timed out" if isinstance(finished.ending, TimedOut) else f"failed: {said}"
            report = self._environment.confinement.attributed(TestReport(), decode_output(finished.output))
            if closed := next((failure.subject for failure in report.failures if failure.subject), None):
                how = f"could not write in the sandbox. If it may change that folder, pass --allow-write {closed}"
            raise NotReady(f"the {step} command {how}", self._logs.keep_log(step, finished.output))
