"""What the gate remembers between stops. Losing it costs an agent a few more blocks, and never opens the gate."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from autocode.gate import storage
from autocode.gate.counts import Best, Counts
from autocode.gate.event import Event

_MOST_SESSIONS = 200
_MOST_NOTICES = 20
_RENAMED = {"resting": "suspended", "spent": "block_limit"}  # outcomes as the first release stored them


class LastStop(NamedTuple):
    turn: str = ""  # "" under a task, whose counts last from one turn to the next
    tree: str = ""
    again: bool = False
    blocked: bool = False
    answered_at: float = 0.0
    entries: tuple[str, ...] = ()  # those that have fired for it

    def includes(self, event: Event, tree: str) -> bool:
        """Whether a firing belongs to this stop: it began before our answer, or comes from another entry."""
        overlaps = event.fired_at < self.answered_at <= time.time()
        is_another_entry = bool(self.entries) and event.entry not in self.entries and event.again == self.again
        return tree == self.tree and (overlaps or is_another_entry)


class Ledger:
    def __init__(self) -> None:
        self.counts: dict[str, Counts] = {}  # by conversation and subagent, the latest last
        self.stops: dict[str, LastStop] = {}
        self.notices: list[str] = []  # for the user, at the next allowed stop
        self.fired_at = ""
        self.outcome = ""

    def recall(self, session_key: str, turn: str) -> tuple[Counts, LastStop]:
        last = self.stops.get(session_key, LastStop())
        return (self.counts.get(session_key, Counts()), last) if last.turn == turn else (Counts(), LastStop())

    def remember(self, session_key: str, counts: Counts, stop: LastStop) -> None:
        others = [pair for pair in self.counts.items() if pair[0] != session_key]
        self.counts = dict([*others, (session_key, counts)][-_MOST_SESSIONS:])
        self.stops = {key: each for key, each in (self.stops | {session_key: stop}).items() if key in self.counts}

    def take_notices(self) -> list[str]:
        notices, self.notices = self.notices, []
        return notices


def read(root: Path) -> Ledger:
    ledger = Ledger()
    try:
        stored = storage.load(_file(root))
        for key, (blocks, tries, best, let_go_at, *sent_back) in stored["counts"].items():
            ledger.counts[key] = Counts(blocks, tries, best and Best(*best), let_go_at, tuple(*sent_back))
        for key, (*fields, entries) in stored.get("stops", {}).items():
            ledger.stops[key] = LastStop._make([*fields, tuple(entries)])
        ledger.notices, ledger.fired_at = stored["notices"], stored["fired_at"]
        ledger.outcome = _RENAMED.get(stored["outcome"], stored["outcome"])
    except (OSError, ValueError, TypeError, KeyError):
        return Ledger()
    return ledger


def write(root: Path, ledger: Ledger) -> None:
    storage.save(_file(root), vars(ledger) | {"notices": ledger.notices[-_MOST_NOTICES:]})


@contextmanager
def edited(root: Path) -> Iterator[Ledger]:
    """Holds the lock that guards the task too."""
    with storage.locked(root):
        ledger = read(root)
        yield ledger
        write(root, ledger)


def _file(root: Path) -> Path:
    return storage.folder(root) / "ledger.json"
