"""`autocode approve`: a person decides what only a person may."""

import sys
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from autocode.checkout.git import locate
from autocode.cli.main import NOT_PASSED
from autocode.cli.parser import Parser
from autocode.gate import approvals
from autocode.gate.answers import understood
from autocode.gate.approvals import Item, Reply
from autocode.model.errors import Refused
from autocode.model.text import count, one_line, printable
from autocode.pipeline.recheck import staleness
from autocode.record import history, reader, verdict_file, writer
from autocode.record.reader import Record
from autocode.verdict import decide

_ABOUT = """\
Shows each item that waits for a person, with its diff, and asks yes or no. A reason may follow
on the same line. A yes to a changed test holds until that test changes again, and any other yes
for that exact source. A no sends the agent back to work; run this again to take it back.
It cannot lift a FAIL, and works only at a terminal.
Exit codes: 0 the record now passes, 2 it does not, 4 refused."""
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MOST_DIFF_LINES = 200


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode approve", description=_ABOUT)
    parser.add_argument("record", nargs="?", type=Path, metavar="RECORD", help="default: the newest one that waits")
    parser.add_argument("--workspace", type=Path, metavar="DIR", help="a directory in the repository")
    args = parser.parse_args(argv)
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refused("Only a person at a terminal can approve. Run this yourself, with no pipe or redirection.")
    path = args.record or _newest_waiting(locate(args.workspace or Path.cwd()).root)
    record = _current(path, args.workspace)
    if replies := _ask(record):
        # The person may have taken a while, and the answers are for what they were shown.
        if _current(path, args.workspace) != record:
            raise Refused("The record changed while you were deciding, so nothing was approved. Run this again.")
        approvals.store(_root(record, args.workspace), replies)
        record = _with_replies(record, replies)
    decision = decide(record.verification)
    _say("\n".join(["", decision.verdict, *(f"- {reason}" for reason in decision.reasons)]))
    if not all(reply.is_yes for reply in replies.values()):
        _say("The agent is sent back at its next stop. To take a no back, run `autocode approve` again.")
    return 0 if decision.verdict == "PASS" else NOT_PASSED


def _newest_waiting(root: Path) -> Path:
    for folder in history.folders(root):
        try:
            record = reader.load(folder)
        except (reader.Damaged, Refused):
            continue
        if _waiting(record):
            return folder
    raise Refused(f"No record in {root / writer.RECORDS} waits for a person. Name one that lies elsewhere.")


def _current(path: Path, workspace: Path | None) -> Record:
    try:
        record = reader.load(path)
    except reader.Damaged as damage:
        raise Refused(f"This record cannot be approved: {damage}. Run `autocode verify` again.") from damage
    if change := staleness(record, workspace):
        raise Refused(f"This record is stale: {change}. Run `autocode verify` again, and approve the new one.")
    return record


def _root(record: Record, workspace: Path | None) -> Path:
    lies_at_home = record.folder.parent.match(writer.RECORDS)
    return locate(workspace or (record.folder.parents[2] if lies_at_home else Path(record.verification.root))).root


def _waiting(record: Record) -> list[Item]:
    items = approvals.waiting(verdict_file.summarize(record.verification))
    return [item for item in items if item.key not in record.verification.approved]


def _ask(record: Record) -> dict[Item, Reply]:
    verification, items = record.verification, _waiting(record)
    if decide(verification).verdict == "FAIL":
        _say("There is evidence against this change, which no approval can lift.")
        return {}
    if not items:
        _say("Nothing in this record waits for a person.")
        return {}
    _say(f"{one_line(verification.plan.goal)}\nThe evidence: {record.folder / reader.EVIDENCE_MARKDOWN}")
    if any(item.test is None for item in items):
        _show_diff(record.folder / "change.diff")
    replies: dict[Item, Reply] = {}
    for number, item in enumerate(items):
        if item not in replies:
            _show(item, f"[{number + 1}/{len(items)}]")
            neighbours = [
                each for each in items[number:] if item.test and each.test and each.test.path == item.test.path
            ]
            try:
                replies |= _prompt(item, neighbours)
            except EOFError:
                break
    return replies


def _show(item: Item, position: str) -> None:
    _say(f"\n{position} {item.title}")
    if item.test:
        _say(f"It passed before the change. In its old form, it now gives: {one_line(item.test.message, 600)}")
        _say("The old expectation is marked -, and the new one +:" if item.test.diff else "Its text has not changed.")
        _print_diff(item.test.diff.splitlines())


def _show_diff(path: Path) -> None:
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    _print_diff(lines[:_MOST_DIFF_LINES])
    if len(lines) > _MOST_DIFF_LINES:
        _say(f"{count(len(lines) - _MOST_DIFF_LINES, 'more line')} of the change: {path}")


def _print_diff(lines: list[str]) -> None:
    console = Console(soft_wrap=True)
    for line in lines:
        console.print(Text(f"    {printable(line)}", style=_COLOURS.get(line[:1], "")))


def _prompt(item: Item, neighbours: list[Item]) -> dict[Item, Reply]:
    """`neighbours` are the changed tests in the same file that are still to come, this one included."""
    offer = f"/all {len(neighbours)} in this file" if len(neighbours) > 1 else ""
    while True:
        typed = understood(input(f"Approve? [yes/no REASON{offer}/skip] "))
        if typed is None or (typed.word == "all" and not offer):
            _say("That is not one of the answers, or it has a reservation in it, so nothing was approved.")
        elif typed.word == "skip":
            return {}
        else:
            return dict.fromkeys(neighbours if typed.word == "all" else [item], Reply(typed.word != "no", typed.reason))


def _with_replies(record: Record, replies: dict[Item, Reply]) -> Record:
    """A no is kept in the record's notes, until it is taken back."""
    heads = {item: f"A person said no ({one_line(item.title)})." for item in replies}
    notes = [note for note in record.verification.notes if not note.startswith(tuple(heads.values()))]
    for item, reply in replies.items():
        if not reply.is_yes:
            notes.append(heads[item] + (f' Their reason: "{reply.reason}".' if reply.reason else ""))
    noted = replace(record, verification=replace(record.verification, notes=tuple(notes)))
    return writer.approve(noted, [item.key for item, reply in replies.items() if reply.is_yes])


def _say(text: str) -> None:
    print(printable(text))
