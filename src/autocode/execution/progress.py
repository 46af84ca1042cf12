"""Tells a watcher which runs are under way, and how far each has got."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import orjson

from autocode.model.runs import RunSpec
from autocode.model.verification import Progress, RunProgress, Watcher
from autocode.runners.events import EVENTS_FILE

_MOST_BYTES_AT_ONCE = 4 << 20


class RunTracker:
    def __init__(self, watch: Watcher = lambda _: None) -> None:
        self._watch = watch
        self._numbers = itertools.count(1)

    @contextlib.contextmanager
    def running(self, spec: RunSpec, channel: Path) -> Iterator[None]:
        run = RunProgress(next(self._numbers), spec, _TestCounter(channel / EVENTS_FILE))
        self._watch(Progress("", "started", run=run))
        try:
            yield
        finally:
            self._watch(Progress("", "ended", run=run, ended=True))


class _TestCounter:
    """Reads only what was appended since the last call, and only when a watcher asks. The count is never evidence."""

    def __init__(self, events: Path) -> None:
        self._events = events
        self._offset = 0
        self._tests: set[str] = set()

    def __call__(self) -> int:
        for line in self._new_lines():
            with contextlib.suppress(ValueError, LookupError, TypeError):
                event = orjson.loads(line)
                if event["kind"] == "test":
                    self._tests.add(event["id"])
        return len(self._tests)

    def _new_lines(self) -> list[bytes]:
        with contextlib.suppress(OSError):
            if self._events.is_file():
                with self._events.open("rb") as file:
                    file.seek(self._offset)
                    whole, newline, _ = file.read(_MOST_BYTES_AT_ONCE).rpartition(b"\n")
                self._offset += len(whole + newline)
                return whole.splitlines()
        return []
