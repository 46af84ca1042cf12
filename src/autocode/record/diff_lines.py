"""The lines of a diff, each with its kind and its number, for showing.

A stored diff may be masked or cut short, so its hunks need not add up. A strict parser would refuse it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from autocode.model.runs import LineCoverage

Kind = Literal["context", "added", "removed", "run", "missed", "note"]

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d{1,9})")
_NEW_PATH = re.compile(r'^(?:\+\+\+ "?b/|rename to "?)(.*?)"?\t?$', re.MULTILINE)
_OCTAL = re.compile(rb"\\([0-3][0-7][0-7])")
_KINDS: dict[str, Kind] = {" ": "context", "": "context", "+": "added", "-": "removed"}


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str
    number: int | None = None  # in the candidate's file


@dataclass(frozen=True)
class FileDiff:
    path: str
    lines: list[Line]
    coverage: LineCoverage | None


def by_file(diff: str, changed_lines: Mapping[str, LineCoverage]) -> list[FileDiff]:
    before, *parts = _FILE.split(diff)
    files = [FileDiff("The diff", [Line("note", before)], None)] if before.strip() else []
    for part in parts:
        header, mark, hunks = part.partition("\n@@")
        path = _path(header)
        lines = parse(mark[1:] + hunks, changed_lines.get(path))
        notes = [Line("note", line) for line in header.splitlines()[1:] if not line.startswith(("index", "---", "+++"))]
        files.append(FileDiff(path, notes + lines, changed_lines.get(path)))
    return files


def parse(hunks: str, coverage: LineCoverage | None = None) -> list[Line]:
    measured: dict[int, Kind] = {}
    if coverage:
        measured = dict.fromkeys(coverage.run, "run")
        measured |= dict.fromkeys(coverage.missed, "missed")
    lines, number = [], 1
    for text in hunks.removesuffix("\n").split("\n") if hunks else ():
        kind = "note" if text.startswith(("--- a/", "+++ b/")) else _KINDS.get(text[:1], "note")
        if start := _HUNK.match(text):
            number = int(start[1])
        if kind in ("note", "removed"):
            lines.append(Line(kind, text))
        else:
            lines.append(Line(measured.get(number, kind) if kind == "added" else kind, text, number))
            number += 1
    return lines


def _path(header: str) -> str:
    named = _NEW_PATH.search(header)
    path = named[1] if named else header.partition("\n")[0].rpartition("b/" if " b/" not in header else " b/")[2]
    return _OCTAL.sub(lambda match: bytes([int(match[1], 8)]), path.encode()).decode(errors="replace")
