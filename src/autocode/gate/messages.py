"""What the user is told when an agent is let go."""

from autocode.gate.counts import MOST_STALLS
from autocode.gate.decision import GateState, Outcome, obstacles
from autocode.model.findings import Finding
from autocode.model.job import Job
from autocode.model.text import count, one_line
from autocode.record.verdict_file import VerdictSummary

_SHOWN = 3
_WHY: dict[Outcome, str] = {
    "waiting": "It waits for you.",
    "gave up": "The agent gave up:",
    "stalled": f"It needs a person: {MOST_STALLS} further attempts made no progress.",
    "block_limit": "It needs a person: the agent has been sent back as often as it may be.",
    "suspended": "The gate guards it again once you have spoken and the source has changed.",
}


def for_user(outcome: Outcome, job: Job | None, state: GateState) -> str:
    verdict = state.verdict
    if outcome == "verified" and job and verdict:
        return _verified(job, verdict)
    lines = [f"autocode: {title(job)} is not done. {_WHY[outcome]} {one_line(state.gave_up, 1000)}".strip()]
    if outcome != "suspended":
        lines += _state(state)
    if outcome == "waiting" and verdict and any(finding.needs_approval for _, finding in verdict.findings):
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
    return f"autocode: {title(job)} is verified. {said}\nRecord: {one_line(verdict.record)}"


def _state(state: GateState) -> list[str]:
    verdict = state.verdict
    if verdict is None:
        late = "The verification takes longer than the hook may. Run `autocode verify`." if state.out_of_time else ""
        return [text for text in (state.fault, late) if text]
    findings = [_item(name, each) for name, each in obstacles(verdict)]
    more = [f"And {count(len(findings) - _SHOWN, 'more finding')}."] if len(findings) > _SHOWN else []
    return [*findings[:_SHOWN], *more, f"Record: {one_line(verdict.record)}"]


def _item(name: str, finding: Finding) -> str:
    """With the cure that only the user may choose, unless `autocode approve` will offer it."""
    cure = "" if finding.needs_approval else one_line(finding.option)
    return f"- {one_line(f'{name}: {finding.text}' if name else finding.text)} {cure}".rstrip()
