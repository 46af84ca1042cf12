"""Reads what one Rust test binary prints, from `running N tests` to `test result:`, and reports its tests."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import channel

LONGEST_DETAILS = 1 << 16
LISTING_SECONDS = 5

_NAME = r"test (\S+(?: - .*?\(line \d+\))?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. "
_RESULT = re.compile(_NAME + r"(?:(ok|FAILED|ignored)(?:$|[, ]))?")
_BARE_RESULT = re.compile(r"(ok|FAILED)\n")
_DETAILS = re.compile(r"---- (.+?) stdout ----\n")
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_OVERFLOW = re.compile(r"thread '(.+?)'(?: \(\d+\))? has overflowed its stack")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
_PANIC = re.compile(r"panicked at (?:'(?s:.*?)', )?(.+?\.rs):(\d+):\d+")
_MISSING_NAME = re.compile(
    r"error\[E0(061|063|107|405|407|412|422|423|425|432|433|531|559|560|583|599|603|609|616|624)\]"
)
_MISSING_CRATE = re.compile(
    r"no matching package (?:named|found\s+searched package name:) `([\w-]+)|failed to (?:download|get) `([\w-]+)"
    r"|failed to select a version for the requirement `([\w-]+)|failed to (?:download|load source|open)"
)
_TOOLCHAIN = re.compile(r"linker `(.+?)` not found|rustup could not choose|is not installed|requires rustc \d")


@dataclass(frozen=True)
class Target:
    """A test binary, or the doctests of a library. It names its tests, and says why they failed."""

    source: Path  # its crate root, such as src/lib.rs
    binary: str  # empty for doctests

    def identity(self, name: str) -> dict[str, object]:
        """A doctest's id leaves out its line, which any edit above it would change."""
        if doctest := _DOCTEST.fullmatch(name):
            owner = file = self._find(doctest[1])
            name = f"{doctest[2] or 'crate'} (doctest)"
        else:
            owner, file = self.source, self._file(name)
        test_id = f"{channel.relative(owner)}::{name}"
        return {"id": test_id, "file": channel.relative(file), "name": {"path": name.split("::")}}

    def _find(self, path: str) -> Path:
        """Compilers print paths from the workspace's root, or from the package's."""
        return next((folder / path for folder in self.source.parents if (folder / path).is_file()), Path(path))

    def _file(self, name: str) -> Path:
        file, folder = self.source, self.source.parent
        for module in name.split("::")[:-1]:
            possible = (folder / f"{module}.rs", folder / module / "mod.rs")
            file = next(filter(Path.is_file, possible), file)  # an inline module stays in its parent's file
            folder /= module
        return file

    def report_pass(self, name: str) -> None:
        channel.emit("test", **self.identity(name), outcome="passed")

    def report_failure(self, name: str, output: str) -> None:
        channel.emit("test", **self.identity(name), outcome="failed", failure=self._failure(output))

    def _failure(self, output: str) -> dict[str, object]:
        output = output.partition("stack backtrace:")[0]
        if "Couldn't compile the test" in output:
            return build_failure(output)
        panic = _PANIC.search(output)
        file = self._find(panic[1]) if panic else self.source
        above = channel.read(file).split("\n")[: int(panic[2])] if panic else []
        asserted = "assert" in "".join(above[-1:]) or bool(re.search(r"assertion\b.*failed|did not panic", output))
        in_test = any(re.match(r"#\[(test\]|cfg\(test\))", line) for line in _enclosing(above))
        in_product = bool(panic) and not (asserted or in_test) and channel.is_product(file)
        place = channel.place([(file, panic[2])] if panic else [])
        return channel.failure("behaviour", output, asserted=asserted, in_product=in_product, kind="panic", **place)

    def report_whole(self, output: str) -> None:
        """A target with `harness = false` is one test, judged by its exit code."""
        name = channel.relative(self.source)
        if re.search(r"^error: (doc)?test failed", output, re.MULTILINE):
            failure = channel.failure("behaviour", output) if self.binary else build_failure(output)
            channel.emit("test", id=name, file=name, outcome="failed", failure=failure)
        elif self.binary and re.search(r"\bfn main\b", channel.read(self.source)):
            channel.emit("test", id=name, file=name, outcome="passed")

    def listing(self, arguments: list[str]) -> list[str]:
        if not self.binary:
            return []
        argv = [self.binary, "--list", *arguments]
        try:
            done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=LISTING_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return []
        return re.findall(r"^(\S+): test$", done.stdout, re.MULTILINE)


def _enclosing(lines: list[str]) -> list[str]:
    """The lines since the last top-level item ended."""
    ends = [at for at, line in enumerate(lines[:-1]) if re.match(r"(\S.*)?[};]\s*$", line)]
    return lines[ends[-1] + 1 :] if ends else lines


def build_failure(output: str) -> dict[str, object]:
    first = re.search(r"^error", output, re.MULTILINE)
    text = output[first.start() :] if first else output
    if missing := _MISSING_CRATE.search(text):
        return channel.failure("dependency", text, subject=next(filter(None, missing.groups()), ""))
    if tool := _TOOLCHAIN.search(text):
        return channel.failure("program", text, subject=tool[1] or "rustc")
    named = re.findall(r"^ *--> (.+?):(\d+):\d+$", text, re.MULTILINE)[:1]
    place = channel.place((folder / file, line) for file, line in named for folder in (Path.cwd(), *Path.cwd().parents))
    return channel.failure("missing-name" if _MISSING_NAME.search(text) else "load", text, **place)


class Block:
    """The output of one run of a target's tests."""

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
            self.inner -= 1 if summary else 0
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
        if not shows_successes:
            self.outcomes.update(dict.fromkeys(self.listed, "FAILED"))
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
