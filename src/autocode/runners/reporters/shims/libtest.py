"""What one Rust test binary prints, from `running N tests` to `test result:`."""

from __future__ import annotations

import os
import re

from . import channel
from .rust_targets import Target

LONGEST_DETAILS = 1 << 16

_NAME = r"test (\S+(?: - .*?\(line \d+\))?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. "
_RESULT = re.compile(_NAME + r"(?:(ok|FAILED|ignored)(?:$|[, ]))?")
_BARE_RESULT = re.compile(r"(ok|FAILED)\n")
_DETAILS = re.compile(r"---- (.+?) stdout ----\n")
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_OVERFLOW = re.compile(r"thread '(.+?)'(?: \(\d+\))? has overflowed its stack")


class Block:
    def __init__(self, target: Target, count: int, arguments: list[str]) -> None:
        self.target = target
        self.count = count
        self.arguments = arguments
        self.outcomes: dict[str, str] = {}  # "" while a test's own output hides its result
        self.details: dict[str, str] = {}  # what each failed test printed; "" holds output that was not captured
        self.subject = ""
        self.listed: list[str] = []  # the names under the last `failures:`
        self.in_details = False
        self.inner = 0  # runs that a test started, and whose output was not captured
        self.expected: list[str] | None = None
        self.started: set[str] = set()

    def hear(self, line: str) -> bool:
        """False once the block has ended."""
        summary = _SUMMARY.match(line)
        if not self.in_details and re.fullmatch(r"running \d+ tests?\n", line):
            self.inner += 1
        elif self.inner:
            self.inner -= bool(summary)
        elif summary and sum(map(int, summary.groups())) == self.count:
            self._sum_up()
            return False
        elif line in ("failures:\n", "successes:\n") and len(self.outcomes) >= self.count:
            self.in_details, self.listed, self.subject = True, [], "-"
        elif self.in_details:
            self._detail(line)
        else:
            self._progress(line)
        return True

    def _progress(self, line: str) -> None:
        results = list(_RESULT.finditer(line))
        for result in results:
            self._set(result[1], result[2] or "")
        bare = _BARE_RESULT.fullmatch(line)
        waiting = [name for name, outcome in self.outcomes.items() if not outcome] if bare else []
        if bare and waiting and bare[1] == "FAILED":
            self._set(waiting[-1], bare[1])
        elif not (results and results[-1][2]):
            self._keep("", line)

    def _set(self, name: str, outcome: str) -> None:
        self.outcomes[name] = outcome
        if outcome == "ok":
            self.target.report_pass(name)
        elif outcome == "ignored":
            channel.emit("test", **self.target.identity(name), outcome="skipped")

    def _detail(self, line: str) -> None:
        heading = _DETAILS.fullmatch(line)
        if heading:
            self.subject = heading[1]
        elif self.subject == "-" and line.startswith("    "):
            self.listed.append(line.strip())
        else:
            self._keep(self.subject, line)

    def _keep(self, name: str, line: str) -> None:
        self.details[name] = (self.details.get(name, "") + line)[-LONGEST_DETAILS:]

    def _sum_up(self) -> None:
        """The closing list of failures overrules the lines above it, which a test's own output can garble."""
        shows_successes = "--show-output" in self.arguments and "FAILED" not in self.outcomes.values()
        for name in [] if shows_successes else self.listed:
            self.outcomes[name] = "FAILED"
        for name in [name for name, outcome in self.outcomes.items() if not outcome]:
            self._set(name, "ok")
        self.report_failures()

    def report_failures(self) -> None:
        for name in [name for name, outcome in self.outcomes.items() if outcome == "FAILED"]:
            loose = self.details.get("", "")
            own = loose[max(0, loose.find(f"thread '{name}'")) :]
            self.target.report_failure(name, self.details.get(name) or own)

    def abandon(self) -> None:
        """The binary ended before its summary: it crashed, or a test ended the process."""
        if overflow := _OVERFLOW.search(self.details.get("", "")):
            self.outcomes[overflow[1]] = "FAILED"
        self.report_failures()

    def name_running_tests(self, partial: str) -> None:
        """With one thread a test is named as it starts. With more, they start in the order of --list."""
        if named := _RESULT.match(partial):
            running = [named[1]]
        elif self.in_details or self._threads() == 1:
            return
        else:
            self.expected = self.target.listing(self.arguments) if self.expected is None else self.expected
            running = [name for name in self.expected if name not in self.outcomes][: self._threads()]
        for name in [name for name in running if name not in self.started]:
            self.started.add(name)
            channel.emit("start", **self.target.identity(name))

    def _threads(self) -> int:
        given = re.search(r"--test-threads[= ](\d+)", " ".join(self.arguments))
        wanted = given[1] if given else os.environ.get("RUST_TEST_THREADS", "")
        return int(wanted) if wanted.isdigit() else os.cpu_count() or 1
