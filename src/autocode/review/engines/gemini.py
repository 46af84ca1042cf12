"""Gemini CLI as the reviewer.

No flag turns off the user's hooks, instructions or history, so it runs in a home of its own. That home gets the user's
login and model, and nothing else of theirs.
"""

import os
import re
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from autocode.execution import env_files
from autocode.model.errors import Refused
from autocode.model.reviews import Usage
from autocode.model.settings import Settings
from autocode.review.engines.agent_cli import AgentCli, Count, classify, read_events, read_settings, section, silence
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output
from autocode.review.tasks import template

_KNOWN_TO_WORK = (0, 61, 0)  # an older version would silently ignore a setting that it does not know
_SETTINGS = {
    "tools": {"core": ["read_file", "grep_search", "glob", "list_directory"]},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "advanced": {"ignoreLocalEnv": True},
    # Its own ten attempts take minutes.
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "plan": {"enabled": False}},
}
_ENVIRONMENT = {
    # Only in an untrusted folder does it leave out the GEMINI.md beside a file that the model reads.
    "GEMINI_CLI_TRUST_WORKSPACE": "false",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",
}
_KEPT_SETTINGS = ("model", "modelConfigs", "privacy", "billing")
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id")
_LOGIN_VARIABLES = (
    "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA",
    "GEMINI_CLI_USE_COMPUTE_ADC", "CLOUD_SHELL", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
)  # fmt: skip
_MANAGED_FOLDERS = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")
_PROVIDER_VARIABLE = re.compile(r"GOOGLE_\w+|GEMINI_(API_KEY\w*|MODEL|CLI_CUSTOM_HEADERS)|(?i:(https?|no)_proxy)")
_ESCAPES = "In the user's message, a backslash was put before every @. Leave that backslash out when you quote."
_LOGIN = "Run `gemini` and log in, or set GEMINI_API_KEY."


class _Stats(BaseModel):
    input_tokens: Count = 0  # cached ones included
    cached: Count = 0
    output_tokens: Count = 0


class _Error(BaseModel):
    message: str = ""


class _Event(BaseModel):
    type: str
    model: str | None = None
    role: str = ""
    content: str = ""
    message: str = ""
    status: str = ""
    error: _Error = _Error()
    stats: _Stats = _Stats()


class GeminiEngine:
    name = "gemini"
    at_once = 4  # each takes a third of a gigabyte
    own_files: tuple[Path, ...] = ()
    has_own_sandbox = False

    def __init__(self, settings: Settings, root: Path) -> None:
        self._cli = AgentCli("gemini", "@google/gemini-cli")
        if settings.provider or settings.reasoning_effort:
            option = "Leave out --provider and --reasoning-effort."
            raise Refused("Gemini CLI takes its provider and its reasoning effort from its own settings.", option)
        self._model = settings.model
        self._folder = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini").absolute()
        self._configured = read_settings(self._folder / "settings.json")
        self._auth = section(section(self._configured, "security"), "auth")
        self._variables = _provider_variables(self._folder)
        self.obstacle = self._cli.first_obstacle(self._too_old, self._no_login)

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        # The model can read the working directory, so the login is kept beside it.
        cwd, folder, system = temp_dir / "empty", temp_dir / ".gemini", temp_dir / "system.md"
        cwd.mkdir()
        folder.mkdir()
        for name in _LOGIN_FILES:
            if (self._folder / name).exists():
                (folder / name).symlink_to(self._folder / name)  # a link, so that a renewed login is kept
        (folder / "settings.json").write_bytes(orjson.dumps(self._settings(request.workspace.root)))
        system.write_text(f"{template('system')}\n{_ESCAPES}\n")
        argv = [self._cli.path, "--output-format", "stream-json"]
        if self._model:
            argv.append(f"--model={self._model}")
        env = self._variables | _ENVIRONMENT | {"GEMINI_CLI_HOME": str(temp_dir), "GEMINI_SYSTEM_MD": str(system)}
        # Only a backslash keeps it from reading an @path into the prompt.
        return Launch(argv, cwd, request.prompt.replace("@", "\\@"), env)

    def read(self, output: Output) -> Answer:
        return read_gemini(output)

    def _settings(self, workspace: Path) -> dict[str, Any]:
        kept = {key: self._configured[key] for key in _KEPT_SETTINGS if key in self._configured}
        # With folder trust on, it refuses to start in an untrusted folder.
        security = {"auth": self._auth, "folderTrust": {"enabled": False}}
        context = {"includeDirectories": [str(workspace)], "includeDirectoryTree": False}
        return kept | _SETTINGS | {"security": security, "context": context}

    def _too_old(self) -> Fault | None:
        if self._cli.version(_ENVIRONMENT) >= _KNOWN_TO_WORK:
            return None
        return self._cli.unfit(f"`gemini --version` does not show {'.'.join(map(str, _KNOWN_TO_WORK))} or later")

    def _no_login(self) -> Fault | None:
        env = {**os.environ, **self._variables}
        is_chosen = self._auth.get("selectedType") or any(env.get(name) for name in _LOGIN_VARIABLES)
        if is_chosen or any(map(os.path.isdir, _MANAGED_FOLDERS)):
            return None
        return Fault("login", "neither its settings nor the environment name a way to log in", _LOGIN)


def _provider_variables(folder: Path) -> dict[str, str]:
    """The key and the gateway in the user's `.env`, which it would not load in an untrusted folder."""
    file = next(filter(os.path.isfile, (folder / ".env", folder.parent / ".env")), None)
    pairs = env_files.pairs(file) if file else []
    return {name: value for name, value in pairs if _PROVIDER_VARIABLE.fullmatch(name) and name not in os.environ}


def read_gemini(output: Output) -> Answer:
    """The reply comes in pieces, and is what the model said after it last used a tool."""
    events = read_events(output.stdout, _Event)
    model = next((event.model for event in events if event.type == "init"), None)
    result = next((event for event in reversed(events) if event.type == "result"), None)
    if result is None:
        return Answer(fault=silence(output, _LOGIN), model=model)
    stats = result.stats
    usage = Usage(max(0, stats.input_tokens - stats.cached), stats.cached, stats.output_tokens)
    if result.status != "success":
        return Answer(None, _fault(result, events, output.exit_code or 0), usage, model)
    start = max((index for index, event in enumerate(events) if event.type == "tool_result"), default=0)
    reply = "".join(event.content for event in events[start:] if event.role == "assistant") or None
    return Answer(reply, None if reply and output.exit_code == 0 else silence(output, _LOGIN), usage, model)


def _fault(result: _Event, events: list[_Event], exit_code: int) -> Fault:
    if not result.error.message:  # the model's answer was empty, cut short or blocked
        return Fault("malformed", " ".join(event.message for event in events if event.type == "error"))
    status = exit_code + 256  # it exits with the HTTP status, of which an exit code keeps the low byte
    return classify(result.error.message, status if status >= 400 else None, _LOGIN)
