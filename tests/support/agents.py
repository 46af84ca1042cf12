"""Runs a real agent CLI against the scripted model, with no way to reach an account or another host.

The CLI comes from the tools folder and never from PATH. It gets an environment made from nothing, a throwaway home
and a dummy key, and it can only be started inside a network namespace that has loopback alone.

    with Agent("claude", tmp_path) as agent:
        agent.model.play(Say("Done."))
        agent.run("claude", "-p", "Hello", cwd=project.root)
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.support import tools
from tests.support.model_server import GEMINI_MODEL, ModelServer
from tests.support.project import BIN, Done

PROGRAMS = {
    "claude": "claude",
    "codex": "codex",
    "opencode1": "opencode",
    "opencode2": "opencode",
    "gemini": "gemini",
    "copilot": "copilot",
}
KEY = "dummy-key-for-the-scripted-model"

# Keeps the namespace alive until our end of the socket closes, and hands us a listener from inside it.
_HOLDER = """
import socket
ours, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(ours, [b"."], [listener.fileno()])
listener.close()
ours.recv(1)
"""


class Loopback:
    """A network namespace with nothing but loopback, and one listening socket in it."""

    def __init__(self):
        unshare, self._nsenter = tools.program("unshare"), tools.program("nsenter")
        ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or tools.missing("ip")
        self._as_user = os.geteuid() != 0
        argv = [unshare, "--net", *["--map-root-user"] * self._as_user, "sh", "-c", f'{ip} link set lo up && exec "$@"']
        self._line, theirs = socket.socketpair()
        with theirs:
            self._holder = subprocess.Popen([*argv, "sh", sys.executable, "-I", "-c", _HOLDER], stdin=theirs)
        descriptors = socket.recv_fds(self._line, 1, 1)[1]
        if not descriptors:
            self.close()
            tools.missing("permission to make a network namespace")
        os.set_inheritable(descriptors[0], False)
        self.listener = socket.socket(fileno=descriptors[0])

    def wrapper(self, program):
        """A script that runs the program inside, also when it is called from inside."""
        user = "--user --preserve-credentials" if self._as_user else ""
        inside, command = os.readlink(f"/proc/{self._holder.pid}/ns/net"), f'{shlex.quote(str(program))} "$@"'
        return (
            f'#!/bin/sh\n[ "$(readlink /proc/self/ns/net)" != "{inside}" ] || exec {command}\n'
            f"exec {self._nsenter} --target {self._holder.pid} --net {user} {command}\n"
        )

    def close(self):
        self._line.close()
        self._holder.wait()


class Agent:
    """One of PROGRAMS, set up in its home as a user would set it up for a gateway."""

    def __init__(self, name, scratch):
        self.name, self.program = name, PROGRAMS[name]
        real = tools.installed(f"engines/{name}/node_modules/.bin/{self.program}")
        helpers = {helper: tools.program(helper) for helper in ("node", "rg")}
        self.home, folder, temp = (Path(scratch).resolve() / part for part in ("home", "agent-bin", "tmp"))
        for path in (self.home, folder, temp):
            path.mkdir(parents=True, exist_ok=True)
        self._loopback = Loopback()
        self.model = ModelServer(self._loopback.listener)
        for helper, path in helpers.items():
            (folder / helper).symlink_to(path)
        self.inside = folder / "inside"  # runs a command in the namespace, which a confined program cannot enter itself
        for script, program in ((folder / self.program, real), (self.inside, "env")):
            script.write_text(self._loopback.wrapper(program))
            script.chmod(0o755)
        self.env = {"HOME": str(self.home), "TMPDIR": str(temp), "LANG": "C.UTF-8"}
        self.env["PATH"] = f"{folder}:{BIN}:/usr/bin:/bin"
        self.settings_file = self.home / _SETTINGS_FILES[self.program]
        self.settings_file.parent.mkdir(parents=True, exist_ok=True)
        self.settings_file.write_text(_SETTINGS[self.program](self.model.url))
        self.env |= _variables(self.program, self.model.url)

    def name_the_gateway_in_a_file(self):
        """For Copilot CLI, which keeps a gateway's variables from its hooks."""
        provider = {"name": "ours", "baseUrl": self.env.pop("COPILOT_PROVIDER_BASE_URL"), "apiKey": KEY}
        providers = {"providers": [provider], "models": [{"id": "gpt-4.1", "provider": "ours"}]}
        self.settings_file.with_name("providers.json").write_text(json.dumps(providers))
        self.env["COPILOT_MODEL"] = "ours/gpt-4.1"

    def run(self, *argv, cwd, stdin="", timeout=120):
        done = subprocess.run(
            [str(word) for word in argv],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=cwd,
            env=self.env | {"PWD": str(cwd)},
            timeout=timeout,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.model.close()
        self._loopback.close()


def _claude_settings(url):
    return json.dumps({"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}})


def _codex_settings(url):
    return f"""\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def _opencode_settings(url):
    models = {"large": {"reasoning": True, "cost": {"input": 1, "output": 2}}, "small": {"reasoning": True}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": models,
    }
    return json.dumps(
        {"model": "scripted/large", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
    )


def _gemini_settings(_):
    security = {"auth": {"selectedType": "gemini-api-key"}}
    return json.dumps(
        {"security": security, "model": {"name": GEMINI_MODEL}, "privacy": {"usageStatisticsEnabled": False}}
    )


def _variables(program, url):
    return {
        "claude": {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        "codex": {"SCRIPTED_KEY": KEY},
        # OpenCode asks for its model list and for a package on every start. The server's 404 ends that at once.
        "opencode": {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_registry": url},
        "gemini": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        "copilot": {
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
            "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",
        },
    }[program]


_SETTINGS = {
    "claude": _claude_settings,
    "codex": _codex_settings,
    "opencode": _opencode_settings,
    "gemini": _gemini_settings,
    "copilot": lambda _: "{}",
}
_SETTINGS_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/settings.json",
}
