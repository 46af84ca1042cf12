"""Applies a person's answers, given at a terminal or by typing `autocode approve` as a prompt."""

from dataclasses import replace
from pathlib import Path

from autocode.gate import approvals, storage, unfinished, watched
from autocode.gate.approvals import Item, Reply
from autocode.gate.ledger import Listed
from autocode.model.errors import Refused
from autocode.model.text import join_truncated, one_line
from autocode.pipeline.staleness import staleness
from autocode.record import reader, verdict_file, writer
from autocode.record.reader import Record
from autocode.verdict import decide


def waiting(record: Record) -> list[Item]:
    items = approvals.waiting(verdict_file.summarize(record.verification))
    return [item for item in items if item.key not in record.verification.approved]


def apply(root: Path, record: Record | None, replies: dict[Item, Reply]) -> Record | None:
    """Keeps the answers, and gives the record as it is with them."""
    approvals.store(root, replies)
    if record is None:
        return None
    record = _with_replies(record, replies)
    if decide(record.verification).verdict == "PASS":
        unfinished.forget_approved(root, record.verification.pins.base)
    return record


def approve_listed(listed: Listed) -> str:
    """Says yes to what a stop listed, and gives the words for the user. Raises Refused if it approves nothing."""
    root = Path(listed.root)
    with storage.locked(root, "turns"):  # two entries of the hook may hear the same prompt
        record = _as_it_was(listed) if listed.record else None
        items = [edit.item for edit in watched.waiting_edits(root)]
        if record and decide(record.verification).verdict != "FAIL":
            of_edits = {item.key for item in items}
            items += [item for item in waiting(record) if item.key not in of_edits]
        items = [item for item in items if item.id in listed.items]
        if not items:
            raise Refused("What the last stop listed no longer waits for you.")
        record = apply(root, record, dict.fromkeys(items, Reply(is_yes=True)))
    titles = join_truncated([one_line(item.title, 200).removesuffix(".") for item in items], 10)
    lines = [f"autocode: you approved {titles}."]
    if record:
        decision = decide(record.verification)
        lines.append("The work now passes." if decision.verdict == "PASS" else "The work is still not done:")
        lines += [f"- {one_line(finding.description)}" for _, finding in decision.findings[:3]]
        lines.append(f"Record: {one_line(str(record.folder))}")
    return "\n".join(lines)


def _as_it_was(listed: Listed) -> Record:
    try:
        record = reader.load(Path(listed.record))
    except reader.Damaged as damage:
        raise Refused(f"The last stop's record cannot be trusted: {damage}.") from damage
    if change := staleness(record, Path(listed.root)):
        raise Refused(f"The source has changed since the last stop: {change}. It has to be verified again first.")
    return record


def _with_replies(record: Record, replies: dict[Item, Reply]) -> Record:
    """A no is kept in the record's notes, until it is taken back."""
    notes, rejections = list(record.verification.notes), dict(record.verification.rejections)
    for item, reply in replies.items():
        if item.key in rejections:
            notes.remove(rejections.pop(item.key))
        if not reply.is_yes:
            reason = f' Their reason: "{reply.reason}".' if reply.reason else ""
            rejections[item.key] = f"A person said no ({one_line(item.title)}).{reason}"
            notes.append(rejections[item.key])
    noted = replace(record, verification=replace(record.verification, notes=tuple(notes), rejections=rejections))
    return writer.approve(noted, [item.key for item, reply in replies.items() if reply.is_yes])
