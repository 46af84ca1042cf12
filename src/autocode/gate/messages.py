"""What the user is told when an agent is let go."""

from autocode.gate.counts import MOST_BLOCKS, MOST_STALLS
from autocode.gate.decision import GateState, Outcome
from autocode.model.job import Job
from autocode.model.text import count, one_line
from autocode.record.verdict_file import VerdictSummary

_SHOWN = 3
_WHY: dict[Outcome, str] = {
    "waiting": "It waits for your approval.",
    "gave up": "The agent gave up:",
    "stalled": f"It needs a person: {MOST_STALLS} further attempts made no progress.",
    "block_limit": f"It needs a person: the agent was sent back {MOST_BLOCKS} times.",
    "suspended": "The gate guards it again once you have spoken and the source has changed.",
}


def for_user(outcome: Outcome, job: Job | None, state: GateState) -> str:
    verdict = state.verdict
    if outcome == "verified" and job and verdict:
        return _verified(job, verdict)
    lines = [f"autocode: {title(job)} is not done. {_WHY[outcome]} {one_line(state.gave_up, 1000)}".strip()]
    if outcome != "suspended":
        lines += _state(state)
    if outcome == "waiting" and verdict:
        lines.append(f"To decide, run `autocode approve {one_line(verdict.record)}` at a terminal.")
    return "\n".join(lines)


def title(job: Job | None) -> str:
    return f'the task "{one_line(job.plan.goal, 200)}"' if job else "the open task"


def dropped(job: Job | None) -> str:
    return f"autocode: {title(job)} was dropped with --force, and is not done."


def replaced(job: Job | None) -> str:
    return f"autocode: {title(job)} was replaced with --force before it was finished."


def _verified(job: Job, verdict: VerdictSummary) -> str:
    names = one_line(", ".join(condition.id for condition in job.plan.conditions))
    review = "with no review" if job.settings.engine == "none" else f"reviewed by the {job.settings.engine} engine"
    return (
        f"autocode: {title(job)} is verified. {count(verdict.conditions, 'condition')} met ({names})"
        f" against base {job.base[:12]}, {review}.\nRecord: {one_line(verdict.record)}"
    )


def _state(state: GateState) -> list[str]:
    verdict = state.verdict
    if verdict is None:
        late = "The verification takes longer than the hook may. Run `autocode verify`." if state.out_of_time else ""
        return [text for text in (state.fault, late) if text]
    findings = [f"- {one_line(f'{name}: {each.text}' if name else each.text)}" for name, each in verdict.findings]
    more = [f"And {count(len(findings) - _SHOWN, 'more finding')}."] if len(findings) > _SHOWN else []
    return [*findings[:_SHOWN], *more, f"Record: {one_line(verdict.record)}"]
