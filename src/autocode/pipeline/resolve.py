"""Turns a request into a job, or refuses it. No check is run and nothing is written."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from autocode.dependencies.find import activated
from autocode.execution.environments import find_dependencies
from autocode.git.history import History, guess_base, history
from autocode.git.patch import patch_origin, read_patch
from autocode.git.run import Workspace, locate
from autocode.inputs import files, project_settings
from autocode.inputs.builtin import OWN_TESTS, auto_plan, with_prc, with_written
from autocode.inputs.criteria import read_criteria
from autocode.inputs.documents import filled_in
from autocode.model.conditions import Plan
from autocode.model.errors import Refused
from autocode.model.job import CandidateKind, Job
from autocode.model.settings import EngineName, Settings
from autocode.pipeline.default_engine import USUAL, with_an_engine
from autocode.pipeline.request import Request
from autocode.pipeline.spec_age import commit_before
from autocode.process.environment import for_checks, refused_git_variables


def refuse_git_redirects(request: Request) -> None:
    if (names := refused_git_variables()) and not request.ignore_git_env:
        raise Refused(f"{', '.join(names)} would point Git elsewhere. Unset it, or pass --ignore-git-env to drop it.")


def find_workspace(request: Request) -> Workspace:
    refuse_git_redirects(request)
    return locate(request.workspace or Path.cwd())


def prepare(
    request: Request, task: Job | None = None, written: Plan | None = None, engines: Sequence[EngineName] = USUAL
) -> Job:
    """A request that names no conditions takes them, with the base and settings, from the open `task`.

    `written` holds criteria that the caller has read itself. `engines` are the choices for a default reviewer; with
    none, only the flags or the project can call for a review.
    """
    if request.branch is not None and request.patch is not None:
        raise Refused("--branch and --patch each name the candidate. Give one of them.")
    workspace = find_workspace(request)
    root = workspace.root
    _refuse_unclear_conditions(request, has_task=task is not None)
    if request.auto or request.written_sources:
        task = None

    with history(workspace) as past:
        written = task.plan if task else written or _written_plan(request, past, root)
        base = _base(request, root, past, task)
        if written and request.spec:
            written = _dated(written, request.spec, request, past, root, base.commit)
        defaults = _Defaults(asdict(task.settings)) if task else _project_defaults(request, root, past, base.commit)
    flags = _with_absolute_paths(request)
    settings = project_settings.merged(defaults.values, flags)
    if not (engines or settings.engine or settings.engine_command):
        settings = replace(settings, engine="none")
    elif task is None and flags.get("engine") != "none":
        settings = project_settings.merged(defaults.values, project_settings.personal_settings(), flags)
    settings, passed_over = with_an_engine(settings, root, engines)
    if settings.challenge and settings.engine in (None, "none"):
        raise Refused("--challenge needs a reviewer to write its tests. Name one with --engine, or drop --challenge.")

    plan = _whole_plan(request, written, settings)
    if plan.conditions == (OWN_TESTS,):
        settings = replace(settings, engine="none")  # with no goal and no written criteria, the checks may decide alone
    kind, origin = _candidate(request)
    return Job(
        root,
        base.commit,
        plan,
        settings,
        kind,
        origin,
        out=Path(os.path.abspath(request.out)) if request.out else None,
        warnings=tuple(filter(None, (base.warning, defaults.warning, *passed_over))),
        patch=read_patch(request.patch) if request.patch else None,
        objects=task.objects if task else (),
    )


def _candidate(request: Request) -> tuple[CandidateKind, str]:
    if request.branch:
        return "branch", request.branch
    return ("patch", patch_origin(request.patch)) if request.patch else ("worktree", "")


class _Base(NamedTuple):
    commit: str
    warning: str = ""


def _base(request: Request, root: Path, past: History, task: Job | None) -> _Base:
    named = request.base
    if named is None and task:
        if task.objects:
            return _Base(task.base)  # it is none of the user's commits, so their history says nothing about it
        named = task.base
    tip = past.commit(request.branch, "--branch") if request.branch is not None else past.find("HEAD")
    if named is None:
        if not request.auto:
            raise Refused("--base is missing. Name the commit to compare with, such as --base main or --base HEAD.")
        if tip is None:
            raise Refused("This repository has no commit to compare with. Commit its starting state first.")
        return _Base(*guess_base(root, tip, named_branch=request.branch is not None))

    base = past.commit(named, "--base")
    if tip is None or tip == base or (request.patch and not request.merge_base):
        return _Base(base)
    fork = past.fork_point(base, tip)
    if request.merge_base:
        if fork is None:
            raise Refused(
                f"--merge-base: {named} shares no history with the candidate. If this clone is shallow, fetch more."
            )
        return _Base(fork)
    warning = f"The base {named} is not an ancestor of the candidate; --merge-base compares with their fork point."
    return _Base(base, "" if fork == base else warning)


class _Defaults(NamedTuple):
    values: dict[str, Any]
    warning: str = ""


def _project_defaults(request: Request, root: Path, past: History, base: str) -> _Defaults:
    """They are read from the base commit, so that a change cannot soften its own checks."""
    if request.config:
        return _Defaults(project_settings.read_settings(files.read(request.config, "--config"), str(request.config)))
    committed = project_settings.project_defaults(lambda name: past.file(base, name), "in the base commit")
    try:
        differs = committed != project_settings.working_copy_defaults(root)
    except Refused:
        differs = True
    warning = "The working copy's autocode settings differ from the base's, which apply. --config overrides."
    return _Defaults(committed, warning if differs else "")


def _with_absolute_paths(request: Request) -> dict[str, Any]:
    """A path in a flag starts from the current directory; one in a settings file, from the repository's root."""
    settings = dict(request.settings)
    for name in ("holdout", "state_dir"):
        if settings.get(name):
            settings[name] = os.path.abspath(settings[name])
    return settings


def _refuse_unclear_conditions(request: Request, has_task: bool) -> None:
    """Refuses flags that name no conditions, too many, or that would be ignored."""
    if not request.auto and (request.goal is not None or request.goal_file):
        raise Refused("--goal and --goal-file add a condition to --auto. Add --auto, or put the goal in the criteria.")
    if request.goal is not None and request.goal_file:
        raise Refused("--goal and --goal-file each give the goal. Give one of them.")
    if request.select and not request.spec:
        raise Refused("--select picks criteria from a spec. Name one with --spec, or drop --select.")
    if request.written_sources > 1:
        raise Refused("Give the conditions with only one of --criteria-file, --criteria, --criteria-ref and --spec.")
    if not (request.auto or request.written_sources or has_task):
        raise Refused(
            "No conditions were given, and no task is open. Pass --auto to verify the change by its own tests,"
            " or name criteria with --criteria-file or --spec (`autocode init` writes a template)."
        )


def _written_plan(request: Request, past: History, root: Path) -> Plan | None:
    if not request.written_sources:
        return None
    if request.spec:
        from autocode.inputs.spec import load_spec  # the Markdown parser is slow to load

        plan = load_spec(request.spec, "--spec", request.select, path_for_checks(root))
    else:
        plan = read_criteria(*_criteria_text(request, past), path_for_checks(root))
    return replace(plan, proof_kind=request.proof_kind or plan.proof_kind)


def _dated(plan: Plan, spec: Path, request: Request, past: History, root: Path, base: str) -> Plan:
    if not any(condition.named_by_tests for condition in plan.conditions):
        return plan
    from autocode.inputs.spec import read_spec, spec_files  # the Markdown parser is slow to load

    first, *others = spec_files(spec, "--spec")
    select = () if others else request.select  # it may pick nothing from the first of several files
    read = partial(read_spec, name=str(first), select=select, search_path=path_for_checks(root))
    return replace(plan, before_spec=commit_before(first, plan, read, root, past, base))


def _criteria_text(request: Request, past: History) -> tuple[str, str]:
    """The criteria's JSON, and what to call its source in a message."""
    if request.criteria_file:
        return files.read(request.criteria_file, "--criteria-file"), str(request.criteria_file)
    if request.criteria_ref is None:
        return files.decode_user_file(os.fsencode(request.criteria or ""), "--criteria"), "--criteria"
    revision, _, path = request.criteria_ref.partition(":")
    content = past.file(past.commit(revision, "--criteria-ref"), path) if path else None
    if content is None:
        raise Refused(
            f"--criteria-ref: there is no file {request.criteria_ref}. Give REV:PATH, from the repository's root."
        )
    return files.decode_user_file(content, request.criteria_ref), request.criteria_ref


def path_for_checks(root: Path) -> str:
    """The PATH that a check will get, on which a command is told from prose."""
    variables = for_checks(())
    return activated(variables, root, find_dependencies(root, (), variables).dirs)["PATH"]


def _whole_plan(request: Request, written: Plan | None, settings: Settings) -> Plan:
    plan = written
    if plan is None or request.auto:
        goal = _goal(request)
        is_judged = settings.engine != "none" if goal else settings.engine not in (None, "none")
        auto = auto_plan(goal, is_judged, request.proof_kind)
        plan = with_written(auto, written) if written else auto
    kinds = {plan.proof_kind, *(condition.proof_kind for condition in plan.conditions)}
    if "removal" in kinds and not plan.changed_tests:
        raise Refused(
            "The proof kind removal needs changed_tests. In a criteria file, list there the tests of what is removed."
        )
    return with_prc(plan) if settings.prc else plan


def _goal(request: Request) -> str | None:
    goal = files.read(request.goal_file, "--goal-file") if request.goal_file else request.goal
    if goal is None:
        return None
    files.DOCUMENT.check(len(goal), "--goal")
    try:
        return filled_in(goal)
    except ValueError as error:
        source = f"--goal-file {request.goal_file}" if request.goal_file else "--goal"
        raise Refused(f"{source} {error}.") from error
