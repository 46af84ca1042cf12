"""The product as it is installed and wired in elsewhere. These tests need a package index."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from autocode.inputs.criteria import read_criteria
from tests.support.project import BIN
from tests.support.shell import BASE, CHECK, FIX, fixed, wanted
from tests.support.tools import REPOSITORY

README = (REPOSITORY / "README.md").read_text()


def run(*argv, **how):
    subprocess.run([str(word) for word in argv], check=True, capture_output=True, **how)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A repository that holds the product's files as they are now."""
    folder = tmp_path_factory.mktemp("published")
    for name in ("src", "conditions"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "requirements.lock", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    run(
        "bash",
        "-c",
        "git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm all",
        cwd=folder,
    )
    return folder


def assert_does_the_main_job(project, command):
    done = fixed(project).run(
        command, "verify", "--json", *project.flags(wanted(), "--prc", "--suite-command", "./triple.sh 0")
    )
    assert [row["id"] for row in done.json["perCondition"] if row["met"]] == [
        "C1",
        "prc-no-stubs",
        "prc-no-regressions",
    ]


def test_a_wheel_installed_with_pip(project, published):
    run(BIN / "uv", "build", "--wheel", "-o", project.scratch, published)
    run(BIN / "uv", "venv", "-p", sys.executable, project.scratch / "env")
    python = project.scratch / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *project.scratch.glob("*.whl"))
    assert_does_the_main_job(project, python.with_name("autocode"))


def test_a_git_url_installed_with_uv_tool(project, published):
    places = {"UV_TOOL_DIR": str(project.scratch / "tools"), "UV_TOOL_BIN_DIR": str(project.scratch / "bin")}
    run(BIN / "uv", "tool", "install", "-p", sys.executable, f"git+file://{published}", env=os.environ | places)
    assert_does_the_main_job(project, project.scratch / "bin/autocode")


def test_uvx_does_not_hide_the_projects_python(project, published):
    """uvx puts the tool's environment, which has no pytest, first on the PATH."""
    test = "from calc import double\n\ndef test_one():\n    assert double(1) == 2\n"
    project.start({"calc.py": "def double(n):\n    return n + 1\n", "test_calc.py": test})
    test += "\ndef test_three():\n    assert double(3) == 6\n"
    project.write({"calc.py": "def double(n):\n    return n * 2\n", "test_calc.py": test})
    env = os.environ | {"PATH": project.env["PATH"], "XDG_STATE_HOME": str(project.scratch / "state")}
    uvx = [BIN / "uvx", "-p", sys.executable, "--from", published, "autocode"]
    run(*uvx, "verify", "--auto", "--base", "base", "--no-cache", "--engine", "none", cwd=project.root, env=env)


def test_pre_commit_stops_a_push_that_is_not_done(project, published):
    arguments = ["--base", "base", "--criteria-ref", "base:criteria.json", "--engine", "none"]
    revision = project.run("git", "-C", published, "rev-parse", "HEAD").out.strip()
    config = {
        "repos": [{"repo": str(published), "rev": revision, "hooks": [{"id": "autocode-verify", "args": arguments}]}]
    }
    project.start(BASE | {".pre-commit-config.yaml": json.dumps(config), "criteria.json": json.dumps(wanted())})
    project.env["PRE_COMMIT_HOME"] = str(project.scratch / "pre-commit")
    installing = os.environ | {"PRE_COMMIT_HOME": project.env["PRE_COMMIT_HOME"]}
    run(BIN / "pre-commit", "install", "--install-hooks", "-t", "pre-push", cwd=project.root, env=installing)
    project.sh("git init -q --bare ../remote && echo '# fixed' >> triple.sh && git commit -qam claim")
    assert "FAIL" in project.run("git", "push", "../remote", "main").out
    project.write(FIX).sh("git commit -qam fix && git push ../remote main")

    del config["repos"][0]["hooks"][0]["args"]  # with none, the hook uses --auto
    project.write({".pre-commit-config.yaml": json.dumps(config), "test.sh": f"#!/bin/sh\n{CHECK}\n"})
    project.sh(
        "git add -A && git commit -qm auto && git remote add origin ../remote && git push --no-verify origin main"
    )
    project.write({"triple.sh": BASE["triple.sh"]}).sh("git commit -qam regress")
    pushed = project.run("git", "push", "origin", "main")
    assert pushed.code and "FAIL" in pushed.out and "the fork point from origin/main" in pushed.out, pushed


def test_the_readme_shows_what_the_demo_prints(project):
    printed = project.sh(f"bash {REPOSITORY}/fixtures/demo/run.sh")
    shown = "".join(re.findall(r"```text\n(.*?)```", README, re.DOTALL))
    assert "scripted" in printed and "The reviewer objects" in shown
    assert all(line.removesuffix(" …") in printed for line in shown.splitlines())


def test_the_readmes_commands_run(project):
    (criteria,) = re.findall(r"```json\n(.*?)```", README, re.DOTALL)
    assert read_criteria(criteria, "README.md").conditions
    shutil.copytree(REPOSITORY / "fixtures/demo/base", project.root, dirs_exist_ok=True)
    project.start({})
    commands = re.findall(r"^autocode .*", README, re.MULTILINE)
    assert len(commands) >= 4
    project.write({"README.md": "# Shop\n"}).sh("git add -A && git commit -qm second")
    shutil.copytree(REPOSITORY / "fixtures/demo/honest", project.root, dirs_exist_ok=True)
    for command in commands:
        project.sh(command)
        if command.startswith("autocode init"):
            project.write({"criteria.json": criteria})


def test_every_link_in_the_docs_leads_somewhere():
    pages = [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert links and not [link for page, link in links if not (page.parent / link).exists()]
