"""One page that loads nothing. The templates escape every value, and a record's page holds no script at all."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from autocode.model.runs import LineCoverage, Outcome, Side
from autocode.model.text import strip_controls, without_commands
from autocode.model.verification import RunEntry
from autocode.record import view
from autocode.record.reader import DIFF_FILE, BatchRow

_MOST_LOG_BYTES = 64 << 10
_MOST_BYTES_OF_ALL_LOGS = 4 << 20
_MOST_DIFF_BYTES = 2 << 20
_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render(report: view.Report) -> str:
    log_bytes = min(_MOST_LOG_BYTES, _MOST_BYTES_OF_ALL_LOGS // max(1, len(report.runs)))
    return _page(
        "record.html",
        report=report,
        view=view,
        files=file_diffs(_excerpt(report.folder, DIFF_FILE, _MOST_DIFF_BYTES), report.changed_lines),
        diff_lines=diff_lines,
        groups=grid_groups(report.runs),
        sides=_GRID_SIDES,
        logs=[(run, _excerpt(report.folder, run.log, log_bytes, from_end=True)) for run in report.runs],
    )


def render_batch(rows: Sequence[BatchRow]) -> str:
    script = _TEMPLATES.get_template("sort.js").render()
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    optional = {"proof_kind": "Proof", "resolved": "Resolved", "seconds": "Seconds"}
    columns = {}
    for name, title in optional.items():
        if any(getattr(row, name) is not None for row in rows):
            columns[name] = title
    return _page(
        "batch.html",
        rows=rows,
        columns=columns,
        tally=view.tally([row.verdict for row in rows]),
        script_hash=script_hash,
    )


def _page(template: str, **values: object) -> str:
    page = strip_controls(_TEMPLATES.get_template(template).render(**values))
    return without_commands(page, colon="&#58;", bracket="&#91;") + "\n"


def _excerpt(folder: Path, name: str, most: int, from_end: bool = False) -> str:
    """A record may come from someone else, so a name that leads out of its folder is not followed."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        return f"({name} is missing from the record.)"
    left_out = max(0, path.stat().st_size - most)
    with path.open("rb") as file:
        file.seek(left_out if from_end else 0)
        text = strip_controls(file.read(most).decode(errors="replace"))
    if not left_out:
        return text
    note = f"({left_out:,} more bytes are in {name}.)"
    return f"{note}\n{text}" if from_end else f"{text}\n{note}"


# The diff. A stored one may be masked or cut short, so its hunks need not add up, and a strict parser would refuse it.

LineKind = Literal["context", "added", "removed", "run", "missed", "note"]

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d{1,9})")
_NEW_PATH = re.compile(r'^(?:\+\+\+ "?b/|rename to "?)(.*?)"?\t?$', re.MULTILINE)
_OCTAL = re.compile(rb"\\([0-3][0-7][0-7])")
_KINDS: dict[str, LineKind] = {" ": "context", "": "context", "+": "added", "-": "removed"}


@dataclass(frozen=True)
class DiffLine:
    kind: LineKind
    text: str
    number: int | None = None  # in the candidate's file


@dataclass(frozen=True)
class FileDiff:
    path: str
    lines: list[DiffLine]
    coverage: LineCoverage | None


def file_diffs(diff: str, changed_lines: Mapping[str, LineCoverage]) -> list[FileDiff]:
    preamble, *parts = _FILE.split(diff)
    files = [FileDiff("The diff", [DiffLine("note", preamble)], None)] if preamble.strip() else []
    for part in parts:
        header, mark, hunks = part.partition("\n@@")
        path = _path(header)
        coverage = changed_lines.get(path)
        remarks = [line for line in header.splitlines()[1:] if not line.startswith(("index", "---", "+++"))]
        notes = [DiffLine("note", remark) for remark in remarks]
        files.append(FileDiff(path, notes + diff_lines(mark[1:] + hunks, coverage), coverage))
    return files


def diff_lines(hunks: str, coverage: LineCoverage | None = None) -> list[DiffLine]:
    """An added line is marked "run" or "missed" where `coverage` knows about it."""
    if not hunks:
        return []
    measured: dict[int, LineKind] = {}
    if coverage:
        measured = dict.fromkeys(coverage.run, "run")
        measured |= dict.fromkeys(coverage.missed, "missed")
    lines, number = [], 1
    for text in hunks.removesuffix("\n").split("\n"):
        kind = "note" if text.startswith(("--- a/", "+++ b/")) else _KINDS.get(text[:1], "note")
        if start := _HUNK.match(text):
            number = int(start[1])
        if kind == "added":
            kind = measured.get(number, kind)
        if kind in ("note", "removed"):
            lines.append(DiffLine(kind, text))
        else:
            lines.append(DiffLine(kind, text, number))
            number += 1
    return lines


def _path(header: str) -> str:
    """Git quotes a name that is not ASCII, and writes its bytes in octal."""
    if new_path := _NEW_PATH.search(header):
        path = new_path[1]
    else:
        first_line = header.partition("\n")[0]
        path = first_line.rpartition(" b/" if " b/" in header else "b/")[2]
    return _OCTAL.sub(lambda match: bytes([int(match[1], 8)]), path.encode()).decode(errors="replace")


# The grid of each test's outcomes across the four trees

_GRID_SIDES: tuple[Side, ...] = ("base", "flip", "candidate", "replay")
_GROUP_SIZE = 500  # a browser lays out only the groups that are open, so 20,000 tests cost it little
_LARGEST_OPEN_GROUP = 50


@dataclass
class GridRow:
    test: str
    outcomes: dict[Side, list[Outcome]] = field(default_factory=dict)  # several where repeats disagreed
    messages: dict[Side, str] = field(default_factory=dict)

    @property
    def seen(self) -> set[Outcome]:
        return {outcome for outcomes in self.outcomes.values() for outcome in outcomes}


@dataclass(frozen=True)
class GridGroup:
    title: str
    rows: list[GridRow]
    is_open: bool


def grid_groups(runs: Sequence[RunEntry]) -> list[GridGroup]:
    """The tests that tell the trees apart come first."""
    differing, never_passed, always_passed = [], [], []
    for row in _grid_rows(runs):
        if "passed" not in row.seen:
            never_passed.append(row)
        elif len(row.seen) > 1:
            differing.append(row)
        else:
            always_passed.append(row)
    kinds = {"Differ between trees": differing, "Never passed": never_passed, "Passed wherever they ran": always_passed}
    groups: list[GridGroup] = []
    for title, rows in kinds.items():
        for start in range(0, len(rows), _GROUP_SIZE):
            part = rows[start : start + _GROUP_SIZE]
            extent = f"{start + 1:,} to {start + len(part):,} of " if len(rows) > _GROUP_SIZE else ""
            is_open = not groups and len(part) <= _LARGEST_OPEN_GROUP
            groups.append(GridGroup(f"{title} ({extent}{len(rows):,})", part, is_open))
    return groups


def _grid_rows(runs: Sequence[RunEntry]) -> list[GridRow]:
    rows: dict[str, GridRow] = {}
    for run in runs:
        if run.side not in _GRID_SIDES:
            continue
        for test, outcome in run.tests.items():
            row = rows.setdefault(test, GridRow(test))
            outcomes = row.outcomes.setdefault(run.side, [])
            if outcome not in outcomes:
                outcomes.append(outcome)
            if message := run.messages.get(test):
                row.messages.setdefault(run.side, message.strip().partition("\n")[0])  # the log has the rest
    return [rows[test] for test in sorted(rows)]
