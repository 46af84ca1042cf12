"""A person's answers, kept sealed outside the workspace so that they outlast the record that asked for them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.model.assessment import ChangedTest
from autocode.model.digest import digest
from autocode.model.job import Job, Pins
from autocode.process import atomic, seal
from autocode.record import codec, upgrade
from autocode.record.verdict_file import VerdictSummary, now

VERSION = 2
_MOST_ANSWERS = 10_000


class Item(NamedTuple):
    """One thing that waits for a person."""

    title: str
    key: str  # what lifts it in a record: the key of its finding, or of its changed test
    scope: str = ""  # the base, conditions and settings that the answer holds for, or an edit's id; "" for any
    source: str = ""  # the digest of the source that the answer holds for; "" for any
    test: ChangedTest | None = None

    @property
    def id(self) -> str:
        return digest([self.scope, self.source, self.key])


class Reply(NamedTuple):
    is_yes: bool
    reason: str = ""


class Rejection(NamedTuple):
    """A person's no to an item."""

    id: str  # differs for each time that they said it
    title: str
    reason: str


class _StoredReply(NamedTuple):
    is_yes: bool
    reason: str
    at: str
    scope: str
    source: str
    key: str

    @property
    def item_id(self) -> str:
        return Item("", self.key, self.scope, self.source).id


def waiting(verdict: VerdictSummary) -> list[Item]:
    """A yes to a changed test holds until that test changes again. Any other holds only for this very verification."""
    items = []
    for _, finding in verdict.findings:
        if not finding.needs_approval or finding.level == "FAIL":
            continue
        if finding.changed:
            items += [Item(test.id, test.key, test=test) for test in finding.changed]
        else:
            items.append(Item(finding.description, finding.key, _scope(verdict.pins), verdict.source.digest))
    return list({item.id: item for item in items}.values())


def approved(job: Job) -> tuple[str, ...]:
    """The keys that a verification of `job` starts from. One that holds for one source begins with its digest."""
    scopes = ("", _scope(job.pins))
    yeses = [reply for reply in _read(job.root).values() if reply.is_yes and reply.scope in scopes]
    return tuple(f"{yes.source} {yes.key}" if yes.source else yes.key for yes in yeses)


def approved_scopes(root: Path) -> set[str]:
    return {reply.scope for reply in _read(root).values() if reply.is_yes}


def rejections(root: Path, verdict: VerdictSummary | None, other_items: Iterable[Item]) -> tuple[Rejection, ...]:
    items = waiting(verdict) if verdict else []
    items += other_items
    replies = _read(root) if items else {}
    noes = []
    for item in items:
        reply = replies.get(item.id)
        if reply and not reply.is_yes:
            noes.append(Rejection(f"{item.id[:16]} {reply.at}", item.title, reply.reason))
    return tuple(noes)


def store(root: Path, replies: dict[Item, Reply]) -> None:
    with storage.locked(root):
        answered = {item.id for item in replies}
        rows = [reply for item_id, reply in _read(root).items() if item_id not in answered]
        for item, reply in replies.items():
            rows.append(_StoredReply(reply.is_yes, reply.reason, now(), item.scope, item.source, item.key))
        document = {"version": VERSION, "root": str(root), "answers": codec.encode(rows[-_MOST_ANSWERS:])}
        atomic.write(_file(root), seal.sealed(document, "approvals", seal.load_key(create=True)), 0o600)


def _read(root: Path) -> dict[str, _StoredReply]:
    """By the id of their item, the oldest first. Answers that are not sealed for this checkout were never given."""
    try:
        sealed = seal.opened(_file(root).read_bytes(), "approvals", seal.load_key())
    except OSError:
        return {}
    if sealed is None:
        return {}
    document = upgrade.approvals(sealed)
    if (document["version"], document["root"]) != (VERSION, str(root)):
        return {}
    return {reply.item_id: reply for reply in codec.decode(list[_StoredReply], document["answers"])}


def _scope(pins: Pins) -> str:
    return digest([pins.base, pins.criteria, pins.settings])


def _file(root: Path) -> Path:
    return storage.folder(root) / "approvals.json"
