"""Claude Code as the reviewer."""

import os
import re
from pathlib import Path

import orjson
from pydantic import BaseModel, JsonValue
from pydantic_core import to_json

from autocode.model.errors import Refused
from autocode.model.reviews import Usage
from autocode.model.settings import Settings
from autocode.process.installation import state_home
from autocode.review.engines.agent_cli import (
    AgentCli,
    Count,
    Dollars,
    classify,
    read_events,
    read_settings,
    section,
    silence,
)
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output
from autocode.review.tasks import template

# The user's settings carry their login and gateway. Safe mode leaves out their hooks, plugins and memory.
_BLIND_FLAGS = [
    "--safe-mode",
    "--setting-sources", "user",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--tools", "Read,Grep,Glob",
    "--permission-mode", "dontAsk",
    "--no-session-persistence",
]  # fmt: skip
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in the diff would be read into the prompt
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "0",
    "CLAUDE_CODE_MAX_RETRIES": "2",  # its own ten take three minutes, even for a refused login
    "DISABLE_AUTOUPDATER": "1",
}
_CLOUDS = ("bedrock", "vertex", "foundry")
_GATEWAY = ("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS")
_LOGIN = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY."


class _Tokens(BaseModel):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0


class _Event(BaseModel):
    type: str
    subtype: str = ""
    model: str | None = None
    is_error: bool = False
    api_error_status: int | None = None
    result: str | None = None
    errors: list[str] = []
    structured_output: JsonValue = None
    usage: _Tokens = _Tokens()
    total_cost_usd: Dollars | None = None


class ClaudeEngine:
    name = "claude"
    at_once = 8
    own_files: tuple[Path, ...] = ()
    has_own_sandbox = False

    def __init__(self, settings: Settings, root: Path) -> None:
        self._cli = AgentCli("claude", "@anthropic-ai/claude-code")
        self._settings = settings
        self._environment = _ENVIRONMENT | _provider(settings.provider)
        self.obstacle = self._cli.first_obstacle(
            lambda: self._cli.lacks((*_BLIND_FLAGS, "--json-schema")), self._no_login
        )

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        argv = [self._cli.path, "--print", "--output-format", "stream-json", "--verbose", *_BLIND_FLAGS]
        argv += ["--add-dir", str(request.workspace.root), "--system-prompt", template("system")]
        denied = [f"Read(/{folder}/**)" for folder in (state_home().resolve(), "/proc")]  # whatever the user allows
        # The `env` of the user's settings outranks the process's, and --settings outranks both.
        argv += ["--settings", orjson.dumps({"env": self._environment, "permissions": {"deny": denied}}).decode()]
        argv += ["--json-schema", orjson.dumps(request.schema).decode()]
        if self._settings.model:
            argv.append(f"--model={self._settings.model}")
        if self._settings.reasoning_effort:
            argv += ["--effort", self._settings.reasoning_effort]
        return Launch(argv, temp_dir, request.prompt, self._environment | {"CLAUDE_CODE_TMPDIR": str(temp_dir)})

    def read(self, output: Output) -> Answer:
        return read_claude(output)

    def _no_login(self) -> Fault | None:
        """`auth status` knows of keys, key helpers and clouds, but not of a gateway that takes its key in a header."""
        ours = orjson.dumps({"env": self._environment}).decode()
        output = self._cli.ask("--safe-mode", "--setting-sources", "user", "--settings", ours, "auth", "status")
        if re.search(r'"loggedIn":\s*false', output.stdout) and not _has_gateway():
            return Fault("login", "`claude auth status` says so", _LOGIN)
        return None


def _has_gateway() -> bool:
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    env = {**os.environ, **section(read_settings(folder / "settings.json"), "env")}
    return any(env.get(name) for name in _GATEWAY)


def _provider(name: str | None) -> dict[str, str]:
    if name is None:
        return {}
    if name not in ("anthropic", *_CLOUDS):
        option = f"Give --provider anthropic, {', '.join(_CLOUDS)}."
        raise Refused(f"Claude Code has no provider called {name}.", option)
    return {f"CLAUDE_CODE_USE_{cloud.upper()}": "1" if cloud == name else "" for cloud in _CLOUDS}


def read_claude(output: Output) -> Answer:
    events = read_events(output.stdout, _Event)
    model = next((event.model for event in events if event.subtype == "init"), None)
    result = next((event for event in reversed(events) if event.type == "result"), None)
    if result is None:
        return Answer(fault=silence(output, _LOGIN), model=model)
    tokens = result.usage
    fresh = tokens.input_tokens + tokens.cache_creation_input_tokens
    usage = Usage(fresh, tokens.cache_read_input_tokens, tokens.output_tokens, result.total_cost_usd)
    if result.is_error:  # its `subtype` can be "success" all the same
        return Answer(None, _fault(result), usage, model)
    structured = result.structured_output
    reply = result.result if structured is None else to_json(structured).decode()
    fault = None if reply and output.exit_code == 0 else silence(output, _LOGIN)
    return Answer(reply, fault, usage, model)


def _fault(result: _Event) -> Fault:
    message = result.result or " ".join(result.errors) or result.subtype
    if result.subtype == "error_max_structured_output_retries":
        return Fault("malformed", message)
    return classify(message, result.api_error_status, _LOGIN)
