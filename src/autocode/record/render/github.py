"""Annotations, as workflow commands for GitHub Actions."""

from collections.abc import Iterator
from itertools import islice

from autocode.model.text import printable
from autocode.record.view import Report, spans

_LEVELS = {"PASS": "notice", "UNVERIFIED": "warning", "FAIL": "error"}
_MOST, _LONGEST = 50, 4000  # GitHub shows no more than this of a job
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return "".join(islice(_annotations(report), _MOST))


def _annotations(report: Report) -> Iterator[str]:
    yield _command(_LEVELS[report.verdict], f"{report.headline} {report.stale}".strip(), f"autocode: {report.verdict}")
    for reason in report.reasons:
        title = f"autocode: {reason.code}"
        yield _command(_LEVELS[reason.level], "\n".join(reason.lines), title, file=reason.path, line=reason.line)
    for each in report.expectations:
        if each.allowed:
            yield _command("notice", f"{each.test} ({each.status})", "autocode: changed expectation", file=each.path)
    for path, lines in report.changed_lines.items():
        for first, last in spans(lines.missed):
            message = "No test ran this line." if first == last else "No test ran these lines."
            yield _command("notice", message, "autocode: not tested", file=path, line=first, endLine=last)


def _command(level: str, message: str, title: str, **place: str | int | None) -> str:
    properties = {name: value for name, value in place.items() if value} | {"title": title}
    listed = ",".join(f"{name}={printable(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{printable(message[:_LONGEST]).translate(_IN_MESSAGE)}\n"
