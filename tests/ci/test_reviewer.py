"""The reviewer of a pull request: its installation, its key, and what happens where there is no key."""

import json
import os
import re
import shutil
import sys
from functools import partial

import pytest

from autocode.ci import engines
from autocode.ci.github import GitHub
from autocode.ci.pull_request import job_for, look_up
from autocode.ci.reviewer import job_with_reviewer
from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.pipeline.request import Request
from tests.ci.test_recipes import LABEL, RECIPE, run_action
from tests.review import dialects
from tests.review.harness import YES
from tests.support.agents import Agent
from tests.support.code_host import github_env, gitlab_env, open_pull_request
from tests.support.project import BASE, BIN, CHECK, FIX, criteria
from tests.support.sandboxes import on_machine
from tests.support.tools import REPOSITORY, installed

KEY = "sk-ant-api03-Zq7Vh2Lp9XwK4mTbR5"
GOAL = YES | {"id": "goal"}

# Fails if the key is in its own environment, or in the environment or the command line of a process above it.
# It spells the key backwards, so that the file itself holds no copy.
LOOKS_FOR_THE_KEY = f"""
import os
from contextlib import suppress
from pathlib import Path


def test_no_key_is_in_sight():
    key, pid = {KEY[::-1]!r}[::-1], os.getpid()
    assert key not in str(os.environ)
    while pid and pid != OUTERMOST:
        for name in ("environ", "cmdline"):
            with suppress(PermissionError):
                assert key.encode() not in Path(f"/proc/{{pid}}/{{name}}").read_bytes(), (pid, name)
        pid = int(Path(f"/proc/{{pid}}/stat").read_text().rpartition(")")[2].split()[1])


if __name__ == "__main__":
    test_no_key_is_in_sight()
"""


def stand_in_npm(project, program=None, name="claude"):
    """An `npm` that installs a link to `program`, or fails. Gives the file in which it notes how it was called."""
    calls = project.scratch / "npm-calls"
    link = f'mkdir -p "$3/node_modules/.bin" && ln -s {program} "$3/node_modules/.bin/{name}"'
    script = f'#!/bin/sh\n(echo "$@"; pwd; env) >> {calls}\n{link if program else "echo no such package >&2; exit 1"}\n'
    project.write({"../tools/npm": script})
    (project.scratch / "tools/node").symlink_to(shutil.which("node") or "node")
    project.env["PATH"] = f"{project.scratch}/tools:{BIN}:/usr/bin:/bin"
    return calls


def from_the_same_repository(project, api, **more):
    env = github_env(project, api, **more)
    event = project.scratch / "event.json"
    event.write_text(event.read_text().replace("fork/r", "o/r"))
    return env


@pytest.fixture
def pull(project):
    open_pull_request(project.start(BASE), FIX)
    return project


@pytest.fixture
def curious(project):
    """A pull request whose tests look for the key, and which brings an npm and its settings."""
    looks = LOOKS_FOR_THE_KEY.replace("OUTERMOST", str(os.getpid()))
    planted = {".npmrc": "registry=http://127.0.0.1:9\n", "bin/npm": "#!/bin/sh\nexit 1\n"}
    open_pull_request(project.start(BASE | {"tests/test_key.py": looks}), FIX | planted)
    return project


def real_cli(project, agent, name):
    """Leaves the CLI to be installed by `npm`, with no login, and with the scripted model as its provider."""
    calls = stand_in_npm(project, installed(f"engines/{name}/node_modules/.bin/{agent.program}"), agent.program)
    project.launcher = [agent.inside]
    project.env = agent.env | project.env
    project.env["PATH"] = f"{project.root}/bin:{project.env['PATH']}"
    url = agent.model.url
    settings = {
        "claude": json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}),
        "codex": f'model = "gpt-5.5"\nopenai_base_url = "{url}/v1"\nanalytics.enabled = false\n',
        "opencode": json.dumps({"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}),
    }
    agent.settings_file.write_text(settings[agent.program])
    agent.model.play(dialects.answer(name, GOAL | {"reason": f"It is met, says the holder of {KEY}."}))
    return calls


def assert_the_key_reached_the_model_alone(project, agent, done):
    assert done.code == 0, done
    assert any(KEY in value for value in agent.model.requests[-1].headers.values())
    assert "Count every item" in agent.model.requests[-1].text
    written = [path for path in project.scratch.rglob("*") if re.search("record|verification|SUMMARY|npm-", str(path))]
    assert not any(KEY.encode() in path.read_bytes() for path in written if path.is_file())
    assert KEY not in done.out + done.err


@pytest.mark.agents
@pytest.mark.parametrize("name", ["claude", "codex", "opencode2"])
def test_the_action_installs_the_engine_and_gives_the_key_to_it_alone(curious, api, name):
    """There is no sandbox here to hide anything, and the pull request is a fork's that does have the key."""
    look = "python tests/test_key.py"
    flags = ["--sandbox", "off", "--setup-command", look, "--install-command", look, "--static-command", look]
    flags += ["--pass-env", "ANTHROPIC_API_KEY", "--pass-env", "CODEX_API_KEY"]
    with Agent(name, curious.scratch) as agent:
        calls = real_cli(curious, agent, name)
        env = github_env(curious, api) | {"NPM_CONFIG_USERCONFIG": f"{curious.root}/.npmrc"}
        done, _ = run_action(curious, env, engine=agent.program, engine_key=f"{KEY}\n", flags="\n".join(flags))
    assert_the_key_reached_the_model_alone(curious, agent, done)
    assert "test_no_key_is_in_sight" not in done.out  # a test that fails on both sides would only be listed
    assert engines.CLIS[agent.program].package in calls.read_text()
    assert str(curious.root) not in calls.read_text()


@pytest.mark.agents
@pytest.mark.parametrize("kind", ["overlays", "landlock"])
def test_on_gitlab_the_sandbox_hides_the_jobs_shell_which_has_the_key(curious, api, kind):
    curious.sh("git remote add origin .")
    steps = [RECIPE["before_script"][0], f"! env | grep -q {KEY[:6]}[-] || exit 9", *RECIPE["script"]]
    script = "\n".join(steps).replace("/opt/autocode/bin", str(BIN)) + " --setup-command 'python tests/test_key.py'"
    with Agent("claude", curious.scratch) as agent:
        real_cli(curious, agent, "claude")
        env = gitlab_env(curious, api, "detached") | {"AUTOCODE_ENGINE_KEY": KEY}
        done = on_machine(curious, kind).run(agent.inside, "bash", "-ec", script, env=env)
    assert_the_key_reached_the_model_alone(curious, agent, done)


@pytest.mark.agents
def test_a_workflow_may_bring_its_own_cli_and_key(pull, api):
    with Agent("claude", pull.scratch) as agent:
        calls = real_cli(pull, agent, "claude")
        pull.env["PATH"] += f":{agent.inside.parent}"
        done, _ = run_action(pull, github_env(pull, api) | {"ANTHROPIC_API_KEY": KEY}, engine="claude")
    assert_the_key_reached_the_model_alone(pull, agent, done)
    assert not calls.exists()


def test_a_fork_without_a_key_is_verified_without_a_review_and_says_so(pull, api):
    calls, env = stand_in_npm(pull), github_env(pull, api)
    done, outputs = run_action(pull, env, engine="claude", model="opus", flags="--challenge")
    assert (done.code, outputs["verdict"]) == (0, "PASS") and not calls.exists(), done
    for text in (done.out, api.comments[0]["body"], (pull.scratch / "STEP_SUMMARY").read_text()):
        assert "Nobody reviewed this change, because a pull request from a fork gets no secrets" in " ".join(
            text.split()
        )


def test_a_fork_is_not_reviewed_by_a_workflows_own_cli_whose_secret_is_empty(pull, api, monkeypatch):
    pull.write({"../tools/claude": "#!/bin/sh\nexit 1\n"})
    monkeypatch.setattr(os, "environ", pull.env | {"PATH": f"{pull.scratch}/tools:/usr/bin", "ANTHROPIC_API_KEY": ""})
    host, request = GitHub(github_env(pull, api), ""), Request.of({"workspace": pull.root, "engine": "claude"})
    prepare = partial(job_for, look_up(host, request, LABEL), host.goal().text, criteria_path=None)
    with job_with_reviewer(request, prepare, "", host.why_no_secrets()) as job:
        assert job.settings.engine == "none" and "Nobody reviewed" in job.warnings[0]


def test_a_key_is_not_given_to_a_default_engine():
    with pytest.raises(Refused, match="--engine"), job_with_reviewer(Request(), None, KEY, ""):
        pass


def test_a_missing_key_or_a_failed_installation_is_never_a_pass(pull, api):
    calls, env = stand_in_npm(pull), from_the_same_repository(pull, api)
    done, outputs = run_action(pull, env, engine="claude")
    assert (done.code, outputs["verdict"]) == (4, "UNVERIFIED") and not calls.exists()
    assert "has no key" in done.err and "`engine-key`" in api.comments[0]["body"]
    done, outputs = run_action(pull, env, engine="claude", engine_key=KEY)
    assert (done.code, outputs["verdict"]) == (2, "UNVERIFIED") and "no such package" in api.comments[0]["body"]


@pytest.mark.agents
def test_a_codex_whose_sandbox_cannot_start_says_what_to_do(pull, api):
    real = installed("engines/codex/node_modules/.bin/codex")
    script = f'#!/bin/sh\n[ "$1" != sandbox ] || {{ echo no namespaces >&2; exit 1; }}\nexec {real} "$@"\n'
    with Agent("codex", pull.scratch) as agent:
        stand_in_npm(pull.write({"../codex": script}), pull.scratch / "codex", "codex")
        pull.launcher = [agent.inside]
        done, _ = run_action(pull, github_env(pull, api), engine="codex", engine_key=KEY)
    assert done.code == 4 and "its sandbox does not start" in done.err
    assert "choose another --engine" in (pull.scratch / "STEP_SUMMARY").read_text()


def test_who_gets_no_secrets(pull, api):
    assert "fork" in GitHub(github_env(pull, api), "").why_no_secrets()
    assert not GitHub(from_the_same_repository(pull, api), "").why_no_secrets()
    env = from_the_same_repository(pull, api, sender={"login": "dependabot[bot]"})
    assert "Dependabot" in GitHub(env, "").why_no_secrets()


def test_a_label_stands_in_for_approve_for_one_commit(project, api):
    wanted = {"criteria.json": json.dumps(criteria({"verification_method": CHECK, "human_review": True}))}
    open_pull_request(project.start(BASE | wanted), FIX)
    api.answers["/repos/o/r/collaborators/sender/permission"] = {"permission": "write"}
    done, outputs = run_action(project, github_env(project, api, "labeled", [LABEL], label={"name": LABEL}))
    assert (done.code, outputs["verdict"]) == (0, "PASS") and "adding the label" not in api.comments[0]["body"]
    assert project.autocode("verify", "--record", outputs["record"]).code == 0

    open_pull_request(project, FIX | {"README.md": "# Shop\n"})
    done, outputs = run_action(project, github_env(project, api, labels=[LABEL]))
    assert (done.code, outputs["verdict"]) == (2, "UNVERIFIED")
    assert f"a reviewer's doubt, by adding the label `{LABEL}`" in api.comments[0]["body"]


@pytest.mark.parametrize(
    ("name", "model", "key", "variable"),
    [
        ("claude", None, "sk-ant-oat01-x", "CLAUDE_CODE_OAUTH_TOKEN"),
        ("gemini", None, "x", "GEMINI_API_KEY"),
        ("copilot", None, "x", "COPILOT_GITHUB_TOKEN"),
        ("opencode", None, "sk-proj-x", "OPENAI_API_KEY"),
        ("opencode", "openrouter/anthropic/claude", "x", "OPENROUTER_API_KEY"),
        ("opencode", "google/gemini", "x", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ],
)
def test_the_key_goes_where_the_engine_looks(name, model, key, variable):
    assert engines.login(name, Settings(model=model), key)[variable] == key


def test_the_provider_of_an_unknown_key_is_not_guessed():
    with pytest.raises(Refused, match="PROVIDER/MODEL"):
        engines.login("opencode", Settings(), "sk-0123456789")


def test_the_versions_that_are_installed_are_those_that_are_tested():
    tested = re.findall(r"(?m)^install \w+ (\S+)$", (REPOSITORY / ".ci/tools/engines.sh").read_text())
    documented = (REPOSITORY / "docs/ci.md").read_text()
    assert all(cli.package in tested and f"`{cli.package}`" in documented for cli in engines.CLIS.values())


def test_a_variable_that_the_key_displaces_still_reaches_checks_and_is_still_masked(project):
    script = """
import os, subprocess
from autocode.process import credentials, environment
environment.reserve_for_reviewers({"OPENAI_API_KEY": "the-reviewers-own"})
print(environment.for_checks(["OPENAI_API_KEY"])["OPENAI_API_KEY"], environment.for_reviewers()["OPENAI_API_KEY"])
print(credentials.Mask(os.environ).text("of-the-project"), subprocess.getoutput("echo $OPENAI_API_KEY"))
"""
    done = project.run(sys.executable, "-c", script, env={"OPENAI_API_KEY": "of-the-project"})
    masked = "[AUTOCODE_DISPLACED_OPENAI_API_KEY]"
    assert done.out.split() == ["of-the-project", "the-reviewers-own", masked, "of-the-project"], done
