"""Reads the diagnostics that type checkers, linters and compilers print."""

import posixpath
import re
from collections.abc import Iterator

from autocode.model.runs import ENVIRONMENT, TestReport
from autocode.model.static import Diagnostic
from autocode.runners import causes
from autocode.runners.ecosystem import EndedCommand

_LONGEST_LINE = 1000
_READ_FOR_FAULTS = 64 << 10
_PATH = r"(?P<path>[^\s:][^:]*?)"
_LINE = r"(?P<line>\d{1,9})"
_ONE_LINE = tuple(
    map(
        re.compile,
        (
            rf"(?:PHP )?(?:Parse|Fatal) error: +(?P<message>.+) in {_PATH} on line {_LINE}",
            rf"\[ERROR\] {_PATH}:\[{_LINE},\d+\] (?P<message>.+)",  # Maven
            rf"{_PATH}\({_LINE},\d+\): (?P<message>.+)",  # tsc
            rf"{_PATH}: line {_LINE}: (?P<message>.+)",  # bash
            rf"(?:\S*(?:vet|ruby)(?:\.exe)?: )?{_PATH}:{_LINE}(?::\d+)*(?::| -| ) *(?P<message>.*[^\d\s].*)",
            rf"{_PATH}: (?P<message>error: .+)",
        ),
    )
)
_PLACE_BELOW = re.compile(rf"--> {_PATH}:{_LINE}:\d+")  # rustc and ruff put the message on the line above
_PLACE_ABOVE = re.compile(rf"{_PATH}:{_LINE}:\d+")  # svelte-check puts it on the line below
_UNDER_A_HEADING = re.compile(rf"{_LINE}:\d+:? +(?P<message>.+)")  # ESLint names the file once
_FOLDER = re.compile(r"cd (?:'([^']+)'|(\S+)) && ")
_NOTE = re.compile(r"(note|help|info(rmation)?|hint)\b[:\[]", re.IGNORECASE)
_WARNING = re.compile(r"warn(ing)?\b", re.IGNORECASE)


def read_static_report(command: str, ended: EndedCommand) -> TestReport:
    """Only the project's own files have diagnostics. A log that was cut has none, since they could not be compared."""
    if ended.succeeded:
        return TestReport()
    folder = "".join(start.groups("")) if (start := _FOLDER.match(command)) else ""
    diagnostics = []
    for name, line, message in () if ended.truncated else _entries(ended):
        path = posixpath.normpath(posixpath.join(folder, name))
        path = path if path in ended.files.paths else ended.locate(name)
        if path and not _NOTE.match(message):
            diagnostics.append(Diagnostic(path, line, " ".join(message.split()), bool(_WARNING.match(message))))
    faults = (fault for fault in causes.faults(ended.output[-_READ_FOR_FAULTS:]) if fault.cause in ENVIRONMENT)
    return TestReport(failures=tuple(faults), diagnostics=tuple(diagnostics))


def _entries(ended: EndedCommand) -> Iterator[tuple[str, int, str]]:
    output = causes.without_colour(ended.output).replace(f"{ended.paths.root}/", "./")
    lines = [line[:_LONGEST_LINE].strip().rstrip("━") for line in output.splitlines()]  # Biome draws a rule
    heading = ""
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if match := _PLACE_BELOW.fullmatch(line):
            yield match["path"], int(match["line"]), above
        elif match := _UNDER_A_HEADING.fullmatch(line):
            yield heading, int(match["line"]), match["message"]
        elif match := _PLACE_ABOVE.fullmatch(line):
            yield match["path"], int(match["line"]), below
        elif match := next(filter(None, (pattern.fullmatch(line) for pattern in _ONE_LINE)), None):
            yield match["path"], int(match.groupdict().get("line", 0)), match["message"]
        elif not above and line:
            heading = line
