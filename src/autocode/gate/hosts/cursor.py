"""Cursor. It cannot refuse a stop, so a block is submitted as the user's next message."""

import os
from pathlib import Path

from autocode.gate.event import Answer, Event, Kind
from autocode.gate.hosts import SKILL, TIMEOUT, Document, Host, text


class Cursor(Host):
    title = "Cursor"
    engine = None
    settings = ".cursor/hooks.json"
    files = {f".cursor/{SKILL}": "SKILL.md"}
    events = {"stop": "stop", "subagent": "subagentStop", "prompt": "beforeSubmitPrompt"}
    flags = ("--host", "cursor")
    header = {"version": 1}
    has_groups = False

    def parse_event(self, payload: Document) -> Event:
        name, roots = text(payload, "hook_event_name").lower(), payload.get("workspace_roots")
        folders = [root for root in roots if isinstance(root, str)] if isinstance(roots, list) else []
        kind: Kind = "stop" if payload.get("status", "completed") == "completed" else "paused"
        return Event(
            kind="prompt" if "prompt" in name else kind,
            cwd=text(payload, "cwd") or next(iter(folders), ""),
            project=os.environ.get("CURSOR_PROJECT_DIR", ""),
            roots=tuple(filter(None, (text(payload, "cwd"), *folders))) if len(folders) > 1 else (),
            session=text(payload, "conversation_id"),
            subagent=text(payload, "subagent_id", "subagent_type") if name == "subagentstop" else None,
            prompt=text(payload, "prompt"),
            again=bool(payload.get("loop_count")),  # it counts the blocks of the whole conversation
            is_again_sure=False,
            shows_messages=False,
        )

    def format_answer(self, answer: Answer, event: Event) -> Document:
        if event.kind == "prompt":  # only a prompt that is held back can have a message
            return {"continue": False, "user_message": answer.message} if answer.message else {"continue": True}
        return {"followup_message": answer.reason} if answer.reason else {}

    def entry(self, command: str) -> Document:
        """The usual limit of five blocks holds for a whole conversation, and would end the gate for good."""
        return {"command": command, "timeout": TIMEOUT, "loop_limit": None}

    def other_settings(self) -> list[Path]:
        return [Path.home() / self.settings]

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        return [f"Open {root} in Cursor as a trusted workspace. In print mode (-p), its CLI fires no stop hook."]


HOST = Cursor()
