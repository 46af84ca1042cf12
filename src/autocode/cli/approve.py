"""`autocode approve`: a person decides what only a person may."""

import contextlib
import re
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from rich.console import Console
from rich.text import Text

from autocode.cli import NOT_PASSED
from autocode.cli.parser import Parser, add_workspace_flag
from autocode.gate import approving, guards, watched
from autocode.gate.approvals import Item, Reply
from autocode.gate.watched import WHOLE, SettingsEdit
from autocode.git.run import locate
from autocode.model.assessment import ChangedTest
from autocode.model.errors import Refused
from autocode.model.text import count, join_truncated, one_line, printable
from autocode.pipeline.staleness import staleness
from autocode.process.credentials import Mask
from autocode.record import reader
from autocode.record.reader import Record
from autocode.record.secrets import workspace_mask
from autocode.verdict import decide

_ABOUT = """\
Shows each item that waits for a person, with its diff, and asks yes or no. A reason may follow
on the same line. A yes to a changed test holds until that test changes again. A yes to an edit
of autocode's settings or hook holds for that edit. Any other yes holds for that exact source.
A no sends the agent back to work; run this again to take it back.
It cannot lift a FAIL, and works only at a terminal. In a guarded conversation, you can instead
type exactly `autocode approve` as a prompt, which says yes to all that the last stop listed.
Exit codes: 0 the record now passes, 2 it does not, 4 refused."""
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MOST_DIFF_LINES = 200

Word = Literal["yes", "no", "all", "skip"]

_WORDS: dict[str, Word] = {"yes": "yes", "y": "yes", "no": "no", "n": "no", "all": "all", "skip": "skip", "": "skip"}
# A lone "y" also stands for "why", so only the whole word takes a reason.
_WITH_A_REASON = re.compile(r"(yes|no|n)[\s,.:;!][\s,.:;!-]*(.*)", re.IGNORECASE)
_RESERVATION = re.compile(
    r"\b(but|however|except|unless|if|wait|nope|not yet|do not|don.?t|(put|change) \w+ back)\b"
    r"|^\W*(no(?! longer)|not|never|or|only|maybe|revert|undo|restore)\b|\b(no|not)\W*$|\?",
    re.IGNORECASE,
)


class Typed(NamedTuple):
    word: Word
    reason: str = ""


def main(argv: list[str]) -> int:
    parser = Parser(prog="autocode approve", description=_ABOUT)
    parser.add_argument("record", nargs="?", type=Path, metavar="RECORD", help="default: the newest one that waits")
    add_workspace_flag(parser)
    args = parser.parse_args(argv)
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refused("Only a person at a terminal can approve. Run this yourself, with no pipe or redirection.")
    named = _current(args.record, args.workspace) if args.record else None
    root = _root(named, args.workspace) if named else locate(args.workspace or Path.cwd()).root
    edits, screen = _edits(root), _Screen(workspace_mask(root))
    record = named or _newest_waiting(root, args.workspace, is_needed=not edits)
    if replies := screen.ask(root, record, edits):
        # The person may have taken a while, and the answers are for what they were shown.
        has_record_changed = record is not None and _current(record.folder, args.workspace) != record
        if has_record_changed or _edits(root) != edits:
            raise Refused("The work changed while you were deciding, so nothing was approved. Run this again.")
        record = approving.apply(root, record, replies)

    passes = True
    if record:
        decision = decide(record.verification)
        passes = decision.verdict == "PASS"
        screen.say(f"\n{decision.verdict}")
        for reason in decision.reasons:
            screen.say(f"- {reason}")
    still_waiting = [edit.path for edit in watched.waiting_edits(root)]
    if edits:
        screen.say(f"Still waiting: {join_truncated(still_waiting)}." if still_waiting else "The edits are accepted.")
    if not all(reply.is_yes for reply in replies.values()):
        screen.say("The agent is sent back at its next stop. To take a no back, run `autocode approve` again.")
    return 0 if passes and not still_waiting else NOT_PASSED


def _edits(root: Path) -> tuple[SettingsEdit, ...]:
    """They can wait with no record, since a turn that edits only an ignored file has nothing to verify."""
    try:
        guard = guards.current(root)
    except guards.DamagedTask:
        guard = None
    return watched.keep_edits(root, guards.accepted_files(guard) if guard else watched.NOTHING)


def _newest_waiting(root: Path, workspace: Path | None, is_needed: bool) -> Record | None:
    try:
        return _current(_newest_waiting_folder(root), workspace)
    except Refused:
        if is_needed:
            raise
    return None


def _newest_waiting_folder(root: Path) -> Path:
    for folder in reader.folders(root):
        try:
            record = reader.load(folder)
        except (reader.Damaged, Refused):
            continue
        if approving.waiting(record):
            return folder
    raise Refused(f"No record in {root / reader.RECORDS} waits for a person. Name one that lies elsewhere.")


def _current(path: Path, workspace: Path | None) -> Record:
    try:
        record = reader.load(path)
    except reader.Damaged as damage:
        raise Refused(f"This record cannot be approved: {damage}. Run `autocode verify` again.") from damage
    if change := staleness(record, workspace):
        raise Refused(f"This record is stale: {change}. Run `autocode verify` again, and approve the new one.")
    return record


def _root(record: Record, workspace: Path | None) -> Path:
    if workspace:
        return locate(workspace).root
    lies_in_a_checkout = record.folder.parent.match(reader.RECORDS)
    return locate(record.folder.parents[2] if lies_in_a_checkout else Path(record.verification.root)).root


def _is_beside(item: Item, test: ChangedTest) -> bool:
    return item.test is not None and (item.test.path == test.path or item.test.diff == test.diff != "")


def understood(line: str) -> Typed | None:
    """None for a line that has to be asked for again. A line that could be an objection is never a yes."""
    line = line.strip()
    if line.lower() in _WORDS:
        return Typed(_WORDS[line.lower()])
    match = _WITH_A_REASON.fullmatch(line)
    if match is None:
        return None
    word, reason = _WORDS.get(match[1].lower()), match[2]
    if word is None or (word == "yes" and _RESERVATION.search(reason)):
        return None
    return Typed(word, one_line(reason, 1000))


class _Screen:
    """All that is shown or typed passes through the mask."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask

    def say(self, text: str) -> None:
        print(printable(self._mask.text(text)))

    def ask(self, root: Path, record: Record | None, edits: tuple[SettingsEdit, ...]) -> dict[Item, Reply]:
        of_edits = {edit.item: edit for edit in edits}
        of_record = self._introduce(record, [item.key for item in of_edits]) if record else []
        items = [*of_edits, *of_record]
        replies: dict[Item, Reply] = {}
        shown: dict[str, int] = {}  # the number of the item with which each diff was shown
        with contextlib.suppress(EOFError):
            for number, item in enumerate(items):
                if item in replies:
                    continue
                self.say(f"\n[{number + 1}/{len(items)}] {item.title}")
                if item in of_edits:
                    self._show_edit(root, of_edits[item])
                neighbours = []
                if item.test:
                    self._show_test(item.test, shown.get(item.test.diff))
                    shown.setdefault(item.test.diff, number + 1)
                    neighbours = [later for later in items[number:] if _is_beside(later, item.test)]
                replies |= self._prompt(item, [later for later in neighbours if later not in replies])
        return replies

    def _introduce(self, record: Record, asked_anyway: list[str]) -> list[Item]:
        """Gives the record's items that are to be asked about."""
        if decide(record.verification).verdict == "FAIL":
            self.say("There is evidence against this change, which no approval can lift.")
            return []
        if not (waiting := approving.waiting(record)):
            self.say("Nothing in this record waits for a person.")
            return []
        self.say(f"Goal: {one_line(record.verification.plan.goal)}")
        self.say(f"The evidence: {record.folder / reader.EVIDENCE_MARKDOWN}")
        items = [item for item in waiting if item.key not in asked_anyway]
        if any(item.test is None for item in items):
            self._show_file(record.folder / "change.diff")
        return items

    def _show_test(self, test: ChangedTest, shown_with: int | None) -> None:
        self.say(f"It passed before the change. In its old form, it now gives: {one_line(test.message, 600)}")
        if test.diff and shown_with:
            self.say(f"Its diff is that of item {shown_with}.")
            return
        self.say("The old expectation is marked -, and the new one +:" if test.diff else "Its text has not changed.")
        self._print_diff(test.diff)

    def _show_edit(self, root: Path, edit: SettingsEdit) -> None:
        parts = {name: values for name, values in sorted(edit.parts.items()) if name != WHOLE}
        for name, (old, new) in parts.items():
            if old:
                self._print_diff(f"-{name} = {old}")
            if new:
                self._print_diff(f"+{name} = {new}")
        if not (root / edit.path).is_file():
            self.say("The file is gone.")
        elif not parts:
            self.say("It now reads:")
            self._show_file(root / edit.path, margin=" ")

    def _show_file(self, path: Path, margin: str = "") -> None:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        self._print_diff("\n".join(margin + line for line in lines[:_MOST_DIFF_LINES]))
        if len(lines) > _MOST_DIFF_LINES:
            self.say(f"{count(len(lines) - _MOST_DIFF_LINES, 'more line')}: {path}")

    def _print_diff(self, diff: str) -> None:
        console = Console(soft_wrap=True)
        for line in self._mask.text(diff).splitlines():
            console.print(Text(f"    {printable(line)}", style=_COLOURS.get(line[:1], "")))

    def _prompt(self, item: Item, neighbours: list[Item]) -> dict[Item, Reply]:
        """`neighbours` are the changed tests of the same file or diff that are still to come, this one included."""
        is_one_file = len({later.test.path for later in neighbours if later.test}) == 1
        where = "in this file" if is_one_file else "in this file or with this diff"
        offer = f"/all {len(neighbours)} {where}" if len(neighbours) > 1 else ""
        while True:
            typed = understood(input(f"Approve? [yes/no REASON{offer}/skip] "))
            if typed is None or (typed.word == "all" and not offer):
                self.say("That is not one of the answers, or it has a reservation in it, so nothing was approved.")
            elif typed.word == "skip":
                return {}
            else:
                reply = Reply(typed.word != "no", self._mask.text(typed.reason))
                return dict.fromkeys(neighbours if typed.word == "all" else [item], reply)
