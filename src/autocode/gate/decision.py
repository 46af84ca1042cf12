"""Whether an agent may stop: a pure function of the task, the verdict, the source and the counts."""

from typing import Literal, NamedTuple

from autocode.gate.counts import Counts
from autocode.gate.event import Event
from autocode.gate.settings_edits import Edit
from autocode.model.findings import Finding
from autocode.model.job import Pins
from autocode.record.verdict_file import VerdictSummary

Outcome = Literal["verified", "blocked", "waiting", "gave up", "stalled", "block_limit", "suspended"]

UNTESTED = "untested-change"
_SUITE_DEFERRED = "suite-deferred"


class Refusal(NamedTuple):
    """A person's no to something in the verdict."""

    id: str  # differs for each time that it was said
    title: str
    reason: str


class GateState(NamedTuple):
    """All that the gate knows at one stop."""

    pins: Pins | None = None  # the task's; None when it is damaged
    tree: str = ""  # the working tree now; "" when it could not be read
    sealed: VerdictSummary | None = None  # the verdict on file, or the one just reached
    is_stale: bool = False  # something besides the tree has changed, such as a carried file
    gave_up: str = ""  # the agent's reason
    fault: str = ""  # why there is no verdict
    out_of_time: bool = False
    refusals: tuple[Refusal, ...] = ()
    edits: tuple[Edit, ...] = ()  # to our settings or our hook, and not yet approved
    is_unchanged: bool = False  # the tree is the turn's base, so there is nothing to verify

    @property
    def verdict(self) -> VerdictSummary | None:
        """The verdict, if it speaks of this task and this source."""
        found = self.sealed
        if found is None or self.is_stale or self.fault or self.out_of_time:
            return None
        return (
            found if (found.pins, found.source.kind, found.source.tree) == (self.pins, "worktree", self.tree) else None
        )

    @property
    def is_verified(self) -> bool:
        return self.verdict is not None and self.verdict.passed and not self.edits

    @property
    def is_up_to_a_person(self) -> bool:
        findings = [finding for _, finding in obstacles(self.verdict)] if self.verdict else []
        if self.verdict or self.is_unchanged:
            findings += [edit.finding for edit in self.edits]
        return bool(findings) and not self.refusals and all(map(is_for_a_person, findings))


def obstacles(verdict: VerdictSummary) -> list[tuple[str, Finding]]:
    """That the suite has not run yet only follows from the other findings."""
    return [pair for pair in verdict.findings if pair[1].code != _SUITE_DEFERRED] or list(verdict.findings)


def is_for_a_person(finding: Finding) -> bool:
    """An approval, a cure that only the user may choose, or whether code may go without a test."""
    is_the_users_choice = bool(finding.option) and not finding.remedy
    return finding.level != "FAIL" and (finding.needs_approval or is_the_users_choice or finding.code == UNTESTED)


def decide(state: GateState, event: Event, counts: Counts) -> tuple[Outcome, Counts]:
    """Only "blocked" holds the agent back."""
    if state.is_verified:
        return "verified", Counts()
    if state.gave_up:
        return "gave up", counts.anew(let_go_at=state.tree)
    is_suspended, news = _is_suspended(state, event, counts), _news(state, event) - set(counts.sent_back)
    if state.is_up_to_a_person and (is_suspended or not news or counts.blocks >= event.most_blocks):
        return "waiting", counts.anew()
    if is_suspended:
        return "suspended", counts
    counts = counts if counts.let_go_at is None else counts.anew()
    if state.is_up_to_a_person:
        return "blocked", counts.after_block(news)
    counts = _counted(state, counts)
    if counts.is_stalled or counts.blocks >= event.most_blocks:
        return "stalled" if counts.is_stalled else "block_limit", counts.anew(let_go_at=state.tree)
    return "blocked", counts.after_block(news)


def needs_verifying(state: GateState, event: Event, counts: Counts) -> bool:
    if state.fault or state.out_of_time or state.gave_up or state.is_unchanged or _is_suspended(state, event, counts):
        return False
    return state.verdict is None or (_may_pass_later(state.verdict) and not state.refusals)


def _news(state: GateState, event: Event) -> set[str]:
    """What the agent is told once, even where it would otherwise be let go."""
    if not state.is_up_to_a_person:
        return {refusal.id for refusal in state.refusals}
    findings = [each for _, each in state.verdict.findings] if state.verdict else []
    news = {test.id for each in findings for test in each.changed} | ({each.code for each in findings} & {UNTESTED})
    return news if event.shows_messages else news | {f"not done at {state.tree}", *(edit.id for edit in state.edits)}


def _counted(state: GateState, counts: Counts) -> Counts:
    if state.verdict:
        return counts.after_result(state.verdict.met, state.verdict.failing_tests)
    return counts if state.out_of_time else counts.after_nothing()


def _is_suspended(state: GateState, event: Event, counts: Counts) -> bool:
    if any(refusal.id not in counts.sent_back for refusal in state.refusals):
        return False
    return counts.let_go_at is not None and (event.again or state.tree == counts.let_go_at)


def _may_pass_later(verdict: VerdictSummary) -> bool:
    """An outage can end. Beside any other finding, such as a reviewer's no, a new run would only ask that again."""
    retryable = [each.retryable for _, each in obstacles(verdict) if not each.needs_approval]
    return bool(retryable) and all(retryable)
