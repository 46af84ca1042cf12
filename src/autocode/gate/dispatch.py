"""One firing of the hook: finds out what there is to guard. What a quiet stop does not need is loaded later."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from autocode.gate import discovery
from autocode.gate.clock import SECONDS_TO_REMEMBER, Deadline, OutOfTime, within
from autocode.gate.event import Answer, Event

if TYPE_CHECKING:
    from autocode.gate.stop import Verify


def answer(event: Event, deadline: Deadline, verify: "Verify", fault: str = "") -> Answer:
    """`fault` is an error met before this call; it matters only where something is guarded."""
    if event.kind == "helper":
        return Answer()
    places = discovery.concerned(event)
    if event.kind == "prompt":
        from autocode.gate import always

        always.note_prompt(event, places)
        return Answer()
    if home := places.task_home():
        from autocode.gate.status import in_background

        with in_background(places.work_of(home)) as status:
            from autocode.gate import stop

            return stop.answer(stop.of_task(home, places, event, status), event, deadline, verify, fault)
    warnings: list[str] = []
    if event.kind != "deferred" and (event.always or places.with_a_turn(event.session)):
        from autocode.gate import always

        changed, warnings = always.changed_turn(event, places, deadline)
        if changed and event.kind == "stop":
            from autocode.gate import stop

            return stop.answer(stop.of_turn(changed), event, deadline, verify, fault)
    return _allow(event, places.candidates, warnings) if event.is_the_end else Answer()


def last_resort(event: Event, error: BaseException) -> Answer:
    """With no count to go by, only the host's own flag can end the loop."""
    from autocode.gate import block_message
    from autocode.gate.decision import GateState
    from autocode.process.credentials import Mask

    if event.kind != "stop":
        return Answer()
    cause = Mask(os.environ).text(block_message.cause(error))  # reading the workspace may be what failed
    if event.again:
        return Answer(message=f"autocode: the work is not done, and needs a person. The gate itself failed: {cause}")
    return Answer(block_message.for_agent(None, GateState(fault=cause)))


def _allow(event: Event, roots: list[Path], warnings: list[str]) -> Answer:
    """With what the user has yet to be told. If that cannot be marked as told, it must not cause a block."""
    from autocode.gate import ledger

    root = next((root for root in roots if warnings or ledger.read(root).notices), None)
    if root is None:
        return Answer()
    try:
        with within(SECONDS_TO_REMEMBER), ledger.edited(root) as kept:
            return Answer.allowing(event, kept.take_notices() + warnings)
    except (OSError, OutOfTime):
        return Answer(message="\n".join(ledger.read(root).notices + warnings))
