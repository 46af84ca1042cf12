"""Progress on stderr: one live line per condition at a terminal, plain lines elsewhere."""

import contextlib
import os
import sys
from collections.abc import Iterator

from autocode.model.job import Job
from autocode.model.text import one_line
from autocode.model.verification import Progress, Watcher

STYLES = {"PASS": "bold green", "FAIL": "bold red", "UNVERIFIED": "bold yellow"}
_MOST_LINES = 15


@contextlib.contextmanager
def watcher(job: Job, live: bool, quiet: bool) -> Iterator[Watcher | None]:
    """`quiet` keeps stderr for an error object, unless a person is looking at it."""
    with _live(job) if live and os.environ.get("TERM") != "dumb" else contextlib.nullcontext() as watch:
        yield watch or (None if quiet else _print)


def _print(step: Progress) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not cost the verdict
        print(one_line(f"{step.subject or 'autocode'}: {step.result or step.text}"), file=sys.stderr)


@contextlib.contextmanager
def _live(job: Job) -> Iterator[Watcher]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    steps = {condition.id: Progress(condition.id, "waiting") for condition in job.plan.conditions}
    spinner = Spinner("dots")

    def table() -> Table:
        grid = Table.grid(padding=(0, 1))
        shown = list(steps.values())
        if len(shown) > _MOST_LINES:
            shown.sort(key=lambda step: step.result is not None)
        for step in shown[:_MOST_LINES]:
            state = Text(step.result, STYLES[step.result]) if step.result else spinner
            grid.add_row(state, Text(one_line(step.subject, 30)), Text(one_line(step.text, 70), "dim"))
        return grid

    with Live(console=Console(stderr=True), transient=True, get_renderable=table):
        yield lambda step: steps.update({step.subject: step})
