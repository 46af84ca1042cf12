"""The agents that can be gated. Each has a module here, which is loaded only when it is needed."""

import importlib
from pathlib import Path
from typing import Any, Protocol

NAMES = ("claude", "codex")

Document = dict[str, Any]


class Host(Protocol):
    title: str
    settings: str  # the project's file that holds the hooks
    skill: str
    deny: tuple[str, ...] = ()  # rules that go in the settings
    rules: str | None = None  # or a file of their own

    def diagnose(self, root: Path, settings: Document) -> list[str]:
        """What the user must still do. Until then the host skips the hook silently."""


def named(name: str) -> Host:
    host: Host = importlib.import_module(f"{__name__}.{name}").HOST
    return host
