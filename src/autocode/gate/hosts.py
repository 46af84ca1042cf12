"""The agents that have a blocking Stop hook, and where each keeps its project settings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autocode.gate import trust


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    settings: str
    skill: str
    steps: Callable[[Path, dict[str, Any]], list[str]]  # what the user must still do before the hook runs
    deny: tuple[str, ...] = ()  # rules that go in the settings
    rules: str | None = None  # or a file of their own


HOSTS = {
    "claude": Host(
        name="claude",
        title="Claude Code",
        settings=".claude/settings.json",
        skill=".claude/skills/verify/SKILL.md",
        steps=trust.claude_steps,
        deny=("Bash(*autocode approve*)", "Bash(*autocode task *--force*)"),
    ),
    "codex": Host(
        name="codex",
        title="Codex",
        settings=".codex/hooks.json",
        skill=".agents/skills/verify/SKILL.md",
        steps=trust.codex_steps,
        rules=".codex/rules/autocode.rules",
    ),
}
