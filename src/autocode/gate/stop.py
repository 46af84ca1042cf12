"""One stop of an agent that has work to answer for: load the guard, look, verify if needed, decide, and answer."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from autocode.gate import approvals, guards, messages, storage, turn_end, unfinished, watched, working_tree
from autocode.gate.decision import Counts, GateState, Outcome, decide, needs_verifying
from autocode.gate.event import SECONDS_TO_REMEMBER, Answer, Deadline, DeadlinePassed, Event, within
from autocode.gate.guards import DamagedTask, Guard
from autocode.gate.ledger import LastStop, Ledger, Listed, edited_ledger, read_ledger
from autocode.gate.turn_end import StoppedTurn
from autocode.gate.working_tree import PendingStatus
from autocode.gate.worktrees import Places
from autocode.git.snapshot import nested_repository
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.process import seal
from autocode.process.installation import state_home
from autocode.record import verdict_file
from autocode.record.secrets import workspace_mask
from autocode.record.verdict_file import VerdictSummary


class Stop(NamedTuple):
    """What is known of a stop even if its guard cannot be loaded."""

    event: Event
    places: Places
    home: Path  # the checkout whose ledger counts it
    changed: StoppedTurn | None = None  # None under an open task
    fault: str = ""  # an error of the hook's own, such as a wrong flag

    @property
    def turn_id(self) -> str:
        return self.changed.turn.id if self.changed else ""


def answer(stop: Stop, deadline: Deadline, status: PendingStatus | None = None) -> Answer:
    if stop.event.kind != "stop":  # it claims nothing, but `task status` shows that the hook has fired
        with within(SECONDS_TO_REMEMBER), edited_ledger(stop.home) as ledger:
            ledger.fired_at, ledger.outcome = verdict_file.now(), stop.event.kind
        return Answer()

    guard, state = _examine(stop, deadline, status)
    try:
        with within(SECONDS_TO_REMEMBER), edited_ledger(stop.home) as ledger:
            return _settle(stop, guard, state, ledger)
    except (OSError, DeadlinePassed) as error:
        # Counts that cannot be written would never run out, so the gate blocks once and then escalates.
        counts, last = read_ledger(stop.home).recall(stop.event.session_key, stop.turn_id)
        outcome, counts = decide(state, last.corrected(stop.event), counts)
        if outcome == "blocked" and stop.event.again:
            return messages.last_resort(stop.event, error)
        return _worded(stop, guard, state, outcome, counts, notices=[])


def _examine(stop: Stop, deadline: Deadline, status: PendingStatus | None) -> tuple[Guard | None, GateState]:
    """If a step fails, the state keeps what the earlier steps learned, such as a give-up, and gains the cause."""
    guard, state = None, GateState()
    try:
        with within(deadline.left):
            guard = _load(stop)
            state = GateState(gave_up=storage.give_up_reason(guard.job.root, guard.id))
            state = state._replace(edits=watched.keep_edits(guard.job.root, guards.accepted_files(guard)))
            state = guards.look(guard, state.edits, status)._replace(fault=stop.fault)
        if not state.is_verified and _needs_verifying(stop, state):
            state = _verify_once(stop, guard, state, deadline)
    except (DeadlinePassed, KeyboardInterrupt):
        return guard, state._replace(out_of_time=True)
    except Exception as error:
        return guard, state._replace(fault=messages.cause(error))
    return guard, state


def _load(stop: Stop) -> Guard:
    if stop.changed:
        guard = guards.of_turn(stop.home, stop.changed.turn, stop.event.engine)
        return guard if stop.event.is_final else guards.for_a_subagent(guard)
    task = guards.of_task(stop.home, stop.places.work_of(stop.home))
    if task is None:
        raise DamagedTask("The open task cannot be read.")
    return task


def _needs_verifying(stop: Stop, state: GateState) -> bool:
    counts, last = read_ledger(stop.home).recall(stop.event.session_key, stop.turn_id)
    is_answered = state.verdict is not None and last.includes(stop.event, state.tree)
    return not is_answered and needs_verifying(state, last.corrected(stop.event), counts)


def _verify_once(stop: Stop, guard: Guard, state: GateState, deadline: Deadline) -> GateState:
    """Of two hooks at once, the second waits, and then finds the verdict of the first."""
    with contextlib.ExitStack() as lock:
        with within(deadline.left):
            lock.enter_context(storage.locked(stop.home, "verifying"))
            if verdict_file.read(guard.job.verdict_file) != state.sealed:
                state = guards.look(guard, watched.keep_edits(guard.job.root, guards.accepted_files(guard)))
        if not _needs_verifying(stop, state):
            return state
        job = replace(guard.job, waiting=tuple(edit.finding for edit in state.edits))
        verdict = verify(job, stop.home, deadline, checks_first=not state.has_run_only_own_tests)
    state = state._replace(tree=verdict.source.tree, sealed=verdict, is_stale=False)
    return guards.with_rejections(guard.job.root, state)


def verify(job: Job, home: Path, deadline: Deadline, checks_first: bool) -> VerdictSummary:
    """This is the only step that loads more than the standard library."""
    import anyio

    from autocode.gate import housekeeping
    from autocode.pipeline import verify as pipeline
    from autocode.process import signals

    notices: list[str] = []

    async def until_the_deadline() -> VerdictSummary | None:
        with anyio.move_on_after(deadline.left):
            with_approvals = replace(job, approved=approvals.approved(job))
            record = await pipeline.verify(with_approvals, task_pins=job.pins, checks_first=checks_first)
            housekeeping.after_verifying(job, record)
            notices.extend(record.verification.notices)
            return verdict_file.summarize(record.verification, str(record.folder))
        return None

    verdict = signals.run(until_the_deadline)
    if verdict is None:
        raise DeadlinePassed
    if notices:
        with contextlib.suppress(OSError), edited_ledger(home) as ledger:
            ledger.notices += (f"autocode: {notice}" for notice in notices)
    if verdict.passed and seal.load_key() is None:
        raise Trouble(f"The verdict cannot be sealed: the key in {state_home()} is damaged or out of reach.")
    return verdict


def _settle(stop: Stop, guard: Guard | None, state: GateState, ledger: Ledger) -> Answer:
    """Decides and remembers, under the ledger's lock."""
    event = stop.event
    if stop.changed is None and not storage.has_task(stop.home):  # another hook has closed it, or a person dropped it
        return Answer.allowing(event, ledger.take_notices() if event.is_final else [])
    if guard and guard.kind == "task" and not guards.is_still_open(guard):
        state = GateState(fault="The task was replaced during its verification.")

    counts, last = ledger.recall(event.session_key, stop.turn_id)
    if last.includes(event, state.tree):  # the stop has been decided, and counts once however many entries fire
        ledger.remember(event.session_key, counts, last._replace(entries=tuple({*last.entries, event.entry})))
        return _worded(stop, guard, state, "blocked", counts, notices=[]) if last.blocked else Answer()

    # A file that Git filters can look changed until the tree is captured. Then there is nothing to decide.
    outcome: Outcome | None = None
    if not state.is_unchanged or state.gave_up or state.edits:
        outcome, counts = decide(state, last.corrected(event), counts)
    this_stop = LastStop(stop.turn_id, state.tree, event.again, outcome == "blocked", time.time(), (event.entry,))
    ledger.remember(event.session_key, counts, this_stop._replace(listed=_listed(event, guard, state, outcome)))
    ledger.fired_at, ledger.outcome = verdict_file.now(), outcome or "unchanged"

    if event.is_final:
        _record(stop, guard, outcome)
    notices = []
    if event.is_final and outcome != "blocked":
        notices = ledger.take_notices() + _unverified(stop, guard, outcome)
        with contextlib.suppress(OSError):  # a note that stays only has the user told once more
            storage.give_up_file(guard.job.root if guard else stop.home).unlink()
    return _worded(stop, guard, state, outcome, counts, notices) if outcome else Answer.allowing(event, notices)


def _listed(event: Event, guard: Guard | None, state: GateState, outcome: Outcome | None) -> Listed | None:
    """What the user can approve with their next prompt."""
    if guard is None or outcome in ("blocked", None) or not event.is_final or event.schedules_approval:
        return None
    items = [edit.item for edit in state.edits]
    if state.verdict and outcome == "waiting":
        items += approvals.waiting(replace(state.verdict, findings=tuple(messages.shown_to_the_user(state))))
    record = state.verdict.record if state.verdict else ""
    return Listed(str(guard.job.root), record, tuple(item.id for item in items)) if items else None


def _unverified(stop: Stop, guard: Guard | None, outcome: Outcome | None) -> list[str]:
    """A task does not know which nested repositories are the agent's work, so its end names them all."""
    if stop.changed:
        return stop.changed.unverified
    if guard and outcome == "verified":
        with contextlib.suppress(Refused, Trouble):
            return [f"autocode: {nested_repository(name)}" for name in working_tree.observe(guard.job.root).nested]
    return []


def _record(stop: Stop, guard: Guard | None, outcome: Outcome | None) -> None:
    if stop.changed:
        if guard and outcome in ("verified", None):  # any earlier work is fixed or undone
            unfinished.forget(stop.home, (*guard.earlier_turns, guard.id))
        elif outcome != "blocked":
            guards.let_go(stop.home, stop.changed.turn, guard)
        turn_end.record_stop(stop.changed, outcome or "")
        return
    if outcome != "blocked":
        turn_end.end_turns(stop.event.session, stop.places, Deadline(SECONDS_TO_REMEMBER / 2))
    if outcome == "verified":
        guards.close_task(stop.home)


def _can_approve_by_prompt(event: Event, guard: Guard | None) -> bool:
    """Where the host shows no message, ours may go through the agent, which is never told of this way."""
    if guard is None or not event.shows_messages or not event.is_final or event.schedules_approval:
        return False
    return event.always or guard.kind == "turn" or watched.has_hook(guard.watched, event.prompt_event)


def _worded(
    stop: Stop, guard: Guard | None, state: GateState, outcome: Outcome, counts: Counts, notices: list[str]
) -> Answer:
    event = stop.event
    if outcome == "verified" and not event.is_final:
        return Answer()
    mask = workspace_mask(guard.job.root if guard else stop.home)
    guard, state = messages.masked_guard(guard, mask), messages.masked_state(state, mask)
    if outcome != "blocked":
        message = messages.for_user(outcome, guard, state, can_type=_can_approve_by_prompt(event, guard))
        return Answer.allowing(event, notices, message)
    may_be_the_last = counts.may_be_the_last_block(event.most_blocks) or state.is_up_to_a_person
    return Answer(messages.for_agent(guard, state, must_tell=may_be_the_last and not event.shows_messages))
