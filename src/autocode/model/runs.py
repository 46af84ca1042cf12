"""What was seen when a command ran in a checkout."""

from dataclasses import dataclass, field
from typing import Literal

Side = Literal["candidate", "flip", "base", "replay", "mutant"]

# `broken` is a file or package that could not be loaded or built. `xfailed` failed and was marked to.
Outcome = Literal["passed", "failed", "skipped", "xfailed", "broken"]

Cause = Literal[
    "behaviour",  # an assertion, or an exception out of product code
    "hang",
    "missing-name",  # the test itself could not find a module, name or parameter
    "load",  # any other collection or build error
    "source-text",  # an assertion about the text of product source
    "dependency",  # a package that is not installed
    "program",  # a program that is missing or cannot be run
    "port",  # an address already in use
    "setup",  # the set-up command failed
]
ENVIRONMENT: frozenset[Cause] = frozenset({"dependency", "program", "port", "setup"})


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a test, or a program outside any runner, failed."""

    cause: Cause
    message: str = ""
    subject: str = ""  # the missing package or program
    in_product: bool = False  # raised beneath product code
    asserted: bool = False  # an assertion noticed something, as opposed to a crash
    file: str = ""  # of the innermost frame in the project, relative to its root; or the file that a compiler names
    line: int = 0
    kind: str = ""  # the error's type, such as AssertionError


@dataclass(frozen=True, slots=True)
class TestResult:
    """One test. A `broken` result stands for every test in or under `file`, and for all tests when that is empty."""

    __test__ = False

    id: str
    outcome: Outcome
    file: str = ""  # relative to the checkout's root
    failure: Failure | None = None
    ran_product: bool | None = None  # None: the reporter cannot tell
    vacuous: str = ""  # why this test proves nothing by passing, if it does not


@dataclass(frozen=True)
class LineCoverage:
    """The executable lines of one file. Defining a function or importing a module is not among them."""

    run: tuple[int, ...] = ()
    missed: tuple[int, ...] = ()


@dataclass(frozen=True)
class TestReport:
    """Everything that our reporters said during one command."""

    __test__ = False

    runners: tuple[str, ...] = ()
    finished: bool = True  # every run that began reached its end mark
    tests: dict[str, TestResult] = field(default_factory=dict)
    unfinished: tuple[TestResult, ...] = ()  # tests that started and never ended
    failures: tuple[Failure, ...] = ()  # outside any test: uncaught errors, and faults read from the log
    tampering: tuple[str, ...] = ()
    shadows: tuple[str, ...] = ()  # project files that were loaded in place of a runner
    leaks: tuple[str, ...] = ()  # project code that was loaded from outside the checkout
    ran_product: bool | None = None  # for Python outside any runner
    reached: tuple[tuple[str, str], ...] = ()  # files and functions of the product that ran, when that was asked for
    coverage: dict[str, LineCoverage] = field(default_factory=dict)  # of the changed files that could be measured

    def having(self, *outcomes: Outcome) -> list[TestResult]:
        return [test for test in self.tests.values() if test.outcome in outcomes]


@dataclass(frozen=True)
class Run:
    """One command on one tree."""

    command: str
    side: Side
    tree: str
    exit_code: int | None  # negative for a signal; None when it was stopped or never started
    timed_out: bool
    seconds: float
    report: TestReport
    log: str  # relative to the record
    artifacts: tuple[str, ...] = ()  # relative to the record
    output_tail: str = ""  # the end of the log
    cached: bool = False
