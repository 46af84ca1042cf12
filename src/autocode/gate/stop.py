"""One stop of an agent that has work to answer for: gets a verdict if one is needed, decides, and remembers."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from autocode.gate import approvals, give_up, ledger, messages, settings_edits, storage, task_settings, tasks
from autocode.gate.clock import SECONDS_TO_REMEMBER, Deadline, OutOfTime, within
from autocode.gate.counts import Counts
from autocode.gate.decision import GateState, Outcome, decide, needs_verifying
from autocode.gate.discovery import Places
from autocode.gate.dispatch import last_resort
from autocode.gate.event import Answer, Event
from autocode.gate.ledger import LastStop, Ledger
from autocode.gate.state import read_state
from autocode.gate.status import PendingStatus
from autocode.gate.tasks import DamagedTask, Task
from autocode.model.job import Job
from autocode.record import verdict_file

if TYPE_CHECKING:
    from autocode.gate.always import ChangedTurn

Verify = Callable[[Job, Deadline], verdict_file.VerdictSummary | None]  # None when the time ran out


class Guarded(NamedTuple):
    """An open task, or a turn."""

    home: Path  # the checkout whose ledger counts its stops
    load: Callable[[], Task | None]  # None once it has been closed
    record: Callable[[Outcome | None], None]  # hears how a final stop was answered; None when nothing had changed
    turn: str = ""
    status: PendingStatus | None = None


def answer(guarded: Guarded, event: Event, deadline: Deadline, verify: Verify, fault: str) -> Answer:
    stop = _Stop(guarded, event, deadline, verify)
    return stop.answer(fault) if event.kind == "stop" else stop.pass_over()


def of_task(home: Path, places: Places, event: Event, status: PendingStatus) -> Guarded:
    if places.with_a_turn(event.session):
        from autocode.gate.always import keep_settings_edits

        keep_settings_edits(event, places)

    def record(outcome: Outcome | None) -> None:
        if outcome != "blocked" and places.with_a_turn(event.session):
            from autocode.gate.always import end_turns

            end_turns(event, places, Deadline(SECONDS_TO_REMEMBER / 2))
        if outcome == "verified":
            tasks.close(home)

    return Guarded(home, lambda: tasks.pinned(home, places.work_of(home)), record, status=status)


def of_turn(changed: "ChangedTurn") -> Guarded:
    from autocode.gate.always import record_stop
    from autocode.gate.turn_task import task_of

    def record(outcome: Outcome | None) -> None:
        record_stop(changed, outcome or "", ends=outcome != "blocked")

    return Guarded(changed.root, lambda: task_of(changed.root, changed.turn), record, changed.turn.id)


class _Stop:
    def __init__(self, guarded: Guarded, event: Event, deadline: Deadline, verify: Verify) -> None:
        self.guarded = guarded
        self.event = event
        self.deadline = deadline
        self.verify = verify
        self.task: Task | None = None
        self.state = GateState()

    def pass_over(self) -> Answer:
        """For a stop that claims nothing. `task status` still shows that the hook has fired."""
        with within(SECONDS_TO_REMEMBER), ledger.edited(self.guarded.home) as kept:
            kept.fired_at, kept.outcome = verdict_file.now(), self.event.kind
        return Answer()

    def answer(self, fault: str) -> Answer:
        self._examine(fault)
        try:
            with within(SECONDS_TO_REMEMBER), ledger.edited(self.guarded.home) as kept:
                return self._settle(kept)
        except (OSError, OutOfTime) as error:
            return self._unremembered(error)

    def _examine(self, fault: str) -> None:
        try:
            self._look(self.guarded.status)
            self.state = self.state._replace(fault=fault)
            if self._needs_verifying():
                self._verify_alone()
        except (OutOfTime, KeyboardInterrupt):
            self.state = self.state._replace(out_of_time=True)
        except Exception as error:
            from autocode.gate.block_message import cause

            self.state = self.state._replace(fault=cause(error))

    def _look(self, status: PendingStatus | None = None) -> None:
        with within(self.deadline.left):
            self.task = self.guarded.load()
            if self.task is None:
                raise DamagedTask("The open task cannot be read.")
            root = self.task.job.root
            self.state = GateState(gave_up=give_up.reason(root, self.task.id))  # in case looking fails
            self.state = self.state._replace(edits=settings_edits.keep(root, task_settings.accepted(self.task)))
            self.state = read_state(self.task, status, self.state.edits)

    def _recall(self, kept: Ledger) -> tuple[Event, Counts, LastStop]:
        counts, last = kept.recall(self.event.session_key, self.guarded.turn)
        again = self.event.again if self.event.is_again_sure else last.blocked
        return self.event._replace(again=again), counts, last

    @property
    def _is_unchanged(self) -> bool:
        """A file that Git filters can look changed until the tree is captured."""
        return self.state.is_unchanged and not (self.state.gave_up or self.state.edits)

    def _needs_verifying(self) -> bool:
        event, counts, last = self._recall(ledger.read(self.guarded.home))
        is_answered = self.state.verdict is not None and last.includes(self.event, self.state.tree)
        return not is_answered and needs_verifying(self.state, event, counts)

    def _verify_alone(self) -> None:
        """Of two hooks at once, the second waits, and then finds the verdict of the first."""
        with ExitStack() as held:
            with within(self.deadline.left):
                held.enter_context(storage.locked(self.guarded.home, "verifying"))
            if self.task and verdict_file.read(self.task.job.verdict_file) != self.state.sealed:
                self._look()
            if self.task is None or not self._needs_verifying():
                return
            job = replace(self.task.job, waiting=tuple(edit.finding for edit in self.state.edits))
            if (reached := self.verify(job, self.deadline)) is None:
                raise OutOfTime
            refusals = approvals.refusals(job.root, reached, self.state.edits)
            self.state = self.state._replace(
                tree=reached.source.tree, sealed=reached, is_stale=False, refusals=refusals
            )

    def _settle(self, kept: Ledger) -> Answer:
        if not self.guarded.turn and not self._task_is_still_open():
            return Answer.allowing(self.event, kept.take_notices() if self.event.is_final else [])
        event, counts, last = self._recall(kept)
        if last.includes(self.event, self.state.tree):
            kept.remember(event.session_key, counts, last._replace(entries=tuple({*last.entries, event.entry})))
            return self._said("blocked", counts, []) if last.blocked else Answer()
        outcome, counts = (None, counts) if self._is_unchanged else decide(self.state, event, counts)
        this = (self.guarded.turn, self.state.tree, self.event.again, outcome == "blocked", time.time())
        kept.remember(event.session_key, counts, LastStop(*this, entries=(event.entry,)))
        kept.fired_at, kept.outcome = verdict_file.now(), outcome or "unchanged"
        if event.is_final:
            self.guarded.record(outcome)
        if outcome == "blocked" or not event.is_final:
            return self._said(outcome, counts, [])
        give_up.forget(self.task.job.root if self.task else self.guarded.home)
        return self._said(outcome, counts, kept.take_notices())

    def _task_is_still_open(self) -> bool:
        """Another hook may have closed it meanwhile, or someone may have dropped or replaced it."""
        try:
            current = self.guarded.load()
        except DamagedTask:
            current = None
        if (current and current.id) != (self.task and self.task.id):
            self.state = GateState(fault="The task was replaced during its verification.")
        return storage.has_task(self.guarded.home)

    def _unremembered(self, error: BaseException) -> Answer:
        kept = ledger.read(self.guarded.home)
        event, counts, _ = self._recall(kept)
        outcome, counts = decide(self.state, event, counts)
        if outcome == "blocked" and self.event.again:
            return last_resort(self.event, error)
        return self._said(outcome, counts, [])

    def _said(self, outcome: Outcome | None, counts: Counts, notices: list[str]) -> Answer:
        if outcome is None or (outcome == "verified" and not self.event.is_final):
            return Answer.allowing(self.event, notices)
        job, state = messages.masked(self.task.job if self.task else None, self.state, self.guarded.home)
        if outcome == "blocked":
            from autocode.gate import block_message

            is_last = counts.may_be_the_last_block(self.event.most_blocks) or self.state.is_up_to_a_person
            return Answer(block_message.for_agent(job, state, must_tell=is_last and not self.event.shows_messages))
        return Answer.allowing(self.event, notices, messages.for_user(outcome, job, state))
