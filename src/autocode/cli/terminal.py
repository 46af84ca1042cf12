"""Prints reports on stdout and progress on stderr: in colour and live at a terminal, and as plain lines elsewhere."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from autocode.model.job import Job
from autocode.model.runs import RunSpec
from autocode.model.text import count, one_line, printable
from autocode.model.verification import Progress, Watcher
from autocode.record.view import TREES

_STYLES = {"PASS": "bold green", "FAIL": "bold red", "UNVERIFIED": "bold yellow"}
_DIFF_STYLES = {r"(?m)^    \| \+.*": "green", r"(?m)^    \| -.*": "red"}
_TRIALS = {"mutant": "Breaking the changed code, to see whether tests notice", "added": "The reviewer's tests"}
_MOST_LINES = 12
_FIRST_REMINDER, _BETWEEN_REMINDERS = 5, 30  # seconds


def show(report: str) -> None:
    """Only our own words start a line of a report, so users' text cannot pass for a verdict."""
    if not sys.stdout.isatty():
        sys.stdout.write(report)
        return
    from rich.console import Console
    from rich.text import Text

    text = Text(report)
    for verdict, style in _STYLES.items():
        text.highlight_regex(rf"(?m)^{verdict}\b", style)
    for pattern, style in _DIFF_STYLES.items():
        text.highlight_regex(pattern, style)
    Console(soft_wrap=True, highlight=False).print(text, end="")


@dataclass
class _Activity:
    """Something that we are waiting for: a run, or a step of a condition such as its review."""

    step: Progress
    since: float
    reminder: float = _FIRST_REMINDER  # when it is next mentioned, in seconds after `since`


class Board:
    """What is under way. The verification's thread updates it, and a second thread reads it. Steps come masked."""

    def __init__(self, job: Job, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._began = clock, clock()
        self._conditions = sum(not condition.builtin for condition in job.plan.conditions)
        self._judged = 0
        self._active: dict[int | str, _Activity] = {}
        self._checks = frozenset(job.plan.commands)
        self._builds = (job.settings.install_command, job.settings.setup_command)
        self._steps_seen: set[str] = set()

    def update(self, step: Progress) -> str | None:
        """Returns a line if the step is worth one in a log. Runs are many, so only the first of each step gets one."""
        key = step.run.number if step.run else step.subject
        if step.ended or step.result:
            self._active.pop(key, None)
            if step.result:
                self._judged += 1
        elif key:
            self._active[key] = _Activity(step, self._clock())
        if step.run:
            name = self._name_of_step(step.run.spec)
            is_first = name not in self._steps_seen
            self._steps_seen.add(name)
            return self._line(step) if is_first else None
        return self._line(step)

    def heading(self) -> str:
        checked = f": {self._judged} of {count(self._conditions, 'condition')} checked" if self._conditions else ""
        return f"Verifying, {_duration(self._clock() - self._began)}{checked}"

    def lines(self) -> list[str]:
        activities = list(self._active.values())[:_MOST_LINES]
        return [self._line(activity.step, self._clock() - activity.since) for activity in activities]

    def reminders(self) -> Iterator[str]:
        for activity in list(self._active.values()):  # a copy, since the other thread may change it
            seconds = self._clock() - activity.since
            if seconds >= activity.reminder:
                activity.reminder = seconds + _BETWEEN_REMINDERS
                yield self._line(activity.step, seconds)

    def _line(self, step: Progress, seconds: float | None = None) -> str:
        waited = "" if seconds is None else f", {_duration(seconds)}"
        if step.run:
            done = step.run.tests_done()
            tests = f", {count(done, 'test')} done" if done else ""
            text = f"{self._name_of_step(step.run.spec)}{tests}{waited}: {step.run.spec.command}"
        else:
            text = f"{step.subject or 'autocode'}: {step.result or step.text}{waited}"
        return printable(one_line(text, 600))

    def _name_of_step(self, spec: RunSpec) -> str:
        where = f"on the {TREES.get(spec.side, spec.side)}"
        if spec.command in self._builds:
            return f"Setting up {where.removeprefix('on ')}"
        if spec.side in _TRIALS:
            return _TRIALS[spec.side]
        if spec.static:
            return f"Static checks {where}"
        if spec.controls:
            return "Seeing whether our checkout causes a failure or a skip"
        if spec.attempt:
            return f"Repeating tests {where}, to rule out chance"
        if spec.command in self._checks or spec.expect:
            return f"Checks {where}"
        return f"{'The suite' if spec.only is None else 'Changed tests'} {where}"


def _duration(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def watcher(job: Job, live: bool, quiet: bool) -> contextlib.AbstractContextManager[Watcher | None]:
    """`quiet` keeps stderr for an error object, unless a person is looking at it."""
    if live and os.environ.get("TERM") != "dumb":
        return _live(Board(job))
    return contextlib.nullcontext() if quiet else _plain(Board(job))


@contextlib.contextmanager
def _plain(board: Board) -> Iterator[Watcher]:
    finished = threading.Event()

    def remind() -> None:
        while not finished.wait(1):
            for line in board.reminders():
                _print(line)

    threading.Thread(target=remind, daemon=True).start()
    try:
        yield lambda step: _print(board.update(step))
    finally:
        finished.set()


def _print(line: str | None) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not cost the verdict
        if line:
            sys.stderr.write(f"{line}\n")


@contextlib.contextmanager
def _live(board: Board) -> Iterator[Watcher]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True), Spinner("dots")

    def screen() -> Group:
        spinner.update(text=Text(board.heading()))
        return Group(spinner, *(Text(f"  {line}", no_wrap=True, overflow="ellipsis") for line in board.lines()))

    def watch(step: Progress) -> None:
        line = board.update(step)
        is_unmet = step.result not in (None, "PASS")
        is_general_note = not (step.subject or step.result)
        if line and not step.run and (is_unmet or is_general_note):  # only these stay on the screen
            console.print(Text(line, _STYLES.get(step.result or "", "dim")))

    with Live(console=console, transient=True, get_renderable=screen):
        yield watch
