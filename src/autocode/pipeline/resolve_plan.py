"""The conditions that a request names: written ones, those of `--auto`, or both."""

import os
from dataclasses import replace
from pathlib import Path

from autocode.checkout.dependencies import activated, find_dependency_dirs
from autocode.checkout.repository import History
from autocode.inputs import files
from autocode.inputs.auto import auto_plan, with_written
from autocode.inputs.criteria import read_criteria
from autocode.inputs.documents import filled_in
from autocode.model.conditions import Plan
from autocode.model.errors import Refused
from autocode.pipeline.request import Request
from autocode.process.environment import for_checks


def check_sources(request: Request, has_task: bool) -> None:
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


def written_plan(request: Request, past: History, root: Path) -> Plan | None:
    if not request.written_sources:
        return None
    if request.spec:
        from autocode.inputs.spec import load_spec  # the Markdown parser is slow to load

        plan = load_spec(request.spec, "--spec", request.select, path_for_checks(root))
    else:
        plan = read_criteria(*_criteria_text(request, past), path_for_checks(root))
    return replace(plan, proof_kind=request.proof_kind or plan.proof_kind)


def whole_plan(request: Request, written: Plan | None, judged: bool) -> Plan:
    plan = written
    if plan is None or request.auto:
        auto = auto_plan(_goal(request), judged, request.proof_kind)
        plan = with_written(auto, written) if written else auto
    if "removal" in {plan.proof_kind, *(each.proof_kind for each in plan.conditions)} and not plan.changed_tests:
        raise Refused(
            "The proof kind removal needs changed_tests. In a criteria file, list there the tests of what is removed."
        )
    return plan


def path_for_checks(root: Path) -> str:
    env = for_checks(())
    return activated(env, root, find_dependency_dirs(root, (), env))["PATH"]


def _goal(request: Request) -> str | None:
    goal = files.read(request.goal_file, "--goal-file") if request.goal_file else request.goal
    files.DOCUMENT.check(len(goal or ""), "--goal")
    try:
        return goal if goal is None else filled_in(goal)
    except ValueError as error:
        raise Refused(f"{f'--goal-file {request.goal_file}' if request.goal_file else '--goal'} {error}.") from error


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
