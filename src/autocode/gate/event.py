"""One firing of the hook, in no host's own words: what the host tells it, how long it may take, and what it answers."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple, NoReturn

if TYPE_CHECKING:  # most firings never load the settings
    from autocode.model.settings import EngineName

MOST_BLOCKS = 8
SECONDS_TO_REMEMBER = 10  # for writing the ledger, which may happen after the deadline
APPROVAL = "autocode approve"  # typed as a prompt, it says yes to what the last stop listed
_LONGEST_ALARM = 86_400.0

Kind = Literal[
    "prompt",
    "stop",  # the agent claims that the work is finished
    "deferred",  # a stop from which running work will wake the agent
    "paused",  # a stop in plan mode, or one that the user pressed
    "helper",  # a stop of the host's own machinery
]


class Event(NamedTuple):
    kind: Kind = "stop"
    cwd: str = ""
    project: str = ""  # where the host was started, if it says so
    roots: tuple[str, ...] = ()  # the folders of a workspace that has several
    session: str = ""
    subagent: str | None = None  # None for the conversation itself
    prompt: str = ""
    engine: "EngineName | None" = None  # the host's own CLI, whose provider already sees the code
    again: bool = False  # the agent went on because a hook blocked it, not because the user spoke
    is_again_sure: bool = True  # false where `again` only says that there was a block at some time
    shows_messages: bool = True  # false where only the agent can tell the user that the work is not done
    most_blocks: int = MOST_BLOCKS
    always: bool = False  # the hook's entry guards every turn
    entry: str = ""  # tells the entries in the host's settings apart when several fire for one stop
    fired_at: float = 0.0
    only_tasks: bool = False  # the hook's entry hears prompts for approvals alone, and guards no turn
    prompt_event: str = ""  # the host's name for it
    is_typed: bool = True  # false where the host says that the prompt comes from a schedule or from another agent
    schedules_approval: bool = False  # the host will send the words of an approval by itself
    answers_prompts: bool = True  # false where our answer to a prompt reaches nobody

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
    """With neither field, the stop is allowed silently."""

    reason: str = ""  # blocks the stop, and goes to the agent
    message: str = ""  # goes to the user

    @classmethod
    def allowing(cls, event: Event, notices: list[str], outcome: str = "") -> "Answer":
        """The notices will not come up again, so where the host shows no message, the agent passes them on."""
        message = "\n".join(filter(None, [*notices, outcome]))
        if notices and not event.shows_messages:
            return cls(f"autocode: change nothing more, but tell the user this, and then stop again.\n{message}")
        return cls(message=message)


class Deadline:
    """The hook must answer by then, because a host takes a hook that times out as permission to stop."""

    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._at - time.monotonic()


class DeadlinePassed(BaseException):
    """Like KeyboardInterrupt, it must pass every handler of ordinary errors on its way up."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Interrupts blocking work, such as a wait for Git or for a lock. Do not use it around an event loop."""
    previous_handler = signal.signal(signal.SIGALRM, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 0.001), _LONGEST_ALARM))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


def _interrupt(*_: object) -> NoReturn:
    raise DeadlinePassed
