"""The jobs that an ecosystem's module may take on. table.py lists which modules do each."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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
    channel: Path  # an empty directory for this command alone, which holds the events file
    root: Path  # the checkout, as the command sees it; it may be gone by the time events are read
    added_tests: frozenset[str] = frozenset()  # test files that were laid over the tree for this command alone


@dataclass(frozen=True)
class EndedCommand:
    paths: ReporterPaths
    files: Files  # the tree that it ran on
    test_side: Collection[str] = ()
    output: str = ""
    succeeded: bool = False
    truncated: bool = False  # the middle of its output was dropped, since it was too long

    def locate(self, name: str) -> str:
        """The project's file that a tool means by a full path or by the end of one. Otherwise ""."""
        name = re.sub(r"^(\.\.?/)+", "", name.removeprefix(f"{self.paths.root}/"))
        namesakes = self._by_name.get(posixpath.basename(name), ())
        return min((path for path in namesakes if f"/{path}".endswith(f"/{name}")), key=len, default="")

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.files.paths:
            by_name.setdefault(posixpath.basename(path), []).append(path)
        return by_name


class FileClassifier(Protocol):
    TEST_FILES: tuple[str, ...]  # patterns for the names of files that hold tests
    SUPPORT_FILES: tuple[str, ...]  # patterns for the names of runner settings and other test-side files
    MANIFESTS: tuple[str, ...]  # patterns for the names of dependency manifests and lock files


class SuiteDetector(Protocol):
    PROJECT_FILES: tuple[str, ...]  # the names of files that make their folder a package
    RUNNERS: tuple[str, ...]  # as their reporters name them
    SUFFIXES: tuple[str, ...]  # of the files that those runners report

    def suites(self, files: Files, path: str) -> list[str]:
        """Commands that run this ecosystem's whole suite, given the PATH that checks get."""


class Splicer(Protocol):
    TWO_SIDED: tuple[str, ...]  # patterns for the names of files that may be both sides at once

    def splice(self, path: str, product: bytes, tests: bytes) -> bytes | None:
        """`product` with the test parts of `tests`, or None for a file that it cannot read. A missing one is b""."""


class Preparer(Protocol):
    def prepare(self, reporters: Path, candidate: Files, changed: Collection[str], env: Mapping[str, str]) -> None:
        """Adds to the reporters' folder, once for a verification. `changed` has the changed product files."""


class Instrumenter(Protocol):
    def instrument(self, paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
        """Variables to add to `env` so that the runners report to us. It is called for every command."""


class ReportReader(Protocol):
    def events(self, ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
        """Events parsed from what a command printed or wrote. `heard` has those that are known already."""


class Builder(Protocol):
    def install_commands(self, files: Files) -> list[str]:
        """Commands that install the dependencies into a fresh checkout."""

    def build_commands(self, files: Files) -> list[str]:
        """Commands that build what the tests need and their runner does not build."""
