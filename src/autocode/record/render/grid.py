"""The page's table of each test's outcomes across the four trees."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from autocode.model.runs import Outcome, Side
from autocode.model.verification import RunEntry

SIDES: tuple[Side, ...] = ("base", "flip", "candidate", "replay")
_GROUP_SIZE = 500  # a browser lays out only the groups that are open, so 20,000 tests cost it little
_LARGEST_OPEN_GROUP = 50

_DIFFERING = "Differ between trees"
_NEVER_PASSED = "Never passed"
_SKIPPED = "Skipped or expected to fail"
_ALWAYS_PASSED = "Passed wherever they ran"


@dataclass
class Row:
    test: str
    # Several where repeats disagreed, each with the number of the first run that shows it.
    outcomes: dict[Side, dict[Outcome, int]] = field(default_factory=dict)
    messages: dict[Side, str] = field(default_factory=dict)

    @property
    def is_only_on_the_old_code(self) -> bool:
        return self.outcomes.keys() <= {"base", "flip"}

    @property
    def heading(self) -> str:
        seen = {outcome for outcomes in self.outcomes.values() for outcome in outcomes}
        if seen == {"passed"}:
            return _ALWAYS_PASSED
        if seen <= {"skipped", "xfailed"}:
            return _SKIPPED
        return _DIFFERING if "passed" in seen or self.is_only_on_the_old_code else _NEVER_PASSED


@dataclass(frozen=True)
class Group:
    title: str
    rows: list[Row]
    is_open: bool


def groups(runs: Sequence[RunEntry], most_passing: int | None = None) -> list[Group]:
    """The tests that tell the trees apart come first. Of those that always passed, `most_passing` are listed."""
    by_heading: dict[str, list[Row]] = {title: [] for title in (_DIFFERING, _NEVER_PASSED, _SKIPPED, _ALWAYS_PASSED)}
    for row in _with_files_resolved(_rows(runs)):
        by_heading[row.heading].append(row)
    found: list[Group] = []
    for title, rows in by_heading.items():
        listed = rows[:most_passing] if title == _ALWAYS_PASSED else rows
        for start in range(0, len(listed), _GROUP_SIZE):
            part = listed[start : start + _GROUP_SIZE]
            extent = f"{start + 1:,} to {start + len(part):,} of " if len(part) < len(rows) else ""
            is_open = not found and len(part) <= _LARGEST_OPEN_GROUP
            found.append(Group(f"{title} ({extent}{len(rows):,})", part, is_open))
    return found


def _rows(runs: Sequence[RunEntry]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for number, run in enumerate(runs):
        if run.side not in SIDES:
            continue
        for test, outcome in run.tests.items():
            row = rows.setdefault(test, Row(test))
            row.outcomes.setdefault(run.side, {}).setdefault(outcome, number)
            if message := run.messages.get(test):
                row.messages.setdefault(run.side, message.strip().partition("\n")[0])  # the log has the rest
    return rows


def _with_files_resolved(rows: dict[str, Row]) -> list[Row]:
    """A file that did not load on the old code, as a new module's tests do not, is shown on its tests' rows."""
    names, resolved = sorted(rows), set()
    for name, file in rows.items():
        if not file.is_only_on_the_old_code or any(set(seen) != {"broken"} for seen in file.outcomes.values()):
            continue
        for test in names[bisect_left(names, name) + 1 : bisect_left(names, f"{name}~")]:
            if test[len(name)] in ": .":
                rows[test].outcomes = file.outcomes | rows[test].outcomes
                rows[test].messages = file.messages | rows[test].messages
                resolved.add(name)
    return [rows[name] for name in names if name not in resolved]
