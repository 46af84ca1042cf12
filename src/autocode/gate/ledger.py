"""What the gate remembers between stops. Losing it costs an agent a few more blocks, and never opens the gate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from autocode.gate import storage
from autocode.gate.counts import Best, Counts

_MOST_SESSIONS = 200
_RENAMED = {"resting": "suspended", "spent": "block_limit"}  # outcomes as the first release stored them


@dataclass
class Ledger:
    counts: dict[str, Counts] = field(default_factory=dict)  # by conversation and subagent, the latest last
    notices: list[str] = field(default_factory=list)  # for the user, at the next allowed stop
    fired_at: str = ""
    outcome: str = ""

    def counts_of(self, session_key: str) -> Counts:
        return self.counts.get(session_key, Counts())

    def count(self, session_key: str, counts: Counts) -> None:
        others = [pair for pair in self.counts.items() if pair[0] != session_key]
        self.counts = dict([*others, (session_key, counts)][-_MOST_SESSIONS:])

    def take_notices(self) -> list[str]:
        notices, self.notices = self.notices, []
        return notices


def read(root: Path) -> Ledger:
    try:
        stored = storage.load(_file(root))
        counts = {
            session_key: Counts(blocks, tries, Best(*best) if best else None, let_go_at)
            for session_key, (blocks, tries, best, let_go_at) in stored["counts"].items()
        }
        return replace(Ledger(**stored), counts=counts, outcome=_RENAMED.get(stored["outcome"], stored["outcome"]))
    except (OSError, ValueError, TypeError, KeyError):
        return Ledger()


def write(root: Path, ledger: Ledger) -> None:
    storage.save(_file(root), asdict(ledger))


@contextmanager
def edited(root: Path) -> Iterator[Ledger]:
    """Holds the lock that guards the task too."""
    with storage.locked(root):
        ledger = read(root)
        yield ledger
        write(root, ledger)


def _file(root: Path) -> Path:
    return storage.folder(root) / "ledger.json"
