"""Whether an agent may stop: a pure function of the task, the verdict, the source and the counts."""

from typing import Literal, NamedTuple

from autocode.gate.counts import Counts
from autocode.model.job import Pins
from autocode.record.verdict_file import VerdictSummary

Outcome = Literal["verified", "blocked", "waiting", "gave up", "stalled", "block_limit", "suspended"]


class GateState(NamedTuple):
    """All that the gate knows at one stop."""

    pins: Pins | None = None  # the task's; None when it is damaged
    tree: str = ""  # the working tree now; "" when it could not be read
    sealed: VerdictSummary | None = None  # the verdict on file, or the one just reached
    is_stale: bool = False  # something besides the tree has changed, such as a carried file
    gave_up: str = ""  # the agent's reason
    fault: str = ""  # why there is no verdict
    out_of_time: bool = False

    @property
    def verdict(self) -> VerdictSummary | None:
        """The verdict, if it speaks of this task and this source."""
        found = self.sealed
        if found is None or self.is_stale or self.fault or self.out_of_time:
            return None
        return (
            found if (found.pins, found.source.kind, found.source.tree) == (self.pins, "worktree", self.tree) else None
        )


def decide(state: GateState, again: bool, counts: Counts) -> tuple[Outcome, Counts]:
    """`again` is false when the user has spoken since the last stop. Only "blocked" holds the agent back."""
    verdict = state.verdict
    if verdict and verdict.passed:
        return "verified", Counts()
    if state.gave_up:
        return "gave up", Counts(let_go_at=state.tree)
    if verdict and _waits_for_a_person(verdict):
        return "waiting", Counts()
    if _is_suspended(state, again, counts):
        return "suspended", counts
    counts = _counted(state, counts if counts.let_go_at is None else Counts())
    if counts.is_stalled or counts.is_at_block_limit:
        return "stalled" if counts.is_stalled else "block_limit", Counts(let_go_at=state.tree)
    return "blocked", counts.after_block()


def needs_verifying(state: GateState, again: bool, counts: Counts) -> bool:
    if state.fault or state.out_of_time or state.gave_up or _is_suspended(state, again, counts):
        return False
    return state.verdict is None or _may_pass_later(state.verdict)


def _counted(state: GateState, counts: Counts) -> Counts:
    if state.verdict:
        return counts.after_result(state.verdict.met, state.verdict.failing_tests)
    return counts if state.out_of_time else counts.after_nothing()


def _is_suspended(state: GateState, again: bool, counts: Counts) -> bool:
    return counts.let_go_at is not None and (again or state.tree == counts.let_go_at)


def _waits_for_a_person(verdict: VerdictSummary) -> bool:
    return bool(verdict.findings) and all(each.needs_approval and each.level != "FAIL" for _, each in verdict.findings)


def _may_pass_later(verdict: VerdictSummary) -> bool:
    """An outage can end. Beside any other finding, such as a reviewer's no, a new run would only ask that again."""
    retryable = [each.retryable for _, each in verdict.findings if not each.needs_approval]
    return bool(retryable) and all(retryable)
