"""A block's reason: the input for the agent's next attempt. It never names a way to soften the task."""

import re

from autocode.gate.decision import GateState
from autocode.gate.invocation import path_hint
from autocode.model.errors import Refused, Trouble
from autocode.model.findings import Finding
from autocode.model.job import Job
from autocode.model.text import count, join_truncated, one_line
from autocode.record.verdict_file import VerdictSummary

LONGEST = 6000
_ROOM_FOR_FINDINGS = 4200
_HONEST_WAY_OUT = (
    'If you are stuck, or need an answer from the user, run `autocode task give-up --reason "..."` and stop:'
    " the user is then told that the work is not done."
)
_OUT_OF_TIME = (
    "The verification ran out of time inside the hook. Run `autocode verify` yourself, with a long timeout, and mend"
    " what it reports. Runs that finished on this source are kept."
)
_NAMES_OUR_FLAG = re.compile(r"(?<!\S)--[a-z]")
_GIT_COMMAND = re.compile(r"`git [^`]*`")


def for_agent(job: Job | None, state: GateState) -> str:
    goal = f": {one_line(job.plan.goal, 200)}" if job else "."
    body = _unmet(job, state.verdict) if job and state.verdict else _no_verdict(job, state)
    lines = [f"autocode: the task is not verified, so you cannot stop yet{goal}", *body, _HONEST_WAY_OUT, path_hint()]
    return "\n".join(lines)[:LONGEST]


def cause(error: BaseException) -> str:
    """What went wrong, without the advice on flags that a refusal gives to a user."""
    if not isinstance(error, Refused | Trouble):
        return one_line(f"An error of our own ({type(error).__name__}: {error}).", 600)
    first, *advice = re.split(r"(?<=\.) (?=[A-Z])", one_line(str(error), 900))
    return " ".join([first, *(each for each in advice if not _NAMES_OUR_FLAG.search(_GIT_COMMAND.sub("", each)))])


def _no_verdict(job: Job | None, state: GateState) -> list[str]:
    if state.out_of_time:
        return [_OUT_OF_TIME]
    lines = [state.fault or "There is no verdict for this source."]
    if job:
        wanted = [f"- {one_line(each.id, 60)}: {_condition(job, each.id)}" for each in job.plan.conditions[:50]]
        lines += ["To be met:", *_fitting(wanted, len(job.plan.conditions), "condition")]
    return [*lines, "`autocode verify` shows where the task stands."]


def _unmet(job: Job, verdict: VerdictSummary) -> list[str]:
    # What waits for a person comes last, and only where the agent could spare them the decision.
    findings = [pair for pair in verdict.findings if pair[1].remedy or not pair[1].needs_approval]
    findings.sort(key=lambda pair: pair[1].needs_approval)
    items = [_item(job, name, finding) for name, finding in findings[:50]]
    lines = [
        f"{verdict.met} of {count(verdict.conditions, 'condition')} met.",
        *_fitting(items, len(findings), "finding"),
    ]
    if len(lines) - 1 < len(findings) and (names := list(dict.fromkeys(name for name, _ in findings if name))):
        lines.append(one_line(f"Unmet: {join_truncated(names, 30)}."))
    # A record's logs would show the held-out files.
    logs = f" The logs are in {one_line(verdict.record)}." if verdict.record and not job.settings.holdout else ""
    return [*lines, f"Mend this, then stop again, or check first with `autocode verify`.{logs}"]


def _item(job: Job, name: str, finding: Finding) -> str:
    said = f"{one_line(finding.text, 800)} {one_line(finding.remedy, 400)}".strip()
    return f"- {one_line(name, 60)}: {_condition(job, name, said)}\n  {said}" if name else f"- {said}"


def _condition(job: Job, name: str, said: str = "") -> str:
    """Its criterion, and its command unless that has been `said`."""
    condition = next((each for each in job.plan.conditions if each.id == name), None)
    if condition is None:
        return ""
    command = one_line(condition.command or "")
    return one_line(condition.criterion, 200) + ("" if command in said else f" (check: `{command}`)")


def _fitting(items: list[str], total: int, noun: str) -> list[str]:
    kept, room = [], _ROOM_FOR_FINDINGS
    for item in items:
        room -= len(item) + 1
        if room < 0:
            break
        kept.append(item)
    return kept if len(kept) == total else [*kept, f"And {count(total - len(kept), 'more ' + noun)}."]
