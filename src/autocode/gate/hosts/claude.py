"""Claude Code. Cursor and Copilot run the hooks in its settings too, with payloads of their own."""

import os
from pathlib import Path

from autocode.gate.event import Event
from autocode.gate.hosts import SKILL, Document, Host, config, named

MANAGED = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))


class Claude(Host):
    title = "Claude Code"
    engine = "claude"
    settings = ".claude/settings.json"
    switches = ("disableAllHooks",)
    files = {f".claude/{SKILL}": "SKILL.md"}
    deny = (
        "Bash(*autocode approve*)",
        "Bash(*autocode task *--force*)",
        "Bash(*autocode-verify approve*)",
        "Bash(*autocode-verify task *--force*)",
    )

    def parse_event(self, payload: Document) -> Event:
        if "conversation_id" in payload:
            return named("cursor").parse_event(payload)
        if "stop_reason" in payload and "permission_mode" not in payload:
            return named("copilot").parse_event(payload)
        if "turn_id" in payload and "CLAUDE_PROJECT_DIR" not in os.environ:  # an entry of Codex's need name no host
            return named("codex").parse_event(payload)
        return super().parse_event(payload)

    def other_settings(self) -> list[Path]:
        return [Path(".claude/settings.local.json"), config.home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"]

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        managed: list[Path] = []  # the file that takes precedence comes first
        for folder in MANAGED:
            managed += sorted(folder.glob("managed-settings.d/*.json"), reverse=True)
            managed.append(folder / "managed-settings.json")
        user = config.home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
        own = [root / ".claude/settings.local.json", root / self.settings, user]
        return (
            config.switched_off(managed, "allowManagedHooksOnly", True)
            or config.switched_off(managed + own, "disableAllHooks", True)
            or [f"Start Claude Code in {root} itself: from a subdirectory it does not load this hook."]
        )


HOST = Claude()
