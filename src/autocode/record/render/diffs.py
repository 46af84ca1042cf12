"""Reads a diff for the page. A stored one may be masked or cut short, so a strict parser would refuse it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Literal

from autocode.model.runs import LineCoverage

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
    """The files with lines that no test ran come first."""
    preamble, *parts = _FILE.split(diff)
    files = [FileDiff("The diff", [DiffLine("note", preamble)], None)] if preamble.strip() else []
    for part in parts:
        header, mark, hunks = part.partition("\n@@")
        path = _path(header)
        coverage = changed_lines.get(path)
        remarks = [line for line in header.splitlines()[1:] if not line.startswith(("index", "---", "+++"))]
        notes = [DiffLine("note", remark) for remark in remarks]
        files.append(FileDiff(path, notes + diff_lines(mark[1:] + hunks, coverage), coverage))
    return sorted(files, key=lambda file: not (file.coverage and file.coverage.missed))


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


def side_by_side(lines: Sequence[DiffLine]) -> list[tuple[DiffLine | None, DiffLine | None]]:
    """Rows of before and after. A removed line stands beside the added one that replaces it."""
    rows: list[tuple[DiffLine | None, DiffLine | None]] = []
    for is_changed, group in groupby(lines, key=lambda line: line.kind in ("removed", "added")):
        stretch = list(group)
        if is_changed:
            removed = [line for line in stretch if line.kind == "removed"]
            rows += zip_longest(removed, [line for line in stretch if line.kind == "added"])
        else:
            rows += zip(stretch, stretch, strict=True)
    return rows
