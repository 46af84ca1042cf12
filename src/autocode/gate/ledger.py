"""What the gate remembers between stops. Losing it costs an agent a few more blocks, and never opens the gate."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.gate.decision import Counts
from autocode.gate.event import Event
from autocode.record import codec, upgrade

_MOST_SESSIONS = 200
_MOST_NOTICES = 20


class Listed(NamedTuple):
    """What a stop told the user waits for them."""

    root: str
    record: str  # "" if only edits to the settings wait
    items: tuple[str, ...]  # their ids


class LastStop(NamedTuple):
    turn: str = ""  # "" under a task, whose counts last from one turn to the next
    tree: str = ""
    again: bool = False
    blocked: bool = False
    answered_at: float = 0.0
    entries: tuple[str, ...] = ()  # those that have fired for it
    listed: Listed | None = None

    def includes(self, event: Event, tree: str) -> bool:
        """Whether a firing belongs to this stop: it began before our answer, or comes from another entry."""
        overlaps = event.fired_at < self.answered_at <= time.time()
        is_another_entry = bool(self.entries) and event.entry not in self.entries and event.again == self.again
        return tree == self.tree and (overlaps or is_another_entry)

    def corrected(self, event: Event) -> Event:
        """Where the host does not say whether the agent went on after a block, this stop does."""
        return event if event.is_again_sure else event._replace(again=self.blocked)


@dataclass
class Ledger:
    counts: dict[str, Counts] = field(default_factory=dict)  # by conversation and subagent, the latest last
    stops: dict[str, LastStop] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)  # for the user, at the next allowed stop
    fired_at: str = ""
    outcome: str = ""

    def recall(self, session_key: str, turn: str) -> tuple[Counts, LastStop]:
        last = self.stops.get(session_key, LastStop())
        if last.turn != turn:
            return Counts(), LastStop()
        return self.counts.get(session_key, Counts()), last

    def remember(self, session_key: str, counts: Counts, stop: LastStop) -> None:
        self.counts.pop(session_key, None)
        self.counts[session_key], self.stops[session_key] = counts, stop
        for oldest in list(self.counts)[:-_MOST_SESSIONS]:
            del self.counts[oldest]
            self.stops.pop(oldest, None)

    def take_notices(self) -> list[str]:
        notices, self.notices = self.notices, []
        return notices


def read_ledger(root: Path) -> Ledger:
    try:
        return codec.decode(Ledger, upgrade.ledger(storage.load(storage.ledger_file(root))))
    except (OSError, ValueError):
        return Ledger()


def write_ledger(root: Path, ledger: Ledger) -> None:
    storage.save(storage.ledger_file(root), codec.encode(ledger) | {"notices": ledger.notices[-_MOST_NOTICES:]})


@contextmanager
def edited_ledger(root: Path) -> Iterator[Ledger]:
    """Holds the lock that protects the task's file too."""
    with storage.locked(root):
        ledger = read_ledger(root)
        yield ledger
        write_ledger(root, ledger)
