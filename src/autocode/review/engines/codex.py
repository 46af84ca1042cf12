"""Codex as the reviewer."""

import os
from dataclasses import replace
from pathlib import Path

import orjson
from pydantic import BaseModel

from autocode.model.reviews import Usage
from autocode.model.settings import Settings
from autocode.process.state import state_home
from autocode.review.engines.codex_config import CodexConfig, as_flags, user_config
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output
from autocode.review.engines.events import Count, classify, read_events, silence
from autocode.review.engines.program import Program

_ISOLATION = ("--ephemeral", "--ignore-user-config", "--ignore-rules")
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
_PROFILE = "autocode-reviewer"
_SEES_THE_KEY = 97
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


class CodexEngine:
    name = "codex"
    at_once = 8
    own_files: tuple[Path, ...] = ()
    has_own_sandbox = True

    def __init__(self, settings: Settings, root: Path) -> None:
        self._program = Program("codex", "@openai/codex")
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
            self.obstacle = self._program.lacks(_ISOLATION, "exec") or self._no_sandbox() or self._no_login()

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        schema = temp_dir / "schema.json"
        schema.write_bytes(orjson.dumps(request.schema))
        argv = [self._program.path, "exec", "--json", "--cd", str(temp_dir), "--skip-git-repo-check", *_ISOLATION]
        argv += ["--output-schema", str(schema), *as_flags(self._config.values | _OVERRIDES | _permissions()), "-"]
        return Launch(argv, temp_dir, request.prompt, self._config.secrets)

    def read(self, output: Output) -> Answer:
        model = self._config.values.get("model")
        return replace(read_codex(output), model=model if isinstance(model, str) else None)

    def _no_sandbox(self) -> Fault | None:
        """Where its sandbox cannot start, as in many containers, the model could not read a single file."""
        sees_nothing = f'[ -z "$(ls -A "$0")" ] || exit {_SEES_THE_KEY}'
        output = self._program.ask(
            "sandbox", *as_flags(_permissions()), "--", "sh", "-c", sees_nothing, str(state_home())
        )
        if output.exit_code == 0:
            return None
        if output.exit_code == _SEES_THE_KEY:
            return self._program.unfit("its sandbox does not hide the sealing key")
        option = "Allow user namespaces on this machine, or choose another --engine."
        return Fault("unfit", f"its sandbox does not start: {output.stderr}", option)

    def _no_login(self) -> Fault | None:
        """With no login at all, Codex still sends the prompt, and retries for a long time."""
        values = self._config.values
        if values.get("model_provider", "openai") != "openai" or "openai_base_url" in values:
            return None
        if any(os.environ.get(name) for name in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")):  # it ignores OPENAI_API_KEY
            return None
        output = self._program.ask("login", "status")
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
    said = [
        event.item.text for event in events if event.type == "item.completed" and event.item.type == "agent_message"
    ]
    reply = said[-1] if said else None
    fault = None if reply and output.exit_code == 0 else silence(output, _LOGIN)
    return Answer(reply, fault, Usage(fresh, tokens.cached_input_tokens, tokens.output_tokens))
