"""OpenCode as the reviewer. Versions 1 and 2 share a name, a configuration and their events, but few flags."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from autocode.model.errors import Refused
from autocode.model.reviews import Usage
from autocode.model.settings import Settings
from autocode.review.engines.agent_cli import (
    AgentCli,
    Count,
    Dollars,
    classify,
    parse_settings,
    read_events,
    read_settings,
    section,
    silence,
)
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output
from autocode.review.tasks import template

_AGENT = "autocode-reviewer"
# With no login, OpenCode falls back on this provider's free models. It is used only for a model that the user named.
_HOSTED = "opencode"
_FLAGS = {1: ("--pure", "--print-logs", "--log-level", "ERROR"), 2: ("--standalone",)}
_KNOWN_TO_WORK = {1: (1, 19, 5), 2: (2, 2, 5)}
_OFF = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "LSP_DOWNLOAD")
_GLOBAL_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_NO_ROUTE = re.compile(
    r"(?:Model unavailable|Model not found|ProviderModelNotFoundError|No model is available|no providers are available)"
    r"[^\n\"\\]*",
    re.IGNORECASE,
)
_LOGIN = "Log in with `opencode auth login`, and name one of `opencode models` with --model."


class _Cache(BaseModel):
    read: Count = 0
    write: Count = 0


class _Tokens(BaseModel):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = _Cache()


class _Part(BaseModel):
    text: str = ""
    reason: str = ""
    tokens: _Tokens = _Tokens()
    cost: Dollars = 0


class _ErrorData(BaseModel):
    message: str = ""
    statusCode: int | None = None


class _Error(BaseModel):
    name: str = ""  # version 1 gives this and `data`; version 2 gives the rest
    data: _ErrorData = _ErrorData()
    type: str = ""
    message: str = ""
    status: int | None = None


class _Event(BaseModel):
    type: str
    part: _Part = _Part()
    error: _Error = _Error()


class OpenCodeEngine:
    name = "opencode"
    at_once = 4  # each takes half a gigabyte
    own_files: tuple[Path, ...] = ()
    has_own_sandbox = False

    def __init__(self, settings: Settings, root: Path) -> None:
        self._cli = AgentCli("opencode", "@opencode/cli")
        self._model, self._effort = _model(settings), settings.reasoning_effort
        configured = _user_config()
        if self._model is None and str(configured.get("model")).startswith(f"{_HOSTED}/"):
            self._model = configured["model"]
        self._inherited = _inline_config()
        if not (self._model or "").startswith(f"{_HOSTED}/"):
            self._inherited["disabled_providers"] = [*(configured.get("disabled_providers") or ()), _HOSTED]
        self._major = 0
        self.obstacle = self._cli.first_obstacle(self._unfit_version, lambda: self._no_login(configured))
        if self._major == 2 and self._effort and not self._model:
            raise Refused("OpenCode 2 takes a reasoning effort only with a model.", "Add --model PROVIDER/MODEL.")

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        # It runs plugins from its working directory whatever it is told, so that is never the checkout.
        argv = [self._cli.path, "run", "--format", "json", "--agent", _AGENT, "--title", "autocode review"]
        env = self._environment(self._config(request.workspace.root))
        return Launch([*argv, *_FLAGS[self._major], *self._choices()], temp_dir, request.prompt, env)

    def read(self, output: Output) -> Answer:
        return replace(read_opencode(output), model=self._model)

    def _environment(self, config: dict[str, Any]) -> dict[str, str]:
        env = {f"OPENCODE_DISABLE_{part}": "1" for part in _OFF}
        env |= {"OPENCODE_CONFIG_CONTENT": orjson.dumps(config).decode(), "OPENCODE_PERMISSION": ""}
        if self._major == 1:
            # Several at once can lock its database. Version 2 keeps the user's logins there, and so needs the real one.
            env["OPENCODE_DB"] = ":memory:"
        return env

    def _unfit_version(self) -> Fault | None:
        version = self._cli.version()
        self._major = version[0]
        if self._major not in _FLAGS:
            return self._cli.unfit("`opencode --version` shows neither version 1 nor 2")
        # Asking for its help takes over a second, so only an older version is asked.
        return self._cli.lacks(_FLAGS[self._major], "run") if version < _KNOWN_TO_WORK[self._major] else None

    def _no_login(self, configured: dict[str, Any]) -> Fault | None:
        """Listing its models takes seconds, so it is asked only when the user's files show no provider."""
        providers = section(configured, "provider") | section(configured, "providers")
        if self._major == 1:
            data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
            providers |= read_settings(data / "opencode/auth.json")
        if providers.keys() - {_HOSTED} or (self._model or "").startswith(f"{_HOSTED}/"):
            return None
        output = self._cli.ask("models", *_FLAGS[self._major], env=self._environment(self._inherited))
        if output.exit_code == 0 and not output.stdout.strip():
            return Fault("login", "`opencode models` lists no model of a provider that you set up", _LOGIN)
        return None

    def _choices(self) -> list[str]:
        if self._major == 2 and self._effort:
            return [f"--model={self._model}#{self._effort}"]
        flags = [f"--model={self._model}"] if self._model else []
        if self._effort:
            flags += ["--variant", self._effort]
        return flags

    def _config(self, workspace: Path) -> dict[str, Any]:
        """The top-level rules bind its default agent, should it fall back to that. An "ask" would end the run."""
        folders = {"*": "deny", f"{workspace}/*": "allow"}
        rules = {"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "external_directory": folders}
        agent = {"mode": "primary", "prompt": template("system"), "permission": rules}
        quiet = {"autoupdate": False, "share": "disabled", "snapshot": False, "lsp": False, "formatter": False}
        return self._inherited | quiet | {"permission": rules, "agent": {_AGENT: agent}}


def _model(settings: Settings) -> str | None:
    provider, model = settings.provider, settings.model
    if provider and model:
        return model if model.startswith(f"{provider}/") else f"{provider}/{model}"
    if provider or (model and "/" not in model):
        raise Refused("OpenCode needs a provider and a model together.", "Give --model PROVIDER/MODEL.")
    return model


def _inline_config() -> dict[str, Any]:
    """We pass our settings in this variable, where the user may already keep their providers."""
    return parse_settings(os.environ.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")


def _user_config() -> dict[str, Any]:
    """The top-level keys, each from the last source that sets it, in OpenCode's own order."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    files = [folder / name for name in _GLOBAL_FILES]
    if named := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(named))
    if other := os.environ.get("OPENCODE_CONFIG_DIR"):
        files += [Path(other, name) for name in _GLOBAL_FILES]
    merged: dict[str, Any] = {}
    for file in files:
        merged |= read_settings(file)
    return merged | _inline_config()


def read_opencode(output: Output) -> Answer:
    """The reply is the text of the last step, and counts only if the model ended that step by itself."""
    events = read_events(output.stdout, _Event)
    steps = [event.part for event in events if event.type == "step_finish"]
    start = max((index for index, event in enumerate(events) if event.type == "step_start"), default=0)
    reply = "\n".join(event.part.text for event in events[start:] if event.type == "text") or None
    ends = [event.part.reason for event in events[start:] if event.type == "step_finish"]
    if reply and ends == ["stop"] and output.exit_code == 0:
        return Answer(reply, None, _usage(steps))
    errors = [event.error for event in events if event.type == "error"]
    return Answer(reply, _fault(errors[-1], output) if errors else silence(output, _LOGIN), _usage(steps))


def _usage(steps: list[_Part]) -> Usage:
    return Usage(
        input_tokens=sum(step.tokens.input + step.tokens.cache.write for step in steps),
        cached_tokens=sum(step.tokens.cache.read for step in steps),
        output_tokens=sum(step.tokens.output + step.tokens.reasoning for step in steps),
        cost_usd=sum(step.cost for step in steps) if steps else None,
    )


def _fault(error: _Error, output: Output) -> Fault:
    message = f"{error.name or error.type}: {error.data.message or error.message}"
    # A provider with no login has no models. Version 1 says so only in its log.
    if match := _NO_ROUTE.search(message) or _NO_ROUTE.search(output.stderr):
        return Fault("login", match[0], _LOGIN)
    if error.name == "ProviderAuthError":
        return Fault("login", message, _LOGIN)
    return classify(message, error.data.statusCode or error.status, _LOGIN)
