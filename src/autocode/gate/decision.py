"""Whether an agent may stop: a pure function of the gate's state, the event, and how the agent's attempts have gone."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from autocode.findings import OWN_TESTS_FAILED, REVIEW_DOUBT, SUITE_DEFERRED, UNTESTED_CHANGE
from autocode.gate.approvals import Rejection
from autocode.gate.event import Event
from autocode.gate.watched import SettingsEdit
from autocode.model.assessment import Finding
from autocode.model.job import Pins
from autocode.record.verdict_file import VerdictSummary

MOST_STALLS = 2
_MOST_REMEMBERED = 5000

# Only "blocked" holds the agent back, and only "verified" means that the work is done.
Outcome = Literal[
    "verified",
    "blocked",
    "waiting",  # only a person can settle what is left
    "gave up",
    "stalled",  # the last attempts made no progress
    "block_limit",
    "suspended",  # the agent was let go earlier, and there is no new work after a new prompt yet
]


class GateState(NamedTuple):
    """All that the gate knows at one stop."""

    pins: Pins | None = None  # the guard's; None when it is damaged
    tree: str = ""  # the working tree now; "" when it could not be read
    sealed: VerdictSummary | None = None  # the verdict on file, or the one just reached
    is_stale: bool = False  # something besides the tree has changed, such as a carried file
    gave_up: str = ""  # the agent's reason
    fault: str = ""  # why there is no verdict
    out_of_time: bool = False
    rejections: tuple[Rejection, ...] = ()
    edits: tuple[SettingsEdit, ...] = ()  # to our settings or our hook, and not yet approved
    is_unchanged: bool = False  # the tree is the turn's base, so there is nothing to verify

    @property
    def verdict(self) -> VerdictSummary | None:
        """The sealed verdict, if it speaks of this guard and this source."""
        if self.sealed is None or self.is_stale or self.fault or self.out_of_time:
            return None
        is_of_this_source = self.sealed.source.kind == "worktree" and self.sealed.source.tree == self.tree
        return self.sealed if is_of_this_source and self.sealed.pins == self.pins else None

    @property
    def findings(self) -> list[tuple[str, Finding]]:
        """The verdict's, each with its condition's id. That the suite has not run yet only follows from the others."""
        if self.verdict is None:
            return []
        causes = [(name, finding) for name, finding in self.verdict.findings if finding.code != SUITE_DEFERRED.code]
        return causes or list(self.verdict.findings)

    @property
    def is_verified(self) -> bool:
        return self.verdict is not None and self.verdict.passed and not self.edits

    @property
    def has_run_only_own_tests(self) -> bool:
        """They failed. An agent that stops again with no edit gets the whole suite, in which they may pass."""
        return any(finding.code == OWN_TESTS_FAILED.code for _, finding in self.findings)

    @property
    def is_up_to_a_person(self) -> bool:
        findings = [finding for _, finding in self.findings]
        if self.verdict or self.is_unchanged:
            findings += [edit.finding for edit in self.edits]
        return bool(findings) and not self.rejections and all(finding.is_for_a_person for finding in findings)


class Best(NamedTuple):
    """Both counts of failing tests are needed: the suite first runs, and can first fail, once the checks pass."""

    met: int
    failing_then: int  # the fewest with that many conditions met
    failing_ever: int

    def including(self, met: int, failing: int) -> "Best":
        failing_ever = min(self.failing_ever, failing)
        if met > self.met or (met == self.met and failing < self.failing_then):
            return Best(met, failing, failing_ever)
        return self._replace(failing_ever=failing_ever)


class Counts(NamedTuple):
    """How one agent's attempts have gone. Progress is more conditions met, or fewer tests failing, than ever before."""

    blocks: int = 0
    tries: int = 0  # stops since the last progress, with the one that made it
    best: Best | None = None
    let_go_at: str | None = None  # the source's tree when the agent gave up or was escalated
    sent_back: tuple[str, ...] = ()  # what the agent has been told once, and is not blocked for again
    suite_waited_at: str = ""  # the source's tree, if only the change's own tests ran at the last try

    def may_be_the_last_block(self, most_blocks: int) -> bool:
        return self.tries >= MOST_STALLS or self.blocks >= most_blocks

    def after_try(self, state: GateState) -> "Counts":
        """Running out of time counts towards the limit of blocks, but not as a lack of progress."""
        if state.out_of_time:
            return self
        if state.verdict is None:
            return self._replace(tries=self.tries + 1)
        met, failing = state.verdict.met, state.verdict.failing_tests
        best = self.best.including(met, failing) if self.best else Best(met, failing, failing)
        is_progress = best != self.best
        suite_waits = state.has_run_only_own_tests
        if self.suite_waited_at and not suite_waits:  # the whole suite's failures are counted for the first time
            best, is_progress = Best(best.met, failing, failing), state.tree != self.suite_waited_at
        tries = 1 if is_progress else self.tries + 1
        return self._replace(tries=tries, best=best, suite_waited_at=state.tree if suite_waits else "")

    def after_block(self, news: Iterable[str]) -> "Counts":
        sent_back = (*self.sent_back, *sorted(news))
        return self._replace(blocks=self.blocks + 1, sent_back=sent_back[-_MOST_REMEMBERED:])

    def anew(self, let_go_at: str | None = None) -> "Counts":
        """The turn is over, so a doubt about later work is sent back again."""
        return Counts(
            let_go_at=let_go_at, sent_back=tuple(item for item in self.sent_back if item != REVIEW_DOUBT.code)
        )


def needs_verifying(state: GateState, event: Event, counts: Counts) -> bool:
    if state.fault or state.out_of_time or state.gave_up or state.is_unchanged or _is_suspended(state, event, counts):
        return False
    return state.verdict is None or (_may_pass_later(state) and not state.rejections)


def decide(state: GateState, event: Event, counts: Counts) -> tuple[Outcome, Counts]:
    if state.is_verified:
        return "verified", Counts()
    if state.gave_up:
        return "gave up", counts.anew(let_go_at=state.tree)

    is_suspended = _is_suspended(state, event, counts)
    news = _told_once(state, event, counts) - set(counts.sent_back)
    if state.is_up_to_a_person and (is_suspended or not news or counts.blocks >= event.most_blocks):
        return "waiting", counts.anew()
    if is_suspended:
        return "suspended", counts
    if counts.let_go_at is not None:
        counts = counts.anew()
    if state.is_up_to_a_person:
        return "blocked", counts.after_block(news)

    counts = counts.after_try(state)
    if counts.tries > MOST_STALLS:
        return "stalled", counts.anew(let_go_at=state.tree)
    if counts.blocks >= event.most_blocks:
        return "block_limit", counts.anew(let_go_at=state.tree)
    return "blocked", counts.after_block(news)


def _told_once(state: GateState, event: Event, counts: Counts) -> set[str]:
    """What the agent is sent back for once, even where it would otherwise be let go."""
    if not state.is_up_to_a_person:
        return {rejection.id for rejection in state.rejections}
    subjects = set()
    for _, finding in state.findings:
        subjects |= {test.id for test in finding.changed}
        if finding.code == UNTESTED_CHANGE.code:
            subjects.add(finding.code)
        doubt = {finding.code, f"doubt at {state.tree}"}  # once in a turn, and once for a source
        if finding.code == REVIEW_DOUBT.code and doubt.isdisjoint(counts.sent_back):
            subjects |= doubt
    if not event.shows_messages:  # only the agent can tell the user that something waits
        subjects.add(f"not done at {state.tree}")
        subjects |= {edit.id for edit in state.edits}
    return subjects


def _is_suspended(state: GateState, event: Event, counts: Counts) -> bool:
    """An agent that was let go is guarded again after a new prompt and a new source, or after a person's no."""
    if any(rejection.id not in counts.sent_back for rejection in state.rejections):
        return False
    return counts.let_go_at is not None and (event.again or state.tree == counts.let_go_at)


def _may_pass_later(state: GateState) -> bool:
    """An outage can end. Beside any other finding, such as a reviewer's no, a new run would only ask that again."""
    findings = [finding for _, finding in state.findings if not finding.needs_approval]
    return bool(findings) and all(finding.retryable for finding in findings)
