"""The channel from reporters to us: one JSON object a line, appended to the file that $AUTOCODE_EVENTS names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from autocode.model.runs import Failure, Outcome, TestName, TestReport, TestResult
from autocode.model.text import differences
from autocode.source.failed_tests import NodeClue

EVENTS_FILE = "events-v2.jsonl"  # the name holds the format's version
LONGEST_LINE = 1 << 16
LONGEST_MESSAGE = 600
MOST_TESTS = 500_000
MOST_REMARKS = 20

Kind = Literal[
    "begin",  # a runner started: `run` names this run of it, and `runner` the runner
    "end",  # that run's end mark
    "idle",  # in place of `end`: it was asked for no tests, as with --version
    "start",  # a test started
    "test",  # a test's result; of several for one id, the worst stands
    "crash",  # an error outside any test, in `failure`; when `nested`, `id` may name the test
    "tamper",  # `message` says what was interfered with
    "shadow",  # the project's `file` was loaded in place of a runner
    "leak",  # project code was loaded from `file`, outside the checkout
    "activity",  # a program outside any runner ended; `ran_product` says whether it ran product code
    "ran",  # the `spans` of the changed `file` ran; sent only under $AUTOCODE_COVERAGE
    "unmeasured",  # more of `file` may have run than is told, unless a `ran` for it follows with the same `run`
]
Span = tuple[int, int, int, int]  # from a line and column to another; lines count from 1, and columns are bytes from 0
_WORST_FIRST: tuple[Outcome, ...] = ("broken", "failed", "passed", "xfailed", "skipped")
_BETWEEN_GROUPS = re.compile(r"::| > ")
# A subtest or a row in Go (`TestAdd/one`), pytest and JUnit (`adds[1]`) or PHPUnit (`adds with data set #1`).
_BEFORE_A_ROW = re.compile(r"(?<=.)(?<! >)(?:/| ?\[| with data set )", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Event:
    """What a reporter saw at run time. Whatever needs the tests' source is added by refine.py."""

    kind: Kind
    run: str = ""
    runner: str = ""
    id: str = ""
    file: str = ""
    name: TestName = field(default_factory=TestName)
    outcome: Outcome = "failed"
    failure: Failure | None = None
    spans: tuple[Span, ...] = ()
    ran_product: bool | None = None
    vacuous: str = ""  # a clause to follow the test's id
    message: str = ""
    nested: bool = False  # a crash of a program that a test started
    node_clue: NodeClue | None = None


_EVENT = TypeAdapter(Event)
_GARBLED = Event("tamper", message="the channel for test results holds a line that no reporter of ours wrote")


def read_events(path: Path) -> Iterator[Event]:
    if not path.is_file():
        return
    with path.open("rb") as lines:
        while line := lines.readline(LONGEST_LINE):
            try:
                yield _EVENT.validate_json(line)
            except ValidationError:
                # A last line may be cut short by a timeout; the missing end mark already tells of that.
                if line.endswith(b"\n"):
                    yield _GARBLED


def name_from_title(title: str, groups: Iterable[str] = ()) -> TestName:
    """For a format with one field for a test's name, into which runners pack its groups, subtests and row.

    Wherever a title divides, the text before that place gives one of the name's `parents`.
    """
    test, *rows = _BEFORE_A_ROW.split(title)
    path = (*groups, *_BETWEEN_GROUPS.split(test))
    row = (part.removesuffix("]") for text in rows for part in text.split(" > "))
    return TestName(tuple(filter(None, path)) or (test,), tuple(row))


def numbered(tests: Iterable[Event]) -> Iterator[Event]:
    """Keeps tests of one name apart, as the reporters do: the second's id ends in " #2"."""
    seen: Counter[str] = Counter()
    for test in tests:
        seen[test.id] += 1
        yield replace(test, id=f"{test.id} #{seen[test.id]}") if seen[test.id] > 1 else test


def fold(events: Iterable[Event]) -> TestReport:
    """Sums up the events of one command."""
    tally = _Tally()
    for event in events:
        tally.add(event)
    return tally.report()


class _Tally:
    def __init__(self) -> None:
        self.runners: dict[str, str] = {}  # by run
        self.open_runs: set[str] = set()
        self.running: dict[str, TestResult] = {}
        self.tests: dict[str, TestResult] = {}
        self.crashes: dict[Failure, None] = {}
        self.remarks: dict[str, dict[str, None]] = {"tamper": {}, "shadow": {}, "leak": {}}
        self.activity: set[bool | None] = set()
        self.child_crashes: dict[str, Failure | None] = {}  # by the id of the test that started the child

    def add(self, event: Event) -> None:
        if event.kind == "begin":
            self.runners[event.run] = event.runner
            self.open_runs.add(event.run)
        elif event.kind in ("end", "idle"):
            self.open_runs.discard(event.run)
            if event.kind == "idle":
                self.runners.pop(event.run, None)
        elif event.kind in ("start", "test"):
            self._add_test(event)
        elif event.kind == "activity":
            self.activity.add(event.ran_product)
        elif event.kind == "crash":
            self._add_crash(event)
        elif event.kind in self.remarks and len(self.remarks[event.kind]) < MOST_REMARKS:
            self.remarks[event.kind][event.message[:LONGEST_MESSAGE] or event.file] = None

    def _add_crash(self, event: Event) -> None:
        if event.nested:
            suspects = [event.id] if event.id in self.running else list(self.running)
            self.child_crashes |= dict.fromkeys(suspects, event.failure)
        elif event.failure and len(self.crashes) < MOST_REMARKS:
            self.crashes[_shortened(event.failure)] = None

    def _add_test(self, event: Event) -> None:
        if len(self.tests) + len(self.running) >= MOST_TESTS:
            self.remarks["tamper"][f"more than {MOST_TESTS} tests were reported, which is past our limit"] = None
            return
        if event.kind == "start":
            hang = Failure("hang", "it never ended")
            self.running[event.id] = TestResult(event.id, "failed", event.file, hang, name=event.name)
            return
        self.running.pop(event.id, None)
        crash = self.child_crashes.pop(event.id, None)
        known = self.tests.get(event.id)
        if known is None or _WORST_FIRST.index(event.outcome) < _WORST_FIRST.index(known.outcome):
            failure = _explained(event.failure, crash) if event.failure else None
            self.tests[event.id] = TestResult(
                event.id, event.outcome, event.file, failure, event.ran_product, event.vacuous, event.name
            )

    def _ran_product(self) -> bool | None:
        if True in self.activity:
            return True
        return False if self.activity == {False} else None

    def report(self) -> TestReport:
        return TestReport(
            runners=tuple(sorted(set(self.runners.values()))),
            finished=not self.open_runs,
            tests=self.tests,
            unfinished=tuple(self.running.values()),
            failures=tuple(self.crashes),
            tampering=tuple(self.remarks["tamper"]),
            shadows=tuple(self.remarks["shadow"]),
            leaks=tuple(self.remarks["leak"]),
            ran_product=self._ran_product(),
        )


def _explained(failure: Failure, crash: Failure | None) -> Failure:
    """A test that fails after its child process crashed takes on the cause of that crash."""
    if crash and failure.cause == "behaviour":
        failure = replace(crash, message=failure.message)
    return _shortened(failure)


def _shortened(failure: Failure) -> Failure:
    """A long diff loses its unchanged lines first."""
    message = failure.message
    if len(message) > LONGEST_MESSAGE and (differing := differences(message)):
        message = "\n".join([message.partition("\n")[0][: LONGEST_MESSAGE // 2], *differing])
    return replace(failure, message=message[:LONGEST_MESSAGE])
