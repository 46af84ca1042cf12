"""What a host still needs before it runs a project's hook. Both skip the hook silently until they have it."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from autocode.gate import host_settings
from autocode.gate.host_settings import Document
from autocode.model.job import digest

_CODEX_EVENTS = {"Stop": "stop", "SubagentStop": "subagent_stop"}


def claude_steps(root: Path, settings: Document) -> list[str]:
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    for path in (root / ".claude/settings.local.json", root / ".claude/settings.json", user):  # the first one wins
        disabled = _at(_json(path), "disableAllHooks")
        if disabled:
            return [f"No hook runs while {path} sets disableAllHooks. Take that out."]
        if disabled is not None:
            break
    return [f"Start Claude Code in {root} itself: from a subdirectory it does not load this hook."]


def codex_steps(root: Path, settings: Document) -> list[str]:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    config = _toml(path)
    steps = []
    if _at(config, "projects", str(root), "trust_level") != "trusted":
        steps.append(f"Codex does not trust this project yet. Start `codex` in {root}, and say that you trust it.")
    for event, label in _CODEX_EVENTS.items():
        for place, number, hook in host_settings.ours(settings, event):
            state = _at(config, "hooks", "state", f"{root}/.codex/hooks.json:{label}:{place}:{number}")
            if problem := _distrust(state, _codex_hash(label, hook)):
                steps.append(f"Codex skips the {event} hook: {problem}. Trust it with /hooks in `codex`.")
    return steps or ["Codex trusts the project and the hook."]


def _distrust(state: object, current: str) -> str:
    if _at(state, "enabled") is False:
        return "it is switched off"
    if (trusted := _at(state, "trusted_hash")) is None:
        return "it is not trusted yet"
    return "" if trusted == current else "it seems to have changed since it was trusted"


def _codex_hash(label: str, hook: Document) -> str:
    """Codex's own digest of a hook's entry, with its defaults filled in."""
    filled = {"timeout": host_settings.TIMEOUT, "async": False} | hook
    return f"sha256:{digest({'event_name': label, 'hooks': [filled]})}"


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _json(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def _toml(path: Path) -> object:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
