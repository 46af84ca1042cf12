"""`autocode log`."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

import orjson

from autocode.cli import terminal
from autocode.cli.parser import Parser, add_workspace_flag
from autocode.git import snapshot
from autocode.git.run import Workspace, locate
from autocode.git.store import temporary_store
from autocode.model.errors import Refused, Trouble
from autocode.model.text import one_line, printable, printable_json, strip_controls
from autocode.pipeline.staleness import staleness
from autocode.record import reader
from autocode.record.view import headline, is_approved
from autocode.verdict import decide

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class LogEntry:
    time: datetime
    goal: str
    verdict: str  # as it was when the record was made
    headline: str
    approved: bool  # a person let through something that stood in the way
    availability: str
    record: str


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode log", description="Lists this repository's past verifications, newest first.")
    parser.add_argument("--since", type=_moment, metavar="WHEN", help="such as 30m, 12h, 7d, 2w or 2026-01-31")
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    add_workspace_flag(parser)
    args = parser.parse_args(argv)
    entries = list(_entries(locate(args.workspace or Path.cwd()), args.since))
    if args.json:
        sys.stdout.buffer.write(printable_json(orjson.dumps(entries, option=orjson.OPT_UTC_Z)) + b"\n")
    elif entries:
        terminal.show(printable("\n".join(map(_lines, entries))))
    else:
        print("There are no records from that time." if args.since else "There are no records yet.")
    return 0


def _moment(text: str) -> datetime:
    try:
        if age := re.fullmatch(r"(\d+)([mhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not an age such as 7d, or a date such as 2026-01-31") from error


def _entries(workspace: Workspace, since: datetime | None) -> Iterator[LogEntry]:
    working_tree = cache(partial(_working_tree, workspace))
    for folder in reader.folders(workspace.root):
        path = strip_controls(str(folder / reader.PINS_FILE))
        try:
            verification = reader.load_unchecked(folder).verification
            time = datetime.fromisoformat(verification.started_at).astimezone(UTC)
        except (reader.Damaged, Refused, ValueError):
            time = datetime.fromtimestamp(folder.stat().st_mtime, UTC)
            if not since or time >= since:
                yield LogEntry(time, "", "UNVERIFIED", "This record cannot be read.", False, "stale", path)
            continue
        if since and time < since:
            continue
        # One snapshot rules out most records, where rechecking each would take a snapshot of its own.
        source, decision = verification.source, decide(verification)
        may_be_current = source.kind != "worktree" or source.tree == working_tree()
        yield LogEntry(
            time=time,
            goal=strip_controls(verification.plan.goal),
            verdict=decision.verdict,
            headline=strip_controls(headline(verification, decision)),
            approved=is_approved(decision),
            availability="current" if may_be_current and _is_current(folder) else "stale",
            record=path,
        )


def _working_tree(workspace: Workspace) -> str | None:
    try:
        with temporary_store(workspace) as store:
            return snapshot.working_tree(store)
    except (Refused, Trouble):  # as in the middle of a merge, when no record can be current
        return None


def _is_current(folder: Path) -> bool:
    try:
        return staleness(reader.load(folder)) is None
    except reader.Damaged:
        return False


def _lines(entry: LogEntry) -> str:
    head = f"{entry.verdict:12}{entry.time.astimezone():%Y-%m-%d %H:%M}  {entry.availability:9}"
    details = (one_line(entry.headline, 200), os.path.relpath(Path(entry.record).parent))
    goal = entry.goal and f"Goal: {one_line(entry.goal, 100)}"
    return head + goal + "".join(f"\n{'':12}{line}" for line in details) + "\n"
