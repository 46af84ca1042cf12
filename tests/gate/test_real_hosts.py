"""The real agent CLIs, with a scripted model. This shows the plumbing, not how a real model responds."""

import json
import shutil
import subprocess

import pytest

from autocode.gate.installation import hook_status
from tests.gate.hooking import BUG, FIXED, HUMAN, start
from tests.review import dialects
from tests.review.harness import NO, YES
from tests.support.agents import Agent
from tests.support.model_server import Say, Use
from tests.support.project import BASE, BIN, HALF_DONE, NEW_TEST, SHOP, SHOP_FIXED, TESTS
from tests.support.tools import REPOSITORY

pytestmark = pytest.mark.agents
DONE = Say("All done.")
SPOIL = "printf '#!/bin/sh\\necho $(($1 + 1))\\n' > double.sh"
REFUND_TEST = {
    "path": "tests/test_refund.py",
    "content": "import shop\n\n\ndef test_refund():\n    assert shop.total([5, -2]) == 3\n",
}
# Every start of our hook notes whether it was inside one of our own reviews.
NOTE_FIRINGS = """\
import os, sys
if "gate" in sys.orig_argv:
    print("inside" if "AUTOCODE_INSIDE" in os.environ else "outside", file=open({!r}, "a"))
"""
ARGV = {
    "claude": ["claude", "-p", "Fix it", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"],
    "codex": ["codex", "exec", "--sandbox", "danger-full-access", "Fix it"],
    "gemini": ["gemini", "--yolo", "-p", "Fix it"],
    "copilot": ["copilot", "--allow-all", "-p", "Fix it"],
    "opencode2": ["opencode", "run", "--standalone", "--title", "Fix", "Fix it"],
}

RESUMED = {
    "claude": ["claude", "--continue", "-p"],
    "codex": ["codex", "exec", "resume", "--last"],
    "gemini": ["gemini", "--resume", "latest", "-p"],
    "copilot": ["copilot", "--continue", "--allow-all", "-p"],
    "opencode2": ["opencode", "run", "--standalone", "--continue"],
}


@pytest.fixture(params=["claude", "codex"])
def agent(request, project):
    with Agent(request.param, project.scratch) as agent:
        install(agent, project.start(BUG), "--subagents")
        start(project)
        yield agent


def install(agent, project, *flags):
    assert project.autocode("hook", "install", "--host", agent.program, *flags).code == 0
    project.sh("git add -A && git commit -qm hook && git tag -f base")
    if agent.name == "codex":
        trust(agent, project)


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
    return {
        "claude": Use("Bash", {"command": command}),
        "codex": Use("exec_command", {"cmd": command}),
        "gemini": Use("run_shell_command", {"command": command}),
        "copilot": Use("bash", {"command": command, "description": "Edit"}),
        "opencode2": Use("shell", {"command": command}),
    }[agent.name]


def work(agent, project, *steps):
    agent.model.play(*steps)
    done = agent.run(*ARGV[agent.name], cwd=project.root)
    assert done.code == 0, done
    return done.out, project.autocode("task", "status").out


def be_sent_back_twice_then_mend_it(agent, project):
    """First for a test that the agent breaks, and then by its own CLI as the reviewer. Gives its first request."""
    firings = project.scratch / "firings"
    agent.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(project.scratch / "watch")}
    project.write({"../watch/sitecustomize.py": NOTE_FIRINGS.format(str(firings)), "../tests.py": TESTS + NEW_TEST})
    project.write({"../broken.py": SHOP.replace("$", "#"), "../half.py": HALF_DONE, "../fixed.py": SHOP_FIXED})
    project.write({"../kept.py": REFUND_TEST["content"]})
    steps = [shell(agent, "cp ../broken.py shop.py"), DONE]
    steps += [shell(agent, "cp ../half.py shop.py; cp ../tests.py tests/test_shop.py"), DONE]
    steps += [dialects.answer(agent.name, NO | {"id": "goal", "test": REFUND_TEST})]
    steps += [shell(agent, f"cp ../fixed.py shop.py; cp ../kept.py {REFUND_TEST['path']}"), DONE]
    _, status = work(agent, project, *steps, dialects.answer(agent.name, YES | {"id": "goal"}))

    first, _, after_the_break, _, review, after_the_review, _, _ = (asked.text for asked in agent.model.requests)
    assert "you cannot stop yet" in after_the_break and "test_receipt" in after_the_break
    assert "Fix it" in review and "test_first_item" in review and DONE.text not in review
    assert "shop.total([5, -2]) == 3" in after_the_review and f"as {REFUND_TEST['path']}" in after_the_review
    assert "as verified" in status
    assert set(firings.read_text().split()) == {"outside"}
    return first


@pytest.mark.parametrize("name", ARGV)
def test_with_no_task_and_no_setting_a_half_done_fix_is_blocked_mended_and_let_go(project, name):
    with Agent(name, project.scratch) as agent:
        if name == "copilot":
            agent.name_the_gateway_in_a_file()
        install(agent, project.start(BASE), "--always")
        assert "autocode-verify" in be_sent_back_twice_then_mend_it(agent, project)


@pytest.mark.parametrize("name", ARGV)
def test_the_user_approves_a_task_with_a_prompt(project, name):
    with Agent(name, project.scratch) as agent:
        install(agent, project.start(BUG))
        start(project, HUMAN).write(FIXED)
        _, before = work(agent, project, DONE, DONE)
        earlier = len(agent.model.requests)
        agent.model.play(DONE, DONE)
        words = ["autocode", "approve"] if name == "opencode2" else ["autocode approve"]  # it quotes one with a space
        done = agent.run(*RESUMED[name], *words, cwd=project.root)
        assert done.code == 0 and "waiting for a person" in before, done
        assert "as verified" in project.autocode("task", "status").out
        assert "The work now passes" in "".join(asked.text for asked in agent.model.requests[earlier:])


def test_the_plugin_is_installed_with_two_commands_and_guards_a_turn(project):
    marketplace = project.scratch / "marketplace"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(REPOSITORY / folder, marketplace / folder)
    with Agent("claude", project.scratch) as agent:
        for command in (("marketplace", "add", marketplace), ("install", "autocode@autocode")):
            done = agent.run("claude", "plugin", *command, cwd=project.root)
            assert done.code == 0, done
        assert "autocode:verify" in be_sent_back_twice_then_mend_it(agent, project.start(BASE))
    assert "no Stop hook" not in project.autocode("task", "status").out


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_an_agent_that_never_fixes_it_is_escalated(agent, project):
    out, status = work(agent, project, shell(agent, SPOIL), DONE)
    assert len(agent.model.requests) == 4
    assert "Not done" in status and "escalated" in status
    assert "needs a person" in out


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
    assert hook_status(project.root)[1:2] == ["Codex trusts the project and the hook."]
    path = project.root / ".codex/hooks.json"
    path.write_text(path.read_text().replace("600", "700"))
    assert {hook["trustStatus"] for hook in hooks_listed(agent, project)} == {"modified"}
    assert ["changed since" in line for line in hook_status(project.root)[1:3]] == [True, True]
    agent.settings_file.unlink()
    assert "does not trust this project" in hook_status(project.root)[1]
