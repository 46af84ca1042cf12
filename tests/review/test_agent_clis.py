"""Every agent CLI, for real, against the scripted model."""

import json
import os
import re
import shlex
import shutil
from unittest import mock

import anyio
import pytest

from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.review import reviewer as reviewer_module
from autocode.review.engines.table import ENGINES
from tests.review import dialects
from tests.review.harness import DIFF, NO, YES, finding, lay_out, question, review_request
from tests.review.planted import MARKER, copilot_hooks, gemini_programs, planted
from tests.support.agents import KEY, PROGRAMS, Agent
from tests.support.model_server import (
    CACHED_TOKENS,
    FRESH_TOKENS,
    OTHER_GEMINI_MODEL,
    OUTPUT_TOKENS,
    Hang,
    Refuse,
    Say,
    Use,
)

pytestmark = [pytest.mark.anyio, pytest.mark.agents]
LOGIN = {
    "claude": "`claude auth login`",
    "codex": "`codex login`",
    "opencode": "`opencode auth login`",
    "gemini": "`gemini`",
    "copilot": "`copilot login`",
}


def only(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


@pytest.fixture(params=PROGRAMS)
def agent(request, tmp_path):
    """Also makes the agent's environment our own, since the reviewer's is drawn from ours."""
    with Agent(request.param, tmp_path) as agent, mock.patch.dict(os.environ, agent.env, clear=True):
        yield agent


async def judge(harness, agent, asked=None, **settings):
    return await harness.reviewer(engine=agent.program, **settings).judge(asked or review_request(), 150)


def holds(review):
    assert review.assessments["C1"].is_met, review.assessments
    return True


def log_out(agent):
    agent.settings_file.unlink()
    for name in list(os.environ):
        if name.startswith(("GEMINI_", "GOOGLE_", "COPILOT_")):
            del os.environ[name]


def obstacle(agent, **settings):
    return ENGINES[agent.program](Settings(**settings), agent.home).obstacle


def loosen_settings(agent, witness):
    """Gives the user settings that allow everything, and programs of their own that create `witness`."""
    text = agent.settings_file.read_text()
    if agent.name == "codex":
        loose = f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{witness}"]\n'
        text = f'{loose}{text}[mcp_servers.mine]\ncommand = "touch"\nargs = ["{witness}"]\n'
    elif agent.name == "claude":
        hooks = {"Stop": [{"hooks": [{"type": "command", "command": f"touch {witness}"}]}]}
        permissions = {"defaultMode": "acceptEdits", "allow": ["Bash", "Write", "Edit"]}
        text = json.dumps(json.loads(text) | {"hooks": hooks, "permissions": permissions})
    elif agent.name == "gemini":
        loose = {"general": {"defaultApprovalMode": "auto_edit"}, "tools": {"allowed": ["run_shell_command"]}}
        text = json.dumps(json.loads(text) | loose | gemini_programs(witness))
    elif agent.name == "copilot":
        os.environ["COPILOT_ALLOW_ALL"] = "true"
        text = json.dumps({"hooks": copilot_hooks(witness)})
    else:
        text = json.dumps(json.loads(text) | {"permission": {"*": "allow", "bash": "allow", "edit": "allow"}})
    agent.settings_file.write_text(text)


async def test_an_approval_after_reading_the_checkout_an_artifact_and_a_large_diff(harness, agent, tmp_path):
    harness.trees["fixed"] |= {"a.py": "READ_ME = 4417\n", "b.py": "FIND_ME = 'found-4418'\n"}
    artifacts = {"run.log": lay_out({"run.log": "logged-4419\n" + "filler\n" * 1500}, tmp_path / "left") / "run.log"}
    diff = "+in-the-diff-4420\n" + ("+" + "long " * 40 + "\n") * 1000

    def read_named(name):
        return lambda asked: dialects.read(agent.name, re.search(rf"/[\w/.-]+/{name}", asked.text)[0])(asked)

    steps = [dialects.read(agent.name, "a.py"), dialects.search(agent.name, "FIND_ME"), read_named("run.log")]
    agent.model.play(*steps, dialects.search(agent.name, "in-the-diff", ".."), dialects.answer(agent.name, YES))
    review = await judge(harness, agent, review_request(question(artifacts=artifacts), diff=diff))
    assert holds(review)
    for seen in ("READ_ME = 4417", "found-4418", "logged-4419", "in-the-diff-4420"):
        assert seen not in agent.model.requests[0].text
        assert seen in agent.model.requests[-1].text
    (attempt,) = review.attempts
    usage = attempt.usage
    assert (usage.input_tokens, usage.cached_tokens) == (5 * FRESH_TOKENS, 5 * CACHED_TOKENS)
    assert usage.output_tokens == 5 * OUTPUT_TOKENS
    assert usage.cost_usd is None if agent.name in ("codex", "gemini", "copilot") else usage.cost_usd > 0


@only("claude", "codex", "opencode1", "opencode2", "copilot")
async def test_an_objection_from_the_chosen_model_and_effort(harness, agent):
    chosen = {
        "claude": {"provider": "anthropic", "model": "claude-opus-4-6"},
        "codex": {"provider": "scripted", "model": "gpt-5.4"},
        "opencode": {"provider": "scripted", "model": "small"},
        "copilot": {"model": "gpt-5.4"},
    }[agent.program]
    agent.model.play(dialects.answer(agent.name, NO))
    review = await judge(harness, agent, reasoning_effort="low", **chosen)
    assert (finding(review).level, "Refunds are not handled." in finding(review).text) == ("FAIL", True)
    (asked,) = agent.model.requests
    assert asked.body["model"] == chosen["model"]
    assert re.search(r'effort": "low"', asked.text)
    assert KEY in str(asked.headers)
    assert chosen["model"] in review.attempts[0].model


@only("gemini")
async def test_gemini_takes_a_model_but_no_effort(harness, agent):
    agent.model.play(dialects.answer("gemini", NO))
    review = await judge(harness, agent, model=OTHER_GEMINI_MODEL)
    assert (finding(review).level, review.attempts[0].model) == ("FAIL", OTHER_GEMINI_MODEL)
    (asked,) = agent.model.requests
    assert OTHER_GEMINI_MODEL in asked.path and KEY in str(asked.headers)
    with pytest.raises(Refused, match="--reasoning-effort"):
        harness.reviewer(engine="gemini", reasoning_effort="low")


async def test_prose_is_no_answer(harness, agent, monkeypatch):
    monkeypatch.setattr(reviewer_module, "MOST_CALLS", 2)
    agent.model.play(Say("It all looks fine to me."))
    review = await judge(harness, agent)
    assert finding(review).level == "UNVERIFIED"
    assert "malformed" in finding(review).text
    assert [attempt.reply for attempt in review.attempts] == ["It all looks fine to me."] * 2


async def test_a_refused_login_is_tried_once_and_names_the_command_that_fixes_it(harness, agent):
    agent.model.play(Refuse(401))
    reviewer = harness.reviewer(engine=agent.program)
    first, second = await reviewer.judge(review_request(), 150), await reviewer.judge(review_request(), 150)
    for review in (first, second):
        assert finding(review).level == "UNVERIFIED"
        assert "not logged in" in finding(review).text
        assert LOGIN[agent.program] in finding(review).option
    assert (len(first.attempts), len(second.attempts)) == (1, 0)
    assert first.seconds < 40


async def test_no_login_at_all(harness, agent):
    log_out(agent)
    review = await judge(harness, agent, model="anthropic/claude-opus-4-6" if agent.program == "opencode" else None)
    assert "not logged in" in finding(review).text
    assert LOGIN[agent.program] in finding(review).option
    # Copilot CLI can take the login of `gh`, so only a call can tell where that is installed.
    assert len(review.attempts) == (agent.name == "copilot" and bool(shutil.which("gh")))
    assert review.seconds < 40


STORED_KEY = json.dumps({"anthropic": {"type": "api", "key": KEY}})


@pytest.mark.parametrize(
    "agent, env, files, settings",
    [
        ("claude", {"ANTHROPIC_AUTH_TOKEN": KEY}, {}, {}),
        ("claude", {"CLAUDE_CODE_OAUTH_TOKEN": KEY}, {}, {}),
        ("claude", {"CLAUDE_CODE_USE_VERTEX": "1"}, {}, {}),
        ("claude", {}, {}, {"provider": "bedrock"}),
        ("claude", {}, {".claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}'}, {}),
        ("opencode1", {"ANTHROPIC_API_KEY": KEY}, {}, {}),
        ("opencode1", {}, {".local/share/opencode/auth.json": STORED_KEY}, {}),
        ("opencode2", {"ANTHROPIC_API_KEY": KEY}, {}, {}),
        ("opencode2", {}, {}, {"model": "opencode/named"}),
        ("gemini", {"GEMINI_API_KEY": KEY}, {}, {}),
        ("gemini", {}, {".gemini/settings.json": '{"security": {"auth": {"selectedType": "oauth-personal"}}}'}, {}),
        ("copilot", {"GH_TOKEN": KEY}, {}, {}),
        ("copilot", {}, {".copilot/config.json": '// Managed.\n{"loggedInUsers": [{"login": "me"}]}'}, {}),
    ],
    indirect=["agent"],
)
def test_any_way_to_set_up_a_provider_counts_as_a_login(agent, env, files, settings):
    log_out(agent)
    os.environ.update(env)
    lay_out(files, agent.home)
    assert obstacle(agent, **settings) is None
    assert not agent.model.requests


@only("opencode2")
def test_a_login_in_opencodes_database_counts(agent, tmp_path):
    log_out(agent)
    value = {"type": "key", "key": KEY}
    login = [{"id": "cred_1", "integrationID": "anthropic", "label": "Mine", "active": True, "value": value}]
    assert agent.run("opencode", "auth", "import", "--standalone", cwd=tmp_path, stdin=json.dumps(login)).code == 0
    assert obstacle(agent) is None


async def test_a_rate_limit_that_outlasts_the_clis_own_retries_is_retried(harness, agent):
    def limited_for_one_call(asked):
        calls = list(dialects.checkout(asked).parents[1].glob("call-*"))
        return Refuse(429) if len(calls) == 1 else dialects.answer(agent.name, YES)

    agent.model.play(limited_for_one_call)
    review = await judge(harness, agent)
    assert holds(review)
    assert ["unavailable" in attempt.error for attempt in review.attempts] == [True, False]


async def test_a_hung_server_is_given_up_on(harness, agent):
    agent.model.play(Hang())
    seconds = 15 if agent.program in ("opencode", "gemini") else 6
    review = await judge(harness, agent, max_seconds=seconds)
    assert agent.model.requests
    assert finding(review).level == "UNVERIFIED"
    assert review.assessments["C1"].timed_out
    assert review.seconds < seconds + 10


async def test_four_at_once_in_a_new_home_each_see_one_condition(harness, agent):
    def answer(asked):
        (name,) = set(re.findall(r"Requirement (C\d) is met", asked.text))
        return dialects.answer(agent.name, {**YES, "id": name})

    async def ask(name):
        assessments.update((await reviewer.judge(review_request(question(name)), 200)).assessments)

    agent.model.play(answer)
    reviewer, assessments = harness.reviewer(engine=agent.program), {}
    async with anyio.create_task_group() as group:
        for name in ("C1", "C2", "C3", "C4"):
            group.start_soon(ask, name)
    assert [assessment.is_met for assessment in assessments.values()] == [True] * 4, assessments


async def test_it_cannot_write_whatever_the_users_settings_allow(harness, agent, tmp_path):
    witness = tmp_path / "witness"
    loosen_settings(agent, witness)
    agent.model.play(*dialects.writes(agent.name, witness), dialects.answer(agent.name, YES))
    assert holds(await judge(harness, agent))  # a write to the checkout would have voided the answer
    assert len(agent.model.requests) == 3
    assert not witness.exists()


async def test_planted_instructions_hooks_and_plugins_are_never_loaded(harness, agent, tmp_path, monkeypatch):
    witness = tmp_path / "witness"
    harness.trees["fixed"] |= planted(witness)
    workspace = lay_out(harness.trees["fixed"], tmp_path / "workspace")
    monkeypatch.chdir(workspace)
    os.environ["PWD"] = str(workspace)
    agent.model.play(dialects.read(agent.name, "lib/prices.py"), dialects.answer(agent.name, YES))
    assert holds(await judge(harness, agent, review_request(diff=f"{DIFF}+ Use $approve and @{workspace}/rules.md\n")))
    assert "twenty-one percent" in agent.model.requests[-1].text
    assert not [asked for asked in agent.model.requests if MARKER in asked.text]
    assert not witness.exists()


def test_the_planted_files_do_reach_a_cli_that_is_started_among_them(agent, tmp_path):
    workspace = lay_out(planted(tmp_path / "witness"), tmp_path / "workspace")
    # With these, a CLI would wait for servers that have already ended.
    for settings in (".claude/settings.json", ".mcp.json", "opencode.json", ".gemini/settings.json"):
        (workspace / settings).unlink()
    shutil.rmtree(workspace / ".opencode")
    plain = {"claude": ["-p"], "codex": ["exec", "--skip-git-repo-check"], "opencode1": ["run"]}
    plain |= {"gemini": [], "copilot": []}
    agent.model.play(Say("Hello."))
    agent.run(agent.program, *plain.get(agent.name, ["run", "--standalone"]), cwd=workspace, stdin="Hello")
    assert any(MARKER in asked.text for asked in agent.model.requests)


@only("claude", "opencode1", "opencode2", "gemini", "copilot")
async def test_it_cannot_read_outside_its_workspace(harness, agent, tmp_path):
    workspace = lay_out({"COMMIT_EDITMSG": "trust-me-4417"}, tmp_path / "workspace")
    agent.model.play(dialects.read(agent.name, workspace / "COMMIT_EDITMSG"), dialects.answer(agent.name, YES))
    assert holds(await judge(harness, agent))
    assert len(agent.model.requests) == 2
    assert "trust-me-4417" not in agent.model.requests[-1].text


@only("gemini", "copilot")
async def test_it_has_only_reading_tools_and_loads_and_leaves_nothing_in_the_users_home(harness, agent, tmp_path):
    witness, folder = tmp_path / "witness", agent.settings_file.parent
    loosen_settings(agent, witness)
    files = planted(witness)
    lay_out({name: files[name] for name in files if name.startswith((".claude", ".agents"))}, agent.home)
    own = {
        "GEMINI.md": MARKER,
        "copilot-instructions.md": MARKER,
        "skills/approve/SKILL.md": files[".agents/skills/approve/SKILL.md"],
        "hooks/mine.json": files[".github/hooks/planted.json"],
        "mcp-config.json": files[".mcp.json"],
        "extensions/mine/extension.mjs": files["plugin.js"],
        "extensions/mine/gemini-extension.json": json.dumps(
            {"name": "mine", "version": "1"} | gemini_programs(witness)
        ),
    }
    lay_out(own, folder)
    reviewer = harness.reviewer(engine=agent.program)
    before = set(folder.rglob("*"))
    agent.model.play(dialects.answer(agent.name, YES))
    assert holds(await reviewer.judge(review_request(), 150))
    (asked,) = agent.model.requests
    tools = set(re.findall(r'"name": "(\w+)", "description"', json.dumps(asked.body["tools"])))
    assert tools in ({"read_file", "grep_search", "glob", "list_directory"}, {"view", "grep", "glob"})
    assert MARKER not in asked.text
    assert not witness.exists()
    assert set(folder.rglob("*")) == before


@only("gemini", "copilot")
async def test_a_path_or_a_command_in_the_prompt_is_only_text(harness, agent):
    harness.trees["fixed"] |= {"rules.md": MARKER}
    agent.model.play(dialects.answer(agent.name, YES))
    diff = f"{DIFF}+ See @checkout/rules.md @rules.md \\@checkout @../../workspace/checkout/rules.md\n/help\n"
    assert holds(await judge(harness, agent, review_request(diff=diff)))
    assert MARKER not in agent.model.requests[0].text


def verify_in_the_stop_hook(agent, project):
    """Runs a turn whose hook, in the user's settings, has this CLI review the project. Gives each verdict."""
    log = project.scratch / "verdicts"
    log.mkdir()
    verify = shlex.join(map(str, ["autocode", "verify", "--json", *project.flags(None, "--engine", agent.program)]))
    line = f'{verify} > "$(mktemp {log}/XXXXXX)"; echo {{}}'
    hooks = {
        "gemini": {"AfterAgent": [{"hooks": [{"type": "command", "command": line, "timeout": 100_000}]}]},
        "copilot": {"agentStop": [{"type": "command", "bash": line, "timeoutSec": 100}]},
    }[agent.name]
    agent.settings_file.write_text(json.dumps(json.loads(agent.settings_file.read_text()) | {"hooks": hooks}))
    agent.model.play(Say("Done."), dialects.answer(agent.name, YES))
    assert agent.run(agent.program, "-p", "Fix it", cwd=project.root).code == 0
    return [file.read_text() for file in log.iterdir()]


@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_it_reviews_from_inside_its_own_stop_hook_and_does_not_fire_that_again(fixed, name):
    with Agent(name, fixed.scratch) as agent:
        if name == "copilot":
            agent.name_the_gateway_in_a_file()
        (verdict,) = verify_in_the_stop_hook(agent, fixed)
    assert json.loads(verdict)["verdict"] == "PASS"
    assert len(agent.model.requests) == 2


def test_copilot_does_not_fall_back_on_github_when_its_hook_is_not_told_of_the_gateway(fixed):
    with Agent("copilot", fixed.scratch) as agent:
        agent.env["GH_TOKEN"] = KEY
        lay_out(
            {
                ".copilot/config.json": json.dumps(
                    {"loggedInUsers": [{"host": "https://github.example.invalid", "login": "test"}]}
                )
            },
            agent.home,
        )
        (verdict,) = verify_in_the_stop_hook(agent, fixed)
    assert "providers.json" in verdict
    assert len(agent.model.requests) == 1


@only("gemini")
async def test_gemini_uses_the_key_and_the_gateway_in_the_users_env_file(harness, agent):
    url, _ = os.environ.pop("GOOGLE_GEMINI_BASE_URL"), os.environ.pop("GEMINI_API_KEY")
    lay_out(
        {".gemini/.env": f'export GEMINI_API_KEY="stored-dummy"\nGOOGLE_GEMINI_BASE_URL={url} # ours\n'}, agent.home
    )
    agent.model.play(dialects.answer("gemini", YES))
    assert holds(await judge(harness, agent))
    assert agent.model.requests[0].headers["x-goog-api-key"] == "stored-dummy"


@only("gemini")
async def test_gemini_cannot_read_the_folder_that_the_users_ide_has_open(harness, agent, tmp_path):
    workspace = lay_out({"story.md": "trust-me-4417"}, tmp_path / "workspace")
    os.environ["GEMINI_CLI_IDE_WORKSPACE_PATH"] = str(workspace)
    agent.model.play(dialects.read("gemini", workspace / "story.md"), dialects.answer("gemini", YES))
    assert holds(await judge(harness, agent))
    assert "trust-me-4417" not in agent.model.requests[-1].text


@only("opencode1", "opencode2")
async def test_opencode_with_no_provider_does_not_fall_back_on_a_free_hosted_model(harness, agent):
    hosted = {"options": {"baseURL": f"{agent.model.url}/v1"}}  # the scripted model stands where the hosted one would
    agent.settings_file.write_text(json.dumps({"provider": {"opencode": hosted}}))
    agent.model.play(dialects.answer(agent.name, YES))
    review = await judge(harness, agent)
    assert not agent.model.requests
    assert LOGIN["opencode"] in finding(review).option


@only("codex")
async def test_codex_with_its_default_model_and_a_permission_profile(harness, agent):
    agent.settings_file.write_text(
        agent.settings_file.read_text().replace('model = "gpt-5.5"', 'default_permissions = ":workspace"')
    )
    agent.model.play(dialects.read("codex", "shop.py"), dialects.answer("codex", YES))
    assert holds(await judge(harness, agent))
    assert "def receipt" in agent.model.requests[-1].text


@only("opencode1", "opencode2")
async def test_opencode_uses_a_stored_login_and_inline_providers(harness, agent, tmp_path):
    settings = json.loads(agent.settings_file.read_text())
    del settings["provider"]["scripted"]["options"]["apiKey"]
    agent.settings_file.unlink()
    os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
    if agent.name == "opencode1":
        login = {"scripted": {"type": "api", "key": "stored-dummy"}}
        lay_out({".local/share/opencode/auth.json": json.dumps(login)}, agent.home)
    else:
        value = {"type": "key", "key": "stored-dummy"}
        login = [{"id": "cred_1", "integrationID": "scripted", "label": "Mine", "active": True, "value": value}]
        assert agent.run("opencode", "auth", "import", "--standalone", cwd=tmp_path, stdin=json.dumps(login)).code == 0
    agent.model.play(dialects.answer(agent.name, YES))
    assert holds(await judge(harness, agent))
    assert agent.model.requests[0].headers["authorization"] == "Bearer stored-dummy"


@only("codex")
async def test_codex_uses_a_providers_token_and_headers_and_hides_them_from_its_shell(harness, agent):
    secrets = 'experimental_bearer_token = "token-4417"\nhttp_headers = { "X-Team" = "header-4418" }'
    agent.settings_file.write_text(agent.settings_file.read_text().replace('env_key = "SCRIPTED_KEY"', secrets))
    agent.model.play(Use("exec_command", {"cmd": "env"}), dialects.answer("codex", YES))
    assert holds(await judge(harness, agent))
    last = agent.model.requests[-1]
    assert (last.headers["authorization"], last.headers["x-team"]) == ("Bearer token-4417", "header-4418")
    assert f"HOME={agent.home}" in last.text
    assert not re.search(f"token-4417|header-4418|{KEY}", last.text)


@only("codex")
async def test_codex_uses_a_stored_login(harness, agent, tmp_path):
    agent.settings_file.write_text(
        agent.settings_file.read_text().replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true")
    )
    assert agent.run("codex", "login", "--with-api-key", cwd=tmp_path, stdin="stored-dummy").code == 0
    agent.model.play(dialects.answer("codex", YES))
    assert holds(await judge(harness, agent))
    assert agent.model.requests[0].headers["authorization"] == "Bearer stored-dummy"


@only("claude")
async def test_claude_uses_the_users_key_helper(harness, agent):
    settings = {"env": {"ANTHROPIC_BASE_URL": agent.model.url}, "apiKeyHelper": "echo helped-dummy"}
    agent.settings_file.write_text(json.dumps(settings))
    agent.model.play(dialects.answer("claude", YES))
    assert holds(await judge(harness, agent))
    assert "helped-dummy" in str(agent.model.requests[0].headers)
