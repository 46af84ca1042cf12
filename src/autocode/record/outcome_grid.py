"""Each test's outcomes across the four trees."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autocode.model.runs import Outcome, Side
from autocode.model.verification import RunEntry

SIDES: tuple[Side, ...] = ("base", "flip", "candidate", "replay")
_GROUP_SIZE = 500  # a browser lays out only the groups that are open, so 20,000 tests cost it little


@dataclass
class GridRow:
    test: str
    outcomes: dict[Side, list[Outcome]] = field(default_factory=dict)  # several where repeats disagreed
    messages: dict[Side, str] = field(default_factory=dict)

    @property
    def seen(self) -> set[Outcome]:
        return {outcome for outcomes in self.outcomes.values() for outcome in outcomes}


@dataclass(frozen=True)
class Group:
    title: str
    rows: list[GridRow]
    is_open: bool


def groups(runs: Sequence[RunEntry]) -> list[Group]:
    """The tests that tell the trees apart come first."""
    kinds: dict[str, list[GridRow]] = {"Differ between trees": [], "Never passed": [], "Passed wherever they ran": []}
    for row in _rows(runs):
        seen = row.seen
        title = "Differ between trees" if len(seen) > 1 else "Passed wherever they ran"
        kinds["Never passed" if "passed" not in seen else title].append(row)
    found: list[Group] = []
    for title, rows in kinds.items():
        for start in range(0, len(rows), _GROUP_SIZE):
            part = rows[start : start + _GROUP_SIZE]
            extent = f"{start + 1:,} to {start + len(part):,} of " if len(rows) > _GROUP_SIZE else ""
            found.append(Group(f"{title} ({extent}{len(rows):,})", part, is_open=not found and len(part) <= 50))
    return found


def _rows(runs: Sequence[RunEntry]) -> list[GridRow]:
    rows: dict[str, GridRow] = {}
    for run in (run for run in runs if run.side in SIDES):
        for test, outcome in run.tests.items():
            row = rows.get(test) or rows.setdefault(test, GridRow(test))
            if outcome not in row.outcomes.setdefault(run.side, []):
                row.outcomes[run.side].append(outcome)
            if message := run.messages.get(test):
                row.messages.setdefault(run.side, message.strip().partition("\n")[0])  # the log has the rest
    return [rows[test] for test in sorted(rows)]
