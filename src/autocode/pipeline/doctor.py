"""What `init` and `doctor` find out about a project: its commands, and whether its suite works in our checkouts."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import tomlkit

from autocode.change.carried import carried_files
from autocode.change.static_checks import static_commands
from autocode.dependencies.find import DependencyDir, activated
from autocode.dependencies.install import build_commands, install_commands
from autocode.execution.controls import Controls
from autocode.execution.environments import find_dependencies
from autocode.execution.scratch import scratch_space
from autocode.git import snapshot
from autocode.git.history import history
from autocode.git.run import Workspace
from autocode.git.staleness import file_digests
from autocode.git.store import Store, Tree
from autocode.model.change import ChangeSet, Trees
from autocode.model.conditions import Plan
from autocode.model.errors import Refused
from autocode.model.job import CandidateRef, Job
from autocode.model.observations import Observations
from autocode.model.runs import ENVIRONMENT, Control, NotStarted, Run, RunSpec
from autocode.model.settings import Settings
from autocode.model.text import count, join_truncated, one_line
from autocode.pipeline.runner import Runner
from autocode.pipeline.verify import Captured, open_executor
from autocode.process import environment
from autocode.process.concurrency import offload
from autocode.process.spawn import Limit
from autocode.proof.attribution import explain, mentioned
from autocode.proof.runs import Untrusted
from autocode.record.secrets import change_mask
from autocode.runners.suites import detect as detect_suites


@dataclass(frozen=True)
class ProjectInfo:
    suites: list[str]
    build: str  # empty when there is none
    install: str
    dependency_dirs: tuple[DependencyDir, ...]
    path: str  # the PATH that checks get
    static: dict[str, bool]  # each static check's command, and whether its program is installed
    missing_environments: list[str]  # each with its cure


def detect(workspace: Workspace) -> ProjectInfo:
    """What a verification would find in the working tree. It runs none of the project's commands."""
    with scratch_space(workspace.root) as scratch, closing(Store(workspace, scratch / "store")) as store:
        tree = Tree(store, snapshot.working_tree(store))
        env = environment.for_checks(())
        dependency_dirs, missing = find_dependencies(workspace.root, tree.paths, env, no_cache=True)
        path = activated(env, workspace.root, dependency_dirs)["PATH"]
        build, install = _chained(build_commands(tree)), _chained(install_commands(tree))
        static = static_commands(tree, workspace.root, path)
        suites, cures = detect_suites(tree, tree, (), path), [finding.description for finding in missing]
        return ProjectInfo(suites, build, install, dependency_dirs, path, static, cures)


def _chained(commands: list[str]) -> str:
    """One command line, in which each of them starts from the repository's root."""
    if len(commands) > 1:
        commands = [f"({command})" if command.startswith("cd ") else command for command in commands]
    return " && ".join(commands)


async def try_suites(
    workspace: Workspace, settings: Settings, project: ProjectInfo, suites: Sequence[str]
) -> tuple[bool, list[str]]:
    """Runs each suite on the working tree. Gives whether all passed, and lines on how it went and what cures it."""
    job = Job(workspace.root, await offload(_head, workspace), Plan("", ()), settings)
    async with open_executor(job, partial(_empty_change, project, suites)) as opened:
        runner = Runner(job, opened.change, opened.executor, Observations(controls=opened.controls))
        have_passed, lines = True, []
        for suite in suites:
            spec = RunSpec(suite, opened.change.trees.candidate, "candidate")
            run = await opened.executor.run(spec, Limit(settings.check_timeout))
            have_passed = have_passed and run.succeeded and not run.report.failing
            lines.append(f"`{suite}` {_outcome(run)}")
            lines += await _diagnosis(run, runner, opened.controls, settings, project)
        return have_passed, [opened.mask.text(line) for line in lines]


def _head(workspace: Workspace) -> str:
    with history(workspace) as past:
        head = past.find("HEAD")
    if head is None:
        raise Refused("The suite was not tried, since this repository has no commit yet.")
    return head


def _empty_change(project: ProjectInfo, suites: Sequence[str], job: Job, store: Store) -> Captured:
    """A change whose four trees are all the working tree."""
    tree = snapshot.working_tree(store)
    trees = Trees(tree, tree, tree, tree)
    change = ChangeSet(trees, trees, {}, suites=tuple(suites))
    carried = file_digests(job.root, carried_files(job, store, change))
    source = CandidateRef("worktree", tree, carried=carried)
    return Captured(change, source, project.dependency_dirs, change_mask(job, store, trees, carried))


async def _diagnosis(
    run: Run, runner: Runner, controls: Controls, settings: Settings, project: ProjectInfo
) -> list[str]:
    """What made the suite fail or skip tests, and what to do about it. It is empty when nothing needs to be done."""
    if isinstance(run.ending, NotStarted):
        return _allow_writing([run.ending.denied_folder], settings) if run.ending.denied_folder else []
    if run.timed_out or (run.succeeded and not run.report.having("skipped")):
        return []
    denied = {failure.subject for failure in run.report.all_failures if failure.cause == "sandbox"}
    if folders := sorted(denied - {""}):
        return _allow_writing(folders, settings)
    try:
        explanation = await runner.satisfy(lambda log: explain(log, run))
    except Untrusted as error:
        return [error.finding.description, *_guess(run, settings, project)]
    cures = []
    for control in explanation.controls:
        likely_needed = mentioned(controls[control], run, run.report.all_failures) or controls[control]
        cures += _cure(control, likely_needed, settings, project)
    if cures:
        return cures
    if explanation.is_unsteady:
        return ["Its results differ from one run to the next."]
    return _guess(run, settings, project)


def _allow_writing(folders: Sequence[str], settings: Settings) -> list[str]:
    cause = f"It needs to write to {join_truncated(folders)}, which the sandbox does not allow."
    warning = "If you allow that, old code may write there too."
    return _advice(f"{cause} {warning}", "allow-write", [*settings.allow_write, *folders])


def _cure(control: Control, names: Sequence[str], settings: Settings, project: ProjectInfo) -> list[str]:
    if control == "mounts":
        return _advice("It works in a plain folder, but not in the sandbox's overlay.", "sandbox", "off")
    if control == "variables":
        cause = f"It needs {join_truncated(names)}, and variables that look like credentials are withheld."
        return _advice(cause, "pass-env", [*settings.pass_env, *names])
    cause = f"It needs ignored files that a fresh checkout lacks: {join_truncated(names)}."
    if project.build and not settings.setup_command:
        return _advice(cause, "setup-command", project.build)
    cause += " If a build makes them, name it as setup-command instead."
    return _advice(cause, "carry", [*settings.carry, *(name.rstrip("/") for name in names)])


def _guess(run: Run, settings: Settings, project: ProjectInfo) -> list[str]:
    """Advice for a failure that no control run explains."""
    if run.succeeded:
        return []
    lacks_something = any(failure.cause in ENVIRONMENT - {"port"} for failure in run.report.all_failures)
    if lacks_something and project.missing_environments:
        return project.missing_environments
    if lacks_something and project.install and not settings.install_command:
        return _advice("Its dependencies may not be installed.", "install-command", project.install)
    if project.build and not settings.setup_command:
        return _advice("It may need a build.", "setup-command", project.build)
    return ["No difference between that checkout and yours explains it. Run it by hand, with its services up."]


def _advice(cause: str, key: str, value: object) -> list[str]:
    return [f"{cause} Put this in autocode.toml:", "  " + tomlkit.dumps({key: value}).strip()]


def _outcome(run: Run) -> str:
    if isinstance(run.ending, NotStarted):
        return f"was not run: {run.ending.why}"
    if run.timed_out:
        return "did not finish in a scratch checkout. Raise check-timeout, or name a quicker suite."
    if not run.succeeded or run.report.failing:
        messages = [failure.message for failure in run.report.all_failures if failure.message]
        return f"fails in a scratch checkout: {one_line(messages[0] if messages else run.output_tail[-300:])}"
    if not run.report.tests:
        return "passes in a scratch checkout, with no results for each test. Its exit code will be the evidence."
    passed, skipped = len(run.report.having("passed")), len(run.report.having("skipped"))
    return f"passes in a scratch checkout: {count(passed, 'test')} passed and {skipped} skipped."
