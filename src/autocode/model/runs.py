"""What was seen when a command ran in a checkout."""

from dataclasses import dataclass, field
from typing import Literal

from autocode.model.static import Diagnostic

Side = Literal["candidate", "flip", "base", "replay", "mutant", "added"]

# A control run takes away one way in which our checkout differs from the user's own.
Control = Literal[
    "ignored",  # the user's ignored files are there
    "variables",  # withheld variables are set, to harmless stand-ins
    "mounts",  # the checkout is a plain folder, not an overlay
]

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
    "sandbox",  # our confinement denied a write, or kept a file from the command
    "access",  # the system refused a file, and our confinement may be why
]
CONFINEMENT: frozenset[Cause] = frozenset({"sandbox", "access"})
COVERAGE_THRESHOLD = "coverage-threshold"  # the `kind` of a run's failure to cover as much as the project demands
ENVIRONMENT: frozenset[Cause] = frozenset({"dependency", "program", "port", *CONFINEMENT})


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a test, or a program outside any runner, failed."""

    cause: Cause
    message: str = ""
    subject: str = ""  # the missing package or program, or the folder that the sandbox keeps closed
    in_product: bool = False  # raised beneath product code
    asserted: bool = False  # an assertion noticed something, as opposed to a crash
    file: str = ""  # of the innermost frame in the project, relative to its root; or the file that a compiler names
    line: int = 0
    kind: str = ""  # the error's type, such as AssertionError


@dataclass(frozen=True, slots=True)
class TestName:
    """A test within its file, in the parts that its runner knows. A result for a whole file has none."""

    __test__ = False

    path: tuple[str, ...] = ()  # its classes or groups, outermost first, and then its own name
    row: tuple[str, ...] = ()  # its parameters, or the subtests that lead to it

    @property
    def title(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def parents(self) -> list["TestName"]:
        """Everything that it is a part of: its groups, its test without the row, and any outer subtests."""
        groups = [TestName(self.path[:length]) for length in range(1, len(self.path))]
        return groups + [TestName(self.path, self.row[:length]) for length in range(len(self.row))]


@dataclass(frozen=True, slots=True)
class TestResult:
    """One test. A `broken` result stands for every test in or under `file`, and for all tests when that is empty."""

    __test__ = False

    id: str  # as it is shown and stored; `file` and `name` hold its parts
    outcome: Outcome
    file: str = ""  # relative to the checkout's root
    failure: Failure | None = None
    ran_product: bool | None = None  # None: the reporter cannot tell
    vacuous: str = ""  # why this test proves nothing by passing, if it does not
    name: TestName = field(default_factory=TestName)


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
    coverage: dict[str, LineCoverage] = field(default_factory=dict)  # of the changed files that could be measured
    diagnostics: tuple[Diagnostic, ...] = ()  # of a static check

    def having(self, *outcomes: Outcome) -> list[TestResult]:
        return [test for test in self.tests.values() if test.outcome in outcomes]

    @property
    def failing(self) -> list[TestResult]:
        return self.having("failed", "broken")

    @property
    def all_failures(self) -> list[Failure]:
        return [*self.failures, *(test.failure for test in self.tests.values() if test.failure)]


@dataclass(frozen=True)
class RunSpec:
    """Everything about a run that decides its result. Equal specs share one run."""

    command: str
    tree: str
    side: Side = field(compare=False)  # only a label, since two sides can be the same tree
    only: frozenset[str] | None = None  # the test files to run, where the runner can be narrowed
    only_tests: frozenset[tuple[str, ...]] = frozenset()  # the paths of the tests to pick in those files, if not all
    keep_going: bool = False  # every runner exits 0 although tests fail, so that what follows it runs too
    static: bool = False  # a static check, whose output is read for diagnostics
    broken: frozenset[str] = frozenset()  # changed files whose changed code is broken on purpose
    restored: frozenset[str] = frozenset()  # paths that are taken from the candidate instead
    attempt: int = 0  # tells a deliberate repeat from the first run
    exclusive: bool = False  # nothing runs beside it
    coverage: bool = False
    controls: frozenset[Control] = frozenset()
    expect: str = ""  # text to look for in its output
    added_tests: frozenset[str] = frozenset()  # test-side files in `tree` that are no part of the change


@dataclass(frozen=True)
class Exited:
    code: int


@dataclass(frozen=True)
class Signalled:
    number: int


@dataclass(frozen=True)
class TimedOut:
    limit: float


@dataclass(frozen=True)
class NotStarted:
    why: str
    denied_folder: str = ""  # where the sandbox did not let the install or set-up command write


Ending = Exited | Signalled | TimedOut | NotStarted


@dataclass(frozen=True)
class Run:
    """One command on one tree."""

    spec: RunSpec
    ending: Ending
    seconds: float
    report: TestReport
    log: str  # relative to the record
    artifacts: tuple[str, ...] = ()  # relative to the record
    output_tail: str = ""
    printed_expected: bool = False
    crowded: bool = False  # another command ran beside it
    cached: bool = False
    inherited: bool = False  # cached, from a verification in which this tree was the candidate
    held_out: bool = False  # its tree had held-out files in it

    @property
    def command(self) -> str:
        return self.spec.command

    @property
    def timed_out(self) -> bool:
        return isinstance(self.ending, TimedOut)

    @property
    def succeeded(self) -> bool:
        return self.ending == Exited(0)

    @property
    def is_complete(self) -> bool:
        """It exited by itself, and every runner in it reached its end mark."""
        return isinstance(self.ending, Exited) and self.report.finished
