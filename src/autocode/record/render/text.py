"""The report for a terminal. It ends with the verdict, the reasons and the record, since the end stays on screen."""

from collections.abc import Iterator, Sequence

from autocode.model.text import one_line, printable
from autocode.record.batch_view import BatchRow, tally
from autocode.record.reader import PINS_FILE
from autocode.record.view import Expectation, Reason, Report, Row

_MARGIN = len("UNVERIFIED  ")
_MOST_ROWS, _MOST_LISTED, _MOST_DIFFS, _MOST_DIFF_LINES = 30, 10, 5, 24


def render(report: Report) -> str:
    sections = [
        list(_rows(report)) if report.facts else [],  # a failed recheck has nothing to show but its reason
        _list("Failed before the change, and passes now", report.flips),
        list(_expectations(report.expectations)),
        *(_list(title, tests) for title, tests in report.listed_tests.items()),
        _list("Changed lines that no test ran", [f"{path}: {lines}" for path, lines in report.missed.items()]),
        list(_notes(report)),
        list(_ending(report)),
    ]
    return printable("\n\n".join("\n".join(lines) for lines in sections if lines)) + "\n"


def _rows(report: Report) -> Iterator[str]:
    yield f"Goal: {one_line(report.goal)}\n"
    rows = report.conditions
    shown = rows if len(rows) <= _MOST_ROWS else sorted(rows, key=lambda row: row.result == "PASS")[:_MOST_ROWS]
    for row in shown:
        yield f"{row.result:{_MARGIN}}{one_line(f'{row.id}: {row.criterion}', 200)}"
        yield from (" " * _MARGIN + one_line(line, 400) for line in _what_ran(row))
    yield from _rest(rows, _MOST_ROWS, " " * _MARGIN)
    yield f"{report.proof.result:{_MARGIN}}Proof ({report.proof.criterion})"
    yield from (" " * _MARGIN + one_line(line, 400) for line in _about_the_proof(report)[:_MOST_LISTED])


def _about_the_proof(report: Report) -> list[str]:
    """Leaves out what a condition's row or the list of flips says too."""
    proof, said = report.proof, {line for row in report.conditions if not row.command for line in row.evidence}
    lines = [line for line in proof.evidence if line not in said and not (report.flips and report.flips[0] in line)]
    return lines if proof.reasons or proof.result == "PASS" else [*lines, "It is settled once the conditions are met."]


def _what_ran(row: Row) -> Sequence[str]:
    if not row.command:
        return row.evidence[:_MOST_LISTED]
    before = f"before: {row.before}; " if row.before else ""
    guard = " (a guard, which shows nothing new)" if row.guard else ""
    return [f"$ {row.command}", f"{before}now: {row.now or 'not run'}{guard}"]


def _expectations(expectations: Sequence[Expectation]) -> Iterator[str]:
    if expectations:
        yield "Changed expectations:"
    for number, each in enumerate(expectations[:_MOST_ROWS]):
        yield f"  {one_line(each.test)} ({each.status})"
        lines = each.diff.splitlines() if number < _MOST_DIFFS else []
        yield from (f"    | {line[:200]}".rstrip() for line in lines[:_MOST_DIFF_LINES])
        yield from _rest(lines, _MOST_DIFF_LINES, "    ")
    yield from _rest(expectations, _MOST_ROWS, "  ")


def _notes(report: Report) -> Iterator[str]:
    if report.facts.get("Reviewer", "none") != "none":
        yield f"Reviewer: {one_line(report.facts['Reviewer'])}"
    yield from (f"Note: {one_line(note, 600)}" for note in (*report.notes, *report.limitations))


def _ending(report: Report) -> Iterator[str]:
    yield f"{report.verdict}: {one_line(report.headline, 600)}"
    if report.stale:
        yield f"  {one_line(report.stale, 600)}"
    reasons = [reason for reason in report.reasons if reason.lines != (report.headline,)]
    for reason in reasons[:_MOST_ROWS]:
        yield from _reason(reason)
    yield from _rest(reasons, _MOST_ROWS, "  ")
    yield f"Record: {report.folder / PINS_FILE}"


def _reason(reason: Reason) -> Iterator[str]:
    yield f"  - {reason.summary[:3000]}"
    yield from (f"      {line[:600]}" for line in reason.details[:_MOST_ROWS])
    yield from _rest(reason.details, _MOST_ROWS, "      ")
    yield from (f"    {line}" for line in reason.advice)  # never cut, since it may hold a line to paste


def _list(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"  {one_line(item)}" for item in items[:_MOST_LISTED]]
    return [f"{title}:", *lines, *_rest(items, _MOST_LISTED, "  ")] if items else []


def _rest(items: Sequence[object], shown: int, indent: str) -> list[str]:
    return [f"{indent}and {len(items) - shown:,} more"] if len(items) > shown else []


def render_batch(rows: Sequence[BatchRow]) -> str:
    lines = [f"{row.verdict:{_MARGIN}}{one_line(': '.join([row.id, *row.reasons[:1]]), 200)}" for row in rows]
    return printable("\n".join([*lines, tally(rows)])) + "\n"
