"""Makes one run: readies its tree, runs its command, and reads what the reporters said."""

from dataclasses import replace

from autocode.checkout.isolation import Use
from autocode.checkout.store import Tree
from autocode.execution.builds import Builder, NotReady
from autocode.execution.environment import RunEnvironment
from autocode.execution.executor import Logs
from autocode.execution.progress import RunTracker
from autocode.execution.shell import Finished, Script, Shell
from autocode.inputs import shell
from autocode.model.errors import Trouble
from autocode.model.runs import Exited, Failure, NotStarted, Run, RunSpec, TestReport
from autocode.model.text import one_line
from autocode.process.capture import decode_output
from autocode.process.offload import offload
from autocode.process.spawn import Limit
from autocode.runners import reporting

_TAIL = 600


class Launcher:
    def __init__(self, environment: RunEnvironment, logs: Logs, tracker: RunTracker | None = None) -> None:
        self._environment = environment
        self._logs = logs
        self._shell = Shell(environment, tracker or RunTracker())
        self._builder = Builder(environment, self._shell, logs)

    async def launch(self, spec: RunSpec, limit: Limit) -> Run:
        run = await self._launch(spec, limit)
        return (
            replace(run, held_out=await offload(self._sees_held_files, spec)) if self._environment.change.held else run
        )

    def _sees_held_files(self, spec: RunSpec) -> bool:
        """A check's own trees do, and so does any tree that was made from one, such as a mutant."""
        change, entries = self._environment.change, self._environment.store.entries
        own, held, plain = map(entries, (spec.tree, change.check_trees.candidate, change.trees.candidate))
        return spec.tree in change.check_trees or any(
            own.get(it) == held.get(it) != plain.get(it) for it in change.held
        )

    async def _launch(self, spec: RunSpec, limit: Limit) -> Run:
        try:
            tree = await offload(self._tree, spec)
            contents = await self._builder.ready(tree, spec)
            variables = await offload(self._variables, spec)
            use: Use = "no-overlay" if "mounts" in spec.controls else "command"
            script = Script(spec, self._environment.isolation, contents, use, variables)
            async with self._shell.run(script, limit) as finished:
                return await offload(self._read, spec, tree, finished)
        except NotReady as error:
            return Run(spec, NotStarted(str(error)), 0.0, TestReport(), error.log)
        except (OSError, Trouble) as error:
            log = self._logs.keep_log(spec.side, str(error).encode(errors="replace"))
            why = f"its checkout or log could not be made ({one_line(str(error))})"
            return Run(spec, NotStarted(why), 0.0, TestReport(), log)

    def _tree(self, spec: RunSpec) -> str:
        store, candidate = self._environment.store, self._environment.change.trees.candidate
        return store.edited(spec.tree, {path: store.entries(candidate).get(path) for path in spec.restored})

    def _variables(self, spec: RunSpec) -> dict[str, str]:
        shared = self._environment
        switches = {
            "AUTOCODE_OLD_TESTS": shared.has_old_tests(spec.tree),
            "AUTOCODE_COVERAGE": spec.coverage,
        }
        stand_ins = shared.controls.stand_ins if "variables" in spec.controls else {}
        return stand_ins | {name: "1" for name, is_on in switches.items() if is_on}

    def _read(self, spec: RunSpec, tree: str, finished: Finished) -> Run:
        log, text = self._logs.keep_log(spec.side, finished.output), decode_output(finished.output)
        report = TestReport()
        if not isinstance(finished.ending, NotStarted):
            files = Tree(self._environment.store, tree)
            report = reporting.read_report(finished.paths, text, files, finished.ending == Exited(0))
        if finished.ending != Exited(0) or report.failing:
            report = self._environment.confinement.attributed(report, text)
        if finished.ending in (Exited(126), Exited(127)) and not report.tests and not report.failures:
            report = replace(report, failures=(_unnamed_missing_program(spec.command),))
        artifacts = self._logs.keep_artifacts(log, finished.artifacts)
        printed = bool(spec.expect) and spec.expect.encode() in finished.output
        return Run(spec, finished.ending, finished.seconds, report, log, artifacts, text[-_TAIL:], printed)


def _unnamed_missing_program(command: str) -> Failure:
    """The shell's own message was silenced, but its exit code says the same."""
    first = next((words[0] for words in shell.non_inspecting_commands(command)), "")
    return Failure("program", "its exit code means that a program is missing or cannot be run", first)
