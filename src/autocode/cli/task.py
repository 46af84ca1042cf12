"""`autocode task`: start, status, give-up and drop."""

import argparse
from dataclasses import replace
from pathlib import Path

from autocode.cli.parser import Parser, add_verify_flags, add_workspace_flag, request_from
from autocode.gate import guards, storage, tasks, turns, unfinished, watched, worktrees
from autocode.gate.guards import Guard
from autocode.gate.installation import HOW_TO_INSTALL, hooked_hosts
from autocode.gate.ledger import read_ledger
from autocode.git.run import locate
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.text import count, one_line, printable
from autocode.process.installation import state_home
from autocode.record.secrets import workspace_mask

_ABOUT = """\
Example:
  autocode task start --base HEAD --criteria-file criteria.json --engine none
  autocode task start --auto --goal "Totals are rounded to cents"

A task pins the base, conditions and settings for this worktree. While it is open,
the Stop hook lets an agent finish only on a PASS, or by saying that it is not done."""
_FORCE = "although the open task is unfinished; the user is told at the next stop"
_OUTCOMES = {
    "verified": "allowed the stop, as verified",
    "blocked": "blocked the stop",
    "waiting": "allowed the stop, as waiting for a person",
    "unchanged": "allowed the stop, since nothing had changed",
    "deferred": "allowed the stop, since work that will wake the agent was still running",
    "paused": "allowed the stop, which was in plan mode or pressed by the user",
    "gave up": "allowed the stop, since the agent gave up",
    "stalled": "escalated, for lack of progress",
    "block_limit": "escalated, after too many blocks",
    "suspended": "allowed the stop, as still not done, since the agent had been let go before",
}


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    lines = args.action(args)
    # `main` masks what is printed, but `printable` may alter a secret so that the mask misses it. So we mask first too.
    print(printable(workspace_mask(_root(args)).text("\n".join(lines))))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="autocode task", description=_ABOUT)
    commands = parser.add_subparsers(required=True, metavar="start|status|give-up|drop", prog="autocode task")
    usage = "%(prog)s (--base REV --criteria-file FILE | --auto [--goal TEXT]) [flags of verify]"
    start = commands.add_parser("start", help="open a task for this worktree", usage=usage, description=_ABOUT)
    start.add_argument("--force", action="store_true", help=f"replace it {_FORCE}")
    add_verify_flags(start)
    status = commands.add_parser("status", help="show the task, and when the hook last fired")
    give_up = commands.add_parser("give-up", help="let the agent stop, as not done")
    give_up.add_argument("--reason", required=True, metavar="TEXT", help="what the user is told")
    drop = commands.add_parser("drop", help="close the task, or with none, leave the work of earlier turns as it is")
    drop.add_argument("--force", action="store_true", help=f"drop it {_FORCE}")
    for command in (status, give_up, drop):
        add_workspace_flag(command)
    for command, action in ((start, _start), (status, _status), (give_up, _give_up), (drop, _drop)):
        command.set_defaults(action=action)
    return parser


def _root(args: argparse.Namespace) -> Path:
    return locate(args.workspace or Path.cwd()).root


def _start(args: argparse.Namespace) -> list[str]:
    from autocode.pipeline import resolve
    from autocode.pipeline.default_engine import USUAL

    for flag in ("branch", "patch", "out"):
        if getattr(args, flag) is not None:
            raise Refused(f"A task follows the working tree over many runs, so it takes no --{flag}. Drop the flag.")
    request = request_from(args)
    hooked = hooked_hosts(resolve.find_workspace(request).root)
    engines = [*(host.engine for host in hooked if host.engine), *USUAL]  # the agent's own CLI comes first
    job = _with_its_goal_masked(resolve.prepare(request, engines=engines))
    if not job.plan.conditions:
        raise Refused("There are no conditions, so the task could never be finished. Add at least one.")
    _refuse_without_its_engine(job)
    try:
        inputs = [path for path in (request.config, request.criteria_file, request.spec) if path]
        task = tasks.start(job, args.force, inputs, request.spec)
    except OSError as error:
        raise Refused(
            f"Cannot keep the task in {state_home()}: {error.strerror}. Start it outside any sandbox,"
            " or set XDG_STATE_HOME."
        ) from error
    warnings = [f"Warning: {warning}" for warning in job.warnings]
    return _described(task) + warnings + _missing_hook(job.root)


def _with_its_goal_masked(job: Job) -> Job:
    """Written criteria are pinned as they are, since their commands must run and their goal names the verdict file."""
    if not job.plan.auto:
        return job
    goal = workspace_mask(job.root).text(job.plan.goal)
    conditions = [
        replace(condition, criterion=goal) if condition.criterion == job.plan.goal else condition
        for condition in job.plan.conditions
    ]
    return replace(job, plan=replace(job.plan, goal=goal, conditions=tuple(conditions)))


def _refuse_without_its_engine(job: Job) -> None:
    """A reviewer that is missing or unfit is better learnt of now than at every stop."""
    if job.settings.engine is None:
        raise Refused(
            " ".join(["No reviewer is installed and logged in, so the task could never pass.", *job.warnings]),
            "Set up OpenCode, Claude Code or Codex, or pass --engine none to let the checks decide alone.",
        )
    if job.settings.engine != "none":
        from autocode.review.engines.table import choose_engine

        choose_engine(job.settings, job.root)


def _status(args: argparse.Namespace) -> list[str]:
    root = _root(args)
    task, ledger = guards.open_task(root), read_ledger(worktrees.task_home(root))
    lines = _described(task) + _standing(task) if task else _without_a_task(root)
    if ledger.fired_at:
        outcome = _OUTCOMES.get(ledger.outcome, ledger.outcome)
        lines.append(f"The hook last fired at {ledger.fired_at}, and {outcome}.")
    if task and ledger.fired_at < task.opened_at:
        lines.append("The hook has not fired since this task was opened.")
    return lines + ledger.notices + _missing_hook(root)


def _without_a_task(root: Path) -> list[str]:
    lines = [tasks.NO_TASK]
    if (turn := turns.latest(root)) and turn.is_open:
        goal = one_line(turns.goal_of(turn.prompts))
        lines.append(f"The turn for this prompt is guarded, and has not passed: {goal}")
    for work in unfinished.read(root):
        lines.append(f"The work for this prompt was let go as not done: {one_line(turns.goal_of(work.prompts))}")
    return lines + [f"{edit.finding.text} It waits for `autocode approve`." for edit in watched.waiting_edits(root)]


def _described(task: Guard) -> list[str]:
    job = task.job
    proof = "any proof" if job.plan.any_proof else job.plan.proof_kind
    lines = [
        f"Task: {one_line(job.plan.goal)}",
        f"Opened at {task.opened_at}: base {job.base[:12]}, {proof}, reviewer: {job.settings.engine}",
    ]
    for condition in job.plan.conditions:
        lines += [f"  {condition.id}: {one_line(condition.criterion)}", f"    {one_line(condition.method)}"]
    return lines


def _standing(task: Guard) -> list[str]:
    try:
        state = guards.look(task, guards.waiting_edits(task))
    except (Refused, Trouble) as error:
        return [f"The source cannot be read: {error}"]
    remarks = [f"The agent gave up: {one_line(state.gave_up, 1000)}"] if state.gave_up else []
    remarks += [edit.finding.text for edit in state.edits]
    if (verdict := state.verdict) is None:
        return ["There is no verdict for the source as it is now. `autocode verify` reaches one.", *remarks]
    word = "Verified" if state.is_verified else "Not done"
    return [f"{word}: {verdict.met} of {count(verdict.conditions, 'condition')} met. See {verdict.record}", *remarks]


def _missing_hook(root: Path) -> list[str]:
    return [] if hooked_hosts(root) else [f"This project's settings hold no Stop hook. {HOW_TO_INSTALL}"]


def _give_up(args: argparse.Namespace) -> list[str]:
    if not args.reason.strip():
        raise Refused("--reason is blank. Say what is in the way, or what you need to know.")
    tasks.give_up(_root(args), args.reason.strip())
    return ["You may stop now. Tell the user that the work is not done, and why. An open task stays open."]


def _drop(args: argparse.Namespace) -> list[str]:
    home = worktrees.task_home(_root(args))
    if storage.has_task(home):
        tasks.drop(home, args.force)
        return ["The task is closed."]
    tasks.drop_unfinished_work(home, args.force)
    return ["The work that was not done is left as it is. Later turns no longer answer for it."]
