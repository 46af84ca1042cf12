"""Reads one run: what became of a test, and how to say so."""

import signal
from collections.abc import Sequence

from autocode.model.findings import Finding, unverified
from autocode.model.runs import ENVIRONMENT, Failure, Run, TestResult
from autocode.model.text import count, join_truncated, one_line

_MENDS = {
    "dependency": "Install it in the project's environment.",
    "program": "Install it, or correct the command.",
    "port": "Stop whatever holds the port.",
    "setup": "Mend the set-up; the record has its log.",
}
_OPTIONS = {"dependency": "If a build makes it, pass --setup-command; if it is an ignored file, --carry."}


class Results:
    """Looks a test up in a run, allowing for a file that never loaded and a test that never ended."""

    def __init__(self, run: Run) -> None:
        self._tests = {test.id: test for test in run.report.unfinished} | run.report.tests
        self._units = [test for test in run.report.tests.values() if test.outcome == "broken" or test.id == test.file]

    def of(self, test: TestResult) -> TestResult | None:
        return self._tests.get(test.id) or next((unit for unit in self._units if _covers(unit, test)), None)


def _covers(unit: TestResult, test: TestResult) -> bool:
    return unit.file in ("", ".", test.file) or test.file.startswith(unit.file + "/")


def family(test: TestResult) -> str:
    """What the rows of one parametrised test have in common."""
    return test.id.partition("[")[0]


def failing(run: Run) -> list[TestResult]:
    return run.report.having("failed", "broken")


def is_environmental(test: TestResult) -> bool:
    return test.failure is not None and test.failure.cause in ENVIRONMENT


def environment_fault(run: Run) -> Failure | None:
    """What in the environment explains a run that failed with no failed test."""
    faults = (failure for failure in run.report.failures if failure.cause in ENVIRONMENT)
    return None if run.exit_code == 0 else next(faults, None)


def setup_fault(run: Run) -> Failure | None:
    return next((failure for failure in run.report.failures if failure.cause == "setup"), None)


def met_a_port_in_use(run: Run) -> bool:
    failures = [test.failure for test in failing(run)] + list(run.report.failures if run.exit_code else ())
    return any(failure and failure.cause == "port" for failure in failures)


def not_run(run: Run, fault: Failure, where: str = "") -> Finding:
    text = f"{quoted(run.command)} could not run properly{where}: {one_line(fault.message).rstrip('.')}."
    return unverified("reading", text, _MENDS[fault.cause], _OPTIONS.get(fault.cause, ""))


def leaked(run: Run) -> Finding:
    return unverified(
        "reading",
        f"{quoted(run.command)} loaded project code from outside its checkout: {join_truncated(run.report.leaks, 3)}.",
        "Install the project as editable in a virtual environment, or take that path off PYTHONPATH.",
    )


def quoted(command: str) -> str:
    return f"`{one_line(command, 400)}`"


def reproduce(run: Run) -> str:
    return f"Reproduce with: {one_line(run.command, 1000)}"


def with_messages(tests: Sequence[TestResult]) -> str:
    told = [f"{test.id} ({one_line(test.failure.message, 240)})" if test.failure else test.id for test in tests[:3]]
    return join_truncated(told + [test.id for test in tests[3:]], 8)


def ending(run: Run) -> str:
    if run.timed_out:
        return f"timed out after {run.seconds:.0f} s"
    if run.exit_code is None:
        return "was stopped"
    if run.exit_code < 0:
        return f"was killed ({signal.strsignal(-run.exit_code) or -run.exit_code})"
    return f"exited {run.exit_code}"


def last_words(run: Run) -> str:
    if crash := next((failure for failure in run.report.failures if failure.cause == "behaviour"), None):
        return f" It raised: {one_line(crash.message)}"
    words = one_line(" / ".join(run.output_tail.strip().splitlines()[-4:]))
    return f" Its last output: {words}" if words else ""


def summary(run: Run) -> str:
    """A few words, such as "1 failed, 2 passed"."""
    if run.timed_out or not run.report.tests:
        return ending(run)
    counts = [(len(run.report.having(outcome)), outcome) for outcome in ("failed", "passed", "skipped", "xfailed")]
    broken = len(run.report.having("broken"))
    return ", ".join(
        ([f"{count(broken, 'file')} not loaded"] if broken else []) + [f"{n} {word}" for n, word in counts if n]
    )
