"""`cargo test`. Its JSON messages say which source each test binary came from; the binaries print the results."""

from __future__ import annotations

import json
import re
from collections import deque
from pathlib import Path
from typing import NoReturn

from . import channel
from .libtest import Block, Target, build_failure
from .relay import STDERR, STDOUT, hand_over, printable, relay, show

MOST_LINES = 2000

_COLOUR = re.compile(r"\x1b\[[0-9;]*m|\x1b\]8;[^\x1b]*\x1b\\")
_GLOBAL_WITH_VALUE = ("--config", "--color", "-Z", "-C")
_RUNS_NO_TESTS = {"--no-run", "--list", "--help", "-h"}
_BINARY = re.compile(r" +Running (?:(?:unittests )?(.+?) \((.+)\)|`(.+)`)\n")
_DOCTESTS = re.compile(r" +Doc-tests (\S+)\n")
_OPENS = re.compile(r"running (\d+) tests?\n")
_CARGO_SAYS = re.compile(r"(error|warning)(:|\[)|Caused by:")
_TARGET_FAILED = re.compile(r"^error: (doc)?test failed", re.MULTILINE)
_ODD_ENDING = re.compile(r"process didn't exit successfully: .* \((?!exit status: 101)((?:signal|exit status): .*)\)")


def main(real: str, arguments: list[str]) -> NoReturn:
    at = _subcommand(arguments)
    if arguments[at : at + 1] not in (["test"], ["t"]) or _RUNS_NO_TESTS & set(arguments):
        hand_over([real, *arguments])
    # Quiet output has a dot in place of each name.
    words = re.sub(r"\0(-q|--quiet|--format[=\0]terse|--fail-fast)(?=\0)", "", "\0".join(["", *arguments, ""]))
    arguments = words.split("\0")[1:-1]
    at = _subcommand(arguments) + 1
    divide = arguments.index("--") if "--" in arguments else len(arguments)
    flags, for_tests = arguments[at:divide], arguments[divide + 1 :]
    shows_json = any(word.startswith("--message-format") for word in flags)
    added = [] if shows_json else ["--message-format=json-render-diagnostics"]
    if "--no-fail-fast" not in flags:
        added.append("--no-fail-fast")
    if selection := _selection(_filters(flags) + for_tests):
        for_tests += selection
        arguments = [*arguments[:divide], "--", *for_tests]
    listener = CargoTest(shows_json, _filters(flags) + for_tests)
    relay([[real, *arguments[:at], *added, *arguments[at:]]], listener, merged=True, env={"CARGO_TERM_QUIET": "false"})


def _selection(given: list[str]) -> list[str]:
    """Keeps a run to the tests that it picks. A command's own filter stays as it is, since filters add up."""
    names = ["::".join(path) for path in channel.only_tests()]
    is_rust = any(file.endswith(".rs") for file in channel.listed("AUTOCODE_ONLY"))
    has_filter = any(word == "--exact" or not (word.startswith("-") or word.isdigit()) for word in given)
    return ["--exact", *names] if is_rust and re.fullmatch(r"[\w:#]+", "".join(names)) and not has_filter else []


def _subcommand(arguments: list[str]) -> int:
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        at += 2 if arguments[at] in _GLOBAL_WITH_VALUE else 1
    return at


def _filters(flags: list[str]) -> list[str]:
    """The name filter among cargo's own flags, which it passes on to each binary."""
    with_value = re.compile(
        r"-[pjFZ]|--(package|exclude|bin|example|test|bench|features|jobs|profile|target(-dir)?|color|config"
        r"|manifest-path|message-format|lockfile-path)"
    )
    before = ["", *flags]
    return [word for at, word in enumerate(flags) if not word.startswith("-") and not with_value.fullmatch(before[at])]


class CargoTest:
    """Listens to cargo. Its two streams arrive as one, so each line is shown where it most likely belongs."""

    def __init__(self, shows_json: bool, for_tests: list[str]) -> None:
        self.shows_json = shows_json
        self.for_tests = for_tests
        self.binaries: dict[str, Target] = {}
        self.libraries: dict[str, Target] = {}
        self.target: Target | None = None
        self.block: Block | None = None
        self.blocks = 0  # those that the present target has opened
        self.loose_lines: deque[str] = deque(maxlen=MOST_LINES)  # outside any block, since the present target began
        self.stream = STDERR
        self.complete = True
        self.has_failed_tests = False  # the present target has
        self.blamed = self.crashed = self.only_tests_failed = False
        self.run = channel.begin("cargo test")

    def line(self, stream: int, text: str) -> None:
        plain = printable(_COLOUR.sub("", text))
        if self.target is None and self._is_message(plain):
            if self.shows_json:
                show(STDOUT, text)
            return
        if target := self._announced(plain):
            self._leave_target()
            self.target = target
            show(STDERR, text)
            self.stream = STDOUT
            return
        if self.block:
            if not self.block.hear(plain):
                self.block = None
                self.has_failed_tests |= plain.startswith("test result: FAILED")
        elif self.target and (opens := _OPENS.fullmatch(plain)):
            self.block, self.stream = Block(self.target, int(opens[1]), self.for_tests), STDOUT
            self.blocks += 1
        else:
            self.loose_lines.append(plain)
            if _CARGO_SAYS.match(plain):
                self.stream = STDERR
        show(self.stream, text)

    def _is_message(self, text: str) -> bool:
        try:
            message = json.loads(text) if text.startswith('{"reason":') else None
        except ValueError:
            return False
        if message and message["reason"] == "compiler-message":
            self.loose_lines.append(message["message"].get("rendered") or "")
        elif message and message["reason"] == "compiler-artifact":
            source, binary = Path(message["target"]["src_path"]), message.get("executable")
            if binary and message["profile"]["test"]:
                self.binaries[Path(binary).name] = Target(source, binary)
            elif message["target"].get("doctest") and channel.is_product(source):
                self.libraries[message["target"]["name"].replace("-", "_")] = Target(source, "")
        return message is not None

    def _announced(self, text: str) -> Target | None:
        """Only binaries that this cargo built count: a test may print the same words."""
        if running := _BINARY.fullmatch(text):
            names = re.findall(r"[\w-]+-[0-9a-f]{16}\b", running[2] or running[3])
            known = next((self.binaries[name] for name in names if name in self.binaries), None)
            return known or (Target(Path(running[1]), running[2]) if running[1] and not self.binaries else None)
        doctests = _DOCTESTS.fullmatch(text)
        if doctests and not (self.block and self.block.in_details):
            return self.libraries.get(doctests[1].replace("-", "_"), Target(Path("src/lib.rs"), ""))
        return None

    def _leave_target(self) -> None:
        output = "".join(self.loose_lines)
        self.blamed |= bool(_TARGET_FAILED.search(output))
        if self.block:
            self.block.abandon()
            self.complete = False
        elif self.target and not self.blocks:
            self.target.report_whole(output)
        elif self.target and _TARGET_FAILED.search(output):
            self._look_past_failures(self.target, output)
        self.block, self.blocks, self.has_failed_tests = None, 0, False
        self.loose_lines.clear()

    def _look_past_failures(self, target: Target, output: str) -> None:
        """A binary may still crash after its summary."""
        ending = _ODD_ENDING.search(output)
        if ending or not self.has_failed_tests:
            self.crashed = True
            message = f"the tests of {channel.relative(target.source)} ended with {ending[1] if ending else 'an error'}"
            channel.emit("crash", failure=channel.failure("load", message))

    def quiet(self, partial: str) -> None:
        if self.block:
            self.block.name_running_tests(printable(_COLOUR.sub("", partial)))

    def close(self, code: int | None) -> None:
        if code is None or code < 0:
            if self.block:
                self.block.report_failures()
            return
        if code and self.target is None:
            channel.emit(
                "test", id="the build", file="", outcome="broken", failure=build_failure("".join(self.loose_lines))
            )
        self._leave_target()
        if self.complete:
            channel.emit("end", run=self.run)
            self.only_tests_failed = self.blamed and not self.crashed
