"""Copilot CLI as the reviewer.

No flag turns off the user's hooks, plugins or history, so it runs in a home of its own. That home gets the user's
login, providers and model, and nothing else of theirs.
"""

import os
import re
import shutil
from pathlib import Path

import orjson
from pydantic import BaseModel

from autocode.model.errors import Refused
from autocode.model.reviews import Usage
from autocode.model.settings import Settings
from autocode.review.engines.agent_cli import AgentCli, Count, classify, read_events, read_settings, silence
from autocode.review.engines.engine import Answer, EngineRequest, Fault, Launch, Output
from autocode.review.tasks import template

_BLIND_FLAGS = (
    "--available-tools", "view,grep,rg,glob",  # some models get `grep` under the name `rg`
    "--no-custom-instructions",
    "--disable-builtin-mcps",
    "--disallow-temp-dir",
    "--no-remote-export",
    "--no-auto-update",
)  # fmt: skip
_ENVIRONMENT = {"COPILOT_ALLOW_ALL": "false", "COPILOT_AUTO_UPDATE": "false", "USE_TGREP": "false"}
_KEPT_SETTINGS = ("model", "effortLevel", "contextTier", "autoTier", "proxyUrl", "proxyKerberosServicePrincipal")
# Its config.json also lists plugins and trusted folders, and the keys of the login differ between versions.
_LOGIN_KEY = re.compile(r"logged_?in|token|account", re.IGNORECASE)
_LOGIN_VARIABLE = re.compile(r"(COPILOT|GH|GITHUB)_(\w+_)?TOKEN")
# It reports tokens only in a file, which it puts in place by renaming. This prints that file as one more event.
_THEN_PRINT_USAGE = r'"$@" --usage-output-file "$0"; code=$?; [ ! -f "$0" ] || tr -d "\n" < "$0"; exit $code'
_LOGIN = "Log in with `copilot login`, or set COPILOT_GITHUB_TOKEN."


class _Tokens(BaseModel):
    inputTokens: Count = 0  # cached ones included
    cacheReadTokens: Count = 0
    outputTokens: Count = 0


class _ModelMetrics(BaseModel):
    usage: _Tokens = _Tokens()


class _UsageFile(BaseModel):
    modelMetrics: dict[str, _ModelMetrics]


class _Data(BaseModel):
    content: str = ""
    model: str | None = None
    message: str = ""
    statusCode: int | None = None


class _Event(BaseModel):
    type: str
    data: _Data = _Data()


class CopilotEngine:
    name = "copilot"
    at_once = 4
    own_files: tuple[Path, ...] = ()
    has_own_sandbox = False

    def __init__(self, settings: Settings, root: Path) -> None:
        self._cli = AgentCli("copilot", "@github/copilot")
        if settings.provider:
            raise Refused("Copilot CLI takes its provider from its own settings.", "Leave out --provider.")
        self._settings = settings
        folder = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").absolute()
        state = read_settings(folder / "config.json")
        configured = state | read_settings(folder / "settings.json")
        self._login = {key: value for key, value in state.items() if value and _LOGIN_KEY.search(key)}
        self._kept = {key: configured[key] for key in _KEPT_SETTINGS if key in configured}
        self._providers = folder / "providers.json"
        flags = (*_BLIND_FLAGS, "--usage-output-file")
        self.obstacle = self._cli.first_obstacle(lambda: self._cli.lacks(flags), self._no_login)

    def launch(self, request: EngineRequest, temp_dir: Path) -> Launch:
        # The model can read the working directory, so the login is kept beside it.
        cwd, home = temp_dir / "empty", temp_dir / "home"
        cwd.mkdir()
        home.mkdir()
        (home / "config.json").write_bytes(orjson.dumps(self._login))
        (home / "settings.json").write_bytes(orjson.dumps(self._kept | {"disableAllHooks": True, "memory": False}))
        if self._providers.exists():
            (home / self._providers.name).symlink_to(self._providers)
        argv = ["/bin/sh", "-c", _THEN_PRINT_USAGE, str(temp_dir / "usage.json"), self._cli.path, *_BLIND_FLAGS]
        argv += ["--output-format", "json", "--add-dir", str(request.workspace.root)]
        if self._settings.model:
            argv.append(f"--model={self._settings.model}")
        if self._settings.reasoning_effort:
            argv += ["--reasoning-effort", self._settings.reasoning_effort]
        # It has no flag for the system prompt. A long tool result goes to TMPDIR, where the model must read it.
        env = _ENVIRONMENT | {"COPILOT_HOME": str(home), "TMPDIR": str(cwd)}
        return Launch(argv, cwd, f"{template('system')}\n{request.prompt}", env)

    def read(self, output: Output) -> Answer:
        return read_copilot(output)

    def _no_login(self) -> Fault | None:
        names = [name for name, value in os.environ.items() if value]
        if self._providers.exists() or {"COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDERS_CONFIG"} & {*names}:
            return None
        # Its hooks get the model's name but not the gateway. With any login at GitHub, the code would go there instead.
        if "COPILOT_CLI" in names and any(name.startswith(("COPILOT_MODEL", "COPILOT_PROVIDER_")) for name in names):
            why = "it may be using a provider of your own, whose variables it keeps from the programs that it starts"
            return Fault("login", why, "Name your provider in its providers.json, or your model in its settings.json.")
        if self._login or any(map(_LOGIN_VARIABLE.fullmatch, names)) or shutil.which("gh"):  # it takes gh's login too
            return None
        return Fault("login", "it has no stored login, no token and no provider of your own", _LOGIN)


def read_copilot(output: Output) -> Answer:
    events = read_events(output.stdout, _Event)
    said = next((event.data for event in reversed(events) if event.type == "assistant.message"), _Data())
    has_ended = any(event.type == "result" for event in events)
    files = read_events(output.stdout, _UsageFile)
    usage = _usage([metrics.usage for file in files for metrics in file.modelMetrics.values()])
    if said.content and has_ended and output.exit_code == 0:
        return Answer(said.content, None, usage, said.model)
    error = next((event.data for event in reversed(events) if event.type == "session.error"), None)
    fault = classify(error.message, error.statusCode, _LOGIN) if error else silence(output, _LOGIN)
    return Answer(None, fault, usage, said.model)


def _usage(models: list[_Tokens]) -> Usage:
    return Usage(
        input_tokens=sum(max(0, tokens.inputTokens - tokens.cacheReadTokens) for tokens in models),
        cached_tokens=sum(tokens.cacheReadTokens for tokens in models),
        output_tokens=sum(tokens.outputTokens for tokens in models),
    )
