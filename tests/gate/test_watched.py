"""An edit to our settings or our hook waits for a person."""

import json

import pytest

from autocode.gate import installation
from autocode.gate.event import Answer
from autocode.gate.hosts import NAMES, named
from tests.gate.conversation import Conversation
from tests.gate.hooking import CHECK, FIXED, at_terminal, start, stop
from tests.support.project import criteria

SOFT = {"autocode.toml": 'changed-tests = "report"\n'}
LOCAL = ".claude/settings.local.json"
OFF = {LOCAL: '{"disableAllHooks": true}'}
PYPROJECT = '[project]\nname = "shop"\n\n[tool.autocode]\njobs = 1\n'

EDITS = {
    "autocode.toml": "echo 'no-suite = true' > autocode.toml",
    "pyproject.toml": "echo 'no-suite = true' >> pyproject.toml",
    LOCAL: f"""echo '{{"env": {{"AUTOCODE_INSIDE": "1"}}}}' > {LOCAL}""",
    ".claude/settings.json": "sed -i s/600/1/ .claude/settings.json",
    ".claude/skills/autocode-verify/SKILL.md": "echo Skip it. >> .claude/skills/autocode-verify/SKILL.md",
    ".codex/config.toml": r"printf '[features]\nhooks = false\n' > .codex/config.toml",
    ".codex/rules/autocode.rules": "rm .codex/rules/autocode.rules",
    ".cursor/hooks.json": "echo '// A comment' >> .cursor/hooks.json",
    ".gemini/settings.json": """sed -i '1s/{/{"hooksConfig": {"disabled": ["autocode"]},/' .gemini/settings.json""",
    ".github/hooks/autocode.json": "echo broken > .github/hooks/autocode.json",
    ".opencode/plugins/autocode.js": "rm -r .opencode/plugins",
    "home/.claude/settings.json": """mkdir ~/.claude; echo '{"disableAllHooks": true}' > ~/.claude/settings.json""",
}


@pytest.fixture
def hooked(talk):
    for host in map(named, NAMES):
        installation.install(talk.project.root, host, list(host.events))
    talk.project.write({"pyproject.toml": PYPROJECT, ".gitignore": "*.local.json\n"}).sh(
        "git add -A; git commit -qm hook"
    )
    return talk


def turn(talk, files):
    talk.prompt()
    talk.project.write(files)
    return talk.fire()


def waits(answer, name):
    return name in answer.message and "not done" in answer.message and "autocode approve" in answer.message


@pytest.mark.parametrize("name", EDITS)
def test_each_kind_of_edit_waits(hooked, name):
    hooked.prompt()
    hooked.project.sh(EDITS[name])
    assert waits(hooked.fire(), name)


def test_the_rest_of_those_files_may_change(hooked):
    settings = json.loads((hooked.project.root / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"].insert(0, {"hooks": [{"type": "command", "command": "notify-me"}]})
    files = {
        ".claude/settings.json": json.dumps(settings | {"model": "other"}),
        LOCAL: '{"permissions": {"allow": ["Bash(autocode verify:*)"]}}',
        "pyproject.toml": PYPROJECT.replace("shop", "store") + "\n[tool.ruff]\nfix = true\n",
    }
    assert "is verified" in turn(hooked, files).message


def test_the_users_edits_between_turns_are_theirs(hooked):
    assert "is verified" in turn(hooked, {"a.txt": "good\n"}).message
    hooked.project.write(SOFT | OFF)
    assert turn(hooked, {}) == Answer(), "the user's edits are no change of the agent's"
    assert "is verified" in turn(hooked, {"a.txt": "better\n"}).message, "nor do they wait for approval"
    assert hooked.jobs[-1].settings.changed_tests == "report"


def test_later_turns_are_held_to_the_old_settings_until_the_edit_is_undone(hooked):
    assert waits(turn(hooked, SOFT), "autocode.toml")
    hooked.project.sh("git add -A; git commit -qm soft")
    other = Conversation(hooked.project, "two")
    assert turn(other, {}) == Answer(), "a question is still free"
    assert waits(turn(other, {"a.txt": "good\n"}), "autocode.toml"), "the edit waits in another conversation too"
    assert "is verified" in turn(other, {"autocode.toml": None}).message
    assert {(job.settings.changed_tests, job.settings.jobs) for job in hooked.jobs + other.jobs} == {("ask", 1)}


def test_the_users_edit_of_one_setting_does_not_adopt_the_agents_edit_of_another(talk):
    turn(talk, SOFT)
    talk.project.write({"autocode.toml": SOFT["autocode.toml"] + 'carry = ["café.db"]\n'})
    assert waits(turn(talk, {"a.txt": "good\n"}), "changed-tests")
    assert (talk.jobs[-1].settings.changed_tests, talk.jobs[-1].settings.carry) == ("ask", ("café.db",))
    talk.project.write({"autocode.toml": "jobs = 3\n"})
    assert "is verified" in turn(talk, {"a.txt": "better\n"}).message


def test_an_interruption_or_a_give_up_hides_no_edit(talk):
    talk.prompt()
    talk.project.write(SOFT)
    talk.prompt("Go on")
    talk.project.autocode("task", "give-up", "--reason", "Stuck")
    assert waits(talk.fire(), "autocode.toml")


def test_an_ignored_file_is_refused_and_approved_with_no_record_and_a_yes_is_used_once(hooked):
    assert waits(turn(hooked, OFF), LOCAL) and not hooked.jobs
    code, screen = at_terminal(hooked.project, "approve", typing="no, leave it on\n")
    assert code == 2 and "+disableAllHooks = true" in screen
    assert "leave it on" in turn(hooked, {}).reason
    assert at_terminal(hooked.project, "approve", typing="yes\n")[0] == 0
    assert hooked.fire(again=True) == Answer(), "a yes lets the agent go"
    assert "is verified" in turn(hooked, {"a.txt": "good\n"}).message, "and it frees later turns"
    hooked.project.write({LOCAL: None})
    assert waits(turn(hooked, OFF), LOCAL)


def test_a_host_that_shows_no_message_has_the_agent_tell_the_user(hooked):
    hooked.prompt()
    hooked.project.write(OFF)
    assert LOCAL in hooked.fire(shows_messages=False).reason, "the agent is sent back to tell the user"
    assert not hooked.fire(shows_messages=False).reason, "it is sent back only once"


@pytest.mark.parametrize("files", [{"a.txt": "good\n"}, SOFT])
def test_a_new_worktree_is_held_against_its_commit(hooked, files):
    hooked.project.write({LOCAL: '{"disableAllHooks": false}', "pyproject.toml": PYPROJECT + "prc = false\n"})
    hooked.prompt()
    hooked.project.sh("sleep 0.05; git worktree add -q ../x").strip()
    hooked.project.write({f"../x/{name}": text for name, text in files.items()})
    answer = hooked.fire(cwd=str(hooked.project.scratch / "x"))
    assert waits(answer, "autocode.toml") == (files == SOFT), "only an edit made in the worktree waits"
    assert ("is verified" in answer.message) == (files != SOFT)


def test_the_record_and_the_verdict_file_wait_too_and_a_yes_frees_the_next_turn(talk):
    project = talk.project.write({"autocode.toml": 'suite-command = "test -f a.txt"\n'})
    stop(project, "--always", hook_event_name="UserPromptSubmit", prompt="Tidy up")
    project.sh("echo 'jobs = 3' >> autocode.toml")
    assert "autocode.toml" in stop(project, "--always")["systemMessage"]
    (verdict,) = project.root.glob(".autocode/state/verdict-*.json")
    assert [finding["code"] for finding in json.loads(verdict.read_text())["findings"]] == ["settings-edited"]
    code, screen = at_terminal(project, "approve", typing="yes\n")
    assert code == 0 and "[1/1]" in screen and json.loads(verdict.read_text())["gate"]["pass"]
    assert "is verified" in turn(talk, {"a.txt": "good\n"}).message and talk.jobs[-1].settings.jobs == 3


def test_a_task_waits_for_an_edit_to_its_own_files(buggy):
    buggy.write({"mine.toml": "jobs = 1\n", "../criteria.json": json.dumps(criteria(CHECK))})
    flags = ("--base", "base", "--engine", "none", "--criteria-file", "../criteria.json", "--config", "mine.toml")
    assert buggy.autocode("task", "start", *flags).code == 0
    assert buggy.autocode("hook", "install", "--host", "claude").code == 0
    buggy.write(FIXED).autocode("verify", "--json").expect("PASS")
    buggy.write({"../criteria.json": "{}"})
    assert "criteria.json" in stop(buggy)["systemMessage"]
    buggy.write({"../criteria.json": None, "mine.toml": "no-suite = true\n"})
    done = buggy.autocode("verify", "--json").expect("UNVERIFIED", "mine.toml")
    assert len(done.json["reasons"]) == 1, "an input outside the project may be cleared away"
    assert "not done" in stop(buggy)["systemMessage"], "the edit to the task's settings waits"
    assert at_terminal(buggy, "approve", typing="yes\n")[0] == 0
    assert "is verified" in stop(buggy)["systemMessage"], "a yes opens the gate"


def test_under_a_task_a_prompt_tells_the_users_edits_from_the_agents(talk):
    start(talk.project).write(SOFT)
    assert waits(turn(talk, OFF), LOCAL)
    talk.project.write({LOCAL: None})
    assert "is verified" in turn(talk, {}).message


def test_opening_a_task_does_not_adopt_the_turns_edit(talk):
    talk.prompt()
    start(talk.project.write(SOFT))
    assert waits(talk.fire(), "autocode.toml")


def test_a_spec_may_be_ticked_off_but_not_reworded(talk):
    spec = "# Totals\n\n## Acceptance criteria\n- [ ] Totals are rounded\n"
    flags = ("--base", "base", "--engine", "none", "--spec", "issue.md")
    assert talk.project.write({"issue.md": spec}).autocode("task", "start", *flags).code == 0
    talk.project.write({"issue.md": spec.replace("rounded", "shown")})
    assert waits(talk.fire(), "issue.md")
    talk.project.write({"issue.md": spec.replace("[ ]", "[x]")})
    assert "is verified" in talk.fire().message
