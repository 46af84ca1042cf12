"""What a host tells the hook, and what the hook answers, in no host's own words."""

import json
from typing import Literal, NamedTuple

from autocode.gate.counts import MOST_BLOCKS

# "stop" claims that the work is finished. "deferred" is a stop that running work will wake, "paused" one in plan mode
# or one that the user pressed, and "helper" comes from the host's own machinery.
Kind = Literal["prompt", "stop", "deferred", "paused", "helper"]


class Event(NamedTuple):
    kind: Kind = "stop"
    cwd: str = ""
    project: str = ""  # where the host was started, if it says so
    session: str = ""
    subagent: str | None = None  # None for the conversation itself
    prompt: str = ""
    again: bool = False  # the agent went on because a hook blocked it, not because the user spoke
    is_again_sure: bool = True  # false where `again` only says that there was a block at some time
    shows_messages: bool = True  # false where only the agent can tell the user that the work is not done
    most_blocks: int = MOST_BLOCKS
    always: bool = False  # the entry guards every turn
    entry: str = ""  # tells the entries apart when several fire for one stop
    fired_at: float = 0.0

    @property
    def is_final(self) -> bool:
        """A subagent's stop ends only a part of the work, and what we say then does not reach the user."""
        return self.subagent is None

    @property
    def is_the_end(self) -> bool:
        """The conversation itself says that its turn is finished."""
        return self.kind == "stop" and self.is_final

    @property
    def session_key(self) -> str:
        return json.dumps([self.session, self.subagent])


class Answer(NamedTuple):
    """With neither, the stop is allowed silently."""

    reason: str = ""  # blocks the stop, and goes to the agent
    message: str = ""  # goes to the user

    @classmethod
    def allowing(cls, event: Event, notices: list[str], outcome: str = "") -> "Answer":
        """The notices will not come up again, so where the host shows no message, the agent passes them on."""
        message = "\n".join(filter(None, [*notices, outcome]))
        if notices and not event.shows_messages:
            return cls(f"autocode: change nothing more, but tell the user this, and then stop again.\n{message}")
        return cls(message=message)
