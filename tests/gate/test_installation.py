import json

import pytest

from autocode.gate import installation
from autocode.gate.hosts import NAMES, claude, codex, named
from autocode.gate.installation import hook_status
from autocode.model.errors import Refused
from tests.gate.hooking import event, heard, start
from tests.support.project import BIN
from tests.support.tools import REPOSITORY

WITH_SETTINGS = [name for name in NAMES if name != "opencode"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(claude, "MANAGED", (tmp_path / "system",))
    monkeypatch.setattr(codex, "SYSTEM", tmp_path / "system")
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def install(root, name):
    return "\n".join(installation.install(root, named(name), list(named(name).events)))


@pytest.mark.parametrize("name", WITH_SETTINGS)
def test_uninstalling_restores_the_settings_byte_for_byte(root, name):
    host, hook = named(name), {"type": "command", "command": "echo autocode gate | logger"}
    theirs = {**host.header, "hooks": {host.events["stop"]: [{"hooks": [hook]} if host.has_groups else hook]}}
    text = json.dumps(theirs | {"note": "café"}, indent=4, ensure_ascii=False) + "\n"
    path, skill = write(root / host.settings, text), write(root / next(iter(host.files)), "My own skill")
    path.chmod(0o600)
    install(root, name)
    once = path.read_text()
    assert "your own" in install(root, name) and path.read_text() == once
    assert set(json.loads(once)["hooks"]) == set(host.events.values())
    installation.uninstall(root, host)
    assert (path.read_text(), path.stat().st_mode & 0o777, skill.read_text()) == (text, 0o600, "My own skill")


@pytest.mark.parametrize("name", NAMES)
def test_always_comes_and_goes_and_nothing_is_left_behind(root, name):
    assert "every turn" in install(root, name) and installation.hooked_hosts(root)
    installation.install(root, named(name), ["stop"])
    assert "every turn" not in hook_status(root)[0] and "--always" not in (root / named(name).settings).read_text()
    assert "--only-tasks" in (root / named(name).settings).read_text(), "prompts are still heard, for approvals"
    installation.uninstall(root, named(name))
    assert not list(root.iterdir()) and "No Stop hook" in hook_status(root)[0]


def test_the_hook_runs_without_our_path(buggy):
    assert buggy.autocode("hook", "install", "--host", "claude").code == 0
    command = json.loads((buggy.root / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    done = start(buggy).run("sh", "-c", command, stdin=event(buggy), env={"PATH": "/usr/bin:/bin"})
    assert str(BIN / "autocode-verify") in heard(done.code, done.out)["reason"]

    colleagues = command.replace(str(BIN), "/elsewhere")
    assert "decision" in buggy.sh(colleagues, stdin=event(buggy))
    buggy.write({"../bin/autocode": "#!/bin/sh\necho Another program\n"})
    done = buggy.run("/bin/sh", "-c", colleagues, env={"PATH": str(buggy.scratch / "bin")})
    assert (done.code, done.out) == (1, "") and "autocode-verify is missing" in done.err


@pytest.mark.parametrize("text", ["{ // mine\n}", "[]", '{"a": 1, "a": 2}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_parsed_are_left_alone(root, text):
    path = write(root / ".claude/settings.json", text)
    with pytest.raises(Refused, match=r"settings\.json"):
        install(root, "claude")
    assert [file.read_text() for file in path.parent.iterdir()] == [text]


@pytest.mark.parametrize("start", ["", "if [ -x /bin/autocode ]; then exec /bin/autocode gate; fi; exec "])
def test_installing_again_keeps_the_users_limits(root, start):
    ours = {"type": "command", "command": f"{start}autocode gate --deadline 1700", "timeout": 1800}
    path = write(root / ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [ours]}]}}))
    install(root, "claude"), install(root, "claude")
    (group,) = json.loads(path.read_text())["hooks"]["Stop"]
    assert group["hooks"][0]["timeout"] == 1800
    assert group["hooks"][0]["command"].count("gate --always --deadline 1700") == 2


@pytest.mark.parametrize("edit", ["", "Start the database first.\n"])
@pytest.mark.parametrize(
    ("name", "file", "fixture"),
    [
        ("claude", ".claude/skills/verify/SKILL.md", "first-skill"),
        ("claude", ".claude/skills/autocode-verify/SKILL.md", "second-skill"),
        ("codex", ".codex/rules/autocode.rules", "rules"),
        ("opencode", ".opencode/plugins/autocode.js", "plugin"),
    ],
)
def test_a_file_of_an_earlier_release_is_ours_until_it_is_edited(root, name, file, fixture, edit):
    text = (REPOSITORY / f"fixtures/stored/installed/{fixture}.txt").read_text() + edit
    path = write(root / file, text.replace("\n", "\r\n"))
    for action in (lambda: install(root, name), lambda: "\n".join(installation.uninstall(root, named(name)))):
        assert (f"Kept {file}" in action()) == (path.exists() and path.read_text() == text) == bool(edit)
    assert path.exists() == bool(edit)


@pytest.mark.parametrize(("old", "new"), [("600 *", "1800 *"), ("--always;", "--always --deadline 1700;")])
def test_an_edit_to_a_value_that_we_filled_in_is_kept_too(root, old, new):
    install(root, "opencode")
    path = root / named("opencode").settings
    text = write(path, path.read_text().replace(old, new)).read_text()
    output = "\n".join(installation.install(root, named("opencode"), ["stop"]))
    assert "the hook has not changed" in output and "turns off" not in output
    assert "still runs the gate" in installation.uninstall(root, named("opencode"))[-1] and path.read_text() == text


def test_a_link_that_leads_nowhere_is_not_written_through(root):
    link = root / next(iter(named("claude").files))
    link.parent.mkdir(parents=True)
    link.symlink_to(root / "elsewhere.md")
    assert "Kept" in install(root, "claude") and not (root / "elsewhere.md").exists()


@pytest.mark.parametrize("name", NAMES)
def test_installing_again_says_what_it_turns_off(root, name):
    assert "turns off" not in install(root, name) + install(root, name)
    output = "\n".join(installation.install(root, named(name), ["stop"]))
    assert "turns off" in output and "--always" in output and ("--subagents" in output) == (name != "gemini")
    assert "turns off" not in "\n".join(installation.install(root, named(name), ["stop"]))


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", "project/.claude/settings.local.json", '{"disableAllHooks": true}'),
        ("claude", "system/managed-settings.json", '{"allowManagedHooksOnly": true}'),
        ("codex", "home/.codex/config.toml", "[features]\nhooks = false"),
        ("codex", "system/requirements.toml", "allow_managed_hooks_only = true"),
        ("gemini", "home/.gemini/settings.json", '// Mine\n{"url": "http://a", "hooksConfig": {"enabled": false}}'),
        ("gemini", "home/.gemini/settings.json", '{"hooksConfig": {"disabled": ["autocode"]}}'),
        ("copilot", "home/.copilot/settings.json", '{"disableAllHooks": true}'),
    ],
)
def test_a_hook_that_its_host_has_switched_off_is_noticed(root, name, file, text):
    assert "does not run" not in install(root, name)
    path = write(root.parent / file, text)
    assert f"does not run while {path}" in "\n".join(hook_status(root))


def test_codex_gets_a_worktrees_hook_in_the_main_checkout(buggy):
    buggy.sh("git worktree add -q --detach ../linked")
    output = buggy.autocode("hook", "install", "--host", "codex", cwd=buggy.scratch / "linked").out
    assert "main checkout" in output and (buggy.root / ".codex/hooks.json").exists()


def test_the_plugins_skill_gives_the_same_steps():
    plugin, own = "plugin/skills/verify/SKILL.md", "src/autocode/gate/templates/SKILL.md"
    assert len({(REPOSITORY / name).read_text().split("\n1. ")[1] for name in (plugin, own)}) == 1
