"""Makes one run: readies its tree, runs its command, and reads what the reporters sent."""

from dataclasses import dataclass, replace

from autocode.execution.builds import Builds, NotReady
from autocode.execution.checkouts import Checkouts, Use
from autocode.execution.controls import Controls
from autocode.execution.sandbox.confinement import Confinement
from autocode.execution.shell import Finished, Logs, Script, Shell
from autocode.git.store import Store, Tree
from autocode.inputs.shell import non_inspecting_commands
from autocode.model.change import ChangeSet
from autocode.model.errors import Trouble
from autocode.model.runs import Exited, Failure, NotStarted, Run, RunSpec, TestReport
from autocode.model.text import one_line
from autocode.process.capture import decode_output
from autocode.process.concurrency import offload
from autocode.process.spawn import Limit
from autocode.runners import reporting
from autocode.runners.diagnostics import read_static_report
from autocode.runners.ecosystem import EndedCommand
from autocode.source.breaking import broken, with_broken_tests

_TAIL = 600  # characters of output that a run carries for messages


@dataclass(frozen=True)
class Launcher:
    store: Store
    change: ChangeSet
    builds: Builds
    checkouts: Checkouts
    controls: Controls
    shell: Shell
    confinement: Confinement
    logs: Logs

    async def launch(self, spec: RunSpec, limit: Limit) -> Run:
        try:
            run = await self._run(spec, limit)
        except NotReady as error:
            run = Run(spec, error.ending, 0.0, TestReport(), error.log)
        except (OSError, Trouble) as error:
            log = self.logs.keep_log(spec.side, str(error).encode(errors="replace"))
            why = f"its checkout or log could not be made ({one_line(str(error))})"
            run = Run(spec, NotStarted(why), 0.0, TestReport(), log)
        if self.change.held:
            return replace(run, held_out=await offload(self._has_held_out_files, spec.tree))
        return run

    async def _run(self, spec: RunSpec, limit: Limit) -> Run:
        tree = await offload(self._tree, spec)
        contents = await self.builds.ready(tree, spec.side)
        if "ignored" in spec.controls:
            contents = replace(contents, extra=await offload(self.controls.ignored_files))
        use: Use = "no-overlay" if "mounts" in spec.controls else "command"
        script = Script(spec, self.checkouts, contents, use, await offload(self._variables, spec))
        async with self.shell.run(script, limit) as finished:
            return await offload(self._read, spec, tree, finished)

    def _tree(self, spec: RunSpec) -> str:
        candidate = self.change.trees.candidate
        entries = {path: self.store.entries(candidate).get(path) for path in spec.restored}
        for path in spec.broken:
            file = self.change.files[path]
            if content := (with_broken_tests if file.role == "test" else broken)(file.edit):
                entries[path] = self.store.add(content, self.store.entries(candidate)[path].mode)
        return self.store.edited(spec.tree, entries)

    def _variables(self, spec: RunSpec) -> dict[str, str]:
        variables = dict(self.controls.stand_ins) if "variables" in spec.controls else {}
        if _has_old_tests(self.change, spec.tree):
            variables["AUTOCODE_OLD_TESTS"] = "1"
        if spec.coverage:
            variables["AUTOCODE_COVERAGE"] = "1"
        return variables

    def _read(self, spec: RunSpec, tree: str, finished: Finished) -> Run:
        log, output = self.logs.keep_log(spec.side, finished.output), decode_output(finished.output)
        has_succeeded = finished.ending == Exited(0)
        report = TestReport()
        if spec.static:
            ended = EndedCommand(
                finished.paths, Tree(self.store, tree), (), output, has_succeeded, finished.is_truncated
            )
            report = read_static_report(spec.command, ended)
        elif not isinstance(finished.ending, NotStarted):
            report = reporting.read_report(
                finished.paths, output, Tree(self.store, tree), has_succeeded, finished.is_truncated
            )
        if not has_succeeded or report.failing:
            report = self.confinement.attributed(report, output)
        if finished.ending in (Exited(126), Exited(127)) and not report.tests and not report.failures:
            report = replace(report, failures=(_unnamed_missing_program(spec.command),))
        artifacts = self.logs.keep_artifacts(log, finished.artifacts)
        printed = bool(spec.expect) and spec.expect.encode() in finished.output
        return Run(spec, finished.ending, finished.seconds, report, log, artifacts, output[-_TAIL:], printed)

    def _has_held_out_files(self, tree: str) -> bool:
        """A check's own trees do, and so does any tree that was made from one, such as a mutant."""
        if tree in self.change.check_trees:
            return True
        files = self.store.entries(tree)
        with_held = self.store.entries(self.change.check_trees.candidate)
        without_held = self.store.entries(self.change.trees.candidate)
        return any(files.get(path) == with_held.get(path) != without_held.get(path) for path in self.change.held)


def _has_old_tests(change: ChangeSet, tree: str) -> bool:
    """Whether `tree` has the base's tests. A check may then name a test file that is not there."""
    return any(
        tree in (trees.base, trees.replay) and tree != trees.candidate for trees in (change.trees, change.check_trees)
    )


def _unnamed_missing_program(command: str) -> Failure:
    """The shell's own message was silenced, but its exit code says the same."""
    program = next((words[0] for words in non_inspecting_commands(command)), "")
    return Failure("program", "its exit code means that a program is missing or cannot be run", program)
