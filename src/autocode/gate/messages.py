"""What the user is told when an agent is let go."""

import json
from dataclasses import replace
from pathlib import Path

from autocode.gate import settings_edits
from autocode.gate.counts import MOST_STALLS
from autocode.gate.decision import GateState, Outcome, obstacles
from autocode.model.findings import Finding
from autocode.model.job import Job
from autocode.model.text import count, one_line
from autocode.record.secrets import workspace_mask
from autocode.record.verdict_file import VerdictSummary

_SHOWN = 3
_NO_SANDBOX = "Commands ran without a sandbox, since none works here; `autocode doctor` says why."
_WHY: dict[Outcome, str] = {
    "waiting": "It waits for you.",
    "gave up": "The agent gave up:",
    "stalled": f"It needs a person: {MOST_STALLS} further attempts made no progress.",
    "block_limit": "It needs a person: the agent has been sent back as often as it may be.",
    "suspended": "The gate guards it again once you have spoken and the source has changed.",
}


def masked(job: Job | None, state: GateState, home: Path) -> tuple[Job | None, GateState]:
    """What a message is made from, with secrets hidden before any text is cut short. A verdict is masked already."""
    hide = workspace_mask(job.root if job else home).text
    noes = tuple(no._replace(title=hide(no.title), reason=hide(no.reason)) for no in state.refusals)
    state = state._replace(gave_up=hide(state.gave_up), fault=hide(state.fault), refusals=noes)
    if job is None:
        return None, state
    conditions = tuple(
        replace(condition, criterion=hide(condition.criterion), command=condition.command and hide(condition.command))
        for condition in job.plan.conditions
    )
    settings = replace(job.settings, setup_command=hide(job.settings.setup_command or "") or None)
    return replace(
        job, plan=replace(job.plan, goal=hide(job.plan.goal), conditions=conditions), settings=settings
    ), state


def for_user(outcome: Outcome, job: Job | None, state: GateState) -> str:
    verdict = state.verdict
    caution = [_NO_SANDBOX] if job and verdict and outcome != "suspended" and _had_no_sandbox(job, verdict) else []
    if outcome == "verified" and job and verdict:
        return "\n".join([_verified(job, verdict), *caution, f"Record: {one_line(verdict.record)}"])
    lines = [f"autocode: {title(job)} is not done. {_WHY[outcome]} {one_line(state.gave_up, 1000)}".strip()]
    lines += [_item("", edit.finding) for edit in state.edits]
    if outcome != "suspended":
        lines += [*_state(state), *caution]
    findings = verdict.findings if verdict and outcome == "waiting" else ()
    if state.edits or any(finding.needs_approval for _, finding in findings):
        lines.append(f"To decide, run `autocode approve` at a terminal in {one_line(str(job.root if job else ''))}.")
    return "\n".join(lines)


def subject(job: Job | None) -> str:
    """Only a turn has a base that is no commit of the user's."""
    return "change" if job and job.objects else "task"


def title(job: Job | None) -> str:
    if job is None:
        return "the work"
    return f'the {"change for" if job.objects else "task"} "{one_line(job.plan.goal, 80 if job.objects else 200)}"'


def dropped(job: Job | None) -> str:
    return f"autocode: {title(job)} was dropped with --force, and is not done."


def replaced(job: Job | None) -> str:
    return f"autocode: {title(job)} was replaced with --force before it was finished."


def _verified(job: Job, verdict: VerdictSummary) -> str:
    names = one_line(", ".join(condition.id for condition in job.plan.conditions))
    review = "with no review" if job.settings.engine == "none" else f"reviewed by the {job.settings.engine} engine"
    base = "the tree as it was at your prompt" if job.objects else f"base {job.base[:12]}"
    said = f"{count(verdict.conditions, 'condition')} met ({names}) against {base}, {review}."
    if job.plan.auto:
        said = f"The tests hold against {base}, {review}. `autocode show` says whether any of them shows new behaviour."
    return f"autocode: {title(job)} is verified. {said}"


def _had_no_sandbox(job: Job, verdict: VerdictSummary) -> bool:
    """A user who has turned the sandbox off needs no reminder."""
    if job.settings.sandbox == "off":
        return False
    try:
        isolation = json.loads(Path(verdict.record, "verification.json").read_bytes())["dossier"]["isolation"]
    except (OSError, ValueError, TypeError, KeyError):
        return False
    return str(isolation).startswith("checkout")


def _state(state: GateState) -> list[str]:
    verdict = state.verdict
    if verdict is None:
        late = "The verification takes longer than the hook may. Run `autocode verify`." if state.out_of_time else ""
        return [text for text in (state.fault, late) if text]
    findings = [_item(name, finding) for name, finding in obstacles(verdict) if finding.code != settings_edits.CODE]
    more = [f"And {count(len(findings) - _SHOWN, 'more finding')}."] if len(findings) > _SHOWN else []
    return [*findings[:_SHOWN], *more, f"Record: {one_line(verdict.record)}"]


def _item(name: str, finding: Finding) -> str:
    """With the cure that only the user may choose, unless `autocode approve` will offer it."""
    cure = "" if finding.needs_approval else one_line(finding.option)
    return f"- {one_line(f'{name}: {finding.description}' if name else finding.description)} {cure}".rstrip()
