"""What a module must offer to teach us a language's test runners."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from autocode.runners.events import Event


class Files(Protocol):
    """A tree of files, named by paths relative to the repository's root."""

    @property
    def paths(self) -> Collection[str]: ...

    def read(self, path: str) -> bytes | None: ...


@dataclass(frozen=True)
class ReporterPaths:
    """The places that instrumentation may use during one command."""

    reporters: Path  # a copy of runners/reporters/, shared and read-only
    channel: Path  # an empty directory for this command alone; reporters append to its `events.jsonl`
    root: Path  # the checkout, as the command sees it; it may be gone by the time events are read


class Ecosystem(Protocol):
    """A module listed in `table.ECOSYSTEMS`."""

    TEST_FILES: tuple[str, ...]  # patterns for the names of files that hold tests
    SUPPORT_FILES: tuple[str, ...]  # patterns for the names of runner settings and other test-side files

    def suites(self, files: Files, path: str) -> list[str]:
        """Commands that run this ecosystem's whole suite, given the PATH that checks get."""

    def splice(self, path: str, product: bytes, tests: bytes) -> bytes | None:
        """For a file that is both sides at once: `product` with the test parts of `tests`. Otherwise None.

        A missing version arrives as b"". When the test parts are the same, `product` comes back unchanged.
        """

    def instrument(self, paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
        """Variables to add to `env` so that the runners report to us. It is called for every command."""

    def events(self, paths: ReporterPaths) -> Iterator[Event]:
        """Events that have to be parsed from what the command left in the channel."""
