"""Codex as the reviewer.

The user's config.toml can start MCP servers and notifiers outside the sandbox, so Codex is told to ignore it. We take
the model, the provider and the login from that file, and pass those on as flags.
"""

import os
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson
import tomlkit
from pydantic import BaseModel

from autocode.model.reviews import Usage
from autocode.model.settings import Settings
from autocode.process.installation import state_home
from autocode.review.engines.agent_cli import AgentCli, Count, classify, read_events, section, silence
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output

_BLIND_FLAGS = ("--ephemeral", "--ignore-user-config", "--ignore-rules")
_FEATURES_OFF = (
    "hooks",
    "plugins",
    "apps",
    "memories",
    "multi_agent",
    "shell_snapshot",
    "unbounded_connection_retries",
)
_OVERRIDES = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "check_for_update_on_startup": False,
    # Without these two, the model's shell sees the API key.
    "shell_environment_policy.inherit": "core",
    "allow_login_shell": False,
    **{f"features.{feature}": False for feature in _FEATURES_OFF},
}
_KEPT_SETTINGS = (
    "model", "model_provider", "model_reasoning_effort", "model_context_window", "model_catalog_json",
    "service_tier", "oss_provider", "openai_base_url", "chatgpt_base_url", "analytics",
    "cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
)  # fmt: skip
_KEPT_FEATURES = ("secret_auth_storage", "respect_system_proxy", "use_legacy_landlock")
_PROFILE = "autocode-reviewer"
_SEES_THE_KEY = 97  # the exit code of our probe of its sandbox
_LOGIN = "Log in with `codex login`, or set CODEX_API_KEY or the key that your provider in config.toml names."


class _Tokens(BaseModel):
    input_tokens: Count = 0  # cached ones included
    cached_input_tokens: Count = 0
    output_tokens: Count = 0


class _Item(BaseModel):
    type: str = ""
    text: str = ""


class _Error(BaseModel):
    message: str = ""


class _Event(BaseModel):
    type: str
    item: _Item = _Item()
    usage: _Tokens = _Tokens()
    error: _Error = _Error()


@dataclass(frozen=True)
class CodexConfig:
    values: dict[str, Any]
    secrets: dict[str, str]  # go in the environment, since any user of the machine can read a command line


class CodexEngine:
    name = "codex"
    at_once = 8
    own_files: tuple[Path, ...] = ()
    has_own_sandbox = True

    def __init__(self, settings: Settings, root: Path) -> None:
        self._cli = AgentCli("codex", "@openai/codex")
        chosen = {
            "model": settings.model,
            "model_provider": settings.provider,
            "model_reasoning_effort": settings.reasoning_effort,
        }
        self.obstacle: Fault | None
        try:
            self._config = user_config({key: value for key, value in chosen.items() if value})
        except (OSError, ValueError) as error:
            self._config = CodexConfig({}, {})
            self.obstacle = Fault("unfit", f"its config.toml cannot be read: {error}", "Fix that file.")
        else:
            self.obstacle = self._cli.first_obstacle(
                lambda: self._cli.lacks(_BLIND_FLAGS, "exec"), self._no_sandbox, self._no_login
            )

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        schema = temp_dir / "schema.json"
        schema.write_bytes(orjson.dumps(request.schema))
        argv = [self._cli.path, "exec", "--json", "--cd", str(temp_dir), "--skip-git-repo-check", *_BLIND_FLAGS]
        argv += ["--output-schema", str(schema), *as_flags(self._config.values | _OVERRIDES | _permissions()), "-"]
        return Launch(argv, temp_dir, request.prompt, self._config.secrets)

    def read(self, output: Output) -> Answer:
        model = self._config.values.get("model")
        return replace(read_codex(output), model=model if isinstance(model, str) else None)

    def _no_sandbox(self) -> Fault | None:
        """Where its sandbox cannot start, as in many containers, the model could not read a single file."""
        sees_nothing = f'[ -z "$(ls -A "$0")" ] || exit {_SEES_THE_KEY}'
        output = self._cli.ask("sandbox", *as_flags(_permissions()), "--", "sh", "-c", sees_nothing, str(state_home()))
        if output.exit_code == 0:
            return None
        if output.exit_code == _SEES_THE_KEY:
            return self._cli.unfit("its sandbox does not hide the sealing key")
        option = "Allow user namespaces on this machine, or choose another --engine."
        return Fault("unfit", f"its sandbox does not start: {output.stderr}", option)

    def _no_login(self) -> Fault | None:
        """With no login at all, Codex still sends the prompt, and retries for a long time."""
        values = self._config.values
        if values.get("model_provider", "openai") != "openai" or "openai_base_url" in values:
            return None
        if any(os.environ.get(name) for name in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")):  # it ignores OPENAI_API_KEY
            return None
        output = self._cli.ask("login", "status")
        logged_out = output.exit_code == 1 and "Not logged in" in output.stdout + output.stderr
        return Fault("login", "`codex login status` says so", _LOGIN) if logged_out else None


def _permissions() -> dict[str, object]:
    """Its read-only profile, without the folder that holds the sealing key."""
    state = state_home().resolve()
    profile = {"extends": ":read-only", "filesystem": {str(state): "deny"} if state.exists() else {}}
    return {"default_permissions": _PROFILE, f"permissions.{_PROFILE}": profile}


def read_codex(output: Output) -> Answer:
    """An `error` event alone is not fatal: Codex also reports its own retries that way."""
    events = read_events(output.stdout, _Event)
    ending = next((event for event in reversed(events) if event.type in ("turn.completed", "turn.failed")), None)
    if ending is None:
        return Answer(fault=silence(output, _LOGIN))
    if ending.type == "turn.failed":
        return Answer(fault=classify(ending.error.message, None, _LOGIN))
    tokens = ending.usage
    fresh = max(0, tokens.input_tokens - tokens.cached_input_tokens)
    items = [event.item for event in events if event.type == "item.completed"]
    reply = next((item.text for item in reversed(items) if item.type == "agent_message"), None)
    fault = None if reply and output.exit_code == 0 else silence(output, _LOGIN)
    return Answer(reply, fault, Usage(fresh, tokens.cached_input_tokens, tokens.output_tokens))


def user_config(chosen: dict[str, str]) -> CodexConfig:
    """`chosen` outranks the file. Raises OSError or ValueError when the file cannot be read."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    path = home / "config.toml"
    whole = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    whole |= section(section(whole, "profiles"), str(whole.get("profile"))) | chosen
    values = {key: whole[key] for key in _KEPT_SETTINGS if key in whole}
    values |= {f"features.{key}": on for key, on in section(whole, "features").items() if key in _KEPT_FEATURES}
    if "model_catalog_json" in values:
        values["model_catalog_json"] = str(home / os.path.expanduser(str(values["model_catalog_json"])))
    name = str(values.get("model_provider"))
    provider, secrets = _without_secrets(section(section(whole, "model_providers"), name))
    if provider:
        values["model_providers"] = {name: provider}
    return CodexConfig(values, secrets)


def as_flags(values: dict[str, Any]) -> list[str]:
    return [word for key, value in values.items() for word in ("-c", f"{key}={_toml(value)}")]


def _without_secrets(provider: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    secrets = {}
    token = provider.pop("experimental_bearer_token", None)
    if token and "env_key" not in provider:
        provider["env_key"] = "AUTOCODE_PROVIDER_TOKEN"
        secrets["AUTOCODE_PROVIDER_TOKEN"] = str(token)
    for number, (header, value) in enumerate(section(provider, "http_headers").items()):
        variable = f"AUTOCODE_PROVIDER_SECRET_{number}"
        secrets[variable] = str(value)
        provider["env_http_headers"] = {header: variable} | section(provider, "env_http_headers")
    provider.pop("http_headers", None)
    return provider, secrets


def _toml(value: object) -> str:
    """Inside an array, tomlkit writes a table on one line."""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]
