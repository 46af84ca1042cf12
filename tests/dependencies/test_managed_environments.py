"""Environments that Poetry, PDM, Hatch and Pipenv keep outside the project, and those of projects in subfolders."""

import os
import sysconfig
from pathlib import Path

import pytest

from autocode.dependencies.fingerprint import fingerprint
from autocode.execution import environments
from autocode.execution.sandbox import means
from autocode.model.settings import Settings
from tests.support.project import BIN, IGNORE, NEW_TEST, SHOP, SHOP_FIXED, TESTS
from tests.support.tools import installed

PROJECT = "[project]\nname = 'shop'\nversion = '1'\n"
FILES = {".gitignore": IGNORE + ".pdm-python\n", "src/shop.py": SHOP, "tests/test_shop.py": TESTS}
FIX = {"src/shop.py": SHOP_FIXED, "tests/test_shop.py": TESTS + NEW_TEST}
# Each tool's files, and a command by which it makes an environment and prints where, with no package index.
PRINT = "run python -c 'import sys; print(sys.prefix)'"
TOOLS = {
    "poetry": ({"pyproject.toml": PROJECT + "[tool.poetry]\n"}, f"poetry {PRINT}"),
    "pipenv": ({"Pipfile": ""}, f"pipenv {PRINT}"),
    "hatch": ({"pyproject.toml": PROJECT + "[tool.hatch.envs.default]\nskip-install = true\n"}, f"hatch {PRINT}"),
    "pdm": (
        {"pyproject.toml": PROJECT},
        f"pdm config venv.in_project false && pdm config check_update false && pdm {PRINT}",
    ),
}


def with_bare_python(project, *programs):
    """The Python on the PATH has no pytest."""
    folder = project.scratch / "bin"
    folder.mkdir(exist_ok=True)
    (folder / "python").symlink_to((BIN / "python").resolve())
    for program in programs:
        (folder / program.name).symlink_to(program)
    project.env["PATH"] = f"{folder}:{os.defpath}"
    return project


def install(environment, source):
    """As an editable install of the project with pytest does."""
    (site,) = environment.glob("lib/python*/site-packages")
    (site / "shop.pth").write_text(f"{source}\n{sysconfig.get_path('purelib')}\n")


def auto(project):
    return project.autocode("verify", "--auto", "--json", "--engine", "none", "--sandbox", project.sandbox)


@pytest.mark.parametrize(
    ("tool", "sandbox"), [*((tool, "auto") for tool in TOOLS), ("poetry", "off")], ids=lambda word: word
)
def test_a_tools_own_environment_is_used_and_left_as_it_was(project, tool, sandbox):
    files, create = TOOLS[tool]
    project.sandbox = sandbox
    with_bare_python(project, installed(f"managers/bin/{tool}")).start(FILES | files)
    environment = Path(project.sh(create).splitlines()[-1])
    assert not environment.is_relative_to(project.root)
    install(environment, project.root / "src")
    before = fingerprint(environment)
    done = auto(project.write(FIX)).expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["tests/test_shop.py::test_first_item"]
    assert fingerprint(environment) == before


def test_a_missing_environment_is_named_with_its_cure_and_the_cure_works(project):
    files, create = TOOLS["poetry"]
    with_bare_python(project, installed("managers/bin/poetry")).start(FILES | files).write(FIX)
    done = auto(project).expect("UNVERIFIED", "poetry install")
    assert "environment-missing" in [finding["code"] for finding in done.json["findings"]]
    assert "--suite-command" not in done.out
    assert not list(project.scratch.glob("home/**/pyvenv.cfg"))
    install(Path(project.sh(create).splitlines()[-1]), project.root / "src")
    auto(project).expect("PASS")


def stand_in(project, monkeypatch, script):
    project.write({"poetry.lock": "", "../bin/poetry": f"#!/bin/sh\n{script}\n"})
    monkeypatch.setenv("XDG_STATE_HOME", str(project.scratch / "state"))
    env = project.env | {"PATH": f"{project.scratch}/bin:{os.defpath}"}
    return lambda: environments.find_dependencies(project.root, (), env)


def test_a_tool_is_asked_again_only_when_the_answer_may_differ(project, monkeypatch):
    project.write({"../a/pyvenv.cfg": "", "../b/pyvenv.cfg": "", "answer": f"{project.scratch}/a"})
    find = stand_in(project, monkeypatch, "cat answer")
    first = find()
    project.write({"answer": f"{project.scratch}/b"})
    second = find()
    project.write({"../home/.cache/pypoetry/virtualenvs/envs.toml": ""})
    assert [found.dirs[0].path.name for found in (first, second, find())] == ["a", "a", "b"]


def test_a_tool_that_hangs_is_given_up_and_can_write_nothing(project, monkeypatch):
    if means.choose(Settings()).means is None:
        pytest.skip("needs a sandbox")
    monkeypatch.setattr(environments, "_SECONDS", 1)
    (missing,) = stand_in(project, monkeypatch, "touch written ~/written; sleep 600")().missing_environments
    assert "no answer" in missing.text
    assert not list(project.scratch.glob("*/written"))


def test_each_project_in_a_folder_gets_its_own_environment(isolated):
    files = {f"{folder}/{name}": text for folder in ("api", "jobs") for name, text in FILES.items()}
    with_bare_python(isolated).start(files | {"api/pyproject.toml": PROJECT, "jobs/requirements.txt": ""})
    for folder in ("api", "jobs"):
        isolated.sh(f"python -m venv --without-pip {folder}/.venv")
        install(isolated.root / folder / ".venv", isolated.root / folder / "src")
    done = auto(isolated.write({f"jobs/{name}": text for name, text in FIX.items()})).expect("PASS")
    assert done.evidence["regression_proof"]["fail_to_pass"] == ["jobs/tests/test_shop.py::test_first_item"]
