"""Makes one run: a pristine checkout, the command with our reporters, and its results."""

import itertools
import signal
from dataclasses import replace
from pathlib import Path

from autocode.checkout.clones import PathRewriter
from autocode.checkout.isolation import Checkout
from autocode.checkout.scratch import remove
from autocode.checkout.store import Tree
from autocode.execution.environment import RunEnvironment
from autocode.execution.executor import Logs
from autocode.execution.progress import RunTracker
from autocode.inputs import shell
from autocode.model.errors import Trouble
from autocode.model.runs import Ending, Exited, Failure, NotStarted, Run, RunSpec, Signalled, TestReport, TimedOut
from autocode.model.text import one_line
from autocode.process import spawn
from autocode.process.capture import decode_output
from autocode.process.offload import offload
from autocode.process.spawn import Command, Limit
from autocode.runners import reporting
from autocode.runners.ecosystem import ReporterPaths

# The mark tells a command that failed from one that the sandbox or the set-up never let start.
# It holds the set-up's output, which must not pass for the command's own.
_SCRIPT = (
    '[ -z "$1" ] || AUTOCODE_NESTED=1 bash -c "$1" >"$3.log" 2>&1 || { code=$?; cat "$3.log"; exit $code; }'
    '; : > "$3"; exec bash -c "$2"'
)
_READ_FOR_FAULTS = 64 << 10
_TAIL = 600
_NOT_INHERITED = (
    *("OLDPWD", "_", "PYTHONPYCACHEPREFIX", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__", "UV_PROJECT_ENVIRONMENT"),
)


class Launcher:
    def __init__(self, environment: RunEnvironment, logs: Logs, tracker: RunTracker | None = None) -> None:
        self._tracker = tracker or RunTracker()
        self._environment = environment
        self._logs = logs
        self._numbers = itertools.count()

    async def launch(self, spec: RunSpec, limit: Limit, slot: int) -> Run:
        folder = self._environment.folder / f"r{next(self._numbers)}"
        try:
            tree = await offload(self._tree, spec)
            checkout, command = await offload(self._prepare, spec, tree, folder, slot)
            try:
                with self._tracker.running(spec, folder / "channel"):
                    ended = await spawn.spawn(command, limit)
            finally:
                self._environment.isolation.release(checkout)
            return await offload(self._read, spec, tree, _ending(ended, limit), ended.seconds, folder, checkout)
        except (OSError, Trouble) as error:
            log = self._logs.keep_log(spec.side, str(error).encode(errors="replace"))
            return Run(spec, NotStarted(f"its checkout or log could not be made ({error})"), 0.0, TestReport(), log)

    def _tree(self, spec: RunSpec) -> str:
        store, candidate = self._environment.store, self._environment.change.trees.candidate
        return store.edited(spec.tree, {path: store.entries(candidate).get(path) for path in spec.restored})

    def _temp(self, folder: Path) -> Path:
        return self._environment.temp / folder.name / "tmp"

    def _paths(self, folder: Path, checkout: Checkout) -> ReporterPaths:
        return ReporterPaths(self._environment.reporters, folder / "channel", checkout.root)

    def _prepare(self, spec: RunSpec, tree: str, folder: Path, slot: int) -> tuple[Checkout, Command]:
        shared = self._environment
        for place in (self._temp(folder), folder / "artifacts", folder / "channel"):
            place.mkdir(parents=True)
        checkout = shared.isolation.acquire(tree, [folder, self._temp(folder)])
        move = PathRewriter(checkout.moved).text if checkout.moved else str
        env = {name: move(value) for name, value in shared.variables.items() if name not in _NOT_INHERITED}
        env |= {
            "PWD": str(checkout.root),
            "TMPDIR": str(self._temp(folder)),
            "AUTOCODE_SLOT": str(slot),
            "AUTOCODE_ARTIFACTS": str(folder / "artifacts"),
        }
        if checkout.moved:
            env["AUTOCODE_WORKSPACE"] = str(shared.job.root)
        if spec.only is not None:
            env["AUTOCODE_ONLY"] = reporting.write_list(folder / "only.list", spec.only)
        if shared.has_old_tests(spec.tree):
            env["AUTOCODE_OLD_TESTS"] = "1"
        if spec.coverage:
            env["AUTOCODE_COVERAGE"] = "1"
        if spec.coverage and shared.job.settings.adversarial:
            env["AUTOCODE_TRACE"] = "1"
        env = reporting.instrumented(self._paths(folder, checkout), env)
        setup = move(shared.job.settings.setup_command or "")
        argv = [*checkout.launcher, "bash", "-c", _SCRIPT, "bash", setup, move(spec.command), str(folder / "began")]
        cwd = Path("/") if checkout.launcher else checkout.root
        return checkout, Command(argv, cwd, env, folder.with_suffix(".log"))

    def _read(self, spec: RunSpec, tree: str, ending: Ending, seconds: float, folder: Path, checkout: Checkout) -> Run:
        output = folder.with_suffix(".log").read_bytes()
        log, tail, report = (
            self._logs.keep_log(spec.side, output),
            decode_output(output[-_READ_FOR_FAULTS:]),
            TestReport(),
        )
        if (folder / "began").exists():
            report = reporting.read_report(self._paths(folder, checkout), tail, Tree(self._environment.store, tree))
        else:
            what = "the set-up command" if self._environment.job.settings.setup_command else "starting it"
            how = "timed out" if isinstance(ending, TimedOut) else f"failed: {one_line(tail[-300:])}"
            ending = NotStarted(f"{what} {how}")
        if ending in (Exited(126), Exited(127)) and not report.tests and not report.failures:
            report = replace(report, failures=(_unnamed_missing_program(spec.command),))
        artifacts = self._logs.keep_artifacts(log, folder / "artifacts")
        for place in (self._temp(folder), folder, folder.with_suffix(".log")):
            remove(place)
        printed = bool(spec.expect) and spec.expect.encode() in output
        return Run(spec, ending, round(seconds, 3), report, log, artifacts, tail[-_TAIL:], printed)


def _ending(ended: spawn.Ending, limit: Limit) -> Ending:
    if ended.timed_out:
        return TimedOut(limit.seconds)
    if ended.exit_code is None:  # its supervisor was told to stop, or was killed
        return Signalled(signal.SIGTERM.value)
    return Exited(ended.exit_code) if ended.exit_code >= 0 else Signalled(-ended.exit_code)


def _unnamed_missing_program(command: str) -> Failure:
    """The shell's own message was silenced, but its exit code says the same."""
    first = next((words[0] for words in shell.non_inspecting_commands(command)), "")
    return Failure("program", "its exit code means that a program is missing or cannot be run", first)
