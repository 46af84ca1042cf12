"""The agent CLIs that a CI job can install, and the variable in which each expects its key."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from autocode.model.errors import Refused, Trouble
from autocode.model.settings import Settings
from autocode.model.text import one_line
from autocode.process import environment
from autocode.process.capture import capture, decode_output

_INSTALL_SECONDS = 600


class Cli(NamedTuple):
    package: str  # at the version that .ci/tools/engines.sh installs for the tests
    logins: tuple[str, ...]  # the variables that can log it in, the usual one first


# OpenCode reads PROVIDER_API_KEY, except for these.
_PROVIDER_VARIABLES = {
    "google": "GOOGLE_GENERATIVE_AI_API_KEY",
    "togetherai": "TOGETHER_API_KEY",
    "fireworks-ai": "FIREWORKS_API_KEY",
    "moonshotai": "MOONSHOT_API_KEY",
    "huggingface": "HF_TOKEN",
    "vercel": "AI_GATEWAY_API_KEY",
    "amazon-bedrock": "AWS_BEARER_TOKEN_BEDROCK",
}
# Many providers' keys begin with a plain "sk-", and a wrong guess would send the key and the code to a stranger.
_KEY_PREFIXES = {
    "sk-ant-": "anthropic",
    "sk-proj-": "openai",
    "sk-svcacct-": "openai",
    "sk-or-": "openrouter",
    "AIza": "google",
}


def _provider_variable(provider: str) -> str:
    return _PROVIDER_VARIABLES.get(provider, re.sub(r"\W", "_", provider).upper() + "_API_KEY")


CLIS = {
    "claude": Cli(
        "@anthropic-ai/claude-code@2.1.358", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    ),
    "codex": Cli("@openai/codex@0.177.3", ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")),
    "opencode": Cli("@opencode/cli@2.2.5", tuple(map(_provider_variable, dict.fromkeys(_KEY_PREFIXES.values())))),
    "gemini": Cli("@google/gemini-cli@0.61.0", ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
    "copilot": Cli("@github/copilot@1.0.102", ("COPILOT_GITHUB_TOKEN",)),
}


def login_variables(name: str, settings: Settings) -> tuple[str, ...]:
    provider = _named_provider(settings) if name == "opencode" else None
    return (_provider_variable(provider),) if provider else CLIS[name].logins


def login(name: str, settings: Settings, key: str) -> dict[str, str]:
    """The variables that log the engine in with `key`."""
    if name == "claude" and key.startswith("sk-ant-oat"):  # a subscription's token, from `claude setup-token`
        return {"CLAUDE_CODE_OAUTH_TOKEN": key}
    if name != "opencode":
        return {CLIS[name].logins[0]: key}
    by_prefix = (provider for prefix, provider in _KEY_PREFIXES.items() if key.startswith(prefix))
    provider = _named_provider(settings) or next(by_prefix, None)
    if provider is None:
        raise Refused(
            "OpenCode must be told which provider the key is for.",
            "Name a model as PROVIDER/MODEL, in the Action's `model` or with --model.",
        )
    # Left to choose a model, OpenCode could take another provider whose variable the job happens to have.
    config = os.environ.get("OPENCODE_CONFIG_CONTENT") or json.dumps({"enabled_providers": [provider]})
    return {_provider_variable(provider): key, "OPENCODE_CONFIG_CONTENT": config}


def _named_provider(settings: Settings) -> str | None:
    provider, slash, _ = (settings.model or "").partition("/")
    return settings.provider or (provider if slash else None)


@contextmanager
def installed(name: str, root: Path) -> Iterator[str]:
    """Installs the engine for the length of the block, and gives the PATH on which it comes first.

    It goes under the home folder, since a check that could replace the program would get its key, and some sandboxes
    leave /tmp writable.
    """
    package, env, parent = CLIS[name].package, _apart_from(root), Path.home() / ".cache"
    npm = shutil.which("npm", path=env["PATH"])
    if npm is None:
        raise Refused(f"Installing {package} needs `npm` on PATH.", "Add Node.js 20 or later to the job.")
    if parent.resolve().is_relative_to(root):
        raise Refused(
            f"The reviewer would be installed in {parent}, inside the checkout.", "Set HOME to another place."
        )
    try:
        parent.mkdir(parents=True, exist_ok=True)
        temporary = tempfile.TemporaryDirectory(prefix="autocode-engine-", dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise Trouble(f"{package} cannot be installed in {parent}: {error.strerror}. Give the job a HOME.") from error
    with temporary as folder:
        argv = [npm, "install", "--prefix", folder, "--no-audit", "--no-fund", "--loglevel", "error", package]
        done = capture(argv, Path(folder), env, timeout=_INSTALL_SECONDS)
        if done.returncode != 0:
            raise Trouble(f"npm could not install {package}: {one_line(decode_output(done.stderr), 600)}")
        yield os.pathsep.join([f"{folder}/node_modules/.bin", env["PATH"]])


def _apart_from(root: Path) -> dict[str, str]:
    """What a check would get, without anything that leads npm or Node to the pull request's files."""
    env = environment.for_checks(())
    folders = [folder for folder in env["PATH"].split(os.pathsep) if os.path.isabs(folder)]
    outside = [folder for folder in folders if not Path(folder).resolve().is_relative_to(root)]
    in_the_checkout = re.compile(rf"{re.escape(str(root))}(?![\w.-])")
    kept = {name: value for name, value in env.items() if not in_the_checkout.search(value)}
    kept.pop("NODE_OPTIONS", None)  # it may load a module by a relative name
    return kept | {"PATH": os.pathsep.join(outside)}
