"""Carries out one order: a pristine checkout, the command with our reporters, and its results."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

from autocode.checkout.clones import PathRewriter
from autocode.checkout.isolation import Checkout
from autocode.checkout.scratch import remove
from autocode.checkout.store import Tree
from autocode.inputs import shell
from autocode.model.errors import Trouble
from autocode.model.runs import Failure, Run, Side, TestReport
from autocode.model.text import one_line
from autocode.pipeline.stage import Stage
from autocode.process.offload import offload
from autocode.process.spawn import Command, Ending, Limit, spawn
from autocode.record.builder import RecordBuilder
from autocode.runners import reporting
from autocode.runners.ecosystem import ReporterPaths

# The mark tells a command that failed from one that the sandbox or the set-up never let start.
_SCRIPT = '[ -z "$1" ] || AUTOCODE_NESTED=1 bash -c "$1" || exit; : > "$3"; exec bash -c "$2"'
_READ_FOR_FAULTS = 64 << 10
_LAST_WORDS = 600
_NOT_INHERITED = (
    "OLDPWD",
    "_",
    "PYTHONPYCACHEPREFIX",
    "PYTHONEXECUTABLE",
    "__PYVENV_LAUNCHER__",
    "UV_PROJECT_ENVIRONMENT",
)


@dataclass(frozen=True)
class Order:
    command: str
    side: Side
    tree: str
    only: frozenset[str] | None = None  # the test files to run
    repeat: int = 0  # tells a deliberate second run from the first
    trace: bool = False  # asks which product functions ran
    alone: bool = False
    rank: int = 1  # lower goes first

    @property
    def work(self) -> "Order":
        """What decides the result. Orders that agree in this share one run."""
        return replace(self, side="candidate", rank=1)


class Launcher:
    def __init__(self, stage: Stage, draft: RecordBuilder) -> None:
        self._stage = stage
        self._draft = draft
        self._numbers = itertools.count()

    async def launch(self, order: Order, limit: Limit, slot: int) -> Run:
        folder = self._stage.folder / f"r{next(self._numbers)}"
        try:
            checkout, command = await offload(self._prepare, order, folder, slot)
            try:
                ending = await spawn(command, limit)
            finally:
                self._stage.isolation.release(checkout)
            return await offload(self._collect, order, ending, folder, checkout)
        except (OSError, Trouble) as error:
            report = TestReport(failures=(Failure("setup", f"its checkout or log could not be made ({error})"),))
            log = self._draft.keep_log(order.side, str(error).encode(errors="replace"))
            return Run(order.command, order.side, order.tree, None, False, 0.0, report, log)

    def _temp(self, folder: Path) -> Path:
        return self._stage.temp / folder.name / "tmp"

    def _rig(self, folder: Path, checkout: Checkout) -> ReporterPaths:
        return ReporterPaths(self._stage.kit, folder / "channel", checkout.root)

    def _prepare(self, order: Order, folder: Path, slot: int) -> tuple[Checkout, Command]:
        for place in (self._temp(folder), folder / "artifacts", folder / "channel"):
            place.mkdir(parents=True)
        checkout = self._stage.isolation.acquire(order.tree, [folder, self._temp(folder)])
        move = PathRewriter(checkout.moved).text if checkout.moved else str
        env = {name: move(value) for name, value in self._stage.env.items() if name not in _NOT_INHERITED}
        env |= {
            "PWD": str(checkout.root),
            "TMPDIR": str(self._temp(folder)),
            "AUTOCODE_SLOT": str(slot),
            "AUTOCODE_ARTIFACTS": str(folder / "artifacts"),
        }
        if checkout.moved:
            env["AUTOCODE_WORKSPACE"] = str(self._stage.job.root)
        if order.only is not None:
            env["AUTOCODE_ONLY"] = reporting.write_list(folder / "only.list", order.only)
        if order.side in ("base", "replay"):
            env["AUTOCODE_OLD_TESTS"] = "1"
        if order.trace:
            env["AUTOCODE_TRACE"] = "1"
        env = reporting.instrumented(self._rig(folder, checkout), env)
        setup = move(self._stage.job.settings.setup_command or "")
        argv = [*checkout.launcher, "bash", "-c", _SCRIPT, "bash", setup, move(order.command), str(folder / "began")]
        return checkout, Command(
            argv, Path("/") if checkout.launcher else checkout.root, env, folder.with_suffix(".log")
        )

    def _collect(self, order: Order, ending: Ending, folder: Path, checkout: Checkout) -> Run:
        mask = self._draft.mask
        output = mask.data(folder.with_suffix(".log").read_bytes())
        log = self._draft.keep_log(order.side, output)
        tail = output[-_READ_FOR_FAULTS:].decode(errors="replace")
        if (folder / "began").exists():
            report = reporting.read_report(
                self._rig(folder, checkout), tail, Tree(self._stage.materials.store, order.tree)
            )
            if ending.exit_code in (126, 127) and not report.tests and not report.failures:
                report = replace(report, failures=(_unnamed_missing_program(order.command, ending.exit_code),))
        else:
            what = "the set-up command" if self._stage.job.settings.setup_command else "starting it"
            how = "timed out" if ending.timed_out else f"failed: {one_line(tail[-300:])}"
            report = TestReport(failures=(Failure("setup", f"{what} {how}"),))
        artifacts = self._draft.keep_artifacts(log, folder / "artifacts")
        for place in (self._temp(folder), folder, folder.with_suffix(".log")):
            remove(place)
        exit_code, timed_out, seconds = ending.exit_code, ending.timed_out, round(ending.seconds, 3)
        return Run(
            order.command,
            order.side,
            order.tree,
            exit_code,
            timed_out,
            seconds,
            report,
            log,
            artifacts,
            tail[-_LAST_WORDS:],
        )


def _unnamed_missing_program(command: str, exit_code: int) -> Failure:
    """The shell's own message was silenced, but its exit code says the same."""
    first = next((words[0] for words in shell.non_inspecting_commands(command)), "")
    return Failure("program", f"exit code {exit_code} means that a program is missing or cannot be run", first)
