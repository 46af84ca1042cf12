"""Completes the reporters' events with what only the tests' source can tell."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from autocode.model.runs import Failure
from autocode.runners.ecosystem import Files
from autocode.runners.events import Event
from autocode.source import Syntax, failed_tests, language_of, parse, vacuity
from autocode.source.python import PYTHON
from autocode.source.tests import TestFile


class Refiner:
    """For the events of one command, which ran on `files`."""

    def __init__(self, files: Files, test_side: Collection[str], changed: Collection[str]) -> None:
        self._files = files
        self._test_side = test_side
        self._changed = changed
        self._read = lru_cache(maxsize=64)(self._read_anew)

    def refined(self, event: Event) -> Event:
        if event.failure:
            return replace(event, failure=self._with_its_cause(event.failure, event))
        if event.kind == "test" and event.outcome == "passed" and not event.vacuous:
            why = self._why_vacuous(event)
            return replace(event, vacuous=why) if why else event
        return event

    def _why_vacuous(self, test: Event) -> str:
        if test.file not in self._changed or _is_watched(test):  # a suite's unchanged files are not worth parsing
            return ""
        file = self._read(test.file)
        return vacuity.why_vacuous(file, test.name) if file else ""

    def _with_its_cause(self, failure: Failure, event: Event) -> Failure:
        if clue := event.node_clue:
            file = self._read("inline.js", clue.program) if clue.program else self._read(failure.file)
            if file and failed_tests.node_test_misses_a_name(file, clue):
                return replace(failure, cause="missing-name", asserted=False)
        if event.kind == "test" and failure.asserted and failure.cause == "behaviour" and self._is_about_source(event):
            return replace(failure, cause="source-text")
        return failure

    def _is_about_source(self, test: Event) -> bool:
        file = None if _is_watched(test) else self._read(test.file)
        if file is None:
            return False
        bodies = file.bodies(test.name)
        verdicts = (failed_tests.only_reads_source(file, test.file, body, self._read_product) for body in bodies)
        return bool(bodies) and all(verdicts)

    def _read_anew(self, path: str, inline_program: str = "") -> TestFile | None:
        if language_of(path) is None:
            return None
        syntax = parse(path, inline_program.encode() or self._files.read(path) or b"")
        return TestFile(syntax) if syntax else None

    def _read_product(self, path: str) -> Syntax | None:
        file = self._read(path) if path in self._files.paths and path not in self._test_side else None
        return file.syntax if file else None


def _is_watched(test: Event) -> bool:
    """Python's reporter sees what a test does, and reads the test's source itself."""
    return language_of(test.file) is PYTHON
