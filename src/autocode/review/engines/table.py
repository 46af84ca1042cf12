"""The engines, and the choice among them."""

import shutil
from collections.abc import Callable
from pathlib import Path

from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.review.engines.claude import ClaudeEngine
from autocode.review.engines.codex import CodexEngine
from autocode.review.engines.command import CommandEngine
from autocode.review.engines.copilot import CopilotEngine
from autocode.review.engines.engine import Engine
from autocode.review.engines.gemini import GeminiEngine
from autocode.review.engines.opencode import OpenCodeEngine

ENGINES: dict[str, Callable[[Settings, Path], Engine]] = {
    "opencode": OpenCodeEngine,
    "claude": ClaudeEngine,
    "codex": CodexEngine,
    "gemini": GeminiEngine,
    "copilot": CopilotEngine,
    "command": CommandEngine,
}
PREFERRED = ("opencode", "claude", "codex")  # each is also the name of its program


def installed_engines() -> list[str]:
    """The agent CLIs on PATH, the default first."""
    return [name for name in PREFERRED if shutil.which(name)]


def choose_engine(settings: Settings, root: Path | None = None) -> Engine | None:
    """None when no engine was named and none is installed. `root` is the repository's, for a relative command."""
    name = settings.engine or _default(settings)
    if name is None:
        return None
    if name not in ENGINES:
        raise Refused(f"There is no engine called {name}. Choose one of {', '.join(ENGINES)} or none.")
    engine = ENGINES[name](settings, root or Path.cwd())
    if settings.engine and engine.obstacle and engine.obstacle.kind == "unfit":
        raise Refused(engine.obstacle.finding(name).text, engine.obstacle.option)
    return engine


def _default(settings: Settings) -> str | None:
    return "command" if settings.engine_command is not None else next(iter(installed_engines()), None)
