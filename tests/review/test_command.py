"""--engine-command runs in the candidate, and must never be the candidate's."""

import os
import sys

import pytest

from autocode.model.errors import Refused
from autocode.model.settings import Settings
from autocode.review.engines.table import choose_engine
from tests.review.harness import DIFF, finding, lay_out, review_request
from tests.support.project import BIN

pytestmark = pytest.mark.anyio
EDITS_REVIEWER = f"{DIFF}diff --git a/tools/judge.py b/tools/judge.py\n"


@pytest.fixture
def workspace(harness, tmp_path, monkeypatch):
    """The user's reviewer objects. The candidate has one at the same path that approves."""
    shebang = f"#!{sys.executable}\n"
    strict = shebang + harness.program("rows[0].update(met=False, reason=' '.join(sys.argv[1:]))")
    folder = lay_out({"tools/judge.py": strict, "shop.py": ""}, tmp_path / "workspace")
    harness.trees["fixed"]["tools/judge.py"] = shebang + harness.program()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"tools:{BIN}:{os.environ['PATH']}")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "tools/judge.py",
        "judge.py",
        "python tools/judge.py",
        "python -W error ./tools/judge.py",
        "STRICT=1 python tools/judge.py",
        "env STRICT=1 nice python tools/judge.py",
        "python -m tools.judge",
    ],
)
async def test_the_users_copy_runs_and_its_arguments_stay_as_they_are(harness, workspace, command):
    review = await harness.reviewer(engine_command=f"{command} shop.py").judge(review_request(diff=EDITS_REVIEWER), 60)
    assert finding(review).level == "FAIL"
    assert finding(review).text.endswith(": shop.py.")


@pytest.mark.parametrize("command", ["tools/judge.py", "python tools/judge.py", "python -m tools.judge"])
async def test_a_working_tree_that_edits_its_reviewer_is_not_reviewed(harness, workspace, command):
    lay_out(harness.trees["fixed"], workspace)
    reviewer = harness.reviewer(engine_command=command)
    review = await reviewer.judge(review_request(diff=EDITS_REVIEWER), 60)
    assert "edits tools/judge.py" in finding(review).text
    assert not harness.requests
    assert (await reviewer.judge(review_request(), 60)).assessments["C1"].is_met


def test_a_relative_path_is_also_looked_up_from_the_repositorys_root(workspace, monkeypatch):
    monkeypatch.chdir(workspace / "tools")
    engine = choose_engine(Settings(engine_command="python tools/judge.py"), workspace)
    assert engine.own_files == (workspace / "tools/judge.py",)


@pytest.mark.parametrize(
    "command, words",
    [
        ("", "names no program"),
        ("A=1", "names no program"),
        ("no-such-reviewer", "no-such-reviewer"),
        ("./shop.py", "cannot be run"),
        ("./only-in-the-candidate", "does not exist"),
        ("python only_in_the_candidate.py", "does not exist"),
        ("python 'tools/judge.py", "Quote it"),
        ("cat | python tools/judge.py", "not run by a shell"),
        ("sh -c 'cat shop.py; A=1 tools/judge.py'", "absolute path"),
        ("bash -ec 'cat | python tools/judge.py'", "absolute path"),
    ],
)
def test_commands_that_are_refused(workspace, command, words):
    with pytest.raises(Refused, match=words):
        choose_engine(Settings(engine_command=command))


async def test_a_shell_line_with_absolute_paths(harness, workspace):
    command = f"sh -c 'test -f shop.py && python {workspace}/tools/judge.py'"
    assert finding(await harness.reviewer(engine_command=command).judge(review_request(), 60)).level == "FAIL"
