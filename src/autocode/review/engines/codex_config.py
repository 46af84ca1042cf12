"""Takes the model, the provider and the login from the user's config.toml, and nothing else.

The rest of that file can start MCP servers and notifiers outside the sandbox, so Codex is told to ignore it.
"""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

_KEPT = (
    *("model", "model_provider", "model_reasoning_effort", "model_context_window", "model_catalog_json"),
    *("service_tier", "oss_provider", "openai_base_url", "chatgpt_base_url", "analytics"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
)
_KEPT_FEATURES = ("secret_auth_storage", "respect_system_proxy", "use_legacy_landlock")


@dataclass(frozen=True)
class CodexConfig:
    values: dict[str, Any]
    secrets: dict[str, str]  # go in the environment, since any user of the machine can read a command line


def user_config(chosen: dict[str, str]) -> CodexConfig:
    """`chosen` outranks the file. Raises OSError or ValueError when the file cannot be read."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    path = home / "config.toml"
    whole = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    whole |= _table(_table(whole, "profiles"), str(whole.get("profile"))) | chosen
    values = {key: whole[key] for key in _KEPT if key in whole}
    values |= {f"features.{key}": on for key, on in _table(whole, "features").items() if key in _KEPT_FEATURES}
    if "model_catalog_json" in values:
        values["model_catalog_json"] = str(home / os.path.expanduser(str(values["model_catalog_json"])))
    name = str(values.get("model_provider"))
    provider, secrets = _without_secrets(_table(_table(whole, "model_providers"), name))
    return CodexConfig(values | ({"model_providers": {name: provider}} if provider else {}), secrets)


def as_flags(values: dict[str, Any]) -> list[str]:
    return [word for key, value in values.items() for word in ("-c", f"{key}={_toml(value)}")]


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key)
    return dict(table) if isinstance(table, dict) else {}


def _without_secrets(provider: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    secrets = {}
    token = provider.pop("experimental_bearer_token", None)
    if token and "env_key" not in provider:
        provider["env_key"] = "AUTOCODE_PROVIDER_TOKEN"
        secrets["AUTOCODE_PROVIDER_TOKEN"] = str(token)
    for number, (header, value) in enumerate(_table(provider, "http_headers").items()):
        variable = f"AUTOCODE_PROVIDER_SECRET_{number}"
        secrets[variable] = str(value)
        provider["env_http_headers"] = {header: variable} | _table(provider, "env_http_headers")
    provider.pop("http_headers", None)
    return provider, secrets


def _toml(value: object) -> str:
    """Inside an array, tomlkit writes a table on one line."""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]
