"""`autocode approve`: a person decides what only a person may."""

import sys
from pathlib import Path

from autocode.cli.main import NOT_PASSED
from autocode.cli.parser import Parser
from autocode.model.errors import Refused
from autocode.model.text import strip_controls
from autocode.pipeline.recheck import staleness
from autocode.record import reader, writer
from autocode.record.reader import Record
from autocode.verdict import Decision, decide

_ABOUT = """\
Shows each item in a record that waits for a person, and asks yes or no. An approval holds for
that exact source, and cannot lift a FAIL. It works only at a terminal.
Exit codes: 0 the record now passes, 2 it does not, 4 refused."""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode approve", description=_ABOUT)
    parser.add_argument("record", type=Path, metavar="RECORD", help="a record's folder, or its verification.json")
    parser.add_argument("--workspace", type=Path, metavar="DIR", help="the repository, if it has moved")
    args = parser.parse_args(argv)
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refused("Only a person at a terminal can approve. Run this yourself, with no pipe or redirection.")
    record = _current(args.record, args.workspace)
    if texts := _ask(record):
        # The person may have taken a while, and the approval is for what they were shown.
        if _current(args.record, args.workspace) != record:
            raise Refused("The record changed while you were deciding, so nothing was approved. Run this again.")
        record = writer.approve(record, texts)
    return _report(decide(record.verification))


def _current(path: Path, workspace: Path | None) -> Record:
    try:
        record = reader.load(path)
    except reader.Damaged as damage:
        raise Refused(f"This record cannot be approved: {damage}. Run `autocode verify` again.") from damage
    if change := staleness(record, workspace):
        raise Refused(f"This record is stale: {change}. Run `autocode verify` again, and approve the new one.")
    return record


def _ask(record: Record) -> list[str]:
    decision, verification = decide(record.verification), record.verification
    if decision.verdict == "FAIL":
        _say("There is evidence against this change, which no approval can lift.")
        return []
    waiting = list(dict.fromkeys(finding.text for _, finding in decision.findings if finding.needs_approval))
    if not waiting:
        _say("Nothing in this record waits for a person.")
        return []
    _say(f"{verification.plan.goal}\nBase {verification.pins.base[:12]}, source {verification.source.digest[:12]}")
    _say(f"The change: {record.folder / 'change.diff'}\nThe evidence: {record.folder / reader.EVIDENCE_MARKDOWN}")
    return [text for number, text in enumerate(waiting, 1) if _agrees(f"[{number}/{len(waiting)}] {text}")]


def _agrees(item: str) -> bool:
    _say(f"\n{item}")
    while True:
        try:
            answer = input("Approve? [yes/no] ").strip().lower()
        except EOFError:
            return False
        if answer in ("yes", "y", "no", "n", ""):
            return answer.startswith("y")


def _report(decision: Decision) -> int:
    _say("\n".join(["", decision.verdict, *(f"- {reason}" for reason in decision.reasons)]))
    return 0 if decision.verdict == "PASS" else NOT_PASSED


def _say(text: str) -> None:
    print(strip_controls(text))
