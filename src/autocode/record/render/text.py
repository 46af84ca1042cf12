"""The report for a terminal. It ends with the verdict, the reasons and the record, since the end stays on screen."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from autocode.model.assessment import Finding
from autocode.model.text import one_line, printable, strip_controls
from autocode.record.reader import PINS_FILE, Batch
from autocode.record.view import WEAKENED, Expectation, Report, tally
from autocode.verdict import DecidedReport

_MARGIN = len("UNVERIFIED  ")
_MOST_ROWS = 30
_MOST_LISTED = 10
_MOST_DIFFS = 5
_MOST_DIFF_LINES = 24


def render(report: Report) -> str:
    sections = [
        list(_rows(report)) if report.facts else [],  # a failed recheck has nothing to show but its reason
        _list("Failed before the change, and passes now", report.flips),
        list(_expectations(report.expectations)),
        _list(WEAKENED, report.weakened),
        *(_list(title, tests) for title, tests in report.listed_tests.items()),
        _list("Changed lines that no test ran", report.missed),
        list(_notes(report)),
        list(_ending(report)),
    ]
    return printable("\n\n".join("\n".join(lines) for lines in sections if lines)) + "\n"


def render_batch(batch: Batch) -> str:
    lines = []
    for row in batch.rows:
        summary = f"{row.id}: {row.reasons[0]}" if row.reasons else row.id
        lines.append(f"{row.verdict:{_MARGIN}}{one_line(summary, 200)}")
    return printable("\n".join([*lines, tally([row.verdict for row in batch.rows], batch.waiting)])) + "\n"


def _rows(report: Report) -> Iterator[str]:
    yield f"Goal: {one_line(report.goal)}\n"
    rows = report.rows
    shown = rows if len(rows) <= _MOST_ROWS else sorted(rows, key=lambda row: row.met)[:_MOST_ROWS]
    for row in shown:
        yield f"{row.result:{_MARGIN}}{one_line(report.title(row), 200)}"
        yield from (" " * _MARGIN + one_line(line, 400) for line in _what_ran(row, report.conditions[row.id].command))
    yield from _rest(rows, _MOST_ROWS, " " * _MARGIN)
    yield f"{report.proof.result:{_MARGIN}}Proof ({report.proof_kind})"
    yield from (" " * _MARGIN + one_line(line, 400) for line in _about_the_proof(report)[:_MOST_LISTED])


def _what_ran(row: DecidedReport, command: str | None) -> Sequence[str]:
    if not command:
        return row.assessment.evidence[:_MOST_LISTED]
    before = f"before: {row.on_base}; " if row.on_base else ""
    guard = " (a guard, which shows nothing new)" if row.guard else ""
    return [f"$ {command}", f"{before}now: {row.on_candidate or 'not run'}{guard}"]


def _about_the_proof(report: Report) -> list[str]:
    """Leaves out what a condition's row or the list of flips says too."""
    without_command = [row for row in report.rows if not report.conditions[row.id].command]
    shown_above = {line for row in without_command for line in row.assessment.evidence}
    evidence = report.proof.assessment.evidence
    if report.flips and report.proof_kind in ("bugfix", "feature"):
        evidence = evidence[1:]  # the first is the flip's
    lines = [line for line in evidence if line not in shown_above]
    if not report.proof.met and not report.proof.assessment.findings:
        lines.append("It is settled once the conditions are met.")
    return lines


def _expectations(expectations: Sequence[Expectation]) -> Iterator[str]:
    if expectations:
        yield "Changed expectations:"
    diffs = 0
    for expectation in expectations[:_MOST_ROWS]:
        yield f"  {one_line(expectation.test.id)} {expectation.remark}"
        diffs += bool(expectation.diff)
        lines = expectation.diff.splitlines() if diffs <= _MOST_DIFFS else []
        yield from (f"    | {line[:200]}".rstrip() for line in lines[:_MOST_DIFF_LINES])
        yield from _rest(lines, _MOST_DIFF_LINES, "    ")
    yield from _rest(expectations, _MOST_ROWS, "  ")


def _notes(report: Report) -> Iterator[str]:
    if report.reviewer:
        yield f"Reviewer: {one_line(report.reviewer)}"
    yield from (f"Note: {one_line(note, 600)}" for note in (*report.notes, *report.limitations))


def _ending(report: Report) -> Iterator[str]:
    yield f"{report.verdict}: {one_line(report.headline, 1000)}"
    if report.stale:
        yield f"  {one_line(report.stale, 600)}"
    for finding in report.reasons[:_MOST_ROWS]:
        yield from _reason(finding, report.advice(finding))
    yield from _rest(report.reasons, _MOST_ROWS, "  ")
    yield f"Record: {report.folder / PINS_FILE}"


def _reason(finding: Finding, advice: Sequence[str]) -> Iterator[str]:
    """Every line is indented, so that a user's text cannot pass for a verdict."""
    yield f"  - {_indented(finding.text[:3000], 6).lstrip()}"
    yield from (_indented(detail[:600], 6) for detail in finding.details)
    yield from (_indented(text, 4) for text in advice)  # never cut, since it may hold a line to paste
    if finding.test_source:
        yield _indented(finding.test_source, 8)


def _indented(text: str, columns: int) -> str:
    return indent(strip_controls(text).strip(), " " * columns)


def _list(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"  {one_line(item)}" for item in items[:_MOST_LISTED]]
    return [f"{title}:", *lines, *_rest(items, _MOST_LISTED, "  ")] if items else []


def _rest(items: Sequence[object], shown: int, margin: str) -> list[str]:
    return [f"{margin}and {len(items) - shown:,} more"] if len(items) > shown else []
