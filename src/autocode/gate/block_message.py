"""A block's reason: the input for the agent's next attempt. It never names a way to soften the task."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import chain

from autocode.gate.decision import UNTESTED, GateState, is_for_a_person, obstacles
from autocode.gate.invocation import path_hint
from autocode.gate.messages import subject
from autocode.model.errors import Refused, Trouble
from autocode.model.findings import Finding
from autocode.model.job import Job
from autocode.model.text import count, join_truncated, one_line
from autocode.record.verdict_file import VerdictSummary

LONGEST = 6000
_SPACE_FOR_FINDINGS = 3700
_HONEST_WAY_OUT = (
    'If you are stuck, or need an answer from the user, run `autocode task give-up --reason "..."`,'
    " tell the user that the work is not done, and stop."
)
_LAST_BLOCK = (
    "You may not be sent back again, and this host shows the user no message from autocode."
    " Unless `autocode verify` passes, tell the user that the work is not done, and why."
)
_OUT_OF_TIME = (
    "The verification ran out of time inside the hook. Run `autocode verify` yourself, with a long timeout, and fix"
    " what it reports. Runs that finished on this source are kept."
)
_RESTORE = "Restore these tests and make them pass, or tell the user why the task needs them changed. Then stop again."
_ADD_A_TEST = "Add a test that runs the changed code, or tell the user why there can be none. Then stop again."
_UNDO = "Undo that edit, then stop again."
_TELL = "Only the user can settle this, with `autocode approve`. Tell them so, then stop again."
_NAMES_OUR_FLAG = re.compile(r"(?<!\S)--[a-z]")
_GIT_COMMAND = re.compile(r"`git [^`]*`")


def for_agent(job: Job | None, state: GateState, must_tell: bool = False) -> str:
    """`must_tell` is for a host in which only the agent can tell the user that the work is not done."""
    goal = f": {one_line(job.plan.goal, 200)}" if job else "."
    body = _unmet(job, state, state.verdict) if job and state.verdict else _no_verdict(job, state)
    head = f"autocode: the {subject(job)} is not verified, so you cannot stop yet{goal}"
    return "\n".join([head, *[_LAST_BLOCK] * must_tell, *body, _HONEST_WAY_OUT, path_hint()])[:LONGEST]


def cause(error: BaseException) -> str:
    """What went wrong, without the advice on flags that a refusal gives to a user."""
    if not isinstance(error, Refused | Trouble):
        return one_line(f"Internal error ({type(error).__name__}: {error}).", 600)
    first, *advice = re.split(r"(?<=\.) (?=[A-Z])", one_line(str(error), 900))
    return " ".join([first, *(each for each in advice if not _NAMES_OUR_FLAG.search(_GIT_COMMAND.sub("", each)))])


def _no_verdict(job: Job | None, state: GateState) -> list[str]:
    if state.out_of_time:
        return [_OUT_OF_TIME]
    if state.is_unchanged and state.edits:
        edits = [f"- {one_line(edit.finding.text, 600)}" for edit in state.edits]
        return [*_noes(state), _UNDO] if state.refusals else [*edits, _TELL]
    lines = [state.fault or "There is no verdict for this source."]
    if job:
        wanted = [f"- {one_line(each.id, 60)}: {_condition(job, each.id)}" for each in job.plan.conditions]
        lines += [f"To be met in {one_line(str(job.root))}:", *_fitting(wanted, len(wanted), "condition")]
    return [*lines, "`autocode verify` shows where the work stands."]


def _unmet(job: Job, state: GateState, verdict: VerdictSummary) -> list[str]:
    # What waits for a person comes last, and only where the agent could spare them the decision.
    findings = [pair for pair in obstacles(verdict) if state.is_up_to_a_person or _can_act_on(pair[1])]
    findings.sort(key=lambda pair: is_for_a_person(pair[1]))
    noes = _noes(state)
    items = chain(noes, *(_items(job, name, finding) for name, finding in findings))
    total = len(noes) + sum(len(finding.changed) or 1 for _, finding in findings)
    lines = [f"{verdict.met} of {count(verdict.conditions, 'condition')} met.", *_fitting(items, total, "finding")]
    if len(lines) - 1 < total and (names := list(dict.fromkeys(name for name, _ in findings if name))):
        lines.append(one_line(f"Unmet: {join_truncated(names, 30)}."))
    # A record's logs would show the held-out files.
    logs = f" The logs are in {one_line(verdict.record)}." if verdict.record and not job.settings.holdout else ""
    return [*lines, _next_step(job, state, [finding for _, finding in findings]) + logs]


def _noes(state: GateState) -> list[str]:
    return [f"- The user said no: {one_line(no.title, 600)}{_quoted(no.reason)}" for no in state.refusals]


def _can_act_on(finding: Finding) -> bool:
    return bool(finding.remedy or finding.changed) or not is_for_a_person(finding)


def _quoted(reason: str) -> str:
    return f'\n  Their reason: "{one_line(reason, 600)}"' if reason else ""


def _next_step(job: Job, state: GateState, findings: list[Finding]) -> str:
    if not state.is_up_to_a_person:
        return f"Fix this, then stop again, or check first with `autocode verify`. {_how_to_reproduce(job)}"
    if any(finding.changed for finding in findings):
        return _RESTORE
    if any(finding.code == UNTESTED for finding in findings):
        return _ADD_A_TEST
    return "Only the user can settle this. Tell them so, and that `autocode show` gives the details. Then stop again."


def _how_to_reproduce(job: Job) -> str:
    """Checks run with the project's virtual environment and its set-up, which the agent's shell may lack."""
    environment = next((name for name in (".venv", "venv") if (job.root / name / "pyvenv.cfg").is_file()), None)
    activate = environment and f". {environment}/bin/activate"
    steps = filter(None, [f"cd {shlex.quote(str(job.root))}", activate, job.settings.setup_command])
    return f"To reproduce a failure, first run `{one_line(' && '.join(steps), 500)}`."


def _items(job: Job, name: str, finding: Finding) -> Iterator[str]:
    for test in finding.changed:
        yield f"- {one_line(test.id)} passed before your change, and its old form does not. {one_line(test.message)}"
    if not finding.changed:
        said = f"{one_line(finding.description, 800)} {one_line(finding.remedy, 1100)}".strip()
        yield f"- {one_line(name, 60)}: {_condition(job, name, said)}\n  {said}" if name else f"- {said}"


def _condition(job: Job, name: str, said: str = "") -> str:
    """Its criterion, and its command unless that has been `said`."""
    condition = next((each for each in job.plan.conditions if each.id == name), None)
    if condition is None:
        return ""
    command = one_line(condition.command or "")
    return one_line(condition.criterion, 200) + ("" if command in said else f" (check: `{command}`)")


def _fitting(items: Iterable[str], total: int, noun: str) -> list[str]:
    kept: list[str] = []
    space = _SPACE_FOR_FINDINGS
    for item in items:
        space -= len(item) + 1
        if space < 0:
            return [*kept, f"And {count(total - len(kept), 'more ' + noun)}."]
        kept.append(item)
    return kept
