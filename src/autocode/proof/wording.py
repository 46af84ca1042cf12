"""The words for a run and its tests, as facts for the catalogue of findings and for evidence."""

import re
import signal
from collections.abc import Iterable
from typing import TypedDict

from autocode.model.assessment import ListedTest
from autocode.model.runs import Exited, Run, Side, Signalled, TimedOut
from autocode.model.text import count, differences, join_truncated, one_line
from autocode.proof.results import Result

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_DIFFERING_ITEM = re.compile(r"\s+(At index \d+ diff: |.+ != |(Left|Right) contains |Extra items |[{'])")
_LONGEST_DIFFERENCE = 280
WHERE: dict[Side, str] = {
    "candidate": "with the change",
    "base": "on the base",
    "flip": "on the base with the change's tests",
    "replay": "with the change and the old tests",
    "mutant": "on code that we broke on purpose",
    "added": "with added tests",
}


class RunFacts(TypedDict):
    command: str
    where: str
    ending: str
    stuck: str
    output: str


def about(run: Run) -> RunFacts:
    stuck = [test.id for test in run.report.unfinished]
    return RunFacts(
        command=run.command,
        where=WHERE[run.spec.side],
        ending=ending(run),
        stuck=f" in {join_truncated(stuck)}" if stuck else "",
        output=last_output(run),
    )


def listed(results: Iterable[Result]) -> list[ListedTest]:
    return [ListedTest(result.id, gist(result, 160), *place_of(result)) for result in results]


def place_of(result: Result) -> tuple[str | None, int | None]:
    """The file and line where it failed, or else its own file."""
    if result.failure and result.failure.file:
        return result.failure.file, result.failure.line or None
    return result.file or None, None


def gist(result: Result, most: int) -> str:
    """Its failure on one line: at most `most` characters of the first line, and then what differs.

    With no diff, a line that only introduces the next, as those of Node and Jest do, takes the rest along.
    """
    message = _ADDRESS.sub("", result.failure.message if result.failure else "").strip()
    first, *rest = message.split("\n")
    differing = differences(message)
    if "..." in first:  # pytest has shortened the values, and names the items that differ further down
        differing += filter(_DIFFERING_ITEM.match, rest)
    if differing:
        return f"{one_line(first, most)} | {one_line(' | '.join(differing), _LONGEST_DIFFERENCE)}"
    return one_line(message if first.endswith((":", " ")) or "expect(received)" in first else first, most)


def quoted(command: str) -> str:
    return f"`{one_line(command, 400)}`"


def ending(run: Run) -> str:
    match run.ending:
        case Exited(code):
            return f"exited {code}"
        case Signalled(number):
            return f"was killed ({signal.strsignal(number) or number})"
        case TimedOut():
            return f"timed out after {run.seconds:.0f} s"
    return "did not start"


def last_output(run: Run) -> str:
    for failure in run.report.failures:
        if failure.cause == "behaviour":
            return f"It raised: {one_line(failure.message)}"
    last_lines = one_line(" / ".join(run.output_tail.strip().splitlines()[-4:]))
    return f"Its last output: {last_lines}" if last_lines else ""


def summary(run: Run) -> str:
    """A few words, such as "1 failed, 2 passed"."""
    if run.timed_out or not run.report.tests:
        return ending(run)
    broken = run.report.having("broken")
    parts = [f"{count(len(broken), 'file')} not loaded"] if broken else []
    for outcome in ("failed", "passed", "skipped", "xfailed"):
        if tests := run.report.having(outcome):
            parts.append(f"{len(tests)} {outcome}")
    return ", ".join(parts)
