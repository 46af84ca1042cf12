"""Completes the reporters' events with what only the tests' source can tell."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from autocode.runners import vacuity
from autocode.runners.ecosystem import Files
from autocode.runners.events import Event
from autocode.runners.node.missing_names import misses_a_name
from autocode.runners.source import TestSource
from autocode.source import parse


def refined(
    events: Iterable[Event], files: Files, test_side: Collection[str], changed: Collection[str]
) -> Iterator[Event]:
    """Of the tests that passed, only those in `changed` files are read: no other can be a flip."""

    @lru_cache(maxsize=64)
    def read(path: str, inline: str = "") -> TestSource | None:
        syntax = parse(path, inline.encode() or files.read(path) or b"")
        return TestSource(syntax) if syntax else None

    for event in events:
        if event.clue and event.failure:
            source = read("inline.js" if event.clue.program else event.failure.file, event.clue.program)
            if source and misses_a_name(event.clue, source):
                event = replace(event, failure=replace(event.failure, cause="missing-name", asserted=False))
        matters = event.kind == "test" and (event.failure or event.file in changed) and not event.file.endswith(".py")
        source = read(event.file) if matters else None
        yield vacuity.assessed(event, source, files, test_side) if source else event
