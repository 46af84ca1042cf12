"""Codex."""

import os
from pathlib import Path

from autocode.gate.hosts import Document, Host
from autocode.gate.hosts.settings import TIMEOUT, at, ours, read_config
from autocode.model.job import digest


class Codex(Host):
    title = "Codex"
    settings = ".codex/hooks.json"
    skill = ".agents/skills/verify/SKILL.md"
    rules = ".codex/rules/autocode.rules"

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        config = read_config(Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml")
        steps = []
        if at(config, "projects", str(root), "trust_level") != "trusted":
            steps.append(f"Codex does not trust this project yet. Start `codex` in {root}, and say that you trust it.")
        for event, label in (("Stop", "stop"), ("SubagentStop", "subagent_stop")):
            for place, number, hook in ours(settings, event):
                state = at(config, "hooks", "state", f"{root}/{self.settings}:{label}:{place}:{number}")
                if problem := _distrust(state, label, hook):
                    steps.append(f"Codex skips the {event} hook: {problem}. Trust it with /hooks in `codex`.")
        return steps or ["Codex trusts the project and the hook."]


def _distrust(state: object, label: str, hook: Document) -> str:
    if at(state, "enabled") is False:
        return "it is switched off"
    if (trusted := at(state, "trusted_hash")) is None:
        return "it is not trusted yet"
    # This is Codex's own digest of a hook's entry, with its defaults filled in.
    current = digest({"event_name": label, "hooks": [{"timeout": TIMEOUT, "async": False} | hook]})
    return "" if trusted == f"sha256:{current}" else "it seems to have changed since it was trusted"


HOST = Codex()
