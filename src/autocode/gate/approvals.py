"""A person's answers, kept sealed outside the workspace so that they outlast the record that asked for them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.gate.decision import Refusal
from autocode.gate.settings_edits import Edit
from autocode.model.findings import ChangedTest
from autocode.model.job import Job, Pins, digest
from autocode.record import atomic, seal
from autocode.record.verdict_file import VerdictSummary, now

VERSION = 1
_MOST_ANSWERS = 10_000


class Item(NamedTuple):
    """One thing that waits for a person."""

    title: str
    key: str  # what lifts it in a record
    scope: str = ""  # the base, conditions and settings that the answer holds for; "" for any
    source: str = ""  # likewise the source
    test: ChangedTest | None = None

    @property
    def id(self) -> str:
        return digest([self.scope, self.source, self.key])


class Reply(NamedTuple):
    is_yes: bool
    reason: str = ""


class _Stored(NamedTuple):
    is_yes: bool
    reason: str
    at: str
    scope: str
    key: str


def waiting(verdict: VerdictSummary) -> list[Item]:
    items: list[Item] = []
    for _, finding in verdict.findings:
        if finding.needs_approval and finding.level != "FAIL":
            whole = Item(finding.description, finding.key or finding.text, _scope(verdict.pins), verdict.source.digest)
            items += [Item(test.id, test.key, test=test) for test in finding.changed] or [whole]
    return list({item.id: item for item in items}.values())


def approved(job: Job) -> tuple[str, ...]:
    """The keys that a verification of `job` starts from. One that holds for one source begins with its digest."""
    scopes = ("", _scope(job.pins))
    return tuple(each.key for each in _read(job.root).values() if each.is_yes and each.scope in scopes)


def item_for(edit: Edit) -> Item:
    """The answer holds for that edit alone, whatever else changes."""
    return Item(edit.finding.text, edit.finding.key, scope=edit.id)


def unapproved(root: Path, edits: Sequence[Edit]) -> tuple[Edit, ...]:
    scopes = {answer.scope for answer in _read(root).values() if answer.is_yes}
    return tuple(edit for edit in edits if edit.id not in scopes)


def refusals(root: Path, verdict: VerdictSummary | None, edits: Sequence[Edit]) -> tuple[Refusal, ...]:
    items = [*(waiting(verdict) if verdict else []), *map(item_for, edits)]
    stored = _read(root) if items else {}
    noes = [(item, stored[item.id]) for item in items if item.id in stored and not stored[item.id].is_yes]
    return tuple(Refusal(f"{item.id[:16]} {no.at}", item.title, no.reason) for item, no in noes)


def store(root: Path, replies: dict[Item, Reply]) -> None:
    with storage.locked(root):
        ids = {item.id for item in replies}
        stored = {name: each for name, each in _read(root).items() if name not in ids}
        for item, reply in replies.items():
            key = f"{item.source} {item.key}" if item.source else item.key
            stored[item.id] = _Stored(reply.is_yes, reply.reason, now(), item.scope, key)
        document = {"version": VERSION, "root": str(root), "answers": list(stored.items())[-_MOST_ANSWERS:]}
        atomic.write(_file(root), seal.sealed(document, "approvals", seal.load_key(create=True)), 0o600)


def _read(root: Path) -> dict[str, _Stored]:
    """Answers that are not sealed for this checkout were never given."""
    try:
        document = seal.opened(_file(root).read_bytes(), "approvals", seal.load_key())
    except OSError:
        return {}
    if document is None or (document["version"], document["root"]) != (VERSION, str(root)):
        return {}
    return {name: _Stored(*fields) for name, fields in document["answers"]}


def _scope(pins: Pins) -> str:
    return digest([pins.base, pins.criteria, pins.settings])


def _file(root: Path) -> Path:
    return storage.folder(root) / "approvals.json"
