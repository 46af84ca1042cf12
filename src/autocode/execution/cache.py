"""Which results may be taken from an earlier verification, and under what name."""

import os
import re
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Protocol

from autocode.checkout.clones import fingerprint
from autocode.execution import machine
from autocode.execution.environment import RunEnvironment
from autocode.execution.executor import Logs
from autocode.model.job import digest
from autocode.model.runs import ENVIRONMENT, Exited, Run, RunSpec
from autocode.process.locks import exclusive
from autocode.process.offload import offload
from autocode.process.own_code import code_digest

MOST_BYTES = 256 << 20


class Entries(Protocol):
    def get(self, name: str) -> tuple[Run, bytes] | None: ...

    def put(self, name: str, run: Run, log: bytes) -> None: ...

    def drop(self, name: str) -> None: ...

    def trim(self, most_bytes: int) -> None: ...


class RunCache:
    """Raw first runs on the base are kept for good. Under a task, others are kept until its verification ends."""

    def __init__(self, environment: RunEnvironment, logs: Logs, entries: Entries, resumable: bool) -> None:
        self._environment = environment
        self._logs = logs
        self._entries = entries
        self._resumable = resumable
        self._temporary: list[str] = []
        self._kept: list[str] = []
        self._context = ""
        self._lock = threading.Lock()

    def applies(self, spec: RunSpec) -> bool:
        """A control run depends on ignored files, which no key covers."""
        return not spec.controls and (self._resumable or self._is_lasting(spec))

    @asynccontextmanager
    async def turn(self, spec: RunSpec) -> AsyncIterator[None]:
        """Waits for another process that is making the same run. If that keeps nothing, all then run side by side."""
        async with AsyncExitStack() as held:
            with suppress(OSError):  # the lock only ever saves time
                lock = self._environment.state / f"run-{await offload(self._name, spec)}.lock"
                if await held.enter_async_context(exclusive(lock)):
                    await held.aclose()
                else:
                    held.callback(lock.unlink, missing_ok=True)
            yield

    def find(self, spec: RunSpec) -> Run | None:
        found = self._entries.get(self._name(spec))
        return found and replace(found[0], spec=spec, cached=True, log=self._logs.keep_log(spec.side, found[1]))

    def keep(self, run: Run) -> None:
        ended_by_itself = run.report.finished and isinstance(run.ending, Exited) and run.ending.code < 126
        is_environmental = any(failure.cause in ENVIRONMENT for failure in run.report.all_failures)
        said = "\n".join(_texts(run))
        holds_secret = self._logs.mask.text(said) != said  # the judge needs it raw, and we keep no secret
        if ended_by_itself and not (run.artifacts or run.report.leaks or is_environmental or holds_secret):
            self._kept.append(name := self._name(run.spec))
            nameless = replace(run, spec=RunSpec("", run.spec.tree, run.spec.side))  # a command may spell out a secret
            self._entries.put(name, nameless, (self._logs.folder / run.log).read_bytes())

    def finish(self) -> None:
        is_stale = self._environment.dependency_state.has_changed
        for name in {*self._temporary, *(self._kept if is_stale else ())}:
            self._entries.drop(name)
        if self._kept:
            self._entries.trim(MOST_BYTES)

    def _is_lasting(self, spec: RunSpec) -> bool:
        """A repeat is there to see the base afresh, so it never comes from an earlier verification."""
        change = self._environment.change
        is_candidate = spec.tree in (change.trees.candidate, change.check_trees.candidate)
        return spec.side in ("base", "flip") and not is_candidate and not spec.attempt

    def _name(self, spec: RunSpec) -> str:
        with self._lock:
            self._context = self._context or _context(self._environment)
        lasting, old_tests = self._is_lasting(spec), self._environment.has_old_tests(spec.tree)
        fields = {key: sorted(value) if isinstance(value, frozenset) else value for key, value in vars(spec).items()}
        name = digest(
            [self._context, lasting, old_tests, fields | {"side": None}, _about(self._environment, spec.tree)]
        )
        if not lasting:
            self._temporary.append(name)
        return name


def _texts(run: Run) -> Iterator[str]:
    report = run.report
    tests = [*report.tests.values(), *report.unfinished]
    yield from (run.output_tail, *report.tampering, *report.shadows, *report.coverage)
    yield from (text for test in tests for text in (test.id, test.file, test.vacuous))
    for failure in (*report.failures, *(test.failure for test in tests if test.failure)):
        yield from (failure.message, failure.subject, failure.file, failure.kind)


def _about(shared: RunEnvironment, tree: str) -> object:
    """Which of the tree's files the reporters take for tests, and which install it gets."""
    test_side = sorted(shared.change.test_side & shared.store.entries(tree).keys())
    return test_side, shared.job.settings.install_command and shared.installs.stamp(shared.install_name(tree))


def _context(shared: RunEnvironment) -> str:
    """A digest of everything that a result depends on, but for its tree and command."""
    settings, variables, git_dirs = shared.job.settings, shared.variables, shared.inputs.git_dirs
    has_environment = any(each.site_packages for each in shared.dependency_dirs)
    sites = [] if has_environment else machine.system_sites(variables)
    return digest(
        [
            (code_digest(), fingerprint(shared.reporters / "autocode_reporter"), str(shared.job.root), shared.job.base),
            (shared.confinement.name, type(shared.isolation).__name__, settings.no_network, settings.allow_write),
            (settings.setup_command, settings.install_command, shared.source.carried),
            (re.findall(r"\S+ refs/tags/.*", git_dirs.refs), git_dirs.current, git_dirs.remotes),
            (variables, shared.dependency_state.at_start()),
            (machine.tool_stamps(variables), machine.path_stamps(variables)),
            os.urandom(8).hex() if sites is None else machine.package_stamps(sites),  # unknown, so nothing may match
            shared.dependency_state.editable_in(sites or []),
        ]
    )
