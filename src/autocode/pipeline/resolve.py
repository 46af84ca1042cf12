"""Turns a request into a job, or refuses it. Nothing is run and nothing is written."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from autocode.checkout.git import Workspace, locate
from autocode.checkout.patches import patch_origin, read_patch
from autocode.checkout.repository import History, history
from autocode.inputs import files, settings
from autocode.inputs.auto import OWN_TESTS
from autocode.inputs.prc import with_prc
from autocode.model.conditions import Plan
from autocode.model.errors import Refused
from autocode.model.job import CandidateKind, Job
from autocode.model.settings import Settings
from autocode.pipeline.guess_base import guess_base
from autocode.pipeline.request import Request
from autocode.pipeline.resolve_plan import check_sources, whole_plan, written_plan
from autocode.process.environment import refused_git_variables


def refuse_git_redirects(request: Request) -> None:
    if (names := refused_git_variables()) and not request.ignore_git_env:
        raise Refused(f"{', '.join(names)} would point Git elsewhere. Unset it, or pass --ignore-git-env to drop it.")


def find_workspace(request: Request) -> Workspace:
    refuse_git_redirects(request)
    return locate(request.workspace or Path.cwd())


def prepare(request: Request, task: Job | None = None, written: Plan | None = None) -> Job:
    """A request that names no conditions takes them, with the base and settings, from the open `task`.

    `written` holds criteria that the caller has read itself.
    """
    if request.branch is not None and request.patch is not None:
        raise Refused("--branch and --patch each name the candidate. Give one of them.")
    workspace = find_workspace(request)
    root = workspace.root
    check_sources(request, has_task=task is not None)
    task = None if request.auto or request.written_sources else task
    with history(workspace) as past:
        written = task.plan if task else written or written_plan(request, past, root)
        base, warnings = _base(request, root, past, task)
        defaults = asdict(task.settings) if task else _defaults(request, root, past, base, warnings)
    chosen = settings.merged(defaults, _with_absolute_paths(request))
    plan = whole_plan(request, written, judged=chosen.engine != "none")
    plan = with_prc(plan) if chosen.prc else plan
    if chosen.challenge:
        _require_reviewer(chosen, plan, root)
    if plan.conditions == (OWN_TESTS,):
        chosen = replace(chosen, engine="none")  # there is nothing to review, so no reviewer need be installed
    kind: CandidateKind = "branch" if request.branch else "patch" if request.patch else "worktree"
    origin = request.branch or (patch_origin(request.patch) if request.patch else "")
    out = Path(os.path.abspath(request.out)) if request.out else None
    patch = read_patch(request.patch) if request.patch else None
    return Job(root, base, plan, chosen, kind, origin, out, tuple(warnings), patch, task.objects if task else ())


def _require_reviewer(chosen: Settings, plan: Plan, root: Path) -> None:
    from autocode.review.engines.table import choose_engine

    if chosen.engine == "none" or choose_engine(chosen, root) is None:
        raise Refused("--challenge needs a reviewer to write its tests. Name one with --engine, or drop --challenge.")
    if plan.conditions == (OWN_TESTS,):
        raise Refused("--challenge tests what a condition requires, and --auto alone states none. Add --goal.")


def _base(request: Request, root: Path, past: History, task: Job | None) -> tuple[str, list[str]]:
    if task and task.objects and request.base is None:
        return task.base, []  # the tree that the gate noted at a prompt
    named = request.base if request.base is not None else task.base if task else None
    tip = past.commit(request.branch, "--branch") if request.branch is not None else past.find("HEAD")
    if named is None and request.auto:
        if tip is None:
            raise Refused("This repository has no commit to compare with. Commit its starting state first.")
        base, which = guess_base(root, tip, named_branch=request.branch is not None)
        return base, [which]
    if named is None:
        raise Refused("--base is missing. Name the commit to compare with, such as --base main or --base HEAD.")
    base = past.commit(named, "--base")
    if tip is None or tip == base or (request.patch and not request.merge_base):
        return base, []
    fork = past.fork_point(base, tip)
    if request.merge_base and fork is None:
        raise Refused(f"--merge-base: {named} shares no history with the candidate. In a shallow clone, fetch more.")
    if fork == base or (request.merge_base and fork):
        return fork, []
    return base, [f"The base {named} is not an ancestor of the candidate; --merge-base compares with their fork point."]


def _defaults(request: Request, root: Path, past: History, base: str, warnings: list[str]) -> dict[str, Any]:
    if request.config:
        return settings.read_settings(files.read(request.config, "--config"), str(request.config))
    committed = settings.project_defaults(lambda name: past.file(base, name), "in the base commit")
    try:
        differs = committed != settings.project_defaults(
            lambda name: settings.read_file(root / name), "in the working copy"
        )
    except Refused:
        differs = True
    if differs:
        warnings.append("The working copy's autocode settings differ from the base's, which apply. --config overrides.")
    return committed


def _with_absolute_paths(request: Request) -> dict[str, Any]:
    """A path in a flag starts from the current directory; one in a settings file, from the repository's root."""
    paths = {name: os.path.abspath(path) for name in ("holdout", "state_dir") if (path := request.settings.get(name))}
    return {**request.settings, **paths}
