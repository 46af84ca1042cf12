"""Words that several rules share."""

import re
import shlex
import signal
from collections.abc import Sequence

from autocode.model.findings import Finding, unavailable
from autocode.model.runs import CONFINEMENT, Control, Exited, Failure, Run, Side, Signalled, TestResult, TimedOut
from autocode.model.text import count, join_truncated, one_line

AGAIN = "Run the verification again."
NAME_THE_SUITE = "Give the right command with --suite-command, or use --no-suite."
_MOST_LINES = 8
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_WHERE: dict[Side, str] = {
    "candidate": "with the change",
    "base": "on the base",
    "flip": "on the base with the new tests",
    "replay": "with the change and the old tests",
    "mutant": "on a mutant",
    "added": "with added tests",
}
_REMEDIES = {
    "dependency": "Install it in the project's environment.",
    "program": "Install it, or correct the command.",
    "port": "Stop whatever holds the port.",
}
_OPTIONS = {"dependency": "If a build makes it, pass --setup-command; if it is an ignored file, --carry."}
_DIFFERENCES: dict[Control, tuple[str, str]] = {
    "ignored": (
        "a fresh checkout lacks your ignored files ({all})",
        "If a build makes them, pass --setup-command. If one is source, add it to Git. Otherwise pass --carry {first}.",
    ),
    "variables": (
        "variables that look like credentials are withheld ({all})",
        "Pass --pass-env {first}, once for each variable that the tests need.",
    ),
    "mounts": ("the sandbox mounts the checkout as an overlay", "Pass --sandbox off."),
}


def quoted(command: str) -> str:
    return f"`{one_line(command, 400)}`"


def where(side: Side) -> str:
    return _WHERE[side]


def reproduce(run: Run) -> str:
    return f"Reproduce with: {one_line(run.command, 1000)}"


def listing(tests: Sequence[TestResult]) -> str:
    """One test to a line, each line ended."""
    lines = [_line(test) for test in tests[:_MOST_LINES]]
    more = [f"and {len(tests) - _MOST_LINES} more"] if len(tests) > _MOST_LINES else []
    return "".join(f"\n  {line}" for line in lines + more) + "\n"


def first_line(test: TestResult, most: int) -> str:
    """Of why it failed. A line that only introduces the next, as Node's do, takes that along."""
    lines = _ADDRESS.sub("", test.failure.message if test.failure else "").strip().split("\n")
    return one_line(" ".join(lines) if lines[0].endswith((":", " ")) else lines[0], most)


def _line(test: TestResult) -> str:
    message = first_line(test, 160)
    return f"{one_line(test.id, 400)}: {message}" if message else one_line(test.id, 400)


def located(finding: Finding, test: TestResult) -> Finding:
    failure = test.failure
    return finding.at(failure.file, failure.line or None) if failure and failure.file else finding.at(test.file)


def ending(run: Run) -> str:
    match run.ending:
        case Exited(code):
            return f"exited {code}"
        case Signalled(number):
            return f"was killed ({signal.strsignal(number) or number})"
        case TimedOut():
            return f"timed out after {run.seconds:.0f} s"
    return "did not start"


def stuck(run: Run) -> str:
    return f" in {join_truncated([test.id for test in run.report.unfinished])}" if run.report.unfinished else ""


def last_output(run: Run) -> str:
    if crash := next((failure for failure in run.report.failures if failure.cause == "behaviour"), None):
        return f" It raised: {one_line(crash.message)}"
    words = one_line(" / ".join(run.output_tail.strip().splitlines()[-4:]))
    return f" Its last output: {words}" if words else ""


def summary(run: Run) -> str:
    """A few words, such as "1 failed, 2 passed"."""
    if run.timed_out or not run.report.tests:
        return ending(run)
    counts = [(len(run.report.having(outcome)), outcome) for outcome in ("failed", "passed", "skipped", "xfailed")]
    broken = [f"{count(number, 'file')} not loaded" for number in [len(run.report.having("broken"))] if number]
    return ", ".join(broken + [f"{number} {word}" for number, word in counts if number])


def environment_fault(run: Run, fault: Failure) -> Finding:
    side = "" if run.spec.side == "candidate" else f" {where(run.spec.side)}"
    if fault.cause in CONFINEMENT:
        text = f"{quoted(run.command)} failed{side} on a file that the sandbox keeps from it: {one_line(fault.message)}"
        return unavailable("environment-sandbox", f"{text.rstrip('.')}.", option=_sandbox_cure(fault.subject))
    text = f"{quoted(run.command)} could not run{side}: {one_line(fault.message).rstrip('.')}."
    return unavailable(f"environment-{fault.cause}", text, _REMEDIES[fault.cause], _OPTIONS.get(fault.cause, ""))


def _sandbox_cure(folder: str) -> str:
    risk = "We also run the old code with the new tests, which may change it in ways that you have not seen."
    if folder:
        return f"If tests may change that folder, pass --allow-write {shlex.quote(folder)}. {risk}"
    return f"Have the tests write to their temp folder, or name the folder that they need with --allow-write. {risk}"


def our_doing(control: Control, subjects: Sequence[str], tests: Sequence[TestResult], run: Run) -> Finding:
    """What the failures name comes first, since that is most likely the one that is needed."""
    said = " ".join([run.output_tail, *(test.failure.message for test in tests[:50] if test.failure)])
    names = sorted(subjects, key=lambda name: name.rstrip("/").rpartition("/")[2] not in said)
    cause, cure = (text.format(all=join_truncated(names), first=(*names, "")[0]) for text in _DIFFERENCES[control])
    verb = "skipped" if all(test.outcome == "skipped" for test in tests) else "failed"
    text = f"{count(len(tests), 'test')} {verb} here because {cause}:{listing(tests)}"
    return located(unavailable(f"checkout-{control}", text, option=cure), tests[0])


def needs_an_install(text: str, manifests: Sequence[str]) -> Finding:
    return unavailable(
        "dependencies-changed",
        f"The change edits {join_truncated(manifests, 3)}, but every tree ran on the same dependencies. {text}",
        option="Pass --install-command, so that each tree gets its own.",
    ).at(manifests[0])
