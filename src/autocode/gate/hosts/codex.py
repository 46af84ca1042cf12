"""Codex. It allows the stop when an answer has a key that it does not know."""

from pathlib import Path

from autocode.gate.hosts import SKILL, TIMEOUT, Document, Host, config
from autocode.gate.hosts.config import at
from autocode.gate.hosts.settings import ours
from autocode.gate.worktrees import main_checkout
from autocode.model.digest import digest

SYSTEM = Path("/etc/codex")
_LABELS = {"Stop": "stop", "SubagentStop": "subagent_stop", "UserPromptSubmit": "user_prompt_submit"}


class Codex(Host):
    title = "Codex"
    engine = "codex"
    settings = ".codex/hooks.json"
    switches = ("features.hooks", "features.codex_hooks")
    files = {f".agents/{SKILL}": "SKILL.md", ".codex/rules/autocode.rules": "autocode.rules"}
    flags = ("--host", "codex")

    def project_root(self, root: Path) -> Path:
        return main_checkout(root) or root

    def other_settings(self) -> list[Path]:
        home = config.home("CODEX_HOME", ".codex")
        return [Path(".codex/config.toml"), home / "config.toml", home / "hooks.json"]

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        user, required = config.home("CODEX_HOME", ".codex") / "config.toml", SYSTEM / "requirements.toml"
        layers = [required, SYSTEM / "managed_config.toml", root / ".codex/config.toml", user, SYSTEM / "config.toml"]
        steps = [
            *config.switched_off([required], "allow_managed_hooks_only", True),
            *config.switched_off(layers, "features.hooks", False),
            *config.switched_off(layers, "features.codex_hooks", False),
            *self._missing_trust(root, settings, config.read(user)),
        ]
        return steps or ["Codex trusts the project and the hook."]

    def _missing_trust(self, root: Path, settings: Document, user: object) -> list[str]:
        steps = []
        if at(user, "projects", str(root), "trust_level") != "trusted":
            steps.append(f"Codex does not trust this project yet. Start `codex` in {root}, and say that you trust it.")
        for event, label in _LABELS.items():
            for place, number, hook in ours(settings, event):
                state = at(user, "hooks", "state", f"{root}/{self.settings}:{label}:{place}:{number}")
                if problem := _distrust(state, label, hook):
                    steps.append(f"Codex skips the {event} hook: {problem}. Trust it with /hooks in `codex`.")
        return steps


def _distrust(state: object, label: str, hook: Document) -> str:
    if at(state, "enabled") is False:
        return "it is switched off"
    if (trusted := at(state, "trusted_hash")) is None:
        return "it is not trusted yet"
    # This is Codex's own digest of a hook's entry, with its defaults filled in.
    current = digest({"event_name": label, "hooks": [{"timeout": TIMEOUT, "async": False} | hook]})
    return "" if trusted == f"sha256:{current}" else "it seems to have changed since it was trusted"


HOST = Codex()
