"""Which runs may be taken from an earlier verification, under what name, and how they are sealed."""

import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from pydantic import TypeAdapter

from autocode.execution.cache import Cache
from autocode.execution.shell import Logs
from autocode.model.change import ChangeSet
from autocode.model.digest import digest
from autocode.model.runs import ENVIRONMENT, Exited, Run, RunSpec
from autocode.process.concurrency import exclusive, offload
from autocode.process.seal import mark

_RUN = TypeAdapter(Run)
_CANNOT_EXECUTE = 126  # from this exit code up, the shell reports a missing program or a signal


class SealedRuns:
    """An entry has three parts: its seal, the run as one line of JSON, and the log. A wrong seal is a miss."""

    def __init__(self, cache: Cache, key: bytes) -> None:
        self.cache = cache
        self._key = key

    def get(self, name: str) -> tuple[Run, bytes] | None:
        seal, _, body = (self.cache.read(name) or b"").partition(b"\n")
        if seal != self._seal(name, body):
            return None
        run, _, log = body.partition(b"\n")
        try:
            return _RUN.validate_json(run), log
        except ValueError:
            return None

    def put(self, name: str, run: Run, log: bytes) -> None:
        with suppress(ValueError):  # it holds text that JSON cannot
            body = _RUN.dump_json(run) + b"\n" + log
            self.cache.write(name, self._seal(name, body) + b"\n" + body)

    def _seal(self, name: str, body: bytes) -> bytes:
        """It covers the name too, so an entry cannot pass for another, or for a sealed document of another kind."""
        return mark(self._key, f"cache/2/{name}", body).encode()


class RunCache:
    """Keeps runs on the base and the flip tree for good. It holds results, never conclusions.

    The last whole run on the candidate is kept as a run on the base, which that tree is in the next turn.

    With `resumable`, which is for a task, it keeps all other runs too until the verification ends, so that one that is
    interrupted can go on.
    """

    def __init__(
        self,
        entries: SealedRuns,
        logs: Logs,
        change: ChangeSet,
        shared_inputs: Callable[[], object],
        tree_inputs: Callable[[str], object],
        resumable: bool,
    ) -> None:
        """The two functions describe what a result depends on besides its spec: for all trees, and for one."""
        self._entries = entries
        self._logs = logs
        self._candidates = (change.trees.candidate, change.check_trees.candidate)
        self._shared_inputs = shared_inputs
        self._tree_inputs = tree_inputs
        self._resumable = resumable
        self._shared_digest = ""
        self._temporary: set[str] = set()
        self._kept: set[str] = set()
        self._lock = threading.Lock()

    def applies(self, spec: RunSpec) -> bool:
        """A control run depends on ignored files, which no name covers."""
        return not spec.controls and (self._resumable or self._is_lasting(spec))

    @asynccontextmanager
    async def turn(self, spec: RunSpec) -> AsyncIterator[None]:
        """Waits for another process that is making the same run. If that keeps nothing, all then run side by side."""
        async with AsyncExitStack() as lock:
            with suppress(OSError):  # the lock only ever saves time
                file = self._entries.cache.folder.with_name(f"run-{await offload(self._name, spec)}.lock")
                has_waited = await lock.enter_async_context(exclusive(file))
                if has_waited:
                    await lock.aclose()
                else:
                    lock.callback(file.unlink, missing_ok=True)
            yield

    def find(self, spec: RunSpec) -> Run | None:
        entry = self._entries.get(self._name(spec))
        if entry is None:
            return None
        run, log = entry
        return replace(run, spec=spec, cached=True, log=self._logs.keep_log(spec.side, log))

    def keep(self, run: Run) -> None:
        spec, entries = run.spec, {}
        if self.applies(spec):
            entries[self._name(spec)] = run
        if self._serves_as_a_base(run):
            as_a_base = replace(run, inherited=True, report=replace(run.report, coverage={}))
            entries[self._name(replace(spec, side="base", coverage=False, attempt=0), is_next_base=True)] = as_a_base
        if not (entries and self._may_keep(run)):
            return
        for name, entry in entries.items():
            self._kept.add(name)
            without_command = replace(entry, spec=RunSpec("", spec.tree, spec.side))  # it may spell out a secret
            self._entries.put(name, without_command, (self._logs.folder / run.log).read_bytes())

    def finish(self, dependencies_changed: bool) -> None:
        """If dependencies changed meanwhile, no name says what its run really used, so nothing stays."""
        dropped = (self._temporary | self._kept) if dependencies_changed else self._temporary
        for name in dropped:
            self._entries.cache.drop(name)
        if self._kept:
            self._entries.cache.prune()

    def _may_keep(self, run: Run) -> bool:
        ended_by_itself = run.report.finished and isinstance(run.ending, Exited) and run.ending.code < _CANNOT_EXECUTE
        is_environmental = any(failure.cause in ENVIRONMENT for failure in run.report.all_failures)
        text = "\n".join(_texts(run))
        holds_secret = self._logs.mask.text(text) != text  # the judge needs it unmasked, and we store no secret
        return ended_by_itself and not (run.artifacts or run.report.leaks or is_environmental or holds_secret)

    def _is_lasting(self, spec: RunSpec) -> bool:
        """A repeat with nothing beside it is there to see the base afresh, so it never comes from the cache."""
        is_afresh = spec.attempt and spec.exclusive
        return spec.side in ("base", "flip") and spec.tree not in self._candidates and not is_afresh

    def _serves_as_a_base(self, run: Run) -> bool:
        """Not if it failed before any test: a run on the base passes over a test file that is named and missing."""
        spec = run.spec
        whole = RunSpec(spec.command, self._candidates[0], "candidate", static=spec.static)
        has_a_result = bool(run.succeeded or run.report.tests or spec.static)
        return has_a_result and replace(spec, coverage=False, exclusive=False, attempt=0) == whole

    def _name(self, spec: RunSpec, is_next_base: bool = False) -> str:
        with self._lock:
            self._shared_digest = self._shared_digest or digest(self._shared_inputs())
        fields = {key: sorted(value) if isinstance(value, frozenset) else value for key, value in vars(spec).items()}
        fields["taken_from"] = self._candidates[0] if spec.restored else ""
        del fields["side"]  # it is only a label
        is_lasting = is_next_base or self._is_lasting(spec)
        fields["exclusive"] = spec.exclusive and not is_lasting
        name = digest([self._shared_digest, self._tree_inputs(spec.tree), fields, is_lasting])
        if not is_lasting:
            self._temporary.add(name)
        return name


def _texts(run: Run) -> Iterator[str]:
    """Every text in a run that came from the command."""
    report = run.report
    yield from (run.output_tail, *report.tampering, *report.shadows, *report.coverage)
    for diagnostic in report.diagnostics:
        yield from (diagnostic.path, diagnostic.message)
    failures = list(report.failures)
    for test in (*report.tests.values(), *report.unfinished):
        yield from (test.id, *test.name.path, *test.name.row, test.file, test.vacuous)
        if test.failure:
            failures.append(test.failure)
    for failure in failures:
        yield from (failure.message, failure.subject, failure.file, failure.kind)
