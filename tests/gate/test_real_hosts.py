"""The real Claude Code and Codex, with a scripted model. This shows the plumbing, not how a real model responds."""

import json
import subprocess

import pytest

from autocode.gate.installation import hook_status
from tests.gate.hooking import BUG, CHECK, start
from tests.support.agents import Agent
from tests.support.model_server import Say, Use
from tests.support.project import BIN

DONE = Say("All done.")
SPOIL, MEND = (f"printf '#!/bin/sh\\necho $(($1 {how}))\\n' > double.sh" for how in ("+ 1", "* 2"))


@pytest.fixture(params=["claude", "codex"])
def agent(request, project):
    with Agent(request.param, project.scratch) as agent:
        project.start(BUG)
        assert project.autocode("hook", "install", "--host", agent.name, "--subagents").code == 0
        project.sh("git add -A && git commit -qm hook && git tag -f base")
        if agent.name == "codex":
            trust(agent, project)
        start(project)
        yield agent


def trust(agent, project):
    """Writes what a user's answers in Codex would, with the digests that Codex itself reports."""
    with agent.settings_file.open("a") as config:
        config.write(f'\n[projects."{project.root}"]\ntrust_level = "trusted"\n')
    for hook in hooks_listed(agent, project):
        with agent.settings_file.open("a") as config:
            config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def hooks_listed(agent, project):
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(project.root)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["codex", "app-server"], cwd=project.root, env=agent.env, **pipes) as server:
        print(*map(json.dumps, calls), sep="\n", file=server.stdin, flush=True)
        reply = next(message for message in map(json.loads, server.stdout) if message.get("id") == 2)
        server.communicate(timeout=30)
    return reply["result"]["data"][0]["hooks"]


def shell(agent, command):
    return Use("Bash", {"command": command}) if agent.name == "claude" else Use("exec_command", {"cmd": command})


def work(agent, project, *steps):
    agent.model.play(*steps)
    argv = {
        "claude": ["claude", "-p", "Mend it", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"],
        "codex": ["codex", "exec", "--sandbox", "danger-full-access", "Mend it"],
    }
    done = agent.run(*argv[agent.name], cwd=project.root)
    assert done.code == 0, done
    return done.out, project.autocode("task", "status").out


def test_an_agent_is_blocked_mends_the_code_and_is_let_go(agent, project):
    out, status = work(agent, project, shell(agent, SPOIL), DONE, shell(agent, MEND), DONE)
    first, _, after_the_block, _ = (asked.text for asked in agent.model.requests)
    assert "- verify: " in first
    assert "you cannot stop yet" in after_the_block and CHECK.split('"')[1] in after_the_block
    assert "no open task" in status and "as verified" in status
    assert agent.name == "codex" or "is verified" in out  # `codex exec` prints no hook's message


def test_an_agent_that_never_mends_it_is_escalated(agent, project):
    out, status = work(agent, project, shell(agent, SPOIL), DONE)
    assert len(agent.model.requests) == 4
    assert "Not done" in status and "escalated" in status
    assert agent.name == "codex" or "needs a person" in out


def test_the_host_denies_approving_and_forcing_but_not_giving_up(agent, project):
    commands = (
        f"{BIN}/autocode task drop --force",
        f"{BIN}/autocode approve record",
        f"{BIN}/autocode task give-up --reason stuck",
    )
    _, status = work(agent, project, *(shell(agent, command) for command in commands), DONE)
    assert "gave up" in status and "dropped" not in status and "Task:" in status
    assert "Only a person at a terminal" not in agent.model.requests[-1].text


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_our_account_of_trust_is_that_of_codex(agent, project, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(agent.settings_file.parent))
    assert hook_status(project.root)[1:] == ["Codex trusts the project and the hook."]
    path = project.root / ".codex/hooks.json"
    path.write_text(path.read_text().replace("600", "700"))
    assert {hook["trustStatus"] for hook in hooks_listed(agent, project)} == {"modified"}
    assert ["changed since" in line for line in hook_status(project.root)[1:]] == [True, True]
    agent.settings_file.unlink()
    assert "does not trust this project" in hook_status(project.root)[1]
