"""Annotations, as workflow commands for GitHub Actions."""

from collections import defaultdict
from collections.abc import Iterator

from autocode.model.text import printable, spans
from autocode.record.view import Report, in_full

_LEVELS = {"PASS": "notice", "UNVERIFIED": "warning", "FAIL": "error"}
_MOST_OF_A_LEVEL = 10  # GitHub keeps no more than this of one step
_LONGEST_MESSAGE = 4000

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    """Where a level has too many, the last that GitHub keeps says how many more there are."""
    by_level = defaultdict(list)
    for level, command in _annotations(report):
        by_level[level].append(command)
    for level, commands in by_level.items():
        if len(commands) > _MOST_OF_A_LEVEL:
            message = f"{len(commands) - _MOST_OF_A_LEVEL + 1} more are not shown here. The record has them all."
            commands[_MOST_OF_A_LEVEL - 1 :] = [_command(level, message, "autocode: more")[1]]
    return "".join(command for commands in by_level.values() for command in commands)


def _annotations(report: Report) -> Iterator[tuple[str, str]]:
    yield _command(_LEVELS[report.verdict], f"{report.headline} {report.stale}".strip(), f"autocode: {report.verdict}")
    for finding in report.reasons:
        title = f"autocode: {finding.code}"
        yield _command(_LEVELS[finding.level], in_full(finding), title, file=finding.path, line=finding.line)
    for expectation in report.expectations:
        if expectation.allowed:
            message = f"{expectation.test.id} ({expectation.status})"
            yield _command("notice", message, "autocode: changed expectation", file=expectation.test.path)
    for path, lines in report.changed_lines.items():
        for first, last in spans(lines.missed):
            message = "No test ran this line." if first == last else "No test ran these lines."
            yield _command("notice", message, "autocode: not tested", file=path, line=first, endLine=last)


def _command(level: str, message: str, title: str, **place: str | int | None) -> tuple[str, str]:
    """The annotation's level, and its line of output."""
    properties = {name: value for name, value in place.items() if value} | {"title": title}
    listed = ",".join(f"{name}={printable(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return level, f"::{level} {listed}::{printable(message[:_LONGEST_MESSAGE]).translate(_IN_MESSAGE)}\n"
