"""Hears `autocode approve` as a prompt. It counts only in the conversation whose last stop listed what waits."""

import contextlib

from autocode.gate import messages
from autocode.gate.event import Event
from autocode.gate.ledger import Listed, edited_ledger, read_ledger
from autocode.gate.worktrees import Places
from autocode.model.errors import Refused
from autocode.record.secrets import workspace_mask


def hear(event: Event, places: Places) -> str:
    """Gives what the user is told now. Where the host cannot show that, the next stop tells them."""
    root = places.task_home() or places.checkout
    if root is None:
        return ""
    try:
        message = _approve(event, places)
    except Exception as error:
        message = f"autocode: nothing was approved. {messages.cause(error)}"
    message = workspace_mask(root).text(message)
    if event.answers_prompts:
        return message
    with contextlib.suppress(OSError), edited_ledger(root) as ledger:
        ledger.notices.append(message)
    return ""


def _approve(event: Event, places: Places) -> str:
    if not event.is_typed:
        raise Refused("The host says that this prompt was not typed by you.")
    listed = _last_listed(event, places)
    if listed is None:
        raise Refused("Nothing waits from this conversation's last stop. For other work, use a terminal.")
    from autocode.gate import approving  # slow to load

    return approving.approve_listed(listed)


def _last_listed(event: Event, places: Places) -> Listed | None:
    stops = filter(None, (read_ledger(root).stops.get(event.session_key) for root in places.candidates))
    last = max(stops, key=lambda stop: stop.answered_at, default=None)
    return last.listed if last else None
