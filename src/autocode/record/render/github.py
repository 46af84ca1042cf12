"""Annotations, as workflow commands for GitHub Actions."""

from collections.abc import Iterator
from itertools import islice

from autocode.model.text import printable, spans
from autocode.record.view import Report, in_full

_LEVELS = {"PASS": "notice", "UNVERIFIED": "warning", "FAIL": "error"}
# GitHub shows no more than this of a job.
_MOST_ANNOTATIONS = 50
_LONGEST_MESSAGE = 4000

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return "".join(islice(_annotations(report), _MOST_ANNOTATIONS))


def _annotations(report: Report) -> Iterator[str]:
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


def _command(level: str, message: str, title: str, **place: str | int | None) -> str:
    properties = {name: value for name, value in place.items() if value} | {"title": title}
    listed = ",".join(f"{name}={printable(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{printable(message[:_LONGEST_MESSAGE]).translate(_IN_MESSAGE)}\n"
