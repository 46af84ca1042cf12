"""`go test`, run with -json. The user sees the text that the command would have printed."""

from __future__ import annotations

import json
import os
import re
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, Iterator, NoReturn

from . import channel, go_failures
from .go_coverage import Coverage
from .go_packages import Packages, always_exits, declared_tests
from .relay import STDERR, STDOUT, hand_over, printable, relay, show

MOST_LINES = 2000
LONGEST_FILTER = 50_000
MOST_PANICS = 10

_RUNS_NO_TESTS = ("c", "i", "n", "h", "help", "list")
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_PROGRESS = re.compile(r"=== (RUN|PAUSE|CONT|NAME) |\s*--- (PASS|SKIP): ")


def main(real: str, arguments: list[str]) -> NoReturn:
    at = _after_directory(arguments, 0)
    start = _after_directory(arguments, at + 1)
    if arguments[at : at + 1] != ["test"] or any(_flag(arguments[start:], name) for name in _RUNS_NO_TESTS):
        hand_over([real, *arguments])
    given = arguments[start:]
    rest = [word for word in given if not re.fullmatch(r"--?(test\.)?failfast(=\w+)?|--?json(=\w+)?", word)]
    moves = arguments[:at] + arguments[at + 1 : start]
    folder = moves[-1].rpartition("=")[2] if moves else "."
    named_files = [word for word in rest if word.endswith(".go")]
    listener = GoTest(Packages(real, folder, named_files), _style(given))
    given += os.environ.get("GOFLAGS", "").split()
    measures = any(_flag(given, name) for name in ("cover", "covermode", "coverpkg", "coverprofile"))
    added = ["-json", "-count=1", "-failfast=false"]
    chosen = None if _flag(given, "run") else _chosen_tests()
    measuring = listener.coverage.flags() if not measures and not _flag(given, "fuzz") else []

    def calls() -> Iterator[list[str]]:
        """A panic ends its whole package, so the tests that it kept from running get a call of their own."""
        yield [real, *arguments[:start], *added, *_filter(chosen), *measuring, *rest]
        left = set() if _flag(given, "run") else listener.cut_off & (chosen or listener.cut_off)
        for _ in range(MOST_PANICS):
            listener.cut_off = set()
            if left and _filter(left):
                yield [real, *arguments[:start], *added, *_filter(left), *rest]
            left &= listener.cut_off

    relay(calls(), listener, merged=False, env={})


def _style(flags: list[str]) -> str:
    """How the command would have printed its results."""
    if _flag(flags, "json"):
        return "json"
    return "verbose" if any(_flag(flags, name) for name in ("v", "bench", "fuzz")) else "brief"


def _chosen_tests() -> set[str] | None:
    """The tests in the files that $AUTOCODE_ONLY lists, or those picked. Every package is still built."""
    files = (channel.root() / name for name in channel.listed("AUTOCODE_ONLY") if name.endswith("_test.go"))
    declared = {name for file in files for name in declared_tests(file)}
    picked = declared.intersection(path[0] for path in channel.only_tests())
    return picked or declared if "AUTOCODE_ONLY" in os.environ else None


def _filter(tests: set[str] | None) -> list[str]:
    names = "|".join(sorted(tests or ()))
    return [f"-run=^({names})$"] if tests is not None and len(names) < LONGEST_FILTER else []


def _after_directory(arguments: list[str], at: int) -> int:
    """-C has to be the first flag."""
    word = "".join(arguments[at : at + 1])
    if word == "-C":
        return at + 2
    return at + 1 if word.startswith("-C=") else at


def _flag(words: list[str], name: str) -> bool:
    ours = words[: words.index("-args")] if "-args" in words else words
    return any(re.fullmatch(rf"--?(test\.)?{name}(=(?!false$).*)?", word) for word in ours)


@dataclass
class _Package:
    path: str
    output: dict[str, deque[str]] = field(default_factory=dict)  # by test; "" is the package's own
    running: set[str] = field(default_factory=set)
    ended: set[str] = field(default_factory=set)
    failures: dict[str, dict[str, object]] = field(default_factory=dict)
    started: bool = False
    summed_up: bool = False  # the test binary printed its closing PASS or FAIL

    def announced(self, test: str) -> bool:
        return f"--- PASS: {test} (" in "".join(self.output.get(test, ()))  # a long line arrives in pieces

    def text(self, *tests: str) -> str:
        return "".join(line for test in tests for line in self.output.get(test, ()) if not _PROGRESS.match(line))


class GoTest:
    def __init__(self, packages: Packages, style: str) -> None:
        self.packages = packages
        self.style = style
        self.open: dict[str, _Package] = {}
        self.unbuilt: dict[str, None] = {}
        self.complaints: deque[str] = deque(maxlen=MOST_LINES)
        self.cut_off: set[str] = set()  # the tests that a panic kept from running
        self.complete = True
        self.blamed = False  # some test or package has been reported as failing
        self.crashed = self.only_tests_failed = False
        self.run = channel.begin("go test")
        self.coverage = Coverage(packages, self.run)

    def line(self, stream: int, text: str) -> None:
        event = _parsed(text) if stream == STDOUT else None
        if event is None or self.style == "json":
            show(stream, text)
        if event is not None:
            self._hear(event)
        elif unbuilt := _UNBUILT.match(text):
            self.unbuilt[unbuilt[1]] = None
        else:
            self.complaints.append(printable(text))

    def _hear(self, event: dict[str, Any]) -> None:
        action, test, text = event["Action"], printable(event.get("Test", "")), printable(event.get("Output", ""))
        if action == "build-output":
            self.complaints.append(text)
            self._show(STDERR, text)
        if "Package" not in event:
            return
        package = self.open.setdefault(event["Package"], _Package(event["Package"]))
        if action == "output":
            self._output(package, test, text)
        elif not test:
            if action in ("pass", "fail", "skip"):
                self._close_package(self.open.pop(package.path), action)
        elif action in ("run", "cont"):
            package.started = True
            package.running.add(test)
            channel.emit("start", **self.packages.identity(package.path, test))
        elif action == "pass" and not package.announced(test):
            self.complete = False  # Before Go 1.20, a test that ends the process is given the verdict of its package.
        elif action in ("pass", "fail", "skip", "pause"):
            self._result(package, test, action)
            if action != "pause":
                package.ended.add(test)

    def _show(self, stream: int, text: str) -> None:
        if self.style != "json":
            show(stream, text)

    def _output(self, package: _Package, test: str, text: str) -> None:
        package.output.setdefault(test, deque(maxlen=MOST_LINES)).append(text)
        package.summed_up |= not test and text.endswith(("PASS\n", "FAIL\n"))
        if not test and (unbuilt := _UNBUILT.match(text)):
            self.unbuilt[unbuilt[1]] = None
        if self.style == "verbose" or not (test or text == "PASS\n"):
            self._show(STDOUT, text)

    def _result(self, package: _Package, test: str, action: str) -> None:
        """A paused test counts as skipped until it goes on, so that another test's hang is not blamed on it."""
        package.running.discard(test)
        identity = self.packages.identity(package.path, test)
        if action == "fail":
            self._fail(package, test, package.text(test))
        else:
            channel.emit("test", **identity, outcome="passed" if action == "pass" else "skipped")
        if action in ("pass", "skip"):
            package.output.pop(test, None)

    def _fail(self, package: _Package, test: str, text: str) -> None:
        if self.style == "brief":
            self._show(STDOUT, package.text(test))
        failure = package.failures.get(test) or go_failures.of_test(text, self.packages.folder(package.path))
        for depth in range(test.count("/") + 1):  # a parent takes the failure of its first subtest that failed
            package.failures.setdefault(test.rsplit("/", depth)[0], failure)
        self.blamed = True
        channel.emit("test", **self.packages.identity(package.path, test), outcome="failed", failure=failure)

    def _close_package(self, package: _Package, action: str) -> None:
        # A benchmark gets no result of its own, nor before 1.20 does a test whose output lacks a last newline.
        for test in list(package.running):
            if (action == "pass" and package.summed_up) or package.announced(test):
                self._result(package, test, "pass")
        if action == "fail":
            output_tail = package.text(*package.running, "")
            for test in sorted(package.running, reverse=True):
                self._fail(package, test, output_tail)
            if package.failures:
                self._look_past_failures(package)
            elif package.path not in self.unbuilt:
                self._broken(package.path, lambda _: go_failures.of_package(output_tail))
                self._crash(go_failures.of_package(output_tail))
        elif action == "pass" and not package.summed_up and re.search(r"(?m)^ok\s", package.text("")):
            self._exited_early(package)  # with no "ok", its tests are all behind build tags

    def _look_past_failures(self, package: _Package) -> None:
        """A package with failed tests may have failed for another reason too, or have ended before its last test."""
        if package.summed_up:
            if complaint := go_failures.outside_tests(package.text("")):
                self._crash(go_failures.of_package(complaint))
        else:
            declared = {test for test in self.packages.tests(package.path) if re.match(r"Test(?!Main$)", test)}
            self.cut_off |= declared - package.ended - package.failures.keys()

    def _crash(self, failure: dict[str, object]) -> None:
        self.crashed = True
        channel.emit("crash", failure=failure)

    def _exited_early(self, package: _Package) -> None:
        """A TestMain may exit before its tests, as when it finds no database, and then they count as skipped.

        If it is in a changed file and exits unconditionally, the run gets no end mark.
        """
        tests = self.packages.tests(package.path)
        main = tests.get("TestMain")
        may_decline = main is not None and not (channel.is_changed(main) and always_exits(main))
        if package.started or (tests and not may_decline):
            self.complete = False
        if package.started:
            return
        for test in tests:
            if test.startswith("Test") and test != "TestMain":
                channel.emit("test", **self.packages.identity(package.path, test), outcome="skipped")

    def _broken(self, path: str, failure_in: Callable[[str], dict[str, object]]) -> None:
        # Its files, not its folder: that would stand for the packages beneath it too.
        self.blamed = True
        for file in self.packages.test_files(path) or [path]:
            channel.emit("test", id=file, file=file, outcome="broken", failure=failure_in(file))

    def quiet(self, partial: str) -> None:
        """Tests announce their own start, so silence tells nothing new."""

    def close(self, code: int | None) -> None:
        for package in self.open.values():
            if self.style == "brief":
                self._show(STDOUT, package.text(*package.running))
        self.coverage.report(succeeded=code == 0)
        complaints = "".join(self.complaints)
        for path in self.unbuilt:
            if "too many errors" in complaints:
                complaints += self.packages.every_error(path)
            self._broken(path, partial(go_failures.of_build, complaints, path, self.packages))
        if code and not self.blamed:
            failure = go_failures.of_build(complaints, "", self.packages)
            channel.emit("test", id="the build", file="", outcome="broken", failure=failure)
        still_running = any(package.running for package in self.open.values())
        if code is not None and code >= 0 and self.complete and not still_running:
            channel.emit("end", run=self.run)
            self.only_tests_failed = self.blamed and not self.crashed


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        event = json.loads(text)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "Action" in event else None
