"""Finds the failures that the sandbox caused, so that none counts against the change or passes for an old failure.

No control run can settle this, since running without the sandbox would do the damage that it prevents. So we read the
system's error, and then check the path that it names: the user could write there, and the command could not.
"""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from autocode.model.runs import Failure, TestReport, TestResult
from autocode.runners.causes import without_colour

Kind = Literal["denied", "mkdir", "missing", "cross-device"]

_MOST_ERRORS = 200
_LONGEST_LINE = 1000
_WARNING = re.compile(r"(?<![/\w])warn(ing)?[]:\s]|Warning:", re.IGNORECASE)
_PATH = re.compile(r"""['"`‘](/[^'"`’\n]+)['"`’]|(?<![\w./:~-])(/[^\s'"`’:,;()\[\]]+)""")  # noqa: RUF001
_SQLITE = r"readonly database|unable to open database file"
_MAVEN = r"\.(part|lock)\b.*no such file"  # when it could not make the folder for a download
_OTHER_KINDS: dict[Kind, str] = {
    "mkdir": r"ENOENT: no such file or directory, mkdir",  # Node says this of a read-only file system too
    "missing": r"no such file|ENOENT",
    "cross-device": r"cross-device link|EXDEV",
}
# With no path to check, the first can only be our doing, and the second may be.
_READ_ONLY = re.compile(r"read-?only ?(file ?system|database)|EROFS", re.IGNORECASE)
_FROM_THE_SYSTEM = re.compile(rf"errno \d|os error|\bOs \{{|EACCES|EPERM|{_SQLITE}", re.IGNORECASE)


@dataclass(frozen=True)
class Error:
    """A line of output in which the system refuses a file."""

    kind: Kind
    line: str
    paths: tuple[Path, ...]


def errors(output: str, denial: str) -> Iterator[Error]:
    """`denial` matches the error that the means of confinement gives. With no sandbox it is empty."""
    kinds: dict[Kind, str] = {"denied": f"{denial}|{_SQLITE}|{_MAVEN}"} if denial else {}
    kinds |= _OTHER_KINDS
    any_kind = re.compile("|".join(kinds.values()), re.IGNORECASE)
    lines = [line[:_LONGEST_LINE].strip() for line in without_colour(output).splitlines() if line.strip()]
    numbers = (number for number, line in enumerate(lines) if any_kind.search(line) and not _WARNING.search(line))
    for number in itertools.islice(numbers, _MOST_ERRORS):
        line = lines[number]
        kind = next(kind for kind, words in kinds.items() if re.search(words, line, re.IGNORECASE))
        if number >= 2 and lines[number - 1] == "Caused by:":  # Rust's tools name the path first, and the cause below
            line = f"{lines[number - 2]}: {line}"
        yield Error(kind, line, tuple(Path(os.path.normpath(quoted or bare)) for quoted, bare in _PATH.findall(line)))


def attributed(
    report: TestReport, output: str, denial: str, our_doing: Callable[[Error], Failure | None]
) -> TestReport:
    """`our_doing` checks the paths of one error."""

    def cause_in(text: str, needs_path: bool) -> Failure | None:
        for error in errors(text, denial):
            if failure := our_doing(error):
                return failure
            if error.kind == "denied" and not error.paths and not needs_path:
                if _READ_ONLY.search(error.line):
                    return Failure("sandbox", error.line)
                if _FROM_THE_SYSTEM.search(error.line):
                    return Failure("access", error.line)
        return None

    messages = {test.id: test.failure.message for test in report.failing if test.failure}
    causes = {}
    for test_id, message in messages.items():
        if cause := cause_in(message, needs_path=False):
            causes[test_id] = cause
    logged = None if causes else cause_in(output, needs_path=bool(messages))
    if logged:
        # It may come from a program that a test started, and the log does not say which test that was.
        causes = dict.fromkeys(messages, replace(logged, cause="access"))
    tests = report.tests | {test_id: _with_cause(report.tests[test_id], cause) for test_id, cause in causes.items()}
    return replace(report, tests=tests, failures=(logged, *report.failures) if logged else report.failures)


def _with_cause(test: TestResult, cause: Failure) -> TestResult:
    """The system's error goes first in the message, where a reason quotes it."""
    assert test.failure
    message = test.failure.message
    if not message.startswith(cause.message):
        message = f"{cause.message}\n{message}"
    return replace(test, failure=replace(test.failure, cause=cause.cause, subject=cause.subject, message=message))
