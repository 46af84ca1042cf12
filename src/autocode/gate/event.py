"""What a host tells its Stop hook. Whatever is missing or malformed counts for nothing."""

import json
from typing import Any, NamedTuple

_UNDER_WAY = ("running", "pending")


class Event(NamedTuple):
    cwd: str = ""
    session: str = ""
    subagent: str | None = None  # None for a Stop
    again: bool = False  # the agent went on because a hook blocked it, not because the user spoke
    in_background: bool = False

    @property
    def is_final(self) -> bool:
        """A subagent's stop ends only a part of the work, and what we say then does not reach the user."""
        return self.subagent is None

    @property
    def session_key(self) -> str:
        return json.dumps([self.session, self.subagent])


def read_event(data: bytes) -> Event:
    try:
        said = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return Event()
    if not isinstance(said, dict):
        return Event()
    subagent = _text(said, "agent_id") if said.get("hook_event_name") == "SubagentStop" else None
    work = said.get("background_tasks")
    return Event(
        cwd=_text(said, "cwd"),
        session=_text(said, "session_id"),
        subagent=subagent,
        again=said.get("stop_hook_active") is True,
        in_background=isinstance(work, list) and any(_is_under_way(each, subagent) for each in work),
    )


def _text(said: dict[str, Any], key: str) -> str:
    value = said.get(key)
    return value if isinstance(value, str) else ""


def _is_under_way(work: object, subagent: str | None) -> bool:
    """A subagent that runs in the background is itself on the list when it stops."""
    if not isinstance(work, dict) or (subagent and work.get("id") == subagent):
        return False
    return work.get("status") in _UNDER_WAY
