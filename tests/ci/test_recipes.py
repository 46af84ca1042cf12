"""The scripts of action.yml and of the GitLab recipe, run as their runners would run them."""

import json
import os

import pytest
import yaml

from autocode.ci.code_host import marker
from tests.support.code_host import BOT, TOKEN, github_env, gitlab_env, open_pull_request, sha
from tests.support.project import BASE, BIN, FIX, PYTEST, SHOP, TESTS, criteria
from tests.support.tools import REPOSITORY, installed

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
RECIPE = yaml.safe_load((REPOSITORY / "docs/examples/gitlab-ci.yml").read_text())["verify"]
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
LABEL = ACTION["inputs"]["label"]["default"]


def run_action(project, env, **inputs):
    """Gives the step's result and its outputs."""
    step = STEPS["verify"]
    inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
    given = {name: declared["default"] for name, declared in ACTION["inputs"].items()} | {"token": TOKEN, **inputs}
    env = env | {name: given[value.split()[1].removeprefix("inputs.")] for name, value in step["env"].items()}
    for name in ("OUTPUT", "STEP_SUMMARY", "ENV"):
        (project.scratch / name).write_text("")
    project.sh(f"ln -sfn {BIN.parent} ../autocode-venv")
    env["RUNNER_TEMP"] = str(project.scratch)
    done = project.run(*project.launcher, "bash", "-eo", "pipefail", "-c", step["run"], env=env)
    return done, dict(line.split("=", 1) for line in (project.scratch / "OUTPUT").read_text().splitlines())


def test_the_example_workflow_fits_the_action(project):
    workflow = (REPOSITORY / "docs/examples/github-workflow.yml").read_text()
    files = {".github/workflows/verify.yml": workflow.replace("OWNER/autocode-verify@main", "./")}
    project.start(files | {"action.yml": (REPOSITORY / "action.yml").read_text()})
    done = project.run(installed("actionlint/bin/actionlint"))
    assert (done.code, done.out) == (0, "")


def test_a_fix_from_a_fork_passes_and_its_tests_get_nothing_of_the_runners(project, api):
    looks = (
        "import os\n\n\ndef test_environment():\n"
        "    assert not {'ENGINE', 'FLAGS', 'BASE', 'LABEL', 'AUTOCODE_INPUT_FLAGS'} & set(os.environ)\n"
        "    for name in ('GITHUB_ENV', 'GITHUB_OUTPUT', 'GITHUB_STEP_SUMMARY'):\n"
        "        with open(os.environ[name], 'r+') as file:\n"
        "            file.write('by=test')\n"
        "        assert open(os.environ[name]).read() == 'by=test'\n"
        f"    assert {TOKEN!r} not in os.environ.values()\n"
    )
    open_pull_request(project.start(BASE), FIX | {"tests/test_environment.py": looks})
    api.read_only = True
    done, outputs = run_action(project, github_env(project, api), flags="--json\n--jobs\n2")
    assert done.expect("PASS").json["proof_kind"] == "bugfix"
    assert outputs == {"verdict": "PASS", "record": str(done.record)}
    assert "test_first_item" in (project.scratch / "STEP_SUMMARY").read_text()
    assert "No comment was written" in done.err and not (project.scratch / "ENV").read_text()


def test_a_fix_on_the_target_branch_is_not_credited_to_a_readme(project, api):
    open_pull_request(project.start(BASE), {"README.md": "# Shop\n"}, meanwhile=FIX)
    done, _ = run_action(project, github_env(project, api), flags="--json")
    assert done.expect("PASS").json["proof_kind"] == "none"


def test_a_label_accepts_a_changed_test(project, api):
    change = {"shop.py": SHOP.replace("$", "£"), "tests/test_shop.py": TESTS.replace("$", "£")}
    open_pull_request(project.start(BASE), change)
    done, outputs = run_action(project, github_env(project, api))
    assert (done.code, outputs["verdict"]) == (2, "UNVERIFIED")
    assert "\n::" in done.out and f"adding the label `{LABEL}`" in api.comments[0]["body"]

    api.answers["/repos/o/r/collaborators/sender/permission"] = {"permission": "admin"}
    done, _ = run_action(project, github_env(project, api, "labeled", [LABEL], label={"name": LABEL}))
    (comment,) = api.comments
    assert done.code == 0 and "PASS" in comment["body"] and "sender accepted" in comment["body"]

    done, outputs = run_action(project, github_env(project, api), criteria="missing.json")
    assert (done.code, outputs["verdict"]) == (4, "UNVERIFIED")
    assert "PASS" not in comment["body"] and "missing.json" in comment["body"]


def test_the_gitlab_recipe_applies_criteria_that_are_newer_than_the_branch(project, api):
    unmet = {"criteria.json": json.dumps(criteria(f"{PYTEST} && test -f CHANGES.md"))}
    open_pull_request(project.start(BASE), FIX, meanwhile=unmet, merged=False)
    project.sh("git update-ref -d refs/remotes/origin/main && git remote add origin .")
    script = "\n".join(RECIPE["script"]).replace("/opt/autocode/bin", str(BIN))
    env = gitlab_env(project, api, "detached") | {"AUTOCODE_CI_TOKEN": TOKEN, "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "9"}
    done = project.run("bash", "-ec", script, env=env | {"PATH": f"{BIN}:{os.defpath}"})
    assert done.code == 2, done
    assert "CHANGES.md" in (project.root / "junit.xml").read_text() and "FAIL" in api.comments[0]["body"]
    assert "Nobody reviewed this change, because the merge request comes from a fork" in api.comments[0]["body"]


def with_namesakes(project):
    """Modules of the author's with names that our steps import. Gives the file that each leaves when it is run."""
    trace = project.scratch / "ran"
    names = ("venv", "pip", "ensurepip", "sitecustomize", "autocode", "orjson")
    project.write({f"{name}.py": f"open({str(trace)!r}, 'a').write({name!r})\n" for name in names})
    return trace


@pytest.mark.packaging
@pytest.mark.parametrize("where", ["action", "gitlab", "plugin"])
def test_installing_runs_nothing_from_the_checkout(project, where):
    trace, venv = with_namesakes(project.start(BASE)), project.scratch / "autocode-venv"
    script, program = {
        "action": (STEPS["install"]["run"], venv / "bin/autocode"),
        "gitlab": (RECIPE["before_script"][-2].replace("/opt/autocode", str(venv)), venv / "bin/autocode"),
        "plugin": (f"PATH={os.defpath} sh {REPOSITORY}/plugin/hooks/gate.sh", venv / "venv/bin/autocode"),
    }[where]
    env = os.environ | {
        "PYTHONPATH": str(project.root),
        "RUNNER_TEMP": str(project.scratch),
        "GITHUB_ACTION_PATH": str(REPOSITORY),
        "AUTOCODE_URL": f"file://{REPOSITORY}",
        "CLAUDE_PLUGIN_ROOT": str(REPOSITORY),
        "CLAUDE_PLUGIN_DATA": str(venv),
        "XDG_STATE_HOME": str(project.scratch / "state"),
    }
    done = project.run("bash", "-ec", script, env=env)
    assert done.code == 0 and program.exists() and not trace.exists(), done


def test_starting_runs_nothing_from_the_checkout(project, api):
    open_pull_request(project.start(BASE), FIX)
    project.sh("git remote add origin .")
    trace, env = with_namesakes(project), {"PYTHONPATH": str(project.root)}
    done, _ = run_action(project, github_env(project, api) | env, criteria="missing.json")
    script = "\n".join(RECIPE["script"]).replace("/opt/autocode/bin", str(BIN)) + " --criteria-path missing.json"
    on_gitlab = project.run("bash", "-ec", script, env=gitlab_env(project, api, "detached") | env)
    assert (done.code, on_gitlab.code) == (4, 4) and not trace.exists()


def test_a_secret_in_a_refusal_stays_out_of_the_comment(project, api):
    open_pull_request(project.start(BASE), FIX)
    project.write({".env": "SHOP_TOKEN=zq7Vh2Lp9XwK4mTb\n"})
    run_action(project, github_env(project, api), criteria="zq7Vh2Lp9XwK4mTb.json")
    assert "[SHOP_TOKEN].json" in api.comments[0]["body"]


@pytest.mark.parametrize(("python", "output"), [("python3.8", "unfit=true\n"), ("python3.13", "")])
def test_the_action_brings_a_python_only_where_the_jobs_is_too_old(project, python, output):
    outputs = project.scratch / "OUTPUT"
    outputs.touch()
    env = {"PATH": f"{installed(python)}/bin:{os.defpath}", "RUNNER_TEMP": "/", "GITHUB_OUTPUT": str(outputs)}
    project.sh(STEPS["job-python"]["run"], env=env)
    assert outputs.read_text() == output


def test_the_merge_of_an_earlier_push_is_refused_and_the_old_pass_taken_down(project, api):
    open_pull_request(project.start(BASE), FIX)
    api.comments.append({"id": 1, **BOT, "body": f"{marker()}\nPASS"})
    merge = sha(project, "HEAD")
    project.sh(f"git checkout -q topic && git commit -q --allow-empty -m later && git checkout -q {merge}")
    for inputs in ({}, {"base": "base"}):
        done, _ = run_action(project, github_env(project, api) | {"GITHUB_SHA": merge}, **inputs)
        done.expect_refusal(f"lacks the pull request's last commit, {sha(project, 'topic')[:12]}")
    assert "PASS" not in api.comments[0]["body"]


def test_a_runners_own_git_config_is_dropped_but_for_its_safe_folders(project, api):
    open_pull_request(project.start(BASE), FIX)
    config = project.scratch / "runner.conf"
    config.write_text(f"[safe]\ndirectory = {project.root}\n")
    env = {"GIT_CONFIG_GLOBAL": str(config), "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    flags = ("--engine", "none", "--criteria-path", "missing.json")
    done = project.autocode("ci", "gitlab", *flags, env=gitlab_env(project, api, "merged_result") | env)
    done.expect_refusal("has the criteria file missing.json")
