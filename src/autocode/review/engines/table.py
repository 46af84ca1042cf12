"""The engines."""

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


def choose_engine(settings: Settings, root: Path = Path()) -> Engine:
    """Refuses one that is missing or unfit. `root` is the repository's, for a relative command."""
    engine = ENGINES[settings.engine or "command"](settings, root)
    if engine.obstacle and engine.obstacle.kind == "unfit":
        raise Refused(engine.obstacle.finding(engine.name).text, engine.obstacle.option)
    return engine
