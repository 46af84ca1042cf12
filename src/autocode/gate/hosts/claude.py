"""Claude Code."""

import os
from pathlib import Path

from autocode.gate.hosts import Document, Host
from autocode.gate.hosts.settings import at, read_config


class Claude(Host):
    title = "Claude Code"
    settings = ".claude/settings.json"
    skill = ".claude/skills/verify/SKILL.md"
    deny = ("Bash(*autocode approve*)", "Bash(*autocode task *--force*)")

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
        for path in (root / ".claude/settings.local.json", root / self.settings, user):  # the first one wins
            if disabled := at(read_config(path), "disableAllHooks"):
                return [f"No hook runs while {path} sets disableAllHooks. Take that out."]
            if disabled is not None:
                break
        return [f"Start Claude Code in {root} itself: from a subdirectory it does not load this hook."]


HOST = Claude()
