"""The agents that can be gated. Each has a module here, which is loaded only when it is needed."""

import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from autocode.gate.event import APPROVAL, Answer, Event, Kind

if TYPE_CHECKING:  # most firings never load the settings
    from autocode.model.settings import EngineName

NAMES = ("claude", "codex", "gemini", "cursor", "copilot", "opencode")
TIMEOUT = 600  # seconds, above the gate's own deadline
SKILL = "skills/autocode-verify/SKILL.md"  # a skill called `verify` would hide Claude Code's own

Document = dict[str, Any]
Role = Literal["stop", "subagent", "prompt"]

_WAKES_THE_SESSION = ("subagent", "workflow", "teammate")  # a shell or a monitor may run for ever
_NOT_THE_USERS = ("<task-notification>", "<teammate-message")  # another agent's reply, which arrives as a prompt
_FROM_A_PERSON = ("", "user", "sdk")  # the `source` of a prompt; an editor's extension sends "sdk"
_APPROVAL_IS_HANDLED = (
    "The user's message was for autocode's hook, which has dealt with it. Do not run it as a command."
    " Tell the user this result in a sentence:"
)


class Host(Protocol):
    """The defaults are the forms of Claude Code, which the other hosts have adopted to a varying degree."""

    title: str
    engine: "EngineName | None"  # its CLI as a reviewer
    settings: str  # the project's file that holds the hooks
    files: Mapping[str, str]  # the files that we write whole, each with its template
    events: Mapping[Role, str] = {"stop": "Stop", "subagent": "SubagentStop", "prompt": "UserPromptSubmit"}
    flags: tuple[str, ...] = ()  # of `autocode gate`
    deny: tuple[str, ...] = ()  # rules that go in the settings
    header: Mapping[str, Any] = {}  # keys that the settings file must have
    switches: tuple[str, ...] = ()  # dotted keys of its settings that can turn hooks off
    has_groups: bool = True  # each event lists groups of hooks, not hooks

    def parse_event(self, payload: Document) -> Event:
        """Whatever is missing or malformed counts for nothing."""
        name = payload.get("hook_event_name")
        is_subagent = name is not None and name == self.events.get("subagent")
        subagent = text(payload, "agent_id", "agent_name") if is_subagent else None
        prompt = text(payload, "prompt")
        return Event(
            kind="prompt" if name == self.events["prompt"] else _kind_of_stop(payload, subagent),
            cwd=text(payload, "cwd"),
            project=os.environ.get("CLAUDE_PROJECT_DIR", ""),
            session=text(payload, "session_id"),
            subagent=subagent,
            prompt="" if prompt.lstrip().startswith(_NOT_THE_USERS) else prompt,
            engine=self.engine,
            again=payload.get("stop_hook_active") is True,
            prompt_event=self.events["prompt"],
            is_typed=text(payload, "source") in _FROM_A_PERSON and not text(payload, "agent_id", "agent_name"),
            schedules_approval=APPROVAL in str(payload.get("session_crons")),
        )

    def format_answer(self, answer: Answer, event: Event) -> Document | None:
        """None prints nothing."""
        if answer.reason:
            return {"decision": "block", "reason": answer.reason}
        if answer.message and event.kind == "prompt":
            context = {
                "hookEventName": event.prompt_event,
                "additionalContext": f"{_APPROVAL_IS_HANDLED}\n{answer.message}",
            }
            return {"systemMessage": answer.message, "hookSpecificOutput": context}
        return {"systemMessage": answer.message} if answer.message else None

    def entry(self, command: str) -> Document:
        return {"type": "command", "command": command, "timeout": TIMEOUT}

    def project_root(self, root: Path) -> Path:
        """The checkout from which the host takes the hooks for a session in `root`."""
        return root

    def other_settings(self) -> list[Path]:
        """The project's and the user's further files that can hold our hook or turn it off."""
        return []

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        """What the user must still do. Until then the host skips the hook silently."""


def named(name: str) -> Host:
    host: Host = importlib.import_module(f"{__name__}.{name}").HOST
    return host


def text(payload: Document, *keys: str) -> str:
    """The value of the first of these keys that holds a string."""
    return next((payload[key] for key in keys if isinstance(payload.get(key), str)), "")


def _kind_of_stop(payload: Document, subagent: str | None) -> Kind:
    if subagent is not None and payload.get("agent_type") == "":
        return "helper"
    if payload.get("permission_mode") == "plan" or payload.get("status", "completed") != "completed":
        return "paused"
    background = payload.get("background_tasks")
    if isinstance(background, list) and any(_will_wake(work, subagent) for work in background):
        return "deferred"
    return "stop"


def _will_wake(work: object, subagent: str | None) -> bool:
    """A subagent that runs in the background is itself on the list when it stops."""
    if not isinstance(work, dict) or (subagent and work.get("id") == subagent):
        return False
    return work.get("type") in _WAKES_THE_SESSION and work.get("status") in ("running", "pending")
