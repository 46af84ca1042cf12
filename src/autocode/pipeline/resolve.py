"""Turns a request into a job, or refuses it. Nothing is run and nothing is written."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from autocode.checkout.dependencies import activated, find_loans
from autocode.checkout.git import Workspace, locate
from autocode.checkout.repository import History, history
from autocode.inputs import files, settings
from autocode.inputs.criteria import read_criteria
from autocode.inputs.prc import with_prc
from autocode.model.conditions import Plan
from autocode.model.errors import Refused
from autocode.model.job import CandidateKind, Job
from autocode.model.settings import Settings
from autocode.pipeline.request import Request
from autocode.process.environment import git_redirects


def refuse_git_redirects(request: Request) -> None:
    if (names := git_redirects()) and not request.ignore_git_env:
        raise Refused(f"{', '.join(names)} would point Git elsewhere. Unset it, or pass --ignore-git-env to drop it.")


def find_workspace(request: Request) -> Workspace:
    refuse_git_redirects(request)
    return locate(request.workspace or Path.cwd())


def prepare(request: Request, task: Job | None = None) -> Job:
    """A request that names no conditions takes them, with the base and settings, from the open `task`."""
    if request.branch is not None and request.patch is not None:
        raise Refused("--branch and --patch each name the candidate. Give one of them.")
    workspace = find_workspace(request)
    task = None if request.sources_of_conditions else task
    with history(workspace) as past:
        plan = task.plan if task else _plan(request, past, workspace.root)
        base, warnings = _base(request, past, task)
        defaults = asdict(task.settings) if task else _defaults(request, workspace.root, past, base, warnings)
    chosen = settings.merged(defaults, _with_absolute_paths(request))
    if chosen.challenge:
        _require_reviewer(chosen, workspace.root)
    kind: CandidateKind = "branch" if request.branch else "patch" if request.patch else "worktree"
    patch = str(request.patch or "")
    origin = request.branch or (patch if patch in ("", "-") else os.path.abspath(patch))
    out = Path(os.path.abspath(request.out)) if request.out else None
    plan = with_prc(plan) if chosen.prc else plan
    return Job(workspace.root, base, plan, chosen, kind, origin, out, tuple(warnings))


def _require_reviewer(chosen: Settings, root: Path) -> None:
    from autocode.review.engines.table import choose_engine

    if chosen.engine == "none" or choose_engine(chosen, root) is None:
        raise Refused("--challenge needs a reviewer to write its tests. Name one with --engine, or drop --challenge.")


def _plan(request: Request, past: History, root: Path) -> Plan:
    if request.sources_of_conditions != 1:
        raise Refused(
            "Give the conditions with exactly one of --criteria-file, --criteria, --criteria-ref and --spec,"
            " or open a task with `autocode task start`. `autocode init` writes a criteria template."
        )
    path = activated(os.environ, root, find_loans(root, (), os.environ))["PATH"]
    if request.spec:
        from autocode.inputs.spec import read_spec  # the Markdown parser is slow to load

        return read_spec(files.read(request.spec, "--spec"), str(request.spec), request.proof_kind or "feature", path)
    plan = read_criteria(*_criteria_text(request, past), path)
    return replace(plan, proof_kind=request.proof_kind or plan.proof_kind)


def _criteria_text(request: Request, past: History) -> tuple[str, str]:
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


def _base(request: Request, past: History, task: Job | None) -> tuple[str, list[str]]:
    named = request.base if request.base is not None else task.base if task else None
    if named is None:
        raise Refused("--base is missing. Name the commit to compare with, such as --base main or --base HEAD.")
    base = past.commit(named, "--base")
    tip = past.commit(request.branch, "--branch") if request.branch is not None else past.find("HEAD")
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
