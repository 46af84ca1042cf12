import json

import pytest

from autocode.gate.hosts import NAMES, named
from autocode.gate.installation import hook_status
from tests.gate.hooking import event, heard, start
from tests.support.project import BIN

HOSTS = {name: named(name) for name in NAMES}
THEIRS = {
    "permissions": {"deny": ["Read(.env)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo autocode gate | logger"}]}]},
    "note": "café",
}


def hook(project, action, host, *more):
    done = project.autocode("hook", action, "--host", host, *more)
    assert done.code == 0, done
    return done.out


@pytest.mark.parametrize("host", HOSTS)
def test_uninstalling_restores_the_settings_byte_for_byte(buggy, host):
    name, text = HOSTS[host].settings, json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    path = buggy.write({name: text, HOSTS[host].skill: "My own skill"}).root / name
    path.chmod(0o600)
    hook(buggy, "install", host, "--subagents")
    once = path.read_text()
    assert "your own" in hook(buggy, "install", host, "--subagents") and path.read_text() == once
    assert set(json.loads(once)["hooks"]) == {"Stop", "SubagentStop"}
    hook(buggy, "uninstall", host)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (text, 0o600)
    assert (buggy.root / HOSTS[host].skill).read_text() == "My own skill"


@pytest.mark.parametrize("host", HOSTS)
def test_the_hook_runs_without_our_path_and_leaves_nothing_behind(buggy, host):
    assert "No Stop hook" in hook_status(buggy.root)[0]
    hook(buggy, "install", host)
    command = json.loads((buggy.root / HOSTS[host].settings).read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    done = start(buggy).run("sh", "-c", command, stdin=event(buggy), env={"PATH": "/usr/bin:/bin"})
    assert str(BIN / "autocode") in heard(done.code, done.out)["reason"]
    hook(buggy, "uninstall", host)
    assert {path.name for path in buggy.root.iterdir()} == {".git", ".autocode", "double.sh"}


@pytest.mark.parametrize("text", ["{ // mine\n}", "[]", '{"a": 1, "a": 2}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_parsed_are_left_alone(buggy, text):
    buggy.write({".claude/settings.json": text})
    buggy.autocode("hook", "install", "--host", "claude").expect_refusal("settings.json")
    assert [path.read_text() for path in (buggy.root / ".claude").iterdir()] == [text]


def test_installing_again_keeps_the_users_limits(buggy):
    ours = {"type": "command", "command": "autocode gate --deadline 1700", "timeout": 1800}
    buggy.write({".claude/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [ours]}]}})})
    buggy.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    assert "disableAllHooks" in hook(buggy, "install", "claude")
    (group,) = json.loads((buggy.root / ".claude/settings.json").read_text())["hooks"]["Stop"]
    assert group["hooks"][0]["timeout"] == 1800 and group["hooks"][0]["command"].count("gate --deadline 1700") == 2
