"""OpenCode 2. It has no command hooks, so a plugin of ours calls the gate with a payload like that of Claude Code."""

import os
from pathlib import Path

from autocode.gate.event import Event
from autocode.gate.hosts import SKILL, Document, Host


class OpenCode(Host):
    title = "OpenCode"
    engine = "opencode"
    settings = ".opencode/plugins/autocode.js"
    files = {settings: "opencode.js", f".opencode/{SKILL}": "SKILL.md"}
    flags = ("--host", "opencode")

    def parse_event(self, payload: Document) -> Event:
        return super().parse_event(payload)._replace(shows_messages=False, answers_prompts=False)

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        if os.environ.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() in ("1", "true"):
            return ["The plugin does not load while OPENCODE_DISABLE_PROJECT_CONFIG is set. Unset it."]
        return ["The plugin needs OpenCode 2: version 1 has no hook that can hold a run."]


HOST = OpenCode()
